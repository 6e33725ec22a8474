"""The runtime of the plain install: a model's lower layers at 8 bits, on CTranslate2.

Saved models depend on its numbers. A recipe that changes them needs a runtime name of its own.
"""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import ctranslate2
import numpy as np

from pal.learning.encoders.bert import Bert
from pal.learning.encoders.conversion import convert
from pal.learning.encoders.pieces import Pieces
from pal.learning.encoders.runtime import LONGEST_WINDOW, PADDING_STEP, Batch, Window
from pal.processes import in_threads
from pal.text.corpus import Array
from pal.text.sentences import Tokens

THREADS = min(os.cpu_count() or 1, 8)
_SAMPLE = (
    "The committee met in Paris on 3 May, and agreed that patients may not need a second dose."
)


class EightBit:
    pieces_in_batch = 256

    def __init__(self, folder: Path, depth: int, threads: int = THREADS) -> None:
        model, self._pieces, self._threads = Bert(folder), Pieces(folder), threads
        self.width, self._known = model.width, model.words.shape[0]
        longest = min(len(model.positions), LONGEST_WINDOW)
        self._longest = longest - longest % PADDING_STEP
        if not self._longest:
            raise ValueError(f"it takes only {longest} word pieces at a time.")
        sample, _ = next(self._pieces.windows(tuple(_SAMPLE.split()), self._longest))
        with TemporaryDirectory(prefix="pal-", ignore_cleanup_errors=True) as converted:
            convert(model, depth, self._checked(sample), Path(converted))
            # A thread for each batch, with the weights shared. Threads that share a batch spin
            # while they wait for each other, which is slow on a busy machine.
            self._model = ctranslate2.Encoder(
                converted, compute_type="int8", inter_threads=threads, intra_threads=1
            )

    def windows(self, sentences: Sequence[Tokens]) -> list[Window]:
        return [
            Window(number, self._checked(ids), owners)
            for number, tokens in enumerate(sentences)
            for ids, owners in self._pieces.windows(tokens, self._longest)
        ]

    def run(self, batches: Sequence[Batch]) -> Iterator[Array]:
        """Encode a few batches at a time, so that neither Ctrl+C nor other callers wait long."""
        return in_threads(self._run, batches, self._threads)

    def _run(self, batch: Batch) -> Array:
        ids = np.zeros((len(batch.windows), batch.length), np.int32)
        lengths = np.array([len(window.ids) for window in batch.windows], np.int32)
        for row, window in zip(ids, batch.windows, strict=True):
            row[: len(window.ids)] = window.ids
        output = self._model.forward_batch(*map(ctranslate2.StorageView.from_array, (ids, lengths)))
        return np.array(output.last_hidden_state)

    def _checked(self, ids: list[int]) -> list[int]:
        """Refuse ids that are past the end of the table, which CTranslate2 would try to read."""
        if max(ids) >= self._known:
            raise ValueError("its tokenizer has more word pieces than its weights have.")
        return ids
