import numpy as np
import pytest

from pal.learning.models.training import Trainer
from pal.learning.suspects import SMALL_CHANCE, predict
from pal.text.corpus import Corpus
from tests.helpers import TYPES, clinic


def test_the_suspects_are_the_tokens_with_more_than_a_small_chance():
    model, rng = Trainer(TYPES).train(clinic(15)), np.random.default_rng(0)
    corpus = Corpus.of(
        tuple(rng.permutation(sentence.tokens).tolist()) for sentence in clinic(60, 1)
    )
    found, beyond = predict(model, corpus), 0
    assert [suspect[:2] for suspect in found] == model.tag_with_confidence(corpus)
    for tokens, finding in zip(corpus, found, strict=True):
        ((chances, path),) = model.scan(
            Corpus.of([tokens]), lambda _, x: (x.marginals, x.best_path)
        )
        covered = {n for start, end, _ in finding.suspects for n in range(start, end)}
        assert covered == set(np.flatnonzero(1 - chances[:, 0] > SMALL_CHANCE))
        drugs = {n for start, end, t in finding.suspects if t == "drug" for n in range(start, end)}
        assert drugs >= set(np.flatnonzero(chances[:, 1:5].sum(axis=1) > SMALL_CHANCE))
        assert finding.doubt == pytest.approx((1 - chances[range(len(path)), path]).sum(), abs=1e-4)
        beyond += len(covered) - np.count_nonzero(path)
    assert beyond > 0
