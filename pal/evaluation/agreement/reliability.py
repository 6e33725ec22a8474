"""Shares, Cohen's kappa and Krippendorff's alpha, with intervals from resampling whole units."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pal.evaluation.bootstrap import FEWEST_UNITS, interval, resample
from pal.text.corpus import Array

Interval = tuple[float, float] | None
Category = tuple[Any, ...]  # a token's tag, or a mention's values in a layer
Row = tuple[Category | None, ...]  # a column for each annotator; None stands for unknown


class Figure(NamedTuple):
    value: float | None = None  # None where there is nothing to agree or disagree on
    interval: Interval = None

    def named(self, name: str) -> dict[str, Any]:
        """Return the two fields that a result has for this figure."""
        return {name: self.value, f"{name}_interval": self.interval}


class Ratings(NamedTuple):
    """How often each row of categories occurs in a sentence."""

    unit: Hashable
    names: tuple[str, ...]  # of the annotator in each column
    rows: Counter[Row]
    is_marked: bool  # whether anyone has marked anything there
    weight: int = 1  # in a mean over pairs of annotators


def _figures(counts: Array, statistic: Callable[[Array], Array], units: int) -> list[Figure]:
    """Return a figure for each column of the statistic. So many `units` have anything marked.

    If every resample gives the same value, that shows too little data, and not certainty.
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        totals = statistic(counts.sum(axis=0, keepdims=True))
        resampled = statistic(resample(counts)) if units >= FEWEST_UNITS else totals
    figures = []
    for value, column in zip(totals[0], resampled.T, strict=True):
        values = column[~np.isnan(column)]
        bounds = interval(values, units) if len(set(values)) > 1 else None
        figures.append(Figure(float(value), bounds) if units and not np.isnan(value) else Figure())
    return figures


def shares(counts: Iterable[tuple[Hashable, Sequence[int]]], parts: int = 1) -> list[Figure]:
    """Return the share that each part is of the whole. A unit's counts begin with the whole."""
    by_unit: dict[Hashable, list[Sequence[int]]] = defaultdict(list)
    for unit, row in counts:
        by_unit[unit].append(row)
    rows = [list(map(sum, zip(*rows, strict=True))) for rows in by_unit.values()]
    if not (units := sum(bool(row[0]) for row in rows)):
        return [Figure()] * parts
    return _figures(np.array(rows, float), lambda sums: sums[:, 1:] / sums[:, :1], units)


def _by_unit(ratings: Sequence[Ratings]) -> tuple[list[Counter[Row]], dict[Category, int]]:
    """Return the rows of each unit, and a number for each category in them."""
    units: dict[Hashable, Counter[Row]] = defaultdict(Counter)
    for sentence in ratings:
        units[sentence.unit].update(sentence.rows)
    categories = {c for rows in units.values() for row in rows for c in row if c is not None}
    return list(units.values()), {c: number for number, c in enumerate(sorted(categories))}


def _marked_units(ratings: Sequence[Ratings]) -> int:
    return len({sentence.unit for sentence in ratings if sentence.is_marked})


def cohens_kappa(ratings: Sequence[Ratings]) -> Figure:
    """Return Cohen's kappa or, for several pairs, its weighted mean, which has no interval."""
    by_pair = defaultdict(list)
    for sentence in ratings:
        by_pair[sentence.names].append(sentence)
    if len(by_pair) == 1:
        return _kappa_of_pair(ratings)
    kappas = ((_kappa_of_pair(p).value, sum(s.weight for s in p)) for p in by_pair.values())
    known = [(value, weight) for value, weight in kappas if value is not None]
    total = sum(weight for _, weight in known)
    return Figure(sum(value * weight for value, weight in known) / total if total else None)


def _kappa_of_pair(ratings: Sequence[Ratings]) -> Figure:
    units, numbers = _by_unit(ratings)
    size = len(numbers)
    # The cases that agree, and then how often each of the two gives each category
    counts = np.zeros((len(units), 1 + 2 * size))
    for row, rows in zip(counts, units, strict=True):
        for (one, other), count in rows.items():
            if one is not None and other is not None:
                row[0] += count * (one == other)
                row[1 + numbers[one]] += count
                row[1 + size + numbers[other]] += count

    def kappa(sums: Array) -> Array:
        first, second = sums[:, 1 : 1 + size], sums[:, 1 + size :]
        cases = first.sum(axis=1, keepdims=True)
        chance = (first * second).sum(axis=1, keepdims=True) / cases
        return np.asarray((sums[:, :1] - chance) / (cases - chance))

    return _figures(counts, kappa, _marked_units(ratings))[0]


def krippendorffs_alpha(ratings: Sequence[Ratings]) -> Figure:
    """Return nominal alpha, for any number of annotators."""
    units, numbers = _by_unit(ratings)
    # The trace of the coincidence matrix, and then its margin
    counts = np.zeros((len(units), 1 + len(numbers)))
    for row, rows in zip(counts, units, strict=True):
        for categories, count in rows.items():
            given = [category for category in categories if category is not None]
            for category, times in Counter(given).items() if len(given) > 1 else ():
                row[0] += count * times * (times - 1) / (len(given) - 1)
                row[1 + numbers[category]] += count * times

    def alpha(sums: Array) -> Array:
        values = sums[:, 1:].sum(axis=1, keepdims=True)
        expected = (values**2 - (sums[:, 1:] ** 2).sum(axis=1, keepdims=True)) / (values - 1)
        return np.asarray(1 - (values - sums[:, :1]) / expected)

    return _figures(counts, alpha, _marked_units(ratings))[0]
