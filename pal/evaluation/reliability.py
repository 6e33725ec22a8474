"""How well annotators agree: chunk F1, Cohen's kappa and Krippendorff's alpha.

Marks and tokens are counted in characters, so versions compare however they are cut.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from pal.evaluation.bootstrap import FEWEST_UNITS, interval, resample
from pal.text.corpus import Array
from pal.text.sentences import Span

Tag = tuple[str, bool]  # a type, and whether the chunk begins at this token
_OUTSIDE: Tag = "", False


class Figure(NamedTuple):
    value: float | None = None  # None where there is nothing to agree or disagree on
    interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class Reading:
    """One annotator's version of a sentence."""

    annotator: str
    marks: tuple[Span, ...]  # in order. One that crosses a sentence break reaches beyond it.
    types: frozenset[str]  # that were looked for
    unread: tuple[tuple[int, int], ...] = ()

    def has_read(self, start: int, end: int) -> bool:
        return all(end <= a or b <= start for a, b in self.unread)

    def tag(self, start: int, types: frozenset[str]) -> Tag:
        mark = next((m for m in self.marks if m.start <= start < m.end and m.type in types), None)
        return (mark.type, mark.start == start) if mark else _OUTSIDE


@dataclass(frozen=True)
class Item:
    """A sentence with two or more versions. They are compared in the types that all looked for."""

    unit: Hashable  # its document or group, or else itself
    edges: tuple[int, ...]  # where its tokens begin, and where the last ends
    readings: tuple[Reading, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(reading.annotator for reading in self.readings)

    @cached_property
    def types(self) -> frozenset[str]:
        return frozenset.intersection(*(reading.types for reading in self.readings))

    @cached_property
    def pairs(self) -> list["Item"]:
        ordered = sorted(self.readings, key=lambda reading: reading.annotator)
        return [Item(self.unit, self.edges, two) for two in combinations(ordered, 2)]

    @cached_property
    def tags(self) -> Counter[tuple[Tag | None, ...]]:
        """How many tokens have each row of tags. A token is cut where anyone's mark cuts it."""
        cuts = {edge for own in self.readings for mark in own.marks for edge in mark[:2]}
        edges = sorted({*self.edges, *(cut for cut in cuts if 0 < cut < self.edges[-1])})
        return Counter(
            tuple(r.tag(a, self.types) if r.has_read(a, b) else None for r in self.readings)
            for a, b in (pairwise(edges) if self.types else ())
        )

    @cached_property
    def chunks(self) -> list[list[Span]]:
        """Of each version, where all have read."""
        return [
            [
                mark
                for mark in reading.marks
                if mark.type in self.types
                and all(own.has_read(mark.start, mark.end) for own in self.readings)
            ]
            for reading in self.readings
        ]

    @cached_property
    def matches(self) -> dict[str, tuple[int, int, int]]:
        """For a pair, by type: the chunks of both together, and the exact and overlapping matches.

        A chunk that crosses a sentence break counts where it begins.
        """
        found = {}
        for type_ in {mark.type for own in self.chunks for mark in own}:
            one, other = ([m for m in own if m.type == type_] for own in self.chunks)
            begun = [{mark for mark in own if mark.start >= 0} for own in (one, other)]
            near = sum(a.start >= 0 and b.start >= 0 for a, b in _paired(one, other))
            found[type_] = len(begun[0]) + len(begun[1]), len(begun[0] & begun[1]), near
        return found


def _paired(one: Sequence[Span], other: Sequence[Span]) -> Iterator[tuple[Span, Span]]:
    """As many overlapping pairs as there can be, with no chunk in two."""
    i = j = 0
    while i < len(one) and j < len(other):
        if one[i].overlaps(other[j]):
            yield one[i], other[j]
            i, j = i + 1, j + 1
        elif one[i].end <= other[j].start:
            i += 1
        else:
            j += 1


def pairs_of(items: Iterable[Item]) -> list[Item]:
    return [pair for item in items for pair in item.pairs]


def _figure(rows: Iterable[Array], statistic: Callable[[Array], Array], units: int) -> Figure:
    """From each unit's counts. So many `units` have a chunk.

    If every resample gives the same value, that shows too little data, and not certainty.
    """
    if not units:
        return Figure()
    counts = np.array(list(rows), float)
    with np.errstate(invalid="ignore", divide="ignore"):
        (value,) = statistic(counts.sum(axis=0, keepdims=True))
        values = statistic(resample(counts)) if units >= FEWEST_UNITS else np.empty(0)
    if np.isnan(value):
        return Figure()
    values = values[~np.isnan(values)]
    return Figure(float(value), interval(values, units) if len(set(values)) > 1 else None)


def _units_with_chunks(items: Iterable[Item]) -> int:
    return len({item.unit for item in items if any(item.chunks)})


class ChunkAgreement(NamedTuple):
    chunks: int  # of both sides together
    exact: Figure
    overlapping: Figure


def chunk_f1(pairs: Iterable[Item], type_: str | None = None) -> ChunkAgreement:
    """Twice the matches over the chunks of both sides, summed over all the pairs."""
    units: dict[Hashable, Array] = defaultdict(lambda: np.zeros(3))
    for pair in pairs:
        row = units[pair.unit]
        for name, counts in pair.matches.items():
            if type_ in (None, name):
                row += counts
    rows = list(units.values())
    count = sum(bool(row[0]) for row in rows)
    exact = _figure(rows, lambda sums: 2 * sums[:, 1] / sums[:, 0], count)
    overlapping = _figure(rows, lambda sums: 2 * sums[:, 2] / sums[:, 0], count)
    return ChunkAgreement(int(sum(row[0] for row in rows)), exact, overlapping)


def _numbered_tags(items: Sequence[Item]) -> dict[Tag, int]:
    tags = {tag for item in items for row in item.tags for tag in row if tag}
    return {tag: number for number, tag in enumerate(sorted(tags))}


def cohens_kappa(pairs: Sequence[Item]) -> Figure:
    """Of the same two annotators throughout, on the IOB2 tags of tokens."""
    numbers = _numbered_tags(pairs)
    size = len(numbers)
    # The tokens that agree, and then how often each of the two gives each tag
    units: dict[Hashable, Array] = defaultdict(lambda: np.zeros(1 + 2 * size))
    for pair in pairs:
        row = units[pair.unit]
        for (one, other), count in pair.tags.items():
            if one and other:
                row[0] += count * (one == other)
                row[[1 + numbers[one], 1 + size + numbers[other]]] += count

    def kappa(sums: Array) -> Array:
        first, second = sums[:, 1 : 1 + size], sums[:, 1 + size :]
        tokens = first.sum(axis=1)
        chance = (first * second).sum(axis=1) / tokens
        found: Array = (sums[:, 0] - chance) / (tokens - chance)
        return found

    return _figure(units.values(), kappa, _units_with_chunks(pairs))


def krippendorffs_alpha(items: Sequence[Item]) -> Figure:
    """Nominal, on the IOB2 tags of tokens, for any number of annotators."""
    numbers = _numbered_tags(items)
    # The trace of the coincidence matrix, and then its margin
    units: dict[Hashable, Array] = defaultdict(lambda: np.zeros(1 + len(numbers)))
    for item in items:
        row = units[item.unit]
        for tags, count in item.tags.items():
            given = Counter(filter(None, tags))
            for tag, times in given.items() if given.total() > 1 else ():
                row[0] += count * times * (times - 1) / (given.total() - 1)
                row[1 + numbers[tag]] += count * times

    def alpha(sums: Array) -> Array:
        values = sums[:, 1:].sum(axis=1)
        expected = (values**2 - (sums[:, 1:] ** 2).sum(axis=1)) / (values - 1)
        found: Array = 1 - (values - sums[:, 0]) / expected
        return found

    return _figure(units.values(), alpha, _units_with_chunks(items))


class Disagreements(NamedTuple):
    confused: Counter[tuple[str, str]]  # two types on the same place
    edges: Counter[str]  # by type: the same type, but not the same stretch
    missed: Counter[str]  # by type: marked by one, where the other has nothing


def disagreements(pairs: Iterable[Item]) -> Disagreements:
    found = Disagreements(Counter(), Counter(), Counter())
    for pair in pairs:
        first, second = pair.chunks
        one, other = [m for m in first if m not in second], [m for m in second if m not in first]
        for a, b in _paired(one, other):
            if max(a.start, b.start) < 0:
                continue
            if a.type == b.type:
                found.edges[a.type] += 1
            else:
                found.confused[min(a.type, b.type), max(a.type, b.type)] += 1
        for own, rest in ((one, other), (other, one)):
            found.missed.update(
                m.type for m in own if m.start >= 0 and not any(map(m.overlaps, rest))
            )
    return found
