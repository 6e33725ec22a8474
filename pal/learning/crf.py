"""A linear-chain conditional random field, trained with L-BFGS.

Two things adapt it to small training sets. States that have a type or a role in common share part
of their weights. And the loss is softmax-margin (Gimpel and Smith 2010): a path that misses a chunk
has to lose by a wider margin, which offsets the low recall of a model that has seen few chunks.
"""

import numpy as np

from pal import progress
from pal.corpus import Array
from pal.learning.chain import Lattice, Packing, count_transitions
from pal.learning.design import Design
from pal.learning.options import Options
from pal.learning.states import States

_PRIOR_VARIANCE = 4.0  # of each weight, when c_value is 1
_COST_OF_MISSING = 2.0  # for each chunk token taken as outside; half for another type or role
_FEW_CHUNKS = 100  # beyond this many in the training data, the costs shrink with the square root
_TOLERANCE = 1e-4  # training stops when a step improves the loss by less than this share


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

    def unpack(self, parameters: Array) -> tuple[Array, Array]:
        """The weights and the transitions."""
        states = len(self.sharing)
        rows = parameters.reshape(-1, states)
        return rows[states:].astype(self.dtype) @ self.sharing, rows[:states]

    def __call__(self, parameters: Array) -> tuple[float, Array]:
        weights, transitions = self.unpack(parameters)
        scores = self.design.scores(weights)
        gold_score = (
            scores[self.gold].sum(dtype=float) + (self.gold_transitions * transitions).sum()
        )
        lattice = Lattice(scores + self.costs, transitions, self.moves, self.packing)
        loss = (
            lattice.log_partition.sum() - gold_score + parameters @ parameters / 2 / self.variance
        )
        surplus = lattice.marginals
        surplus[self.gold] -= 1
        gradient = parameters / self.variance
        rows = gradient.reshape(-1, len(transitions))
        rows[: len(transitions)] += lattice.expected_transitions() - self.gold_transitions
        rows[len(transitions) :] += (
            self.design.gradient(surplus.astype(self.dtype)) @ self.sharing.T
        )
        return float(loss), gradient


def fit(design: Design, gold: Array, states: States, options: Options) -> tuple[Array, Array]:
    from scipy.optimize import minimize

    objective = Objective(design, gold, states, options.c_value)
    steps = iter(range(1, options.max_iterations + 2))
    result = minimize(
        objective,
        np.zeros(objective.size),
        jac=True,
        method="L-BFGS-B",
        callback=lambda _: progress.report(f"Training, step {next(steps)}"),
        options={"maxiter": options.max_iterations, "maxcor": 6, "ftol": _TOLERANCE},
    )
    weights, transitions = objective.unpack(result.x)
    return weights.astype(np.float64), transitions
