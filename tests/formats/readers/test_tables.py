import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pal import limits
from pal.errors import PalError
from pal.formats import files
from pal.formats.readers.registry import Reader
from pal.formats.standoff.marks import Findings
from tests.formats.readers.reading import documents, lines, phrases, read
from tests.formats.readers.writers import as_csv
from tests.helpers import STYLE, TYPES


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", '\ufeffText;id\r\nSore, red.;1\r\n;\r\n\r\n"""NA"" said";2'),
        ("a.csv", 'Exported notes\n\nid, text\n1, "Sore, red."\nid,text\n2, """NA"" said"\n'),
        ("a.csv", 'text\rSore, red.\r"""NA"" said"\r'),
        ("a.csv", 'text,"note" x\n"Sore, red."\n"""NA"" said"\n'),
        ("a.tsv", 'n\ttext\n0\tSore, red.\n0\t"NA" said\n'),
        (
            "a.jsonl",
            '{"text": "Sore, red.", "x": NaN}\n\n{"text": null}\n{"text": "\\"NA\\" said"}',
        ),
        ("a.json", '[{"text": "Sore, red.", "x": NaN}, {"text": "\\"NA\\" said"}]'),
    ],
)
def test_tables_as_people_save_them(tmp_path, name, content):
    assert [source.text for source in read(tmp_path, name, content).sources] == [
        "Sore, red.",
        '"NA" said',
    ]


@given(st.lists(documents(), min_size=1, max_size=3), st.sampled_from(",;\t|j"), st.integers(3, 40))
def test_texts_come_back_wherever_the_blocks_end(tmp_path, monkeypatch, written, mark, size):
    monkeypatch.setattr(files, "_BLOCK_BYTES", size)
    rows = [{"id": f"n{n}", "text": text, "by": "x y"} for n, (text, _) in enumerate(written)]
    if mark == "j":
        found = read(tmp_path, "a.jsonl", "\ufeff" + lines(*rows).replace("\n", "\r\n"))
    else:
        content = as_csv([rows[0].keys(), *(row.values() for row in rows)], delimiter=mark)
        found = read(tmp_path, "a.csv", content)
    assert [
        {"id": source.name, "text": source.text, **source.fields} for source in found.sources
    ] == rows


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id,note\n1,Some words\n", "no column named 'text'.*id,note"),
        ("a.csv", "id,text\n1,Sore, red\n", "line 2: 3 cells under 2 headings"),
        ("a.csv", 'id,text\n1,ok\n2,"never closed\n3,x\n', "line 3: the quotation marks"),
        ("a.csv", "text,Text\na,b\n", "line 1: two columns are named 'text'"),
        ("a.jsonl", '{"text": "a"}\n{"text": \n', "line 2: not valid JSON"),
        ("a.jsonl", '{"text": "a"}\n<<<<<<< HEAD\n', "line 2: .* conflict marker"),
        ("a.json", '[\n{"text": "a"},\n]', "line 3: not valid JSON"),
        ("a.jsonl", '{"body": "a"}', "line 1 has no field 'text'.*body"),
        ("a.jsonl", "7", "line 1 has no fields"),
        ("a.jsonl", '{"text": 5}', "expected text"),
        ("a.jsonl", '{"text": "\\ud800"}', "U\\+D800"),
        ("a.json", '[{"text": "\\ud800"}]', "U\\+D800"),
        ("a.jsonl", '{"text": "a\\u0000"}', "U\\+0000"),
    ],
)
def test_an_unclear_table_is_refused(tmp_path, name, content, message):
    with pytest.raises(PalError, match=message):
        read(tmp_path, name, content)


@pytest.mark.parametrize("size", [16, 1 << 18])
@pytest.mark.parametrize(
    ("name", "content", "place"),
    [
        ("a.jsonl", lines({"text": "a"}, {"text": "å" * 60}), "line 2"),
        ("a.json", json.dumps([{"text": "a"}, {"text": "a" * 101}]), "item 2"),
        ("a.csv", "id,text\n1,a\n2," + "a" * 101, "line 3"),
        ("a.csv", 'id,text\n1,a\n2,"' + "a\n" * 60 + '"\n', "line 3"),
        ("a.csv", 'id,text\n1,a\n2,"' + "å\n" * 40 + '"\n', "line 3"),
    ],
)
def test_a_row_over_the_limit_is_refused(tmp_path, monkeypatch, name, content, place, size):
    monkeypatch.setattr(limits, "BYTES_IN_DOCUMENT", 100)
    monkeypatch.setattr(files, "_BLOCK_BYTES", size)
    with pytest.raises(PalError, match=f"{place}: the row is larger than 100 bytes"):
        read(tmp_path, name, content)


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
def test_a_large_table_is_never_held_whole_and_shows_progress(tmp_path, name):
    text = "Some words, and more. " * 500
    row = lines({"text": text}) if name == "a.jsonl" else f'"{text}"\n'
    (tmp_path / name).write_text("text\n" * (name == "a.csv") + row * 2_000)
    reader = Reader(STYLE, TYPES, Findings())
    tracemalloc.start()
    progress = [reader.bytes_read for _ in reader.sources([tmp_path / name])]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < reader.bytes_total / 2
    assert progress == sorted(progress) and 0.4 < progress[1_000] / reader.bytes_total < 0.6


def test_a_row_keeps_its_other_columns_and_is_named_by_its_id(tmp_path):
    content = ",ID,Text,Patient No,x,x\n0,n1,Sore.,p1 ,a,b\n,,Red.,p2\n"
    first, second = read(tmp_path, "a.csv", content, group="patient no").sources
    assert (first.name, first.group) == ("n1", "p1")
    assert first.fields == {"column_1": "0", "Patient No": "p1 ", "x": "a", "x_6": "b"}
    assert (second.name, second.fields) == ("a_3", {"Patient No": "p2", "x": "", "x_6": ""})
    with pytest.raises(PalError, match="line 2: 'who' is empty"):
        read(
            tmp_path,
            "a.jsonl",
            lines({"text": "a", "who": 7.0}, {"text": "b", "who": None}),
            group="who",
        )


@pytest.mark.parametrize(
    "fields",
    [
        {"found": [["drug", 5, 12]]},
        {"found": [[5, 12, "aspirin", "drug"]]},
        {"annotation": [{"label": ["drug"], "points": [{"start": 5, "end": 11}]}]},
        {"meta": {"ner": [{"start": 5, "end": 12, "label": "drug"}]}},
        {"start": 5, "end": 12, "label": "drug"},
    ],
)
def test_annotations_in_an_unknown_shape_are_not_passed_over(tmp_path, fields):
    content = lines({"text": "Took aspirin", **fields})
    with pytest.raises(PalError, match="--read-as table"):
        read(tmp_path, "a.jsonl", content)
    assert read(tmp_path, "a.jsonl", content, form="table").only.fields == fields
    assert read(tmp_path, "a.jsonl", content, ignore_labels=True).only.text == "Took aspirin"


def test_spans_that_begin_late_in_a_file_are_not_passed_over(tmp_path):
    content = lines(*[{"text": "Slept."}] * 200, {"text": "Took it", "ents": [[5, 7, "drug"]]})
    with pytest.raises(PalError, match=r"line 201: 'ents' .* --read-as spans"):
        read(tmp_path, "a.jsonl", content)
    assert phrases(read(tmp_path, "a.jsonl", content, form="spans").sources[-1]) == [("drug", "it")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "text,label\nFine,0\nPoor,0\nGood,0\nBad,1\n"),
        ("a.csv", "text,label\naspirin,drug\nfever,disorder\nrash,disorder\nzinc,drug\n"),
        ("a.csv", "name,text,blood\n" + "Ann,She slept well all night.,O\n" * 4),
        ("a.csv", "word,text,label\n" + "bank,By the river bank.,0\n" * 4),
        ("a.tsv", "text\tlabel\n" + "She slept well all night.\tO\n" * 4),
        ("a.jsonl", lines(*[{"text": "Fine day", "labels": ["good", "short"]}] * 4)),
        ("a.jsonl", lines(*[{"text": "Fine day", "label": 1, "tokens": ["Fine", "day"]}] * 4)),
    ],
)
def test_a_class_for_each_row_is_no_annotation(tmp_path, name, content):
    sources = read(tmp_path, name, content).sources
    assert [(source.kind, source.checked) for source in sources] == [("table row", False)] * 4


@pytest.mark.parametrize(
    "value",
    [
        ["Zinc <> drug"],
        '{"drug": ["Zinc"]}',
        '```json\n[{"text": "Zinc", "type": "drug"}]\n```',
    ],
)
def test_phrases_under_a_name_that_says_nothing_are_named(tmp_path, value):
    result = read(tmp_path, "a.jsonl", lines({"text": "Zinc helped.", "x": value}))
    assert "'x' looks like annotation" in result.notes


def test_the_ends_of_a_relation_for_opennre_are_named(tmp_path):
    row = {"token": ["Zinc", "helped"], "h": {"name": "Zinc", "pos": [0, 1]}}
    assert "'h' looks like annotation" in read(tmp_path, "a.jsonl", lines(row)).notes


@pytest.mark.parametrize("table", ["text\nShe took zinc.", "id,text\n1,She took zinc."])
def test_a_table_that_is_copied_from_a_chat_is_read_without_its_fence(tmp_path, table):
    assert read(tmp_path, "a.csv", f"```csv\n{table}\n```\n").only.text == "She took zinc."
