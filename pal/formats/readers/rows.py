"""What the formats with a document on each row have in common: its text, name, group and fields."""

import json
import math
from collections.abc import Collection, Mapping, Sequence
from itertools import repeat
from typing import Any

from msgspec import structs

from pal.errors import PalError
from pal.formats.readers.id_columns import choose_id
from pal.formats.readers.input_file import InputFile
from pal.formats.sources import Source
from pal.formats.standoff.tasks import BATCH_FIELD, checked_text
from pal.formats.tables.lines import Row


def as_name(value: Any) -> str:
    """Return an id or a group as text. pandas writes 7 as 7.0, and no value as NaN."""
    if isinstance(value, str):
        return value.strip()
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if type(value) is int or (isinstance(value, float) and value.is_integer()):
        return str(int(value))
    return json.dumps(value, ensure_ascii=False)


def text_key(file: InputFile) -> str:
    return file.table.key(file.options.column or "text")


def text_of(file: InputFile, row: Row, key: str) -> str:
    if key not in row.values:
        raise file.table.missing(row, key, "--column")
    text = row.values[key]
    if isinstance(text, str):
        return text
    return checked_text(text, row.where) if as_name(text) else ""


def name_of(file: InputFile, row: Row) -> str:
    return _name_and_column(file, row)[0]


def _name_and_column(file: InputFile, row: Row) -> tuple[str, str]:
    """Return the name of the row's document, and the column that gives it, if any does."""
    if given := file.options.id_column:
        return _required(file, row, given, "--id"), file.table.key(given)
    if (column := file.id_columns.get(columns := tuple(row.values))) is None:
        column = file.id_columns[columns] = _chosen_id(file, columns)
    if column and (name := as_name(row.values[column])):
        return name, column
    return _numbered(file, row), ""


def _chosen_id(file: InputFile, columns: Collection[str]) -> str:
    options = file.options
    groups = {name.casefold() for name in (options.group or "", *options.known_groups)} - {"id"}
    others = [column for column in columns if column.casefold() not in groups]
    # Label Studio has a task's own columns under "data".
    sample = [d if isinstance(d := r.values.get("data"), dict) else r.values for r in file.sample]
    return choose_id(others, options.known_ids, sample)


def _numbered(file: InputFile, row: Row) -> str:
    return f"{file.name}_{row.sheet}_{row.number}" if row.sheet else f"{file.name}_{row.number}"


def group_of(file: InputFile, row: Row) -> str:
    if file.options.group:
        return _required(file, row, file.options.group, "--group")
    for name in file.options.known_groups:
        if group := as_name(row.values.get(file.table.key(name))):
            return group
    return ""


def _required(file: InputFile, row: Row, name: str, option: str) -> str:
    if (key := file.table.key(name)) not in row.values:
        raise file.table.missing(row, name, option)
    if not (value := as_name(row.values[key])):
        raise PalError(
            f"{row.where}: {name!r} is empty. With {option}, every row needs a value there."
        )
    return value


def source_of(
    file: InputFile, row: Row, kind: str, key: str, used: Collection[str] = (), **parts: Any
) -> Source:
    """Return the row's document.

    Its fields are all but its text, `id` and those that are `used`.
    """
    fields = row.values.copy()
    if type(text := fields.pop(key, None)) is not str:
        text = text_of(file, row, key)
    if not text or text.isspace():
        is_blank = not any(map(as_name, row.values.values()))
        name = _numbered(file, row) if is_blank else name_of(file, row)
        file.tally.add("Left out: {} with no text", "row", f"{name} in {file.path}")
        return Source(name, kind, file.path, "")
    name, column = _name_and_column(file, row)
    batch = as_name(fields.pop(BATCH_FIELD)) if BATCH_FIELD in fields else ""
    fields.pop(file.table.key("id"), None)
    for taken in used:
        fields.pop(taken, None)
    return Source(
        name,
        kind,
        file.path,
        text,
        fields=fields,
        batch=batch,
        table=file.name,
        id_column=column,
        group=group_of(file, row),
        **parts,
    )


def sources_like(
    file: InputFile, first: Row, columns: Mapping[str, Sequence[str]], kind: str, key: str
) -> list[Source]:
    """Return the documents of a run at once, unless a row lacks its text, id or group."""
    if BATCH_FIELD in columns or not all(map(str.strip, texts := columns.get(key, [""]))):
        return []
    source, options = source_of(file, first, kind, key), file.options
    groups = map(file.table.key, [options.group] if options.group else options.known_groups)
    naming = {
        "name": source.id_column or file.id_columns[tuple(columns)],
        "group": next(filter(columns.__contains__, groups), ""),
    }
    parts = {part: list(map(str.strip, columns[name])) for part, name in naming.items() if name}
    if not all(map(all, parts.values())):
        return []
    stem = source.name.removesuffix(str(first.number))
    names = parts.get("name") or [f"{stem}{first.number + n}" for n in range(len(texts))]
    fields = [source.fields.copy() for _ in texts]
    for name in source.fields:
        for values, value in zip(fields, columns[name], strict=True):
            values[name] = value
    each = zip(names, texts, fields, parts.get("group", repeat("")), strict=False)
    return [structs.replace(source, name=n, text=t, fields=f, group=g) for n, t, f, g in each]
