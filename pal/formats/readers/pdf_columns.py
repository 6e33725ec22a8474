"""What a PDF draws side by side: columns of running text are read down, and tables across."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from pal.formats.readers.pdf_lines import HYPHEN, width_of

# In times the size of the font
_SAME_ROW, _BLANK_LINE, _NARROWEST_GUTTER = 0.5, 3.2, 0.8
_LONG_LINE, _LONGEST_FIELD = 18, 35  # letters
_MOST_FIELDS = 200  # on a page
_FULL = 0.7  # of a column's width


class Piece(NamedTuple):
    """A printed line, or a part of one. On a page that is read leftward, `left` is mirrored."""

    text: str
    left: float
    right: float
    y: float
    size: float


Extents = list[tuple[float, float]]


def lines_of(pieces: Sequence[Piece]) -> tuple[list[str], bool]:
    """Return a page's lines, and whether some that were read across may be running text."""
    lines, is_doubtful = [], False
    for block, extents in _blocks(_filled_in(pieces)):
        if len(block) == 1:
            lines.append(block[0].text)
            continue
        lefts = [left for left, _ in extents]
        numbers = [bisect(lefts, piece.left) - 1 for piece in block]
        columns = [
            [piece for piece, its in zip(block, numbers, strict=True) if its == number]
            for number in range(len(extents))
        ]
        if all(map(_runs_on, columns)):
            lines += (piece.text for column in columns for piece in column)
        else:
            lines += _rows(block, numbers)
            long = [sum(width_of(p.text) >= _LONG_LINE for p in column) > 1 for column in columns]
            is_doubtful |= sum(long) > 1
    return lines, is_doubtful


def _filled_in(pieces: Sequence[Piece]) -> Sequence[Piece]:
    """Return the pieces with each value after its label, which a form may draw long before it."""
    labels = [p for p in pieces if p.text[-1] in ":：" and width_of(p.text) < _LONGEST_FIELD]
    values = {}
    for label in labels if 1 < len(labels) <= _MOST_FIELDS else ():
        row = (p for p in pieces if abs(p.y - label.y) < _SAME_ROW * label.size)
        value = min((p for p in row if p.left > label.left), key=lambda p: p.left, default=label)
        if value not in labels and width_of(value.text) < _LONGEST_FIELD:
            values[label] = value
    if len(values) < max(len(labels) / 2, 2):  # or else lines of two columns have met by chance
        return pieces
    moved = set(values.values())
    return [each for p in pieces if p not in moved for each in (p, values.get(p)) if each]


def _blocks(pieces: Sequence[Piece]) -> Iterator[tuple[Sequence[Piece], Extents]]:
    """Yield each run of pieces that keep to the same columns, with those. Most stand alone."""
    start = 0
    while start < len(pieces):
        extents, end = [(pieces[start].left, pieces[start].right)], start + 1
        while end < len(pieces):
            before, piece = pieces[end - 1], pieces[end]
            drop, gutter = (before.y - piece.y) / piece.size, _NARROWEST_GUTTER * piece.size
            if not -_SAME_ROW < drop < (_BLANK_LINE if len(extents) > 1 else 1):
                break
            met = [e for e in extents if e[0] < piece.right + gutter and piece.left < e[1] + gutter]
            if len(met) > (len(extents) > 1):
                break
            edges = [piece.left, piece.right, *(edge for extent in met for edge in extent)]
            extents = sorted([*(e for e in extents if e not in met), (min(edges), max(edges))])
            end += 1
        yield pieces[start:end], extents
        start = end


def _runs_on(column: list[Piece]) -> bool:
    """Whether most of a column's lines are full, and end in the middle of a sentence."""
    widest = max(piece.right - piece.left for piece in column)
    wrapped = [
        line.text.endswith(HYPHEN)
        or (
            width_of(line.text) >= _LONG_LINE
            and line.right - line.left > _FULL * widest
            and line.text[-1] not in ".?!。"
            and not (following.text[0].isupper() or following.text[0].isdigit())
        )
        for line, following in pairwise(column)
    ]
    return sum(wrapped) >= max(len(wrapped) / 3, 1)


def _rows(block: Sequence[Piece], numbers: list[int]) -> Iterator[str]:
    """Yield each row, with a tab for each column that it passes."""
    rows: list[dict[int, str]] = []
    for place, (piece, number) in enumerate(zip(block, numbers, strict=True)):
        is_below = place and block[place - 1].y - piece.y > _SAME_ROW * piece.size
        is_wrapped = is_below and number == numbers[place - 1] > 0 and piece.text[0].islower()
        if is_wrapped:
            rows[-1][number] += " " * (rows[-1][number][-1] != HYPHEN) + piece.text
            continue
        if not place or is_below or number <= numbers[place - 1]:
            rows.append({})
        rows[-1][number] = piece.text
    # A heading may stand at the left of its column and the figures at the right.
    places, taken = [0], {n for n, row in enumerate(rows) if 0 in row}
    for number in range(1, max(numbers) + 1):
        filled = {n for n, row in enumerate(rows) if number in row}
        places.append(places[-1] + bool(filled & taken))
        taken = filled if filled & taken else filled | taken
    for row in rows:
        cells = {places[number]: text for number, text in row.items()}
        start = 0 if len(cells) > 1 else min(cells)  # one alone may go on from the line above
        yield "\t".join(cells.get(place, "") for place in range(start, max(cells) + 1))
