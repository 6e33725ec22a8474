"""Other taggers' suggestions, added to a model's scores as far as the labels bear them out.

A model is trained as if there were none. Each source then has a table of what its state at a token
adds to each of the model's. A sentence that no source has seen thus keeps its scores as they are.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pal.learning.features.suggestions import Suggestions, translated
from pal.learning.models.calibration import Calibration
from pal.learning.states import States
from pal.text.corpus import Array, Corpus
from pal.text.sentences import Sentence

# A type with no labelled chunk scores so far below outside: where it is suggested, and elsewhere.
_UNLEARNT = 3.0
_NEVER = 12.0


@dataclass(frozen=True, eq=False)
class Adviser:
    source: Suggestions
    counterparts: Mapping[str, str]  # the model's type for each of the source's that has one
    wanted: States  # the model's

    @cached_property
    def states(self) -> States:
        return States(self.source.types, self.wanted.roles)

    @cached_property
    def stands_for(self) -> Array:
        """The model's type, or else -1, for each of its states and last for an unseen token."""
        numbers = {type_: number for number, type_ in enumerate(self.wanted.types)}
        counterparts = [
            numbers.get(self.counterparts.get(type_, ""), -1) for type_ in self.source.types
        ]
        return np.array([-1, *np.repeat(counterparts, len(self.wanted.roles)), -1], int)

    def tag(self, corpus: Corpus) -> list[Sentence | None]:
        """Return its suggestions in the model's types, and None for a sentence it has not seen."""
        return [
            sentence and translated(sentence, self.counterparts)
            for sentence in self.source.tag(corpus)
        ]

    def path(self, corpus: Corpus) -> Array:
        """Return the source's state at each token, and -1 in a sentence that it has not seen."""
        seen, marks = self.source.find(corpus)
        path = self.states.spell(marks, len(corpus.ids))
        path[np.repeat(~seen, corpus.lengths)] = -1
        return path


@dataclass(frozen=True, eq=False)
class Advice:
    advisers: Sequence[Adviser]
    tables: Sequence[Array]  # (the source's states and a row of zeros, the model's states)
    model_states: States
    states: States  # those, and then those of the types that only the sources know
    calibration: Calibration | None = None  # of the model with this advice

    def apply(self, corpus: Corpus, scores: Array) -> Array:
        """Turn scores for the model's own states into scores for all."""
        paths = [adviser.path(corpus) for adviser in self.advisers]
        scores = self.widened(scores, paths)
        for table, path in zip(self.tables, paths, strict=True):
            scores += table[path]
        return scores

    @cached_property
    def _columns(self) -> Array:
        """The model's state for each of these. Outside stands in for one that it lacks."""
        names = [(t, role) for t in self.model_states.types for role in self.model_states.roles]
        numbers = {name: number for number, name in enumerate(names, 1)}
        wanted = (
            numbers.get((t, role), 0) for t in self.states.types for role in self.model_states.roles
        )
        return np.array([0, *wanted])

    def widened(self, scores: Array, paths: Sequence[Array]) -> Array:
        wide: Array = scores.take(self._columns, axis=1)
        lacking = np.flatnonzero(self._columns == 0)[1:]
        is_suggested = np.zeros((len(scores), len(lacking)), bool)
        for adviser, path in zip(self.advisers, paths, strict=True):
            is_suggested |= adviser.stands_for[path, None] == self.states.type_of[lacking]
        wide[:, lacking] -= np.where(is_suggested, _UNLEARNT, _NEVER)
        return wide

    def widened_transitions(self, transitions: Array) -> Array:
        wide: Array = transitions[np.ix_(self._columns, self._columns)]
        return wide
