"""Retraining from the last model's weights, which takes a few steps after a few answers.

Such a model depends on the order in which the labels came, so only the page uses one.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from pal.learning.features.design import Features, WordFeature
from pal.learning.features.spelling import OneHot
from pal.learning.features.vocabulary import Sealed
from pal.learning.models import crf
from pal.learning.models.fitted import Fitted
from pal.learning.models.model import Model
from pal.learning.models.training import Draft, Trainer
from pal.processes import on_one_thread
from pal.text.corpus import Array
from pal.text.sentences import Sentence

_MOST_CHANGE = 0.2  # as a share of the sentences, since the last training from nothing


class _Last(Struct):
    labelled: list[Sentence]
    fitted: Fitted
    base: list[Sentence]  # of the last training from nothing, which chose C and the sources' trust


@dataclass(frozen=True, eq=False)
class Resumer(Trainer):
    """A trainer that resumes on its `labelled` sentences, and trains as usual on any others."""

    labelled: Sequence[Sentence] = ()
    may_resume: bool = True

    @classmethod
    def of(cls, trainer: Trainer, labelled: Sequence[Sentence], may_resume: bool) -> "Resumer":
        return cls(**vars(trainer), labelled=labelled, may_resume=may_resume)

    def train(self, labelled: Sequence[Sentence]) -> Model:
        if labelled is not self.labelled or self.options.model_type != "ChainCRF":
            return super().train(labelled)
        key = self.key("last", self.options.for_folds())
        last = self.cache.get(key, _Last) if self.may_resume else None
        if last and (model := self._resumed(last)):
            base = last.base
        else:
            model, base = super().train(labelled), list(labelled)
        transitions = model.alone().transitions
        self.cache.put(key, _Last(list(labelled), Fitted.of(model.weights, transitions), base))
        return model

    def _resumed(self, last: _Last) -> Model | None:
        """Return None if the labels have changed much, or have other types now."""
        if len(set(last.base) ^ set(self.labelled)) > _MOST_CHANGE * len(last.base):
            return None
        trainer = self.tuned(last.base)
        draft, earlier = Draft(trainer, self.labelled), Draft(trainer, last.labelled)
        if draft.states.types != earlier.states.types:
            return None
        if not (fitted := self.cache.get(draft.key, Fitted)):
            weights = _carried_weights(earlier.model(last.fitted), draft.features)
            with on_one_thread():
                fitted = Fitted.of(*crf.resume(*draft.lesson(), (weights, last.fitted.transitions)))
        model = draft.model(fitted)
        return trainer.advise(model, last.base) if self.resources.suggestions else model


def _carried_weights(earlier: Model, features: Features) -> Array:
    """Return an earlier model's weights in the rows of these features, from the same settings.

    Words that it has not seen start at zero, and so do clusters, which are numbered anew.
    """
    weights = np.zeros((sum(features.widths), earlier.weights.shape[1]), np.float32)
    old, new = earlier.features.split(earlier.weights), features.split(weights)
    pairs = zip(earlier.features.of_words, features.of_words, old, new, strict=False)
    for before, now, source, target in pairs:
        columns = _earlier_columns(before.feature, now.feature)
        target[columns >= 0] = source[columns[columns >= 0]]
    for number in range(1, len(features.of_tokens) + 1):
        new[-number][:] = old[-number]
    return weights


def _earlier_columns(before: WordFeature, now: WordFeature) -> Array:
    """Return the earlier number of each column, or -1."""
    if not (isinstance(before, OneHot) and isinstance(now, OneHot)):
        return np.arange(now.width) if before is now else np.full(now.width, -1)
    columns, first = [], 0
    for known, wanted in zip(before.values.values(), now.values.values(), strict=True):
        assert not isinstance(wanted, Sealed)
        numbers = np.array([known.get(value, -1) for value in wanted], int)
        columns.append(np.where(numbers < 0, -1, first + numbers))
        first += len(known)
    return np.concatenate(columns)
