"""Remembering a number for each short line, for millions of lines at a time."""

from collections.abc import Callable

import numpy as np

from pal.text.corpus import Array

_LONGEST = 15  # bytes; a line and its length then fit in two 64-bit numbers
_SLOT_BITS = 19
_FIRST_BYTES = np.array([(1 << 8 * n) - 1 for n in range(9)], np.uint64)
_MASKS = _FIRST_BYTES[np.clip(np.arange(_LONGEST + 2) - np.array([[0], [8]]), 0, 8)]
_MASKS[1, -1] = 0
_LENGTH_MARKS = np.arange(1, _LONGEST + 3, dtype=np.uint64) << np.uint64(56)


class LineMemory:
    """A table in which each line has one slot. A slot holds the whole line, so a hit is exact.

    It is faster than a dictionary, because no Python object is made for a hit: a pool of
    a million sentences is read in 3 s where a dictionary takes 7 s.
    """

    def __init__(self, dtype: type = np.int32) -> None:
        self._numbers: Array = np.zeros(0, dtype)

    def look_up(
        self, block: bytes, compute: Callable[[list[bytes]], Array], ends: Array | None = None
    ) -> Array:
        """Return a number for each line of the block. `compute` gets those not known.

        Lines end in LF, or else in the bytes at `ends`.
        """
        padded = block + bytes(16)
        if ends is None:
            ends = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n"))
        # A full table takes longer to clear than a small file takes to read.
        if (size := 1 << min((64 * len(ends)).bit_length(), _SLOT_BITS)) > len(self._numbers):
            self._heads, self._tails = np.zeros((2, size), np.uint64)
            self._numbers = np.zeros(size, self._numbers.dtype)
        starts = np.concatenate([[0], ends[:-1] + 1])
        lengths = np.minimum(ends - starts, _LONGEST + 1)
        at_each_byte: Array = np.ndarray(len(block) + 8, "<u8", padded, strides=(1,))
        heads = at_each_byte[starts] & _MASKS[0].take(lengths)
        tails = at_each_byte[starts + 8] & _MASKS[1].take(lengths) | _LENGTH_MARKS.take(lengths)
        mixed = (heads ^ tails * np.uint64(0xBF58476D1CE4E5B9)) * np.uint64(0x9E3779B97F4A7C15)
        slots = (mixed >> np.uint64(65 - len(self._numbers).bit_length())).view(np.int64)
        numbers: Array = self._numbers.take(slots)
        new = np.flatnonzero(
            (self._heads.take(slots) != heads) | (self._tails.take(slots) != tails)
        )
        numbers[new] = compute(
            [block[a:b] for a, b in zip(starts[new].tolist(), ends[new].tolist(), strict=True)]
        )
        new = new[lengths[new] <= _LONGEST]
        new = new[np.unique(slots[new], return_index=True)[1]]  # one line for each slot
        for table, values in ((self._heads, heads), (self._tails, tails), (self._numbers, numbers)):
            table[slots[new]] = values[new]
        return numbers
