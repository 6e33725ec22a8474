"""What PAL's own writers give, its readers take back."""

from dataclasses import replace
from tempfile import mkdtemp

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pal.annotation.records import Details, Link, Relation
from pal.formats.corpora import FORMATS, Entry, Target, Text
from pal.formats.readers.registry import Reader
from pal.formats.standoff.marks import Findings, Mark
from pal.text.placed import Placed
from tests.formats.readers.reading import documents, phrases, tagged
from tests.helpers import STYLE, TYPES, sentence

NAMES = st.sampled_from(["dose", "läkemedel", "<unk>", "a:b", "Unchecked", "Predicted"])
WORDS = st.sampled_from(["low", "two words", "line\nbreak", "å:1"])
DETAILS = st.builds(
    Details,
    st.dictionaries(NAMES, WORDS | st.just(True), max_size=2).map(
        lambda fields: tuple(fields.items())
    ),
    st.lists(st.builds(Link, NAMES | st.just(""), WORDS, WORDS), max_size=2).map(tuple),
    st.lists(WORDS, max_size=2).map(tuple),
)


def round_trip(folder, form, texts):
    output = folder / mkdtemp(dir=folder) / f"corpus{FORMATS[form].suffix}"
    for path, content in FORMATS[form].write(texts, Target(output, "checked", TYPES)):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            file.write(content.encode())
    reader = Reader(STYLE, (), Findings())
    sources = list(reader.sources([output if output.is_dir() else output.parent]))
    assert not reader.findings.problems
    return sources, reader.findings.notes


def content(marks, relations):
    """Spans and relations, whatever their ids and their order."""
    spans = {mark.id: repr((mark.type, mark.fragments, mark.details)) for mark in marks}
    joined = [
        (r.type, r.details, [(role, spans[to]) for role, to in r.arguments]) for r in relations
    ]
    return sorted(repr((m.type, m.fragments, m.details)) for m in marks), joined


@pytest.mark.parametrize("form", ["documents", "brat"])
@given(data=st.data(), document=documents(gaps=(" ", "\u00a0")))
def test_spans_details_and_relations_come_back(tmp_path, form, data, document):
    text, spans = document
    marks = [
        Mark("", data.draw(NAMES), ((start, end),), "", f"m{n}", data.draw(DETAILS))
        for n, (start, end, _) in enumerate(spans)
    ]
    marks.append(Mark("", "drug", ((0, 3), (len(text) - 3, len(text))), "", "split"))
    arguments = (("Arg1", "m0"), ("mål", "split"))
    relations = [Relation("r", data.draw(NAMES), arguments, details=data.draw(DETAILS))]
    entry = Entry(sentence("x"), "checked", Placed(("x",), ((0, len(text)),)))
    written = Text("n1", text, [entry], mentions=marks, relations=relations)
    (source,), _ = round_trip(tmp_path, form, [written])
    assert (source.name, source.text, source.checked, source.unchecked) == ("n1", text, True, [])
    assert content(source.marks, source.relations) == content(marks, relations)


@pytest.mark.parametrize("form", ["documents", "brat"])
def test_each_sentence_keeps_its_standing(tmp_path, form):
    zinc = sentence("[drug Zinc]")
    entries = [Entry(zinc, standing) for standing in ("checked", "test", "held_out", "unchecked")]
    entries.append(Entry(zinc, "predicted", confidences=[0.5]))
    (source,), _ = round_trip(tmp_path, form, [Text("n1", None, entries)])
    assert [mark.fragments for mark in source.marks] == [((0, 4),), ((5, 9),), ((10, 14),)]
    assert (source.test, source.held_out) == ([(5, 9)], [(10, 14)])
    assert (source.unchecked[0][0], source.unchecked[-1][1]) == (15, 24)


def test_fields_and_groups_come_back(tmp_path):
    fields = {"label": 1, "label_field": [2], "spans": "x", "group": "arm A", "patient": "p1"}
    written = Text("n1", None, [Entry(sentence("Zinc"), "checked")], fields, "p1")
    (source,), _ = round_trip(tmp_path, "documents", [written])
    assert (source.fields, source.group) == (fields, "p1")


@pytest.mark.parametrize("form", ["conll", "huggingface", "sentences"])
@given(written=tagged())
def test_sentences_come_back(tmp_path, form, written):
    entries = [Entry(labelled, "checked") for labelled in written]
    (source,), _ = round_trip(tmp_path, form, [Text("n1", None, entries)])
    assert (source.sentences, source.checked) == (written, True)


@pytest.mark.parametrize("form", ["huggingface", "sentences"])
def test_sentences_that_must_not_be_trained_on_say_so(tmp_path, form):
    zinc = replace(sentence("[drug Zinc]"), unknown=frozenset({"dose", "form"}))
    entries = [Entry(zinc, "test"), Entry(zinc, "predicted", confidences=[0.5])]
    (predicted, test), _ = round_trip(tmp_path, form, [Text("n1", None, entries)])
    assert (predicted.checked, phrases(predicted)) == (False, [])
    assert (test.test, test.unknown) == ([(0, 4)], [((0, 4), ("dose", "form"))])


def test_predictions_in_conll_are_pointed_out(tmp_path):
    entry = Entry(sentence("Took [drug zinc]"), "predicted", confidences=[0.5])
    (source,), notes = round_trip(tmp_path, "conll", [Text("n1", None, [entry])])
    assert (source.checked, phrases(source)) == (False, [])
    assert "a model's predictions" in notes[0]
