"""The ruled lines of a PDF's page, which part cells and rows, or strike out text."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

import numpy as np

from pal.formats.pdf.drawing import AT_A_TIME
from pal.formats.pdf.glyphs import SHIFT
from pal.formats.pdf.lines import Line
from pal.formats.pdf.pieces import Piece

_LOW_WALL = 4  # points
_STRUCK = 0.15, 0.45  # how high a line through the text lies, in times the size of the font


class Rules:
    def __init__(self, boxes: Any) -> None:
        self._ends = np.ascontiguousarray(boxes).view(complex)
        self._walls: dict[complex, list[list[float]]] = {}  # each one's x, bottom and top, by turn
        self.strike_out = False  # any of the pieces so far

    def __bool__(self) -> bool:
        return bool(len(self._ends))

    def walls_in(self, line: Line) -> list[float]:
        """Return where those are that cross a line of text from its top to its bottom."""
        if line.turn not in self._walls:
            ends = self._ends * line.turn
            walls = np.c_[ends.real.mean(1), np.sort(ends.imag)]
            self._walls[line.turn] = sorted(walls[walls[:, 2] - walls[:, 1] > _LOW_WALL].tolist())
        walls, low, high = self._walls[line.turn], line.first.imag, line.first.imag + line.size / 2
        near = walls[bisect_left(walls, [line.first.real]) : bisect_left(walls, [line.last.real])]
        return [x for x, bottom, top in near if bottom < low - SHIFT * line.size and high < top]

    def around(self, pieces: list[Piece], turn: complex, is_leftward: bool) -> Iterator[Piece]:
        """Tell each piece of the lines around it. A ceiling, unlike an underline, juts out left."""
        ends = self._ends * turn
        starts, stops = np.sort(-ends.real if is_leftward else ends.real).T
        heights, (bottoms, tops) = ends.imag.mean(1), np.sort(ends.imag).T
        for start in range(0, len(pieces), AT_A_TIME):
            block = pieces[start : start + AT_A_TIME]
            lefts, rights, ys, sizes = np.array([p[1:5] for p in block]).T[:, :, None]
            rises = (heights - ys) / sizes
            is_inside = (starts > lefts - 2) & (stops < rights + sizes) & (stops - starts > sizes)
            self.strike_out |= bool((is_inside & (_STRUCK[0] < rises) & (rises < _STRUCK[1])).any())
            is_over = (starts < lefts - 1) & (stops > lefts + 1) & (rises > _STRUCK[1])
            ceilings = np.where(is_over, heights, np.inf).min(1).tolist()
            is_beside = (bottoms < ys) & (ys + sizes / 2 < tops)
            are_walled = (is_beside & (stops < lefts + 1)).any(1)
            are_walled &= (is_beside & (starts > rights - sizes)).any(1)
            measures = zip(block, ceilings, are_walled.tolist(), strict=True)
            yield from (Piece(*p[:7], y, is_walled, *p[9:]) for p, y, is_walled in measures)
