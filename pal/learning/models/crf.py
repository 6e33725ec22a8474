"""A linear-chain conditional random field, trained with L-BFGS.

Two things adapt it to small training sets. States that have a type or a role in common share part
of their weights. And the loss is softmax-margin (Gimpel and Smith 2010): a path that misses a chunk
has to lose by a wider margin, which offsets the low recall of a model that has seen few chunks.

Where nobody has looked for a type, many paths fit the labels, and a sentence's loss is

    log (sum over all paths of exp(score + cost)) - log (sum over those that fit of exp(score))

With one path that fits, the second term is that path's score, and no second lattice is needed.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from pal.learning.chain import Packing, Sums, count_transitions
from pal.learning.features.design import Design
from pal.learning.models.layout import Layout
from pal.learning.models.lbfgs import minimise
from pal.learning.options import Options
from pal.learning.states import States
from pal.text.corpus import Array, ranges, runs_of, starts_of

_PRIOR_VARIANCE = 4.0  # of each weight, when c_value is 1
_COST_OF_MISSING = 2.0  # for each chunk token taken as outside; half for another type or role
_COST_WHEN_TAUGHT = 1.0  # the same, where another model stands in for labels
_FEW_CHUNKS = 100  # beyond this many in the training data, the costs shrink with the square root
# Training stops when a few steps cut the loss by less than this share. By then F1 has levelled.
_TOLERANCE = 0.03
_FEW_STEPS = 3  # when it resumes, as the next retraining goes on from there
# The loss is not convex where types are unknown: a model that starts from nothing uses their states
# for whatever the others fit badly. So it first learns from the fully checked sentences, and they
# go on counting for more. Both figures were chosen on held-out training text of three corpora.
_WARM_UP_STEPS = 30
PARTIAL_WEIGHT = 0.5
CELLS_IN_BLOCK = 300_000  # tokens times states, which bounds the memory of a lattice


def _costs(gold: Array, unchecked: Array, states: States) -> Array:
    """Return (gold state, other state) costs: 0 on unmarked tokens, so on any path that fits.

    A type's costs shrink with the chunks of only those sentences that were checked for it.
    """
    begins = (gold > 0) & ~states.continues[gold]
    chunks = np.count_nonzero(~unchecked[begins], axis=0)
    shrinking = np.sqrt(_FEW_CHUNKS / np.maximum(chunks, _FEW_CHUNKS))
    return costs_of(_COST_OF_MISSING * shrinking, states)


def costs_of(missing: Array, states: States) -> Array:
    """Return (gold state, other state) costs, from that of missing a token of each type."""
    costs = np.outer(missing[states.type_of], np.where(states.type_of < 0, 1, 0.5))
    costs[0] = 0
    np.fill_diagonal(costs, 0)
    return costs


class Block:
    """Sentences and their labels, in packed order. If all are fully checked, one path fits."""

    def __init__(
        self, tokens: Array, lengths: Array, gold: Array, unknown: Array, states: States
    ) -> None:
        self.packing = packing = Packing(lengths)
        self.moves = states.moves
        self.tokens = tokens[packing.tokens]
        self.gold = gold[packing.tokens]
        self.cells = self.gold * len(gold) + np.arange(len(gold))  # of the gold states, if flat
        self.marked = np.flatnonzero(self.gold)
        self.gold_transitions = count_transitions(gold, lengths, len(states)).astype(np.int32)
        self.permitted = None
        if unknown.any():
            self.permitted = states.permitted(gold, unknown)[packing.tokens].T.copy()

    def loss(
        self, per_token: Array, transitions: Array, costs: Array
    ) -> tuple[float, Array, Array]:
        """Return the loss, and its gradients in the block's scores and in the transitions."""
        in_block = per_token.take(self.tokens, axis=0)
        in_block[self.marked] += costs[self.gold[self.marked]]
        scores = np.ascontiguousarray(in_block.T)
        if self.permitted is None:
            counts = self.gold_transitions
            fit = scores.take(self.cells).sum(dtype=float) + (counts * transitions).sum()
        else:
            fitting = Sums(
                np.where(self.permitted, scores, -np.inf), transitions, self.moves, self.packing
            )
            counts = fitting.expected_transitions()
            fit = fitting.logs.sum(dtype=float)
        every = Sums(scores, transitions, self.moves, self.packing)
        by_score = every.marginals()
        if self.permitted is None:
            by_score.reshape(-1)[self.cells] -= 1
        else:
            by_score -= fitting.marginals()
        return every.logs.sum(dtype=float) - fit, by_score.T, every.expected_transitions() - counts


class TaughtBlock:
    """Sentences that have another model's chance of every path in place of labels.

    The loss is the Kullback-Leibler divergence from those chances, with the costs to be expected
    under them. `scores` is (tokens, states), and comes with that model's `transitions`.
    """

    def __init__(
        self, tokens: Array, lengths: Array, scores: Array, transitions: Array, states: States
    ) -> None:
        self.packing = packing = Packing(lengths)
        self.moves = states.moves
        self.tokens = tokens[packing.tokens]
        scores = scores[packing.tokens].T.astype(np.float64)
        taught = Sums(scores.copy(), transitions, self.moves, packing)
        self.chances: Array = taught.marginals().astype(np.float32)
        self.counts = taught.expected_transitions()
        costs = costs_of(np.full(len(states.types), _COST_WHEN_TAUGHT), states)
        self.costs: Array = costs.T.astype(np.float32) @ self.chances
        self.entropy = taught.logs.sum() - self._expected(scores, transitions)

    def _expected(self, scores: Array, transitions: Array) -> float:
        return float((scores * self.chances).sum(dtype=float) + (self.counts * transitions).sum())

    def loss(self, per_token: Array, transitions: Array, _: Array) -> tuple[float, Array, Array]:
        """Return the loss and its two gradients. The labels' costs do not apply to this block."""
        scores = np.ascontiguousarray(per_token.take(self.tokens, axis=0).T)
        fit = self._expected(scores, transitions) + self.entropy
        every = Sums(scores + self.costs, transitions, self.moves, self.packing)
        by_score, by_step = every.marginals() - self.chances, every.expected_transitions()
        return every.logs.sum(dtype=float) - fit, by_score.T, by_step - self.counts


def blocks(
    sentences: Array, lengths: Array, gold: Array, unknown: Array, states: States
) -> Iterator[Block]:
    for tokens, of_block in in_blocks(sentences, lengths, states):
        yield Block(tokens, of_block, gold[tokens], unknown[tokens], states)


def in_blocks(sentences: Array, lengths: Array, states: States) -> Iterator[tuple[Array, Array]]:
    """Yield the sentences at these positions in blocks: the tokens' positions, and the lengths.

    Sentences of one length share a block, since a lattice takes as many steps as its longest.
    """
    starts = starts_of(lengths)
    by_length = sentences[np.argsort(lengths[sentences], kind="stable")]
    for first, end in runs_of(starts_of(lengths[by_length]), max(CELLS_IN_BLOCK // len(states), 1)):
        members = np.sort(by_length[first:end])
        yield ranges(starts[members], lengths[members]), lengths[members]


class Objective:
    """The loss and its gradient, as a function of all parameters in one flat array.

    Sentences that are `taught` come last. `gold` has their best paths, and `unknown` ends before.
    """

    def __init__(
        self,
        design: Design,
        gold: Array,
        states: States,
        c: float,
        unknown: Array,
        dtype: type = np.float32,
        taught: Sequence[TaughtBlock] = (),
    ) -> None:
        self.design = design
        self.layout = Layout(design, gold, states, _PRIOR_VARIANCE * c, dtype)
        gold = gold[: len(unknown)]
        lengths = design.lengths[design.lengths.cumsum() <= len(unknown)]
        unchecked = np.logical_or.reduceat(unknown, starts_of(lengths)[:-1])  # by sentence
        self.costs: Array = _costs(gold, unchecked.repeat(lengths, 0), states).astype(dtype)
        is_partial = unchecked.any(axis=1)
        self.checked, self.partial = (
            list[Block | TaughtBlock](
                blocks(np.flatnonzero(chosen), lengths, gold, unknown, states)
            )
            for chosen in (~is_partial, is_partial)
        )
        self.checked += taught

    def __call__(
        self, parameters: Array, partial_weight: float = PARTIAL_WEIGHT
    ) -> tuple[float, Array]:
        weights, transitions = self.layout.unpack(parameters)
        per_token = self.design.scores(weights)  # each block's scores give way to their gradient
        by_transition = np.zeros_like(transitions)
        loss, gradient = self.layout.prior(parameters)
        for weight, group in ((1, self.checked), (partial_weight, self.partial)):
            for block in group:
                if not weight:
                    per_token[block.tokens] = 0
                    continue
                block_loss, by_score, by_step = block.loss(per_token, transitions, self.costs)
                loss += weight * block_loss
                per_token[block.tokens] = by_score if weight == 1 else weight * by_score
                by_transition += weight * by_step
        gradient += self.layout.pull_back(self.design.gradient(per_token), by_transition)
        return float(loss), gradient


def fit(
    design: Design,
    gold: Array,
    states: States,
    options: Options,
    unknown: Array,
    taught: Sequence[TaughtBlock] = (),
) -> tuple[Array, Array]:
    objective = Objective(design, gold, states, options.c_value, unknown, taught=taught)
    parameters = np.zeros(objective.layout.size, np.float32)
    if objective.partial:
        steps = min(_WARM_UP_STEPS, options.max_iterations)
        parameters = minimise(partial(objective, partial_weight=0), parameters, steps, _TOLERANCE)
    parameters = minimise(objective, parameters, options.max_iterations, _TOLERANCE)
    weights, transitions = objective.layout.unpack(parameters)
    return weights.astype(np.float64), transitions


def resume(
    design: Design,
    gold: Array,
    states: States,
    options: Options,
    unknown: Array,
    start: tuple[Array, Array],
) -> tuple[Array, Array]:
    """Train on from `start`: the weights and transitions of a model with nearly these labels."""
    objective = Objective(design, gold, states, options.c_value, unknown)
    parameters, steps = objective.layout.pack(*start), options.max_iterations
    return objective.layout.unpack(minimise(objective, parameters, steps, _TOLERANCE, _FEW_STEPS))
