"""The text column of a CSV or JSON lines file."""

import csv
from collections.abc import Iterator
from io import StringIO
from pathlib import Path
from typing import Literal

from pal import limits
from pal.errors import PalError, error_at
from pal.formats.standoff import tasks

Row = tuple[str, str]  # a name for the row, and its text
_DELIMITERS = ",;\t|"
_ROWS_ABOVE_HEADER = 10


def _fold(name: str) -> str:
    return name.strip().casefold()


def _find_header(text: str, column: str) -> tuple[int, str, list[str]] | None:
    """The first row that names the column, counted from 0, its delimiter and its names."""
    lines = [line[:100_000] for line in StringIO(text[:1_000_000], newline="")][:_ROWS_ABOVE_HEADER]
    for number, line in enumerate(lines):
        rows = {
            mark: next(csv.reader([line], delimiter=mark, skipinitialspace=True), [])
            for mark in _DELIMITERS
        }
        naming = [mark for mark, cells in rows.items() if _fold(column) in map(_fold, cells)]
        if naming:
            delimiter = max(naming, key=lambda mark: len(rows[mark]))
            return number, delimiter, list(map(_fold, rows[delimiter]))
    return None


def read_csv(text: str, path: Path, column: str) -> Iterator[Row]:
    if not (header := _find_header(text, column)):
        first = text.lstrip().partition("\n")[0].strip()[:200]
        raise PalError(f"{path} has no column named {column!r}. Name one with --column: {first}")
    (skipped, delimiter, names), lines = header, list(StringIO(text, newline=""))
    csv.field_size_limit(limits.BYTES_IN_DOCUMENT)
    # Tab-separated files are seldom quoted, and then a quotation mark is part of the text.
    plain = delimiter == "\t" and not _is_quoted(text, delimiter)
    quoting: Literal[0, 3] = csv.QUOTE_NONE if plain else csv.QUOTE_MINIMAL
    reader = csv.reader(
        lines[skipped + 1 :],
        delimiter=delimiter,
        quoting=quoting,
        strict=True,
        skipinitialspace=True,
    )
    if names.count(_fold(column)) > 1:
        raise error_at(path, skipped + 1, f"two columns are named {column!r}.")
    place, line = names.index(_fold(column)), skipped + 2
    try:
        for cells in reader:
            if len(names) == 1 < len(cells):  # with one column, a comma is just punctuation
                cells = [lines[line - 1].rstrip("\r\n")]
            if any(map(str.strip, cells[len(names) :])):
                cause = (
                    f"{len(cells)} cells under {len(names)} headings. Text with {delimiter!r} "
                    "needs quotes."
                )
                raise error_at(path, line, cause)
            row = dict(zip(names, cells, strict=False))
            if place < len(cells) and list(map(_fold, cells)) != names:
                yield row.get("id", "").strip() or str(line), cells[place]
            line = skipped + reader.line_num + 2
    except csv.Error as error:
        raise error_at(path, line, f"the quotation marks do not pair up ({error}).") from None


def _is_quoted(text: str, delimiter: str) -> bool:
    try:
        return all(
            True for _ in csv.reader(StringIO(text, newline=""), delimiter=delimiter, strict=True)
        )
    except csv.Error:
        return False


def read_json_lines(text: str, path: Path, column: str) -> Iterator[Row]:
    """A file that is one JSON list is read as well."""
    is_list = text.lstrip().startswith("[")
    rows = enumerate(tasks.parse_json(text, path), 1) if is_list else tasks.json_lines(text, path)
    for number, row in rows:
        where = f"{path}, {'item' if is_list else 'line'} {number}"
        if not isinstance(row, dict) or column not in row:
            fields = f" It has: {', '.join(row)}." if isinstance(row, dict) else ""
            raise PalError(f"{where} has no field {column!r}. Name one with --column.{fields}")
        if row[column] is not None:
            name = tasks.checked_text(str(row.get("id", number)), where)
            yield name, tasks.checked_text(row[column], where)
