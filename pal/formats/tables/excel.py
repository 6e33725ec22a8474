"""An Excel workbook as one table: a sheet, and any others that have the same headings."""

import sys
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from pal.errors import PalError, listed
from pal.formats.tables.converted import Converted, cell_text, csv_blocks
from pal.formats.tables.csv_table import ROWS_ABOVE_HEADER, CsvTable, Header, fold
from pal.formats.tables.excel_parts import Formats, Survey, survey, with_plain_scripts
from pal.formats.tables.lines import Row
from pal.formats.tables.number_formats import shown

# The releases of python-calamine for Python 3.10 have no such options.
_QUICKLY = {"load_merged_cells": False} if sys.version_info >= (3, 11) else {}
_WITH_ERRORS = {"preserve_errors": True} if _QUICKLY else {}


class _Sheet(NamedTuple):
    name: str
    cells: Any
    formats: Formats
    top: list[list[str]]  # the rows that may be its header, folded, less empty cells at their ends


class Workbook(Converted):
    def __init__(self, path: Path, wanted: Sequence[str]) -> None:
        """The sheet to read is one that has a `wanted` column, or else the longest."""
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
        if lacking := [name for name in names if name in surveyed.uncalculated]:
            raise PalError(
                f"{path} has formulas with no result yet, in {listed(lacking)}. Open it in Excel, "
                "and save it again."
            )
        if len(names) > 1:
            self.notes.append(f"these sheets were read as one table: {listed(names)}.")
        if others := [sheet.name for sheet in sheets if sheet.name not in names] + hidden:
            self.notes.append(
                f"these sheets were not read, since they are hidden or have other columns: "
                f"{listed(others)}. To read one, save it as a file of its own."
            )

    def numbered_rows(self) -> Iterator[tuple[str, int, list[str]]]:
        """Each row's sheet, unless that is the first, and its number and cells."""
        total, done = sum(sheet.cells.total_height + 1 for sheet, _ in self.sheets), 0
        size = self.path.stat().st_size
        for sheet, above in self.sheets:
            name = sheet.name if above else ""
            for number, cells in enumerate(islice(_rows(sheet), above, None), above + 1):
                self.position = (done + number) * size // total
                yield name, number, cells
            done += sheet.cells.total_height + 1

    def text_blocks(self) -> Iterator[bytes]:
        return csv_blocks(self._spaced_rows())

    def _spaced_rows(self) -> Iterator[list[str]]:
        """An empty row parts the sheets, so that no sentence of tokens runs on into the next."""
        latest = ""
        for sheet, _, cells in self.numbered_rows():
            if sheet != latest:
                yield []
            latest = sheet
            yield cells

    def table(self, wanted: Sequence[str]) -> CsvTable:
        return _SheetTable(self, wanted)


def _filled_sheets(path: Path, surveyed: Survey) -> tuple[list[_Sheet], list[str]]:
    """The visible sheets that are not empty, and the names of the hidden ones."""
    import python_calamine as calamine

    sheets, hidden, formats, scripts = [], [], surveyed.formats, surveyed.with_scripts
    try:
        with with_plain_scripts(path, scripts) if scripts else path.open("rb") as file:
            file.seek(0)
            book: Any = calamine.CalamineWorkbook.from_filelike(file)
        for entry in book.sheets_metadata:
            if entry.visible != calamine.SheetVisibleEnum.Visible:
                hidden.append(entry.name)
            elif entry.typ == calamine.SheetTypeEnum.WorkSheet:
                cells = book.get_sheet_by_name(entry.name, **_QUICKLY)
                if cells.height:
                    sheets.append(
                        sheet := _Sheet(entry.name, cells, formats.get(entry.name, {}), [])
                    )
                    sheet.top.extend(map(_folded, islice(_rows(sheet), ROWS_ABOVE_HEADER)))
    except calamine.CalamineError as error:
        raise PalError(f"{path} cannot be read as an Excel file: {error}.") from None
    return sheets, hidden


def _rows(sheet: _Sheet) -> Iterator[list[str]]:
    """Yield the cells as they are shown, from row 1 and the first column that has any."""
    first, formats = sheet.cells.start[1], sheet.formats
    for number, row in enumerate(sheet.cells.iter_rows(**_WITH_ERRORS), 1):
        for column, code in formats.get(number, ()):
            if 0 <= column - first < len(row):
                row[column - first] = shown(row[column - first], code)
        yield [cell if type(cell) is str else cell_text(cell) for cell in row]


def _folded(row: list[str]) -> list[str]:
    folded = list(map(fold, row))
    while folded and not folded[-1]:
        folded.pop()
    return folded


def _first_sheet(sheets: list[_Sheet], wanted: Sequence[str]) -> tuple[_Sheet, list[str]]:
    """A sheet and its headings. One that explains the columns has their names further down."""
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
        top = islice(self.stream.numbered_rows(), ROWS_ABOVE_HEADER)
        width = max((sheet.cells.width for sheet, _ in self.stream.sheets), default=0)
        return [
            Header(number, ",", [cell.strip() for cell in cells] + [""] * (width - len(cells)))
            for sheet, number, cells in top
            if not sheet
        ]

    def rows(self) -> Iterator[Row]:
        path, values_of, width = self.stream.path, self.values_of, len(self.header.headings)
        for sheet, number, cells in islice(self.stream.numbered_rows(), self.header.line, None):
            if len(cells) < width:
                cells += [""] * (width - len(cells))
            if any(cells) and (values := values_of(cells)) is not None:
                if len(self.stream.sheets) > 1:
                    values.setdefault("sheet", sheet or self.stream.sheets[0][0].name)
                yield Row(path, number, "row", values, sheet)
