"""The paper's unstructured model: L1 logistic regression, one state against the rest."""

import warnings

import numpy as np

from pal.learning.features.design import Design, Matrix
from pal.learning.options import Options
from pal.learning.states import States
from pal.text.corpus import Array

_NEVER = -30.0  # the log odds of a state that no training token has


def fit(
    design: Design, gold: Array, states: States, options: Options, unknown: Array
) -> tuple[Array, Array]:
    """Fit each state's weights. The first feature must be constant, as liblinear's intercept.

    A type's states learn nothing from a token that may be in an unmarked chunk of the type. Such a
    token is an example of outside unless those states, once fitted, claim it.
    """
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    learner = LogisticRegression(
        solver="liblinear", C=options.c_value, fit_intercept=False, random_state=options.random_seed
    )
    # scikit-learn 1.8 moved the choice of penalty into l1_ratio, which had no default before.
    learner.set_params(**({"penalty": "l1"} if learner.l1_ratio is None else {"l1_ratio": 1.0}))

    def fit_state(rows: Matrix, is_state: Array) -> Array:
        coefficients: Array = np.zeros(design.width)
        if is_state.all() or not is_state.any():
            coefficients[0] = -_NEVER if is_state.any() else _NEVER
        else:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)
                coefficients[:] = learner.fit(rows, is_state).coef_[0]
        return coefficients

    matrix = design.matrix()
    weights = np.zeros((design.width, len(states)))
    claimed = np.zeros(len(gold))  # the probability of being in an unmarked chunk
    for state in range(1, len(states)):
        known = ~unknown[:, states.type_of[state]]
        rows = matrix if known.all() else matrix[known]
        weights[:, state] = fit_state(rows, gold[known] == state)
        claimed[~known] += _chances(matrix[~known] @ weights[:, state])
    weights[:, 0] = fit_state(matrix, (gold == 0) & (claimed < 0.5))
    return weights, np.zeros((len(states), len(states)))


def _chances(log_odds: Array) -> Array:
    chances: Array = 1 / (1 + np.exp(-np.clip(log_odds, -200, 200).astype(np.float64, order="C")))
    return chances


def log_probabilities(log_odds: Array) -> Array:
    """Return the log of each state's probability, scaled so that a token's add up to 1."""
    chances = _chances(log_odds.T)
    scaled: Array = np.log(chances / chances.sum(axis=0)).T
    return scaled
