import json
import shutil
from contextlib import suppress
from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import pytest

from pal.errors import PalError
from pal.project.access import snapshot
from pal.project.folders import locate
from pal.text.sentences import Sentence, Span
from pal.web.seats import ABANDONED_AFTER
from tests.helpers import clinic, everywhere, latest, make_project, page_log, pool_of, read
from tests.page import on_tokens
from tests.project.failures import Killed, failing_at
from tests.tools import correct, latest_batch

GOLD = {sentence.tokens: sentence for sentence in clinic(60)}


def answers(root, folder="labelled"):
    return [
        sentence for path in sorted(root.glob(f"{folder}/page_*.csv")) for sentence in read(path)
    ]


def log(root):
    return [SimpleNamespace(**line) for line in page_log(root)]


def wait(desk, seconds):
    now = desk.seats.clock() + seconds
    desk.seats.clock = lambda: now


def settled(root):
    snapshot(locate(str(root)))
    return everywhere(root)


def test_a_choice_is_on_disk_at_once_and_the_log_says_which_it_was(project, open_tab):
    before, tab, picked = everywhere(project), open_tab(project), []
    best = {q.best.tokens: q.best for q in tab.desk.retrainer.supply.questions.ranked}
    for _ in range(30):
        picked.append(Sentence(tab.tokens, tab.alternatives[0]))
        tab.send("answer", pick=0, seconds=2.5)
        assert answers(project) == picked
    expected = ["first" if best[s.tokens] == s else "second" for s in picked]
    assert [answer.choice for answer in log(project)] == expected
    assert set(expected) == {"first", "second"}
    assert {(a.annotator, a.mode, a.seconds) for a in log(project)} == {("A", "choose", 2.5)}
    assert (settled(project), len(pool_of(project))) == (before, 5)


def test_the_view_is_the_same_whichever_tagging_the_model_prefers(project, open_tab):
    tab = open_tab(project)
    seat, shown = tab.desk.seats.by_tab["tab"], json.dumps(tab.view)
    task = seat.task
    seat.task = replace(task, options=task.options[::-1], swapped=not task.swapped)
    assert json.dumps(tab.send("look")) == shown


def test_an_answer_does_not_touch_the_pool(project, open_tab):
    tab, pool = open_tab(project), project / "unlabelled/unlabelled.csv"
    pool.rename(elsewhere := project / "away")
    assert tab.send("answer", pick=1)["answered"] == 1
    elsewhere.rename(pool)


def test_neither_starts_from_what_both_agree_on_and_eases_the_level_for_good(project, open_tab):
    tab = open_tab(project)
    assert set(on_tokens(tab.tokens, tab.marks)) == set.intersection(*map(set, tab.alternatives))
    tokens = tab.tokens
    tab.send("answer", spans=[[0, 2, "drug"]])
    assert answers(project) == [Sentence(tokens, (Span(0, 2, "drug"),))]
    assert log(project)[0].choice == "neither"
    levels = open_tab(project).desk.book.history.levels
    assert levels["A"] == log(project)[0].level > levels["B"] == 0


def test_a_skipped_sentence_is_set_aside_and_never_labelled(project, open_tab):
    before, tab = everywhere(project), open_tab(project)
    skipped = tab.tokens
    tab.send("skip")
    assert (answers(project), settled(project)) == ([], before)
    assert skipped not in pool_of(project)


@pytest.mark.parametrize("action", ["answer", "skip"])
@pytest.mark.parametrize("pool_rewritten", [False, True])
def test_undo_puts_the_same_question_back(project, open_tab, action, pool_rewritten):
    before, tab = everywhere(project), open_tab(project)
    shown = tab.task
    tab.send(action, spans=[])
    if pool_rewritten:
        settled(project)
    again = tab.send("undo")["task"]
    assert [again[key] for key in ("sentence", "alternatives")] == [
        shown["sentence"],
        shown["alternatives"],
    ]
    assert (answers(project), tab.desk.book.history.levels["A"]) == ([], 0)
    assert (settled(project), len(pool_of(project))) == (before, 35)
    tab.send("answer", pick=0)
    assert (settled(project), len(answers(project))) == (before, 1)


def test_a_skip_that_is_undone_has_its_suggestions_again(project, open_tab):
    tab = open_tab(project, mode="correct")
    while not (marks := tab.marks):
        tab.send("answer")
    for action in ("skip", "undo"):
        tab.send(action)
    assert tab.marks == marks


@pytest.mark.parametrize("action", ["answer", "skip", "undo"])
@pytest.mark.parametrize("step", ["the same", "another"])
def test_a_request_that_arrives_twice_takes_effect_once(project, open_tab, action, step):
    tab = open_tab(project)
    for _ in range(2):
        tab.send("answer", pick=0)
    request = tab.request(action) | {"step": "the same"}
    views = [tab.post(sent)["task"] for sent in (request, request | {"step": step})]
    assert (len(log(project)), views[0]) == (3, views[1])


def test_earlier_answers_can_be_revised_after_a_restart(project, open_tab):
    before, tab = everywhere(project), open_tab(project)
    first = tab.tokens
    for action in ("skip", "answer", "answer"):
        tab.send(action, spans=[])
    tab = open_tab(project)
    waiting = tab.task
    for steps in (2, 3):
        for _ in range(steps):
            tab.send("back")
        assert tab.send("answer", spans=[[0, 1, "drug"]])["task"] == waiting
    assert [len(sentence.spans) for sentence in answers(project)] == [1, 0, 1]
    assert (answers(project)[2].tokens, settled(project)) == (first, before)


@pytest.mark.parametrize(
    "marks",
    [
        [[0, 999, "drug"]],
        [[-1, 2, "drug"]],
        [[0, 0, "drug"]],
        [[0, 1, "drug"]],  # part of a token that the user supplied
        [[0, 3, "dose"]],
        [[0, 3, "drug"], [2, 3, "drug"]],
        [[0.5, 1, "drug"]],
        "x",
    ],
)
def test_an_impossible_answer_is_refused(project, open_tab, marks):
    with pytest.raises(PalError, match=r"do not fit|not one that the page sends"):
        open_tab(project).send("answer", marks=marks)
    assert log(project) == []


def test_tabs_get_different_sentences_and_an_abandoned_one_goes_back(project, open_tab):
    first = open_tab(project, mode="correct")
    desk, held = first.desk, first.tokens
    assert open_tab(desk, name="second", mode="correct").tokens != held
    wait(desk, ABANDONED_AFTER + 1)
    third = open_tab(desk, name="third", mode="correct")
    assert third.tokens == held
    third.send("answer", spans=[])
    assert "only in the log" in first.send("answer", spans=[[0, 1, "drug"]])["notice"]
    assert answers(project) == [Sentence(held)]
    assert (log(project)[1].status, log(project)[1].spans) == ("superseded", [[0, 1, "drug"]])


def test_a_sentence_is_never_both_corrected_and_chosen_for(project, open_tab):
    tab, seen = open_tab(project, mode="correct"), {"choose": set(), "correct": set()}
    for mode in ["correct", "choose"] * 40:
        tab.identity["mode"] = mode
        seen[tab.send("switch")["task"]["mode"]].add(tab.tokens)
        if len(seen["correct"]) == 1 and mode == "correct":
            first = tab.tokens
    assert len(seen["choose"]) > 5
    assert first not in seen["choose"]


def test_it_starts_without_suggestions_and_switches_when_there_is_a_model(
    tmp_path, open_tab, worker
):
    tab = open_tab(make_project(tmp_path, labelled=[]))
    for _ in range(6):
        assert (tab.task["mode"], tab.marks) == ("plain", [])
        tab.send("answer", spans=GOLD[tab.tokens].spans)
    assert (tab.view["training"], len(worker.jobs)) == (True, 1)
    worker.finish()
    assert tab.send("answer", spans=[])["task"]["mode"] == "choose"
    assert tab.view["trained_on"] == 6


def test_a_failed_retraining_is_shown_and_the_work_goes_on(project, open_tab, worker):
    tab = open_tab(project)
    (project / "labelled/bad.csv").write_text("a\tO\nb\n")
    for expected in ("bad.csv, line 2", ""):
        for _ in range(5):
            tab.send("answer", pick=0)
        while worker.jobs:
            worker.finish()
        assert expected in tab.send("look")["failure"]
        (project / "labelled/bad.csv").unlink(missing_ok=True)
    assert (tab.view["failure"], tab.view["trained_on"]) == ("", 35)


def test_rounds_and_the_page_share_the_pool(served, open_tab, pal):
    before, tab = everywhere(served), open_tab(served, mode="correct")
    tab.send("answer", spans=[])
    pal("select", served)
    assert tab.tokens not in latest_batch(served).texts
    while tab.task:
        tab.send("answer", spans=[])
    assert (len(answers(served)), settled(served)) == (30, before)
    pal("undo", served)
    assert settled(served) == before


def test_a_batch_can_be_split_between_brat_and_the_page(project, open_tab, pal):
    before = everywhere(project)
    pal("select", project)
    word = latest_batch(project).sentences[0].tokens[0]
    latest(project).write_text(f"T1\tdose 0 {len(word)}\t{word}\n")
    tab = open_tab(project, batch="")
    assert tab.marks == [[0, len(word), "dose"]]
    tab.send("answer", marks=tab.marks)
    assert tab.send("skip")["batch_left"] == 3
    assert settled(project) == before
    assert "could be lost" in pal("undo", project, fails=True).err
    assert (
        "Imported 3 sentences"
        in pal("import", project, "--annotated", latest(project), "--resolve").out
    )
    assert settled(project) == before
    tab.send("answer", spans=[])
    assert json.loads(pal("status", project, "--json").out)["doubled"] == 1
    assert settled(project) == before


def test_a_test_batch_finished_on_the_page_lands_in_the_test_set(project, open_tab, pal):
    pal("select", project, "--evaluation", 3)
    tab = open_tab(project, batch="")
    while tab.task:
        tab.send("answer", spans=GOLD[tab.tokens].spans)
    assert (len(answers(project, "separate_evaluation_data")), answers(project)) == (3, [])
    assert "Open batches: none" in pal("status", project).out
    result = pal("import", project, "--annotated", correct(project, "brat", GOLD.get), fails=True)
    assert "finished on the annotation page" in result.err


def test_a_review_on_the_page_changes_the_labelled_file_and_can_be_undone(project, open_tab, pal):
    seed = project / "labelled/seed.csv"
    seed.write_text(flawed := seed.read_text().replace("patient\tO", "patient\tB-drug", 1))
    pal("check", project, "--batch", "--limit", 1)
    tab = open_tab(project, batch="", mode="plain")
    tab.send("answer", spans=GOLD[tab.tokens].spans)
    assert read(seed) == clinic(25)
    tab.send("undo")
    assert seed.read_text() == flawed


@pytest.mark.parametrize("kill", [True, False], ids=["killed", "disk full"])
@pytest.mark.slow
def test_a_failure_at_any_operation_of_an_answer_loses_and_doubles_nothing(
    tmp_path, open_tab, kill
):
    start = make_project(
        tmp_path / "start", settings="model_type = 'NonStructuredLogisticRegression'"
    )
    before = everywhere(start)
    for number in count():
        root = shutil.copytree(start, tmp_path / str(number))
        request = (tab := open_tab(root)).request("answer", pick=0)
        with failing_at(number, kill) as raised, suppress(Killed, OSError, PalError):
            tab.post(request)
        if raised and not kill:
            tab.post(request)  # the tab tries again
        assert settled(root) == before
        assert len(answers(root)) == len(log(root)) in ((0, 1) if raised and kill else (1,))
        if not raised:
            break
    assert number > 15


def test_undo_cannot_strand_a_sentence_of_a_batch_that_has_been_imported(project, open_tab, pal):
    before = everywhere(project)
    pal("select", project)
    tab = open_tab(project, batch="")
    tab.send("answer", spans=[])
    pal("import", project, "--annotated", latest(project))
    assert "nothing to undo" in tab.send("undo")["notice"]
    assert settled(project) == before


@pytest.mark.parametrize(("first", "then"), [("answer", "skip"), ("skip", "answer")])
def test_a_revision_shows_what_it_changes_and_can_be_undone(project, open_tab, first, then):
    before, tab = everywhere(project), open_tab(project)
    for action in (first, "answer"):
        tab.send(action, spans=[[0, 1, "drug"]])
    saved = answers(project)
    for _ in range(2):
        tab.send("back")
    state = tab.line["state"]
    assert (state, tab.task["place"]) == ("labelled" if first == "answer" else "skipped", [1, 2])
    tab.send(then, spans=[])
    assert answers(project) != saved
    tab.send("undo")
    assert (set(answers(project)), tab.line["state"]) == (set(saved), state)
    assert settled(project) == before


def test_a_review_changes_the_copy_that_was_flagged(tmp_path, open_tab, pal):
    right = next(sentence for sentence in clinic(25) if sentence.spans)
    root = make_project(tmp_path, labelled := [right.with_spans(()), *clinic(25)])
    pal("check", root, "--batch")
    tab = open_tab(root, batch="")
    assert tab.tokens == right.tokens
    tab.send("answer", spans=right.spans)
    assert read(root / "labelled/seed.csv") == [right, *clinic(25)]
    tab.send("undo")
    assert read(root / "labelled/seed.csv") == labelled


def test_a_sentence_that_is_sent_out_a_second_time_is_not_handed_out(served, open_tab, pal):
    before, tab = everywhere(served), open_tab(served, mode="correct")
    for command in ("select", "undo", "select"):
        pal(command, served)
    while tab.task:
        tab.send("answer", spans=[])
    assert settled(served) == before


@pytest.mark.parametrize("edit", [None, ("patient\tO", "patient\tB-disorder")])
def test_a_review_that_becomes_a_skip_leaves_a_later_correction(project, open_tab, pal, edit):
    seed = project / "labelled/seed.csv"
    seed.write_text(expected := seed.read_text().replace("patient\tO", "patient\tB-drug", 1))
    pal("check", project, "--batch", "--limit", 1)
    tab = open_tab(project, batch="", mode="plain")
    tab.send("answer", spans=GOLD[tab.tokens].spans)
    if edit:
        seed.write_text(expected := seed.read_text().replace(*edit, 1))
    tab.send("back")
    tab.send("skip")
    assert seed.read_text() == expected
