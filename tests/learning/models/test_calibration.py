from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit

from pal.learning import archive
from pal.learning.layers.describer import Describer
from pal.learning.models.calibration import Calibration, Prior, calibrate
from pal.learning.models.training import KINDS, Trainer
from pal.learning.options import Options
from pal.text.corpus import Corpus
from tests.helpers import TYPES, clinic, sentence


def noisy(count, seed):
    """A third of the drugs are marked as disorders, at random."""
    rng = np.random.default_rng(seed)
    return [
        labelled.with_spans(
            s._replace(type="disorder") if rng.random() < 1 / 3 else s for s in labelled.spans
        )
        for labelled in clinic(count, seed)
    ]


def test_it_recovers_how_a_model_is_overconfident_in_each_type():
    rng, held_out = np.random.default_rng(0), []
    for type_, offset in (("drug", 0), ("disorder", -1)):
        guess = sentence(f"[{type_} x]")
        for chance in rng.uniform(0.3, 0.999, 6_000):
            is_right = rng.random() < expit(0.5 * logit(chance) + offset)
            held_out.append((guess if is_right else sentence("x"), (guess, [chance])))
    found = calibrate(held_out, Prior())([0.9, 0.9], TYPES)
    assert found == pytest.approx(expit(0.5 * logit(0.9) + np.array([0, -1])), abs=0.03)


def test_a_chunk_of_a_type_that_nobody_looked_for_is_not_wrong():
    gold = replace(sentence("x"), unknown=frozenset(["drug"]))
    assert calibrate([(gold, (sentence("[drug x]"), [0.9]))] * 50, Prior()) == Calibration(1, 0)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.slow
def test_confidences_match_how_often_new_chunks_are_right_and_are_saved(kind):
    trainer, gold = Trainer(TYPES, Options(kind, max_iterations=30)), noisy(600, 2)
    model = trainer.train_calibrated(noisy(300, 1))
    corpus = Corpus.of(labelled.tokens for labelled in gold)
    tagged = model.tag_with_confidence(corpus)
    right = [
        s in labelled.spans
        for labelled, (guess, _) in zip(gold, tagged, strict=True)
        for s in guess.spans
    ]
    confidences = [value for _, confidences in tagged for value in confidences]
    assert np.mean(confidences) == pytest.approx(np.mean(right), abs=0.06)
    assert [guess for guess, _ in tagged] == trainer.train(noisy(300, 1)).tag(corpus)
    again = archive.from_file(archive.to_bytes(Describer(model), "en"))[
        0
    ].model.tag_with_confidence(corpus)
    assert [value for _, confidences in again for value in confidences] == pytest.approx(
        confidences, abs=1e-4
    )


def test_one_sentence_is_enough():
    model = Trainer(TYPES).train_calibrated([labelled := sentence("Took [drug amozole]")])
    ((guess, (confidence,)),) = model.tag_with_confidence(Corpus.of([labelled.tokens]))
    assert guess == labelled and 0 < confidence < 1
