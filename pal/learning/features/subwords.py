"""Character n-grams for many words at once, hashed as FastText hashes them."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from pal.learning.features.design import Matrix
from pal.text.corpus import Array, starts_of

SHORTEST, LONGEST = 3, 5


def subword_counts(words: Sequence[str], buckets: int) -> Matrix:
    """Count the n-grams of <word> by the FNV-1a hash of their UTF-8: (words, buckets)."""
    data = np.frombuffer("".join([f"<{word}>" for word in words]).encode() + bytes(4), np.int8)
    heads = np.flatnonzero(data[:-4] & -64 != -128)  # the first byte of each character
    sizes = np.diff(heads, append=len(data) - 4)
    lengths = np.fromiter(map(len, words), np.int64, len(words)) + 2
    room = np.repeat(np.cumsum(lengths), lengths) - np.arange(len(heads))  # to the word's end
    # FastText takes each byte as signed, and so does this.
    by_byte = [data[heads + n].astype(np.uint32) for n in range(sizes.max(initial=0))]
    hashes: Array = np.full(len(heads), 2166136261, np.uint32)
    counts_by_length = np.zeros((len(heads), LONGEST - SHORTEST + 1), np.int32)
    for last in range(min(LONGEST, len(heads))):
        hashes = hashes[: len(heads) - last]
        for n, values in enumerate(by_byte):
            updated = (hashes ^ values[last:]) * np.uint32(16777619)
            hashes = np.where(sizes[last:] > n, updated, hashes) if n else updated
        if last + 1 >= SHORTEST:
            counts_by_length[: len(hashes), last + 1 - SHORTEST] = hashes % np.uint32(buckets)
    columns = counts_by_length[room[:, None] >= np.arange(SHORTEST, LONGEST + 1)]
    counts = sum(np.maximum(lengths - n + 1, 0) for n in range(SHORTEST, LONGEST + 1))
    ones = np.ones(len(columns), np.float32)
    return sparse.csr_matrix((ones, columns, starts_of(np.asarray(counts))), (len(words), buckets))
