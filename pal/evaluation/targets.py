"""About how much more reading, and how large a sample, it takes to show a recall."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq, nnls

from pal.evaluation.bounds import Evidence, chances_of, gamma_bound, weights_of
from pal.text.corpus import Array

_SIZES = (100, 200, 300, 400, 600, 800, 1_000, 1_500, 2_000, 3_000, 5_000, 10_000, 30_000)
_SHARES = np.append(0, np.geomspace(0.002, 1, 60)[:-1])  # of the unread sentences
_SENTENCES_WEIGHED = 10_000  # of more, an even selection stands for all
_MARGIN = 0.84  # standard errors, so that four samples in five would do
_OVERHEAD = 8  # what it costs to take in a sentence, in tokens


class Unread(NamedTuple):
    """Distinct sentences."""

    doubts: Array
    lengths: Array
    copies: Array


class Plan(NamedTuple):
    sentences: int  # to read first, the most doubtful
    tokens: int  # of those
    sample: int


def plan_for(
    target: float, evidence: Evidence, sample: Unread, left: Unread, risk: float, earlier: int = 0
) -> Plan:
    """Return the plan that shows the target recall with the fewest sentences in all.

    With no reading, it adds to an `earlier` sample. It expects misses where the sample had them, by
    doubt and length, and no gain from retraining.
    """
    count = len(left.doubts)
    best = Plan(0, 0, count)  # a sample of everything leaves no doubt
    order = np.argsort(-left.doubts * left.copies / (left.lengths + _OVERHEAD), kind="stable")
    weighed = order[:: -(-count // _SENTENCES_WEIGHED) or 1]
    rates = _rates(evidence, sample, left)[weighed]
    doubts, lengths, copies = (sentence[weighed] for sentence in left)
    scale, errors = count / max(len(weighed), 1), evidence.errors()
    # Misses often come several in a sentence.
    clumping = max(evidence.missed @ evidence.missed / max(evidence.missed.sum(), 1), 1)

    def chances_in(read: int, size: int) -> Array:
        weights = weights_of(doubts[read:], copies[read:])
        time = brentq(lambda t: scale * chances_of(weights, t).sum() - size, 0, 100, rtol=1e-3)
        return chances_of(weights, time)

    def bound(read: int, size: int, whole: int) -> float:
        """Predict the recall's bound, if `size` of the `whole` sample are new and corrected."""
        chances, times = chances_in(read, whole), copies[read:]
        new = chances if size == whole else chances_in(read, size)
        unseen = scale * times * rates[read:] * (1 - new)
        variance = clumping * float(unseen @ (times / chances))
        hoped = float(unseen.sum()) + _MARGIN * variance**0.5
        most = gamma_bound(hoped, variance, float((times / chances).max()), risk)
        share = float(unseen.sum()) / errors.missed if errors.missed else 1
        right = evidence.chunks + (1 - share) * errors.missed - share * errors.spurious
        return right / (right + most)

    for read in np.unique((_SHARES * len(weighed)).astype(int)).tolist():
        sentences = round(scale * read)
        for size in _SIZES:
            if sentences + size >= best.sentences + best.sample:
                break
            whole = size + earlier * (not read)
            if whole < count - sentences - 1 and bound(read, size, whole) >= target:
                best = Plan(sentences, round(scale * lengths[:read].sum()), size)
    return best


def _rates(evidence: Evidence, sample: Unread, left: Unread) -> Array:
    """Return the misses to expect in a copy of each sentence, scaled to the audit's total."""
    roots = np.sqrt(evidence.chances**-1 / (sample.doubts + sample.doubts.mean() + 1e-9))
    design = np.stack([sample.doubts, sample.lengths], axis=1)
    by_doubt, by_length = nnls(design * roots[:, None], evidence.missed * roots)[0]
    rates: Array = by_doubt * left.doubts + (by_length + 1e-12) * left.lengths
    return rates * evidence.errors().missed / max(float(rates @ left.copies), 1e-300)
