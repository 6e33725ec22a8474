from typing import get_args

import numpy as np
import pytest
from scipy.special import expit

from pal.learning.features.design import Design
from pal.learning.models import model as model_module
from pal.learning.models.training import KINDS, Trainer
from pal.learning.options import Options, StrategyName
from pal.learning.selection.batch import Budget, train_and_select
from pal.learning.selection.strategies import STRATEGIES, margin
from pal.text.corpus import Corpus
from tests.helpers import TYPES, clinic

DATA = clinic(230)
LABELLED, POOL = DATA[:30], [s.tokens for s in DATA[30:]]


def select(pool=POOL, budget=None, seed=0, underway=(), **options):
    trainer, rng = Trainer(TYPES, Options(**options)), np.random.default_rng(seed)
    return train_and_select(trainer, LABELLED, Corpus.of(pool), budget or Budget(8), rng, underway)


def plain_margin(model, tokens):
    """One sentence at a time, with a textbook 2-best Viterbi."""
    (scores,) = model.scan(Corpus.of([tokens]), lambda _, lattice: lattice.scores.astype(float))
    if model.per_token:
        return min(np.diff(sorted(np.exp(row))[-2:])[0] for row in scores)
    first, step, last = model.states.moves
    step = step + model.transitions
    best = [[value] for value in scores[0] + first]
    for row in scores[1:]:
        reach = [
            [v + step[i, j] for i, path_scores in enumerate(best) for v in path_scores]
            for j in range(len(row))
        ]
        best = [
            [v + score for v in sorted(path_scores)[-2:]]
            for path_scores, score in zip(reach, row, strict=True)
        ]
    return np.diff(
        sorted(v + end for path_scores, end in zip(best, last, strict=True) for v in path_scores)[
            -2:
        ]
    )[0]


@pytest.mark.parametrize("kind", KINDS)
def test_a_scan_scores_tokens_as_the_feature_matrix_does(kind):
    model, pool = select(model_type=kind).model, Corpus.of(POOL)
    expected = Design(model.features, pool).matrix() @ model.weights
    if model.per_token:
        expected = np.log(expit(expected) / expit(expected).sum(axis=1, keepdims=True))
    found = np.concatenate(model.scan(pool, lambda _, lattice: lattice.scores))
    assert found == pytest.approx(expected, abs=1e-4)


def chunk_words(sentence):
    return {word.lower() for span in sentence.spans for word in sentence.phrase(span).split()}


def test_the_settings_offer_every_strategy():
    assert set(get_args(StrategyName)) == set(STRATEGIES)


@pytest.mark.parametrize("kind", KINDS)
def test_the_batch_is_what_the_paper_describes(kind):
    selection = select(model_type=kind, budget=Budget(len(POOL)))
    model = selection.model
    margins = [round(plain_margin(model, tokens), 9) for tokens in POOL]
    found = model.scan(Corpus.of(POOL), margin(model, Corpus.of(POOL)))
    assert np.concatenate(found) == pytest.approx(margins, abs=1e-6)
    tagged = dict(zip(selection.positions, selection.sentences, strict=True))
    taken, first, waiting = set(), [], []
    for position in sorted(selection.positions, key=margins.__getitem__):  # ties as selected
        if taken & chunk_words(tagged[position]):
            waiting.append(position)
        else:
            first.append(position)
            taken |= chunk_words(tagged[position])
    assert first
    assert waiting
    assert selection.positions == first + waiting


@pytest.mark.parametrize("strategy", STRATEGIES)
class TestEveryStrategy:
    def test_it_fills_the_budget(self, strategy):
        assert len(select(selection_strategy=strategy).positions) == 8
        batch = select(budget=Budget(tokens=100), selection_strategy=strategy).sentences
        assert sum(map(len, batch[:-1])) < 100 <= sum(map(len, batch))

    def test_no_text_is_taken_twice(self, strategy):
        batch = select(POOL[:3] * 4, selection_strategy=strategy).sentences
        assert sorted(s.tokens for s in batch) == sorted(POOL[:3])

    def test_copies_of_known_sentences_come_last(self, strategy):
        pool = [LABELLED[0].tokens, *POOL[:3]]
        positions = select(pool, underway=[POOL[0]], selection_strategy=strategy).positions
        assert (set(positions[:2]), set(positions[2:])) == ({2, 3}, {0, 1})

    @pytest.mark.parametrize(("cells", "workers"), [(1, 1), (900, 3), (5000, 2)])
    def test_blocks_and_workers_change_nothing(self, strategy, monkeypatch, cells, workers):
        expected = select(selection_strategy=strategy).positions
        monkeypatch.setattr(model_module, "CELLS_IN_BLOCK", cells)
        monkeypatch.setattr(model_module, "WORKERS", workers)
        assert select(selection_strategy=strategy).positions == expected


def test_inactive_learning_takes_the_most_certain_first():
    selection = select(inactive_learning=True)
    margins = [plain_margin(selection.model, tokens) for tokens in POOL]
    assert margins[selection.positions[0]] == pytest.approx(max(margins))


def test_sentences_with_a_predicted_chunk_can_come_first():
    batch = select(prefer_predicted_chunks=True, budget=Budget(len(POOL))).sentences
    has_chunk = [bool(sentence.spans) for sentence in batch]
    assert has_chunk == sorted(has_chunk, reverse=True)
    assert set(has_chunk) == {True, False}


def test_only_a_random_subset_can_be_searched():
    first, second = (select(seed=n, maximum_samples_to_search_among=5) for n in (1, 2))
    assert len(first.positions) == 5
    assert set(first.positions) != set(second.positions)
    assert [s.tokens for s in first.sentences] == [POOL[n] for n in first.positions]
