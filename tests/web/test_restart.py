"""The page starts from its last model, and retrains from that model's weights."""

import shutil

import pytest

from pal.learning.models import crf
from pal.project.folders import locate
from pal.web.serving import open_desk
from tests.helpers import clinic, make_project
from tests.page import Tab
from tests.study import Study
from tests.ward import row, ward

DATA = clinic(400)
GOLD = {sentence.tokens: sentence for sentence in DATA}


def restarted(root, mode="correct"):
    """No job of the new desk has run."""
    return Tab(open_desk(locate(str(root))), mode=mode)


@pytest.fixture
def resumed(monkeypatch):
    calls, resume = [], crf.resume
    monkeypatch.setattr(crf, "resume", lambda *lesson: calls.append(1) or resume(*lesson))
    return calls


@pytest.fixture
def study(pal, tmp_path):
    settings = "use_pool_vectors = False"
    return Study(
        pal, make_project(tmp_path / "study", DATA[:250], [s.tokens for s in DATA[250:]], settings)
    )


def answer_five(tab, worker):
    for _ in range(5):
        tab.send("answer", spans=GOLD[tab.tokens].spans)
    while worker.jobs:
        worker.finish()
        tab.send("look")


@pytest.mark.parametrize("mode", ["correct", "choose"])
def test_the_first_sentence_after_a_restart_has_every_layer(pal, tmp_path, open_tab, mode):
    study = ward(pal, tmp_path, list(map(row, range(12))), list(map(row, range(100, 105))))
    before = open_tab(study.root, mode=mode)
    after = restarted(study.root, mode)
    assert after.task["mode"] == mode
    assert after.desk.retrainer.supply.guesses == before.desk.retrainer.supply.guesses
    assert (after.tokens, after.task["suggested"]) == (before.tokens, before.task["suggested"])
    assert after.desk.retrainer.supply.questions == before.desk.retrainer.supply.questions


def test_a_restart_offers_nothing_that_has_left_the_pool_since(study, open_tab, worker):
    tab = open_tab(study.root, mode="correct")
    answered = tab.tokens
    tab.send("answer", spans=GOLD[answered].spans)
    study("select", "--evaluation=100")
    tab, offered = restarted(study.root), set()
    while "ending" not in tab.view:
        offered.add(tab.task["sentence"])
        assert tab.tokens != answered
        tab.send("skip")
    drawn = {offer.id for offer in tab.desk.book.ledger.waiting("evaluation")}
    assert offered and drawn and offered.isdisjoint(drawn)


def test_a_restart_has_no_model_of_types_that_were_swapped_since(study, open_tab):
    open_tab(study.root)
    for old, new in (("drug", "spare"), ("disorder", "drug"), ("spare", "disorder")):
        study("types", "--rename", old, new)
    assert restarted(study.root).task["mode"] == "plain"


def test_a_retraining_goes_on_from_the_last_weights(study, open_tab, worker, resumed):
    answer_five(tab := open_tab(study.root, mode="correct"), worker)
    supply = tab.desk.retrainer.supply
    assert resumed == [1] and supply.trained_on == 255
    assert sum(GOLD[s.tokens] == s for s in supply.sentences) > 0.9 * len(supply.sentences)


def test_no_command_is_given_a_resumed_model(study, open_tab, worker, resumed):
    answer_five(open_tab(study.root, mode="correct"), worker)
    saved = []
    for _ in range(2):
        study("tag", "--save-model", "--overwrite")
        saved.append((study.root / "saved_model/model.npz").read_bytes())
        shutil.rmtree(study.root / ".pal/cache")
    assert resumed and saved[0] == saved[1]


def test_a_stopping_check_is_of_a_model_from_nothing(study, open_tab, worker, resumed):
    tab = open_tab(study.root, mode="correct")
    for _ in range(4):
        answer_five(tab, worker)
    checks = len(list(locate(str(study.root)).checks_dir.iterdir())) - 1
    assert checks and len(resumed) == 4 - checks
