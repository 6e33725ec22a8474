"""The paper's structured model: a chain SVM trained by block-coordinate Frank-Wolfe.

It minimises |w|^2 / 2 + C * (sum over sentences of the hinge loss with Hamming cost). In the dual,
each sentence is a block that spreads a mass of 1 over paths, and

    w = C * sum over sentences and paths of mass * (features(gold) - features(path)).

A step moves mass within one block, from its least to its most violating path, by exact line search
(Lacoste-Julien et al. 2013, with the pairwise steps of Osokin et al. 2016). Each pass finds the
most violating path of all sentences at once, which also gives the duality gap.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pal import progress
from pal.learning.chain import Lattice, Packing, count_transitions
from pal.learning.features.design import Design, Matrix
from pal.learning.options import Options
from pal.learning.states import Moves, States
from pal.text.corpus import Array


class Solution(NamedTuple):
    weights: Array  # (features, states)
    transitions: Array  # (from, to)
    objective: float
    gap: float  # the objective is at most this far above its minimum


def fit(design: Design, gold: Array, states: States, options: Options) -> tuple[Array, Array]:
    rng = np.random.default_rng(options.random_seed)
    problem = (design.matrix(), gold, design.lengths, states.moves)
    return solve(*problem, options.c_value, options.max_iterations, rng)[:2]


def solve(
    matrix: Matrix,
    gold: Array,
    lengths: Array,
    moves: Moves,
    c: float,
    passes: int,
    rng: np.random.Generator,
    tolerance: float = 0.01,
) -> Solution:
    """Stops when the duality gap is within `tolerance` of the optimum, or after `passes`."""
    packing, states = Packing(lengths), len(moves.first)
    weights, transitions = np.zeros((matrix.shape[1], states)), np.zeros((states, states))
    runs = [slice(*run) for run in pairwise(packing.starts.tolist())]
    blocks = [_Block(matrix[run], gold[run], states) for run in runs]
    cost = np.arange(states) != gold[:, None]
    gold_transitions = count_transitions(gold, lengths, states)
    best, done = Solution(weights, transitions, np.inf, np.inf), 0
    while True:
        scores = matrix @ weights
        lattice = Lattice(scores + cost, transitions, moves, packing)
        gold_score = scores[~cost].sum() + (gold_transitions * transitions).sum()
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

    def __init__(self, rows: Matrix, gold: Array, states: int) -> None:
        self.columns = np.unique(rows.indices)
        self.rows = rows[:, self.columns]
        if np.prod(self.rows.shape) < 10_000:  # one ordinary sentence, for which this is faster
            self.rows = self.rows.toarray()
        self.transposed = self.rows.T
        self.gold, self.one_hot = gold, np.eye(states)
        self.paths, self.mass = gold[None, :], np.ones(1)
        self.expected_cost = 0.0

    def improve(self, candidate: Array, weights: Array, transitions: Array, c: float) -> None:
        if not (self.paths == candidate).all(axis=1).any():
            self.paths, self.mass = np.vstack([self.paths, candidate]), np.append(self.mass, 0)
        if len(self.paths) == 1:
            return
        paths, scores = self.paths, self.rows @ weights[self.columns]
        costs = (paths != self.gold).sum(axis=1)
        violations = costs + scores[np.arange(len(self.gold)), paths].sum(axis=1)
        violations += transitions[paths[:, :-1], paths[:, 1:]].sum(axis=1)
        to, away = violations.argmax(), np.where(self.mass > 0, violations, np.inf).argmin()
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
        self.paths, self.mass = paths[self.mass > 0], self.mass[self.mass > 0]
