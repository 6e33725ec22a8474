"""Exact-match chunk scores, counted as conlleval counts them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pal.text.sentences import Sentence, Span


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


def unjudged(gold: Sentence, predicted: Sentence) -> list[Span]:
    """Return the gold chunks whose exact extent is predicted as a type unknown in the sentence.

    That type may have been split from theirs, so the prediction is neither right nor wrong.
    """
    extents = {span[:2] for span in predicted.spans if span.type in gold.unknown}
    return [span for span in gold.spans if span[:2] in extents and span.type not in gold.unknown]


def comparable(gold: Sentence, predicted: Sentence) -> tuple[set[Span], set[Span]]:
    """Return the gold and predicted chunks, less the unknown, the unjudged and the disputed."""
    wanted = {span for span in gold.spans if span.type not in gold.unknown}
    guessed = {span for span in predicted.spans if span.type not in gold.unknown}
    if gold.disputed:
        guessed = {span for span in guessed if not gold.is_disputed(span)}
    return wanted.difference(unjudged(gold, predicted)), guessed


def score_by_type(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> dict[str, Score]:
    """Score each type on the gold sentences that were checked for it."""
    right: Counter[str] = Counter()
    guessed: Counter[str] = Counter()
    wanted: Counter[str] = Counter()
    for pair in zip(gold, predicted, strict=True):
        truth, guess = comparable(*pair)
        right.update(span.type for span in truth & guess)
        guessed.update(span.type for span in guess)
        wanted.update(span.type for span in truth)
    return {t: Score(right[t], guessed[t], wanted[t]) for t in sorted(guessed + wanted)}


def total(scores: Iterable[Score]) -> Score:
    return Score(*map(sum, zip(*((s.correct, s.predicted, s.gold) for s in scores), strict=True)))


def score(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> Score:
    return total(score_by_type(gold, predicted).values())
