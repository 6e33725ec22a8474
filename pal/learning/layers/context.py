"""The text around mentions as bags of symbols or vectors: the features that all learners share."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pal.learning.features.design import Matrix
from pal.learning.layers.mentions import Mentions
from pal.learning.layers.shared import Shared
from pal.text.corpus import Array, ranges, runs_of, scramble, starts_of, word_hashes

_STEM = 4  # characters
# A block's size is its tokens and its mentions, each counted as so many tokens.
_TOKENS_FOR_MENTION = 10
_BLOCK, _ENCODED_BLOCK = 300_000, 40_000


class Bag(NamedTuple):
    """One kind of feature of some examples, kept in factors so that a symbol is looked up once."""

    amounts: Matrix  # (examples, symbols)
    table: Array  # for each symbol, a 64-bit key or a vector

    def capped(self, most: float) -> "Bag":
        """Return the bag with each symbol counting at most so much, however often it occurs."""
        return Bag(self.amounts.minimum(most), self.table)


def keys_of(names: Iterable[str]) -> Array:
    return word_hashes(name.encode(errors="surrogatepass") for name in names)


def joined(first: Array, *others: Array) -> Array:
    """Return a key for each combination of keys or small numbers, in which their order counts."""
    keys = first.astype(np.uint64)
    for other in others:
        keys = scramble(keys + np.uint64(1)) + other.astype(np.uint64)
    return keys


def fact(scale: float | Array, *parts: Array) -> Bag:
    """Return a bag with one symbol for each example: the combination of its `parts`."""
    keys, symbols = np.unique(joined(*parts), return_inverse=True)
    amounts = np.full(len(symbols), scale, np.float32), symbols, np.arange(len(symbols) + 1)
    return Bag(sparse.csr_matrix(amounts, (len(symbols), len(keys))), keys)


@dataclass(frozen=True, eq=False)
class Strand:
    """A way to read a text: a symbol for each token that is not skipped."""

    symbols: Array  # rows of `table`
    table: Array
    before: Array  # for each token, and for the end, how many symbols precede it

    @classmethod
    def of(cls, keys: Array, is_read: Array) -> "Strand":
        table, symbols = np.unique(keys[is_read], return_inverse=True)
        return cls(symbols, table, starts_of(is_read))

    def count(self, starts: Array, ends: Array) -> Array:
        counts: Array = np.maximum(self.before[ends] - self.before[starts], 0)
        return counts

    def nearest(self, origins: Array, limits: Array) -> Array:
        """Return the key of the first symbol from each origin towards its limit, or else 0."""
        first, last = self.before[origins], self.before[limits]
        keys = np.append(self.table[self.symbols], np.uint64(0))
        nearest: Array = keys[np.where(first == last, -1, first - (last < first))]
        return nearest

    def bigrams(self) -> "Strand":
        """Pair each symbol with the one before it, even if that is in another sentence."""
        keys = self.table[self.symbols]
        table, symbols = np.unique(joined(np.roll(keys, 1), keys), return_inverse=True)
        return Strand(symbols, table, self.before)

    def bag(self, origins: Array, limits: Array, amounts: Array, damping: float = 0) -> Bag:
        """Collect the symbols from each origin towards its limit, which may lie on either side.

        The nth symbol counts `amounts[n]`, divided by the number of symbols to the power `damping`.
        """
        first, last = self.before[origins], self.before[limits]
        counts = np.minimum(abs(last - first), len(amounts))
        steps = ranges(np.zeros_like(counts), counts)
        places = first.repeat(counts) + np.where((last < first).repeat(counts), ~steps, steps)
        values = amounts.astype(np.float32)[steps]
        if damping:
            values /= (counts.astype(np.float32) ** damping).repeat(counts)
        entries = values, self.symbols[places], starts_of(counts)
        return Bag(sparse.csr_matrix(entries, (len(counts), len(self.table))), self.table)


@dataclass(frozen=True, eq=False)
class Context:
    """Some sentences with all their mentions. Positions count tokens from the first sentence."""

    mentions: Mentions
    numbers: Array  # of these mentions, among those that they were taken from
    shared: Shared

    @classmethod
    def of(cls, mentions: Mentions, sentences: Array, shared: Shared) -> "Context":
        counts = mentions.firsts[sentences + 1] - mentions.firsts[sentences]
        numbers = ranges(mentions.firsts[sentences], counts)
        taken = Mentions(
            mentions.corpus.take(sentences),
            np.arange(len(sentences)).repeat(counts),
            mentions.starts[numbers],
            mentions.ends[numbers],
            mentions.kinds[numbers],
            mentions.types,
        )
        return cls(taken, numbers, shared)

    @classmethod
    def blocks(cls, mentions: Mentions, sentences: Array, shared: Shared) -> Iterator["Context"]:
        """Yield these sentences' contexts a few at a time, so that memory is bounded."""
        sizes = mentions.corpus.lengths + _TOKENS_FOR_MENTION * np.diff(mentions.firsts)
        for run in runs_of(
            starts_of(sizes[sentences]), _ENCODED_BLOCK if shared.encoded else _BLOCK
        ):
            yield cls.of(mentions, sentences[slice(*run)], shared)

    @cached_property
    def openings(self) -> Array:
        """Where each mention's sentence starts."""
        openings: Array = self.mentions.corpus.starts[self.mentions.sentences]
        return openings

    @cached_property
    def closings(self) -> Array:
        """Where each mention's sentence ends."""
        closings: Array = self.mentions.corpus.starts[self.mentions.sentences + 1]
        return closings

    @cached_property
    def starts(self) -> Array:
        starts: Array = self.openings + self.mentions.starts
        return starts

    @cached_property
    def ends(self) -> Array:
        ends: Array = self.openings + self.mentions.ends
        return ends

    @cached_property
    def types(self) -> Array:
        """The key of each mention's type."""
        keys: Array = keys_of(f"\t{type_}" for type_ in self.mentions.types)[self.mentions.kinds]
        return keys

    @cached_property
    def phrases(self) -> Array:
        """The key of each mention's words, in lower case and in any order."""
        sums = np.append(np.uint64(0), np.cumsum(self._lower))
        keys: Array = sums[self.ends] - sums[self.starts]
        return keys

    @cached_property
    def tokens(self) -> Strand:
        """Every token, in lower case."""
        return Strand.of(self._lower, np.ones(len(self._lower), bool))

    @cached_property
    def outline(self) -> Strand:
        """The tokens, with each mention as one symbol: its type."""
        is_start = self._starting_types > 0
        keys = np.where(is_start, self._starting_types, self._lower)
        return Strand.of(keys, is_start | ~self._is_in_mention)

    @cached_property
    def skeleton(self) -> Strand:
        """The strand that has only the mentions' types."""
        return Strand.of(self._starting_types, self._starting_types > 0)

    @cached_property
    def stems(self) -> Strand:
        """How the words outside mentions begin. The members of a list share their neighbours."""
        return Strand.of(self._token_keys(lambda word: word.lower()[:_STEM]), self._is_plain)

    @cached_property
    def word_vectors(self) -> Strand | None:
        """What the pool says about the words outside mentions."""
        if not (vectors := self.shared.pool_vectors):
            return None
        corpus = self.mentions.corpus
        table = vectors.describe(corpus.words)
        return replace(self.stems, symbols=corpus.ids[self._is_plain], table=table)

    @cached_property
    def phrase_vectors(self) -> Strand | None:
        """The strand of what the pool says about every token, for reading inside mentions."""
        vectors = self.word_vectors
        return vectors and Strand(self.mentions.corpus.ids, vectors.table, self.tokens.before)

    @cached_property
    def token_vectors(self) -> Strand | None:
        """What the encoder says about every token."""
        if not (encoded := self.shared.encoded):
            return None
        places = np.arange(len(self._lower) + 1)
        return Strand(places[:-1], encoded.describe(self.mentions.corpus), places)

    @cached_property
    def _lower(self) -> Array:
        return self._token_keys(str.lower)

    @cached_property
    def _starting_types(self) -> Array:
        """Each token has the type of the longest mention that starts there, or 0."""
        keys, longest_first = np.zeros_like(self._lower), np.lexsort((self.types, -self.ends))
        places, firsts = np.unique(self.starts[longest_first], return_index=True)
        keys[places] = self.types[longest_first[firsts]]
        return keys

    @cached_property
    def _is_in_mention(self) -> Array:
        is_inside = np.zeros(len(self._lower), bool)
        is_inside[ranges(self.starts, self.ends - self.starts)] = True
        return is_inside

    @cached_property
    def _is_plain(self) -> Array:
        corpus = self.mentions.corpus
        is_word = np.array([any(map(str.isalpha, word)) for word in corpus.words], bool)
        is_plain: Array = is_word[corpus.ids] & ~self._is_in_mention
        return is_plain

    def _token_keys(self, form: Callable[[str], str]) -> Array:
        corpus = self.mentions.corpus
        keys: Array = keys_of(map(form, corpus.words))[corpus.ids]
        return keys


def fading(scale: float, rate: float, reach: int) -> Array:
    """Return the amounts for a bag in which each symbol counts `rate` times the one before it."""
    amounts: Array = scale * rate ** np.arange(reach)
    return amounts
