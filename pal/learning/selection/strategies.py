"""What makes a sentence worth labelling. To add a strategy, add a line to STRATEGIES."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pal.learning.chain import Lattice
from pal.learning.models.model import Model
from pal.learning.options import Options, StrategyName
from pal.learning.own_code import OwnCode
from pal.learning.selection import cost_aware
from pal.text.corpus import Array, Corpus
from pal.text.sentences import Sentence

Measure = Callable[[Corpus, Lattice], Array]  # gives a figure for each sentence of a block


class Strategy(NamedTuple):
    # Makes the measure that ranks a pool, least first. None leaves the order to chance.
    certainty: Callable[[Model, Corpus], Measure] | None
    # Goes down a ranking of the pool, and yields positions in the order to take them.
    arrange: Callable[[Model, Corpus, Array], Iterator[int]]


def margin(model: Model, pool: Corpus) -> Measure:
    """Measure the difference between the two most probable classifications."""

    def of_least_certain_token(block: Corpus, lattice: Lattice) -> Array:
        second, first = np.exp(np.sort(lattice.scores, axis=1)[:, -2:]).T
        return lattice.packing.least(first - second)

    if model.per_token:
        return of_least_certain_token
    return lambda block, lattice: lattice.best_score - lattice.second_score


def confidence(model: Model, pool: Corpus) -> Measure:
    """Measure the log probability of the best tagging."""
    return lambda block, lattice: lattice.best_score - lattice.log_partition


def in_order(model: Model, pool: Corpus, ranking: Array) -> Iterator[int]:
    return map(int, ranking)


def unique_chunk_words(model: Model, pool: Corpus, ranking: Array) -> Iterator[int]:
    """Yield by the paper's rule: a sentence waits if a word of its predicted chunks is taken."""
    taken: set[str] = set()
    waiting = []
    for position, sentence in _tagged(model, pool, ranking):
        words = {w.lower() for a, b, _ in sentence.spans for w in sentence.tokens[a:b]}
        if taken.isdisjoint(words):
            taken |= words
            yield position
        else:
            waiting.append(position)
    yield from waiting


def _tagged(model: Model, pool: Corpus, ranking: Array) -> Iterator[tuple[int, Sentence]]:
    """Tag a little at a time, since a batch is seldom far down the ranking."""
    start, size = 0, 100
    while positions := ranking[start : start + size].tolist():
        yield from zip(positions, model.tag(pool[n] for n in positions), strict=True)
        start, size = start + size, min(2 * size, 5_000)


STRATEGIES: dict[StrategyName, Strategy] = {
    "margin": Strategy(margin, unique_chunk_words),
    "least_confidence": Strategy(confidence, unique_chunk_words),
    "cost_aware": Strategy(cost_aware.certainty, cost_aware.arrange),
    "random": Strategy(None, in_order),
}


def strategy_of(options: Options) -> Strategy:
    """Return the chosen strategy. One from settings.py ranks by itself, and its order is kept."""
    name = options.selection_strategy
    return Strategy(None, in_order) if isinstance(name, OwnCode) else STRATEGIES[name]
