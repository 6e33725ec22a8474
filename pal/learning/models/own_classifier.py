"""Any scikit-learn classifier as a model: it labels each token, and the decoder joins them.

A linear classifier becomes plain weights, which are as quick as PAL's own and can be saved.
"""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import softmax

from pal.learning.features.design import Design, Features, Matrix
from pal.learning.options import Options
from pal.learning.own_code import OwnCode
from pal.learning.states import States
from pal.text.corpus import Array, Corpus

_NEVER = -30.0  # the log odds of a state that no training token has
_LEAST_PROBABILITY = 1e-4  # trees and neighbours give 0, which would leave the decoder no path
_USUAL_LEAD = 8.0  # of a training token's best state over the next, in log odds
_DENSE_COLUMNS = 300  # for a classifier that takes no sparse matrix
_ROWS_AT_ONCE = 10_000
_ROWS_IN_SAMPLE = 200
_DECISION_METHODS = ("decision_function", "predict_joint_log_proba")


@dataclass(frozen=True, eq=False)
class _Fitted:
    """A classifier that has been fitted to some of the training tokens."""

    code: OwnCode
    classes: Array  # the state that each column of its output is for
    columns: Array | None  # the features that it takes as a dense matrix; None: all, sparse
    scale: float = 1.0  # from its decisions to log odds

    def ask(self, method: str, rows: Matrix) -> Array:
        given = rows if self.columns is None else rows[:, self.columns].toarray()
        with self.code.running():
            return np.asarray(getattr(self.code.value, method)(given))

    def figures(self, method: str, rows: Matrix) -> Array:
        """Call the classifier's method, and check that it gives (rows, classes) numbers."""
        figures = self.ask(method, rows)
        if figures.ndim == 1 and len(self.classes) == 2:  # which speaks for the second class
            figures = np.column_stack([np.zeros(len(figures)), figures])
        shape = rows.shape[0], len(self.classes)
        if figures.shape != shape or figures.dtype.kind not in "fiu" or np.isnan(figures).any():
            raise self.code.fault(f"must give a number for each row and class in {method}.")
        return figures.astype(np.float64)

    @property
    def has_probabilities(self) -> bool:
        return hasattr(self.code.value, "predict_proba")

    @property
    def decision_method(self) -> str | None:
        return next((name for name in _DECISION_METHODS if hasattr(self.code.value, name)), None)

    def scores(self, rows: Matrix, labels: Array) -> Array:
        """Return (rows, classes) log probabilities, up to a constant in each row."""
        if self.has_probabilities:
            chances = self.figures("predict_proba", rows)
        elif method := self.decision_method:
            return self.scale * self.figures(method, rows)
        else:
            chances = self.ask("predict", rows).astype(str).reshape(-1, 1) == labels[self.classes]
            if len(chances) != rows.shape[0] or not chances.any(axis=1).all():
                raise self.code.fault("must predict one of the training labels for each row.")
        scores: Array = np.log(np.clip(chances, 0, 1) + _LEAST_PROBABILITY)
        return scores

    def against_outside(self, by_class: Array, states: int, never: Array | float) -> Array:
        """Turn a column for each class into one for each state, less that of outside."""
        by_state = np.repeat(by_class[:, :1] + never, states, axis=1)
        by_state[:, self.classes] = by_class
        log_odds: Array = by_state - by_state[:, :1]
        return log_odds

    def scaled(self, sample: Matrix) -> "_Fitted":
        """Return the classifier with the scale at which its decisions can stand for log odds."""
        if not (method := self.decision_method):
            return self
        decisions = self.figures(method, sample)
        if self.has_probabilities and np.allclose(
            softmax(decisions, axis=1), self.figures("predict_proba", sample), atol=1e-5
        ):
            return self
        second, best = np.sort(decisions, axis=1)[:, -2:].T
        return replace(self, scale=_USUAL_LEAD / max(float(np.median(best - second)), 1e-6))

    def weights(self, sample: Matrix) -> Array | None:
        """Return (features, classes) weights if it is linear. Probing sees through pipelines."""
        if not (method := self.decision_method):
            return None
        width, decisions = sample.shape[1], self.figures(method, sample)
        intercepts = self.figures(method, sparse.csr_matrix((1, width)))
        sums = self.figures(method, sample + sample[::-1]) + intercepts
        if not np.allclose(sums, decisions + decisions[::-1], atol=1e-6):
            return None
        units = sparse.identity(width, format="csr")
        runs = (units[first : first + _ROWS_AT_ONCE] for first in range(0, width, _ROWS_AT_ONCE))
        weights = np.vstack([self.figures(method, run) for run in runs]) - intercepts
        weights[0] += intercepts[0]  # the first feature is constant
        is_exact = np.allclose(sample @ weights, decisions, atol=1e-6)
        return self.scale * weights if is_exact else None


@dataclass(frozen=True, eq=False)
class TokenClassifier:
    """What a model has in place of weights, if its classifier is not linear."""

    code: OwnCode  # as settings.py has it
    labels: Array  # of the states
    parts: list[tuple[_Fitted, Array]]  # each with the states that it speaks for

    def scores(self, features: Features, corpus: Corpus) -> Array:
        """Score each token: (tokens, states)."""
        return np.vstack([self._of_run(features, run) for run in corpus.blocks(_ROWS_AT_ONCE)])

    def _of_run(self, features: Features, run: Corpus) -> Array:
        rows = Design(features, run.take(np.arange(len(run)))).matrix()
        scores = np.full((rows.shape[0], count := len(self.labels)), _NEVER)
        scores[:, 0] = 0
        for fitted, states in self.parts:
            by_class = fitted.scores(rows, self.labels)
            scores[:, states] = fitted.against_outside(by_class, count, _NEVER)[:, states]
        return scores


def fit(
    design: Design, gold: Array, states: States, options: Options, unknown: Array
) -> tuple[Array, TokenClassifier | None]:
    """Return the weights, and a classifier if they cannot stand for it.

    A type learns nothing from a token that may be in an unmarked mention of it. So types that are
    checked in different sentences each get a classifier, whose odds against outside are combined.
    """
    code, matrix, count = options.own_classifier, design.matrix(), len(states)
    assert code
    named = zip(states.role_of[1:], states.type_of[1:], strict=True)
    labels = np.array(["O", *(f"{role}-{states.types[number]}" for role, number in named)])
    rng = np.random.default_rng(0)
    sample = matrix[rng.permutation(len(gold))[:_ROWS_IN_SAMPLE]]
    constant = np.zeros((design.width, 1))
    constant[0] = _NEVER
    weights, parts, is_linear = np.repeat(constant, count, axis=1), [], True
    weights[:, 0] = 0
    alike: dict[bytes, list[int]] = {}
    for number, column in enumerate(unknown.T):
        alike.setdefault(column.tobytes(), []).append(number)
    for types in alike.values():
        known, its_states = ~unknown[:, types[0]], np.isin(states.type_of, types)
        if len(classes := np.unique(gold[known])) < 2:  # which no classifier accepts
            weights[0, classes[its_states[classes]]] = -_NEVER
            continue
        rows = matrix if known.all() else matrix[known]
        fitted = _fit(code, rows, labels[gold[known]], labels, options.random_seed).scaled(sample)
        parts.append((fitted, its_states))
        if is_linear and (by_class := fitted.weights(sample)) is not None:
            weights[:, its_states] = fitted.against_outside(by_class, count, constant)[
                :, its_states
            ]
        else:
            is_linear = False
    return weights, None if is_linear else TokenClassifier(code, labels, parts)


def _fit(code: OwnCode, rows: Matrix, answers: Array, labels: Array, seed: int) -> _Fitted:
    columns = None
    with code.running():
        try:
            (learner := _seeded_copy(code.value, seed)).fit(rows, answers.astype(object))
        except (TypeError, ValueError) as error:
            if not re.search("sparse|dense", str(error), re.IGNORECASE):
                raise
            columns = _most_telling(rows, answers)
            learner = _seeded_copy(code.value, seed)
            learner.fit(rows[:, columns].toarray(), answers.astype(object))
        numbers = {label: number for number, label in enumerate(labels.tolist())}
        classes = [numbers[label] for label in getattr(learner, "classes_", np.unique(answers))]
    return _Fitted(code.holding(learner), np.array(classes), columns)


def _seeded_copy(classifier: Any, seed: int) -> Any:
    from sklearn.base import clone

    copy = clone(classifier, safe=False)
    parameters = copy.get_params() if hasattr(copy, "get_params") else {}
    for name, value in parameters.items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            copy.set_params(**{name: seed})
    return copy


def _most_telling(rows: Matrix, answers: Array) -> Array:
    """Return the columns that go together most with the labels, weighted by how common they are."""
    names, numbers = np.unique(answers, return_inverse=True)
    indicators = np.eye(len(names))[numbers]
    covariances = rows.T @ (indicators - indicators.mean(axis=0))
    strengths = (covariances**2 / indicators.sum(axis=0)).sum(axis=1)
    strengths /= np.asarray(rows.power(2).sum(axis=0)).ravel() ** 0.5 + 1e-9
    return np.sort(np.argsort(-strengths, kind="stable")[:_DENSE_COLUMNS])
