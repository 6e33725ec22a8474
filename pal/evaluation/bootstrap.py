"""95% intervals from resampling whole units, such as documents, with a fixed seed."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from pal.text.corpus import Array

RESAMPLES = 1_000
# An interval needs chunks in so many units. On samples of bc5cdr, the 95% interval held the true F1
# 93% of the time with 5 documents, 89% with 4, 76% with 3 and 52% with 2.
FEWEST_UNITS = 5
_DRAWS_AT_ONCE = 20_000


def resample(counts: Array) -> Array:
    """Return the sum of each resample of the rows, which does not depend on their order."""
    counts = np.array(sorted(counts.tolist())).reshape(counts.shape)
    units, rng = len(counts), np.random.default_rng(0)
    at_once, sums = max(_DRAWS_AT_ONCE // max(units, 1), 1), []
    for done in range(0, RESAMPLES, at_once):
        draws = rng.integers(units, size=(min(at_once, RESAMPLES - done), units))
        cells = draws + units * np.arange(len(draws))[:, None]
        times = np.bincount(cells.ravel(), minlength=cells.size).reshape(cells.shape)
        sums.append(np.tensordot(times, counts, 1))
    return np.concatenate(sums)


def interval(values: Sequence[float] | Array, units: int) -> tuple[float, float]:
    """Return the percentile interval, widened by Student's t, as few units vary too little."""
    tail = ndtr(stdtrit(units - 1, 0.025) * np.sqrt(units / (units - 1)))
    return float(np.quantile(values, tail)), float(np.quantile(values, 1 - tail))


def wilson_interval(right: int, total: int) -> tuple[float, float]:
    """Return the interval of a share whose cases are independent. It is never a single point."""
    padding = float(ndtri(0.975)) ** 2
    margin = float(np.sqrt(padding * (right * (total - right) / total + padding / 4)))
    low, high = ((right + padding / 2 + side) / (total + padding) for side in (-margin, margin))
    return low if right else 0.0, high if right < total else 1.0
