"""Chunk scores with bootstrap intervals, and the differences behind them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pal.text.corpus import Array
from pal.text.scores import Score, score_by_type
from pal.text.sentences import Sentence, Span

RESAMPLES = 1_000
_MEASURES = ("precision", "recall", "f1")


@dataclass(frozen=True)
class Estimate:
    score: Score
    intervals: dict[str, tuple[float, float]]  # 95%, for each measure

    def as_json(self) -> dict[str, Any]:
        figures = {name: getattr(self.score, name) for name in _MEASURES}
        intervals = {f"{name}_interval": interval for name, interval in self.intervals.items()}
        return figures | intervals | vars(self.score)


@dataclass(frozen=True)
class Assessment:
    overall: Estimate
    by_type: dict[str, Estimate]

    def as_json(self) -> dict[str, Any]:
        types = {name: estimate.as_json() for name, estimate in self.by_type.items()}
        return {"overall": self.overall.as_json(), "types": types}

    def table(self) -> list[list[str]]:
        rows = [["Type", "Chunks", "Precision", "Recall", "F1", "95% interval"]]
        for name, estimate in (*self.by_type.items(), ("overall", self.overall)):
            figures = [f"{100 * getattr(estimate.score, measure):.1f}" for measure in _MEASURES]
            interval = " to ".join(f"{100 * bound:.1f}" for bound in estimate.intervals["f1"])
            rows.append([name, f"{estimate.score.gold:,}", *figures, interval])
        return rows


def assess(
    gold: Sequence[Sentence], predicted: Sequence[Sentence], types: Sequence[str] = ()
) -> Assessment:
    """The intervals come from resampling sentences, with a fixed seed."""
    names = sorted({*types, *score_by_type(gold, predicted)})
    counts = np.zeros((len(gold), len(names), 3))
    for row, truth, guess in zip(counts, gold, predicted, strict=True):
        for name, own in score_by_type([truth], [guess]).items():
            row[names.index(name)] = own.correct, own.predicted, own.gold
    rng, size = np.random.default_rng(0), len(gold)
    draws = (np.bincount(rng.integers(size, size=size), minlength=size) for _ in range(RESAMPLES))
    resampled = np.array([np.tensordot(times, counts, 1) for times in draws])
    by_type = {t: _estimate(counts[:, n], resampled[:, n]) for n, t in enumerate(names)}
    return Assessment(_estimate(counts.sum(axis=1), resampled.sum(axis=1)), by_type)


def _estimate(counts: Array, resampled: Array) -> Estimate:
    scores = [Score(*row) for row in resampled.tolist()]
    bounds = {m: np.quantile([getattr(s, m) for s in scores], [0.025, 0.975]) for m in _MEASURES}
    intervals = {name: (float(low), float(high)) for name, (low, high) in bounds.items()}
    return Estimate(Score(*map(int, counts.sum(axis=0))), intervals)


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
        return in_context(self.first, self.start, self.end), in_context(
            self.second, self.start, self.end
        )


def differences(first: Sequence[Sentence], second: Sequence[Sentence]) -> Iterator[Difference]:
    for number, (one, other) in enumerate(zip(first, second, strict=True)):
        groups: list[list[Span]] = []
        for span in sorted(set(one.spans) ^ set(other.spans)):
            if not groups or not any(map(span.overlaps, groups[-1])):
                groups.append([])
            groups[-1].append(span)
        for group in groups:
            sides = (side.with_spans(set(group) & set(side.spans)) for side in (one, other))
            yield Difference(number, *sides)


def in_context(sentence: Sentence, start: int, end: int, reach: int = 5) -> str:
    """The tokens around a stretch, with chunks written as [back pain](disorder)."""
    words = list(sentence.tokens)
    for span in sentence.spans:
        words[span.start] = "[" + words[span.start]
        words[span.end - 1] += f"]({span.type})"
    before, after = max(start - reach, 0), end + reach
    return " ".join(["…"] * (before > 0) + words[before:after] + ["…"] * (after < len(words)))
