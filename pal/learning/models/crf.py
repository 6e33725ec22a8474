"""A linear-chain conditional random field, trained with L-BFGS.

Two things adapt it to small training sets. States that have a type or a role in common share part
of their weights. And the loss is softmax-margin (Gimpel and Smith 2010): a path that misses a chunk
has to lose by a wider margin, which offsets the low recall of a model that has seen few chunks.

Where nobody has looked for a type, many paths fit the labels, and a sentence's loss is

    log (sum over all paths of exp(score + cost)) - log (sum over those that fit of exp(score))

With one path that fits, the second term is that path's score, and no second lattice is needed.
"""

from collections.abc import Iterator

import numpy as np

from pal import progress
from pal.learning.chain import Lattice, Packing, count_transitions
from pal.learning.features.design import Design
from pal.learning.options import Options
from pal.learning.states import States
from pal.text.corpus import Array, ranges, runs_of, starts_of

_PRIOR_VARIANCE = 4.0  # of each weight, when c_value is 1
_COST_OF_MISSING = 2.0  # for each chunk token taken as outside; half for another type or role
_FEW_CHUNKS = 100  # beyond this many in the training data, the costs shrink with the square root
# Training stops when so many steps cut the loss by less than this share.
_PATIENCE = 10
_TOLERANCE = 0.02
# The loss is not convex where types are unknown: a model that starts from nothing uses their states
# for whatever the others fit badly. So it first learns from the fully checked sentences, and they
# go on counting for more. Both figures were chosen on held-out training text of three corpora.
_WARM_UP_STEPS = 30
PARTIAL_WEIGHT = 0.5
# The steps that L-BFGS remembers take 16 bytes for each parameter, so a large model keeps fewer.
_HISTORY = 6
_SHORT_HISTORY = 3
_MANY_PARAMETERS = 1_200_000
CELLS_IN_BLOCK = 300_000  # tokens times states, which bounds the memory of a lattice


def _sharing(states: States) -> Array:
    """A matrix that turns independent parameters into weights which related states share."""
    inside = states.type_of >= 0
    begins = np.isin(states.role_of, ["B", "S"])
    ends = np.isin(states.role_of, ["E", "S"])
    roles = np.array([begins, ends, inside & ~begins, inside & ~ends], float)
    same_type = states.type_of[:, None] == states.type_of
    covariance = np.eye(len(states)) / 2 + same_type + roles.T @ roles / 4
    return np.linalg.cholesky(covariance).T


def _costs(gold: Array, unchecked: Array, states: States) -> Array:
    """(gold state, other state). Nothing costs on an unmarked token, so no path that fits does.

    A type's costs shrink with the chunks of only those sentences that were checked for it.
    """
    begins = (gold > 0) & ~states.continues[gold]
    chunks = np.count_nonzero(~unchecked[begins], axis=0)
    cost = _COST_OF_MISSING * np.sqrt(_FEW_CHUNKS / np.maximum(chunks, _FEW_CHUNKS))
    shares = np.where(states.type_of < 0, 1, 0.5)
    costs = np.outer(cost[states.type_of], shares)
    costs[0] = 0
    np.fill_diagonal(costs, 0)
    return costs


class _Block:
    """Sentences that are all fully checked, or all not. One block at a time has its lattices."""

    def __init__(self, lengths: Array, gold: Array, unknown: Array, states: States) -> None:
        self.gold = gold.astype(np.int16)
        self.moves = states.moves
        self.packing = Packing(lengths)
        self.gold_transitions = count_transitions(gold, lengths, len(states))
        self.permitted = states.permitted(gold, unknown) if unknown.any() else None

    def loss(self, scores: Array, transitions: Array, costs: Array) -> tuple[float, Array, Array]:
        """The loss, its gradient in the scores, and its gradient in the transitions."""
        with_costs = scores + costs.take(self.gold, axis=0)
        every = Lattice(with_costs, transitions, self.moves, self.packing)
        by_score: Array = every.marginals.astype(scores.dtype, order="C")
        if self.permitted is None:
            cells = (np.arange(len(scores)), self.gold)
            counts = self.gold_transitions
            fit = scores[cells].sum(dtype=float) + (counts * transitions).sum()
            by_score[cells] -= 1
        else:
            masked = np.where(self.permitted, scores, -np.inf)
            fitting = Lattice(masked, transitions, self.moves, self.packing)
            counts = fitting.expected_transitions()
            fit = fitting.log_partition.sum()
            by_score -= fitting.marginals
        return every.log_partition.sum() - fit, by_score, every.expected_transitions() - counts


def _blocks(
    sentences: Array, lengths: Array, gold: Array, unknown: Array, states: States
) -> Iterator[tuple[Array, _Block]]:
    """The sentences at these positions in blocks, each with the positions of its tokens.

    Sentences of one length share a block, since a lattice takes as many steps as its longest.
    """
    starts = starts_of(lengths)
    by_length = sentences[np.argsort(lengths[sentences], kind="stable")]
    for first, end in runs_of(starts_of(lengths[by_length]), max(CELLS_IN_BLOCK // len(states), 1)):
        own = np.sort(by_length[first:end])
        tokens = ranges(starts[own], lengths[own])
        yield tokens.astype(np.int32), _Block(lengths[own], gold[tokens], unknown[tokens], states)


class Objective:
    """The loss and its gradient, as a function of all parameters in one flat array."""

    def __init__(
        self,
        design: Design,
        gold: Array,
        states: States,
        c: float,
        dtype: type = np.float32,
        unknown: Array | None = None,
    ) -> None:
        self.design = design
        self.dtype = dtype
        self.variance = _PRIOR_VARIANCE * c
        self.sharing: Array = _sharing(states).astype(dtype)
        self.size = (len(states) + design.width) * len(states)
        if unknown is None:
            unknown = np.zeros((len(gold), len(states.types)), bool)
        unchecked = np.logical_or.reduceat(unknown, starts_of(design.lengths)[:-1])  # by sentence
        self.costs: Array = _costs(gold, unchecked.repeat(design.lengths, 0), states).astype(dtype)
        is_partial = unchecked.any(axis=1)
        self.checked, self.partial = (
            list(_blocks(np.flatnonzero(chosen), design.lengths, gold, unknown, states))
            for chosen in (~is_partial, is_partial)
        )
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

    def __call__(
        self, parameters: Array, partial_weight: float = PARTIAL_WEIGHT
    ) -> tuple[float, Array]:
        rows = self.scaled(parameters)
        weights, transitions = self.unpack(rows)
        per_token = self.design.scores(weights)  # each block's scores give way to their gradient
        gradient = rows / self.variance
        loss = 0.0
        for weight, blocks in ((1, self.checked), (partial_weight, self.partial)):
            for tokens, block in blocks:
                if not weight:
                    per_token[tokens] = 0
                    continue
                scores = per_token.take(tokens, axis=0)
                own, by_score, by_transition = block.loss(scores, transitions, self.costs)
                loss += weight * own
                per_token[tokens] = weight * by_score
                gradient[: len(transitions)] += weight * by_transition
        loss += np.vdot(rows, rows) / 2 / self.variance
        gradient[len(transitions) :] += self.design.gradient(per_token) @ self.sharing.T
        gradient *= self.scale
        return float(loss), gradient.ravel().astype(np.float64)


def fit(
    design: Design, gold: Array, states: States, options: Options, unknown: Array
) -> tuple[Array, Array]:
    from scipy.optimize import OptimizeResult, minimize

    objective = Objective(design, gold, states, options.c_value, unknown=unknown)
    history = _HISTORY if objective.size < _MANY_PARAMETERS else _SHORT_HISTORY
    losses: list[float] = []

    def after_step(intermediate_result: OptimizeResult) -> None:
        losses.append(intermediate_result.fun)
        progress.report(f"Training, step {len(losses)}")
        if len(losses) > _PATIENCE and losses[-1] > (1 - _TOLERANCE) * losses[-1 - _PATIENCE]:
            raise StopIteration

    def descend(start: Array, partial_weight: float, steps: int) -> Array:
        losses.clear()
        limits = {"maxiter": min(steps, options.max_iterations), "maxcor": history}
        method = {"jac": True, "method": "L-BFGS-B", "callback": after_step, "options": limits}
        reached: Array = minimize(objective, start, (partial_weight,), **method).x
        return reached

    parameters = np.zeros(objective.size)
    if objective.partial:
        parameters = descend(parameters, 0, _WARM_UP_STEPS)
    parameters = descend(parameters, PARTIAL_WEIGHT, options.max_iterations)
    weights, transitions = objective.unpack(objective.scaled(parameters))
    return weights.astype(np.float64), transitions
