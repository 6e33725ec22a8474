"""The token-by-feature matrix, kept in factors so that each distinct word is described once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import sparse

from pal.text.corpus import Array, Corpus

EDGE = ""  # the word beyond each end of a sentence; no token is empty
Matrix = Any  # a numpy array or a scipy sparse matrix
Each = Callable[[Callable[[int], None], range], Iterable[None]]  # map, or a thread pool's
_WORDS_AT_ONCE = 5_000


class WordFeature(Protocol):
    """Numbers that depend on a word alone."""

    @property
    def width(self) -> int: ...

    def describe(self, words: Sequence[str]) -> Matrix:
        """Return the words' features: (words, width)."""


class TokenFeature(Protocol):
    """Numbers that depend on a token's place in its sentence."""

    @property
    def width(self) -> int: ...

    def describe(self, corpus: Corpus) -> Matrix:
        """Return the tokens' features: (tokens, width)."""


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
        """Split the weights by feature. A word feature's are (width, offsets * states)."""
        parts = np.split(weights, np.cumsum(self.widths)[:-1])
        for n, windowed in enumerate(self.of_words):
            shape = (windowed.feature.width, len(windowed.offsets) * weights.shape[1])
            parts[n] = parts[n].reshape(shape)
        return parts

    def describe_words(self, words: Sequence[str]) -> list[Matrix]:
        return [windowed.feature.describe(words) for windowed in self.of_words]

    def weigh(self, tables: list[Matrix], weights: Array) -> Array:
        """Return what each described word adds at each offset: (offsets, words, states)."""
        words = tables[0].shape[0]
        states = weights.shape[1]
        scores = np.zeros((len(self.offsets), words, states), weights.dtype)
        for windowed, table, part in zip(self.of_words, tables, self.split(weights), strict=False):
            product = (table @ part).reshape(words, -1, states)
            for column, offset in enumerate(windowed.offsets):
                scores[self.offsets.index(offset)] += product[:, column]
        return scores

    def word_scores(self, words: Sequence[str], weights: Array, each: Each = map) -> Array:
        """Return what each word, then EDGE, adds at each offset: (offsets, words + 1, states)."""
        words = [*words, EDGE]
        scores = np.empty((len(self.offsets), len(words), weights.shape[1]), np.float32)

        def fill(start: int) -> None:
            block = slice(start, start + _WORDS_AT_ONCE)
            scores[:, block] = self.weigh(self.describe_words(words[block]), weights)

        list(each(fill, range(0, len(words), _WORDS_AT_ONCE)))
        return scores

    def token_scores(self, corpus: Corpus, word_scores: Array, weights: Array) -> Array:
        """Return (tokens, states) scores, given the `word_scores` of the corpus's words."""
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
    """The features of the training tokens, as a linear map from weights to scores.

    A place is a distinct word at an offset. A token has one place for each offset, and a place has
    its word's features, so the matrix is (tokens, places) @ (places, width).
    """

    def __init__(self, features: Features, corpus: Corpus) -> None:
        self.lengths = corpus.lengths
        self.width = sum(features.widths)
        words = len(corpus.words) + 1
        offsets = features.offsets
        first_place = {offset: number * words for number, offset in enumerate(offsets)}
        neighbours = zip(corpus.neighbours(offsets), first_place.values(), strict=True)
        places = np.stack([(ids + first).astype(np.int32) for ids, first in neighbours], axis=1)
        starts = np.arange(0, places.size + 1, len(offsets))
        self._places = sparse.csr_matrix(
            (np.ones(places.size, np.float32), places.ravel(), starts),
            (len(places), words * len(offsets)),
        )
        ends = np.cumsum([0, *features.widths]).tolist()
        self._dense: list[_Piece] = []  # rows are places
        entries = []
        tables = features.describe_words([*corpus.words, EDGE])
        for windowed, table, start in zip(features.of_words, tables, ends, strict=False):
            count = len(windowed.offsets)
            for number, offset in enumerate(windowed.offsets):
                first = first_place[offset]
                if sparse.issparse(table):
                    cells_of_table = table.tocoo()
                    entries.append(
                        (
                            cells_of_table.data,
                            cells_of_table.row + first,
                            start + cells_of_table.col * count + number,
                        )
                    )
                else:
                    spread = slice(start + number, start + table.shape[1] * count, count)
                    self._dense.append(_Piece(slice(first, first + words), spread, table))
        values, rows, columns = map(np.concatenate, zip(*entries, strict=True))
        shape = (self._places.shape[1], self.width)
        self._sparse = sparse.csr_matrix((values, (rows, columns)), shape)
        bounds = pairwise(ends[len(tables) :])
        self._of_tokens = [
            _Piece(slice(None), slice(*columns), feature.describe(corpus))
            for feature, columns in zip(features.of_tokens, bounds, strict=True)
        ]

    def scores(self, weights: Array) -> Array:
        """Return matrix @ weights: (tokens, states)."""
        of_places = self._sparse @ weights
        for rows, columns, table in self._dense:
            of_places[rows] += table @ weights[columns]
        scores: Array = self._places @ of_places
        for _, columns, table in self._of_tokens:
            scores += table @ weights[columns]
        return scores

    def gradient(self, per_token: Array, form: Callable[[Matrix], Matrix] = lambda m: m) -> Array:
        """Return form(matrix).T @ per_token: (width, states). `form` works entry by entry."""
        of_places = self._places.T @ per_token
        sums: Array = form(self._sparse).T @ of_places
        for rows, columns, table in self._dense:
            sums[columns] = form(table).T @ of_places[rows]
        for _, columns, table in self._of_tokens:
            sums[columns] = form(table).T @ per_token
        return sums

    def squares(self, per_token: Array) -> Array:
        """Return (matrix ** 2).T @ per_token."""
        return self.gradient(per_token, lambda m: m.power(2) if sparse.issparse(m) else m**2)

    def matrix(self) -> Matrix:
        """Return the sparse (tokens, width) matrix itself, for learners that need its rows."""
        dense = (piece.placed(self._sparse.shape) for piece in self._dense)
        of_words = self._places @ sum(dense, self._sparse)
        whole = sum((piece.placed(of_words.shape) for piece in self._of_tokens), of_words)
        return whole.astype(np.float64).sorted_indices()


class _Piece(NamedTuple):
    """A block of a larger matrix."""

    rows: slice
    columns: slice
    table: Matrix

    def placed(self, shape: tuple[int, int]) -> Matrix:
        entries = sparse.coo_matrix(self.table)
        rows = np.arange(shape[0])[self.rows][entries.row]
        columns = np.arange(shape[1])[self.columns][entries.col]
        return sparse.csr_matrix((entries.data, (rows, columns)), shape)
