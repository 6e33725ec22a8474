"""Test sets by document."""

import json

import pytest

from tests.helpers import (
    annotate_notes,
    make_project,
    pool_of,
    prose,
    read_folder,
    snapshot,
    write_notes,
)
from tests.study import DATA, GOLD, QUICK, Study, notes
from tests.tools import latest_batch


def sources(texts, tokens):
    return {name for name, note in texts.items() if any(s.tokens in set(tokens) for s in note)}


def test_the_rest_of_a_test_document_is_held_out_and_never_offered(pal, tmp_path):
    study = Study.of(pal, tmp_path, texts := notes(10, 40))
    before = snapshot(study.root)
    study("select", "--evaluation", 20)
    drawn = latest_batch(study.root).texts
    tested = sources(texts, drawn)
    assert (len(drawn), len(tested)) == (20, 2)
    assert study.sizes() == {"out": 20, "held_out": 60, "pool": 320}
    assert "Held out: 60 sentences" in study("status")
    assert not sources(texts, pool_of(study.root)) & tested
    study("undo")
    assert {name: snapshot(study.root)[name] for name in before} == before


def test_short_documents_are_taken_whole_until_there_are_enough(pal, tmp_path):
    study = Study.of(pal, tmp_path, notes())
    study.round("--evaluation", 10)
    assert study.sizes() == {"evaluation": 12, "pool": 68}


def test_documents_that_are_trained_on_come_last_and_then_leave_training(pal, tmp_path):
    study = Study.of(pal, tmp_path, texts := notes(12))
    study.round()
    trained = sources(texts, [s.tokens for s in read_folder(study.root)])
    study.round("--evaluation", 4 * (12 - len(trained)))
    assert (study.sizes()["labelled"], "held_out" in study.sizes()) == (8, False)
    assert "no longer be trained on" in study("select", "--evaluation", 1)
    sizes = study.sizes()
    assert sizes["labelled"] + sizes["held_out"] == 8 > sizes["labelled"]
    assert study.json("evaluate")["sentences_sharing_documents"] == 0


@pytest.fixture
def table(tmp_path):
    def write(name, rows):
        lines = (json.dumps({"id": key, "patient": who, "text": text}) for key, who, text in rows)
        (tmp_path / name).write_text("\n".join(lines))
        return tmp_path / name

    return write


def test_a_group_is_held_out_whole_with_what_is_added_to_it_later(pal, tmp_path, table):
    rows = [(f"d{n}", f"p{n % 6}", prose(sentence)) for n, sentence in enumerate(DATA[:36])]
    study = Study.of(pal, tmp_path, table("first.jsonl", rows), "--group", "patient")
    study.round("--evaluation", 5)
    rows = study.documents().values()
    (patient,) = {row["patient"] for row in rows if row["split"] == "test"}
    assert {row["split"] for row in rows if row["patient"] == patient} == {"test"}
    later = [("new", patient, prose(DATA[40])), ("other", "p9", prose(DATA[41]))]
    study("add", table("later.jsonl", later), "--group", "patient")
    assert study.sizes() == {"evaluation": 6, "held_out": 1, "pool": 31}


def test_of_a_few_long_documents_whole_stretches_are_held_out(pal, tmp_path):
    study = Study.of(pal, tmp_path, notes(2, 200))
    assert "2 stretches" in study("select", "--evaluation", 40)
    order = [sentence.tokens for sentence in DATA]
    places = sorted(map(order.index, latest_batch(study.root).texts))
    assert [places[19] - places[0], places[39] - places[20]] == [19, 19]
    assert study.sizes() == {"out": 40, "pool": 360}


@pytest.mark.parametrize(("mark", "drawn"), [("-DOCSTART-\n\n", 8), ("", 5)])
def test_a_bare_pool_has_documents_only_where_it_marks_them(pal, tmp_path, mark, drawn):
    root = make_project(tmp_path / "bare", DATA[200:230], [], QUICK)
    texts = notes()
    blocks = (mark + "".join("\n".join(s.tokens) + "\n\n" for s in note) for note in texts.values())
    (root / "unlabelled/unlabelled.csv").write_text("".join(blocks))
    (study := Study(pal, root)).round("--evaluation", 5)
    assert study.sizes() == {"labelled": 30, "evaluation": drawn, "pool": 80 - drawn}
    assert len(sources(texts, latest_batch(root).texts)) == (2 if mark else 5)
    assert ("drawn by sentence" in study("evaluate")) == (not mark)


def test_a_ready_test_set_is_added_apart_and_scored_by_document(pal, tmp_path):
    study = Study.of(pal, tmp_path, notes(5))
    study.round()
    ready = {f"t{n}": DATA[100 + 5 * n : 105 + 5 * n] for n in range(25)}
    ready["t0"] = [sentence.with_spans(()) for sentence in ready["t0"]]
    assert "To the test set: 125" in study("add", "--test", annotate_notes(tmp_path / "t", ready))
    result = study.json("evaluate")
    assert (result["sentences"], result["units"], result["by_document"]) == (125, 25, True)
    raw = write_notes(tmp_path / "raw", {"raw": DATA[300:303]})
    assert "--test takes annotated text" in study("add", "--test", raw, fails=True)


def test_a_test_set_that_shares_documents_says_what_it_measures(pal, tmp_path):
    study = Study.of(pal, tmp_path, notes(2, 20))
    study.round()
    study.round()
    (study.root / "separate_evaluation_data").mkdir()
    max(study.root.glob("labelled/*")).rename(study.root / "separate_evaluation_data/old.csv")
    assert "8 of the 8 test sentences are from documents that are trained on" in study("evaluate")


def test_what_left_the_pool_before_it_marked_documents_may_share_them(pal, tmp_path):
    root = make_project(tmp_path / "bare", DATA[200:230], [s.tokens for s in DATA[:80]], QUICK)
    (study := Study(pal, root)).round()
    path = root / "unlabelled/unlabelled.csv"
    blocks = enumerate(path.read_text().split("\n\n")[:-1])
    path.write_text(
        "".join("-DOCSTART-\n\n" * (n % 4 == 0) + block + "\n\n" for n, block in blocks)
    )
    study.round("--evaluation", 5)
    assert "has 8 sentences taken from the pool before" in " ".join(study("evaluate").split())


def test_the_group_that_was_given_last_is_the_unit(pal, tmp_path):
    rows = ({"id": n, "text": prose(DATA[n]), "a": -n, "b": 1 + n // 4} for n in range(48))
    (table := tmp_path / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    study = Study.of(pal, tmp_path, table, "--group", "a")
    study("add", table, "--group", "b")
    study("select", "--evaluation", 1)
    assert study.sizes() == {"pool": 44, "out": 4}


def test_a_group_that_is_named_after_the_draw_is_held_out_too(pal, tmp_path, table):
    path = table("all.jsonl", [(f"d{n}", f"p{n % 6}", prose(s)) for n, s in enumerate(DATA[:36])])
    study = Study.of(pal, tmp_path, path)
    study.round("--evaluation", 1)
    study("add", path, "--group", "patient")
    assert study.sizes() == {"evaluation": 1, "held_out": 5, "pool": 30}


def test_a_selected_sentence_of_a_document_held_out_later_joins_no_test_set(
    pal, tmp_path, open_tab
):
    study = Study.of(pal, tmp_path, notes(2, size=8))
    study("select")
    stamp = latest_batch(study.root).stamp
    study("select", "--evaluation", 8)
    tab = open_tab(study.root, stamp, mode="plain")
    for _ in range(8):
        tab.send("answer", spans=GOLD[tab.tokens].spans)
    assert study.sizes() == {"held_out": 8, "out": 8}
