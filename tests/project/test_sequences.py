"""Sequences of steps that once went wrong. The state machine found most of them."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from pal.project import access
from pal.project.folders import locate
from tests.helpers import (
    add_settings,
    annotate_notes,
    as_columns,
    marks_of,
    pool_of,
    read,
    read_folder,
    sentence,
    write_notes,
)
from tests.project.clone import Clone
from tests.study import DATA, GOLD, Study, notes
from tests.tools import correct, latest_batch

NOTE = [
    sentence("She took [drug asprin] for [disorder back pain] ."),
    sentence("It eased within the hour ."),
    sentence("No [disorder fever] was seen on [drug ketozole] ."),
]


@pytest.fixture
def study(pal, tmp_path):
    """One labelled note, and five in the pool."""
    study = Study.of(pal, tmp_path, annotate_notes(tmp_path / "in", {"note": NOTE}))
    study("add", write_notes(tmp_path / "raw", notes(5)))
    return study


def copy_of(study):
    clone = Clone(study.root)
    clone.git("init")
    clone.commit()
    clone.git("clone", ".", other := study.root.with_name("other"))
    return Study(study.pal, other)


def merge(study, other):
    for side in (other, study):
        Clone(side.root).commit()
    Clone(study.root).git("pull", "--no-rebase", "--no-edit", other.root, check=False)


# Hand edits


def test_a_typo_in_a_renamed_file_keeps_its_sentence_in_the_document(study):
    next(study.root.glob("labelled/*")).rename(study.root / "labelled/mine.csv")
    study.edit("labelled/*", "asprin", "aspirin")
    assert study.documents()["note"]["label"] == marks_of(NOTE)
    assert study.sizes() == {"labelled": 3, "pool": 20}


def test_a_typo_after_an_earlier_split_keeps_its_sentence_in_the_document(study):
    study.edit("labelled/*", "for\tO\n", "for\tO\n\n")
    study("status")
    study.edit("labelled/*", "within", "withinn")
    assert study.documents()["note"]["label"] == marks_of(NOTE)
    assert study.sizes() == {"labelled": 4, "pool": 20}


def test_a_sentence_can_be_joined_to_one_that_was_joined_before(study):
    study.edit("labelled/*", "\n\nIt\t", "\nIt\t")
    study("status")
    study.edit("labelled/*", "\n\nNo\t", "\nNo\t")
    assert study.documents()["note"]["label"] == marks_of(NOTE)
    assert study.sizes() == {"labelled": 1, "pool": 20}


def test_a_copy_that_is_unskipped_returns_to_a_pool_that_has_others(pal, tmp_path, open_tab):
    study = Study.of(pal, tmp_path, {"note": [DATA[0]] * 3})
    open_tab(study.root).send("skip")
    assert study.sizes() == {"pool": 2, "skipped": 1}
    (study.root / "unlabelled/unlabelled_skipped.csv").write_text("")
    assert study.sizes() == {"pool": 3}


def test_a_skipped_sentence_that_is_labelled_by_hand_is_not_doubled(study, open_tab):
    tab = open_tab(study.root)
    (study.root / "mine").write_text(as_columns([GOLD[tab.tokens]]))
    tab.send("skip")
    shutil.move(study.root / "mine", study.root / "labelled/mine.csv")
    assert study.sizes() == {"labelled": 4, "pool": 19}


def test_splitting_a_sentence_does_not_bring_back_another_clones_skip(study):
    other = copy_of(study)
    (other.root / "unlabelled/unlabelled_skipped.csv").write_text("\n".join(DATA[0].tokens) + "\n")
    (study.root / "labelled/mine.csv").write_text(as_columns(DATA[:1]))
    assert (other.sizes()["skipped"], study.sizes()["labelled"]) == (1, 4)
    merge(study, other)
    study("status")
    study.edit("labelled/mine.csv", "\tO\n", "\tO\n\n")
    assert study.sizes() == {"labelled": 5, "pool": 19}


def test_an_answer_does_not_bring_back_a_copy_that_was_deleted(pal, tmp_path, open_tab):
    study = Study.of(pal, tmp_path, {"note": [DATA[0]] * 2})
    Clone(study.root).write_pool([DATA[0].tokens])
    open_tab(study.root).send("answer", spans=[])
    assert study.sizes() == {"labelled": 1, "deleted": 1}


def test_a_respelt_sentence_leaves_the_pool_when_it_is_answered(pal, tmp_path, open_tab):
    study = Study.of(pal, tmp_path, annotate_notes(tmp_path / "in", {"note": NOTE}))
    study.edit("labelled/*", "asprin", "aspirin")
    study("status")
    (path,) = study.root.glob("labelled/*")
    path.write_text(as_columns(read(path)[1:]))
    open_tab(study.root, mode="plain").send("answer", spans=[])
    study.edit("labelled/added*", "hour\tO", "hour\tB-drug")
    assert study.sizes() == {"labelled": 3}


# Imports


def test_a_newer_correction_does_not_bring_back_a_typo(study):
    study.round()
    study.edit("labelled/brat_*", "\tO\n", "x\tO\n")
    path = correct(study.root, "brat", GOLD.get)
    assert "has been corrected since" in study(
        "import", "--annotated", path, "--replace", fails=True
    )


def test_undoing_an_import_skips_again_what_was_skipped(study):
    other = copy_of(study)
    study("select")
    skipped = latest_batch(study.root).texts[0]
    (other.root / "unlabelled/unlabelled_skipped.csv").write_text("\n".join(skipped) + "\n")
    other("status")
    merge(study, other)
    before = study.sizes()
    study.take_back()
    study("undo")
    assert study.sizes() == before
    assert skipped in pool_of(study.root, "unlabelled_skipped")


def test_a_batch_does_not_wait_for_a_sentence_that_is_labelled_and_split(study):
    other = copy_of(study)
    study("select")
    path = correct(study.root, "brat", GOLD.get)
    first = GOLD[latest_batch(study.root).texts[0]]
    (other.root / "labelled/mine.csv").write_text(as_columns([first]))
    other("status")
    merge(study, other)
    study("status")
    study.edit("labelled/mine.csv", "\tO\n", "\tO\n\n")
    assert study.sizes() == {"labelled": 5, "out": 7, "pool": 12}
    assert "split or joined since" in study("import", "--annotated", path, fails=True)


# Types


def test_a_type_that_was_not_looked_for_stays_unknown_under_a_new_name(study):
    add_settings(study.root, 'minority_classes += ["B-dose", "I-dose"]')
    study("status")
    study.edit("labelled/*", "hour\tO", "hour\tB-dose")
    study("types", "--rename", "dose", "amount")
    assert [types for _, _, types in study.documents()["note"]["unchecked_types"]] == [
        ["amount"]
    ] * 2


def test_taking_back_a_review_does_not_bring_back_an_old_type_name(study, open_tab):
    add_settings(study.root, 'minority_classes += ["B-dose", "I-dose"]')
    study("check", "--new-types", "--batch")
    open_tab(study.root, "").send("answer", spans=[])
    study("types", "--rename", "drug", "medicine")
    tab = open_tab(study.root, "")
    tab.send("back")
    tab.send("skip")
    assert [span.type for span in read_folder(study.root)[0].spans] == ["medicine", "disorder"]


# Removal


def test_a_removal_reaches_the_annotations_that_a_change_of_types_kept(study):
    add_settings(study.root, 'minority_classes += ["B-dose", "I-dose"]')
    study("check", "--new-types", "--batch")
    study("types", "--rename", "drug", "medicine")
    study("remove", "note", "--yes")
    assert not [path for path, data in Clone(study.root).files().items() if b"asprin" in data]


def test_a_removal_reaches_what_another_clone_wrote_meanwhile(pal, tmp_path):
    """A round's record lists the words that its model was unsure of."""
    study = Study.of(pal, tmp_path, annotate_notes(tmp_path / "in", {"note": NOTE}))
    texts = {"rare": [sentence("Xyzzy took xyzzyzole .")], "plain": [sentence("It eased .")]}
    study("add", write_notes(tmp_path / "more", texts))
    add_settings(study.root, "nr_of_samples = 1\ninactive_learning = True")
    other = copy_of(study)
    other("select")
    assert b"yzzy" in max(other.root.glob("ledger/*_sent_*")).read_bytes()
    assert "Xyzzy" not in read(max(other.root.glob("tolabel/*.csv")))[0].tokens
    study("remove", "rare", "--yes")
    merge(study, other)
    study("status")
    assert not [path for path, data in Clone(study.root).files().items() if b"yzzy" in data]


def test_a_preview_parses_what_it_read_once_the_lock_is_free(pal, tmp_path, monkeypatch):
    """The page's training must not keep answers waiting, nor see half of one."""
    study = Study.of(pal, tmp_path, annotate_notes(tmp_path / "in", notes(1)))
    parse = access.parse_events

    def after_another_command(files):
        monkeypatch.undo()
        with ThreadPoolExecutor() as thread:
            thread.submit(study, "types", "--rename", "disorder", "ill").result()
        return parse(files)

    monkeypatch.setattr(access, "parse_events", after_another_command)
    before = read_folder(study.root)
    contents = access.preview(locate(str(study.root)))
    assert [row.label.sentence for row in contents.view.gold] == before != read_folder(study.root)
