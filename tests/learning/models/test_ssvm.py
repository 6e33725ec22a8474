from itertools import product

import cvxopt
import numpy as np
import pytest
from scipy import sparse

from pal.learning.models.ssvm import solve
from pal.learning.states import Moves


def joint_features(rows, path, states):
    one_hot = np.eye(states)[list(path)]
    return np.concatenate([(rows.T @ one_hot).ravel(), (one_hot[:-1].T @ one_hot[1:]).ravel()])


def exact_optimum(sentences, states, c):
    """The quadratic programme with a slack for each sentence and a constraint for each path."""
    size = len(joint_features(*sentences[0], states))
    left, right = [], []
    for slack, (rows, gold) in zip(np.eye(len(sentences)), sentences, strict=True):
        for path in product(range(states), repeat=len(gold)):
            shortfall = joint_features(rows, path, states) - joint_features(rows, gold, states)
            left.append(np.concatenate([shortfall, -slack]))
            right.append(-float((gold != path).sum()))
    is_weight = np.arange(size + len(sentences)) < size
    problem = (np.diag(is_weight * 1.0), c * ~is_weight, np.array(left), np.array(right))
    options = {"show_progress": False, "abstol": 1e-9, "reltol": 1e-9}
    result = cvxopt.solvers.qp(*map(cvxopt.matrix, problem), options=options)
    return result["primal objective"], np.array(result["x"]).ravel()[:size]


@pytest.mark.parametrize("c", [0.1, 1.0, 5.0])
def test_frank_wolfe_reaches_the_exact_optimum(c):
    rng = np.random.default_rng(4)
    lengths = np.array([3, 2, 3, 1, 4])
    sentences = [(rng.normal(size=(n, 3)), rng.integers(3, size=n)) for n in lengths]
    objective, weights = exact_optimum(sentences, 3, c)
    rows, gold = (np.concatenate(side) for side in zip(*sentences, strict=True))
    anything = Moves(np.zeros(3), np.zeros((3, 3)), np.zeros(3))
    found = solve(sparse.csr_matrix(rows), gold, lengths, anything, c, 20_000, rng, tolerance=1e-6)
    assert found.objective == pytest.approx(objective, rel=1e-5)
    assert found.objective - found.gap <= objective + 1e-6
    assert np.concatenate([found.weights.ravel(), found.transitions.ravel()]) == pytest.approx(
        weights, abs=0.02
    )
