import json

import pytest

from pal import limits
from pal.errors import PalError
from pal.formats.inputs import prepare
from pal.formats.readers.registry import Reader
from pal.formats.standoff.marks import Findings
from tests.helpers import STYLE, TYPES, sentence


def read(tmp_path, name, content, **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    sources = Reader(STYLE, TYPES, Findings(), **options).sources([tmp_path / name])
    return [prepare(source, "en", TYPES) for source in sources]


def sources(*arguments, **options):
    return [document.source for document in read(*arguments, **options)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'id,text\n1,"Sore, red."\n2,"""NA"" said"\n'),
        ("a.csv", '\ufeffText;id\r\nSore, red.;1\r\n;\r\n\r\n"""NA"" said";2'),
        ("a.csv", 'Exported notes\n\nid, text\n1, "Sore, red."\n2, """NA"" said"\n'),
        ("a.csv", 'text\nSore, red.\n"""NA"" said"\n'),
        ("a.tsv", 'n\ttext\n0\tSore, red.\n0\t"NA" said\n'),
        ("a.tsv", '"n"\t"text"\n0\tSore, red.\n0\t"NA" said\n'),
        ("a.csv", 'text,"note" x\n"Sore, red."\n"""NA"" said"\n'),
        ("a.jsonl", '{"text": "Sore, red."}\n\n{"text": null}\n{"text": "\\"NA\\" said"}'),
        ("a.json", '[{"text": "Sore, red."}, {"text": "\\"NA\\" said"}]'),
    ],
)
def test_tables_as_people_save_them(tmp_path, name, content):
    assert [d.source.text for d in read(tmp_path, name, content)] == ["Sore, red.", '"NA" said']


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id,note\n1,Some words\n", "no column named 'text'.*id,note"),
        ("a.csv", "id,text\n1,Sore, red\n", "line 2: 3 cells under 2 headings"),
        ("a.csv", 'id,text\n1,ok\n2,"never closed\n3,x\n', "line 3: the quotation marks"),
        ("a.jsonl", '{"text": "a"}\n{"text": \n', "line 2: not valid JSON"),
        ("a.jsonl", '{"body": "a"}', "line 1 has no field 'text'.*body"),
        ("a.jsonl", '{"text": 5}', "expected text"),
        ("a.jsonl", '{"text": "\\ud800"}', "U\\+D800"),
        ("a.txt", "ok\nbär".encode("cp1252"), "line 2: not UTF-8"),
    ],
)
def test_an_unclear_file_is_refused(tmp_path, name, content, message):
    with pytest.raises(PalError, match=message):
        read(tmp_path, name, content)


def test_a_huge_document_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "BYTES_IN_DOCUMENT", 10)
    with pytest.raises(PalError, match="larger than 10 bytes"):
        read(tmp_path, "a.txt", "More than ten bytes.")


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
def test_column_files_are_recognised_and_keep_their_labels(tmp_path, name):
    (labelled,) = read(tmp_path, name, "Took O\nit. B-drug\n")
    assert (labelled.sentences, labelled.checked) == ([sentence("Took [drug it.]")], {0})
    for content, options in [
        ("Took\nit.\nand\nslept\n", {}),
        ("Took\tO\nit.\tO\nand\tO\nslept\tO\n", {}),
        ("Took\tO\nit.\tB-drug\nand\tO\nslept\tO\n", {"ignore_labels": True}),
    ]:
        (document,) = read(tmp_path, name, content, **options)
        assert (document.sentences, document.checked) == ([sentence("Took it. and slept")], set())


@pytest.mark.parametrize(
    "text", ["Blood group O today.", "Pain 0 of 10\nFever 0 days", "A B-cell line."]
)
def test_prose_that_holds_something_like_a_tag_is_still_prose(tmp_path, text):
    assert read(tmp_path, "a.txt", text)[0].source.text == text


def test_annotations_on_raw_text_cut_tokens_and_join_sentences(tmp_path):
    (tmp_path / "a.ann").write_text("T1\tdrug 4 11\taspirin\nT2\tx 13 21;22 26\tSt. John Wort\n")
    (document,) = read(tmp_path, "a.txt", "Postaspirin: St. John\nWort. Done.")
    assert document.sentences == [
        sentence("Post [drug aspirin] : [x St. John Wort] ."),
        sentence("Done ."),
    ]


def test_an_empty_ann_file_is_not_taken_as_checked(tmp_path):
    (tmp_path / "a.ann").touch()
    assert read(tmp_path, "a.txt", "Took aspirin.")[0].checked == set()


def test_a_row_keeps_its_other_columns_and_is_named_by_its_id(tmp_path):
    content = ",ID,Text,Patient No,x,x\n0,n1,Sore.,p1 ,a,b\n,,Red.,p2\n"
    first, second = sources(tmp_path, "a.csv", content, group="patient no")
    assert (first.name, first.group, first.path) == ("n1", "p1", tmp_path / "a.csv")
    assert first.fields == {"column_1": "0", "Patient No": "p1 ", "x": "a", "x_6": "b"}
    assert (second.name, second.fields) == ("a_3", {"Patient No": "p2", "x": "", "x_6": ""})


def test_json_fields_keep_their_values(tmp_path):
    fields = {"who": 7, "meta": {"tags": [1, None]}}
    rows = [{"id": 0, "text": "Sore.", **fields}, {"id": None, "text": "Red.", "who": 7.0}]
    first, second = sources(tmp_path, "a.jsonl", "\n".join(map(json.dumps, rows)), group="who")
    assert (first.name, first.group, first.fields) == ("0", "7", fields)
    assert (second.name, second.group) == ("a_2", "7")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "Notes\nid,text\n1,Sore.\n", "line 2: no column is named 'who'.*id, text"),
        ("a.csv", "who,text\np,Sore.\n ,Red.\n", "line 3: 'who' is empty"),
        ("a.jsonl", '{"text": "a", "who": 1}\n{"text": "b"}', "line 2 has no field 'who'"),
        ("a.jsonl", '{"text": "a", "who": null}', "line 1: 'who' is empty"),
        ("a.jsonl", '{"text": "a", "who": NaN}', "line 1: 'who' is empty"),
        ("a.txt", "Some text.", "column of a table, but .*a.txt is read as text"),
        ("a.conll", "a\tO\nb\tB-drug\n", "column of a table, but .* column file"),
    ],
)
def test_a_group_must_be_known_for_every_document(tmp_path, name, content, message):
    with pytest.raises(PalError, match=message):
        read(tmp_path, name, content, group="who")


def test_notes_name_what_is_empty_or_repeated(tmp_path):
    empty = "".join(f"e{n}, \n" for n in range(12))
    (tmp_path / "a.csv").write_text(f"id,text\nb,Sore.\nb,Red.\n{empty}")
    (tmp_path / "b.txt").write_text("Better.")
    (tmp_path / "c.txt").write_text("\n")
    reader = Reader(STYLE, TYPES, Findings())
    assert [document.name for document in reader.sources([tmp_path])] == ["b", "b", "b"]
    rows, files, names = reader.findings.notes
    assert "12 rows" in rows and "e9 in" in rows and "e10" not in rows and "and 2 more" in rows
    assert "c.txt" in files and "b (3 times)" in names


@pytest.mark.parametrize("label", ["\tB-drug", ""])
@pytest.mark.parametrize(
    ("marks", "names"),
    [
        (("-DOCSTART-\n\n", "-DOCSTART-\n\n"), ["a_1", "a_2"]),
        (("", "-DOCSTART- -X- O O\n\n"), ["a_1", "a_2"]),
        (("# newdoc id = note 7\n# sent_id = 1\n", "# newdoc\n"), ["note 7", "a_2"]),
        (("", ""), ["a"]),
    ],
)
def test_a_column_file_has_the_documents_that_it_marks(tmp_path, marks, names, label):
    one = f"a{label}\nb{label}\nc{label}\n\n"
    found = read(tmp_path, "a.conll", f"{marks[0]}{one}{one}{marks[1]}{one}")
    assert [document.source.name for document in found] == names
    sizes = [2, 1] if any(marks) else [3]
    assert [len(document.sentences) for document in found] == sizes
    assert [d.checked for d in found] == [set(range(n if label else 0)) for n in sizes]
    assert {document.source.loose for document in found} == {not any(marks)}
