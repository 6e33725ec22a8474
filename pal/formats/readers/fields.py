"""A table with ids and no text, whose other columns are fields of documents that a project has."""

import re
from collections.abc import Iterator

from pal.errors import PalError
from pal.formats.readers import plain, rows, unread
from pal.formats.readers.id_columns import folded, obvious_ids
from pal.formats.readers.input_file import InputFile
from pal.formats.sources import FieldRow
from pal.formats.tables.csv_table import DELIMITERS, ROWS_ABOVE_HEADER


def id_column(file: InputFile) -> str:
    """Return the column with the ids if the file is such a table, and else nothing."""
    options = file.options
    if options.column or not plain.is_table(file):
        return ""
    if file.is_json:
        headings = [heading for row in file.sample for heading in row.values]
    else:
        cells = re.split(f"[{DELIMITERS}\n]", "\n".join(file.head[:ROWS_ABOVE_HEADER]))
        headings = [cell.strip(' "') for cell in cells]
    spelt = {folded(heading): heading for heading in reversed(headings)}
    usual = [*options.known_ids, "id", *obvious_ids(headings), *options.known_groups]
    wanted = [options.id_column] if options.id_column else usual
    present = (spelt[folded(name)] for name in wanted if folded(name) in spelt)
    return "" if "text" in spelt else next(present, "")


def read(file: InputFile, column: str) -> Iterator[FieldRow]:
    if not file.is_json:
        file.table = file.table_with([column])
    for row in file.table.rows():
        fields = dict(row.values)
        if id_ := rows.as_name(fields.pop(file.table.key(column), None)):
            unread.refuse_annotations(row, fields)
            yield FieldRow(row.where, column, id_, fields, rows.group_of(file, row))
        elif any(map(rows.as_name, fields.values())):
            raise PalError(f"{row.where}: {column!r} is empty, so its fields are nobody's.")
