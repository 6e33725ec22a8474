"""What a PDF draws side by side: columns of running text are read down, and tables across."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress, groupby, pairwise
from math import inf

from pal.formats.pdf.measure import in_column, with_columns
from pal.formats.pdf.paragraphs import LONG_LINE, fills
from pal.formats.pdf.pieces import (
    BLANK_LINE,
    HYPHEN,
    INDENT,
    SAME_ROW,
    STOPS,
    Cell,
    Piece,
    Row,
    extent_of,
    stacks_of,
    width_of,
)
from pal.formats.pdf.tables import Extents, Table, by_column, is_next_line, is_ruled, whole_rows
from pal.formats.pdf.tagged_rows import tagged_rows

_NARROWEST_GUTTER = 0.8  # times the size of the font
_LONGEST_FIELD = 35  # letters
_TALLEST_CELL, _SHORTEST_COLUMN = 12, 6  # lines
_FULL = 0.7  # of a column's width


def lines_of(pages: Sequence[Sequence[Piece]]) -> tuple[list[Piece], bool]:
    """Return the lines, and whether some that were read across may be running text."""
    parts: list[Cell | Table] = []
    for has_tags, run in groupby(pages, lambda page: any(piece.tags for piece in page)):
        if has_tags:
            rows = list(tagged_rows(list(run), lambda loose: lines_of([loose])[0]))
            parts += (Table(*block) if block[1] else block[0][0][0] for block in _blocks(rows))
        else:
            for page in with_columns(list(run)):
                _add_untagged(page, parts)
    is_doubtful = any(isinstance(part, Table) and part.is_doubtful for part in parts)
    return [line for part in parts for line in part], is_doubtful


def may_cut_row(lines: Sequence[Piece]) -> bool:
    """Whether a page ends in a row of phrases, of which the next page may have the rest."""
    return any(
        row.role == "row"
        and line.page > row.page
        and any(cell.count(" ") > 1 for cell in row.text.split("\t"))
        and (not row.tags or line.left > row.left + INDENT * row.size)
        for row, line in pairwise(lines)
    )


def _add_untagged(page: Sequence[Piece], parts: list[Cell | Table]) -> None:
    rows = list(_rows(_in_rows(page)))
    if rows and parts and isinstance(table := parts[-1], Table):
        first, below = rows[0], list[Row]()
        if len(first) == 1 and (end := _end_of_cell(lines := first[0])) < len(lines):
            first, below = [lines[:end]], [[lines[end:]]]
        if table.continues(first):
            rows[:1] = below
    for block, extents in _blocks(rows):
        if not extents:
            parts.append(block[0][0])
        elif _are_running(block, columns := _columns(block, extents)):
            parts += map(in_column, columns)
        else:
            parts.append(table := Table(block, extents))
            long = [sum(width_of(p.text) >= LONG_LINE for p in each) > 1 for each in columns]
            table.is_doubtful |= sum(long) > 1 and _is_by_line(block)


def _end_of_cell(lines: Cell) -> int:
    """Return how many of the lines begin at one margin, with no room between them."""
    for number, (above, line) in enumerate(pairwise(lines), 1):
        if abs(line.left - above.left) > line.size or not is_next_line(above, line):
            return number
    return len(lines)


def _in_rows(pieces: Sequence[Piece]) -> Sequence[Piece]:
    """Return the pieces with a table's or a form's in rows, if it is drawn by columns."""
    fields = [p for p in pieces if len(p.text) < _LONGEST_FIELD and not p.text[0].islower()]
    if len(fields) < 4:
        return pieces
    levels, top = dict[float, float](), inf
    for y, size in sorted(((piece.y, piece.size) for piece in pieces), reverse=True):
        levels[y] = top = y if top - y > SAME_ROW * size else top
    beside = Counter(levels[piece.y] for piece in fields)
    labels = {piece for piece in fields if piece.text[-1] in ":：" and beside[levels[piece.y]] > 1}
    unfilled = {piece for pair in pairwise(pieces) if labels.issuperset(pair) for piece in pair}
    heights = [levels[piece.y] for piece in unfilled if len(unfilled) > 0.8 * len(labels)]
    for stack in stacks_of(pieces, is_ruled=False):
        column = [levels[p.y] for p in stack if beside[levels[p.y]] > 2]
        heights += column if len(column) > max(0.8 * len(stack), _SHORTEST_COLUMN - 1) else ()
    if not heights:
        return pieces
    low, high = min(heights), max(heights)
    is_in = [low <= levels[piece.y] <= high and piece.role == "line" for piece in pieces]
    if not any(is_in):
        return pieces
    table = sorted(compress(pieces, is_in), key=lambda piece: (-levels[piece.y], piece.left))
    others = [piece for piece, is_moved in zip(pieces, is_in, strict=True) if not is_moved]
    return [*others[: is_in.index(True)], *table, *others[is_in.index(True) :]]


def _rows(pieces: Sequence[Piece]) -> Iterator[Row]:
    """Yield the cells that are drawn side by side, and other lines as rows of one cell."""
    stacks: list[Cell] = []
    for stack in reversed([*stacks_of(pieces)]):
        # Google Docs draws a page's footnotes from the last to the first.
        over, line = stacks[-1][-1] if stacks else stack[0], stack[0]
        if abs(over.left - line.left) < 1 and SAME_ROW < (over.y - line.y) / line.size < 2:
            stack = stacks.pop() + stack
        stacks.append(stack)
    while stacks:
        row = [stacks.pop()]
        while stacks and _is_beside(row, stacks[-1]):
            right = row[-1][-1].right if len(row) == 1 else extent_of(row[-1])[1]
            stack = stacks.pop()
            end = next((n for n, line in enumerate(stack) if line.left < right), len(stack))
            row.append(stack[:end])
            if stack[end:]:  # the text under a table
                stacks.append(stack[end:])
                break
        if len(row) > 1 and (start := _start_of_row(row)):
            yield [row[0][:start]]
            row[0] = row[0][start:]
        yield row


def _is_beside(row: Row, stack: Cell) -> bool:
    last, first = row[-1][-1], stack[0]
    right = last.right if len(row) == 1 else extent_of(row[-1])[1]
    level = SAME_ROW * first.size
    return (
        first.left >= right
        and first.role == last.role == "line"
        and first.turn == last.turn
        and first.y > min(cell[-1].y for cell in row) - level
        and stack[-1].y < max(cell[0].y for cell in row) + level
    )


def _start_of_row(row: Row) -> int:
    """Return how many lines at the top of the first cell are the text over the table."""
    stack, right = row[0], extent_of(row[1])[0]
    top = max(cell[0].y for cell in row[1:]) + SAME_ROW * stack[-1].size
    is_under_rule = stack[0].ceiling - stack[0].y < 2 * stack[0].size
    is_under_rule &= abs(stack[0].ceiling - row[1][0].ceiling) < 1 and extent_of(stack)[1] < right
    for start in range(_start_of_wrapped(stack, right), 0, -1):
        above, line = stack[start - 1 : start + 1]
        # The cell's own lines show its width best, since the next cell may be empty.
        is_known = line.text[0].islower() or start < len(stack) - 1
        is_wrapped = above.text[-1] not in STOPS and is_next_line(above, line)
        is_wrapped &= fills(above, line, extent_of(stack[start:])[1] if is_known else right)
        if above.right > right or not (above.y < top or is_under_rule or is_wrapped):
            return start
    return 0


def _start_of_wrapped(stack: Cell, right: float) -> int:
    """Return where the last lines begin, if they are set off, narrow and partly in mid-sentence."""
    start = last = len(stack) - 1
    while start and stack[start - 1].right < right and is_next_line(*stack[start - 1 : start + 1]):
        start -= 1
    is_set_off = not start or abs(stack[start - 1].left - stack[start].left) > 1
    is_set_off = is_set_off or not is_next_line(*stack[start - 1 : start + 1])
    is_wrapped = stack[start:][1:] and stack[start + 1].text[0].islower()
    return start if is_set_off and is_wrapped and not stack[start].text[0].islower() else last


def _blocks(rows: list[Row]) -> Iterator[tuple[list[Row], Extents]]:
    """Yield each run of rows that keep to the same columns, with those. Plain text has none."""
    start, rows = 0, whole_rows(rows)
    while start < len(rows):
        extents = list(map(extent_of, rows[start])) if len(rows[start]) > 1 else []
        end = start + 1
        while end < len(rows) and (wider := _widened(extents, rows[end - 1], rows[end])):
            if _are_tall_columns(rows[end]):
                break
            extents, end = wider, end + 1
        yield rows[start:end], extents
        start = end


def _are_tall_columns(row: Row) -> bool:
    is_tall = bool(row[1:]) and min(map(len, row)) > _TALLEST_CELL and not row[0][0].tags
    is_tall = is_tall and not is_ruled(row)
    return is_tall and all(
        width_of(cell[0].text) > _LONGEST_FIELD and _runs_on(cell) for cell in row
    )


def _widened(extents: Extents, above: Row, row: Row) -> Extents | None:
    """Return the columns with one more row in them, if it fits."""
    if not row[1:] and (row[0][0].tags or row[0][0].role != "line"):  # the text after a table
        return None
    size = row[0][0].size
    drop = (min(cell[-1].y for cell in above) - max(cell[0].y for cell in row)) / size
    if not (extents and -SAME_ROW < drop < BLANK_LINE) or row[0][0].turn != above[0][0].turn:
        return None
    gutter, before = _NARROWEST_GUTTER * size, None
    for left, right in map(extent_of, row):
        met = [each for each in extents if each[0] < right + gutter and left < each[1] + gutter]
        if len(met) > 1 or before in met:
            return None
        before = (min(left, met[0][0]), max(right, met[0][1])) if met else (left, right)
        extents = sorted([*(each for each in extents if each not in met), before])
    return extents


def _columns(block: list[Row], extents: Extents) -> list[Cell]:
    rows = [by_column(row, extents) for row in block]
    return [[line for row in rows for line in row.get(n, ())] for n in range(len(extents))]


def _is_by_line(block: list[Row]) -> bool:
    """Whether it is drawn a line at a time, and so may be a table or columns of text."""
    return len(block) > 1 and all(len(cell) == 1 for row in block[:-1] for cell in row)


def _are_running(block: list[Row], columns: list[Cell]) -> bool:
    if is_ruled(block[0]):
        return False
    # Columns are drawn one after another, so only the first two of their parts stand as a row.
    is_one_row = all(len(row) == 1 for row in block[1:])
    if is_one_row and max(map(len, block[0])) > _TALLEST_CELL:
        return len(block) == 1 or all(map(_runs_on, columns))
    is_carried_over = any(cell[0].text[0].islower() for cell in block[0][1:])
    are_wide = all(len(cell) > 1 and width_of(cell[0].text) > _LONGEST_FIELD for cell in block[0])
    return ((is_one_row and (is_carried_over or are_wide)) or _is_by_line(block)) and all(
        map(_runs_on, columns)
    )


def _runs_on(column: list[Piece]) -> bool:
    """Whether most of a column's lines are full, and end in the middle of a sentence."""
    widest = max(piece.right - piece.left for piece in column) if column else 0
    wrapped = [
        line.text.endswith(HYPHEN)
        or (
            width_of(line.text) >= LONG_LINE
            and line.right - line.left > _FULL * widest
            and line.text[-1] not in ".?!。"
            and not (following.text[0].isupper() or following.text[0].isdigit())
        )
        for line, following in pairwise(column)
    ]
    return sum(wrapped) >= max(len(wrapped) / 3, 1)
