"""Copies, clones, lost records and folders that cannot be written."""

import errno
import shutil
import threading

import pytest

from pal.actions import select
from pal.project.store import lock
from tests.git import commit, git, merge
from tests.helpers import (
    ROOT,
    add_settings,
    annotate_notes,
    latest,
    pool_of,
    read,
    read_folder,
    snapshot,
    write_notes,
)
from tests.page import trained_desk
from tests.study import DATA, GOLD, Study, notes
from tests.team import careful, forgetful, hand_in, linked, muddled
from tests.tools import correct, latest_batch


@pytest.fixture
def clones(pal, tmp_path):
    first = Study.of(pal, tmp_path, notes())
    git(first.root, "init")
    first.round()
    commit(first)
    git(tmp_path, "clone", first.root, tmp_path / "second")
    return first, Study(pal, tmp_path / "second")


@pytest.mark.parametrize("side", ["--ours", "--theirs"])
def test_two_clones_merge_and_either_pool_will_do(clones, tmp_path, open_tab, side):
    for number, study in enumerate(clones):
        study.round()
        study("add", write_notes(tmp_path / f"more{number}", {number: DATA[200 + number :: 100]}))
        tab = open_tab(study.root)
        for action in ["skip"] * (number + 1) + ["answer"]:
            tab.send(action, spans=GOLD[tab.tokens].spans)
        study("select")
    merge(*clones, side)
    study = clones[0]
    sizes, labelled = study.sizes(), read_folder(study.root)
    assert sum(sizes.values()) == 84
    assert len(labelled) == sizes["labelled"] == len(set(labelled))
    assert len(set(pool := pool_of(study.root))) == len(pool) == sizes["pool"]
    assert not set(pool) & {sentence.tokens for sentence in labelled}
    assert {*pool_of(study.root, "unlabelled_skipped")} <= GOLD.keys()


def test_clones_that_label_a_sentence_differently_keep_both_versions_and_export_neither(clones):
    texts = []
    for study, name, label in zip(clones, ("one", "two"), (careful, forgetful), strict=True):
        study("select")
        texts = latest_batch(study.root).texts
        hand_in(study, name, label)
    merge(*clones)
    disputed = sum(careful(tokens) != forgetful(tokens) for tokens in texts)
    facts = clones[0].json("agreement")
    assert (facts["doubled"], facts["disputed"]) == (8, disputed)
    assert len(labelled := read_folder(clones[0].root)) == len({line.tokens for line in labelled})
    assert f"{16 - disputed} checked" in clones[0]("export")
    assert all("8 checked" in clones[0]("export", "--annotator", name) for name in ("one", "two"))
    merge(*clones[::-1])
    assert clones[1].json("agreement")["f1"] == facts["f1"]


@pytest.fixture
def disputing(pal, tmp_path):
    """Two clones with the same disagreements."""
    first = Study.of(pal, tmp_path, {"note": [line for line in DATA if len(line.spans) == 2][:1]})
    first("select")
    hand_in(first, "one", careful)
    hand_in(first, "two", muddled)
    git(first.root, "init")
    commit(first)
    git(tmp_path, "clone", first.root, tmp_path / "second")
    return first, Study(pal, tmp_path / "second")


@pytest.mark.parametrize("delay", [0, 1], ids=["the ruling is last", "the other is last"])
@pytest.mark.parametrize("other", ["revises", "adjudicates"])
def test_a_ruling_is_open_again_if_another_clone_changed_the_sentence(
    disputing, worker, other, delay
):
    ruling, second = (trained_desk(study.root, worker) for study in disputing)
    tabs = [
        linked(ruling, "lead", False, "adjudicate"),
        linked(second, "other", False, "adjudicate"),
    ]
    (tokens,) = {tab.tokens for tab in tabs}
    if other == "revises":
        (sentence,), tabs[1] = second.book.disputes, linked(second, "one")
        tabs[1].send("open", sentence=sentence)
    tabs[delay].send("flag", sentence=tabs[delay].task["sentence"])
    tabs[0].send("answer", spans=careful(tokens).spans)
    tabs[1].send("answer", spans=())
    merge(*disputing)
    study = disputing[0]
    assert study.json("status")["disputed"] == 1
    study("export", "--annotator", "one", "--output", output := study.root.parent / "one.conll")
    assert [line.spans for line in read(output)] == [
        () if other == "revises" else careful(tokens).spans
    ]


def test_clones_that_import_the_same_document_merge_and_keep_both_versions(clones, tmp_path):
    for study, name, label in zip(clones, ("one", "two"), (careful, muddled), strict=True):
        folder = annotate_notes(
            tmp_path / name, {"new": [label(line.tokens) for line in DATA[300:304]]}
        )
        study("import", "--annotated", folder, "--annotator", name)
    merge(*clones)
    assert clones[0].json("agreement")["doubled"] == 4


@pytest.mark.parametrize("unit", ["sentence", "document"])
def test_annotators_apart_share_only_the_planned_overlap(pal, tmp_path, unit):
    first = Study.of(pal, tmp_path, notes(40))
    add_settings(first.root, f"annotators_apart = ['one', 'two']\noverlap_unit = {unit!r}")
    add_settings(first.root, "overlap = 0.25")
    git(first.root, "init")
    commit(first)
    git(tmp_path, "clone", first.root, tmp_path / "second")
    clones = {"one": first, "two": Study(pal, tmp_path / "second")}
    assert "--annotator" in first("select", fails=True)
    seen = {name: set() for name in clones}

    def work():
        for name, study in clones.items():
            study.round("--annotator", name)
            seen[name].update(latest_batch(study.root).texts)

    def exchange():
        merge(*clones.values())
        merge(*reversed(clones.values()))

    work()
    work()
    assert seen["one"].isdisjoint(seen["two"])
    exchange()
    planned = first.json("status")["awaiting_second"]
    assert planned == 8 if unit == "sentence" else planned > 0
    work()
    exchange()
    for study in clones.values():
        facts = study.json("agreement")
        assert facts["doubled"] == len(seen["one"] & seen["two"]) == planned
        assert (facts["f1"], list(facts["preannotation"])) == (1, ["unmarked"])
        assert len(read_folder(study.root)) == len(seen["one"] | seen["two"])


def test_what_one_clone_labels_in_the_others_test_documents_is_not_trained_on(clones):
    add_settings(clones[0].root, "nr_of_samples = 72")
    clones[0].round()
    clones[1].round("--evaluation", 8)
    merge(*clones)
    assert clones[0].sizes() == {"labelled": 72, "evaluation": 8}


def test_a_removal_reaches_the_other_clone_with_the_merge(clones):
    first, second = clones
    add_settings(first.root, "nr_of_samples = 70")
    first.round()
    first("tag", "--save-model")
    second("remove", "note3", "--yes")
    merge(first, second)
    assert sum(first.sizes().values()) == 76
    days = [line.tokens for line in DATA[12:16]]
    for path in first.root.rglob("*"):
        if path.is_file() and ".git" not in path.parts:
            text = "".join(c for c in path.read_text("latin-1") if c.isalnum())
            assert not any("".join(tokens[:-1]) in text for tokens in days), path
    assert not list(first.root.glob("saved_model/*"))


@pytest.mark.parametrize("pattern", ["labelled/*", "unlabelled/unlabelled.csv", "ledger/*.json"])
def test_conflict_markers_are_refused_with_their_line(pal, tmp_path, pattern):
    study = Study.of(pal, tmp_path, notes())
    study.round()
    path = max(study.root.glob(pattern))
    first, _, rest = path.read_text().partition("\n")
    path.write_text(f"{first}\n<<<<<<< HEAD\n{rest}=======\n>>>>>>> other\n")
    error = study("status", fails=True)
    assert f"{path}, line 2" in error
    assert "conflict" in error


@pytest.fixture(params=[["select", "--evaluation=8"], ["check", "--new-types", "--batch"]])
def sent(request, pal, tmp_path):
    study = Study.of(pal, tmp_path, notes(), types="drug")
    study.round(label=lambda tokens: GOLD[tokens].only(["drug"]))
    add_settings(study.root, "minority_classes += ['B-disorder', 'I-disorder']")
    study(*request.param)
    return study, {"labelled": 8} | ({"evaluation": 8} if "select" in request.param else {})


def test_a_copy_without_the_dot_folder_knows_its_batches(sent):
    study, expected = sent
    shutil.rmtree(study.root / ".pal")
    study.take_back()
    assert study.sizes() == expected | {"pool": 80 - sum(expected.values())}


def test_a_batch_whose_record_is_lost_is_neither_trained_on_nor_doubled(sent):
    study, expected = sent
    record = max(study.root.glob("ledger/*_sent_*"))
    record.write_text("{")
    assert "damaged. Restore it" in study("status", fails=True)
    record.unlink()
    flags = ["--annotated", correct(study.root, "brat", GOLD.get)]
    option = ["--purpose", "evaluation"] if "evaluation" in expected else ["--replace"]
    assert option[0] in study("import", *flags, fails=True)
    study("import", *flags, *option)
    assert study.sizes() == expected | {"pool": 80 - sum(expected.values())}


@pytest.mark.parametrize("stored", [False, True])
def test_a_project_that_cannot_be_written_is_read_all_the_same(pal, tmp_path, monkeypatch, stored):
    if stored:
        study = Study(pal, shutil.copytree(ROOT / "tests/stored/format-1/study", tmp_path / "old"))
    else:
        (study := Study.of(pal, tmp_path, notes())).round()
        study.edit("labelled/*", "\tO", "\tB-drug")
    twin = Study(pal, shutil.copytree(study.root, tmp_path / "twin"))
    expected = twin.sizes(), twin.documents()

    def refuse(project):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(lock, "make_state_dir", refuse)
    before = snapshot(study.root), sorted(study.root.rglob("*"))
    assert (study.sizes(), study.documents()) == expected
    assert (snapshot(study.root), sorted(study.root.rglob("*"))) == before
    assert "Read-only" in study("select", fails=True)


def test_other_commands_go_on_while_a_round_trains(pal, tmp_path, monkeypatch, open_tab):
    study = Study.of(pal, tmp_path, notes(5))
    study.round()
    monkeypatch.setattr(lock, "WAIT_SECONDS", 0.1)
    train = select.train_and_select

    def meanwhile():
        study.sizes()
        tab = open_tab(study.root, mode="correct")
        for _ in range(6):
            tab.send("answer", spans=[])

    def slowly(*arguments):
        (thread := threading.Thread(target=meanwhile)).start()
        thread.join()
        return train(*arguments)

    monkeypatch.setattr(select, "train_and_select", slowly)
    study("select")
    sizes = study.sizes()
    assert (sizes["labelled"], sum(sizes.values())) == (14, 20)
    assert not {*latest_batch(study.root).texts} & {line.tokens for line in read_folder(study.root)}
    assert latest(study.root).exists()
