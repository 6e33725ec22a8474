"""How many mentions or errors come together in one sentence, document or group."""

import numpy as np
from scipy.sparse import csr_array

from pal.text.corpus import Array


def clump_of(counts: csr_array, axis: int | None = 0) -> Array:
    """Return how many are in the row of a typical one, by column or in all. It is at least 1."""
    clump: Array = np.maximum(counts.power(2).sum(axis) / np.maximum(counts.sum(axis), 1), 1)
    return clump


def mention_clumps(by_type: csr_array, wanted: list[int]) -> Array:
    """Return the clump of each wanted type, and then of those together. A row is a cluster.

    A rare type has too few mentions to tell, so none has less than is usual for a type.
    """
    together = clump_of(csr_array(by_type[:, wanted].sum(axis=1)[:, None]))
    clumps: Array = np.maximum(
        np.append(clump_of(by_type)[wanted], together), clump_of(by_type, None)
    )
    return clumps
