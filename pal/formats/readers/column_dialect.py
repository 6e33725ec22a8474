"""Telling, from the first lines of a column file, how to split each into a token and its tags."""

from dataclasses import dataclass
from statistics import median, mode

from pal.errors import PalError, counted, quote
from pal.formats.columns.boundaries import is_comment, is_document_mark
from pal.formats.columns.labelled import split_fields
from pal.formats.readers import tokens
from pal.formats.readers.input_file import COLUMN_SUFFIXES, InputFile
from pal.formats.readers.span_lists import type_name
from pal.formats.readers.tag_columns import REMARK, are_layers, cells, less_syntax, tag_columns
from pal.formats.readers.token_layout import count_in, is_header
from pal.formats.tables.csv_table import ROWS_ABOVE_HEADER
from pal.text.tags import BARE

SPACE = "\0"  # stands for a token that is a space. No file that PAL reads has this character.
_MOST_COLUMNS = 12


def content_of(file: InputFile) -> list[str]:
    """Return the first lines, less document marks and the comments of CoNLL-U."""
    return [line for line in file.head if not (is_comment(line) or is_document_mark(line))]


@dataclass(frozen=True)
class Dialect:
    file: InputFile
    width: int
    columns: list[int]  # those that hold tags
    is_layered: bool
    token_column: int
    labels: set[str]  # those of the first lines
    title: list[str]  # the lines above the header

    def split(self, column: int | None, line: str) -> list[str] | None:
        """Return a line's fields, or None for a comment: with a `column`, the token and that."""
        fields, last = split_fields(line), self.columns[-1]
        if not fields:
            return fields
        if line in self.title:
            return None
        if len(fields) == 1 and self.width == 2 and line.startswith("  "):
            fields.insert(0, "")
        if REMARK.match(line) and not self._is_label(fields[last] if last < len(fields) else ""):
            return None
        if "\t" not in line and last == self.width - 1 < len(fields) - 1:
            fields = self._with_whole_type(fields)
        for candidate in self.columns:
            if candidate < len(fields):
                fields[candidate] = self._tag(fields[candidate])
        if not fields[0] and line.startswith(" "):
            fields[0] = SPACE
        if column is not None:
            return self._token_and_tag(line, fields, column)
        if self.token_column and count_in(fields[0]) is not None:
            fields[0] = "0"  # a spreadsheet may have written 1 as 1.0
        return fields

    def _token_and_tag(self, line: str, fields: list[str], column: int) -> list[str]:
        if len(fields) != self.width:
            raise PalError(
                f"{self.file.path}: the line {quote(line)} has {counted(len(fields), 'column')} "
                f"where most have {self.width}, so its token and its labels are unclear."
            )
        return [fields[self.token_column], fields[column]]

    def _is_label(self, value: str) -> bool:
        """Whether a line that starts with # and has this where the label goes is a token's."""
        role, _ = self.file.options.style.parse(value)
        if self.token_column:
            return False
        if value in self.labels or (value != "0" and tokens.is_tag(self.file, value)):
            return True
        unprefixed = not any("-" in label for label in self.labels) and len(self.labels) > 1
        return role == BARE and unprefixed and value.isupper()

    def _with_whole_type(self, fields: list[str]) -> list[str]:
        """Join the words after the last label to its type, unless the project has it without."""
        label, *rest = fields[self.width - 1 :]
        role, type_ = self.file.options.style.parse(label)
        types = self.file.options.types
        is_listed = type_ in types and "_".join([type_, *rest]) not in types
        if role in ("O", BARE) or is_listed or any(tokens.is_tag(self.file, word) for word in rest):
            return fields
        return [*fields[: self.width - 1], " ".join([label, *rest])]

    def _is_unknown_number(self, value: str) -> bool:
        options = self.file.options
        if options.ignore_labels or not all(map(str.isdecimal, self.labels)):
            return False
        return bool(options.tag_names) or not tokens.is_tag(self.file, value)

    def _tag(self, value: str) -> str:
        if value.isdecimal() and len(value) < 10 and self._is_unknown_number(value):
            value = self.file.name_of_number(int(value), str(self.file.path), tokens.TAG_NAMES)
        words = value.split()
        if len(words) > 1 and self.file.options.style.parse(words[0])[0] != "O":
            return type_name(value)
        return value


def find_dialect(file: InputFile) -> Dialect | None:
    """Return the dialect if most lines have the same few one-word fields, with one for tags."""
    lines = [line for line in content_of(file) if line.strip() and not REMARK.match(line)]
    lines = [line for line in lines if not line.startswith("  ") or len(line.split()) > 1]
    rows = list(map(split_fields, lines))
    above = next((n for n, row in enumerate(rows[:ROWS_ABOVE_HEADER]) if is_header(row)), 0)
    title, rows = lines[:above], rows[above:]
    # A type with a space in it can make any other line wider.
    width = mode(map(len, [row for row in rows if "O" in row] or rows or [[]]))
    is_likely = file.suffix in COLUMN_SUFFIXES or all(line.endswith("\tO") for line in lines)
    if len(rows) < (1 if is_likely else 2) or not 2 <= width <= _MOST_COLUMNS:
        return None
    columns = tag_columns(file, rows, width)
    if len(columns) > 1 and columns[0] == 0:
        del columns[0]
    # In some languages most tokens have a space. That is believed only beside tabs and prefixes.
    spaced = all("\t" in line for line in lines) and any("\tB-" in line for line in lines)
    if not columns or median(_surplus(row, width, columns) for row in rows) > spaced:
        return None
    widest = width if columns == [0] else width + 2  # a type at the end may have spaces in it
    if sum(width <= len(row) <= widest for row in rows) <= 0.6 * len(rows):
        return None
    if columns == [0] and width > 3:
        return None
    columns = less_syntax(file, rows, columns)
    body = rows[1:] or rows  # the first row may be a header
    numbered = width > 2 and None not in map(count_in, cells(body, 0))
    token_column = int(columns == [0] or (numbered and 1 not in columns))
    labels = {value for column in columns for value in cells(body, column)} - {""}
    return Dialect(
        file, width, columns, are_layers(file, body, columns), token_column, labels, title
    )


def _surplus(row: list[str], width: int, columns: list[int]) -> int:
    """Count how many more words a row has than columns, apart from the words of a type."""
    if width < len(row) <= width + 2 and row[width - 1].startswith(("B-", "I-")):
        row = row[:width]
    others = [value for column, value in enumerate(row) if column not in columns]
    return len(" ".join(others).split()) + len(columns) - width
