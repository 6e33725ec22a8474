"""What a random sample's errors say of the predicted counts in all that was not drawn.

Each error stands for 1 / chance - 1 others, as in prediction-powered inference. The errors that
raise a count and those that lower it are bounded apart, each by a gamma distribution, and the two
margins are added in squares (Zou and Donner's MOVER). A normal interval would have no width where
the sample has no error, so each bound allows for half an error that it has not seen, as Jeffreys'
does. No group borrows from another, since the model may be sure and wrong in just one.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array, csr_array
from scipy.special import gammaincinv

from pal.evaluation.bounds import undrawn_rows
from pal.evaluation.counts.clumps import clump_of
from pal.text.corpus import Array, ranges

Cell = tuple[int, int]
Cells = tuple[Array, Array]  # the groups and the columns of several

_SHARE_BY_DOUBT = 0.5  # of the errors to expect. The others go by length, as a model may be sure.


@dataclass(frozen=True, eq=False)
class Sample:
    """The first three arrays have an item for each row: a distinct sentence, or a document."""

    weights: Array  # in the draw
    chances: Array  # 0 for a row that could not be drawn
    hazards: Array  # in proportion to the errors to expect in one copy
    rows: Array  # that were drawn
    clusters: Array  # of those. Rows that were drawn together, as one document's are, share one.

    @cached_property
    def undrawn(self) -> Array:
        return undrawn_rows(self.chances, self.rows)

    @cached_property
    def stands_for(self) -> Array:
        """How many undrawn rows each drawn one stands for. Together they stand for just all."""
        others = 1 / self.chances[self.rows] - 1
        estimate = others @ self.weights[self.rows]
        scaled: Array = others * (self.weights @ self.undrawn / estimate if estimate else 0)
        return scaled


def hazards_of(doubts: Array, lengths: Array) -> Array:
    by_doubt, by_length = (part / (part.sum() or 1) for part in (doubts.astype(float), lengths))
    hazards: Array = _SHARE_BY_DOUBT * by_doubt + (1 - _SHARE_BY_DOUBT) * by_length
    return hazards


class Side(NamedTuple):
    """The errors of one sign, in the rows that were not drawn."""

    total: Array
    variance: Array

    def quantile(self, share: float, unseen: Array | float = 0) -> Array:
        """Return a bound on the total, with half an error of that size added."""
        mean, variance = self.total + unseen / 2, self.variance + unseen**2 / 2
        quantile: Array = mean.copy()
        varies = (mean > 0) & (variance > 0)
        scale = variance[varies] / mean[varies]
        quantile[varies] = gammaincinv(mean[varies] / scale, share) * scale
        return quantile


@dataclass(frozen=True, eq=False)
class Correction:
    sample: Sample
    missed: Side
    spurious: Side
    deviations: csc_array  # by cluster and cell: the squares add up to the variance
    others: Array  # by group: how many rows one more error would stand for, besides its own
    error_clumps: Array  # by column: how many errors come together in a cluster of the sample
    mention_clumps: Array  # and how many mentions do, in any cluster

    @property
    def shift(self) -> Array:
        shift: Array = self.missed.total - self.spurious.total
        return shift

    @cached_property
    def _weights(self) -> Array:
        """Return, by group, what one more error would count for: 0 if all is drawn."""
        weights: Array = (self.others + (self.others > 0))[:, None]
        return weights

    def margins(self, risk: float) -> tuple[Array, Array]:
        """Return how far below and above the estimate an interval reaches."""
        more, fewer, unseen = [], [], self._weights * self.error_clumps
        for side in (self.missed, self.spurious):
            more.append(np.maximum(side.quantile(1 - risk / 2, unseen) - side.total, 0))
            fewer.append(side.total - side.quantile(risk / 2))
        below, above = np.hypot(fewer[0], more[1]), np.hypot(more[0], fewer[1])
        # A sample that can expect n wholly wrong clusters has none with a chance of exp(-n). Those
        # that are spurious get twice the risk, since the predictions show how large they can be.
        passed_over = self._weights * self.mention_clumps
        return (
            np.maximum(below, -np.log(2 * risk) * passed_over),
            np.maximum(above, -np.log(risk) * passed_over),
        )

    def correlations(self, one: Cells, other: Cells) -> Array:
        """Correlate pairs of cells. An unseen error may move a mention between a group's cells."""
        unseen = self._weights * self.mention_clumps
        first, second = (
            self.deviations[:, np.ravel_multi_index(cells, unseen.shape)].toarray()
            for cells in (one, other)
        )
        a, b = unseen[one], unseen[other]
        spread = np.sqrt(((first**2).sum(axis=0) + a * a) * ((second**2).sum(axis=0) + b * b))
        return _divided((first * second).sum(axis=0) - a * b * (one[0] == other[0]), spread)

    def with_variance_times(self, factor: float) -> "Correction":
        """Return what a sample of another size would give, if its errors were as frequent."""
        missed, spurious = (
            Side(s.total, s.variance * factor) for s in (self.missed, self.spurious)
        )
        return replace(self, missed=missed, spurious=spurious, others=self.others * factor)


def correct(sample: Sample, copies: csr_array, errors: csr_array, clumps: Array) -> Correction:
    """Work out the correction from the sample's `errors`, which are true less predicted.

    `copies` has each row's number in each group. `clumps` has, for each column, how many mentions
    come together in what is drawn as one.
    """
    shape, stands_for = (copies.shape[1], errors.shape[1]), sample.stands_for
    by_cell = _by_cell(copies[sample.rows], errors)
    totals = _by_cluster(sample, stands_for) @ by_cell
    deviations = _by_cluster(sample, np.sqrt(stands_for * (stands_for + 1))) @ by_cell
    hazards = sample.hazards * sample.undrawn
    by_row = np.divide(1, sample.chances, np.ones(len(hazards)), where=sample.undrawn) - 1
    others = _divided(copies.power(2).T @ (hazards * by_row), copies.T @ hazards)
    in_cluster = abs(_by_cluster(sample, np.ones(len(stands_for))) @ errors)

    def side(sign: int) -> Side:
        return Side(
            _positive(sign * totals).sum(axis=0).reshape(shape),
            _positive(sign * deviations).power(2).sum(axis=0).reshape(shape),
        )

    return Correction(
        sample, side(1), side(-1), deviations.tocsc(), others, clump_of(in_cluster), clumps
    )


def _by_cell(copies: csr_array, errors: csr_array) -> csr_array:
    """Return, for each row, its copies in a cell's group times its error in the cell's column."""
    wrong = errors.tocoo()
    counts = np.diff(copies.indptr)[wrong.row]
    places = ranges(copies.indptr[wrong.row], counts)
    cells = copies.indices[places].astype(int) * errors.shape[1] + wrong.col.repeat(counts)
    values = copies.data[places] * wrong.data.repeat(counts)
    shape = errors.shape[0], copies.shape[1] * errors.shape[1]
    return csr_array((values, (wrong.row.repeat(counts), cells)), shape)


def _by_cluster(sample: Sample, factors: Array) -> csr_array:
    shape = sample.clusters.max(initial=0) + 1, len(factors)
    return csr_array((factors, (sample.clusters, np.arange(len(factors)))), shape)


def _positive(table: csr_array) -> csr_array:
    return csr_array((np.maximum(table.data, 0), table.indices, table.indptr), table.shape)


def _divided(above: Array, below: Array) -> Array:
    quotient: Array = above / np.where(below > 0, below, np.inf)
    return quotient
