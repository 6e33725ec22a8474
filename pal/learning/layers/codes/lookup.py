"""Looking up one phrase in a vocabulary, as someone types it."""

import numpy as np

from pal.learning.layers.codes.index import CodeIndex
from pal.learning.layers.codes.phrases import Phrases, folded
from pal.learning.layers.codes.search import unit_vectors

_LEAST_COSINE = 0.1


def nearest_codes(index: CodeIndex, phrase: str, most: int) -> list[int]:
    """Return the codes with the nearest names, the best first. A preferred name wins a tie."""
    if not len(index) or not (words := folded(phrase)):
        return []
    vectors = unit_vectors(Phrases.of([words]), slice(None), index.gram_weights)
    _, names, cosines = index.names.near(vectors, index.gram_weights)
    codes = index.name_codes[names]
    order = np.lexsort((names - index.name_starts[codes], -cosines.round(4)))
    return list(dict.fromkeys(codes[order[cosines[order] > _LEAST_COSINE]].tolist()))[:most]


def warmed(index: CodeIndex) -> CodeIndex:
    """Return the index with all that a first look-up would have to work out."""
    nearest_codes(index, "name", 1)
    return index
