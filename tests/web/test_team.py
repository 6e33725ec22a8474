"""Several annotators and an adjudicator at the page."""

import json
import random
from collections import Counter

import pytest

from pal.errors import PalError
from pal.project.access import snapshot
from pal.project.folders import locate
from pal.workflow.page.history import History
from tests.helpers import add_settings, read_folder
from tests.page import on_characters, passage, trained_desk
from tests.study import GOLD, Study, notes
from tests.team import careful, forgetful, hand_in, linked, muddled, work


@pytest.fixture
def study(pal, tmp_path):
    return Study.of(pal, tmp_path, notes(10))


@pytest.fixture
def desk_with(study, worker):
    def run(settings="", batch=None):
        add_settings(study.root, settings)
        return trained_desk(study.root, worker, batch)

    return run


@pytest.fixture
def disputed(study, desk_with):
    """Both have done twelve sentences."""
    desk = desk_with("overlap = 1")
    for name, label in (("one", careful), ("two", forgetful)):
        work(tab := linked(desk, name), label, 12)
        tab.send("leave")
    return desk


def versions(study):
    contents = snapshot(locate(str(study.root)))
    cases = map(
        contents.view.case, (label for label in contents.ledger.standing.values() if label.file)
    )
    return {
        (case.judgement.tokens, version.annotator): [
            list(mark) for mark in version.annotation.chunks
        ]
        for case in cases
        for version in case.versions
    }


def marks(label, tokens):
    return on_characters(tokens, label(tokens).spans)


def test_the_overlap_is_met_unmarked_and_by_two_different_people(study, desk_with):
    study.round()
    desk = desk_with("overlap = 0.25")
    tabs, seen = [linked(desk, name, mode="correct") for name in "abc"], Counter()
    for tab in tabs * 20:
        if tab.send("look")["task"]:
            is_overlap = tab.task["mode"] == "overlap"
            assert is_overlap == (tab.task["suggested"] is None)
            assert not tab.line["marks"]
            seen[tab.link.name, tab.tokens] += 1
            tab.send("answer", spans=GOLD[tab.tokens].spans)
    facts = study.json("agreement")
    assert set(seen.values()) == {1}
    assert (facts["doubled"], facts["awaiting_second"], study.sizes()["labelled"]) == (10, 0, 40)
    assert facts["preannotation"]["unmarked"]["comparisons"] >= 8
    assert len(read_folder(study.root)) == 40


@pytest.mark.parametrize("is_confined", [True, False])
def test_no_screen_shows_the_first_answer_to_the_second_annotator(
    study, desk_with, worker, is_confined
):
    desk = desk_with("overlap = 1")
    work(first := linked(desk, "one"), careful, 12)
    first.send("flag", sentence=first.send("back")["task"]["sentence"], note="a drug, I think")
    while worker.jobs:
        worker.finish()
    second = linked(desk, "two", is_confined, "correct")
    assert second.view["trained_on"]
    done = [label.id for label in desk.book.ledger.standing.values()]
    replies = [second.view, second.send("search", type="drug"), second.send("flags")]
    replies += [second.send("search", phrase="the"), second.send("open", sentence=done[0])]
    for row in second.send("documents")["documents"]:
        replies.append(second.send("document", key=row["key"]))
    for _ in range(4):
        replies.append(second.send("suggest", sentences=done))
        while worker.jobs:
            worker.finish()
    shown = json.dumps(replies)
    assert not any(word in shown for word in ('"drug"', '"disorder"', "I think"))


def test_a_link_fixes_the_name_and_reaches_no_other_answer(study, desk_with):
    desk = desk_with()
    (task,) = work(linked(desk, "one"), careful, 1)
    before, other = versions(study), linked(desk, "two")
    assert [name for _, name in before] == ["one"]
    other.identity["annotator"] = "one"
    assert "nothing to undo" in other.send("undo")["notice"]
    other.send("open", sentence=task["sentence"])
    assert (other.line["state"], other.line["marks"]) == ("taken", [])
    for action, details in {
        "answer": {},
        "skip": {},
        "save": {"passages": [passage([other.line], [])]},
        "fix": {"mentions": [[other.line["id"], other.line["version"], 0, 1]], "type": "drug"},
        "check": {},
        "majority": {},
    }.items():
        with pytest.raises(PalError):
            other.send(action, **details)
    assert versions(study) == before


def test_an_annotators_link_cannot_adjudicate(disputed):
    tab = linked(disputed, "one", mode="adjudicate")
    assert tab.task["mode"] == "overlap"
    assert (tab.view["disputes"], "adjudicate" in tab.view["modes"]) == (None, False)


def test_each_sees_and_revises_only_their_own_version(study, disputed):
    tab = linked(disputed, "two")
    tab.send("back")
    tokens, before = tab.tokens, versions(study)
    assert tab.marks == marks(forgetful, tokens)
    tab.send("answer", marks=[[0, 2, "drug"]])
    assert versions(study) == before | {(tokens, "two"): [[0, 2, "drug"]]}
    tab.send("undo")
    assert versions(study) == before


def test_adjudication_is_blind_and_keeps_each_version(study, disputed):
    before, judge = versions(study), linked(disputed, "judge", False, "adjudicate")
    figure, count = study.json("agreement")["f1"], judge.view["disputes"]
    assert count == study.json("status")["disputed"] > 0
    while judge.task:
        assert not any(f'"{name}"' in json.dumps(judge.view) for name in ("one", "two"))
        right, shared = marks(careful, judge.tokens), marks(forgetful, judge.tokens)
        assert sorted(judge.task["alternatives"]) == sorted([right, shared])
        assert (judge.task["suggested"], judge.line["marks"]) == (shared, [])
        assert judge.task["disputed"] == [mark[:2] for mark in right if mark not in shared]
        judge.send("answer", pick=judge.task["alternatives"].index(shared))
    assert judge.view["ending"]["title"] == "No disagreement is open"
    assert all(sentence == forgetful(sentence.tokens) for sentence in read_folder(study.root))
    assert (versions(study), study.json("agreement")["f1"]) == (before, figure)
    judge.send("undo")
    assert (judge.task["mode"], study.json("status")["disputed"]) == ("adjudicate", 1)
    assert versions(study) == before


def test_a_disputed_neighbour_shows_only_what_its_versions_share(disputed):
    judge, seen = linked(disputed, "judge", False, "adjudicate"), 0
    while judge.task:
        for line in judge.task["lines"]:
            assert all(type_ == "drug" for *_, type_ in line["marks"])
            seen += line["id"] in disputed.book.disputes and line is not judge.line
        judge.send("skip")
    assert seen


def test_the_second_annotator_does_not_see_where_a_mark_across_sentences_cut(desk_with):
    desk = desk_with("overlap = 1")
    first = linked(desk, "one")
    lines = first.send("document", key=first.task["document"]["key"])["lines"][:2]
    width = len("".join(lines[0]["tokens"]))
    first.send("save", passages=[passage(lines, [[width - 2, width + 1, "drug"]])])
    assert list(linked(desk, "two").tokens) == lines[0]["tokens"] + lines[1]["tokens"]


def test_the_versions_come_in_either_order(disputed):
    orders = set()
    for number in range(40):
        tab = linked(disputed, f"judge {number}", False, "adjudicate")
        orders.add(tab.task["alternatives"].index(marks(careful, tab.tokens)))
        tab.send("leave")
    assert orders == {0, 1}


def test_neither_settles_it_with_the_adjudicators_own_marks(study, disputed):
    judge = linked(disputed, "judge", False, "adjudicate")
    count, first = judge.view["disputes"], judge.task["sentence"]
    assert "left for later" in judge.send("skip")["notice"]
    assert (judge.view["disputes"], judge.task["sentence"] == first) == (count, False)
    tokens = judge.tokens
    judge.send("answer", spans=[(0, 1, "drug")])
    assert judge.view["disputes"] == count - 1
    assert [
        sentence.spans for sentence in read_folder(study.root) if sentence.tokens == tokens
    ] == [((0, 1, "drug"),)]


def test_three_versions_and_a_majority_in_one_step(study, desk_with):
    study("select")
    for name, label in (("one", muddled), ("two", forgetful), ("three", careful)):
        hand_in(study, name, label)
    judge = linked(desk_with(), "judge", False, "adjudicate")
    count, sizes = judge.view["disputes"], set()
    assert judge.view["majorities"] == count
    while judge.task:
        sizes.add(len(judge.task["alternatives"]))
        judge.send("skip")
    assert 3 in sizes
    assert judge.send("majority")["disputes"] == 0
    assert all(sentence == GOLD[sentence.tokens] for sentence in read_folder(study.root))
    assert judge.send("undo")["disputes"] == count
    assert all(sentence == muddled(sentence.tokens) for sentence in read_folder(study.root))


def test_whole_documents_are_doubled(study, desk_with):
    desk = desk_with("overlap = 0.3\noverlap_unit = 'document'")
    for name in ("one", "two"):
        tab = linked(desk, name)
        tab.send("leave")
        for row in tab.send("documents", unfinished=True)["documents"]:
            lines = tab.send("document", key=row["key"])["lines"]
            tab.send(
                "save",
                passages=[passage([line], marks(careful, tuple(line["tokens"]))) for line in lines],
            )
    second = {tokens for tokens, name in versions(study) if name == "two"}
    assert Counter(sum(s.tokens in second for s in note) for note in notes(10).values()) == {
        4: 3,
        0: 7,
    }


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.slow
def test_no_sequence_of_steps_changes_another_persons_version(study, desk_with, seed):
    rng, desk = random.Random(seed), desk_with("overlap = 0.6")
    roles = {"a": True, "b": True, "c": False}
    tabs = [linked(desk, *role) for role in roles.items()] + [
        linked(desk, "j", False, "adjudicate")
    ]

    def by_character(found):
        return {("".join(tokens), name): said for (tokens, name), said in found.items()}

    before = {}
    for _ in range(70):
        if rng.random() < 0.05:
            desk = desk_with()
            for tab in tabs:
                tab.desk = desk
        tab = rng.choice(tabs)
        tab.send("look")
        action = rng.choice(["answer"] * 6 + ["skip", "undo", "undo", "redo", "back", "open"])
        try:
            if action == "open" and desk.book.ledger.labelled:
                tab.send("open", sentence=rng.choice(sorted(desk.book.ledger.labelled)))
            elif action in ("answer", "skip") and tab.task:
                tab.send(action, marks=rng.choice([[], [[0, 2, "drug"]], [[0, 3, "disorder"]]]))
            elif action in ("undo", "redo", "back"):
                tab.send(action)
        except PalError as error:
            assert "Someone else" in str(error) or "changed elsewhere" in str(error)
        after = by_character(versions(study))
        changed = {key for key in before | after if before.get(key) != after.get(key)}
        assert {name for _, name in changed} <= {tab.link.name}, action
        assert desk.book.disputes == snapshot(locate(str(study.root))).view.disputes
        afresh = History(desk.book.ledger).counts
        assert all(+desk.book.history.counts(name) == afresh(name) for name in "abcj")
        before = after
