"""Lexicon files: a term on each line, or a table with a column of terms."""

import csv
import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from pal.errors import error_at, quote
from pal.formats.files import numbered_lines

_DELIMITERS = "\t;,|"
_ROWS_TO_JUDGE = 500
_TITLE_ROWS = 5
# What a column of terms is called, the likeliest first. Other words may come before these.
_HEADINGS = (
    *("term", "name", "word", "phrase", "text", "string", "str", "entry", "pattern", "label"),
    *("synonym", "alias"),
)
_SYNONYMS = _HEADINGS.index("synonym")
_IN_TERM = re.compile(r", +(?=[^\W\d])|(?<=\b\d),(?=\d+['′]?[-,])")  # pain, chest; 1,2-diol
_CODE = re.compile(r"\S*\d\S*")
_Rows = Sequence[Sequence[str]]


def read_lexicon(path: Path, notes: list[str]) -> list[str]:
    """Read the distinct terms. If it has to choose among a table's columns, `notes` says so."""
    lines = [line for _, line in numbered_lines(path)]
    is_table = path.suffix.lower() in (".csv", ".tsv")
    if is_table and lines and re.fullmatch("sep=.", lines[0]):  # Excel's hint
        lines[0] = ""
    if delimiter := _delimiter(lines, is_table):
        terms = _column_of_terms(_rows(lines, delimiter, path), path, notes)
    elif is_table:
        terms = [_unquoted(line.split("\t")[0].strip()) for line in lines if line.strip()]
        terms = terms[1:] if terms and _singular(terms[0].casefold()) in _HEADINGS else terms
    else:
        terms = [line.split("\t")[0] for line in lines]
    return list(dict.fromkeys(filter(None, map(str.strip, terms))))


def _unquoted(line: str) -> str:
    return line[1:-1].replace('""', '"') if re.fullmatch('"([^"]|"")*"', line) else line


def _delimiter(lines: list[str], is_table: bool) -> str | None:
    """Find what parts a header's cells or, in a file named as a table, those of most lines."""
    sample = [line for line in lines[:_ROWS_TO_JUDGE] if line.strip()]
    for delimiter in _DELIMITERS:
        rows = [[cell.strip(' "') for cell in line.split(delimiter)] for line in sample]
        number = _header(rows)
        # In a plain list, "disability, long term" is a term: only a bare heading counts there.
        cells = [] if number is None else [_singular(cell.casefold()) for cell in rows[number]]
        has_header = len(cells) > 1 and not set(cells).isdisjoint(_HEADINGS)
        if has_header and 2 * sum(len(row) > 1 for row in rows) > len(rows):
            return delimiter
    bare = list(map(_outside_terms, sample))
    counts = {candidate: sum(candidate in line for line in bare) for candidate in _DELIMITERS}
    best = max(counts, key=counts.__getitem__)
    return best if is_table and 2 * counts[best] > len(bare) else None


def _outside_terms(line: str) -> str:
    """Return the line less what is quoted, and less the commas that look like part of a term."""
    line = re.sub('"[^"]*"', "", line)
    return line if re.match(r"[^\s,]*\d, ", line) else _IN_TERM.sub(" ", line)


def _rows(lines: list[str], delimiter: str, path: Path) -> _Rows:
    reader = csv.reader(
        (line.rstrip(" ") + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True
    )
    rows, first = [], 1
    try:
        for row in reader:
            if "".join(lines[first - 1 : reader.line_num]).count('"') % 2 and "\n" in "".join(row):
                raise csv.Error
            rows.append([cell.strip() for cell in row])
            first = reader.line_num + 1
    except csv.Error:
        raise error_at(path, first, "a quotation mark opens a cell and none closes it.") from None
    return [row for row in rows if any(row)]


def _singular(word: str) -> str:
    return {"entries": "entry", "aliases": "alias", "alias": "alias"}.get(
        word, word.removesuffix("s")
    )


def _rank(cell: str) -> int | None:
    """Return the place in `_HEADINGS` of the cell's last word."""
    words = re.findall("[A-Z]?[a-z]+|[A-Z]+", cell)
    last = _singular(words[-1].lower()) if 0 < len(words) <= 3 else ""
    return _HEADINGS.index(last) if last in _HEADINGS else None


def _header(rows: _Rows) -> int | None:
    """Find the row that names a column of terms. Only titles may stand above it."""
    width = max((sum(map(bool, row)) for row in rows[:_ROWS_TO_JUDGE]), default=0)
    titles = takewhile(lambda row: sum(map(bool, row)) < min(width, 2), rows[:_TITLE_ROWS])
    number = len(list(titles))
    if number == len(rows):
        return None
    below = {cell for row in rows[number + 1 : _ROWS_TO_JUDGE] for cell in row}
    names_terms = any(_rank(cell) is not None and cell not in below for cell in rows[number])
    return number if names_terms and not any(map(str.isdecimal, rows[number])) else None


def _cells(rows: _Rows, column: int) -> list[str]:
    return [row[column] for row in rows if column < len(row) and row[column]]


def _column_of_terms(rows: _Rows, path: Path, notes: list[str]) -> list[str]:
    if (number := _header(rows)) is not None:
        ranks = [(rank, n) for n, c in enumerate(rows[number]) if (rank := _rank(c)) is not None]
        (best, column), body = min(ranks), rows[number + 1 :]
        lists = [cell for rank, n in ranks if rank >= _SYNONYMS for cell in _cells(body, n)]
        synonyms = [term for cell in lists for term in re.split("[|;\n]", cell)]
        if sum(rank < _SYNONYMS for rank, _ in ranks) > 1:
            notes.append(f"The terms of {path} are taken from {quote(rows[number][column])}.")
        return (_cells(body, column) if best < _SYNONYMS else []) + synonyms
    sample = rows[:_ROWS_TO_JUDGE]
    columns = {
        n: values for n in range(max(map(len, sample), default=0)) if (values := _cells(sample, n))
    }
    if not columns:
        return []
    wordy = [
        n
        for n, column_cells in columns.items()
        if not _are_codes(column_cells) and not _are_classes(column_cells)
    ]
    column = wordy[0] if wordy else max(columns, key=lambda n: _share_of_letters(columns[n]))
    terms = _cells(rows, column)
    # A header in other words shows by its heading over a column of codes.
    if any(
        _has_heading_over_codes(column_cells) for n, column_cells in columns.items() if n != column
    ):
        terms = _cells(rows[1:], column)
    if len(columns) > 1 and len(wordy) != 1 and terms:
        notes.append(
            f"The terms of {path} are taken from column {column + 1}, which has {quote(terms[-1])}."
            " For another column, give it the heading 'term'."
        )
    return terms


def _are_codes(cells: list[str]) -> bool:
    return 2 * sum(bool(_CODE.fullmatch(cell)) for cell in cells) > len(cells)


def _are_classes(cells: list[str]) -> bool:
    return 2 * len(set(cells)) <= len(cells)


def _has_heading_over_codes(cells: list[str]) -> bool:
    return len(cells) > 1 and not _CODE.fullmatch(cells[0]) and all(map(_CODE.fullmatch, cells[1:]))


def _share_of_letters(cells: list[str]) -> float:
    """Return the distinct cells' share of letters, so that repeating one word gives little."""
    return sum(map(str.isalpha, "".join(set(cells)))) / len("".join(cells))
