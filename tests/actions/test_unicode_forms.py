"""A text is one document, whether its accents are composed or not."""

import json
import random
import unicodedata

import pytest

from pal.text.forms import Respelling
from pal.text.segmentation import cut
from tests.helpers import add_settings, as_columns, json_lines, latest, marks_of, prose, sentence
from tests.study import Study
from tests.tools import latest_batch

NOTES = {
    f"réunion{n}": [
        sentence(f"Zoë à Århus {n} prend [drug médicament n{k}] pour [disorder fièvre élevée] .")
        for k in range(3)
    ]
    for n in range(6)
}
FORMS = [("NFD", "NFC"), ("NFC", "NFD")]


def in_form(form, note):
    return [type(s)(tuple(unicodedata.normalize(form, t) for t in s.tokens), s.spans) for s in note]


def write(path, form, names, labels=True, prefix=""):
    rows = []
    for name in names:
        note = in_form(form, NOTES[name])
        row = {"id": prefix + unicodedata.normalize(form, name), "text": " ".join(map(prose, note))}
        rows.append(row | ({"label": marks_of(note)} if labels else {}))
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.mark.parametrize(("stored", "other"), FORMS)
@pytest.mark.parametrize("prefix", ["", "other "], ids=["same names", "other names"])
@pytest.mark.parametrize("way", ["text", "suggestions"])
def test_test_documents_stay_held_out(pal, tmp_path, stored, other, prefix, way):
    names = list(NOTES)
    study = Study.of(pal, tmp_path, write(tmp_path / "pool.jsonl", stored, names[2:], False))
    study("add", "--test", write(tmp_path / "test.jsonl", stored, names[:2]))
    before = study.documents()
    study("add", f"--{way}", write(tmp_path / "again.jsonl", other, names, way != "text", prefix))
    assert study.sizes() == {"evaluation": 6, "pool": 12}
    assert before.items() <= study.documents().items()
    add_settings(study.root, "nr_of_samples = 30")
    study("select")
    pool = [s for name in names[2:] for s in in_form(stored, NOTES[name])]
    if way == "suggestions":
        assert set(latest_batch(study.root).sentences) == set(pool)
    assert set(latest_batch(study.root).texts) == {s.tokens for s in pool}


@pytest.mark.parametrize(("stored", "other"), FORMS)
@pytest.mark.parametrize("command", [["add"], ["import", "--annotated"]])
def test_labels_land_on_the_stored_text(pal, tmp_path, stored, other, command):
    study = Study.of(pal, tmp_path, write(tmp_path / "raw.jsonl", stored, NOTES, False))
    study(*command, write(tmp_path / "labelled.jsonl", other, NOTES))
    expected = json_lines(write(tmp_path / "expected.jsonl", stored, NOTES))
    assert [{key: d[key] for key in expected[0]} for d in study.documents().values()] == expected
    assert study.sizes() == {"labelled": 18}


@pytest.mark.parametrize(("stored", "other"), FORMS)
def test_a_twin_in_another_form_is_exported_as_it_came(pal, tmp_path, stored, other):
    first = write(tmp_path / "a.jsonl", stored, NOTES)
    second = write(tmp_path / "b.jsonl", other, NOTES, prefix="twin ")
    study = Study.of(pal, tmp_path, first, second)
    assert study.sizes() == {"labelled": 18}
    expected = json_lines(first, second)
    assert [{key: d[key] for key in expected[0]} for d in study.documents().values()] == expected
    study("export", "--format", "sentences")
    rows, texts = json_lines(study.root / "export/corpus.jsonl"), study.documents()
    for row in rows:
        assert [texts[row["document"]]["text"][a:b] for a, b in row["offsets"]] == row["tokens"]


@pytest.mark.parametrize(("stored", "other"), FORMS)
def test_a_test_set_of_tokens_keeps_its_copies_from_training(pal, tmp_path, stored, other):
    study = Study.of(pal, tmp_path, write(tmp_path / "raw.jsonl", other, NOTES, False))
    (path := tmp_path / "test.conll").write_text(as_columns(in_form(stored, NOTES["réunion0"])))
    study("add", "--test", path)
    add_settings(study.root, "nr_of_samples = 30")
    study("select")
    assert len(latest_batch(study.root).texts) == 15


def test_a_batch_that_a_tool_has_composed_is_still_that_batch(pal, tmp_path):
    study = Study.of(pal, tmp_path, write(tmp_path / "raw.jsonl", "NFD", NOTES, False))
    study("select")
    text = unicodedata.normalize("NFC", latest(study.root, ".txt").read_text())
    start = text.index("fièvre")
    (tmp_path / "back.txt").write_text(text)
    (tmp_path / "back.ann").write_text(f"T1\tdisorder {start} {start + 6}\tfièvre\n")
    study("import", "--annotated", tmp_path / "back.ann")
    assert study.sizes() == {"labelled": 8, "pool": 10}
    marked = [d["text"][a:b] for d in study.documents().values() for a, b, _ in d["label"]]
    assert marked == [unicodedata.normalize("NFD", "fièvre")]


@pytest.mark.parametrize(("stored", "other"), FORMS)
def test_a_removed_document_is_known_in_either_form(pal, tmp_path, stored, other):
    study = Study.of(pal, tmp_path, write(tmp_path / "raw.jsonl", stored, NOTES, False))
    study("remove", unicodedata.normalize(other, "réunion0"), "--yes")
    study("add", write(tmp_path / "again.jsonl", other, NOTES, prefix="x"))
    assert study.sizes() == {"labelled": 15}


def test_a_stretch_of_whole_letters_is_the_same_in_any_mixture_of_forms():
    rng, letters = (
        random.Random(0),
        ["a", " ", "é", "ệ", "한", "Å", "\u212b", "😀", "q\u0307\u0323"],
    )
    for _ in range(300):
        text = rng.choices(letters, k=8)
        old, new = ([unicodedata.normalize(rng.choice(FORMS[0]), c) for c in text] for _ in "ab")
        start, end = sorted(rng.choices(range(9), k=2))
        extents = [(len("".join(form[:start])), len("".join(form[:end]))) for form in (old, new)]
        assert Respelling("".join(old), "".join(new)).extent(extents[0]) == extents[1]


def test_a_text_is_cut_in_the_same_places_in_every_form():
    rng = random.Random(0)
    words = [
        "médicament3",
        "É.",
        "Dr.Émile",
        "café.",
        "p.ex.",
        "한국어.",
        "क़लम",
        "Âgé",
        "é/l",
        "(à)",
    ]
    for _ in range(200):
        text = " ".join(rng.choices(words, k=8))
        for form in FORMS[0]:
            tokens = cut(unicodedata.normalize(form, text), "fr")
            assert tokens == unicodedata.normalize(form, cut(text, "fr"))
