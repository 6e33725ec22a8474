"""What a project's own unlabelled text says about each word, as features."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import repeat

import numpy as np

from pal.learning.features.subwords import subword_counts
from pal.learning.features.vocabulary import Vocabulary
from pal.learning.features.word_vectors import unit_rows
from pal.text.corpus import Array

_SYNTAX_SCALE, _USAGE_SCALE = 1.5, 0.7
_CASINGS, _FREQUENCIES = 5, 4


@dataclass(frozen=True, eq=False)
class PoolVectors:
    """Each table has the `rows` of some lower-case words, and a last row for all others."""

    rows: Vocabulary = field(repr=False)
    meaning: Array  # which words stand near; zeros for a word that has no vector of its own
    subwords: Array  # (buckets, dimensions), which such a word's vector is made from
    centre: Array
    syntax: Array  # which words stand just before and after
    usage: Array  # occurrences: in all, in mid-sentence, and there with a capital
    meaning_scale: float = 1.75

    @property
    def width(self) -> int:
        return int(self.meaning.shape[1] + self.syntax.shape[1]) + 2 * _CASINGS + _FREQUENCIES

    def describe(self, words: Sequence[str]) -> Array:
        lower = list(map(str.lower, words))
        rows = np.fromiter(map(self.rows.get, lower, repeat(-1)), np.intp, len(words))
        capital = np.array([word[:1].isupper() for word in words], np.intp)
        meaning = unit_rows(self._meanings(lower, rows) - self.centre)
        meaning *= np.float32(self.meaning_scale)
        syntax = self.syntax[rows] * np.float32(_SYNTAX_SCALE)
        described = np.hstack([meaning, syntax, _usage_classes(self.usage[rows], capital)])
        described[[not word for word in words]] = 0
        return described

    def _meanings(self, lower: Sequence[str], rows: Array) -> Array:
        vectors: Array = self.meaning[rows]
        rare = np.flatnonzero(~vectors.any(axis=1))
        counts = subword_counts([lower[n] for n in rare.tolist()], len(self.subwords))
        sizes = np.maximum(np.diff(counts.indptr), 1).astype(np.float32)
        vectors[rare] = counts @ self.subwords / sizes[:, None]
        return vectors


def _usage_classes(usage: Array, capital: Array) -> Array:
    """Encode, one-hot, each word's frequency, and its case elsewhere beside its case here.

    One occurrence is taken off the counts. Otherwise each labelled word would vouch for its own
    case, and the model would come to trust a feature that new words lack.
    """
    count, inside, capitals = usage.T
    capitals = np.maximum(capitals - capital, 0)
    inside = np.maximum(inside - 1, capitals)
    cases = [inside == 0, capitals == 0, capitals == inside, 2 * capitals < inside]
    casing = np.select(cases, list(range(_CASINGS - 1)), _CASINGS - 1) + _CASINGS * capital
    frequency = np.searchsorted([4, 16, 64], count, side="right")
    classes = np.zeros((len(usage), 2 * _CASINGS + _FREQUENCIES), np.float32)
    for column in (casing, 2 * _CASINGS + frequency):
        classes[np.arange(len(usage)), column] = _USAGE_SCALE
    return classes
