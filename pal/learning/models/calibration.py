"""From a model's probability of a chunk to how often such chunks are right (Platt scaling).

logit(confidence) = slope * logit(probability) + offset + the type's own offset
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from pal.learning.models.lbfgs import minimise
from pal.text.corpus import Array
from pal.text.scores import comparable
from pal.text.sentences import Sentence

Tagged = tuple[Sentence, list[float]]  # with a figure for each chunk

_EDGE = 1e-4  # probabilities nearer to 0 or 1 are not told apart
# The prior's standard deviations, when its spread is 1
_OF_LOG_SLOPE = 0.15
_OF_OFFSET = 0.2
_OF_TYPE = 0.15
_STEPS = 200


def _odds(chances: Sequence[float] | Array) -> Array:
    odds: Array = logit(np.clip(chances, _EDGE, 1 - _EDGE))
    return odds


@dataclass(frozen=True)
class Calibration:
    slope: float
    offset: float
    by_type: dict[str, float] = field(default_factory=dict)

    def __call__(self, chances: Sequence[float] | Array, types: Iterable[str]) -> Array:
        offsets = np.array([self.by_type.get(type_, 0.0) for type_ in types])
        confidences: Array = expit(self.slope * _odds(chances) + self.offset + offsets)
        return confidences


class Prior(NamedTuple):
    """What a kind of model usually needs. It decides while there are few chunks to go by."""

    slope: float = 1.0
    offset: float = 0.0
    spread: float = 8.0


def calibrate(held_out: Iterable[tuple[Sentence, Tagged]], prior: Prior) -> Calibration:
    """Fit a calibration to labelled sentences, each tagged by a model trained without it."""
    rows = []
    for gold, (guess, chances) in held_out:
        wanted, judged = comparable(gold, guess)
        pairs = zip(guess.spans, chances, strict=True)
        rows += [(chance, span.type, span in wanted) for span, chance in pairs if span in judged]
    if not rows:
        return Calibration(prior.slope, prior.offset)
    raw, names, is_right = zip(*rows, strict=True)
    odds, (types, numbers) = _odds(raw), np.unique(names, return_inverse=True)

    def unpack(point: Array) -> tuple[float, float, Array]:
        point = prior.spread * point
        slope = prior.slope * float(np.exp(_OF_LOG_SLOPE * point[0]))
        return slope, prior.offset + _OF_OFFSET * float(point[1]), _OF_TYPE * point[2:]

    def objective(point: Array) -> tuple[float, Array]:
        slope, offset, by_name = unpack(point)
        scores = slope * odds + offset + by_name[numbers]
        loss = np.logaddexp(0, scores).sum() - scores @ np.array(is_right) + point @ point / 2
        errors = expit(scores) - is_right
        shared = _OF_LOG_SLOPE * slope * (errors @ odds), _OF_OFFSET * errors.sum()
        by_point = np.append(shared, _OF_TYPE * np.bincount(numbers, errors))
        return float(loss), point + prior.spread * by_point

    slope, offset, by_name = unpack(minimise(objective, np.zeros(2 + len(types)), _STEPS, 1e-6))
    return Calibration(slope, offset, dict(zip(types.tolist(), by_name.tolist(), strict=True)))
