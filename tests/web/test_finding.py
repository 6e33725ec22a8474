"""Searching, marking many mentions at once, flags, and pal check's findings."""

import shutil

import pytest

from pal.errors import PalError
from pal.project.access import snapshot
from pal.project.folders import locate
from tests.helpers import add_settings, annotate_notes, make_project, read_folder
from tests.page import passage
from tests.study import DATA, Study, notes

TEXTS = {
    "one": "The therapist gave Zyrtec. Zyrtec-induced rash came. The rapist fled.",
    "two": "No zyrtec today. The café had back\npain. 他服阿司匹林。",
}


@pytest.fixture
def study(pal, tmp_path):
    (folder := tmp_path / "raw").mkdir()
    for name, text in TEXTS.items():
        (folder / f"{name}.txt").write_text(text, encoding="utf-8")
    study = Study.of(pal, tmp_path, folder)
    study("add", annotate_notes(tmp_path / "done", {"done": DATA[300:320]}))
    return study


def found(tab, **query):
    mentions = tab.send("search", **query)["mentions"]
    return ["".join(m["line"]["tokens"])[m["start"] : m["end"]] for m in mentions]


def fix(tab, type_, **query):
    mentions = tab.send("search", **query)["mentions"]
    chosen = [[m["line"]["id"], m["line"]["version"], m["start"], m["end"]] for m in mentions]
    return tab.send("fix", mentions=chosen, type=type_)


def test_what_a_search_matches(study, open_tab):
    tab = open_tab(study.root)
    for query, wanted in [
        ({"phrase": "ZYRTEC", "document": "tw"}, ["zyrtec"]),
        ({"phrase": "zyrtec", "inside": True}, ["Zyrtec", "Zyrtec", "zyrtec"]),
        ({"phrase": "therapist"}, ["therapist"]),
        ({"phrase": "the  rapist"}, ["Therapist"]),
        ({"phrase": "rap"}, []),
        ({"phrase": "cafe\u0301"}, ["café"]),
        ({"phrase": "back pain.", "document": "two"}, ["backpain."]),
        ({"phrase": "阿司匹林"}, ["阿司匹林"]),
        ({"phrase": "(.*"}, []),
    ]:
        assert found(tab, **query) == wanted, query
    drugs = [
        sentence.phrase(s) for sentence in DATA[300:320] for s in sentence.spans if s.type == "drug"
    ]
    assert found(tab, type="drug") == drugs
    assert (found(tab, type="drug", limit=2), tab.view["more"]) == (drugs[:2], True)


def test_a_marked_phrase_leaves_the_rest_of_its_sentence_unread(study, open_tab):
    tab, sizes = open_tab(study.root, mode="plain"), study.sizes()
    assert fix(tab, "drug", phrase="zyrtec", inside=True)["notice"] == "Changed 3 mentions."
    assert (study.sizes(), study.json("status")["marked_phrases"]) == (sizes, 3)
    document = study.documents()["two"]
    assert (document["label"], document["checked"]) == ([[3, 9, "drug"]], [])
    learnt = [s for s in snapshot(locate(str(study.root))).for_training() if "zyrtec" in s.tokens]
    assert [(s.spans, s.unknown) for s in learnt] == [(((1, 2, "drug"),), {"drug", "disorder"})]
    study("types", "--rename", "drug", "medicine")
    for mode in ("plain", "choose"):
        tab = open_tab(study.root, mode=mode)
        while "zyrtec" not in tab.tokens:
            tab.send("skip")
        assert all([2, 8, "medicine"] in marks for marks in (tab.marks, *tab.task["alternatives"]))


def test_a_fix_does_not_make_a_sentence_checked_for_a_new_type(study, open_tab):
    add_settings(study.root, 'minority_classes += ["B-who", "I-who"]')
    fix(open_tab(study.root), "who", phrase="patient")
    document = study.documents()["done"]
    assert "who" in {type_ for *_, type_ in document["label"]}
    assert document["unchecked_types"] == [[0, len(document["text"]), ["who"]]]


def test_bare_sentences_are_found_and_fixed_too(project, open_tab):
    tab, before = open_tab(project), read_folder(project)
    count = sum("fever" in sentence.tokens for sentence in DATA[:60])
    fix(tab, "drug", phrase="fever")
    assert len(found(tab, phrase="fever", type="drug")) == count
    assert tab.view["answered"] == 0
    fix(tab, "", phrase="fever")
    assert found(tab, phrase="fever", type="drug") == []
    for _ in range(2):
        tab.send("undo", show=False)
    assert read_folder(project) == before


def test_an_unread_test_sentence_takes_no_marks_from_a_search(pal, tmp_path, open_tab):
    study = Study.of(pal, tmp_path, notes(10))
    study("select", "--evaluation", 4)
    with pytest.raises(PalError, match="do not fit"):
        fix(open_tab(study.root), "drug", phrase=".")


def test_remove_erases_flags_notes_and_marked_phrases(study, open_tab):
    tab = open_tab(study.root)
    fix(tab, "drug", phrase="zyrtec")
    line = tab.send("search", phrase="therapist")["mentions"][0]["line"]
    tab.send("flag", sentence=line["id"], note="Is this Dr Quimby?")
    tab.send("save", passages=[passage([line], [[3, 6, "drug"]])])
    tab.send("undo", show=False)
    assert study.json("status")["flagged"] == 1
    study("remove", "one", "--yes")
    files = [path.read_bytes() for path in study.root.rglob("*") if path.is_file()]
    assert not [
        content
        for content in files
        for word in (b"Quimby", b"Zyrtec", b"rapist")
        if word in content
    ]
    assert [study.json("status")[key] for key in ("flagged", "marked_phrases")] == [0, 1]


def test_flags_and_phrases_from_two_copies_add_up(study, tmp_path, open_tab):
    other = shutil.copytree(study.root, tmp_path / "other")
    for root, name, phrase in ((study.root, "A", "café"), (other, "B", "back pain")):
        fix(tab := open_tab(root, annotator=name), "drug", phrase=phrase, document="two")
        line = tab.send("search", phrase="café")["mentions"][0]["line"]
        tab.send("flag", sentence=line["id"], note=phrase)
    for path in (other / "ledger").glob("*.json"):
        ours = study.root / "ledger" / path.name
        assert not ours.exists() or ours.read_bytes() == path.read_bytes()  # so git has no conflict
        shutil.copy(path, ours)
    (row,) = open_tab(study.root).send("flags")["flagged"]
    assert {flag["note"] for flag in row["line"]["flags"]} == {"café", "back pain"}
    assert len(row["line"]["marks"]) == 2


def test_a_finding_that_is_kept_is_not_raised_again(tmp_path, open_tab, worker, pal):
    right = next(sentence for sentence in DATA if len(sentence.spans) == 2)
    root = make_project(tmp_path, [right.with_spans(right.spans[1:]), *DATA[100:160]])
    tab = open_tab(root)
    assert tab.send("check")["pending"]
    worker.finish()
    first = tab.send("check")["findings"][0]
    assert (tuple(first["line"]["tokens"]), len(first["places"][0]["coming"])) == (right.tokens, 1)
    tab.send(
        "save", passages=[passage([first["line"]], first["line"]["marks"])], is_second_look=True
    )
    assert first not in tab.send("check")["findings"]
    assert "seed.csv, line 4:" not in pal("check", root).out
