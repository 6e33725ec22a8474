"""Counts with their intervals, and the ratio of two, in this corpus and in others like it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pal.evaluation.bounds import chances_of, risk_of
from pal.evaluation.counts.correction import Cell, Correction
from pal.evaluation.counts.variation import Variation
from pal.text.corpus import Array

RISK = 0.05
_SAMPLE_GROWTH = 1.07  # from one size that is tried to the next
_SPARE_VARIANCE = 1.3  # since a further sample may well have more errors than the first


class Range(NamedTuple):
    """NaN stands for a figure that cannot be given."""

    estimate: Array
    low: Array
    high: Array


@dataclass(frozen=True, eq=False)
class Totals:
    """The totals of mentions or, for a share, of the documents that have any."""

    counted: Array  # what is marked and predicted; NaN where there is to be no figure
    least: Array  # that there can be
    most: Array
    slack: tuple[Array, Array]  # how much lower and higher disputed and skipped text may make it
    sizes: Array  # of each group, in words or documents
    correction: Correction | None = None
    is_sampled: Array | bool = True  # whether a cell needs that correction
    variation: Variation | None = None
    look: int = 1  # how many samples the project has drawn

    @cached_property
    def estimate(self) -> Array:
        shift = self.correction.shift * self.is_sampled if self.correction else 0
        estimate: Array = np.clip(self.counted + shift, self.least, self.most)
        return estimate

    def _sample_margins(self, tests: int) -> tuple[Array, Array]:
        if not self.correction:
            return self.slack
        # All later samples together add at most a point of risk, so drawing again gains little.
        risk = risk_of(self.look) if self.look > 1 else RISK
        below, above = self.correction.margins(risk / tests)
        return self.slack[0] + below * self.is_sampled, self.slack[1] + above * self.is_sampled

    def in_corpus(self, tests: int = 1) -> Range:
        """Return this corpus's intervals. With several `tests`, so many all hold at once."""
        (below, above), estimate = self._sample_margins(tests), self.estimate
        low = np.maximum(np.floor(estimate - below + 1e-9), self.least)
        return Range(estimate, low, np.minimum(np.ceil(estimate + above - 1e-9), self.most))

    def in_similar(self, tests: int = 1) -> Range:
        """Return the mean count in this much text, among all documents of the same kind."""
        estimate, low, high = self.in_corpus(tests)
        if not self.variation:
            return Range(*[estimate * np.nan] * 3)
        below, above = self.variation.margins(estimate, RISK / tests)
        most = self.sizes[:, None] if self.variation.is_share else np.inf
        return Range(
            estimate + 0 * below,
            np.maximum(estimate - np.hypot(estimate - low, below), 0),
            np.minimum(estimate + np.hypot(high - estimate, above), most),
        )

    def rates(self, counts: Range) -> Range:
        sizes = np.where(self.sizes > 0, self.sizes, np.nan)[:, None]
        return Range(*(figure / sizes for figure in counts))

    def ratios(self, pairs: list[tuple[Cell, Cell]], is_general: bool, tests: int = 1) -> Array:
        """Return the first cell's rate over the second's for each pair: estimate, low and high."""
        estimate, low, high = in_corpus = self.in_corpus(tests)
        here = np.array(self.rates(in_corpus))
        rates = np.array(self.rates(self.in_similar(tests))) if is_general else here
        places = np.array(pairs, int).reshape(-1, 2, 2)
        one, other = ((places[:, side, 0], places[:, side, 1]) for side in (0, 1))
        correlations = self.correction.correlations(one, other) if self.correction else 0.0
        if is_general and self.variation:
            # The share of each interval's width that is due to the sample
            due = np.ptp(here, axis=0) / np.maximum(np.ptp(rates, axis=0), 1e-300)
            a, b = due[one], due[other]
            rest = np.sqrt(np.maximum((1 - a * a) * (1 - b * b), 0))
            correlations = a * b * correlations + rest * self.variation.correlations(one, other)
        # Only what is due to chance adds up in squares. A dispute or a hard limit counts in full.
        lowest = np.where(low > self.least, np.maximum(estimate - self.slack[0], low), low)
        highest = np.where(high < self.most, np.minimum(estimate + self.slack[1], high), high)
        ends = np.vstack([rates, self.rates(Range(estimate, lowest, highest))[1:]])
        return _ratios(ends[:, one[0], one[1]], ends[:, other[0], other[1]], correlations)

    def sizes_for(self, margins: Array, unit_weights: Array, time: float) -> Array:
        """Return the whole sample that gives each cell an interval of twice its margin.

        `unit_weights` are of what is drawn, and `time` is that of the present sample.
        """
        assert self.correction
        sample = self.correction.sample

        def variance(time: float) -> float:
            chances = chances_of(sample.weights, time)
            return float(sample.hazards[chances > 0] @ (1 / chances[chances > 0] - 1))

        everything, present = np.count_nonzero(unit_weights), variance(time)
        sizes, is_open = np.full(margins.shape, everything), margins > 0
        while is_open.any():
            time *= _SAMPLE_GROWTH
            if (size := np.ceil(chances_of(unit_weights, time).sum())) >= 0.99 * everything:
                break
            larger = self.correction.with_variance_times(_SPARE_VARIANCE * variance(time) / present)
            _, low, high = replace(self, correction=larger, look=self.look + 1).in_corpus()
            is_reached = is_open & (high - low <= 2 * margins)
            sizes[is_reached], is_open = size, is_open & ~is_reached
        return sizes


def _ratios(one: Array, other: Array, correlations: Array | float) -> Array:
    """Return ratios with their intervals, by Donner and Zou's MOVER-R (2012).

    Each array has estimates, lows and highs, and then the values that those two are margins from.
    """

    def lowest(above: Array, below: Array) -> Array:
        (_, low, _, a, _), (_, _, high, _, b) = above, below
        middle = a * b - correlations * (a - low) * (high - b)
        first, second = low * (2 * a - low), high * (2 * b - high)
        root = np.sqrt(np.maximum(middle**2 - first * second, 0))
        return np.where((first == 0) & ~np.isnan(middle), 0, first / (middle + root))

    with np.errstate(divide="ignore", invalid="ignore"):
        estimate, low, high = one[0] / other[0], lowest(one, other), 1 / lowest(other, one)
    return np.stack([estimate, np.fmin(low, estimate), np.fmax(high, estimate)], axis=1)
