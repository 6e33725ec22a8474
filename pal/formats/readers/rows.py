"""What the formats with a document on each row have in common: its text, name, group and fields."""

import json
import math
from collections.abc import Collection
from typing import Any

from pal.errors import PalError
from pal.formats.readers.input_file import InputFile
from pal.formats.sources import Source
from pal.formats.standoff.tasks import BATCH_FIELD, checked_text
from pal.formats.tables.lines import Row


def as_name(value: Any) -> str:
    """An id or a group as text. pandas writes 7 as 7.0, and no value as NaN."""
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
    return as_name(row.values.get(file.table.key("id"))) or f"{file.name}_{row.number}"


def group_of(file: InputFile, row: Row) -> str:
    if not (name := file.options.group):
        return ""
    if (key := file.table.key(name)) not in row.values:
        raise file.table.missing(row, name, "--group")
    if not (group := as_name(row.values[key])):
        raise PalError(
            f"{row.where}: {name!r} is empty. With --group, every row needs a value there."
        )
    return group


def source_of(
    file: InputFile, row: Row, kind: str, key: str, used: Collection[str] = (), **found: Any
) -> Source:
    """The row's document. Its fields are all but its text, its id and those that are `used`."""
    text, name = text_of(file, row, key), name_of(file, row)
    if not text or text.isspace():
        file.tally.add("Left out: {} with no text", "row", f"{name} in {file.path}")
        return Source(name, kind, file.path, "")
    fields = dict(row.values)
    batch = as_name(fields.pop(BATCH_FIELD)) if BATCH_FIELD in fields else ""
    for own in (key, file.table.key("id"), *used):
        fields.pop(own, None)
    group = group_of(file, row)
    return Source(name, kind, file.path, text, group=group, fields=fields, batch=batch, **found)
