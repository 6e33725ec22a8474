"""Putting the words and paragraphs that a PDF draws late back where they stand.

A browser draws all that is positioned or translucent last, which often includes superscripts.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

import numpy as np

from pal.formats.pdf.direction import Glyph
from pal.formats.pdf.pieces import SPACE, WIDE_GAP, Piece, stacks_of

# In times the size of the font
_WIDEST_SPACE, _OVERLAP, _LONG = 0.36, 0.1, 10
_NEAR_ROWS, _SAME_ROW, _SAME_PLACE, _SCRIPT = 5, 0.6, 0.05, 0.92

_ROOM = 0.8, 5  # between the baselines of two paragraphs
_MOST_ON_ROW, _MOST_ON_PAGE = 50, 50  # lines, and runs of them, that are compared


class Reach(NamedTuple):
    """Roughly where a printed line is."""

    left: float
    right: float
    y: float
    size: float
    turn: complex


def with_late_words(
    reaches: Sequence[Reach], measured: Callable[[int], list[Glyph]], are_placed: Sequence[bool]
) -> dict[int, list[Glyph]]:
    """Return the new glyphs of each line that gains or loses some. `measured` gives the old.

    A line that its tag has placed gives none away.
    """
    mended: dict[int, list[Glyph]] = {}
    measured, pairs = cache(measured), [] if all(are_placed) else _near_pairs(reaches)
    pairs = [[n, m] for n, m in pairs if not (are_placed[n] or _is_in_next_cell(n, m, reaches))]
    is_changed = True
    while is_changed:  # a word may fit only once its neighbour is in place
        is_changed = False
        for late, early in pairs:
            words, old = (mended[n] if n in mended else measured(n) for n in (late, early))
            left_over, line = _fitted(words, old, _column_of(early, reaches))
            if line is not old:
                mended |= {late: left_over, early: line}
                is_changed = True
    return mended


def _near_pairs(reaches: Sequence[Reach]) -> list[list[int]]:
    """Return the numbers of each line and an earlier one on the same row, in order."""
    ys, sizes = np.array([reach[2:4] for reach in reaches]).T
    order, pairs = np.argsort(ys).tolist(), []
    for start in np.flatnonzero(np.diff(ys[order]) < _SAME_ROW * sizes.max()).tolist():
        one = reaches[order[start]]
        for number in order[start + 1 : start + _MOST_ON_ROW]:
            size = max(one.size, (other := reaches[number]).size)
            if other.y - one.y > _SAME_ROW * size:
                break
            gap = max(one.left, other.left) - min(one.right, other.right)
            are_columns = min(one.right - one.left, other.right - other.left) > _LONG * size
            if gap < (_OVERLAP if are_columns else WIDE_GAP) * size and one.turn == other.turn:
                pairs.append(sorted([number, order[start]], reverse=True))
    return sorted(pairs)


def _is_in_next_cell(late: int, early: int, reaches: Sequence[Reach]) -> bool:
    """Whether a line to the right of an earlier one is drawn in turn, under another of its own."""
    above, line = reaches[late - 1 : late + 1]
    is_under = abs(above.left - line.left) < 1 and _ROOM[0] < (above.y - line.y) / line.size < 2
    return (
        is_under
        and line.right - line.left > _LONG * line.size > line.left - reaches[early].left > 0
    )


def _column_of(number: int, reaches: Sequence[Reach]) -> tuple[float, float]:
    """Return how far a line and those drawn just before and after it reach, if they are near."""
    line = reaches[number]
    near = [
        r
        for r in reaches[max(number - 3, 0) : number + 4]
        if r is line or _SAME_ROW < abs(r.y - line.y) / line.size < _NEAR_ROWS
    ]
    return min(r.left for r in near) - line.size, max(r.right for r in near) + line.size


def _fitted(
    late: list[Glyph], line: list[Glyph], column: tuple[float, float]
) -> tuple[list[Glyph], list[Glyph]]:
    """Move each run of late glyphs that just fills a gap in the line, or continues it.

    Return the glyphs that are left over, and the line.
    """
    left_over: list[Glyph] = []
    letters = [glyph for glyph in line if not glyph.text.isspace()]
    gaps = ((after.left - before.right) / after.size for before, after in pairwise(letters))
    usual = median_low([gap for gap in gaps if SPACE < gap < WIDE_GAP] or [0])
    for run in _runs(late):
        inked = [number for number, glyph in enumerate(line) if not glyph.text.isspace()]
        at = bisect_left(inked, run[0].left, key=lambda number: line[number].left)
        start = inked[at - 1] + 1 if at else 0  # the run replaces the blanks from here to `end`
        end = inked[at] if at < len(inked) else len(line)
        before, after = line[start - 1] if start else None, line[end] if end < len(line) else None
        # A justified line has wide spaces, but so wide a gap may also lead to the next column.
        is_inside = column[0] < run[0].left and run[-1].right < column[1]
        space = max(_WIDEST_SPACE, (usual + _SAME_PLACE) * is_inside)
        if _fits(run, before, after, space, is_in_text=bool(usual)):
            line = [*line[:start], *run, *line[end:]]
        else:
            left_over += run
    return left_over, line


def _fits(
    run: list[Glyph], before: Glyph | None, after: Glyph | None, space: float, is_in_text: bool
) -> bool:
    """Whether a run is a word or a script beside its neighbours. A chart's labels may touch."""
    if not (neighbour := before or after):
        return False
    size, first = neighbour.size, run[0]
    gaps = [(first.left - before.right) / size] if before else []
    gaps += [(after.left - run[-1].right) / size] if after else []
    if not -_OVERLAP * len(gaps) <= min(gaps) < space:  # letters may be kerned on either side
        return False
    if abs(first.y - neighbour.y) < _SAME_PLACE * size:
        return is_in_text or min(gaps) > SPACE or len(gaps) > 1
    return bool(before) and first.size < _SCRIPT * size and gaps[0] < SPACE


def _runs(glyphs: list[Glyph]) -> Iterator[list[Glyph]]:
    """Yield the glyphs that stand together, with the spaces between them."""
    start = end = -1
    for number, glyph in enumerate(glyphs):
        if glyph.text.isspace():
            continue
        if start >= 0 and abs(glyph.left - glyphs[end].right) > _WIDEST_SPACE * glyph.size:
            yield glyphs[start : end + 1]
            start = -1
        start, end = number if start < 0 else start, number
    if start >= 0:
        yield glyphs[start : end + 1]


def with_late_blocks(pieces: list[Piece]) -> list[Piece]:
    """Move each run of lines that just fills a gap between two earlier ones into that gap."""
    stacks: list[list[Piece]] = []
    for stack in stacks_of(pieces, is_ruled=False):
        is_late = stacks and stack[-1].y > stacks[-1][-1].y + _ROOM[0] * stack[-1].size
        gaps = (
            number
            for number, below in enumerate(stacks[:_MOST_ON_PAGE] if is_late else ())
            if _adjoin(stack, below) and (not number or _adjoin(stacks[number - 1], stack))
        )
        stacks.insert(next(gaps, len(stacks)), stack)
    return [piece for stack in stacks for piece in stack]


def _adjoin(above: list[Piece], below: list[Piece]) -> bool:
    """Whether one run of lines ends just over another, and they begin at about one margin."""
    last, first = above[-1], below[0]
    size = max(last.size, first.size)
    is_over = _ROOM[0] * size < last.y - first.y < _ROOM[1] * size and last.turn == first.turn
    return is_over and abs(last.left - first.left) < _ROOM[1] * size
