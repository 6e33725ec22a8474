"""A file's lines, a block at a time, so that a large table is never held whole."""

import codecs
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from pal import limits
from pal.errors import PalError, error_at
from pal.formats.files import Opener, blocks_of_lines, decode


class Row(NamedTuple):
    path: Path
    number: int
    unit: str  # what the number counts: lines, rows, or the items of a JSON list
    values: dict[str, Any]
    sheet: str = ""  # of a workbook, unless it is the first that is read

    @property
    def where(self) -> str:
        sheet = f" of the sheet {self.sheet!r}" if self.sheet else ""
        return f"{self.path}, {self.unit} {self.number}{sheet}"


class Run(NamedTuple):
    """Rows that follow one another. They are made only if they are asked for."""

    rows: Iterable[Row]
    columns: Mapping[str, Sequence[str]]  # their values, if known and under the same keys in all


def too_large(path: Path, number: int, unit: str = "line") -> PalError:
    return PalError(
        f"{path}, {unit} {number}: the row is larger than {limits.BYTES_IN_DOCUMENT:,} bytes, the "
        "most that one document may be. Split it into several rows."
    )


@dataclass
class Stream:
    """Bytes that can be read more than once: a file, or a member of an archive."""

    path: Path
    open: Opener
    position: int = 0  # how far the latest pass has come

    def whole(self) -> bytes:
        with self.open() as file:
            return file.read().removeprefix(codecs.BOM_UTF8)

    def start(self, size: int) -> bytes:
        with self.open() as file:
            return file.read(size).removeprefix(codecs.BOM_UTF8)

    def blocks(self) -> Iterator[tuple[int, list[bytes]]]:
        """Yield runs of lines with their line ends, each with the number of its first line."""
        number, self.position = 1, 0
        with self.open() as file:
            for block in blocks_of_lines(file, limits.BYTES_IN_DOCUMENT):
                self.position += len(block)
                lines = block.splitlines(keepends=True)
                if max(map(len, lines)) > limits.BYTES_IN_DOCUMENT:
                    too_long = [len(line) > limits.BYTES_IN_DOCUMENT for line in lines]
                    raise too_large(self.path, number + too_long.index(True))
                yield number, lines
                number += len(lines)

    def lines(self) -> Iterator[str]:
        """Each line as text, with its line end. Only LF, CRLF and CR end a line."""
        return chain.from_iterable(self._decoded())

    def _decoded(self) -> Iterator[list[str]]:
        for first, lines in self.blocks():
            try:
                texts = list(map(bytes.decode, lines))
            except UnicodeDecodeError:
                texts = ["\0"]
            if "\0" in "".join(texts):
                decode(b"".join(lines), self.path, first)  # raises, and says where
            yield texts

    def error(self, line: int, cause: str) -> PalError:
        return error_at(self.path, line, cause)
