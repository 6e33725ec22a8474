"""The token-by-feature matrix, kept in factors so that each distinct word is described once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from pal.text.corpus import Array, Corpus

EDGE = ""  # the word beyond each end of a sentence; no token is empty
Matrix = Any  # a numpy array or a scipy sparse matrix
Each = Callable[[Callable[[int], None], range], Iterable[None]]  # map, or a thread pool's
_WORDS_AT_ONCE = 5_000
_TOKENS_AT_ONCE = 50_000


class WordFeature(Protocol):
    """Numbers that depend on a word alone."""

    @property
    def width(self) -> int: ...

    def describe(self, words: Sequence[str]) -> Matrix:
        """(words, width)"""


class TokenFeature(Protocol):
    """Numbers that depend on a token's place in its sentence."""

    @property
    def width(self) -> int: ...

    def describe(self, corpus: Corpus) -> Matrix:
        """(tokens, width)"""


@dataclass(frozen=True)
class Windowed:
    """A word feature, with weights of its own at each of these offsets from the token."""

    feature: WordFeature
    offsets: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Features:
    of_words: tuple[Windowed, ...]
    of_tokens: tuple[TokenFeature, ...] = ()

    @cached_property
    def offsets(self) -> list[int]:
        return sorted({offset for windowed in self.of_words for offset in windowed.offsets})

    @cached_property
    def widths(self) -> list[int]:
        windows = [windowed.feature.width * len(windowed.offsets) for windowed in self.of_words]
        return windows + [feature.width for feature in self.of_tokens]

    def split(self, weights: Array) -> list[Array]:
        """Each feature's weights. A word feature's are (width, offsets * states)."""
        parts = np.split(weights, np.cumsum(self.widths)[:-1])
        for n, windowed in enumerate(self.of_words):
            shape = (windowed.feature.width, len(windowed.offsets) * weights.shape[1])
            parts[n] = parts[n].reshape(shape)
        return parts

    def describe_words(self, words: Sequence[str]) -> list[Matrix]:
        return [windowed.feature.describe(words) for windowed in self.of_words]

    def weigh(self, tables: list[Matrix], weights: Array) -> Array:
        """What each described word adds to a token at each offset: (offsets, words, states)."""
        words = tables[0].shape[0]
        states = weights.shape[1]
        scores = np.zeros((len(self.offsets), words, states), weights.dtype)
        for windowed, table, part in zip(self.of_words, tables, self.split(weights), strict=False):
            product = (table @ part).reshape(words, -1, states)
            for column, offset in enumerate(windowed.offsets):
                scores[self.offsets.index(offset)] += product[:, column]
        return scores

    def word_scores(self, words: Sequence[str], weights: Array, each: Each = map) -> Array:
        """What each word, and then EDGE, adds at each offset: (offsets, words + 1, states)."""
        words = [*words, EDGE]
        scores = np.empty((len(self.offsets), len(words), weights.shape[1]), np.float32)

        def fill(start: int) -> None:
            some = slice(start, start + _WORDS_AT_ONCE)
            scores[:, some] = self.weigh(self.describe_words(words[some]), weights)

        list(each(fill, range(0, len(words), _WORDS_AT_ONCE)))
        return scores

    def token_scores(self, corpus: Corpus, word_scores: Array, weights: Array) -> Array:
        """(tokens, states), given the `word_scores` of the corpus's words."""
        scores = _gather(word_scores, corpus.neighbours(self.offsets))
        parts = self.split(weights)[len(self.of_words) :]
        for feature, part in zip(self.of_tokens, parts, strict=True):
            scores += feature.describe(corpus) @ part
        return scores


def _gather(word_scores: Array, neighbours: Iterator[Array]) -> Array:
    scores = word_scores[0].take(next(neighbours), axis=0)
    for table, words in zip(word_scores[1:], neighbours, strict=True):
        scores += table.take(words, axis=0)
    return scores  # type: ignore[no-any-return]


class Design:
    """The features of the training tokens, as a linear map from weights to scores."""

    def __init__(self, features: Features, corpus: Corpus) -> None:
        self.features = features
        self.lengths = corpus.lengths
        self.width = sum(features.widths)
        self._tables = features.describe_words([*corpus.words, EDGE])
        self._rows = [feature.describe(corpus) for feature in features.of_tokens]
        # In 32 bits, the sparse matrices below share these arrays and make no copies.
        self._neighbours = [ids.astype(np.int32) for ids in corpus.neighbours(features.offsets)]
        tokens = len(corpus.ids)
        words = len(corpus.words) + 1
        ones = np.ones(tokens, np.float32)
        steps = np.arange(tokens + 1, dtype=np.int32)
        self._scatter = [  # (words, tokens) for each offset
            sparse.csc_matrix((ones, ids, steps), (words, tokens)) for ids in self._neighbours
        ]

    def scores(self, weights: Array) -> Array:
        """matrix @ weights: (tokens, states)"""
        word_scores = self.features.weigh(self._tables, weights)
        scores = np.empty((len(self._neighbours[0]), weights.shape[1]), weights.dtype)
        for start in range(0, len(scores), _TOKENS_AT_ONCE):
            some = slice(start, start + _TOKENS_AT_ONCE)
            scores[some] = _gather(word_scores, (ids[some] for ids in self._neighbours))
        parts = self.features.split(weights)[len(self._tables) :]
        for rows, part in zip(self._rows, parts, strict=True):
            scores += rows @ part
        return scores

    def gradient(self, per_token: Array) -> Array:
        """matrix.T @ per_token: (width, states)"""
        return self._pull_back(per_token, self._tables, self._rows)

    def squares(self, per_token: Array) -> Array:
        """(matrix ** 2).T @ per_token"""
        squared = [
            [m.power(2) if sparse.issparse(m) else m**2 for m in own]
            for own in (self._tables, self._rows)
        ]
        return self._pull_back(per_token, *squared)

    def _pull_back(self, per_token: Array, tables: list[Matrix], rows: list[Matrix]) -> Array:
        sums = dict(zip(self.features.offsets, (s @ per_token for s in self._scatter), strict=True))
        parts = [
            table.T @ np.hstack([sums[offset] for offset in windowed.offsets])
            for windowed, table in zip(self.features.of_words, tables, strict=True)
        ] + [own.T @ per_token for own in rows]
        return np.concatenate([part.reshape(-1, per_token.shape[1]) for part in parts])

    def matrix(self) -> Matrix:
        """The sparse (tokens, width) matrix itself, for learners that need its rows."""
        blocks = []
        for windowed, table in zip(self.features.of_words, self._tables, strict=True):
            rows = sparse.csr_matrix(table)
            count = len(windowed.offsets)
            at = [self._neighbours[self.features.offsets.index(o)] for o in windowed.offsets]
            by_offset = sparse.hstack([rows[words] for words in at], format="csr")
            blocks.append(by_offset[:, np.arange(by_offset.shape[1]).reshape(count, -1).T.ravel()])
        blocks += map(sparse.csr_matrix, self._rows)
        return sparse.hstack(blocks, format="csr", dtype=np.float64)
