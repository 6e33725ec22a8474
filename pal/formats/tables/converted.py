"""A table in a binary file, which the readers see as the CSV or JSON lines that it stands for."""

import csv
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from io import BufferedReader, RawIOBase, StringIO
from itertools import islice
from pathlib import Path
from typing import IO, Any

from pal.formats.tables.csv_table import CsvTable
from pal.formats.tables.json_table import JsonTable
from pal.formats.tables.lines import Stream

ROWS_IN_BLOCK = 256


class Converted(Stream, ABC):
    suffix = ".csv"  # of a text file with the same content

    def __init__(self, path: Path) -> None:
        super().__init__(path, lambda: file_of(self.text_blocks()))
        self.notes: list[str] = []  # on what is not read

    @abstractmethod
    def text_blocks(self) -> Iterator[bytes]:
        """The content of that text file."""

    @abstractmethod
    def table(self, wanted: Sequence[str]) -> CsvTable | JsonTable:
        """The rows, under a header that has one of the wanted names."""


def csv_blocks(rows: Iterable[Sequence[str]]) -> Iterator[bytes]:
    remaining = iter(rows)
    while block := list(islice(remaining, ROWS_IN_BLOCK)):
        text = StringIO()
        csv.writer(text).writerows(row if any(row) else () for row in block)
        yield text.getvalue().encode()


def cell_text(value: object) -> str:
    """A value as a CSV file has it. A spreadsheet keeps every number as a float."""
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else f"{Decimal(f'{value:.15g}'):f}"
    if isinstance(value, bool):
        return str(value).upper()
    return "" if value is None else str(value)


def file_of(blocks: Iterator[bytes]) -> IO[bytes]:
    """A file that makes only as many blocks as are read."""
    return BufferedReader(_Blocks(blocks))


class _Blocks(RawIOBase):
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._rest = filter(None, blocks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._blocks, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size
