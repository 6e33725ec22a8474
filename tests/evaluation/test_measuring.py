import csv
import json

import pytest

from pal.evaluation import simulation
from pal.evaluation.curves import Curve
from pal.evaluation.effort import choosing, editing
from pal.evaluation.simulation import Schedule, replay
from pal.formats.columns.labelled import write_columns
from pal.learning.models.training import Trainer
from pal.learning.selection.alternatives import Question
from pal.text.sentences import count_tokens
from tests.helpers import STYLE, TYPES, clinic, sentence, snapshot


def test_evaluate_cross_validates_and_says_what_that_means(project, pal):
    (project / "labelled/odd.csv").write_text("She\tO\nwas\tO\nsent\tB-drug\nhome\tO\n")
    out = pal("evaluate", project, "--errors").out
    assert "5-fold cross-validation on 26 sentences" in out
    assert "put in folds singly" in out
    assert "odd.csv, line 3: missed\n  labelled:  She was [sent](drug) home" in out


def test_evaluate_prefers_the_test_set_and_never_trains_on_it(project, pal):
    odd = [sentence("She was [drug sent] home")]
    (project / "separate_evaluation_data").mkdir()
    for folder in ("separate_evaluation_data", "labelled"):
        (project / folder / "odd.csv").write_text(write_columns(odd * 9, STYLE))
    result = json.loads(pal("evaluate", project, "--json").out)
    assert (result["method"], result["sentences"]) == ("separate_evaluation_data", 9)
    assert (result["overall"]["gold"], result["types"]["drug"]["recall"]) == (9, 0)


@pytest.mark.parametrize("strategy", ["random", "cost_aware", "two_alternatives"])
def test_a_replay_keeps_to_its_budget_and_trains_on_selected_labels_only(strategy, monkeypatch):
    gold, trained_on, real = clinic(150), [], Trainer.train
    monkeypatch.setattr(simulation, "ANSWERS_BETWEEN_TRAININGS", 8)
    monkeypatch.setattr(
        Trainer, "train", lambda self, data: trained_on.append(data) or real(self, data)
    )
    stages = list(replay(Trainer(TYPES), strategy, gold, Schedule(100, 150, 380), seed=1))
    for stage, goal in zip(stages, (100, 250, 380), strict=True):
        assert goal - 15 < count_tokens(stage.labelled) <= goal
    assert len(set(stages[-1].labelled)) == len(stages[-1].labelled)
    assert all(data == stages[-1].labelled[: len(data)] for data in trained_on)


@pytest.mark.parametrize("strategy", ["margin", "two_alternatives"])
def test_a_replay_ends_when_the_corpus_does(strategy):
    *_, last = replay(Trainer(TYPES), strategy, clinic(12), Schedule(30, 5, 9_000), seed=1)
    assert len(last.labelled) == 12


def test_tokens_needed_are_read_off_the_mean_curve():
    runs = [[{"tokens": 100, "f1": f1}, {"tokens": 200, "f1": 0.8}] for f1 in (0.3, 0.5)]
    curve = Curve("m", "s", runs)
    assert [curve.needed(f1) for f1 in (0.1, 0.5, 0.9)] == [100, pytest.approx(125), None]


def test_effort_counts_the_keys_of_the_editor():
    wanted = sentence("a [x b c] d e")
    assert editing(wanted, wanted) == (1, 0)
    assert editing(sentence("a b c d e"), wanted) == (4, 1)  # right, extend, type, Enter
    assert editing(sentence("a [x b] c d [x e]"), wanted) == (7, 2)
    question = Question(0, sentence("a [x b] c d e"), sentence("a b c d e"), 1)
    assert (choosing(question, question.second), choosing(question, wanted)) == ((1, 0), (4, 1))


def test_simulate_compares_models_and_strategies_without_a_project(tmp_path, pal, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "corpus.tsv").write_text(write_columns(clinic(120), STYLE))
    flags = (
        "--corpus corpus.tsv --seeds 2 --budget 300 --seed-tokens 150 --batch-tokens 150 "
        "--share 0.5"
    )
    names = "--strategies random,two_alternatives --models ChainCRF,NonStructuredLogisticRegression"
    out = pal("simulate", None, *flags.split(), *names.split()).out
    _, table, plot = sorted(snapshot(tmp_path))
    rows = list(csv.DictReader((tmp_path / table).read_text().splitlines()))
    assert len({(row["model"], row["strategy"], row["seed"]) for row in rows}) == 8 == len(rows) / 2
    assert (tmp_path / plot).read_bytes().startswith(b"\x89PNG")
    assert all(part in out for part in ("Tokens to 50% of it", "choose", "correct", "plain"))
