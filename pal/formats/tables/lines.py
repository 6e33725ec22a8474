"""A file's lines, a block at a time, so that a large table is never held whole."""

import codecs
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple

from pal import limits
from pal.errors import PalError, error_at
from pal.formats.files import decode

_BLOCK_BYTES = 1 << 18


class Row(NamedTuple):
    path: Path
    number: int
    unit: str  # what the number counts: lines, or the items of a JSON list
    values: dict[str, Any]

    @property
    def where(self) -> str:
        return f"{self.path}, {self.unit} {self.number}"


def too_large(path: Path, number: int, unit: str = "line") -> PalError:
    return PalError(
        f"{path}, {unit} {number}: the row is larger than {limits.BYTES_IN_DOCUMENT:,} bytes, the "
        "most that one document may be. Split it into several rows."
    )


@dataclass
class Stream:
    """Bytes that can be read more than once: a file, or a member of an archive."""

    path: Path
    open: Callable[[], IO[bytes]]
    position: int = 0  # how far the latest pass has come

    def whole(self) -> bytes:
        with self.open() as file:
            return file.read().removeprefix(codecs.BOM_UTF8)

    def start(self, size: int) -> bytes:
        with self.open() as file:
            return file.read(size).removeprefix(codecs.BOM_UTF8)

    def blocks(self) -> Iterator[tuple[int, list[bytes]]]:
        """Runs of lines with their line ends, each with the number of its first line."""
        number, read = 1, 0
        pending: list[bytes] = []  # the pieces of a line that has not ended yet
        with self.open() as file:
            while block := file.read(_BLOCK_BYTES):
                pending.append(block if read else block.removeprefix(codecs.BOM_UTF8))
                self.position = read = read + len(block)
                if b"\n" in block or b"\r" in block:
                    lines = b"".join(pending).splitlines(keepends=True)
                    # A CR at the very end may be half of a CRLF.
                    pending = [] if block.endswith(b"\n") else [lines.pop()]
                    self._check_sizes(number, lines)
                    yield number, lines
                    number += len(lines)
                elif sum(map(len, pending)) > limits.BYTES_IN_DOCUMENT:
                    raise too_large(self.path, number)
        lines = b"".join(pending).splitlines(keepends=True)
        self._check_sizes(number, lines)
        yield number, lines

    def _check_sizes(self, first: int, lines: list[bytes]) -> None:
        if max(map(len, lines), default=0) > limits.BYTES_IN_DOCUMENT:
            large = [len(line) > limits.BYTES_IN_DOCUMENT for line in lines]
            raise too_large(self.path, first + large.index(True))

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
