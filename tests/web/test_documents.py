"""Whole documents, and marks that cut tokens or join sentences."""

import random

import pytest

from pal.errors import PalError
from tests.helpers import add_settings, annotate_notes, latest, pool_of, read_folder
from tests.page import on_characters, passage
from tests.study import DATA, Study, notes

TEXT = "Took aspirintablets with vit. C helped a lot.\n\nNo fever now. Went home. All is well."


@pytest.fixture
def study(pal, tmp_path):
    (tmp_path / "a.txt").write_text(TEXT)
    return Study.of(pal, tmp_path, tmp_path / "a.txt")


def lines_of(tab, name="a"):
    row = next(
        document for document in tab.send("documents")["documents"] if document["name"] == name
    )
    return tab.send("document", key=row["key"])["lines"]


def mark(lines, phrase, type_="drug"):
    """An answer to the lines that a phrase touches, with just that marked."""
    texts = ["".join(line["tokens"]) for line in lines]
    start = "".join(texts).index(phrase := phrase.replace(" ", ""))
    while start >= len(texts[0]):
        start, texts, lines = start - len(texts[0]), texts[1:], lines[1:]
    count = next(n for n in range(9) if len("".join(texts[:n])) >= start + len(phrase))
    return passage(lines[:count], [[start, start + len(phrase), type_]])


def suggested(tab, worker, sentences):
    while tab.send("suggest", sentences=sentences)["pending"]:
        worker.finish()
    return tab.view["suggestions"]


def marked(study):
    return [TEXT[start:end] for start, end, _ in study.documents()["a"]["label"]]


def test_a_document_keeps_its_spacing(study, open_tab):
    pieces = [
        line["lead"] * bool(number)
        + "".join(
            " " * int(gap) + token
            for gap, token in zip(line["spaced"], line["tokens"], strict=True)
        )
        for number, line in enumerate(lines_of(open_tab(study.root)))
    ]
    assert "".join(pieces) == TEXT


@pytest.mark.parametrize(
    "phrase", ["aspirin", "vit. C", "tablets with vit. C helped a lot.\n\nNo f"]
)
@pytest.mark.parametrize("is_settled", [False, True])
def test_any_span_is_saved_exactly_and_undone_without_a_trace(study, open_tab, phrase, is_settled):
    tab, pool = open_tab(study.root), pool_of(study.root)
    before = lines_of(tab)
    answer = mark(before, " ".join(phrase.split()))
    tab.send("save", passages=[answer])
    for action in ("undo", "redo", "undo"):
        if is_settled or action == "redo":
            assert marked(study) == ([phrase] if action == "undo" else [])
        tab.send(action, show=False)
    assert (study.sizes(), pool_of(study.root)) == ({"pool": 5}, pool)
    assert "Note" not in study("status")
    after = lines_of(tab)
    assert [line["tokens"] for line in after] == [line["tokens"] for line in before]
    assert after[0]["returned"] == answer["marks"]


def test_joining_keeps_a_labelled_neighbour_for_undo(study, open_tab):
    tab = open_tab(study.root)
    tab.send("save", passages=[mark(lines_of(tab), "lot")])
    tab.send("save", passages=[mark(lines_of(tab), "vit. C")])
    assert (marked(study), study.sizes()) == (["vit. C"], {"labelled": 1, "pool": 3})
    assert tab.view["answered"] == 1
    tab.send("undo", show=False)
    assert (marked(study), study.sizes()) == (["lot"], {"labelled": 1, "pool": 4})


def test_a_mark_joins_a_batchs_sentence_to_its_neighbour(study, open_tab):
    study("select")
    tab = open_tab(study.root, batch="")
    while tab.tokens[0] != "C":
        tab.send("skip") if tab.tokens[0] != "Took" else tab.send("answer")
    tab.send("answer", passage=mark(tab.task["lines"], "vit. C"))
    assert marked(study) == ["vit. C"]
    while tab.task:
        tab.send("skip")
    assert study.sizes() == {"labelled": 1, "skipped": 3}


def test_what_someone_else_has_changed_is_not_overwritten_unseen(study, open_tab):
    tab = open_tab(study.root)
    other, stale = open_tab(tab.desk, name="other", annotator="B"), lines_of(tab)
    version, key = tab.view["version"], tab.view["document"]["key"]
    other.send("save", passages=[mark(stale, "fever")])
    with pytest.raises(PalError, match="changed elsewhere"):
        tab.send("save", passages=[mark(stale, "home"), mark(stale, "now")])
    (changed,) = tab.send("document", key=key, since=version)["changed"]
    tab.send("save", passages=[mark([changed], "now")])
    assert "nothing to undo" in other.send("undo", show=False)["notice"]
    assert marked(study) == ["now"]


def test_a_test_document_gets_no_suggestions_and_lands_in_the_test_set(
    pal, tmp_path, open_tab, worker
):
    study = Study.of(pal, tmp_path, notes(12, 25))
    study("select", "--evaluation", 5)
    study("add", annotate_notes(tmp_path / "done", {"done": DATA[300:330]}))
    tab, held = open_tab(study.root), study.sizes()
    name = next(row["name"] for row in tab.send("documents")["documents"] if row["test"])
    lines = lines_of(tab, name)
    reply = tab.send("suggest", sentences=[line["id"] for line in lines])
    assert (reply["suggestions"], reply["pending"], worker.jobs) == ({}, False, [])
    tab.send("save", passages=[passage([line], []) for line in lines])
    assert study.sizes() == {"labelled": 30, "evaluation": 25, "pool": held["pool"]}
    assert "finished on the annotation page" in study(
        "import", "--annotated", latest(study.root), fails=True
    )
    tab.send("undo", show=False)
    assert study.sizes() == held


def test_a_document_does_not_give_a_choice_away(pal, tmp_path, open_tab, worker):
    study = Study.of(pal, tmp_path, notes(1, 12))
    study("add", annotate_notes(tmp_path / "done", {"done": DATA[300:330]}))
    tab = open_tab(study.root)
    assert [line["marks"] for line in tab.task["lines"]] == [[]] * 12
    wanted = [line["id"] for line in tab.task["lines"]]
    suggestions = suggested(tab, worker, wanted)
    first, second = tab.task["alternatives"]
    assert suggestions[tab.line["id"]]["marks"] == [mark for mark in first if mark in second]
    assert sum(bool(suggestion["marks"]) for suggestion in suggestions.values()) > 5
    assert tab.send("answer", pick=0)["task"]["mode"] == "correct"  # its best tagging has been seen


def test_a_lexicon_pre_annotates_until_there_is_a_model(study, open_tab, worker):
    (study.root / "terms.txt").write_text("fever\n")
    add_settings(study.root, "lexicons = {'disorder': 'terms.txt'}")
    tab = open_tab(study.root)
    assert (tab.task["mode"], tab.view["modes"]) == ("correct", ["correct", "plain"])
    found = suggested(tab, worker, [line["id"] for line in lines_of(tab)])
    assert [suggestion["marks"] for suggestion in found.values()] == [
        [],
        [],
        [[2, 7, "disorder"]],
        [],
        [],
    ]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.slow
def test_no_sequence_of_steps_loses_a_saved_mark_beyond_undo(study, open_tab, seed):
    rng, tab, pool = random.Random(seed), open_tab(study.root, mode="plain"), pool_of(study.root)

    def state():
        lines = lines_of(tab)
        facts = [(line["tokens"], line["state"], line["marks"]) for line in lines]
        labelled = [(tuple(t), marks) for t, state, marks in facts if state == "labelled"]
        files = [(s.tokens, on_characters(s.tokens, s.spans)) for s in read_folder(study.root)]
        assert sorted(labelled) == sorted(files)
        return facts

    states, at = [state()], 0
    for _ in range(25):
        lines, kind = lines_of(tab), rng.randrange(9)
        text = "".join(token for line in lines for token in line["tokens"])
        phrase, version = (
            text[(start := rng.randrange(len(text) - 9)) : start + rng.randint(1, 9)],
            tab.view["version"],
        )
        if kind < 2:
            tab.send("undo", show=rng.random() < 0.5)
            at = max(at - 1, 0)
        elif kind == 2:
            tab.send("redo", show=rng.random() < 0.5)
            at = min(at + 1, len(states) - 1)
        elif kind == 3:
            study("status")
            tab = open_tab(study.root, mode="plain") if rng.random() < 0.5 else tab
        else:
            if kind == 4:
                found = [
                    m
                    for m in tab.send("search", phrase=phrase[0], inside=True)["mentions"]
                    if m["free"]
                ]
                mentions = [
                    [m["line"]["id"], m["line"]["version"], m["start"], m["end"]] for m in found
                ]
                tab.send("fix", mentions=mentions, type=rng.choice(["drug", ""]))
            elif kind < 7:
                tab.send("save", passages=[mark(lines, phrase)])
            elif tab.send(rng.choice(["back", "resume"]))["task"]:
                tab.send(rng.choice(["answer", "skip"]), spans=[[0, 1, "disorder"]])
            if tab.view["version"] > version:
                states, at = [*states[: at + 1], state()], at + 1
        assert state() == states[at]
    for earlier in reversed(states[:at]):
        tab.send("undo", show=False)
        assert state() == earlier
    assert (study.sizes(), pool_of(study.root)) == ({"pool": 5}, pool)
