"""Checking a call's arguments, as the parser does for a command."""

import json
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypedDict

from pal.api.marks import Mention
from pal.errors import PalError, listed
from pal.formats.readers.folders import matching
from pal.formats.readers.memory import BytesReader
from pal.formats.readers.names import FORMS, OFFSET_UNITS
from pal.formats.readers.registry import Reader
from pal.formats.standoff.marks import Findings
from pal.text.tags import TagStyle

FilePath = str | PathLike[str]
Names = str | Sequence[str]
Texts = FilePath | Iterable[FilePath] | Iterable[Mapping[str, Any]]  # or a data frame
Tool = Literal["brat", "label-studio", "doccano"]
_ROWS = Path("rows.jsonl")  # stands for a file's name in messages, and names rows that have no id


class ReadOptions(TypedDict, total=False):
    """How to read a file or rows. Each is the option of `pal add` with that name."""

    column: str
    id: str
    group: str
    read_as: str
    encoding: str
    offsets: str
    tag_names: Sequence[str]
    resolve: bool
    checked: bool
    checked_for: Names
    ignore_labels: bool


def names_in(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(map(str, names)))


def path_of(path: FilePath | None) -> Path | None:
    return None if path is None else Path(path).expanduser()


def one_of(name: str, value: str, allowed: Collection[str]) -> str:
    if value not in allowed:
        raise PalError(f"{name} must be one of {listed(list(allowed), 20)}, and not {value!r}.")
    return value


def positive(name: str, value: int) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or value < 1:
        raise PalError(f"{name} must be a whole number from 1 up, and not {value!r}.")
    return int(value)


def reading_of(
    texts: Texts, style: TagStyle, types: Sequence[str], options: ReadOptions
) -> tuple[Reader, list[Path]]:
    """Return a reader for files or for rows, and the paths to give it."""
    if unknown := sorted(options.keys() - ReadOptions.__annotations__.keys()):
        raise TypeError(f"There is no option {unknown[0]!r}.")
    given = _items(texts)
    reader, paths = Reader(style, types, Findings(options.get("resolve", False))), [_ROWS]
    if all(isinstance(item, str | PathLike) for item in given):
        paths = list(map(_existing, given))
    else:
        reader = BytesReader(style, types, reader.findings, content=_json_lines(given))
    reader.column, reader.id_column = options.get("column"), options.get("id")
    reader.group, reader.tag_names = options.get("group"), options.get("tag_names")
    reader.encoding = options.get("encoding")
    reader.form = one_of("read_as", options.get("read_as", "auto"), ["auto", *FORMS])
    if offsets := options.get("offsets"):
        reader.offsets = one_of("offsets", offsets, OFFSET_UNITS)
    reader.guesses_are_checked = reader.empty_is_checked = options.get("checked", False)
    reader.checked_for = names_in(options.get("checked_for", ()))
    reader.ignore_labels = options.get("ignore_labels", False)
    return reader, paths


def _items(texts: Any) -> list[Any]:
    if isinstance(texts, str | PathLike | Mapping):
        return [texts]
    if hasattr(texts, "to_dicts"):  # of Polars
        return list(texts.to_dicts())
    if hasattr(texts, "columns"):  # of pandas, whose index is a column only if it has a name
        has_name = any(texts.index.names) and set(texts.index.names).isdisjoint(texts.columns)
        return list((texts.reset_index() if has_name else texts).to_dict("records"))
    return list(texts)


def _existing(name: FilePath) -> Path:
    try:
        path = Path(name).expanduser()
        if all(match.exists() for match in matching(path)):
            return path
    except (
        OSError,
        ValueError,
        RuntimeError,
        PalError,
    ):  # as a text makes a name that cannot be a file's
        pass
    raise PalError(
        f"There is no file or folder {str(name)[:200]!r}. To give a text itself, make it a row: "
        '[{"id": "a", "text": "..."}]'
    )


def _json_lines(rows: Sequence[Any]) -> bytes:
    if not all(isinstance(row, Mapping) for row in rows):
        raise PalError(
            "Give paths alone, or rows alone: a data frame, or a dict for each document."
        )
    lines = (json.dumps({str(k): _cell(v) for k, v in row.items()}, default=_plain) for row in rows)
    return "\n".join(lines).encode()


def _cell(value: Any) -> Any:
    """Return None for each of the ways in which pandas says that a value is missing."""
    is_missing = type(value).__name__ in ("NAType", "NaTType")
    return None if is_missing or (isinstance(value, float) and math.isnan(value)) else value


def _plain(value: Any) -> Any:
    if isinstance(value, date):
        return value.isoformat().removesuffix("T00:00:00")
    if hasattr(value, "tolist"):  # of NumPy
        return value.tolist()
    if isinstance(value, Mention):
        raise PalError("A row's spans are (start, end, type). A pal.Mention is for marked().")
    return str(value)
