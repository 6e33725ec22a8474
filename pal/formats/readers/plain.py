"""Text with no annotations: a file that is one document, or a table with one on each row."""

from collections.abc import Iterator

from pal.errors import PalError
from pal.formats.files import read_document
from pal.formats.readers import brat, rows
from pal.formats.readers.input_file import CSV_SUFFIXES, JSON_SUFFIXES, InputFile
from pal.formats.readers.span_lists import has_span_columns, listed_spans, looks_annotated
from pal.formats.readers.tokens import refuse_inline_tags
from pal.formats.sources import Source
from pal.formats.tables.lines import Row

_WITHOUT = "To read only the text, add --read-as table."


def read_text(file: InputFile) -> Iterator[Source]:
    if brat.recognises(file):
        yield from brat.read(file)
    else:
        refuse_inline_tags(file)
        yield Source(file.name, "text", file.path, read_document(file.path))


def is_table(file: InputFile) -> bool:
    return file.suffix in CSV_SUFFIXES + JSON_SUFFIXES


def read_table(file: InputFile) -> Iterator[Source]:
    """Unless the user has asked for just the text, a row that has annotations is refused."""
    wary = file.options.form == "auto" and not file.options.ignore_labels
    if wary and file.sample and all(has_span_columns(row.values) for row in file.sample):
        raise PalError(
            f"{file.path} seems to have a span on each row, which PAL does not read. Give each "
            f"text one row, with a list of [start, end, type] under 'label'. {_WITHOUT}"
        )
    key = rows.text_key(file) if file.first_line else ""
    for row in file.table.rows() if key else ():
        source = rows.source_of(file, row, "table row", key)
        if wary and source.fields:
            refuse_annotations(row, source.fields)
        yield source


def refuse_annotations(row: Row, fields: dict[str, object]) -> None:
    for name, value in fields.items():
        if looks_annotated(value):
            remedy = (
                "Add --read-as spans to read them."
                if listed_spans(value)
                else "PAL reads a list of [start, end, type], or 'tokens' with 'ner_tags'."
            )
            raise PalError(f"{row.where}: {name!r} seems to hold annotations. {remedy} {_WITHOUT}")
