"""A vocabulary shows which words stand for each other, by names of a code that differ in one."""

import numpy as np
from msgspec import Struct

from pal.learning.features.design import Matrix
from pal.learning.layers.codes.phrases import BUCKETS, Phrases, rows_of
from pal.text.corpus import Array, ranges, scramble

_REACH = 4  # a word is paired with so many others at most, which keeps the work linear
_TRUST = 1.5  # scales the root of the share of codes that swap the rarer stem for the other


class Swaps(Struct, frozen=True, eq=False):
    pairs: Array  # one stem's bucket times BUCKETS, plus another's, in rising order
    strengths: Array  # up to 1

    @classmethod
    def of(cls, names: Phrases, name_starts: Array) -> "Swaps":
        """Learn the swaps. `name_starts` has each code's first name, and then the total."""
        stems = names.stems[names.words].astype(np.int64)
        codes = np.repeat(np.arange(len(name_starts) - 1), np.diff(names.word_starts[name_starts]))
        hashes = scramble(names.words.astype(np.uint64) + np.uint64(1))
        totals = np.diff(np.append(np.uint64(0), np.cumsum(hashes))[names.word_starts])
        rests = scramble(totals.repeat(np.diff(names.word_starts)) - hashes)
        rests += codes.astype(np.uint64)
        order = np.argsort(rests, kind="stable")
        rests, stems, codes, seen = rests[order], stems[order], codes[order], []
        for step in range(1, _REACH + 1):
            at = np.flatnonzero((rests[:-step] == rests[step:]) & (stems[:-step] != stems[step:]))
            low, high = np.sort([stems[at], stems[at + step]], axis=0)
            seen.append((codes[at] * BUCKETS + low) * BUCKETS + high)
        pairs, counts = np.unique(np.unique(np.concatenate(seen)) % BUCKETS**2, return_counts=True)
        low, high = np.divmod(pairs[counts > 1], BUCKETS)
        frequencies = np.bincount(np.unique(codes * BUCKETS + stems) % BUCKETS)
        shares = counts[counts > 1] / (2 + np.minimum(frequencies[low], frequencies[high]))
        return cls(pairs[counts > 1], np.minimum(_TRUST * np.sqrt(shares), 1).astype(np.float32))

    def covers(self, asked: Matrix, named: Matrix, weights: Array) -> tuple[Array, Array]:
        """Return the share of each row's stems that the other's row has, or has a swap for."""
        rows = rows_of(asked)
        lengths = np.diff(named.indptr)[rows]
        ours, theirs = np.arange(asked.nnz).repeat(lengths), ranges(named.indptr[rows], lengths)
        first, second = asked.indices[ours].astype(np.int64), named.indices[theirs].astype(np.int64)
        keys = np.minimum(first, second) * BUCKETS + np.maximum(first, second)
        at = np.searchsorted(self.pairs, keys)
        strengths = np.append(self.strengths, 0)[at] * (np.append(self.pairs, -1)[at] == keys)
        strengths[first == second] = 1

        def share(sets: Matrix, places: Array) -> Array:
            covered = sets * 0.0
            np.maximum.at(covered.data, places, strengths.astype(covered.dtype))
            shares: Array = covered @ weights / (sets @ weights)
            return shares

        return share(asked, ours), share(named, theirs)
