"""Tokenised text as arrays, so that a million sentences fit in memory."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from itertools import chain, islice, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pal.text.sentences import Tokens

Array = NDArray[Any]


def starts_of(lengths: Array | Sequence[int]) -> Array:
    """Return where each of these runs starts when laid end to end, and where the last ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def ranges(starts: Array, lengths: Array) -> Array:
    """Return the numbers from each start up to start + length, one range after the other."""
    ends = np.cumsum(lengths)
    numbers: Array = np.repeat(starts - (ends - lengths), lengths) + np.arange(lengths.sum())
    return numbers


def runs_of(starts: Array, tokens: int) -> list[tuple[int, int]]:
    """Split sentences with these starts into (first, end) runs of about so many tokens."""
    cuts = np.searchsorted(starts, np.arange(0, starts[-1], tokens))
    return list(pairwise(np.union1d(cuts, [len(starts) - 1]).tolist()))


def first_of_each(values: Array) -> Array:
    """Find where each distinct value first stands, lowest value first. np.unique is slower."""
    order = np.argsort(values)
    is_new = np.ones(len(values), bool)
    is_new[1:] = np.diff(values[order]) != 0
    positions: Array = np.minimum.reduceat(order, np.flatnonzero(is_new))
    return positions


def scramble(values: Array) -> Array:
    """Spread 64-bit numbers evenly over their range (the SplitMix64 finaliser)."""
    mixed: Array = values ^ (values >> np.uint64(30))
    mixed *= np.uint64(0xBF58476D1CE4E5B9)
    mixed ^= mixed >> np.uint64(27)
    mixed *= np.uint64(0x94D049BB133111EB)
    mixed ^= mixed >> np.uint64(31)
    return mixed


@dataclass(frozen=True, eq=False)
class Corpus:
    """Sentence `i` is the words that `ids[starts[i]:starts[i + 1]]` point to."""

    words: Sequence[str]
    ids: Array
    starts: Array

    @classmethod
    def of(cls, sentences: Iterable[Sequence[str]]) -> "Corpus":
        listed = list(sentences)
        index: dict[str, int] = {}
        ids = [index.setdefault(token, len(index)) for token in chain.from_iterable(listed)]
        return cls(list(index), np.array(ids, np.int32), starts_of([len(s) for s in listed]))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, position: int) -> Tokens:
        ids = self.ids[self.starts[position] : self.starts[position + 1]]
        return tuple(map(self.words.__getitem__, ids.tolist()))

    def __iter__(self) -> Iterator[Tokens]:
        return map(self.__getitem__, range(len(self)))

    @cached_property
    def lengths(self) -> Array:
        return np.diff(self.starts)

    def pick(self, positions: Array | Sequence[int]) -> "Corpus":
        """Return these sentences, in this order, sharing this corpus's words and their numbers."""
        chosen = np.asarray(positions, np.int64)
        lengths = self.lengths[chosen]
        return Corpus(
            self.words, self.ids[ranges(self.starts[chosen], lengths)], starts_of(lengths)
        )

    def take(self, positions: Array | Sequence[int]) -> "Corpus":
        """Return these sentences, in this order, with only the words that they use."""
        picked, used = self.pick(positions), np.zeros(len(self.words), bool)
        used[picked.ids] = True
        words = list(map(self.words.__getitem__, np.flatnonzero(used).tolist()))
        renumbered = np.cumsum(used, dtype=np.int32) - 1
        return Corpus(words, renumbered[picked.ids], picked.starts)

    def without(self, positions: Array, in_place: bool = False) -> "Corpus":
        """Return all other sentences, sharing this corpus's words. `in_place` uses it up."""
        stays = np.ones(len(self), bool)
        stays[positions] = False
        edges = self.starts[np.flatnonzero(np.diff(stays, prepend=False, append=False))]
        ids, filled = self.ids if in_place else np.empty_like(self.ids), 0
        for start, end in edges.reshape(-1, 2).tolist():
            ids[filled : filled + end - start] = self.ids[start:end]
            filled += end - start
        rest = Corpus(self.words, ids[:filled], starts_of(self.lengths[stays]))
        if "fingerprints" in vars(self):
            vars(rest)["fingerprints"] = self.fingerprints[stays]
        return rest

    def plus(self, other: "Corpus") -> "Corpus":
        """Return this corpus with another's sentences after its own."""
        if not len(other):
            return self
        index = {word: number for number, word in enumerate(self.words)}
        numbers = np.array([index.setdefault(word, len(index)) for word in other.words], np.int32)
        lengths = np.append(self.lengths, other.lengths)
        return Corpus(list(index), np.append(self.ids, numbers[other.ids]), starts_of(lengths))

    def word_counts(self) -> Array:
        """Count each word, in blocks, since bincount makes a 64-bit copy of its input."""
        counts = np.zeros(len(self.words), np.int64)
        for block in self.blocks(4_000_000):
            counts += np.bincount(block.ids, minlength=len(counts))
        return counts

    def common_words(self, count: int = 100) -> list[str]:
        """Return the most frequent of the words that begin with a letter, in lower case."""
        frequent = (self.words[n] for n in np.argsort(-self.word_counts(), kind="stable").tolist())
        return sorted(
            {word.lower() for word in islice(filter(lambda w: w[0].isalpha(), frequent), count)}
        )

    def section(self, first: int, end: int) -> "Corpus":
        """Return a run of sentences that shares this corpus's words and their numbers."""
        starts = self.starts[first : end + 1]
        return Corpus(self.words, self.ids[starts[0] : starts[-1]], starts - starts[0])

    def blocks(self, tokens: int) -> list["Corpus"]:
        """Split the corpus into sections of about this many tokens."""
        return [self.section(*run) for run in runs_of(self.starts, tokens)]

    def neighbours(self, offsets: Collection[int]) -> Iterator[Array]:
        """Yield the word at each offset from each token, or len(words) beyond a sentence's ends."""
        reach = max(map(abs, offsets))
        slots = np.repeat(np.arange(1, len(self) + 1) * reach, self.lengths)
        slots += np.arange(len(self.ids))
        padded = np.full(len(slots) + reach * (len(self) + 1), len(self.words), np.intp)
        padded[slots] = self.ids
        return (padded[slots + offset] for offset in offsets)

    @property
    def places(self) -> Array:
        """Each token's position within its sentence."""
        return ranges(np.zeros_like(self.lengths), self.lengths)

    @cached_property
    def fingerprints(self) -> Array:
        """A 64-bit hash of each sentence. It depends on the tokens alone, in any corpus."""
        hashes = word_hashes(word.encode() for word in self.words)
        sums = [fingerprints_of(hashes[block.ids], block.starts) for block in self.blocks(200_000)]
        return np.concatenate([np.zeros(0, np.uint64), *sums])


def word_hashes(words: Iterable[bytes]) -> Array:
    return np.frombuffer(b"".join([blake2b(word, digest_size=8).digest() for word in words]), "<u8")


def fingerprints_of(hashes: Array, starts: Array) -> Array:
    """Return sentences' fingerprints from their tokens' hashes and starts. Records hold these."""
    lengths = np.diff(starts)
    weights = scramble(np.arange(1, lengths.max(initial=0) + 1, dtype=np.uint64)) | np.uint64(1)
    places = np.arange(len(hashes)) - np.repeat(starts[:-1], lengths)
    return scramble(np.add.reduceat(hashes * weights[places], starts[:-1]))
