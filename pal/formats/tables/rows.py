"""The rows of a CSV or JSON lines file: a text in each, with its id and other fields."""

import csv
import json
import math
from collections.abc import Iterator
from io import StringIO
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pal import limits
from pal.errors import PalError, error_at
from pal.formats.standoff import tasks

_DELIMITERS = ",;\t|"
_ROWS_ABOVE_HEADER = 10


class Row(NamedTuple):
    line: int  # or its place in a JSON list
    id: str  # empty if it has none
    text: str
    group: str
    fields: dict[str, Any]  # every column but the text and the id


def _fold(name: str) -> str:
    return name.strip().casefold()


def _find_header(text: str, column: str) -> tuple[int, str, list[str]] | None:
    """The first row that names the column, counted from 0, its delimiter and its headings."""
    lines = [line[:100_000] for line in StringIO(text[:1_000_000], newline="")][:_ROWS_ABOVE_HEADER]
    for number, line in enumerate(lines):
        rows = {
            mark: next(csv.reader([line], delimiter=mark, skipinitialspace=True), [])
            for mark in _DELIMITERS
        }
        naming = [mark for mark, cells in rows.items() if _fold(column) in map(_fold, cells)]
        if naming:
            delimiter = max(naming, key=lambda mark: len(rows[mark]))
            return number, delimiter, [cell.strip() for cell in rows[delimiter]]
    return None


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


def _checked(row: Row, group: str | None, where: str) -> Row:
    if group and not row.group and row.text.strip():
        raise PalError(f"{where}: {group!r} is empty. With --group, every row needs a value there.")
    return row


def read_csv(text: str, path: Path, column: str, group: str | None = None) -> Iterator[Row]:
    if not (header := _find_header(text, column)):
        first = text.lstrip().partition("\n")[0].strip()[:200]
        raise PalError(f"{path} has no column named {column!r}. Name one with --column: {first}")
    skipped, delimiter, headings = header
    lines = list(StringIO(text, newline=""))
    names = list(map(_fold, headings))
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
    for wanted in filter(None, (column, "id", group)):
        if names.count(_fold(wanted)) > 1:
            raise error_at(path, skipped + 1, f"two columns are named {wanted!r}.")
    if group and _fold(group) not in names:
        cause = f"no column is named {group!r}, for --group. It has: {', '.join(headings)}."
        raise error_at(path, skipped + 1, cause)
    keys = enumerate(_field_names(headings))
    others = [(n, key) for n, key in keys if names[n] not in (_fold(column), "id")]
    line = skipped + 2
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
            if cells and list(map(_fold, cells)) != names:
                cells += [""] * (len(names) - len(cells))
                named = dict(zip(names, cells, strict=False))
                row = Row(
                    line,
                    named.get("id", "").strip(),
                    named[_fold(column)],
                    named[_fold(group)].strip() if group else "",
                    {key: cells[n] for n, key in others if headings[n] or cells[n]},
                )
                yield _checked(row, group, f"{path}, line {line}")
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


def read_json_lines(text: str, path: Path, column: str, group: str | None = None) -> Iterator[Row]:
    """A file that is one JSON list is read as well."""
    is_list = text.lstrip().startswith("[")
    rows = enumerate(tasks.parse_json(text, path), 1) if is_list else tasks.json_lines(text, path)
    for number, row in rows:
        where = f"{path}, {'item' if is_list else 'line'} {number}"
        if not isinstance(row, dict) or column not in row:
            fields = f" It has: {', '.join(row)}." if isinstance(row, dict) else ""
            raise PalError(f"{where} has no field {column!r}. Name one with --column.{fields}")
        if group and group not in row:
            raise PalError(
                f"{where} has no field {group!r}, for --group. It has: {', '.join(row)}."
            )
        others = {key: value for key, value in row.items() if key not in (column, "id")}
        tasks.checked_text(json.dumps(others, ensure_ascii=False), where)
        found = Row(
            number,
            _as_name(row.get("id"), where),
            "" if row[column] is None else tasks.checked_text(row[column], where),
            _as_name(row[group], where) if group else "",
            others,
        )
        yield _checked(found, group, where)


def _as_name(value: Any, where: str) -> str:
    """An id or a group as text. pandas writes 7 as 7.0, and no value as NaN."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return tasks.checked_text(text, where).strip()
