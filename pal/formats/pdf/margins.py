"""A PDF's headers, footers and line numbers, which would otherwise cut its sentences."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import pairwise
from statistics import median

from pal.formats.pdf.layer import Layer
from pal.formats.pdf.pieces import BLANK_LINE, HYPHEN, SAME_ROW, Piece, commonest

_NUMBER = re.compile(r"[0-9]+")
_WORD = re.compile(r"[^\W\d]+")
_LINE_NUMBER = re.compile(rf"(?<![^\s{HYPHEN}])[0-9]{{1,4}}(?!\S)")
_PAGE_NUMBER = re.compile(
    r"(?i)\W*(?:p|page|p[aá]gina|sida|seite)?\W*[0-9]{1,4}(?:\W+\w{0,4}\W*[0-9]{1,4})?\W*"
)
_MOST_ROWS = 3
_SHORTEST_NUMBERED_LINE, _LEAST_WRAPPED = 30, 0.15  # letters, and a share of the numbered lines
_MOST_IN_MARGIN = 0.15  # of the long lines, as where a preprint server stamps each page
_SET_APART, _DIGIT = 1.8, 0.65  # times the size of the font


def line_number_places(pages: list[list[Piece]]) -> set[float]:
    """Return how far from the left a manuscript's line numbers begin, if it has some."""
    numbers = [(page, number) for page in pages for number in _counting(page)]
    wrapped = [
        number
        for page, number in numbers
        if any(
            abs(line.y - number.y) < SAME_ROW * line.size
            and line.text.lstrip("0123456789 ")[:1].islower()
            for line in filter(_is_long, page)
        )
    ]
    if len(wrapped) <= len(numbers) * _LEAST_WRAPPED:  # they number the rows of a table
        return set()
    lines = [line for page in pages for line in filter(_is_long, page)]
    # A second column's number may have been taken for the end of a line in the first.
    plain = [e for e in lines if not (_LINE_NUMBER.match(e.text) or e.text[-1].isdecimal())]
    return {
        left
        for left, size in {(round(number.left), number.size) for number in wrapped}
        if sum(line.left - _DIGIT * size < left < line.right for line in plain)
        < _MOST_IN_MARGIN * len(lines)
    }


def _is_long(line: Piece) -> bool:
    return len(line.text) > _SHORTEST_NUMBERED_LINE


def _counting(page: list[Piece]) -> Iterator[Piece]:
    """Yield the pieces that begin with numbers, one under another, that count the lines."""
    pieces = [each for each in page if each.text[0].isdecimal() and _LINE_NUMBER.match(each.text)]
    while pieces[1:]:
        edge = min(each.left + 2 * _DIGIT * each.size for each in pieces)
        column = sorted((each for each in pieces if each.left <= edge), key=lambda each: -each.y)
        pieces = [each for each in pieces if not each.left <= edge]
        numbers = [int(_NUMBER.findall(each.text)[0]) for each in column]
        steps = [lower - upper for upper, lower in pairwise(numbers)]
        if steps.count(step := max((1, 5, 10), key=steps.count)) > 0.7 * len(steps):
            drop = median(upper.y - lower.y for upper, lower in pairwise(column)) / step
            if any(drop < BLANK_LINE * line.size for line in filter(_is_long, page)):
                yield from column


def without_line_numbers(text: str, layer: Layer, lefts: Collection[float]) -> tuple[str, str]:
    """Return a page's text with spaces for the numbers that begin at those places, and these."""
    numbers: list[str] = []

    def taken(number: re.Match[str]) -> str:
        ((turn, size),), (origin,) = layer.fonts([number.start()]), layer.origins([number.start()])
        if all(abs((origin * turn).real - left) > _DIGIT * size for left in lefts):
            return number[0]
        numbers.append(number[0])
        return " " * len(number[0])

    return _LINE_NUMBER.sub(taken, text) if lefts else text, " ".join(numbers)


def take_margins(pages: list[list[Piece]]) -> list[str]:
    """Take the headers and footers out of the pages and return them, but for the first header."""
    if len(pages) < 2:
        return []
    edges = list(map(_edges, pages))
    times = Counter(
        key
        for page in edges
        for key in {key for edge in page for row in edge[:_MOST_ROWS] for key in _keys(row)}
    )
    often = max(len(pages) / 3, 1)  # left and right pages may differ
    margins: list[str] = []
    for page, (top, bottom) in zip(pages, edges, strict=True):
        rows = _margin(top, times, often)
        if page is pages[0]:  # it begins the text, whenever it is drawn
            page.sort(key=lambda piece: not any(piece in row for row in rows))
            rows = []
        rows += (row for row in _margin(bottom, times, often)[::-1] if row not in rows)
        # A page may have a table on its side, under the same header as the others.
        turn = commonest([piece.turn for piece in page])
        aside = _rows([piece for piece in page if piece.turn != turn])
        rows += (row for row in aside if len(key := _keys(row)[0]) > 3 and times[key] > often)
        if len(taken := {piece for row in rows for piece in row}) < len(page):
            page[:] = (piece for piece in page if piece not in taken)
            margins += ("\t".join(piece.text for piece in row) for row in rows)
    return margins


def _edges(page: list[Piece]) -> tuple[list[list[Piece]], list[list[Piece]]]:
    """Return the page's rows from the top, and from the bottom."""
    turn = commonest([piece.turn for piece in page])
    rows = _rows([piece for piece in page if piece.turn == turn])
    return rows[: _MOST_ROWS + 1], rows[::-1][: _MOST_ROWS + 1]


def _rows(pieces: list[Piece]) -> list[list[Piece]]:
    rows: list[list[Piece]] = []
    for piece in sorted(pieces, key=lambda each: -each.y):
        if not rows or rows[-1][0].y - piece.y > SAME_ROW * piece.size:
            rows.append([])
        rows[-1].append(piece)
    return [sorted(row, key=lambda piece: piece.left) for row in rows]


def _keys(row: list[Piece]) -> list[str]:
    """Return what other pages may share: a row's words, and its page number less the page's."""
    ends = [each for each in (row[0], row[-1]) if each.text.isdecimal() and len(each.text) < 5]
    text = " ".join(piece.text for piece in row)
    words = " ".join(_WORD.findall(text)) or _NUMBER.sub("#", text)
    return [words, *(str(int(each.text) - each.page) for each in ends)]


def _margin(edge: list[list[Piece]], times: Counter[str], often: float) -> list[list[Piece]]:
    """Return the rows at an edge that other pages have too. Several must stand apart."""
    count = 0
    for number, (row, following) in enumerate(pairwise(edge), 1):
        is_number = len(row) == 1 and _PAGE_NUMBER.fullmatch(row[0].text)
        keys = _keys(row)
        is_in_table = len(row) > 1 and keys[0] == _keys(following)[0]
        if is_in_table or not (is_number or any(times[key] > often for key in keys)):
            break
        is_apart = abs(row[0].y - following[0].y) > _SET_APART * following[0].size
        if is_apart or (number == 1 and (len(row) == 1 or row[0].size < following[0].size)):
            count = number
    return edge[:count]
