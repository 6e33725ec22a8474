"""The one train-then-select step, shared by rounds, simulations and the annotation page."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from pal import progress
from pal.corpus import Array, Corpus
from pal.learning.chain import Lattice
from pal.learning.model import Model
from pal.learning.options import Options
from pal.learning.strategies import STRATEGIES
from pal.learning.training import Trainer
from pal.sentences import Sentence, Tokens


@dataclass(frozen=True)
class Budget:
    """A batch is full when it reaches either figure."""

    sentences: float = np.inf
    tokens: float = np.inf

    def fill(self, pool: Corpus, offers: Iterable[int]) -> list[int]:
        """Take sentences as offered, but no text twice."""
        taken: dict[Tokens, int] = {}
        tokens = 0
        for position in offers:
            if taken.setdefault(pool[position], position) == position:
                tokens += pool.lengths[position]
            if len(taken) >= self.sentences or tokens >= self.tokens:
                break
        return list(taken.values())


@dataclass(frozen=True, eq=False)
class Selection:
    model: Model
    positions: list[int]  # in the pool, most worth labelling first
    sentences: list[Sentence]  # with the model's best taggings


def train_and_select(
    trainer: Trainer,
    labelled: Sequence[Sentence],
    pool: Corpus,
    budget: Budget,
    rng: np.random.Generator,
    underway: Iterable[Tokens] = (),
) -> Selection:
    """Copies of sentences that are labelled or `underway` are taken last."""
    options = trainer.options
    model = trainer.train(labelled)
    progress.report("Ranking the pool")
    searched, candidates = np.arange(len(pool)), pool
    if (limit := options.maximum_samples_to_search_among) != "all" and limit < len(pool):
        searched = np.sort(rng.choice(len(pool), limit, replace=False))
        candidates = pool.take(searched)
    known = Corpus.of(chain((sentence.tokens for sentence in labelled), underway))
    is_copy = np.isin(candidates.fingerprints, known.fingerprints)
    offers = _offers(model, candidates, is_copy, options, rng)
    positions = searched[budget.fill(candidates, offers)].tolist()
    return Selection(model, positions, model.tag(pool[n] for n in positions))


def _offers(
    model: Model, pool: Corpus, is_copy: Array, options: Options, rng: np.random.Generator
) -> Iterator[int]:
    strategy = STRATEGIES[options.selection_strategy]

    def assess(block: Corpus, lattice: Lattice) -> Array:
        figures = np.zeros((2, len(block)))
        if strategy.certainty:
            figures[0] = strategy.certainty(model, block, lattice)
        if options.prefer_predicted_chunks:
            figures[1] = lattice.packing.total(lattice.best_path) == 0
        return figures

    certainty, lacks_chunk = figures = np.zeros((2, len(pool)))
    if len(pool) and (strategy.certainty or options.prefer_predicted_chunks):
        np.concatenate(model.scan(pool, assess), axis=1, out=figures)
    # Rounding makes ties of what differs only by the order of additions; chance then decides.
    certainty = np.round(-certainty if options.inactive_learning else certainty, 9)
    shuffled = rng.permutation(len(pool))
    ranking = shuffled[np.argsort(certainty[shuffled], kind="stable")]
    tiers = (2 * is_copy + lacks_chunk)[ranking]
    for tier in np.unique(tiers):
        yield from strategy.arrange(model, pool, ranking[tiers == tier])
