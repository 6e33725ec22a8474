"""The predictions that an audit is about, kept as arrays. They hold no text, only fingerprints."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import Literal

import numpy as np
from msgspec import Struct

from pal.annotation.records import Annotation
from pal.annotation.schema import Schema
from pal.formats.arrays import UNREADABLE, decode_record, read_arrays, write_record
from pal.learning.layers.tables import GuessTables, Tabulator
from pal.learning.suspects import Prediction
from pal.text.characters import look_up
from pal.text.corpus import Array, Corpus
from pal.text.sentences import Sentence, Span, Tokens


class Late(Struct, frozen=True, eq=False):
    """A row for each distinct labelled sentence that got guesses, in layers unknown there."""

    fingerprints: Array  # of its tokens with its annotation, in rising order
    copies: Array  # less those in dispute
    lengths: Array
    doubts: Array
    weights: Array  # 0 for a sentence that could not be sent out
    is_open: Array  # by row, and by layer of the schema
    guesses: GuessTables

    def row(self, fingerprint: int) -> int:
        """Return a sentence's row, or -1 if it has none."""
        return int(look_up(np.array([fingerprint], np.uint64), self.fingerprints)[0])

    def copies_of(self, fingerprint: int) -> int:
        return int(self.copies[row]) if (row := self.row(fingerprint)) >= 0 else 0


class Layers(Struct, frozen=True, eq=False):
    """What was predicted besides chunks."""

    declared: Schema  # by the settings, with each vocabulary's digest in place of its path
    schema: Schema  # of the layers that the model predicted
    guesses: GuessTables  # in the unread sentences
    late: Late


@dataclass(frozen=True, eq=False)
class Predictions:
    """A row for each distinct sentence that was unread when the sample was drawn."""

    types: Array
    fingerprints: Array  # in rising order
    copies: Array
    lengths: Array  # in tokens
    doubts: Array
    weights: Array  # in the draw; 0 for a sentence that was out in another batch
    chunks: Array  # a row's number, a start, an end and a type's number, in order
    confidences: Array  # of each chunk
    suspects: Array  # as `chunks`
    layers: Layers | None = None  # None if the project had none
    # If whole documents or groups were drawn: the key of each that could be, in rising order
    units: Array = field(default_factory=lambda: np.zeros(0, np.uint64))

    def __len__(self) -> int:
        return len(self.fingerprints)

    @property
    def schema(self) -> Schema:
        return self.layers.schema if self.layers else Schema()

    @property
    def parts(self) -> "list[Predictions | Late]":
        return [self, self.layers.late] if self.layers else [self]

    def every(self, name: Literal["fingerprints", "lengths", "doubts", "weights"]) -> Array:
        """Return a column of the unread sentences, and then of the labelled ones with guesses."""
        column: Array = np.concatenate([getattr(part, name) for part in self.parts])
        return column if name == "fingerprints" else column.astype(float)

    def to_bytes(self) -> bytes:
        arrays = {f.name: getattr(self, f.name) for f in fields(self)}
        if layers := arrays.pop("layers"):
            write_record(layers, record := BytesIO())
            arrays["layers"] = np.frombuffer(record.getbuffer(), np.uint8)
        np.savez_compressed(buffer := BytesIO(), **arrays)
        return buffer.getvalue()

    @classmethod
    def read(cls, path: Path) -> "Predictions | None":
        """Read a file of predictions, or return None if it is missing or damaged."""
        try:
            arrays, layers = read_arrays(path), None
            if "layers" in arrays:
                layers = decode_record(read_arrays(arrays.pop("layers").tobytes()), Layers)
            # A search in a column is quick only if the column is of one piece.
            columns = {name: np.asfortranarray(array) for name, array in arrays.items()}
            return cls(**columns, layers=layers)
        except (FileNotFoundError, *UNREADABLE):
            return None

    def rows(self, fingerprints: Array) -> Array:
        """Return each sentence's row, or -1 if it has none."""
        return look_up(fingerprints, self.fingerprints)

    def at(self, row: int, tokens: Tokens) -> Prediction:
        chunks, suspects = (_rows_of(row, table) for table in (self.chunks, self.suspects))
        sentence = Sentence(tokens, self._spans(self.chunks[chunks]))
        facts = self._spans(self.suspects[suspects]), float(self.doubts[row])
        annotation = None
        if self.layers and self.layers.schema:
            blank = Annotation(layers=frozenset(self.layers.schema.layers))
            annotation = self.layers.guesses.put_into(blank, row)
        return Prediction(sentence, self.confidences[chunks].tolist(), *facts, annotation)

    def of(self, corpus: Corpus) -> Iterator[Prediction | None]:
        for row, tokens in zip(self.rows(corpus.fingerprints).tolist(), corpus, strict=True):
            yield self.at(row, tokens) if row >= 0 else None

    def _spans(self, rows: Array) -> tuple[Span, ...]:
        return tuple(Span(a, b, str(self.types[type_])) for _, a, b, type_ in rows.tolist())


def _rows_of(row: int, table: Array) -> slice:
    return slice(*np.searchsorted(table[:, 0], np.array([row, row + 1], table.dtype)))


def tabulate(
    blocks: Iterable[Iterable[Prediction]], rows: Array, types: Sequence[str]
) -> tuple[Array, Array, Array, Array, GuessTables]:
    """Return the doubts, chunks, confidences, suspects and guesses. `rows` has each one's row."""
    numbers = {type_: number for number, type_ in enumerate(types)}
    columns: list[tuple[Array, ...]] = []
    first, tabulator = 0, Tabulator()

    def table(spans: Iterable[Sequence[Span]]) -> Array:
        lines = [
            (row, a, b, numbers[t])
            for row, in_sentence in zip(here, spans, strict=True)
            for a, b, t in in_sentence
        ]
        return np.array(lines, np.int32).reshape(-1, 4)

    for block in map(list, chain(blocks, [()])):  # the last is for a corpus with nothing unread
        here = rows[first : first + len(block)].tolist()
        for row, guess in zip(here, block, strict=True):
            if guess.annotation:
                tabulator.add(row, guess.annotation)
        columns.append(
            (
                np.array([guess.doubt + guess.layer_doubt for guess in block], np.float32),
                table(guess.sentence.spans for guess in block),
                np.array([value for guess in block for value in guess.confidences], np.float32),
                table(guess.suspects for guess in block),
            )
        )
        first += len(block)
    doubts, chunks, confidences, suspects = map(np.concatenate, zip(*columns, strict=True))
    order, of_suspects = (np.argsort(spans[:, 0], kind="stable") for spans in (chunks, suspects))
    tables = chunks[order], confidences[order], suspects[of_suspects], tabulator.tables()
    return doubts[np.argsort(rows)], *tables
