"""What every kind of model must do."""

from typing import get_args

import numpy as np
import pytest

from pal.learning.models import training
from pal.learning.models.training import KINDS, Trainer
from pal.learning.options import ModelName, Options
from pal.text.scores import score
from tests.helpers import TYPES, clinic, sentence


@pytest.fixture(params=KINDS)
def trainer(request):
    return Trainer(TYPES, Options(model_type=request.param))


def test_the_settings_offer_every_kind():
    assert set(get_args(ModelName)) == set(KINDS)


def test_it_learns_and_is_repeatable(trainer):
    data = clinic(160)
    model = trainer.train(data[:100])
    assert score(data[100:], model.tag(s.tokens for s in data[100:])).f1 > 0.85
    assert np.array_equal(model.weights, trainer.train(data[:100]).weights)


@pytest.mark.parametrize("text", ["Took [drug it] now", "[drug aspirin]", "[drug folic acid]"])
def test_labels_that_the_seed_set_lacks_are_no_error_and_are_not_predicted(trainer, text):
    tagged = trainer.train([sentence(text)] * 8).tag([sentence(text).tokens, ("new", "words")])
    assert tagged[0] == sentence(text)
    assert {span.type for span in tagged[1].spans} <= {"drug"}


def test_cross_validation_chooses_the_c_with_the_best_f1(trainer, monkeypatch):
    monkeypatch.setattr(training, "C_VALUES", (1e-5, 5, 1e-6))
    trainer = trainer.with_options(use_cross_validation=True, nr_of_cross_validation_splits=3)
    assert trainer.tuned(clinic(30)).options.c_value == 5


def test_folds_keep_copies_together_and_cover_everything():
    data = clinic(3) * 2
    held_out = [positions for _, positions in Trainer(TYPES).folds(data)]
    assert sorted(held_out) == [[0, 3], [1, 4], [2, 5]]
