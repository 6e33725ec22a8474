"""A caveat on how labels came about appears where the ledger bears it out, and nowhere else."""

import re
import shutil

import pytest

from tests.helpers import ROOT, add_settings, annotate_notes, latest
from tests.page import passage, trained_desk
from tests.study import DATA, Study, notes
from tests.team import careful, forgetful, hand_in, linked, muddled, work
from tests.tools import correct, latest_batch

SELECTED = r"PAL selected (\d+) of"
PROMPTED = r"In (\d+) of the \d+ sentences?, an annotator began from a pre-annotation"
ELSEWHERE = r"For (\d+) of the \d+ sentences?, PAL did not hand out"
PASSIVE = ['selection_strategy = "random"', "inactive_learning = True"]


def count_in(text, pattern):
    match = re.search(pattern, text)
    return int(match[1]) if match else 0


def caveats(study):
    """The sentences that agreement says were selected, pre-annotated and not handed out."""
    text = " ".join(study.json("agreement")["caveats"])
    return [count_in(text, pattern) for pattern in (SELECTED, PROMPTED, ELSEWHERE)]


def selected(study):
    return count_in(" ".join(study.json("evaluate")["notes"]), SELECTED)


def import_as(study, name, label, texts):
    versions = {key: [label(line.tokens) for line in note] for key, note in texts.items()}
    folder = annotate_notes(study.root.parent / name, versions)
    study("import", "--annotated", folder, "--annotator", name, "--checked")


def rewrite_records(study, pattern, replacement):
    """Stand in for records that an earlier release wrote."""
    for path in (*study.root.glob("ledger/*.json"), *study.root.glob("annotation_log/*")):
        path.write_text(re.sub(pattern, replacement, path.read_text()))


@pytest.fixture
def study(pal, tmp_path):
    return Study.of(pal, tmp_path, notes(12))


@pytest.fixture
def trained(study):
    """Twelve sentences have come in annotated."""
    import_as(study, "one", careful, notes(3))
    return study


def test_imported_documents_are_not_called_selected(trained):
    assert "harder than average" not in trained("evaluate")


def test_only_the_rounds_that_a_model_chose_count_as_selected(study, tmp_path):
    study.round()
    assert selected(study) == 0
    study.round()
    study("select")
    study("undo")
    add_settings(study.root, PASSIVE[0])  # which does not change what happened
    assert "PAL selected 8 of the 16 sentences" in study("evaluate")
    study("report", "--output", tmp_path / "report.html")
    assert count_in((tmp_path / "report.html").read_text(), SELECTED) == 8


@pytest.mark.parametrize(("setting", "count"), [("", 8), *((line, 0) for line in PASSIVE)])
def test_a_round_is_selected_only_with_an_active_strategy(trained, setting, count):
    add_settings(trained.root, setting)
    trained("select")
    for name in ("one", "two"):
        hand_in(trained, name, careful)
    assert (selected(trained), caveats(trained)) == (count, [count, 8, 0])
    rewrite_records(trained, r',\s*"is_active":\s*\w+', "")
    assert selected(trained) == count


@pytest.mark.parametrize(
    ("setting", "mode", "count"),
    [
        ("", "plain", 3),
        ("overlap = 1", "correct", 3),
        (PASSIVE[0], "correct", 0),
        (PASSIVE[0], "choose", 3),
    ],
)
def test_the_page_selects_as_its_mode_and_strategy_say(trained, worker, setting, mode, count):
    add_settings(trained.root, setting)
    tab = linked(trained_desk(trained.root, worker), "one", mode=mode)
    work(tab, careful, 3)
    tab.send("back")
    tab.send("answer", marks=[])
    assert selected(trained) == count
    rewrite_records(trained, r',\s*"is_active":\s*\w+', "")
    assert selected(trained) == count


def test_the_pages_seed_set_is_not_selected(study, worker):
    work(linked(trained_desk(study.root, worker), "one"), careful, 8)
    assert selected(study) == 0


def test_documents_and_sentences_that_the_annotator_opens_are_not_selected(trained, open_tab):
    tab = open_tab(trained.root, mode="plain")
    key = tab.send("documents", unfinished=True)["documents"][0]["key"]
    first, *rest = tab.send("document", key=key)["lines"]
    tab.send("save", passages=[passage([line], []) for line in rest])
    tab.send("open", sentence=first["id"])
    tab.send("answer", marks=[])
    assert (trained.sizes()["labelled"], selected(trained)) == (16, 0)


def test_adjudication_and_reviews_change_no_caveat(trained, open_tab):
    import_as(trained, "two", muddled, notes(3))
    assert caveats(trained) == [0, 0, 12]
    tab = open_tab(trained.root, annotator="lead", mode="adjudicate")
    while tab.task:
        tab.send("answer", marks=[])
    assert trained.json("status")["settled"]
    assert caveats(trained) == [0, 0, 12]


def test_a_review_on_the_page_is_no_preannotation(study, open_tab):
    import_as(study, "one", lambda t: (careful if len("".join(t)) % 4 else muddled)(t), notes(8))
    study("check", "--batch", "--limit", 3)
    assert work(
        open_tab(study.root, latest(study.root).stem, annotator="one", mode="correct"), careful
    )
    import_as(study, "two", careful, notes(8))
    assert caveats(study) == [0, 0, 32]


def test_a_second_annotator_on_the_page_selects_nothing(trained, worker):
    add_settings(trained.root, "overlap = 1")
    work(linked(trained_desk(trained.root, worker), "two"), forgetful, 12)
    assert caveats(trained) == [0, 0, 12]


@pytest.mark.parametrize(
    "command",
    [("select", "--evaluation", 6), ("select", "--no-preannotation"), ("audit", "--draw", 6)],
)
def test_a_batch_done_unmarked_on_the_page_is_not_preannotated(trained, open_tab, command):
    trained(*command)
    tab = open_tab(trained.root, latest(trained.root).stem, annotator="one", mode="correct")
    size = len(work(tab, careful))
    trained("import", "--annotated", correct(trained.root, "brat", muddled), "--annotator", "two")
    expected = [size if "--no-preannotation" in command else 0, 0, 0]
    assert (trained.json("agreement")["sentences"], caveats(trained)) == (size, expected)
    assert not any("page" in row["name"] for row in trained.json("status")["preannotations"])
    rewrite_records(trained, '"mode":"plain"', '"mode":"correct"')
    rewrite_records(trained, '"source":"page"', '"source":"page","prompted":true')
    assert caveats(trained) == expected


def test_a_test_set_is_unmarked_in_a_batch_that_has_preannotations(trained):
    add_settings(trained.root, "overlap_test_set = True\noverlap_preannotation = True")
    trained.round("--evaluation", 4, "--annotator", "one")
    trained.round("--annotator", "two")
    assert list(trained.json("agreement")["preannotation"]) == ["unmarked"]


def test_a_test_set_that_was_only_doubled_is_not_called_drawn(pal, project):
    study = Study(pal, project)
    (project / "separate_evaluation_data").mkdir()
    (project / "separate_evaluation_data/test.csv").write_text("Took\tO\nit\tB-drug\n")
    add_settings(project, "overlap_test_set = True")
    study("select", "--annotator", "two")
    assert ("Took", "it") in latest_batch(project).texts
    assert "drawn by sentence" not in study("evaluate")


@pytest.mark.parametrize(("marker", "count"), [("one", 0), ("two", 1)])
def test_only_anothers_bulk_mark_is_a_preannotation(study, open_tab, marker, count):
    tab = open_tab(study.root, annotator=marker, mode="plain")
    mention = tab.send("search", phrase=DATA[0].tokens[0], document="note0")["mentions"][0]
    line = mention["line"]
    tab.send("fix", mentions=[[line["id"], line["version"], 0, mention["end"]]], type="drug")
    tab = open_tab(tab.desk, name="other", annotator="one", mode="plain")
    tab.send("open", sentence=line["id"])
    tab.send("answer", marks=tab.marks)
    import_as(study, "two", careful, notes(1))
    assert caveats(study) == [0, count, 1]


def test_suggestions_are_said_to_favour_labels_only_once_some_began_from_them(trained, tmp_path):
    trained("add", "--suggestions", annotate_notes(tmp_path / "rules", notes(12)))
    assert "may favour" not in trained("evaluate")
    trained.round()
    assert "The labels of 8 sentences began from a pre-annotation" in trained("evaluate")


def test_a_stored_project_has_the_caveats_of_its_rounds(pal, tmp_path):
    study = Study(pal, shutil.copytree(ROOT / "tests/stored/format-2/study", tmp_path / "study"))
    assert caveats(study) == [12, 12, 0]
