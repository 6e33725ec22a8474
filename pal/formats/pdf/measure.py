"""The columns of a journal, known by the one width that most of its lines have."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from statistics import median

from pal.formats.pdf.paragraphs import LONG_LINE
from pal.formats.pdf.pieces import Cell, Piece, extent_of, stacks_of

_FEWEST_LINES = 40


def with_columns(pages: list[Sequence[Piece]]) -> Iterator[Sequence[Piece]]:
    """Mark the running text in justified columns, which is no table's, and put those in order."""
    long = [p for page in pages for p in page if len(p.text) > LONG_LINE and not p.is_walled]
    measures = Counter((round((p.right - p.left) / p.size), round(p.size, 1)) for p in long)
    ems, size = max(measures, key=measures.__getitem__, default=(0, 0))
    widths = [p.right - p.left for p in long if abs(p.right - p.left - ems * size) < size]
    width = median(widths or [0])

    def is_full(line: Piece) -> bool:
        return abs(line.right - line.left - width) < size / 2 and line.size < 1.1 * size

    lefts = [line.left for line in long if is_full(line)]
    if len(lefts) < max(_FEWEST_LINES, len(long) / 3) or max(lefts) - min(lefts) < width:
        yield from pages
        return
    for page in pages:
        stacks = [
            in_column(s) if 3 * sum(map(is_full, s)) >= len(s) > 1 and not s[0].is_walled else s
            for s in stacks_of(page, is_ruled=False)
        ]
        running = [s for s in stacks if s[0].role != "line" and abs(s[-1].size - size) < 0.1]
        if any(_is_left_of(late, early) for early, late in combinations(running, 2)):
            margin = min(extent_of(stack)[0] for stack in running) - width / 20
            stacks.sort(key=lambda stack: max((extent_of(stack)[0] - margin) // width, 0))
        yield [piece for stack in stacks for piece in stack]


def in_column(lines: Cell) -> Cell:
    return [line._replace(role="in a column") for line in lines]


def _is_left_of(stack: Cell, other: Cell) -> bool:
    is_level = stack[0].y > other[-1].y and other[0].y > stack[-1].y
    return is_level and extent_of(stack)[1] < extent_of(other)[0]
