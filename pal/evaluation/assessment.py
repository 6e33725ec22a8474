"""Chunk scores with bootstrap intervals, and the differences behind them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pal.evaluation.bootstrap import FEWEST_UNITS, interval, resample, wilson_interval
from pal.text.corpus import Array
from pal.text.scores import Score, comparable, score_by_type, unjudged
from pal.text.sentences import Sentence, Span

_MEASURES = ("precision", "recall", "f1")


@dataclass(frozen=True)
class Estimate:
    score: Score
    intervals: dict[str, tuple[float, float]]  # 95%, for each measure that has one
    sentences: int  # that were checked for the type; overall, for any type
    has_score: bool  # false if there is no gold chunk to find

    def as_json(self) -> dict[str, Any]:
        figures = {m: getattr(self.score, m) if self.has_score else None for m in _MEASURES}
        intervals = {f"{m}_interval": self.intervals.get(m) for m in _MEASURES}
        return figures | intervals | vars(self.score) | {"sentences": self.sentences}

    def cells(self) -> list[str]:
        """Return the gold chunks, each measure, and the interval of F1, for a table."""
        figures = [
            f"{100 * getattr(self.score, m):.1f}" if self.has_score else "-" for m in _MEASURES
        ]
        interval = " to ".join(f"{100 * bound:.1f}" for bound in self.intervals.get("f1", ()))
        return [f"{self.score.gold:,}", *figures, interval or "-"]


@dataclass(frozen=True)
class Assessment:
    overall: Estimate
    by_type: dict[str, Estimate]
    unjudged: int  # gold chunks left out, since they were predicted as a type unknown there
    units: int  # that were resampled: the groups, and the sentences that have none
    by_document: bool  # whether any of them is a group

    def as_json(self) -> dict[str, Any]:
        return {
            "overall": self.overall.as_json(),
            "types": {name: result.as_json() for name, result in self.by_type.items()},
            "unjudged": self.unjudged,
            "units": self.units,
            "by_document": self.by_document,
        }

    def table(self) -> list[list[str]]:
        estimates = (*self.by_type.items(), ("overall", self.overall))
        heading = ["Type", "Labelled", "Precision", "Recall", "F1", "95% interval"]
        return [heading, *([name, *result.cells()] for name, result in estimates)]


def assess(
    gold: Sequence[Sentence], predicted: Sequence[Sentence], types: Sequence[str] = ()
) -> Assessment:
    """Return the scores, with intervals from resampling whole groups with a fixed seed."""
    names = sorted({*types, *score_by_type(gold, predicted)})
    counts = _counts_by_unit(gold, predicted, names)
    units, resampled = len(counts), resample(counts)
    unchecked = Counter(type_ for sentence in gold for type_ in sentence.unknown)
    by_type = {
        name: estimate(counts[:, n], resampled[:, n], len(gold) - unchecked[name])
        for n, name in enumerate(names)
    }
    checked = sum(not (names and sentence.unknown.issuperset(names)) for sentence in gold)
    return Assessment(
        overall=estimate(counts.sum(axis=1), resampled.sum(axis=1), checked),
        by_type=by_type,
        unjudged=sum(map(len, map(unjudged, gold, predicted))),
        units=units,
        by_document=any(sentence.group for sentence in gold),
    )


def unit_numbers(sentences: Sequence[Sentence]) -> list[int]:
    """Return the unit that each is resampled with: its group, or else itself."""
    numbers: dict[str | int, int] = {}
    return [numbers.setdefault(s.group or n, len(numbers)) for n, s in enumerate(sentences)]


def _counts_by_unit(
    gold: Sequence[Sentence], predicted: Sequence[Sentence], types: Sequence[str]
) -> Array:
    """Count the correct, predicted and gold chunks, by group or lone sentence and by type."""
    units: dict[int, list[int]] = {}
    for number, unit in enumerate(unit_numbers(gold)):
        units.setdefault(unit, []).append(number)
    counts = np.zeros((len(units), len(types), 3))
    for row, numbers in zip(counts, units.values(), strict=True):
        scores = score_by_type([gold[n] for n in numbers], [predicted[n] for n in numbers])
        for type_, score in scores.items():
            row[types.index(type_)] = score.correct, score.predicted, score.gold
    return counts


def estimate(counts: Array, resampled: Array, sentences: int) -> Estimate:
    """Return an estimate from the three counts of each unit, and of each resample."""
    units, with_gold = int((counts[:, 2] > 0).sum()), resampled[resampled[:, 2] > 0]
    score = Score(*map(int, counts.sum(axis=0)))
    intervals = dict(_intervals(score, with_gold, units)) if units >= FEWEST_UNITS else {}
    return Estimate(score, intervals, sentences, units > 0)


def _intervals(
    score: Score, resampled: Array, units: int
) -> Iterator[tuple[str, tuple[float, float]]]:
    """Yield each measure's interval, widened to Wilson's, as resamples miss unseen errors."""
    scores = [Score(*row) for row in resampled.tolist()]
    samples = {
        "precision": ([s.precision for s in scores if s.predicted], score.predicted),
        "recall": ([s.recall for s in scores if s.gold], score.gold),
        "f1": ([s.f1 for s in scores], score.predicted + score.gold - score.correct),
    }
    for measure, (values, cases) in samples.items():
        if values:
            low, high = wilson_interval(score.correct, cases)
            if measure == "f1":  # from the right ones' share of all that are labelled or predicted
                low, high = 2 * low / (1 + low), 2 * high / (1 + high)
            bounds = interval(values, units)
            yield measure, (min(bounds[0], low), max(bounds[1], high))


@dataclass(frozen=True)
class Difference:
    """One stretch of a sentence that two taggings mark differently."""

    number: int  # of the sentence
    first: Sentence  # with only the spans in that stretch
    second: Sentence

    @property
    def start(self) -> int:
        return min(span.start for span in self.first.spans + self.second.spans)

    @property
    def end(self) -> int:
        return max(span.end for span in self.first.spans + self.second.spans)

    @property
    def kind(self) -> str:
        """How the second tagging departs from the first."""
        if not (self.first.spans and self.second.spans):
            return "missed" if self.first.spans else "spurious"
        edges = [[span[:2] for span in side.spans] for side in (self.first, self.second)]
        return "wrong type" if edges[0] == edges[1] else "wrong boundary"

    def contexts(self) -> tuple[str, str]:
        stretch = (self.start, self.end)
        return in_context(self.first, *stretch), in_context(self.second, *stretch)


def differences(first: Sequence[Sentence], second: Sequence[Sentence]) -> Iterator[Difference]:
    """Yield where the taggings differ, less what the first was not checked for, as scores do."""
    for number, (one, other) in enumerate(zip(first, second, strict=True)):
        wanted, guessed = comparable(one, other)
        groups: list[list[Span]] = []
        for span in sorted(wanted ^ guessed):
            if not groups or not any(map(span.overlaps, groups[-1])):
                groups.append([])
            groups[-1].append(span)
        for group in groups:
            sides = (side.with_spans(set(group) & set(side.spans)) for side in (one, other))
            yield Difference(number, *sides)


def in_context(sentence: Sentence, start: int, end: int, reach: int = 5) -> str:
    """Return the tokens around a stretch, with chunks written as [back pain](disorder)."""
    words = list(sentence.tokens)
    for span in sentence.spans:
        words[span.start] = "[" + words[span.start]
        words[span.end - 1] += f"]({span.type})"
    before = max(start - reach, 0)
    after = end + reach
    return " ".join(["…"] * (before > 0) + words[before:after] + ["…"] * (after < len(words)))
