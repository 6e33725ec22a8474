"""A spreadsheet or CSV file with a token on each row, and perhaps its sentence's number."""

from collections.abc import Iterator
from typing import NamedTuple

from pal.errors import PalError, quote
from pal.formats.columns.boundaries import is_comment, is_document_mark
from pal.formats.readers import tokens
from pal.formats.readers.input_file import InputFile
from pal.formats.readers.tag_columns import REMARK, cut_chunk, goes_on
from pal.formats.readers.token_layout import TokenLayout, count_in, find_layout, split_row
from pal.formats.sources import Source

_SENTENCE_ENDS = {".", "!", "?", "。", "！", "？"}
_Row = tuple[int, list[str]]  # its line and its cells


class _Run(NamedTuple):
    rows: list[_Row]
    document: str | None = None  # the name, perhaps empty, of the document that it begins


def recognises(file: InputFile) -> bool:
    layout = None if file.is_json else find_layout(file)
    if layout and layout.is_plain:
        # Only a header or a row of empty cells shows a spreadsheet, where a row may be left empty.
        cut = cut_chunk(file, layout.labels[0] == layout.width - 1) if layout.labels else None
        return bool(cut and (layout.header or b"\t" in cut["gap"]))
    return layout is not None


def read(file: InputFile) -> Iterator[Source]:
    file = tokens.with_guesses_settled(file)
    if not (layout := find_layout(file)):
        raise PalError(
            f"{file.path} has no column of tokens with a column of tags such as O and B-type. "
            "Name them 'token' and 'label' in its first row."
        )
    parts = [tokens.Part()]
    for rows, document in _sentences(file, layout):
        if document is not None:
            parts.append(tokens.Part(document))
        where = f"{file.path}, line {rows[0][0]}"
        layers = ([row[column] for _, row in rows] for column in layout.labels)
        spans = [span for tags in layers for span in tokens.spans_of(file, where, tags)]
        parts[-1].add(where, [row[layout.token] for _, row in rows], spans)
    marked, tagged = len(parts) > 1, bool(layout.labels)
    yield from tokens.sources_of(file, parts, "table of tokens", marked, tagged)


def _sentences(file: InputFile, layout: TokenLayout) -> Iterator[_Run]:
    runs = _runs(file, layout)
    first, second = next(runs, None), next(runs, None)
    if second or layout.sentence is not None:
        yield from filter(None, (first, second))
        yield from runs
    elif first:
        start = 0
        for end, (_, row) in enumerate(first.rows, 1):
            is_outside = all(row[column] in ("O", "0") for column in layout.labels)
            if end == len(first.rows) or (row[layout.token] in _SENTENCE_ENDS and is_outside):
                if start:
                    file.note("nothing marks its sentences, so they were ended at . ! and ?")
                yield _Run(first.rows[start:end], None if start else first.document)
                start = end


def _runs(file: InputFile, layout: TokenLayout) -> Iterator[_Run]:
    """Yield the rows from each break that the file marks to the next."""
    run = _Run([])
    sentence = document = ""
    count, is_after_gap = -1.0, False
    for number, line in file.numbered_lines():
        if number <= layout.header_line or (row := _row(file, layout, number, line)) is None:
            continue
        begins, ends = None, bool(row) and is_after_gap and layout.sentence is None
        if ends and _is_inside_chunk(file, layout, run, row):
            ends, where = False, f"above line {number} of {file.path}"
            file.tally.add(
                "Not taken for a sentence's end: {} inside a mention", "empty row", where
            )
        is_after_gap = not row
        if is_document_mark(row[layout.token] if row else line):
            begins, row = line.partition("=")[2].strip() if line.startswith("#") else "", []
        if row and layout.document is not None and row[layout.document].strip():
            begins = row[layout.document] if row[layout.document] != document else None
            document = row[layout.document]
        if row and layout.sentence is not None and row[layout.sentence].strip():
            ends, sentence = row[layout.sentence] != sentence, row[layout.sentence]
        if (
            row
            and layout.counter is not None
            and (counter := count_in(row[layout.counter])) is not None
        ):
            ends, count = counter <= count, counter
        if run.rows and (ends or begins is not None):
            yield run
            run = _Run([])
        if begins is not None:
            run = _Run([], begins)
        if row:
            run.rows.append((number, row))
    if run.rows:
        yield run


def _is_inside_chunk(file: InputFile, layout: TokenLayout, run: _Run, row: list[str]) -> bool:
    return any(
        goes_on(file.options.style, [cells[column] for _, cells in run.rows], row[column])
        for column in layout.labels
    )


def _row(file: InputFile, layout: TokenLayout, number: int, line: str) -> list[str] | None:
    """Return a cell for each column: None for a comment or the header, and [] for a break."""
    row = split_row(line, layout.delimiter)
    if not "".join(row).strip() or is_document_mark(line):
        return []
    if row == layout.header or is_comment(line):
        return None
    if (extra := len(row) - layout.width) > 0:
        if any(row[layout.width :]):  # the token is or holds the delimiter, and has no quotes
            end = layout.token + extra + 1
            row[layout.token : end] = [layout.delimiter.join(row[layout.token : end])]
        del row[layout.width :]
    row += [""] * (layout.width - len(row))
    tags = [row[column] for column in layout.labels]
    if REMARK.match(line) and not any(tokens.is_tag(file, t) for t in tags):
        return None
    if is_document_mark(row[layout.token]):
        return row
    fault = ""
    if extra < 0 and line.count('"') % 2:
        fault = "has a quotation mark that does not close. A token cannot hold a line break."
    elif not all(map(str.strip, tags)) and not file.options.ignore_labels:
        fault = "has no label. Give O to a token that is outside any mention."
    elif extra > 0 and not all(tokens.is_tag(file, tag) or tag.isdecimal() for tag in tags):
        fault = f"has more than {layout.width} cells, so its label is unclear."
    if fault:
        raise file.stream.error(number, f"{quote(line)} {fault}")
    if not row[layout.token]:
        file.tally.add("Left out: {} with no token", "row", f"line {number} of {file.path}")
    return row
