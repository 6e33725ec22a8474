"""The printed lines of a PDF and their parts, from which its text is put together."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from math import inf
from typing import Literal, NamedTuple

from pal.formats.pdf.direction import Glyph
from pal.formats.pdf.tags import Tag

HYPHEN = "\ufffe"  # PDFium gives this for a hyphen and the line break after it
WIDE_LETTERS = "\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe4f\uff01-\uff60"
SENTENCE_ENDS = ".?!。؟"
STOPS = SENTENCE_ENDS + ":;"
# In times the size of the font
SAME_ROW, NEXT_LINE, BLANK_LINE, INDENT = 0.5, 0.8, 3.2, 4
SPACE, WIDE_GAP = 0.17, 1.4  # the least gaps that part two words, and two cells
WIDEST_JUSTIFIED = 4  # of the spaces in a line of several words
MARKER = re.compile(r"\W|\(?(?:\w{1,2}|[ivx]{3,4})[.)]")  # of a list's item


class Piece(NamedTuple):
    """A printed line, or a part of one. On a page that is read leftward, `left` is mirrored."""

    text: str
    left: float
    right: float
    y: float
    size: float
    turn: complex  # by which its points were multiplied, so that it runs to the right
    page: int
    ceiling: float = inf  # the y of the nearest ruled line above it
    is_walled: bool = False  # by ruled lines to its left and right, as in a table's cell
    role: Literal["line", "in a column", "row"] = "line"
    tags: tuple[Tag, ...] = ()  # of its start and its end, if the page has tags
    faces: tuple[bytes, ...] = ()  # the fonts of its start, middle and end


Cell = list[Piece]
Row = list[Cell]


def extent_of(cell: Cell) -> tuple[float, float]:
    if len(cell) == 1:
        return cell[0].left, cell[0].right
    return min([line.left for line in cell]), max([line.right for line in cell])


def width_of(text: str) -> int:
    return len(text) if text.isascii() else len(text) + len(re.findall(f"[{WIDE_LETTERS}]", text))


def letters_by_size(printed: Iterable[Piece | Glyph]) -> Counter[float]:
    letters = Counter[float]()
    for each in printed:
        letters[round(each.size, 1)] += len(each.text)
    return letters


def is_same_size(line: Piece, other: Piece) -> bool:
    return abs(line.size - other.size) <= 0.05 * line.size


def commonest(turns: list[complex]) -> complex:
    return max(dict.fromkeys(turns), key=turns.count, default=1)


def stacks_of(pieces: Sequence[Piece], is_ruled: bool = True) -> Iterator[list[Piece]]:
    """Yield each run of pieces that stand one under another, up to a ruled line if so asked."""
    stack = list(pieces[:1])
    for above, piece in pairwise(pieces):
        if not (
            SAME_ROW < (above.y - piece.y) / piece.size < BLANK_LINE
            and (
                abs(above.left - piece.left) < INDENT * piece.size
                or (piece.left < above.right and above.left < piece.right)
            )
            and (piece.ceiling > above.y or not is_ruled)
            and piece.page == above.page
        ):
            yield stack
            stack = []
        stack.append(piece)
    if stack:
        yield stack


def are_tagged_apart(above: Piece, line: Piece) -> bool:
    """Whether two lines are tagged as different blocks."""
    return bool(above.tags and line.tags) and above.tags[1].block != line.tags[0].block


def are_tagged_together(above: Piece, line: Piece) -> bool:
    is_named = bool(above.tags and line.tags and above.tags[1].kinds)
    return is_named and above.tags[1].run == line.tags[0].run
