"""What every kind of model must do."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest

from pal.learning.models import training
from pal.learning.models.training import KINDS, Trainer
from pal.learning.options import ModelName, Options
from tests.helpers import TYPES, clinic, sentence


def unchecked(sentences, type_):
    """As they were labelled before anyone looked for the type."""
    return [replace(s.only(set(TYPES) - {type_}), unknown=frozenset([type_])) for s in sentences]


def f1(model, test, types=TYPES):
    wanted, found = (
        {(n, span) for n, s in enumerate(side) for span in s.spans if span.type in types}
        for side in (test, model.tag(s.tokens for s in test))
    )
    return 2 * len(wanted & found) / (len(wanted) + len(found))


@pytest.fixture(params=KINDS)
def trainer(request):
    return Trainer(TYPES, Options(model_type=request.param, max_iterations=60))


def test_the_settings_offer_every_kind():
    assert set(get_args(ModelName)) == set(KINDS)


def test_it_learns_and_is_repeatable(trainer):
    data = clinic(160)
    model = trainer.train(data[:100])
    assert f1(model, data[100:]) > 0.85
    assert np.array_equal(model.weights, trainer.train(data[:100]).weights)


@pytest.mark.parametrize("text", ["Took [drug it] now", "[drug aspirin]", "[drug folic acid]"])
def test_labels_that_the_seed_set_lacks_are_no_error_and_are_not_predicted(trainer, text):
    tagged = trainer.train([sentence(text)] * 8).tag([sentence(text).tokens, ("new", "words")])
    assert tagged[0] == sentence(text)
    assert {span.type for span in tagged[1].spans} <= {"drug"}


@pytest.mark.slow
def test_cross_validation_chooses_the_c_with_the_best_f1(trainer, monkeypatch):
    monkeypatch.setattr(training, "C_VALUES", (1e-5, 5, 1e-6))
    trainer = trainer.with_options(use_cross_validation=True, nr_of_cross_validation_splits=3)
    assert trainer.tuned(clinic(30)).options.c_value == 5


@pytest.mark.parametrize("added", TYPES)
@pytest.mark.slow
def test_it_does_not_learn_that_an_unknown_type_is_absent(trainer, added):
    data = clinic(340)
    old, new, test = unchecked(data[:200], added), data[200:280], data[280:]
    model = trainer.train(old + new)
    assert f1(model, test, [added]) > 0.8
    assert f1(model, test) > 0.85
    misled = trainer.train([replace(s, unknown=frozenset()) for s in old] + new)
    assert f1(misled, test, [added]) < 0.6


def test_it_learns_though_no_sentence_was_checked_for_every_type(trainer):
    data = clinic(260)
    model = trainer.train(unchecked(data[:100], "drug") + unchecked(data[100:200], "disorder"))
    assert f1(model, data[200:]) > 0.8


def test_an_unknown_type_with_no_chunk_changes_nothing(trainer):
    old = unchecked(clinic(30), "drug")
    plain = [replace(s, unknown=frozenset()) for s in old]
    assert np.array_equal(trainer.train(old).weights, trainer.train(plain).weights)


def test_a_type_that_no_sentence_was_checked_for_is_not_found_everywhere(trainer):
    data = clinic(200)
    marked = [replace(s, unknown=frozenset(["drug"])) for s in data[60:140]]
    assert f1(trainer.train(unchecked(data[:60], "drug") + marked), data[140:], ["drug"]) > 0.7


def test_without_any_chunk_it_finds_none(trainer):
    blank = [replace(s, spans=(), unknown=frozenset(TYPES)) for s in clinic(5)]
    assert trainer.train(blank).tag(s.tokens for s in blank) == blank
