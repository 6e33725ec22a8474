"""The DocBin, as real spaCy reads it."""

from dataclasses import replace
from pathlib import Path

import spacy
from hypothesis import given
from spacy.tokens import DocBin
from spacy.training import Corpus

from pal.formats.corpora import FORMATS, Entry, Target, Text
from pal.text.segmentation import segment
from pal.text.sentences import Sentence, Span
from tests.helpers import TYPES, annotate_notes, clinic, marks_of, prose, sentence, sentences
from tests.study import Study

NLP = spacy.blank("en")


def docs(*texts):
    files = FORMATS["spacy"].write(texts, Target(Path("x.spacy"), "checked", TYPES))
    return {p.name: list(DocBin().from_bytes(content).get_docs(NLP.vocab)) for p, content in files}


@given(sentences())
def test_tokens_and_chunks_come_back(labelled):
    (doc,) = docs(Text("a", None, [Entry(labelled, "checked")]))["x.spacy"]
    assert (
        Sentence(
            tuple(t.text for t in doc), tuple(Span(e.start, e.end, e.label_) for e in doc.ents)
        )
        == labelled
    )


def test_a_document_keeps_its_spacing_and_is_cut_where_its_standing_changes():
    text = " 😀 Took  folic\tacid.\n\nNo pain. Unread here. Some fever."
    spans = [(Span(2, 4, "drug"),), (), (), (Span(1, 2, "disorder"),)]
    standings = "checked", "checked", "unchecked", "predicted"
    entries = [
        Entry(Sentence(placed.tokens, chunks), standing, placed, [0.5] * (standing == "predicted"))
        for placed, chunks, standing in zip(segment(text, "en"), spans, standings, strict=True)
    ]
    found = docs(Text("a", text, entries))
    (checked,), (predicted,) = found["x.spacy"], found["x.predicted.spacy"]
    assert [part.text.strip() for part in checked.sents] == ["😀 Took  folic\tacid.", "No pain."]
    assert checked.text == text[1:30] and [e.text for e in checked.ents] == ["folic\tacid"]
    facts = {"document": "a", "start": text.index("Some"), "checked": False, "repeated": False}
    assert predicted.user_data == facts | {"confidences": (0.5,), "standing": "predicted"}


def test_where_a_type_was_not_looked_for_spacy_is_told_that_nobody_knows():
    labelled = replace(sentence("Took [drug amozole]"), unknown=frozenset(["disorder"]))
    (doc,) = docs(Text("a", None, [Entry(labelled, "checked")]))["x.spacy"]
    assert [token.ent_iob_ for token in doc] == ["", "B"]


def test_spacy_trains_on_an_export(pal, tmp_path):
    note = clinic(5)
    study = Study.of(pal, tmp_path, annotate_notes(tmp_path / "notes", {"a": note}))
    study("export", "--format", "docbin")
    nlp = spacy.blank("en")
    (example,) = Corpus(study.root / "export/corpus.spacy")(nlp)
    assert example.reference.text == " ".join(map(prose, note))
    assert [[e.start_char, e.end_char, e.label_] for e in example.reference.ents] == marks_of(note)
    nlp.add_pipe("ner")
    assert nlp.update([example], sgd=nlp.initialize(lambda: [example]))["ner"] > 0
