"""What the runtimes share: from sentences to batches of word pieces, and back to tokens."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from pal.text.corpus import Array
from pal.text.sentences import Tokens

LONGEST_WINDOW = 512  # word pieces
PADDING_STEP = 8


class Window(NamedTuple):
    sentence: int
    ids: Sequence[int]
    owners: Sequence[int | None]  # the token that each piece is of


class Batch(NamedTuple):
    windows: list[Window]
    rows: int  # in a full batch of this length
    length: int


class Runtime(Protocol):
    width: int
    pieces_in_batch: int

    def windows(self, sentences: Sequence[Tokens]) -> list[Window]:
        """Return the sentences' windows. A long sentence is cut into several that overlap."""

    def run(self, batches: Sequence[Batch]) -> Iterator[Array]:
        """Yield each batch's (at least its windows, length, width). Several threads may call it."""


def _batches(runtime: Runtime, sentences: Sequence[Tokens]) -> list[Batch]:
    """Batch windows by their own length, so that their company cannot alter their numbers."""
    by_length = defaultdict(list)
    for window in runtime.windows(sentences):
        by_length[-(-max(len(window.ids), 1) // PADDING_STEP) * PADDING_STEP].append(window)
    return [
        Batch(windows[first : first + rows], rows, length)
        for length, windows in sorted(by_length.items())
        for rows in [max(runtime.pieces_in_batch // length, 1)]
        for first in range(0, len(windows), rows)
    ]


def encode(runtime: Runtime, sentences: Sequence[Tokens]) -> Iterator[dict[Tokens, Array]]:
    """Yield the sentences that each batch finishes. A token gets its pieces' mean, or zeros."""
    work = _batches(runtime, sentences)
    left = Counter(window.sentence for batch in work for window in batch.windows)
    begun: dict[int, tuple[Array, Array]] = {}
    for batch, vectors in zip(work, runtime.run(work), strict=True):
        finished = {}
        for (number, _, owners), window_vectors in zip(batch.windows, vectors, strict=False):
            size = len(sentences[number])
            empty = np.zeros((size, runtime.width), np.float32), np.zeros((size, 1), np.float32)
            sums, counts = begun.setdefault(number, empty)
            for token, vector in zip(owners, window_vectors, strict=False):
                if token is not None:
                    sums[token] += vector
                    counts[token] += 1
            left[number] -= 1
            if not left[number]:
                del begun[number]
                finished[sentences[number]] = (sums / np.maximum(counts, 1)).astype(np.float16)
        yield finished
