"""How a CRF's weights follow from the flat array of parameters that training moves."""

import numpy as np

from pal.learning.features.design import Design
from pal.learning.states import States
from pal.text.corpus import Array

# In a model with more weights than this, a feature that no chunk token has gets one parameter, for
# outside, and not one for each state. On held-out meddocan documents that costs no F1.
MANY_WEIGHTS = 1_200_000
_OUTSIDE_SCALE = 1.6  # so that such a weight does the work of those that it replaces


def _sharing(states: States) -> Array:
    """Return a matrix that turns independent parameters into weights that related states share."""
    inside = states.type_of >= 0
    begins = np.isin(states.role_of, ["B", "S"])
    ends = np.isin(states.role_of, ["E", "S"])
    roles = np.array([begins, ends, inside & ~begins, inside & ~ends], float)
    same_type = states.type_of[:, None] == states.type_of
    covariance = np.eye(len(states)) / 2 + same_type + roles.T @ roles / 4
    return np.linalg.cholesky(covariance).T


class Layout:
    """The transitions, a row for each `wide` feature, and a number for each `narrow` one.

    L-BFGS needs fewer steps if parameters are scaled by how sharply the loss curves in them. A
    rough guess at that is enough, and it does not move the optimum.
    """

    def __init__(
        self, design: Design, gold: Array, states: States, variance: float, dtype: type
    ) -> None:
        count = len(states)
        self._sharing: Array = _sharing(states).astype(dtype)
        self._shape = (design.width, count)
        in_chunks, outside = design.squares(np.stack([gold > 0, gold == 0], axis=1).astype(dtype)).T
        is_wide = (in_chunks > 0) | (design.width * count <= MANY_WEIGHTS)
        self._wide = slice(None) if is_wide.all() else np.flatnonzero(is_wide)
        self._narrow = np.flatnonzero(~is_wide)
        of_features = 0.02 * in_chunks + 0.001 * outside
        of_steps = np.full(count, np.where(gold > 0, 0.002, 0.0001).sum())
        rows = np.append(of_steps, of_features[self._wide])
        curvature = np.append(rows.repeat(count), of_features[self._narrow])
        self._scale: Array = ((curvature + 1 / variance) ** -0.35).astype(dtype)
        self._stiffness = self._scale**2 / variance
        self._cuts = [count * count, len(rows) * count]
        self.size = len(self._scale)

    def unpack(self, parameters: Array) -> tuple[Array, Array]:
        """Return the weights and the transitions."""
        count = len(self._sharing)
        steps, wide, narrow = np.split(parameters * self._scale, self._cuts)
        weights = wide.reshape(-1, count) @ self._sharing
        if len(narrow):
            weights, rows = np.zeros(self._shape, weights.dtype), weights
            weights[self._wide] = rows
            weights[self._narrow, 0] = _OUTSIDE_SCALE * narrow
        return weights, steps.reshape(count, count).astype(np.float64)

    def pack(self, weights: Array, transitions: Array) -> Array:
        """Invert `unpack`. A narrow feature keeps its lead for outside over the rest."""
        wide = weights[self._wide] @ np.linalg.inv(self._sharing)
        narrow = weights[self._narrow, 0] - weights[self._narrow, 1:].mean(axis=1)
        parts = [transitions.ravel(), wide.ravel(), narrow / _OUTSIDE_SCALE]
        parameters: Array = np.concatenate(parts, dtype=self._scale.dtype) / self._scale
        return parameters

    def pull_back(self, by_weight: Array, by_transition: Array) -> Array:
        """Return the gradient in the parameters, from that in what `unpack` gives."""
        wide = by_weight[self._wide] @ self._sharing.T
        parts = [by_transition.ravel(), wide.ravel(), _OUTSIDE_SCALE * by_weight[self._narrow, 0]]
        gradient: Array = np.concatenate(parts, dtype=by_weight.dtype)
        gradient *= self._scale
        return gradient

    def prior(self, parameters: Array) -> tuple[float, Array]:
        """Return the penalty on large weights, and its gradient."""
        gradient = parameters * self._stiffness
        return float(gradient @ parameters) / 2, gradient
