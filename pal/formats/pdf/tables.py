"""A PDF's table as rows of text, with the wrapped lines of each cell put together."""

from bisect import bisect
from collections.abc import Iterator
from itertools import groupby, pairwise
from math import inf

from pal.formats.pdf.flow import running_text
from pal.formats.pdf.measure import in_column
from pal.formats.pdf.paragraphs import fills
from pal.formats.pdf.pieces import HYPHEN, Cell, Piece, Row, extent_of, is_same_size

_WIDEST_SPACING = 1.5  # times the size of the font
_LONG_CELL = 45  # letters

Extents = list[tuple[float, float]]


class Table:
    """Rows of cells, by the numbers of their columns. It yields each row as one piece."""

    def __init__(self, block: list[Row], extents: Extents) -> None:
        self._extents, self._rows = extents, [by_column(block[0], extents)]
        self.is_doubtful = False  # whether some row may go on from the one above
        for row in block[1:]:
            if not self.continues(row):
                self._rows.append(by_column(row, extents))

    def continues(self, cells: Row) -> bool:
        """Join the cells to the last row if they are its wrapped lines, and tell if they are."""
        above, row = self._rows[-1], by_column(cells, self._extents)
        if cells[0][0].tags or len(row) < len(cells) or not row.keys() <= above.keys():
            return False
        is_overleaf, are_lower, are_full = cells[0][0].page > above[min(above)][-1].page, [], []
        for number, cell in row.items():
            last, line, (left, right) = above[number][-1], cell[0], self._extents[number]
            indent = min(abs(line.left - left), abs(line.left - last.left))
            is_narrow = line.right < 2 * right - left or line.is_walled or len(row) > 2
            is_near = indent < line.size and is_narrow and is_same_size(last, line)
            if not (is_near if is_overleaf else is_next_line(last, line)):
                return False
            are_full.append(fills(last, line, right))
            are_lower.append(line.text[0].islower() or last.text[-1] == HYPHEN)
            # A page's end may cut a cell's sentence before a capital too.
            is_cut = is_overleaf and len(row) < len(above) and (" " in last.text or len(cell) > 1)
            is_stray = 0 not in row and 2 * len(row) <= len(above)  # and so is unlike a row
            is_long_cell = line.is_walled and len(above[number]) > 1
            is_cut &= is_stray or is_long_cell or last.text[-1] == ","
            are_lower[-1] |= is_cut and last.text[-1] != "."
        # A short label may be broken by hand, beside a long text that is wrapped.
        is_long = len(above[max(row)][-1].text) > _LONG_CELL and are_full[-1]
        if not (all(are_full) or (is_long and all(are_lower))):
            return False
        if len(row) < len(above):
            wraps = are_lower[0] if 0 in row else any(are_lower)
        else:  # a table may also be all in small letters, or so under a row of headings
            are_phrases = all(" " in cell[0].text or cell[1:] for cell in above.values())
            is_begun = not above[min(above)][0].text[0].islower()
            signs = [is_begun, is_overleaf, all(are_lower) and are_phrases]
            wraps = any(are_lower) and sum(signs) >= 2
        if wraps:
            self._rows[-1] = {number: cell + row.get(number, []) for number, cell in above.items()}
        elif len(row) < len(above) or (is_overleaf and any(are_lower)):
            self.is_doubtful |= any(cell[0].text[0].isalpha() for cell in cells)
        return wraps

    def __iter__(self) -> Iterator[Piece]:
        # A heading may stand at the left of its column and the figures at the right.
        rows, places, taken = self._rows, [-1], set(range(len(self._rows)))
        for number in range(len(self._extents)):
            filled = {n for n, row in enumerate(rows) if number in row}
            places.append(places[-1] + bool(filled & taken))
            taken = filled if filled & taken else filled | taken
        for row in rows:
            cells = {places[number + 1]: _text_of(cell) for number, cell in row.items()}
            start = 0 if len(cells) > 1 else min(cells)  # one alone may go on from the line above
            text = "\t".join(cells.get(place, "") for place in range(start, max(cells) + 1))
            last, left = row[max(row)][-1], row[min(row)][0].left
            is_line = len(rows) == 1 and all(len(cell) == 1 for cell in row.values())  # with a gap
            yield last._replace(text=text, left=left, role="line" if is_line else "row")


def _text_of(cell: Cell) -> str:
    """Return a cell's running text. Its lines on the next page are set under the others."""
    if len(cell) == 1:
        return cell[0].text
    lines = in_column(cell)
    drops = [above.y - line.y for above, line in pairwise(cell) if above.page == line.page]
    for number, (above, line) in enumerate(pairwise(cell), 1):
        drop = above.y - line.y if line.page == above.page else min(drops, default=line.size)
        lines[number] = lines[number]._replace(
            y=lines[number - 1].y - drop, page=cell[0].page, ceiling=inf
        )
    return running_text(lines)


def is_next_line(above: Piece, line: Piece) -> bool:
    return line.ceiling > above.y and above.y - line.y < _WIDEST_SPACING * line.size


def by_column(row: Row, extents: Extents) -> dict[int, Cell]:
    lefts, cells = [left for left, _ in extents], dict[int, Cell]()
    if row[0][0].tags and len(row) == len(extents):  # whose text may overflow
        return dict(enumerate(row))
    for cell in row:
        cells.setdefault(max(bisect(lefts, sum(extent_of(cell)) / 2) - 1, 0), []).extend(cell)
    return cells


def whole_rows(rows: list[Row]) -> list[Row]:
    return [row for _, run in groupby(rows, _rule_over) for row in _as_ruled(list(run))]


def _rule_over(row: Row) -> tuple[int, float] | None:
    first = row[0][0]
    return (first.page, first.ceiling) if first.ceiling < inf and is_ruled(row) else None


def _as_ruled(rows: list[Row]) -> list[Row]:
    """Return as one the rows between two ruled lines, if all but one are a few cells' other lines.

    Excel draws a table a line at a time, and may also tag it so.
    """
    if not (rows[1:] and _rule_over(rows[0])):
        return rows
    fullest = max(rows, key=len)
    extents, cells = list(map(extent_of, fullest)), [list[Piece]() for _ in fullest]
    for row in rows:
        for cell in row:
            left, right = extent_of(cell)
            met = [n for n, (start, end) in enumerate(extents) if left < end and start < right]
            above = cells[met[0]][-1:] if len(met) == 1 else None
            if above is None or (row is not fullest and 2 * len(row) > len(fullest)):
                return rows
            if above and not is_next_line(above[0], cell[0]):
                return rows
            cells[met[0]] += cell
    return [[[line._replace(tags=cell[0].tags) for line in cell] for cell in cells]]


def is_ruled(row: Row) -> bool:
    return all(cell[0].is_walled and cell[-1].is_walled for cell in row)
