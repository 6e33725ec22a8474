"""The one train-then-select step, shared by rounds, simulations and the annotation page."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np

from pal import progress
from pal.learning.chain import Lattice
from pal.learning.cluster import Workers, here
from pal.learning.layers.describer import Describer
from pal.learning.models.model import Model
from pal.learning.models.training import Trainer
from pal.learning.options import Options
from pal.learning.passages import Passages
from pal.learning.selection import cost_aware
from pal.learning.selection.layer_doubts import Layers, layer_worths
from pal.learning.selection.own_strategy import Candidates, chances_of_two_best, ranks
from pal.learning.selection.strategies import Strategy, in_order, strategy_of
from pal.text.corpus import Array, Corpus
from pal.text.sentences import Sentence, Tokens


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
    describer: Describer
    positions: list[int]  # in the pool, most worth labelling first
    sentences: list[Sentence]  # with the model's best taggings
    searched: Array  # the positions that the model was asked about

    @property
    def model(self) -> Model:
        return self.describer.model


def train_and_select(
    trainer: Trainer,
    labelled: Sequence[Sentence],
    pool: Corpus,
    budget: Budget,
    rng: np.random.Generator,
    underway: Iterable[Tokens] = (),
    workers: Workers = here,
    among: Array | None = None,
    layers: Layers | None = None,
    pupil: Callable[[], Describer] | None = None,
) -> Selection:
    """Train, and select a batch. Copies of labelled or `underway` sentences are taken last.

    `among` are the positions that may be taken, in order: by default all. With `layers`, their
    doubt counts too, unless a function from settings.py decides. `pupil` teaches the model that
    makes an encoder's shortlist, in place of an untaught one.
    """
    options = trainer.options
    known = Corpus.of(chain((sentence.tokens for sentence in labelled), underway))
    searched = np.arange(len(pool)) if among is None else among

    def train(trainer: Trainer) -> Describer:
        model = trainer.train(labelled)
        return layers.trainer.train(trainer, model, layers.examples) if layers else Describer(model)

    def choose(describer: Describer, budget: Budget) -> Array:
        progress.report("Ranking the pool")
        model, worths = describer.model, None
        candidates = pool if len(searched) == len(pool) else pool.take(searched)
        is_copy = np.isin(candidates.fingerprints, known.fingerprints)

        def measured(measure: Callable[[Corpus], Array]) -> Array:
            return np.concatenate(list(workers(measure, candidates)), axis=1)

        def passages(numbers: Array) -> Passages:
            if layers:
                return layers.passages(searched[numbers])
            return Passages.apart(candidates.take(numbers))

        strategy = strategy_of(options)
        figures = measured(partial(_assess, model, strategy, options.prefer_predicted_chunks))
        if function := options.own_strategy:
            chances = partial(measured, partial(model.measure, use=chances_of_two_best))
            facts = trainer.types, labelled, rng, chances, passages
            figures[0] = ranks(function, Candidates(candidates, describer, *facts))
        elif describer.trained and options.selects_actively:
            worths = layer_worths(describer, passages, figures[0], rng)
        offers = _offers(
            model, candidates, figures[0], worths, 2 * is_copy + figures[1], options, rng
        )
        return searched[budget.fill(candidates, offers)]

    if (limit := options.maximum_samples_to_search_among) != "all" and limit < len(searched):
        searched = searched[np.sort(rng.choice(len(searched), limit, replace=False))]
    if trainer.resources.encoder:
        # Encoding is slow, so a model without the encoder picks the sentences to encode.
        in_batch = min(budget.sentences, budget.tokens * len(pool) / max(len(pool.ids), 1))
        if (size := max(options.encoder_shortlist, 2 * in_batch)) < len(searched):
            scout = pupil() if pupil else train(trainer.with_resources(encoder=None))
            searched = np.sort(choose(scout, Budget(sentences=size)))
    describer = train(trainer)
    positions = choose(describer, budget).tolist() if budget.sentences and len(searched) else []
    sentences = describer.model.tag(pool[position] for position in positions)
    return Selection(describer, positions, sentences, searched)


def _assess(model: Model, strategy: Strategy, prefers_chunks: bool, pool: Corpus) -> Array:
    """Return how sure the model is of each sentence, and whether it waits for lack of a chunk."""
    certainty = strategy.certainty
    if not (certainty or prefers_chunks):
        return np.zeros((2, len(pool)))
    measure = certainty(model, pool) if certainty else None

    def of_block(block: Corpus, lattice: Lattice) -> Array:
        figures = np.zeros((2, len(block)))
        if measure:
            figures[0] = measure(block, lattice)
        if prefers_chunks:
            figures[1] = lattice.packing.total(lattice.best_path) == 0
        return figures

    return model.measure(pool, of_block)


def _offers(
    model: Model,
    pool: Corpus,
    certainty: Array,
    worths: Array | None,
    tiers: Array,
    options: Options,
    rng: np.random.Generator,
) -> Iterator[int]:
    """Yield positions to take, tier by tier. `worths` are those for the layers."""
    arrange = strategy_of(options).arrange
    if worths is not None and arrange is cost_aware.arrange:
        certainty, arrange = certainty - worths, partial(cost_aware.arrange, besides=worths)
    elif worths is not None:  # the two figures have no common unit, but their ranks have
        certainty = np.sum([np.sort(by).searchsorted(by) for by in (certainty, -worths)], axis=0)
    # Rounding makes ties of what differs only by the order of additions; chance then decides.
    certainty = np.round(-certainty if options.inactive_learning else certainty, 9)
    shuffled = rng.permutation(len(pool))
    ranking = shuffled[np.argsort(certainty[shuffled], kind="stable")]
    if options.inactive_learning and arrange is cost_aware.arrange:
        arrange = in_order  # it would put the least certain first again
    for tier in np.unique(tiers):
        yield from arrange(model, pool, ranking[tiers[ranking] == tier])
