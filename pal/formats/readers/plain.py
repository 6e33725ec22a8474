"""Text with no annotations: a file that is one document, or a table with one on each row."""

import os
import re
from collections.abc import Iterator

from pal.errors import PalError, quote
from pal.formats.readers import rows, structure
from pal.formats.readers.input_file import CSV_SUFFIXES, InputFile
from pal.formats.readers.span_lists import has_span_columns
from pal.formats.readers.tokens import refuse_inline_tags
from pal.formats.readers.unread import (
    ONLY_TEXT,
    are_plain,
    are_plain_columns,
    name_keys,
    refuse_annotations,
)
from pal.formats.sources import Source

_AS_TEXT = "To read only the text, add --read-as text."
_ROW = "table row"
_INLINE = re.compile(r"<(?:ENAMEX|TIMEX3?|NUMEX) [^<>]*>|<START:[^\s<>]+>")  # MUC's and OpenNLP's


def is_text(file: InputFile) -> bool:
    return True  # for want of any other format


def read_text(file: InputFile) -> Iterator[Source]:
    from pal.formats.readers import brat

    if brat.recognises(file):
        yield from brat.read(file)
    else:
        refuse_inline_tags(file)
        text = file.text()
        if file.options.form == "auto":
            if not file.options.ignore_labels:
                _refuse_other_marks(file, text)
            structure.refuse(file)
        yield from structure.watched(file, [Source(file.name, "text", file.path, text)], _AS_TEXT)


def _refuse_other_marks(file: InputFile, text: str) -> None:
    path = file.path
    for other in (path.with_suffix(".a1"), path.with_name(f"{path.name}.ann")):
        if os.path.isfile(other):  # noqa: PTH113 (Path.is_file fails on too long a name)
            raise PalError(
                f"{other} seems to hold annotations of {path.name}. PAL reads them from a file "
                f"named {path.with_suffix('.ann').name}. {_AS_TEXT}"
            )
    if "<" in text and (tag := _INLINE.search(text)):
        raise PalError(
            f"{path} has annotations in its text, such as {quote(tag[0])}, which PAL does not "
            f"read. Convert it to BRAT or to a column file. {_AS_TEXT}"
        )


def is_table(file: InputFile) -> bool:
    return file.suffix in CSV_SUFFIXES or file.is_json


def read_table(file: InputFile) -> Iterator[Source]:
    return structure.watched(file, _rows(file), ONLY_TEXT)


def _rows(file: InputFile) -> Iterator[Source]:
    """Read a document from each row. Annotations are refused, unless only text was asked for."""
    wary = file.options.form == "auto" and not file.options.ignore_labels
    if wary and file.sample and all(has_span_columns(row.values) for row in file.sample):
        raise PalError(
            f"{file.path} seems to have a span on each row, which PAL does not read. Give each "
            f"text one row, with a list of [start, end, type] under 'label'. {ONLY_TEXT}"
        )
    key = rows.text_key(file) if file.first_line else ""
    for run in file.table.runs() if key else ():
        others = {name: column for name, column in run.columns.items() if name != key}
        is_even = run.columns and (not wary or are_plain_columns(others))
        for row in run.rows:
            if is_even and (sources := rows.sources_like(file, row, run.columns, _ROW, key)):
                yield from sources
                break
            source, is_even = rows.source_of(file, row, _ROW, key), False
            if wary and not are_plain(source.fields):
                refuse_annotations(row, source.fields)
                name_keys(file, source.fields, are_kept=True, text=source.text or "")
            yield source
