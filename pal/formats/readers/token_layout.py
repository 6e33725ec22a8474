"""Telling, from the first rows of a table of tokens, what each of its columns holds."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from statistics import median, mode

from pal.formats.columns.boundaries import is_comment, is_document_mark
from pal.formats.readers.input_file import InputFile
from pal.formats.readers.tag_columns import (
    REMARK,
    Rows,
    are_layers,
    cells,
    goes_on,
    less_syntax,
    tag_columns,
)
from pal.formats.readers.tokens import is_tag
from pal.formats.tables.csv_table import ROWS_ABOVE_HEADER
from pal.text.tags import BARE

_TOKEN = re.compile(r"tokens?|words?|form|chars?|characters?")
_TEXT = re.compile("text")
_LABEL = re.compile(r"(?:ner?|bio|iob2?|entity)?[ _-]?(?:labels?|tags?)|ner?|bio|iob2?|entity")
_SENTENCE = re.compile(r"sent(?:ence)?[ _.-]?(?:#|id|idx|index|no|nr|num|number)?")
_DOCUMENT = re.compile(r"(?:doc(?:ument)?|file|article|note)[ _.-]?(?:#|id|no|name)|doc(?:ument)?")
_NUMBER = re.compile(r"(?:[^\W\d]*[:_ -]*[0-9][0-9.E+]*)?")  # also "Sentence: 3", or nothing
_LINES_TO_JUDGE_BY = 500
_Lines = list[tuple[int, list[str]]]  # the number and the cells of each


@dataclass(frozen=True)
class TokenLayout:
    delimiter: str
    header_line: int  # 0 if it has none
    header: list[str]
    width: int
    token: int
    labels: list[int]  # a column for each layer of tags
    sentence: int | None  # a column whose value changes with the sentence
    counter: int | None  # a column that counts the tokens of each sentence
    document: int | None
    is_plain: bool  # an ordinary column file


def split_row(line: str, delimiter: str) -> list[str]:
    """Split a row into cells. A quotation mark with no partner is a token, as is usual in TSV."""
    parts = line.split(delimiter)
    if '"' in line and (delimiter != "\t" or '""""' in parts or line.endswith('"')):
        with suppress(csv.Error):
            parts = next(
                csv.reader([line], delimiter=delimiter, strict=True, skipinitialspace=True)
            )
    return [cell.strip(" ") or cell[:1] for cell in parts]


def find_layout(file: InputFile) -> TokenLayout | None:
    content = [
        (number, line)
        for number, line in enumerate(file.head[:_LINES_TO_JUDGE_BY], 1)
        if line.strip(' \t,;|"') and not (is_comment(line) or is_document_mark(line))
    ]
    for delimiter in "\t,;|":
        delimited = [(number, line) for number, line in content if delimiter in line]
        if len(delimited) > 1 and 2 * len(delimited) > len(content):
            lines = [(number, split_row(line, delimiter)) for number, line in delimited]
            if layout := _layout(file, delimiter, lines):
                return layout
    return None


def _named(header: Sequence[str], pattern: re.Pattern[str]) -> list[int]:
    return [n for n, heading in enumerate(header) if pattern.fullmatch(heading.casefold())]


def is_header(row: Sequence[str]) -> bool:
    return bool(_named(row, _TOKEN) and _named(row, _LABEL))


def _layout(file: InputFile, delimiter: str, lines: _Lines) -> TokenLayout | None:
    given = file.options.column
    token_name = re.compile(re.escape(given.casefold())) if given else _TOKEN
    named = [
        place
        for place, (_, row) in enumerate(lines[: ROWS_ABOVE_HEADER + 1])
        if _named(row, token_name) and (_named(row, _LABEL) or _named(row, _SENTENCE))
    ]
    if not named and delimiter == "|":
        return None  # more likely a sentence on each line, as word|tag word|tag
    place = named[0] if named else _unnamed_header(file, lines)
    header_line, header = (0, []) if place is None else lines[place]
    body = [(number, row) for number, row in lines if number > header_line]
    rows = [row for number, row in body if not REMARK.match(file.head[number - 1])]
    if not rows:
        return None
    width = len(header) if named else mode(map(len, rows))
    labels = _label_columns(file, header if named else [], rows, width)
    if labels is None or not (named or _has_scheme(file, rows, labels)):
        return None  # a class for each row, or figures

    numbering = [c for c in range(width) if c not in labels and _is_numbering(cells(rows, c))]
    taken = {*labels, *_named(header, _SENTENCE), *_named(header, _DOCUMENT)}
    free = [c for c in range(width) if c not in taken and any(cells(rows, c))]
    texts = _named(header, token_name) or _named(header, _TEXT)
    candidates = texts or ([] if given else [c for c in free if c not in numbering] or free[-1:])
    if not candidates or not _are_tokens(cells(rows, token := candidates[0]), bool(labels)):
        return None
    if set(_named(header, _TEXT)) - {token} and not _has_words(rows, labels):
        return None  # beside a column of texts, a word with no tag is one of their fields

    # Where empty rows part the sentences, a column with no telling name is not needed for that.
    has_gaps = _has_gaps(file, body, labels)
    numbering = [] if has_gaps else [column for column in numbering if column < token]
    counters = [column for column in numbering if _counts_up(cells(rows, column))]
    runs = _named(header, _SENTENCE) or [c for c in numbering if c not in counters][-1:]
    sentence = next((column for column in runs if any(cells(rows, column))), None)
    counter = counters[-1] if counters and sentence is None else None
    document = next(iter(_named(header, _DOCUMENT)), None)
    title = [line for line in file.head[: max(header_line - 1, 0)] if line.strip()]
    is_plain = (
        delimiter == "\t"
        and sentence is counter is document is None
        and not any(file.head[number - 1].endswith('"') for number, _ in body[:5])
        and all(line.startswith("#") or is_document_mark(line) for line in title)
        and not (header and (token > 0 or not _has_words(rows, labels)))
    )
    return TokenLayout(
        delimiter, header_line, header, width, token, labels, sentence, counter, document, is_plain
    )


def _has_gaps(file: InputFile, body: _Lines, labels: list[int]) -> bool:
    """Whether a file has an empty row, other than one that is inside a chunk."""
    rows = [row for _, row in body]
    layers = [cells(rows, column) for column in labels]
    return any(
        not all(line.strip(' \t,;|"') for line in file.head[above : below - 1])
        and not any(goes_on(file.options.style, tags[:place], tags[place]) for tags in layers)
        for place, ((above, _), (below, _)) in enumerate(pairwise(body), 1)
    )


def _unnamed_header(file: InputFile, lines: _Lines) -> int | None:
    """Find the row above the first tag, unless it may be a token whose label has no prefix."""
    rows = [row for _, row in lines]
    if not (labels := tag_columns(file, rows, mode(map(len, rows)))):
        return None
    values = cells(rows, labels[-1])
    first = next((n for n, value in enumerate(values) if is_tag(file, value)), 0)
    if not 0 < first <= ROWS_ABOVE_HEADER + 1 or rows[first - 1][0].startswith("#"):
        return None
    if any(values[: first - 1]):
        return None  # a title has nothing in that column
    is_unlike = all(is_tag(file, value) for value in values[first:] if value)
    return first - 1 if is_unlike and len(values[first - 1]) > 2 else None


def _label_columns(file: InputFile, header: list[str], rows: Rows, width: int) -> list[int] | None:
    """Return the label columns: empty if the header shows none, and None if there are no tokens."""
    by_name = _named(header, _LABEL)
    labelled = (
        tag_columns(file, rows, width)
        or [c for c in by_name if "O" in cells(rows, c)]
        or [c for c in by_name if all(map(str.isdecimal, cells(rows, c)))]
    )
    if not labelled:
        is_bare = header and not any(any(cells(rows, column)) for column in by_name)
        return [] if is_bare else None
    labelled = less_syntax(file, rows, labelled)
    if are_layers(file, rows, labelled):
        return labelled
    style, types = file.options.style, file.options.types
    listed = [c for c in labelled if any(style.parse(v)[1] in types for v in cells(rows, c))]
    return (listed or [column for column in labelled if column in by_name] or labelled)[-1:]


def _are_tokens(values: list[str], has_labels: bool) -> bool:
    """Whether values are tokens. Many may have a space, but that is believed only beside tags."""
    words = median(len(value.split()) for value in values)
    return words <= (2 if has_labels else 1) and median(map(len, values)) < 20


def _has_scheme(file: InputFile, rows: Rows, labels: list[int]) -> bool:
    """Whether the labels have O or a prefix, and so are tags whatever their column is called."""
    values = {value for column in labels for value in cells(rows, column)} - {"0"}
    return any(file.options.style.parse(value)[0] != BARE for value in values)


def _has_words(rows: Rows, labels: list[int]) -> bool:
    return bool(labels) and not all(map(str.isdecimal, cells(rows, labels[0])))


def _is_numbering(values: list[str]) -> bool:
    return bool(values[0]) and all(map(_NUMBER.fullmatch, values))


def count_in(value: str) -> float | None:
    try:
        return float(value)
    except ValueError:
        return None


def _counts_up(values: list[str]) -> bool:
    """Whether the numbers go up by one on most rows, and repeat only where they start again."""
    counts = [count for count in map(count_in, values) if count is not None]
    steps = sum(b == a + 1 for a, b in pairwise(counts))
    return 2 * steps >= len(values) - 1 and not any(
        a == b != counts[0] for a, b in pairwise(counts)
    )
