"""A linear-chain conditional random field, trained with L-BFGS.

Two things adapt it to small training sets. States that have a type or a role in common share part
of their weights. And the loss is softmax-margin (Gimpel and Smith 2010): a path that misses a chunk
has to lose by a wider margin, which offsets the low recall of a model that has seen few chunks.
"""

import numpy as np

from pal import progress
from pal.learning.chain import Lattice, Packing, count_transitions
from pal.learning.features.design import Design
from pal.learning.options import Options
from pal.learning.states import States
from pal.text.corpus import Array

_PRIOR_VARIANCE = 4.0  # of each weight, when c_value is 1
_COST_OF_MISSING = 2.0  # for each chunk token taken as outside; half for another type or role
_FEW_CHUNKS = 100  # beyond this many in the training data, the costs shrink with the square root
_PATIENCE, _TOLERANCE = 10, 0.02  # it stops when so many steps cut the loss by less than this share


def _sharing(states: States) -> Array:
    """A matrix that turns independent parameters into weights which related states share."""
    inside = states.type_of >= 0
    begins, ends = np.isin(states.role_of, ["B", "S"]), np.isin(states.role_of, ["E", "S"])
    roles = np.array([begins, ends, inside & ~begins, inside & ~ends], float)
    same_type = states.type_of[:, None] == states.type_of
    covariance = np.eye(len(states)) / 2 + same_type + roles.T @ roles / 4
    return np.linalg.cholesky(covariance).T


class Objective:
    """The loss and its gradient, as a function of all parameters in one flat array."""

    def __init__(
        self, design: Design, gold: Array, states: States, c: float, dtype: type = np.float32
    ) -> None:
        self.design, self.moves, self.dtype = design, states.moves, dtype
        self.variance = _PRIOR_VARIANCE * c
        self.packing = Packing(design.lengths)
        self.sharing: Array = _sharing(states).astype(dtype)
        self.size = (len(states) + design.width) * len(states)
        self.gold = (np.arange(len(gold)), gold)
        self.gold_transitions = count_transitions(gold, design.lengths, len(states))
        chunks = int(np.count_nonzero(gold[~states.continues[gold]]))
        cost = _COST_OF_MISSING * np.sqrt(_FEW_CHUNKS / max(chunks, _FEW_CHUNKS))
        costs: Array = np.full((len(states), len(states)), cost / 2, dtype)
        costs[0, :], costs[:, 0] = 0, cost
        np.fill_diagonal(costs, 0)
        self.costs = costs[gold]
        # L-BFGS needs fewer steps if parameters are scaled by how sharply the loss curves in them.
        # A rough guess at that is enough, and it does not move the optimum.
        doubt: Array = np.where(gold > 0, 0.02, 0.001).astype(dtype)[:, None]
        curvature = np.vstack([np.full((len(states), 1), doubt.sum() / 10), design.squares(doubt)])
        self.scale: Array = ((curvature + 1 / self.variance) ** -0.35).astype(dtype)

    def scaled(self, parameters: Array) -> Array:
        """A row of transitions for each state, and then a row for each feature."""
        rows: Array = parameters.reshape(len(self.scale), -1).astype(self.dtype) * self.scale
        return rows

    def unpack(self, rows: Array) -> tuple[Array, Array]:
        """The weights and the transitions, from the scaled parameters."""
        states = len(self.sharing)
        return rows[states:] @ self.sharing, rows[:states].astype(np.float64)

    def __call__(self, parameters: Array) -> tuple[float, Array]:
        rows = self.scaled(parameters)
        weights, transitions = self.unpack(rows)
        scores = self.design.scores(weights)
        gold_score = (
            scores[self.gold].sum(dtype=float) + (self.gold_transitions * transitions).sum()
        )
        lattice = Lattice(scores + self.costs, transitions, self.moves, self.packing)
        loss = lattice.log_partition.sum() - gold_score + np.vdot(rows, rows) / 2 / self.variance
        surplus: Array = lattice.marginals.astype(self.dtype, order="C")
        surplus[self.gold] -= 1
        gradient = rows / self.variance
        gradient[: len(transitions)] += lattice.expected_transitions() - self.gold_transitions
        gradient[len(transitions) :] += self.design.gradient(surplus) @ self.sharing.T
        return float(loss), (gradient * self.scale).ravel().astype(np.float64)


def fit(design: Design, gold: Array, states: States, options: Options) -> tuple[Array, Array]:
    from scipy.optimize import OptimizeResult, minimize

    objective = Objective(design, gold, states, options.c_value)
    losses: list[float] = []

    def after_step(intermediate_result: OptimizeResult) -> None:
        losses.append(intermediate_result.fun)
        progress.report(f"Training, step {len(losses)}")
        if len(losses) > _PATIENCE and losses[-1] > (1 - _TOLERANCE) * losses[-1 - _PATIENCE]:
            raise StopIteration

    limits = {"maxiter": options.max_iterations, "maxcor": 6}
    start = np.zeros(objective.size)
    result = minimize(
        objective, start, jac=True, method="L-BFGS-B", callback=after_step, options=limits
    )
    weights, transitions = objective.unpack(objective.scaled(result.x))
    return weights.astype(np.float64), transitions
