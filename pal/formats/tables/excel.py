"""An Excel workbook as one table: a sheet, and any others that have the same headings."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, count, islice, repeat
from operator import contains, countOf
from pathlib import Path
from typing import Any, NamedTuple

from pal.errors import PalError, counted, listed
from pal.formats.tables.converted import ROWS_IN_BLOCK, Converted, cell_text, csv_blocks
from pal.formats.tables.csv_table import ROWS_ABOVE_HEADER, CsvTable, Header, fold
from pal.formats.tables.excel_parts import SheetSurvey, Survey, mended_copy, survey, unreadable
from pal.formats.tables.lines import Row, Run
from pal.formats.tables.number_formats import showing, shown

# The releases of python-calamine for Python 3.10 have no such options.
_QUICKLY = {"load_merged_cells": False} if sys.version_info >= (3, 11) else {}
_WITH_ERRORS = {"preserve_errors": True} if _QUICKLY else {}


class _Sheet(NamedTuple):
    name: str
    cells: Any
    survey: SheetSurvey
    top: list[list[str]]  # the rows that may be its header, folded, less empty cells at their ends


class Workbook(Converted):
    def __init__(self, path: Path, wanted: Sequence[str]) -> None:
        """Open a workbook at the sheet that has a `wanted` column, or else at the longest."""
        super().__init__(path)
        self.notes = (surveyed := survey(path)).notes
        sheets, hidden = _filled_sheets(path, surveyed)
        self.sheets: list[tuple[_Sheet, int]] = []  # each with how many rows to pass over
        if sheets:
            first, headings = _first_sheet(sheets, wanted)
            self.sheets = [(first, 0)] + [
                (sheet, sheet.top.index(headings) + 1)
                for sheet in sheets
                if sheet is not first and headings and headings in sheet.top
            ]
        names = [sheet.name for sheet, _ in self.sheets]
        if lacking := [name for name in names if surveyed.sheets[name].lacks_results]:
            raise PalError(
                f"{path} has formulas with no result yet, in {listed(lacking)}. Open it in Excel, "
                "and save it again."
            )
        self.notes += filter(None, (_note_on_hidden(sheet) for sheet, _ in self.sheets))
        if len(names) > 1:
            self.notes.append(f"these sheets were read as one table: {listed(names)}.")
        if others := [sheet.name for sheet in sheets if sheet.name not in names] + hidden:
            self.notes.append(
                f"these sheets were not read, since they are hidden or have other columns: "
                f"{listed(others)}. To read one, save it as a file of its own."
            )

    def blocks_of_cells(self) -> Iterator[tuple[str, int, list[Sequence[str]]]]:
        """Yield each block's sheet, unless that is the first, and what `_blocks` gives."""
        total, done = sum(sheet.cells.total_height + 1 for sheet, _ in self.sheets), 0
        size = self.path.stat().st_size
        for sheet, above in self.sheets:
            for first, columns in _blocks(sheet, above):
                self.position = (done + first) * size // total
                yield sheet.name if above else "", first, columns
            done += sheet.cells.total_height + 1

    def text_blocks(self) -> Iterator[bytes]:
        return csv_blocks(self._spaced_rows())

    def _spaced_rows(self) -> Iterator[Sequence[str]]:
        """Yield the rows with an empty one between sheets, so that no sentence runs on."""
        latest = ""
        for sheet, _, columns in self.blocks_of_cells():
            if sheet != latest:
                yield []
            latest = sheet
            yield from zip(*columns, strict=True)

    def table(self, wanted: Sequence[str]) -> CsvTable:
        return _SheetTable(self, wanted)


def _filled_sheets(path: Path, surveyed: Survey) -> tuple[list[_Sheet], list[str]]:
    """Return the visible sheets that are not empty, and the names of the hidden ones."""
    import python_calamine as calamine

    sheets, hidden = [], []
    try:
        book = _opened(path, surveyed)
        for entry in book.sheets_metadata:
            if entry.visible != calamine.SheetVisibleEnum.Visible:
                hidden.append(entry.name)
            elif entry.typ == calamine.SheetTypeEnum.WorkSheet:
                cells = book.get_sheet_by_name(entry.name, **_QUICKLY)
                if cells.height:
                    sheets.append(
                        sheet := _Sheet(entry.name, cells, surveyed.sheets[entry.name], [])
                    )
                    top = zip(*next(_blocks(sheet, 0))[1], strict=True)
                    sheet.top.extend(map(_folded, islice(top, ROWS_ABOVE_HEADER)))
    except calamine.CalamineError as error:
        is_vague = "detect" in str(error)  # as calamine says of any fault in those parts
        cause = "its list of sheets, styles or texts is damaged" if is_vague else str(error)
        raise unreadable(path, cause) from None
    return sheets, hidden


def _opened(path: Path, surveyed: Survey) -> Any:
    """Open the workbook, or a mended copy where calamine refuses it, as it does Hancom's."""
    from python_calamine import CalamineError, CalamineWorkbook

    if not surveyed.mends:
        with suppress(CalamineError):
            return CalamineWorkbook.from_path(path)
    return CalamineWorkbook.from_filelike(mended_copy(path, surveyed))


def _blocks(sheet: _Sheet, above: int) -> Iterator[tuple[int, list[Sequence[str]]]]:
    """Yield blocks of rows as they are shown: the first row's number, and the columns.

    They begin at the first column that has any cell. A column at a time is quicker to convert.
    """
    rows, first = islice(sheet.cells.iter_rows(**_WITH_ERRORS), above, None), above + 1
    while block := list(islice(rows, ROWS_IN_BLOCK)):
        numbers, columns = range(first, first + len(block)), zip(*block, strict=True)
        formats = map(sheet.survey.formats.get, count(sheet.cells.start[1]))
        yield first, list(map(_shown_column, columns, formats, repeat(numbers)))
        first += len(block)


def _shown_column(
    cells: Sequence[Any], formats: dict[int, str] | None, numbers: range
) -> Sequence[str]:
    codes = list(map(formats.get, numbers)) if formats else [None]
    if len(set(codes)) > 1:
        pairs = zip(cells, codes, strict=True)
        return [shown(cell, code) if code else cell_text(cell) for cell, code in pairs]
    if codes[0]:
        return list(map(showing(codes[0]), cells))
    if (kinds := set(map(type, cells))) == {str}:
        return cells
    if kinds == {float} and all(map(float.is_integer, cells)):
        return list(map(repr, map(float.__trunc__, cells)))
    return [cell if type(cell) is str else cell_text(cell) for cell in cells]


def _note_on_hidden(sheet: _Sheet) -> str:
    """Return a note on hidden cells. They are read, so that a filter left on loses no rows."""
    survey, filled = sheet.survey, range(sheet.cells.start[1], sheet.cells.end[1] + 1)
    codes = chain.from_iterable(column.values() for column in survey.formats.values())
    counts = {
        "hidden or filtered row": survey.hidden_rows,
        "hidden column": len(survey.hidden_columns.intersection(filled)),
        "blanked cell": countOf(codes, ";;;"),
    }
    hidden = [counted(number, noun) for noun, number in counts.items() if number]
    remedy = "They are kept in the project, as text or fields. To leave them out, delete them."
    return f"read like the rest of {sheet.name}: {listed(hidden)}. {remedy}" if hidden else ""


def _folded(row: Sequence[str]) -> list[str]:
    folded = list(map(fold, row))
    while folded and not folded[-1]:
        folded.pop()
    return folded


def _first_sheet(sheets: list[_Sheet], wanted: Sequence[str]) -> tuple[_Sheet, list[str]]:
    """Return the sheet to read and its headings. One that only explains the columns loses."""
    for name in map(fold, wanted):
        naming = [
            (any(len(above) > 1 for above in sheet.top[:number]), sheet, row)
            for sheet in sheets
            for number, row in enumerate(sheet.top)
            if name in row
        ]
        if naming:
            _, sheet, _ = min(naming, key=lambda entry: entry[0])
            return sheet, min((r for r in sheet.top if name in r), key=lambda r: len(r) < 2)
    longest = max(sheets, key=lambda sheet: sheet.cells.height)
    return longest, max(longest.top, key=len)


class _SheetTable(CsvTable):
    """Takes the cells as they are, so that a row keeps its number and a text its spaces."""

    stream: Workbook

    def readings(self) -> list[Header]:
        _, _, columns = next(self.stream.blocks_of_cells(), ("", 1, []))
        width = max((sheet.cells.width for sheet, _ in self.stream.sheets), default=0)
        return [
            Header(number, ",", [cell.strip() for cell in cells] + [""] * (width - len(cells)))
            for number, cells in enumerate(islice(zip(*columns, strict=True), ROWS_ABOVE_HEADER), 1)
        ]

    def rows(self) -> Iterator[Row]:
        return chain.from_iterable(run.rows for run in self.runs())

    def runs(self) -> Iterator[Run]:
        (keys, folded, unnamed), above = self._columns, self.header.line
        for sheet, first, columns in self.stream.blocks_of_cells():
            columns, first, above = [column[above:] for column in columns], first + above, 0
            columns += [[""] * len(columns[0])] * (len(keys) - len(columns))
            name = sheet or self.stream.sheets[0][0].name
            added = {"sheet": name} if self.stream.sheets[1:] and "sheet" not in keys else {}
            named = dict(zip(keys, columns, strict=True))
            named |= {key: [value] * len(columns[0]) for key, value in added.items()}
            texts = ("".join(column).casefold() for column in columns)
            may_repeat_header = all(map(contains, texts, folded))
            is_even = not may_repeat_header and all(all(named[key]) for key in unnamed)
            yield Run(self._rows_in(sheet, first, columns, added), named if is_even else {})

    def _rows_in(
        self, sheet: str, first: int, columns: list[Sequence[str]], added: dict[str, str]
    ) -> Iterator[Row]:
        for number, cells in enumerate(zip(*columns, strict=True), first):
            if any(cells) and (values := self.values_of(cells)) is not None:
                values |= added
                yield Row(self.stream.path, number, "row", values, sheet)
