"""Exact-match chunk scores, counted as conlleval counts them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pal.text.sentences import Sentence


@dataclass(frozen=True)
class Score:
    """Counts of chunks. A ratio with nothing to divide by is 0."""

    correct: int = 0
    predicted: int = 0
    gold: int = 0

    @property
    def precision(self) -> float:
        return self.correct / max(self.predicted, 1)

    @property
    def recall(self) -> float:
        return self.correct / max(self.gold, 1)

    @property
    def f1(self) -> float:
        return 2 * self.correct / max(self.predicted + self.gold, 1)


def score_by_type(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> dict[str, Score]:
    right: Counter[str] = Counter()
    guessed: Counter[str] = Counter()
    wanted: Counter[str] = Counter()
    for truth, guess in zip(gold, predicted, strict=True):
        right.update(span.type for span in set(truth.spans) & set(guess.spans))
        guessed.update(span.type for span in guess.spans)
        wanted.update(span.type for span in truth.spans)
    return {t: Score(right[t], guessed[t], wanted[t]) for t in sorted(guessed + wanted)}


def total(scores: Iterable[Score]) -> Score:
    return Score(*map(sum, zip(*((s.correct, s.predicted, s.gold) for s in scores), strict=True)))


def score(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> Score:
    return total(score_by_type(gold, predicted).values())
