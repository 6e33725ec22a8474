"""How far to trust each source of suggestions, by what it adds to a model that lacks the labels.

The tables maximise the likelihood of the labels under held-out scores plus the tables (stacking).
A source that only repeats the model, or is noise, thus gets tables near zero. Before any label, a
source is believed about the types that the project has too.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pal.learning.features.design import Matrix
from pal.learning.models import crf
from pal.learning.models.advice import Advice, Adviser
from pal.learning.models.lbfgs import minimise
from pal.learning.models.model import Model
from pal.learning.states import States
from pal.text.corpus import Array, Corpus
from pal.text.sentences import Sentence

# Chosen on held-out training text of three corpora, with good, partial and useless sources.
_FOR_SAME_STATE = 6.0  # what a believed source adds to the very state that it suggests
_FOR_SAME_TYPE = 2.0  # to the others of that type
_AGAINST = 1.5  # and takes from its types where it suggests none
_SHARE_FOR_BELIEF = 0.5  # of a type's chunks that must be about right; with fewer, it gets less
_CHUNKS_ON_CREDIT = 3  # that count as right before any is checked
# The prior's standard deviations, for:
_OF_BELIEF = 0.5  # the share of the above that the source gets
_OF_TYPE_BELIEF = 0.2  # a further share for each of its types
_OF_PAIR = 0.3  # what one of its types, or outside, adds to one of the model's, or to one role
_OF_BIAS = 3.0
_OF_SHARPNESS = 1.0  # the log of the factor on the model's scores
_UNTESTED_SHARPNESS = 0.3  # the most that that factor is, until held-out chunks bear out more
_CHUNKS_FOR_SHARPNESS = 5  # with which the fitted factor counts for half
# A source is left out as noise if it adds less than this to any state, unless it lowers the loss
# by the gain. One whose chunks are mostly wrong must lower it by a share besides.
_LITTLE_TRUST = 2.4
_LEAST_GAIN = 3.0
_GAIN_IF_DOUBTED = 0.03
_COST_OF_MISSING = 2.0  # as in the CRF's own loss, and half of it for another type or role
_STEPS = 100
_TOLERANCE = 0.001


def _beliefs(adviser: Adviser, labelled: Sequence[Sentence]) -> Array:
    """Return, from 0 to 1, whether each of a source's types tends to overlap right chunks."""
    suggested = dict.fromkeys(adviser.source.types, _CHUNKS_ON_CREDIT)
    near = suggested.copy()
    guesses = adviser.source.tag(Corpus.of(sentence.tokens for sentence in labelled))
    for gold, guess in zip(labelled, guesses, strict=True):
        for span in guess.spans if guess else ():
            if (type_ := adviser.counterparts.get(span.type)) not in gold.unknown:
                suggested[span.type] += 1
                near[span.type] += any(
                    marked.type == type_ and marked.overlaps(span) for marked in gold.spans
                )
    shares = np.array([near[type_] / count for type_, count in suggested.items()])
    beliefs: Array = np.minimum(shares / _SHARE_FOR_BELIEF, 1)
    return beliefs


def _prior(adviser: Adviser, states: States, beliefs: Array) -> tuple[Array, Matrix]:
    """Return a table's flat mean, and a matrix from standard normal numbers to its departure."""
    theirs = adviser.states
    same_type = (adviser.stands_for[:-1, None] == states.type_of) & (states.type_of >= 0)
    same_role = theirs.role_of[:, None] == states.role_of
    believed = same_type * np.append(beliefs, 0)[theirs.type_of, None]
    mean = believed * np.where(same_role, _FOR_SAME_STATE, _FOR_SAME_TYPE)
    mean[0] -= _AGAINST * believed.max(axis=0)
    kinds = np.repeat(theirs.type_of + 1, len(states))
    pairs = kinds * len(states.types) + np.tile(np.maximum(states.type_of, 0), len(theirs))
    inside = np.tile(states.type_of >= 0, len(theirs))

    def grouped(groups: Array, values: Array) -> Matrix:
        return sparse.csr_matrix((values, (np.arange(mean.size), groups)))

    departures = [
        grouped(np.zeros_like(kinds), _OF_BELIEF * mean.ravel()),
        grouped(kinds, _OF_TYPE_BELIEF * mean.ravel()),
        grouped(pairs, _OF_PAIR * inside),
        grouped(pairs, _OF_PAIR * inside * same_role.ravel()),
    ]
    return mean.ravel(), sparse.hstack(departures, format="csr")


class Fold:
    """Labelled sentences, as scored by a model that was trained without them."""

    def __init__(
        self,
        model: Model,
        sentences: Sequence[Sentence],
        advisers: Sequence[Adviser],
        states: States,
    ) -> None:
        corpus = Corpus.of(sentence.tokens for sentence in sentences)
        paths = [adviser.path(corpus) for adviser in advisers]
        advice = Advice(advisers, (), model.states, states)
        alone = np.concatenate(model.scan(corpus, lambda _, lattice: lattice.scores))
        self.scores: Array = advice.widened(alone, paths).astype(np.float64)
        self.transitions = advice.widened_transitions(model.transitions)
        rows = [
            sparse.eye(len(adviser.stands_for), format="csr")[path][:, :-1]
            for adviser, path in zip(advisers, paths, strict=True)
        ]
        # (tokens, the rows of all tables and then of the bias)
        self.rows = sparse.hstack([*rows, np.ones((len(corpus.ids), 1))], format="csr")
        gold, unknown = states.encode(sentences), states.unknown(sentences)
        learnt = set(model.states.types)
        self.chunks = sum(span.type in learnt for sentence in sentences for span in sentence.spans)
        self.costs = crf.costs_of(np.full(len(states.types), _COST_OF_MISSING), states)
        self.blocks = list(
            crf.blocks(np.arange(len(corpus)), corpus.lengths, gold, unknown, states)
        )

    def loss(self, table: Array, sharpness: float) -> tuple[float, Array, float]:
        """Return the loss, and its gradient in the table and in the sharpness."""
        scores = sharpness * self.scores + self.rows @ table
        transitions = sharpness * self.transitions
        loss = by_sharpness = 0.0
        for block in self.blocks:
            block_loss, scores[block.tokens], by_step = block.loss(scores, transitions, self.costs)
            loss += block_loss
            by_sharpness += np.vdot(by_step, self.transitions)
        return loss, self.rows.T @ scores, by_sharpness + np.vdot(scores, self.scores)


def fit_tables(
    advisers: Sequence[Adviser], states: States, labelled: Sequence[Sentence], folds: Sequence[Fold]
) -> list[Array]:
    """Fit a table for each source, as `Advice` has them."""
    beliefs = [_beliefs(adviser, labelled) for adviser in advisers]
    priors = [
        _prior(adviser, states, belief) for adviser, belief in zip(advisers, beliefs, strict=True)
    ]
    best = _fit(priors, len(states), folds)
    for number, (mean, departure) in enumerate(priors):
        if best.tables[number][1:].max(initial=0) < _LITTLE_TRUST:
            others = [*priors[:number], (0 * mean, 0 * departure), *priors[number + 1 :]]
            doubt = 1 - beliefs[number].max(initial=0)
            needed = _LEAST_GAIN + doubt * _GAIN_IF_DOUBTED * best.loss
            if (without := _fit(others, len(states), folds)).loss < best.loss + needed:
                best, priors = without, others
    # A model of a few sentences is sure that all is outside. Only chunks can show it wrong.
    chunks = sum(fold.chunks for fold in folds)
    known = chunks / (chunks + _CHUNKS_FOR_SHARPNESS)
    sharpness = best.sharpness**known * min(best.sharpness, _UNTESTED_SHARPNESS) ** (1 - known)
    # Dividing gives the same best paths as sharpening the model's scores would.
    tables = (np.vstack([table / sharpness, np.zeros(len(states))]) for table in best.tables)
    return [table.astype(np.float32) for table in tables]


class _Fit(NamedTuple):
    tables: list[Array]
    sharpness: float
    loss: float


def _fit(priors: Sequence[tuple[Array, Matrix]], states: int, folds: Sequence[Fold]) -> _Fit:
    """Fit the tables, with a bias for each state and a factor on the model's scores.

    Otherwise the tables would go to correcting the model, whatever the sources say.
    """
    means, matrices = zip(*priors, strict=True)
    mean = np.concatenate([*means, np.zeros(states)])
    departure = sparse.block_diag([*matrices, _OF_BIAS * sparse.eye(states)], format="csr")

    def unpack(point: Array) -> tuple[Array, float]:
        table = (mean + departure @ point[1:]).reshape(-1, states)
        return table, float(np.exp(_OF_SHARPNESS * point[0]))

    def objective(point: Array) -> tuple[float, Array]:
        table, sharpness = unpack(point)
        loss, gradient = float(point @ point) / 2, point.copy()
        for fold in folds:
            fold_loss, by_table, by_sharpness = fold.loss(table, sharpness)
            loss += fold_loss
            gradient[0] += _OF_SHARPNESS * sharpness * by_sharpness
            gradient[1:] += departure.T @ by_table.ravel()
        return loss, gradient

    point = minimise(objective, np.zeros(1 + departure.shape[1]), _STEPS, _TOLERANCE)
    table, sharpness = unpack(point)
    ends = np.cumsum([len(mean) // states for mean in means])
    return _Fit(np.split(table, ends)[:-1], sharpness, objective(point)[0])
