"""Rows of figures as CSV, for a spreadsheet or a statistics program."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from io import StringIO
from typing import Any


def write_figures(rows: Sequence[Mapping[str, Any]]) -> str:
    """An interval takes two columns. A figure that does not exist is an empty cell."""
    flat = [dict(_cells(row)) for row in rows]
    writer = csv.DictWriter(text := StringIO(), list({name: 0 for row in flat for name in row}))
    writer.writeheader()
    writer.writerows(flat)
    return "\ufeff" + text.getvalue()  # without the mark, Excel misreads all but ASCII


def _cells(row: Mapping[str, Any]) -> Iterator[tuple[str, object]]:
    for name, value in row.items():
        if name.endswith("_interval"):
            for end, bound in zip(("low", "high"), value or (None, None), strict=True):
                yield f"{name.removesuffix('interval')}{end}", _cell(bound)
        else:
            yield name, _cell(value)


def _cell(value: object) -> object:
    if isinstance(value, float):
        return round(value, 6)
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
