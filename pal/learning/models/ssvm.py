"""The paper's structured model: a chain SVM trained by block-coordinate Frank-Wolfe.

It minimises |w|^2 / 2 + C * (sum over sentences of the hinge loss with Hamming cost). In the dual,
each sentence is a block that spreads a mass of 1 over paths, and

    w = C * sum over sentences and paths of mass * (features(gold) - features(path)).

A step moves mass within one block, from its least to its most violating path, by exact line search
(Lacoste-Julien et al. 2013, with the pairwise steps of Osokin et al. 2016). Each pass finds the
most violating path of all sentences at once, which also gives the duality gap.

Where nobody has looked for a type, the gold path is latent. It is completed with the best path that
fits the labels, by a CRF on the same features, and no state that fits has a cost.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pal import progress
from pal.learning.chain import Lattice, Packing, count_transitions
from pal.learning.features.design import Design, Matrix
from pal.learning.models import crf
from pal.learning.options import Options
from pal.learning.states import Moves, States
from pal.text.corpus import Array


class Solution(NamedTuple):
    weights: Array  # (features, states)
    transitions: Array  # (from, to)
    objective: float
    gap: float  # the objective is at most this far above its minimum


def fit(
    design: Design, gold: Array, states: States, options: Options, unknown: Array
) -> tuple[Array, Array]:
    permitted = states.permitted(gold, unknown)
    if unknown.any():
        weights, transitions = crf.fit(design, gold, states, options, unknown)
        masked = np.where(permitted, design.scores(weights), -np.inf)
        gold = Lattice(masked, transitions, states.moves, Packing(design.lengths)).best_path
    rng = np.random.default_rng(options.random_seed)
    problem = (design.matrix(), gold, design.lengths, states.moves)
    return solve(*problem, options.c_value, options.max_iterations, rng, cost=~permitted)[:2]


def solve(
    matrix: Matrix,
    gold: Array,
    lengths: Array,
    moves: Moves,
    c: float,
    passes: int,
    rng: np.random.Generator,
    tolerance: float = 0.01,
    cost: Array | None = None,
) -> Solution:
    """Train until the duality gap is within `tolerance` of the optimum, or for `passes`.

    `cost` is (tokens, states) and 0 on the gold path. By default every other state costs 1.
    """
    packing = Packing(lengths)
    states = len(moves.first)
    weights = np.zeros((matrix.shape[1], states))
    transitions = np.zeros((states, states))
    is_gold = np.arange(states) == gold[:, None]
    cost = ~is_gold if cost is None else cost
    runs = [slice(*run) for run in pairwise(packing.starts.tolist())]
    blocks = [_Block(matrix[run], gold[run], cost[run]) for run in runs]
    gold_transitions = count_transitions(gold, lengths, states)
    best = Solution(weights, transitions, np.inf, np.inf)
    done = 0
    while True:
        scores = matrix @ weights
        lattice = Lattice(scores + cost, transitions, moves, packing)
        gold_score = scores[is_gold].sum() + (gold_transitions * transitions).sum()
        penalty = ((weights**2).sum() + (transitions**2).sum()) / 2
        objective = penalty + c * (lattice.best_score.sum() - gold_score)
        if objective < best.objective:  # the dual rises with every step, but the primal can too
            best = Solution(weights.copy(), transitions.copy(), objective, np.inf)
        gap = best.objective - (c * sum(block.expected_cost for block in blocks) - penalty)
        if gap <= tolerance * (best.objective - gap) or done == passes:
            return best._replace(gap=gap)
        done += 1
        progress.report(f"Training, pass {done}")
        violating = lattice.best_path
        for number in rng.permutation(len(blocks)):
            blocks[number].improve(violating[runs[number]], weights, transitions, c)


class _Block:
    """One sentence, and the paths that hold its mass."""

    def __init__(self, rows: Matrix, gold: Array, cost: Array) -> None:
        self.columns = np.unique(rows.indices)
        self.rows = rows[:, self.columns]
        if np.prod(self.rows.shape) < 10_000:  # one ordinary sentence, for which this is faster
            self.rows = self.rows.toarray()
        self.transposed = self.rows.T
        self.cost = cost
        self.tokens = np.arange(len(gold))
        self.one_hot = np.eye(cost.shape[1])
        self.paths = gold[None, :]
        self.mass = np.ones(1)
        self.expected_cost = 0.0

    def improve(self, candidate: Array, weights: Array, transitions: Array, c: float) -> None:
        if not (self.paths == candidate).all(axis=1).any():
            self.paths = np.vstack([self.paths, candidate])
            self.mass = np.append(self.mass, 0)
        if len(self.paths) == 1:
            return
        paths = self.paths
        scores = self.rows @ weights[self.columns]
        costs = self.cost[self.tokens, paths].sum(axis=1)
        violations = costs + scores[self.tokens, paths].sum(axis=1)
        violations += transitions[paths[:, :-1], paths[:, 1:]].sum(axis=1)
        to = violations.argmax()
        away = np.where(self.mass > 0, violations, np.inf).argmin()
        if (gain := violations[to] - violations[away]) > 1e-12:
            plus, minus = self.one_hot[paths[away]], self.one_hot[paths[to]]
            change = self.transposed @ (plus - minus)
            pair_change = plus[:-1].T @ plus[1:] - minus[:-1].T @ minus[1:]
            curvature = c * ((change**2).sum() + (pair_change**2).sum())
            moved = min(self.mass[away], gain / max(curvature, 1e-12))
            weights[self.columns] += c * moved * change
            transitions += c * moved * pair_change
            self.mass[to] += moved
            self.mass[away] -= moved
            self.expected_cost += moved * (costs[to] - costs[away])
        self.paths = paths[self.mass > 0]
        self.mass = self.mass[self.mass > 0]
