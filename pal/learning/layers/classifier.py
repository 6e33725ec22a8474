"""The calibrated log-linear classifier that describes mentions and pairs.

Each example has one of some outcomes, of which the first is "nothing". It is not scikit-learn's
because the schema rules out other outcomes for each example, and a label may leave several open.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct, structs
from scipy import sparse
from scipy.special import softmax

from pal.errors import PalError
from pal.learning.features.design import Matrix
from pal.learning.layers.context import Bag, joined
from pal.learning.models.lbfgs import minimise
from pal.processes import on_one_thread
from pal.text.corpus import Array, scramble

_FOLDS = 5
_EXAMPLES_FOR_CALIBRATION = 5_000  # no more folds are trained than it takes to hold out so many
_STEPS, _TOLERANCE = 100, 1e-3
_RULED_OUT = np.float32(-1e4)
# The standard deviations of the calibration's prior, which leaves the scores as they are
_OF_LOG_SLOPE, _OF_OFFSET = 0.2, 0.4


class Labels(NamedTuple):
    allowed: Array  # (examples, outcomes): what the schema permits
    fitting: Array  # the same shape: which of those agree with what people marked
    weights: Array  # of each example
    boosts: Array  # further factors in training, whose bias the calibration takes out
    groups: Array  # of each example; a group is held out as a whole

    def pick(self, rows: Array) -> "Labels":
        return Labels(*(array[rows] for array in self))


class Classifier(Struct, frozen=True, eq=False):
    """A classifier whose weights have a column for each outcome, with the calibration's slope."""

    salt: int
    keys: Array  # salted hashes of the symbols that it knows, in rising order
    key_weights: Array
    vector_weights: Array  # for the bags of vectors, one after the other
    offsets: Array
    examples: int  # how many it was trained on

    @classmethod
    def untrained(cls, outcomes: int) -> "Classifier":
        weights = np.zeros((0, outcomes), np.float32)
        return cls(0, np.zeros(0, np.uint64), weights, weights, np.zeros(outcomes, np.float32), 0)

    def chances(self, bags: Sequence[Bag], allowed: Array) -> Array:
        """Return (examples, outcomes) chances. One imagined example rules out certainty."""
        scores = np.where(allowed, self.offsets, _RULED_OUT)
        if self.examples:
            for bag, weights in zip(bags, self._symbol_weights(bags), strict=True):
                scores += bag.amounts @ weights
        even = allowed / allowed.sum(axis=1, keepdims=True, dtype=np.float32)
        chances: Array = (self.examples * softmax(scores, axis=1) + even) / (self.examples + 1)
        return chances

    def recalibrated(self, chances: Array, truths: Array) -> "Classifier":
        """Return the classifier calibrated on held-out `chances`, whose last column is the rest."""
        ones, is_true = np.ones(len(truths)), truths[:, None] == np.arange(chances.shape[1])
        labels = Labels(np.ones_like(is_true), is_true, ones, ones, ones)
        slope, shifts = _calibrate(np.log(np.maximum(chances, 1e-9)), labels)
        offsets = slope * self.offsets + shifts.take(np.arange(len(self.offsets)), mode="clip")
        return structs.replace(
            self,
            key_weights=slope * self.key_weights,
            vector_weights=slope * self.vector_weights,
            offsets=offsets.astype(np.float32),
        )

    def _symbol_weights(self, bags: Sequence[Bag]) -> list[Array]:
        if sum(bag.table.shape[1] for bag in bags if bag.table.ndim > 1) != len(
            self.vector_weights
        ):
            raise PalError("The layers were trained with other vectors than the model has.")
        tables, start = [], 0
        for number, (_, table) in enumerate(bags):
            if table.ndim > 1:
                tables.append(table @ self.vector_weights[start : (start := start + len(table.T))])
            else:
                keys = _salted(table, number, self.salt)
                rows = np.searchsorted(self.keys[:-1], keys)
                tables.append(self.key_weights[rows] * (self.keys[rows] == keys)[:, None])
        return tables


def _salted(keys: Array, bag_number: int, salt: int) -> Array:
    """Salt the keys, and add them again at the end, so the salt cannot simply be taken off."""
    salted: Array = scramble(joined(keys, np.array([bag_number]), np.array([salt]))) + keys
    return salted


class Examples(NamedTuple):
    """The bags of the training examples, multiplied out."""

    salt: int
    keys: Array
    amounts: Matrix  # (examples, keys)
    vectors: Array  # (examples, width)

    @classmethod
    def of(cls, bags: Sequence[Bag]) -> "Examples":
        """Join the bags. The salt comes from the text, so the same labels give the same model."""
        keyed = {number: bag for number, bag in enumerate(bags) if bag.table.ndim == 1}
        salt = int(np.concatenate([bag.table for bag in keyed.values()]).sum()) >> 11
        keys = np.concatenate([_salted(bag.table, n, salt) for n, bag in keyed.items()])
        order = np.argsort(keys)
        amounts = sparse.hstack([bag.amounts for bag in keyed.values()], "csr")[:, order]
        vectors = [bag.amounts @ bag.table for bag in bags if bag.table.ndim > 1]
        no_vectors = np.zeros((amounts.shape[0], 0), np.float32)
        return cls(salt, keys[order], amounts, np.hstack([no_vectors, *vectors]))

    def pick(self, rows: Array) -> "Examples":
        """Return these examples, with only the keys that they have."""
        amounts = self.amounts[rows]
        used = np.flatnonzero(np.bincount(amounts.indices))
        return Examples(self.salt, self.keys[used], amounts[:, used], self.vectors[rows])


def train_classifier(examples: Examples, labels: Labels, traits: Array, seed: int) -> Classifier:
    """Train and calibrate. Outcomes share weights by their `traits`: (outcomes, traits)."""
    rows = np.flatnonzero((labels.allowed != labels.fitting).any(axis=1))
    if not len(rows):
        return Classifier.untrained(len(traits))
    examples, labels, traits = examples.pick(rows), labels.pick(rows), _compact(traits)
    amounts, vectors = examples.amounts, examples.vectors
    with on_one_thread():
        key_weights, vector_weights = _fit(amounts, vectors, labels, traits)
        scores, is_scored = np.zeros(labels.allowed.shape), np.zeros(len(rows), bool)
        folds = _fold_numbers(labels.groups, seed)
        for is_held in (folds == fold for fold in np.unique(folds)):
            if not is_held.all() and is_scored.sum() < _EXAMPLES_FOR_CALIBRATION:
                rest = ~is_held
                of_keys, of_vectors = _fit(amounts[rest], vectors[rest], labels.pick(rest), traits)
                scores[is_held] = amounts[is_held] @ of_keys + vectors[is_held] @ of_vectors
                is_scored |= is_held
        slope, offsets = _calibrate(scores[is_scored], labels.pick(is_scored))
    return Classifier(
        examples.salt,
        examples.keys,
        slope * key_weights,
        slope * vector_weights,
        offsets.astype(np.float32),
        len(rows),
    )


def _compact(traits: Array) -> Array:
    """Return as few traits as give the same chances under the same prior, for a faster fit."""
    directions, sizes, _ = np.linalg.svd(traits - traits.mean(axis=0), full_matrices=False)
    compact: Array = (directions * sizes)[:, sizes > 1e-6].astype(np.float32)
    return compact


def _fold_numbers(groups: Array, seed: int) -> Array:
    """Return each example's fold. A lone group is cut into a stretch for each fold."""
    distinct, numbers = np.unique(groups, return_inverse=True)
    if len(distinct) == 1:
        return np.arange(len(groups)) * _FOLDS // len(groups)
    folds: Array = np.random.default_rng(seed).permutation(len(distinct))[numbers] % _FOLDS
    return folds


def _loss(scores: Array, labels: Labels) -> tuple[Array, Array]:
    """Return each example's negative log chance of a fitting outcome, and its gradient by score."""

    def normalise(is_counted: Array) -> tuple[Array, Array]:
        counted = np.where(is_counted.T, scores.T, _RULED_OUT).copy()  # outcomes first is faster
        powers = np.exp(counted - (highest := counted.max(axis=0)))
        return highest + np.log(sums := powers.sum(axis=0)), (powers / sums).T

    (of_all, expected), (of_fitting, observed) = map(normalise, (labels.allowed, labels.fitting))
    return of_all - of_fitting, expected - observed


def _fit(amounts: Matrix, vectors: Array, labels: Labels, traits: Array) -> list[Array]:
    """Fit the weights of the keys and those of the vectors, under a standard normal prior."""
    shape = (amounts.shape[1] + vectors.shape[1], traits.shape[1])
    importance, transposed = (labels.weights * labels.boosts).astype(np.float32), amounts.T

    def objective(point: Array) -> tuple[float, Array]:
        of_keys, of_vectors = np.split(point.reshape(shape), [amounts.shape[1]])
        losses, errors = _loss((amounts @ of_keys + vectors @ of_vectors) @ traits.T, labels)
        errors = errors @ traits * importance[:, None]
        gradient = np.vstack([transposed @ errors, (errors.T @ vectors).T])
        return float(losses @ importance + point @ point / 2), gradient.ravel() + point

    point = minimise(objective, np.zeros(shape, np.float32).ravel(), _STEPS, _TOLERANCE)
    return np.split(point.reshape(shape) @ traits.T, [amounts.shape[1]])


def _calibrate(scores: Array, labels: Labels) -> tuple[float, Array]:
    """Fit one slope, and an offset for each outcome, that make held-out scores likeliest."""

    def unpack(point: Array) -> tuple[float, Array]:
        return float(np.exp(_OF_LOG_SLOPE * point[0])), _OF_OFFSET * point[1:]

    def objective(point: Array) -> tuple[float, Array]:
        slope, offsets = unpack(point)
        losses, errors = _loss(slope * scores + offsets, labels)
        errors *= labels.weights[:, None]
        by_slope = _OF_LOG_SLOPE * slope * (errors * scores).sum()
        gradient = np.append(by_slope, _OF_OFFSET * errors.sum(axis=0))
        return float(losses @ labels.weights + point @ point / 2), gradient + point

    return unpack(minimise(objective, np.zeros(1 + scores.shape[1]), _STEPS, 1e-6))
