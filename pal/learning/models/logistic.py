"""The paper's unstructured model: L1 logistic regression, one state against the rest."""

import warnings

import numpy as np

from pal.learning.features.design import Design
from pal.learning.options import Options
from pal.learning.states import States
from pal.text.corpus import Array

_NEVER = -30.0  # the log odds of a state that no training token has


def fit(design: Design, gold: Array, states: States, options: Options) -> tuple[Array, Array]:
    """The first feature must be constant. It stands in for the intercept, as in liblinear."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    learner = LogisticRegression(
        solver="liblinear", C=options.c_value, fit_intercept=False, random_state=options.random_seed
    )
    # scikit-learn 1.8 moved the choice of penalty into l1_ratio, which had no default before.
    learner.set_params(**({"penalty": "l1"} if learner.l1_ratio is None else {"l1_ratio": 1.0}))
    matrix, weights = design.matrix(), np.zeros((design.width, len(states)))
    for state in range(len(states)):
        is_state = gold == state
        if is_state.all() or not is_state.any():
            weights[0, state] = -_NEVER if is_state.all() else _NEVER
            continue
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            weights[:, state] = learner.fit(matrix, is_state).coef_[0]
    return weights, np.zeros((len(states), len(states)))


def log_probabilities(log_odds: Array) -> Array:
    """Each state's own probability, scaled so that a token's add up to 1."""
    chances = 1 / (1 + np.exp(-np.clip(log_odds.T, -200, 200).astype(np.float64, order="C")))
    scaled: Array = np.log(chances / chances.sum(axis=0)).T
    return scaled
