"""L-BFGS (Nocedal and Wright 2006, chapter 7) in the precision of its arguments.

scipy's works in 64 bits and allows for bounds, and took a quarter of the time of training.
"""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from pal import progress
from pal.text.corpus import Array

Function = Callable[[Array], tuple[float, Array]]  # gives a value and its gradient

_HISTORY = 10  # steps that are remembered, at two numbers for each parameter
_PATIENCE = 6
_ENOUGH_DECREASE = 1e-4  # Armijo's condition, as a share of what the slope promises
_TRIALS = 20


class _Step(NamedTuple):
    move: Array
    change: Array  # of the gradient
    curvature: float  # their product


def minimise(
    function: Function, point: Array, steps: int, tolerance: float, patience: int = _PATIENCE
) -> Array:
    """Descend for so many steps, or until the last few cut the value by less than a share."""
    values: list[float] = []
    for value, reached in islice(_descend(function, point), steps):
        values.append(value)
        point = reached
        progress.report(f"Training, step {len(values)}")
        if len(values) > patience and value > (1 - tolerance) * values[-1 - patience]:
            break
    return point


def _descend(function: Function, point: Array) -> Iterator[tuple[float, Array]]:
    """Yield the value and the point after each step, until no step lowers the value.

    A value that is not finite shortens the step.
    """
    value, gradient = function(point)
    steps: deque[_Step] = deque(maxlen=_HISTORY)
    while True:
        move = _direction(gradient, steps)
        for _ in range(_TRIALS):
            if not (slope := float(gradient @ move)) < 0:
                return
            with np.errstate(all="ignore"):
                new_value, new_gradient = function(reached := point + move)
            is_finite = np.isfinite(new_value + float(new_gradient @ move))
            if is_finite and new_value <= value + _ENOUGH_DECREASE * slope:
                break
            # To the bottom of the parabola through both values, within limits.
            bottom = -slope / (2 * (new_value - value - slope)) if is_finite else 0.0
            move *= min(max(bottom, 0.1), 0.5)
        else:
            return
        change = new_gradient - gradient
        if (curvature := float(change @ move)) > 0:
            steps.append(_Step(move, change, curvature))
        point, value, gradient = reached, new_value, new_gradient
        yield value, point


def _direction(gradient: Array, steps: deque[_Step]) -> Array:
    """Return the two-loop recursion's direction or, with no steps, the unit way down."""
    direction: Array = -gradient
    if not steps:
        return direction / max(float(np.linalg.norm(gradient)), 1e-20)
    shares = []
    for step in reversed(steps):
        shares.append(float(step.move @ direction) / step.curvature)
        direction -= shares[-1] * step.change
    direction *= steps[-1].curvature / float(steps[-1].change @ steps[-1].change)
    for step, share in zip(steps, reversed(shares), strict=True):
        direction += (share - float(step.change @ direction) / step.curvature) * step.move
    return direction
