"""Calibrating a pupil's layers on labels that neither a fold's pupil nor its teacher has seen."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np
from msgspec.structs import replace

from pal.learning.layers.attributes import AttributeModel
from pal.learning.layers.classifier import Classifier
from pal.learning.layers.describer import Describer
from pal.learning.layers.examples import Marked
from pal.learning.layers.learners import Attributes, Layer, Nesting, Relations, checked_values
from pal.learning.layers.nested.examples import Examples
from pal.learning.layers.nested.model import NestedModel
from pal.learning.layers.nested.training import calibrated_on, within_reach
from pal.learning.layers.shared import Shared
from pal.learning.models.model import Model
from pal.text.corpus import Array

L = TypeVar("L", bound=Layer)
Fold = tuple[Describer, Marked]  # a pupil, and the labels that it is tried on


def calibrated_layer(layer: Layer, folds: Sequence[Fold]) -> Layer:
    match layer:
        case Nesting() if layer.model.types:
            return Nesting(calibrated_on(layer.model, list(_nesting_trials(folds))))
        case Attributes():
            return Attributes(tuple(_with_trials(model, folds) for model in layer.models))
        case Relations():
            classifier = _recalibrated(layer.model.classifier, list(_relation_trials(folds)))
            return Relations(replace(layer.model, classifier=classifier))
    return layer


def _in_folds(kind: type[L], folds: Sequence[Fold]) -> Iterator[tuple[L, Model, Marked]]:
    for pupil, marked in folds:
        for layer in pupil.trained:
            if isinstance(layer, kind) and len(marked.mentions):
                yield layer, pupil.model, marked


def _nesting_trials(folds: Sequence[Fold]) -> Iterator[tuple[NestedModel, Model, Examples]]:
    for layer, chain, marked in _in_folds(Nesting, folds):
        sentences = [example.sentence for example in marked.examples]
        inner = within_reach(sentences, list(marked.inner_spans()))
        if (
            held := [n for n, spans in enumerate(inner) if spans is not None]
        ) and layer.model.types:
            checked = [sentences[n] for n in held], [inner[n] for n in held]
            yield layer.model, chain, Examples(*checked, layer.model.types)


def _with_trials(model: AttributeModel, folds: Sequence[Fold]) -> AttributeModel:
    trials = [
        (tried.chances(marked.mentions, Shared.of(chain)), checked_values(tried.attribute, marked))
        for layer, chain, marked in _in_folds(Attributes, folds)
        for tried in layer.models
        if tried.attribute == model.attribute
    ]
    return replace(model, classifier=_recalibrated(model.classifier, trials))


def _relation_trials(folds: Sequence[Fold]) -> Iterator[tuple[Array, Array]]:
    for layer, chain, marked in _in_folds(Relations, folds):
        firsts, seconds, chances, _ = layer.model.chances(marked.mentions, Shared.of(chain))
        truths = layer.truths(marked, firsts, seconds, chances)
        for of_type, truth in zip(chances.T, truths, strict=True):
            yield np.column_stack([1 - of_type, of_type]), truth


def _recalibrated(classifier: Classifier, trials: list[tuple[Array, Array]]) -> Classifier:
    """Recalibrate on trials: each outcome's chance, and the true one, or -1 if unknown."""
    if not trials:
        return classifier
    chances, truths = map(np.concatenate, zip(*trials, strict=True))
    return classifier.recalibrated(chances[truths >= 0], truths[truths >= 0])
