"""The columns of a journal, known by the one width that most of its lines have."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, combinations, groupby, pairwise
from statistics import median

from pal.formats.pdf.paragraphs import LONG_LINE
from pal.formats.pdf.pieces import Cell, Piece, extent_of, stacks_of

_FEWEST_LINES, _FEWEST_TURNS = 40, 3


def with_columns(pages: list[Sequence[Piece]]) -> Iterator[Sequence[Piece]]:
    """Mark the running text in justified columns, which is no table's, and put those in order."""
    long = [p for page in pages for p in page if len(p.text) > LONG_LINE and not p.is_walled]
    width, size = _measure(long)
    if not width:
        yield from pages
        return
    is_full = partial(_is_full, width, size)
    for page in pages:
        stacks = [
            in_column(s) if 3 * sum(map(is_full, s)) >= len(s) > 1 and not s[0].is_walled else s
            for s in stacks_of(_unwoven(page, is_full), is_ruled=False)
        ]
        running = [s for s in stacks if s[0].role != "line" and abs(s[-1].size - size) < 0.1]
        if any(_is_left_of(late, early) for early, late in combinations(running, 2)):
            margin = min(extent_of(stack)[0] for stack in running) - width / 20
            stacks.sort(key=lambda stack: max((extent_of(stack)[0] - margin) // width, 0))
        yield [piece for stack in stacks for piece in stack]


def _measure(lines: list[Piece]) -> tuple[float, float]:
    """Return the width and size of many lines in columns side by side, or else zeros."""
    if not lines or max([line.left for line in lines]) < min([line.right for line in lines]):
        return 0, 0
    measures = Counter((round((p.right - p.left) / p.size), round(p.size, 1)) for p in lines)
    ems, size = max(measures, key=measures.__getitem__)
    widths = [line.right - line.left for line in lines]
    width = median([each for each in widths if abs(each - ems * size) < size] or [0])
    lefts = [line.left for line in lines if _is_full(width, size, line)]
    are_many = len(lefts) >= max(_FEWEST_LINES, len(lines) / 3)
    return (width, size) if are_many and max(lefts) - min(lefts) > width else (0, 0)


def _unwoven(page: Sequence[Piece], is_full: Callable[[Piece], bool]) -> Sequence[Piece]:
    """Return a page's pieces, with two columns apart if their lines are drawn by turns."""
    returns = [
        number
        for number, (right, left) in enumerate(pairwise(page))
        if left.right < right.left and abs(right.y - left.y) < 2 * left.size
        if (is_full(left) or is_full(right)) and not (left.is_walled or right.is_walled)
    ]
    if len(returns) < _FEWEST_TURNS:
        return page
    gutter = median(page[number].left for number in returns) - 3 * page[returns[0]].size
    start, end = max(returns[0] - 1, 0), returns[-1] + 3
    bands = groupby(
        page[start:end], lambda piece: piece.left < gutter < piece.right - 4 * piece.size
    )
    woven = (sorted(band, key=lambda piece: piece.left > gutter) for _, band in bands)
    return [*page[:start], *chain(*woven), *page[end:]]


def _is_full(width: float, size: float, line: Piece) -> bool:
    return abs(line.right - line.left - width) < size / 2 and line.size < 1.1 * size


def in_column(lines: Cell) -> Cell:
    return [line._replace(role="in a column") for line in lines]


def _is_left_of(stack: Cell, other: Cell) -> bool:
    is_level = stack[0].y > other[-1].y and other[0].y > stack[-1].y
    return is_level and extent_of(stack)[1] < extent_of(other)[0]
