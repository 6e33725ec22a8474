import json
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pal.formats.corpora import FORMATS, Entry, Standing, Target, Text
from pal.formats.inputs import prepare
from pal.formats.readers.registry import Reader
from pal.formats.standoff.marks import Findings
from pal.text.placed import Placed
from pal.text.sentences import Sentence, Span
from tests.helpers import STYLE, TYPES, sentence, sentences

STANDINGS = get_args(Standing)


def entry(labelled, standing, placed=None):
    if standing == "unchecked":
        labelled = Sentence(labelled.tokens)
    return Entry(
        labelled, standing, placed, [0.5] * len(labelled.spans) if standing == "predicted" else ()
    )


def document(name, *standings, **options):
    """A line for each standing: `Took Amox .`, with the drug marked."""
    labelled = sentence("Took [drug Amox] .")
    places = [Placed.in_line(labelled.tokens, 12 * n) for n in range(len(standings))]
    entries = [entry(labelled, *pair) for pair in zip(standings, places, strict=True)]
    return Text(name, "Took Amox .\n" * len(standings), entries, **options)


def as_json(docbin):
    from spacy.tokens import DocBin
    from spacy.vocab import Vocab

    return json.dumps([doc.to_json() for doc in DocBin().from_bytes(docbin).get_docs(Vocab())])


def written(form, texts, **options):
    files = defaultdict(list)
    target = Target(Path("x" + FORMATS[form].suffix), "checked", TYPES, **options)
    for path, piece in FORMATS[form].write(iter(texts), target):
        files[path.as_posix()].append(piece if isinstance(piece, str) else as_json(piece))
    return {name: "".join(pieces) for name, pieces in files.items()}


def rows(texts):
    return [json.loads(line) for line in written("documents", texts)["x.jsonl"].splitlines()]


def read_back(tmp_path, texts):
    for name, content in written("brat", texts).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode())
    reader = Reader(STYLE, TYPES, Findings())
    return {
        source.name: prepare(source, "en", TYPES) for source in reader.sources([tmp_path / "x"])
    }, reader.findings


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_tells_the_standings_apart(form):
    outputs = [written(form, [document("a", standing)]) for standing in STANDINGS]
    assert all(outputs.count(output) == 1 for output in outputs)
    for output in outputs[:-1]:
        assert any("Amox" in content and "drug" in content for content in output.values())
        assert all(name.startswith(("x.", "x/")) for name in output)


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_keeps_namesakes_and_sentences_that_came_as_tokens(form):
    texts = [Text("a", None, [entry(sentence(f"[drug Word{n}]"), "checked")]) for n in range(3)]
    files = written(form, [*texts, replace(texts[0], name="A_2", entries=[])])
    assert all(f"Word{n}" in "".join(files.values()) for n in range(3))
    assert len({name.casefold() for name in files}) == len(files)
    assert form != "brat" or sum(name.endswith(".txt") for name in files) == 4


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_takes_linear_time(form):
    def seconds(size):
        many = Sentence(("a",) * size, tuple(Span(n, n + 1, "drug") for n in range(size)))
        texts = [document("long", *["unchecked", "test"] * size), *[document("a", "test")] * size]
        texts.append(Text("dense", None, [entry(many, "predicted")]))
        start = time.process_time()
        written(form, texts)
        return time.process_time() - start

    size = 100 if form == "spacy" else 1_000
    assert seconds(8 * size) < 30 * seconds(size) + 0.5


def test_conll_marks_each_document_once_in_each_file():
    texts = [document("a", "checked", "test", "checked"), document("a", "checked", continues=True)]
    texts.append(document("b", "unchecked", "held_out", "checked"))
    mark, one = "-DOCSTART-\tO\n\n", "Took\tO\nAmox\tB-drug\n.\tO\n\n"
    assert written("conll", texts, boundaries=True) == {
        "x.conll": mark + 3 * one + mark + one,
        "x.test.conll": mark + one,
        "x.held_out.conll": mark + one,
    }
    assert written("conll", texts)["x.conll"] == 4 * one


@pytest.mark.parametrize(
    ("form", "expected"),
    [("huggingface", ["disorder drug", ""]), ("sentences", [["disorder", "drug"], []])],
)
def test_rows_say_which_types_nobody_looked_for(form, expected):
    partial = replace(sentence("a"), unknown=frozenset(TYPES))
    text = Text("a", None, [Entry(partial, "checked"), Entry(sentence("b"), "checked")])
    lines = written(form, [text])["x.jsonl"].splitlines()
    assert [json.loads(line)["unchecked_types"] for line in lines] == expected


@pytest.mark.parametrize(
    ("standings", "held", "split", "folder"),
    [
        (["checked", "unchecked"], False, "train", "x"),
        (["test", "held_out"], False, "test", "x/test"),
        (["unchecked"], True, "test", "x/test"),
        (["checked", "test"], False, "mixed", "x/mixed"),
        (["checked"], True, "mixed", "x/mixed"),
        (["checked", "held_out"], False, "mixed", "x/mixed"),
        (["held_out"], False, "unlabelled", "x/held_out"),
        (["predicted"], False, "unlabelled", "x"),
    ],
)
def test_a_document_has_a_split_and_a_folder(standings, held, split, folder):
    text = document("a", *standings, held=held)
    assert rows([text])[0]["split"] == split
    assert f"{folder}/a.ann" in written("brat", [text])


def test_a_document_row_in_full():
    fields = {"label": "spam", "label_field": 1, "who": [7]}
    text = document("a", "checked", "test", "predicted", "held_out", fields=fields, group="p")
    assert rows([text]) == [
        {
            "id": "a",
            "text": "Took Amox .\n" * 4,
            "label": [[5, 9, "drug"], [17, 21, "drug"], [29, 33, "drug"], [41, 45, "drug"]],
            "spans": [],
            "relations": [],
            "split": "mixed",
            "checked": [[0, 23], [36, 47]],
            "repeated": [],
            "predicted": [[24, 35]],
            "test": [[12, 23]],
            "held_out": [[36, 47]],
            "unchecked_types": [],
            "confidences": [[29, 33, 0.5]],
            "group": "p",
            "label_field_field": "spam",
            "label_field": 1,
            "who": [7],
        }
    ]


def test_a_stretch_does_not_cross_text_that_no_entry_has():
    text = document("a", "checked", "checked", "checked")
    assert rows([replace(text, entries=text.entries[::2])])[0]["checked"] == [[0, 11], [24, 35]]


PARTS = st.tuples(
    sentences(),
    st.sampled_from(STANDINGS),
    st.sampled_from([(), ("a",), ("a", "b")]),
    st.sampled_from(["", " ", "\r\n", "\u2028"]),
    st.booleans(),
)


@given(st.lists(PARTS, max_size=6))
def test_a_document_row_gives_back_what_is_known_of_each_character(parts):
    text, entries, chunks, known = "\ufeff", [], [], {}
    for labelled, standing, unknown, gap, has_typo in parts:
        extents = []
        for token in labelled.tokens:
            extents.append((len(text), len(text) + len(token) + has_typo))
            text += token + "😀" * has_typo + gap
        labelled = replace(labelled, unknown=frozenset(unknown))
        entries.append(entry(labelled, standing, Placed(labelled.tokens, tuple(extents))))
        if standing != "unchecked":
            chunks += [[extents[a][0], extents[b - 1][1], type_] for a, b, type_ in labelled.spans]
        known |= {at: (standing, list(unknown)) for a, b in extents for at in range(a, b)}

    (row,) = rows([Text("a", text, entries)])
    assert (row["text"], row["label"]) == (text, chunks)
    for at, (standing, unknown) in known.items():
        names = ("checked", "test", "held_out", "predicted")
        inside = {name for name in names for a, b in row[name] if a <= at < b}
        assert inside == {standing, *["checked"] * (standing in names[:3])} - {"unchecked"}
        types = [type_ for a, b, types in row["unchecked_types"] if a <= at < b for type_ in types]
        assert types == (unknown if "checked" in inside else [])
    by_person = "".join(" x"[part[1] in STANDINGS[:3]] for part in parts)
    assert len(row["checked"]) == len(by_person.split())


def test_a_brat_export_reads_back_with_its_test_set_known(tmp_path):
    texts = [document("a", *STANDINGS), document("b", "unchecked", held=True)]
    found, findings = read_back(tmp_path, texts)
    mixed = found["mixed/a"]
    assert mixed.sentences[:3] == [sentence("Took [drug Amox] .")] * 3
    assert (mixed.checked, mixed.test, mixed.held_out) == ({0, 1, 2}, {1}, {2})
    assert mixed.source.path == tmp_path / "x/mixed/a.ann"
    assert (found["test/b"].checked, found["test/b"].held_out) == (set(), {0})
    assert not findings.problems and "test or held out in 2 documents" in findings.notes[-1]
    entities = (tmp_path / "x/annotation.conf").read_text().split("[relations]")[0].split()
    used = (tmp_path / "x/mixed/a.ann").read_text().splitlines()
    assert {line.split()[1] for line in used if line[0] == "T"} <= set(entities)


def test_a_conll_line_has_two_columns_wherever_it_is_cut_at_white_space():
    labelled = Sentence(("New York", "10\xa0mg", "\u3000"), (Span(0, 1, "a place"),))
    content = written("conll", [Text("a", None, [Entry(labelled, "checked")])])["x.conll"]
    assert content.split() == ["New_York", "B-a_place", "10_mg", "O", "_", "O"]
