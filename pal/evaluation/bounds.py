"""What a random sample of the predicted sentences says about all of them.

Sentences are drawn one by one with chances in proportion to their weights: each gets a random
waiting time, and the first to come are taken. Given the time at which drawing stops, their chances
are independent, and a sum over the sample, each divided by its chance, estimates the sum over all
(Horvitz-Thompson). The bound on such a sum is the gamma bound of Fay and Feuer (1997), which adds
one more sentence of the largest weight, and so also holds when the sample has few errors or none.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv

from pal.text.corpus import Array

# A model is often sure and wrong, so no sentence counts as having less than this share of the mean
# doubt. Chosen on the first halves of the corpora's training files.
_LEAST_DOUBT = 0.7


def risk_of(look: int) -> float:
    """Return the chance that the bounds of the first, second or a later sample may be wrong.

    All add up to 5%, so a bound holds at 95% even if it is the best of many.
    """
    return 0.04 if look == 1 else 0.01 / (look * (look - 1))


def weights_of(doubts: Array, copies: Array) -> Array:
    """Return each distinct sentence's weight, which is more if it is doubtful or repeated."""
    mean = doubts.mean() if doubts.any() else 1
    weights: Array = copies * np.sqrt(np.maximum(doubts / mean, _LEAST_DOUBT))
    return weights


def draw(weights: Array, uniforms: Array, size: int) -> tuple[Array, float | None]:
    """Return `size` positions drawn by weight, and the draw's time, or None if it took all.

    `uniforms` are from 0 to 1. A second draw, from the rest, adds its time to the first's.
    """
    able = np.flatnonzero(weights > 0)
    if size >= len(able):
        return able, None
    times = -np.log1p(-uniforms[able]) / weights[able]
    order = np.argpartition(times, size)
    return able[order[:size]], float(times[order[size]])


def chances_of(weights: Array, time: float | None) -> Array:
    chances: Array = (weights > 0).astype(float) if time is None else -np.expm1(-weights * time)
    return chances


class Errors(NamedTuple):
    """A chunk with a wrong edge or type is one of each."""

    missed: float = 0.0
    spurious: float = 0.0


NO_ERRORS = Errors()


class Figure(NamedTuple):
    estimate: float
    low: float


@dataclass(frozen=True)
class Evidence:
    """About a corpus, for one type or for all. Arrays have an item for each sampled sentence."""

    chunks: int  # in the corpus, read and predicted
    predicted: int  # those of them that may be wrong
    chances: Array
    copies: Array
    missed: Array  # in one copy
    spurious: Array  # below 0 where more is right than the chunks account for
    heaviest: float  # what one more error might count for, in a sentence that was not drawn
    known: Errors = NO_ERRORS  # that are still in the corpus, and no part of what is estimated
    corrected: Errors = NO_ERRORS  # since, in sentences that were not drawn
    # The document or group of each, if those were drawn whole
    clusters: Array = field(default_factory=lambda: np.zeros(0, int))

    def plus(self, other: "Evidence") -> "Evidence":
        """Return the evidence about two parts of a corpus together."""
        return Evidence(
            self.chunks + other.chunks,
            self.predicted + other.predicted,
            np.append(self.chances, other.chances),
            np.append(self.copies, other.copies),
            np.append(self.missed, other.missed),
            np.append(self.spurious, other.spurious),
            max(self.heaviest, other.heaviest),
            Errors(*np.add(self.known, other.known).tolist()),
            Errors(*np.add(self.corrected, other.corrected).tolist()),
            np.append(self.clusters, other.clusters),
        )

    @classmethod
    def of_read(cls, chunks: int, known: Errors = NO_ERRORS) -> "Evidence":
        """Return the evidence about text that people have read, which needs no sample."""
        none = np.zeros(0)
        return cls(chunks, max(int(known.spurious), 0), none, none, none, none, 0, known)

    def _estimate(self, errors: Array) -> float:
        """Estimate the sum of these errors over the sentences that were not drawn."""
        return float(errors @ (self.copies * (1 / self.chances - 1)))

    def errors(self) -> Errors:
        """Estimate what is wrong in the corpus."""
        missed = max(self._estimate(self.missed) - self.corrected.missed, 0)
        spurious = max(self._estimate(self.spurious) - self.corrected.spurious, 0)
        spurious = min(spurious + self.known.spurious, self.predicted)
        return Errors(missed + self.known.missed, spurious)

    def most(self, of_missed: float, of_spurious: float, risk: float) -> float:
        """Return an upper bound on the corpus's errors, each kind times its factor."""
        errors = np.maximum(of_missed * self.missed + of_spurious * self.spurious, 0)
        unseen = of_missed * self.heaviest + of_spurious * min(self.heaviest, self.predicted)
        deviations = errors * self.copies / self.chances * np.sqrt(1 - self.chances)
        if len(self.clusters):  # an unseen document may have one error more than the worst seen
            deviations, sums = (np.bincount(self.clusters, x) for x in (deviations, errors))
            unseen *= float(sums.max()) + 1
        variance = float(deviations @ deviations)
        most = gamma_bound(self._estimate(errors), variance, unseen, risk)
        corrected, known = (
            of_missed * part.missed + of_spurious * part.spurious
            for part in (self.corrected, self.known)
        )
        # More may be corrected than the bound allowed for, and that is no sign that none are left.
        return max(most - corrected, gamma_bound(0, 0, unseen, risk)) + known

    def precision(self, risk: float) -> Figure | None:
        """Return the corpus's precision, or None if it has no chunk."""
        if not self.chunks:
            return None
        wrong = self.errors().spurious
        most = min(max(self.most(0, 1, risk), wrong), self.predicted)
        return Figure(1 - wrong / self.chunks, 1 - most / self.chunks)

    def recall(self, risk: float) -> Figure | None:
        """Return the corpus's recall, or None if no right chunk is known, found or missed.

        Recall is at least r if r * missed + (1 - r) * spurious <= (1 - r) * chunks. That is one sum
        to bound, which allows for how the two kinds of error go together.
        """
        missed, spurious = self.errors()
        if not (right := self.chunks - spurious) + missed:
            return None

        def spare(recall: float) -> float:
            return (1 - recall) * self.chunks - self.most(recall, 1 - recall, risk)

        estimate = right / (right + missed)
        if spare(estimate) >= 0:
            return Figure(estimate, estimate)
        from scipy.optimize import brentq  # slow to import, and tagging does without it

        return Figure(estimate, brentq(spare, 0, estimate, xtol=1e-7) if spare(0) > 0 else 0.0)


def undrawn_rows(chances: Array, drawn: Array) -> Array:
    """Return whether each row could have been drawn and was not, and so is to be estimated."""
    undrawn: Array = chances > 0
    undrawn[drawn] = False
    return undrawn


@dataclass(frozen=True, eq=False)
class Sampled:
    """Distinct sentences with predictions, of which some have been drawn."""

    copies: Array  # at the draw
    left: Array  # the copies that are still exported with their predictions
    chances: Array  # 0 for one that could not be drawn
    rows: Array  # of the sample
    clusters: Array = field(default_factory=lambda: np.zeros(0, int))  # as `Evidence` has them

    @cached_property
    def undrawn(self) -> Array:
        return undrawn_rows(self.chances, self.rows)

    @cached_property
    def unreachable(self) -> Array:
        return np.flatnonzero((self.chances == 0) & (self.left > 0))

    def evidence(
        self, errors: Array, worst: Array, corrected: Errors = NO_ERRORS, is_clumped: bool = False
    ) -> Evidence:
        """Build evidence from the sample's missed and spurious `errors`, and each row's `worst`.

        A list may have one wrong value, code or relation for each item. So if errors come clumped,
        the bound allows for a further sentence with as many as stand beside a typical prediction.
        """
        rows, left, undrawn = self.rows, self.left, self.undrawn
        known = left[rows] @ errors + left[self.unreachable] @ worst[self.unreachable]
        predicted = int(left @ worst[:, 1])
        is_left = bool(left[undrawn].any())  # or else there is nothing to estimate
        heaviest = (self.copies[undrawn] / self.chances[undrawn]).max(initial=0)
        if is_clumped and predicted:
            heaviest *= left @ worst[:, 1] ** 2 / predicted
        return Evidence(
            chunks=predicted,
            predicted=predicted,
            chances=self.chances[rows],
            copies=self.copies[rows] * is_left,
            missed=errors[:, 0],
            spurious=errors[:, 1],
            heaviest=float(heaviest) * is_left,
            known=Errors(*known.tolist()),
            corrected=corrected if is_left else NO_ERRORS,
            clusters=self.clusters,
        )


def gamma_bound(estimate: float, variance: float, unseen: float, risk: float) -> float:
    """Bound a sum of what is never negative. `unseen` is what one more observation might add."""
    if not unseen:
        return estimate
    mean, variance = estimate + unseen, variance + unseen**2
    return float(gammaincinv(mean**2 / variance, 1 - risk)) * variance / mean
