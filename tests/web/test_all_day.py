"""Restarts, tabs that close, the end of the pool, and figures that agree with other commands'."""

import json
import re

import pytest

from pal.project.folders import locate
from pal.web.seats import QUIET_AFTER
from pal.web.serving import open_desk
from tests.helpers import make_project, page_log, read_folder
from tests.page import Tab
from tests.study import DATA, GOLD, Study

POOL = [sentence.tokens for sentence in DATA[30:33]]


def test_the_first_sentence_comes_before_any_training(project, worker):
    tab = Tab(open_desk(locate(str(project))))
    assert (tab.task["mode"], tab.view["training"], len(worker.jobs)) == ("plain", True, 1)
    worker.finish()
    assert tab.send("answer")["task"]["mode"] == "choose"


@pytest.mark.parametrize("was_saved", [False, True])
def test_an_answer_that_is_sent_again_after_a_restart_counts_once(project, open_tab, was_saved):
    tab = open_tab(project)
    picked = tab.alternatives[1]
    request = tab.request("answer", pick=1, marks=tab.task["alternatives"][1])
    if was_saved:
        tab.post(request)
    tab.desk = open_tab(project, name="another", mode="plain").desk
    assert (tab.post(request)["answered"], tab.view["notice"]) == (1, "")
    assert [line["spans"] for line in page_log(project)] == [list(map(list, picked))]


def test_answers_that_are_taken_back_keep_their_marks_through_a_restart(project, open_tab):
    tab, answered = open_tab(project, mode="plain"), []
    for _ in range(3):
        answered.append(tab.tokens)
        tab.send("answer", spans=[[0, 1, "drug"]])
    for _ in range(3):
        tab.send("undo")
    tab = open_tab(project, mode="plain")
    for tokens in answered:
        assert (tab.tokens, tab.marks) == (tokens, [[0, len(tokens[0]), "drug"]])
        tab.send("answer")


def test_everything_can_be_revised_when_the_batch_and_the_pool_are_done(tmp_path, open_tab, pal):
    root = make_project(tmp_path, pool=POOL)
    pal("select", root, "--evaluation", 3)
    tab = open_tab(root, batch="")
    while tab.task:
        tab.send("skip")
    assert tab.view["ending"]["title"] == "This batch is finished"
    for batch in ("", None):
        tab = open_tab(root, batch=batch)
        for _ in range(1 if batch is None else 2):
            tab.send("back")
        assert tab.line["state"] == "skipped"
        tab.send("answer", spans=[[0, 1, "drug"]])
    assert Study(pal, root).sizes() == {"labelled": 25, "evaluation": 2, "skipped": 1}


@pytest.mark.parametrize("how", ["closed", "silent", "taken"])
def test_the_last_sentence_is_handed_back_by_another_tab(tmp_path, open_tab, how):
    first = open_tab(make_project(tmp_path, pool=POOL[:1]))
    second = open_tab(first.desk, name="second", annotator="B")
    assert (second.task, second.view["ending"]["why"]) == (
        None,
        "1 sentence is open in other tabs.",
    )
    if how == "closed":
        first.send("leave")
    elif how == "silent":
        later = first.desk.seats.clock() + QUIET_AFTER
        first.desk.seats.clock = lambda: later
    second.send("take" if how == "taken" else "look")
    assert second.tokens == POOL[0]


@pytest.mark.parametrize("is_restarted", [False, True])
def test_the_page_status_and_select_agree_when_only_repeats_remain(
    tmp_path, open_tab, pal, is_restarted
):
    tab = open_tab(root := make_project(tmp_path, pool=POOL[:2] * 2))
    assert not json.loads(pal("status", root, "--json").out)["advice"]["stop"]
    for action in ("answer", "skip"):
        tab.send(action)
    ending = (open_tab(root) if is_restarted else tab).view["ending"]
    assert "only 2 repeats" in ending["why"]
    assert "You can stop: the pool has only repeats" in pal("status", root).out
    pal("select", root, fails=True)


def test_the_report_counts_answers_as_status_does(tmp_path, open_tab, pal):
    root = make_project(tmp_path, labelled=[])
    tab = open_tab(root, mode="plain")
    for action in ("answer", "answer", "answer", "skip", "back", "answer", "back", "back", "skip"):
        tab.send(
            action, **({} if action == "back" else {"spans": GOLD[tab.tokens].spans, "seconds": 6})
        )
    other = open_tab(tab.desk, name="other", annotator="B")
    other.send("open", sentence=page_log(root)[0]["sentence"])
    other.send("answer", spans=[[0, 1, "drug"]], seconds=6)
    pal("report", root)
    report = next(root.rglob("report.html")).read_text()
    rows = [re.findall(r">([^<>\n]+)<", row) for row in report.split("<tr>")[-3:]]
    sizes = Study(pal, root).sizes()
    assert [row[:4] for row in rows] == [
        ["A", "plain", str(sizes["labelled"]), str(sizes["skipped"])],
        ["A", "revise", "–", "–"],
        ["B", "revise", "–", "–"],
    ]
    assert (len(read_folder(root)), tab.send("look")["answered"]) == (3, 3)
    assert "Scores" in report and "too little" not in report
    assert re.search(r"\d\.\d+|\d+%", pal("evaluate", root).out)[0] in report
