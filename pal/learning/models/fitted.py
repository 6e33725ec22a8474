"""What the cache keeps of a chain model. Its features are quick to make again from the labels."""

import numpy as np
from msgspec import Struct

from pal.text.corpus import Array


class Fitted(Struct, frozen=True):
    """Trained weights in compact form: most are zero, and a CRF's have 32 bits. None is rounded."""

    is_set: Array  # a bit for each weight
    values: Array
    width: int
    transitions: Array

    @classmethod
    def of(cls, weights: Array, transitions: Array) -> "Fitted":
        is_set = weights != 0
        short = (values := weights[is_set]).astype(np.float32)
        values = short if np.array_equal(short, values) else values
        return cls(np.packbits(is_set), values, len(weights), transitions)

    def weights(self) -> Array:
        weights = np.zeros((self.width, len(self.transitions)))
        weights.ravel()[np.unpackbits(self.is_set, count=weights.size).view(bool)] = self.values
        return weights
