"""The rows of a CSV or TSV file, under the first line that names a wanted column."""

import csv
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Literal, NamedTuple

from pal import limits
from pal.errors import PalError
from pal.formats.tables.lines import Row, Run, Stream, too_large

DELIMITERS = ",;\t|"
ROWS_ABOVE_HEADER = 10
_FENCE = "```"  # which ends a table that is copied from a chat


class Header(NamedTuple):
    line: int
    delimiter: str
    headings: list[str]


def fold(name: str) -> str:
    return name.strip().casefold()


def _field_names(headings: list[str]) -> list[str]:
    """The headings. One that is missing or repeated gets its column's number."""
    names: dict[str, None] = {}
    taken = set(headings)
    for number, heading in enumerate(headings, 1):
        name = heading
        while not name or name in names or (name != heading and name in taken):
            name = f"{name or 'column'}_{number}"
        names[name] = None
    return list(names)


class CsvTable:
    def __init__(self, stream: Stream, wanted: Sequence[str]) -> None:
        """The header is the line that has the first of the `wanted` names, or else a later one."""
        self.stream = stream
        self.wanted = wanted
        self._keys: dict[str, str] = {}
        csv.field_size_limit(limits.BYTES_IN_DOCUMENT)

    def readings(self) -> list[Header]:
        """Each way to read each of the first lines as a header."""
        lines = [line[:100_000] for line in islice(self.stream.lines(), ROWS_ABOVE_HEADER)]
        return [
            Header(number, mark, [cell.strip() for cell in cells])
            for number, line in enumerate(lines, 1)
            for mark in DELIMITERS
            for cells in csv.reader([line], delimiter=mark, skipinitialspace=True)
        ]

    @cached_property
    def _found_header(self) -> Header | None:
        readings = self.readings()
        for name in map(fold, self.wanted):
            if naming := [header for header in readings if name in map(fold, header.headings)]:
                # A title can be the one word "Text". Otherwise the first such line is the header.
                return min(naming, key=lambda h: (len(h.headings) < 2, h.line, -len(h.headings)))
        return None

    @cached_property
    def header(self) -> Header:
        if self._found_header:
            return self._found_header
        lines = islice(self.stream.lines(), ROWS_ABOVE_HEADER)
        first = next((line.strip()[:200] for line in lines if line.strip()), "")
        raise PalError(
            f"{self.stream.path} has no column named {self.wanted[0]!r}. "
            f"Name one with --column: {first}"
        )

    def key(self, name: str) -> str:
        """The key that rows have for a name that the user gave, in any case."""
        if name not in self._keys:
            fitting = [heading for heading in self.header.headings if fold(heading) == fold(name)]
            if len(fitting) > 1:
                raise self.stream.error(self.header.line, f"two columns are named {name!r}.")
            self._keys[name] = fitting[0] if fitting else name
        return self._keys[name]

    def require(self, names: Sequence[str], remedy: str) -> None:
        """Refuse a table that lacks one of these columns, whose names the user cannot choose."""
        headings = self._found_header.headings if self._found_header else []
        for name in names:
            if fold(name) not in map(fold, headings):
                raise PalError(f"{self.stream.path} has no column named {name!r}. {remedy}")

    def missing(self, row: Row, name: str, option: str) -> PalError:
        headings = ", ".join(self.header.headings)
        cause = f"no column is named {name!r}, for {option}. It has: {headings}."
        return self.stream.error(self.header.line, cause)

    @cached_property
    def _quoting(self) -> Literal[0, 3]:
        """Tab-separated files are seldom quoted, and then a quotation mark is part of the text."""
        if self.header.delimiter == "\t":
            try:
                for _ in csv.reader(self.stream.lines(), delimiter="\t", strict=True):
                    pass
            except csv.Error:
                return csv.QUOTE_NONE
        return csv.QUOTE_MINIMAL

    @cached_property
    def _columns(self) -> tuple[list[str], list[str], list[str]]:
        """The keys of a row, the folded headings, and the keys of columns with no heading."""
        headings = self.header.headings
        keys = _field_names(headings)
        unnamed = [key for key, heading in zip(keys, headings, strict=True) if not heading]
        return keys, list(map(fold, headings)), unnamed

    def values_of(self, cells: Sequence[str]) -> dict[str, str] | None:
        """A row's values, given a cell for each heading. None if it is the header again."""
        keys, folded, unnamed = self._columns
        if len(cells[0]) < 200 and folded[0] in cells[0].casefold() and _repeats(cells, folded):
            return None
        values = dict(zip(keys, cells))  # noqa: B905 (the keyword costs a third of the time)
        for key in unnamed:
            if not values[key]:
                del values[key]
        return values

    def runs(self) -> Iterator[Run]:
        yield Run(self.rows(), {})

    def rows(self) -> Iterator[Row]:
        above, delimiter, headings = self.header
        line, width = above + 1, len(headings)
        latest = ""

        def remembering(lines: Iterator[str]) -> Iterator[str]:
            nonlocal latest
            for line in lines:
                latest = line
                yield line

        lines: Iterator[str] = islice(self.stream.lines(), above, None)
        reader = csv.reader(
            remembering(lines) if width == 1 else lines,
            delimiter=delimiter,
            quoting=self._quoting,
            strict=True,
            skipinitialspace=True,
        )
        try:
            for cells in reader:
                if width == 1 < len(cells):  # with one column, a comma is just punctuation
                    cells = [latest.rstrip("\r\n")]
                if cells == [_FENCE]:
                    cells = []
                if cells and len(cells) != width:
                    cells = self._fitted(cells, line)
                if above + reader.line_num > line and _bytes_in(cells) > limits.BYTES_IN_DOCUMENT:
                    raise too_large(self.stream.path, line)
                if cells and (values := self.values_of(cells)) is not None:
                    yield Row(self.stream.path, line, "line", values)
                line = above + reader.line_num + 1
        except csv.Error as error:
            if "field limit" in str(error):
                raise too_large(self.stream.path, line) from None
            cause = f"the quotation marks do not pair up ({error})."
            raise self.stream.error(line, cause) from None

    def _fitted(self, cells: list[str], line: int) -> list[str]:
        """A cell for each heading."""
        _, delimiter, headings = self.header
        if any(map(str.strip, cells[len(headings) :])):
            raise self.stream.error(
                line,
                f"{len(cells)} cells under {len(headings)} headings. Text with {delimiter!r} "
                "needs quotes.",
            )
        return (cells + [""] * len(headings))[: len(headings)]


def _bytes_in(cells: list[str]) -> int:
    return sum([len(cell.encode()) for cell in cells])


def _repeats(cells: Sequence[str], folded: list[str]) -> bool:
    """Whether this is the header again, as in files that were joined."""
    return fold(cells[0].lstrip("\ufeff")) == folded[0] and list(map(fold, cells[1:])) == folded[1:]
