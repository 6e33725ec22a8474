"""From the printed lines of a PDF, which has no paragraphs, back to running text."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import inf
from typing import Literal, NamedTuple

from pal.formats.readers.prose import PARAGRAPH_BREAK

HYPHEN = "\ufffe"  # PDFium gives this for a hyphen and the line break after it
WIDE_LETTERS = "\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe4f\uff01-\uff60"
STOPS = ".?!:;。؟"
# In times the size of the font
SAME_ROW, BLANK_LINE, _INDENT = 0.5, 3.2, 4
SPACE, WIDE_GAP = 0.17, 1.4  # the least gaps that part two words, and two cells
# In letters, of which a Chinese one counts as two
_NARROW_COLUMN, LONG_LINE, _SHORTEST_WRAPPED = 10, 18, 30
# How many lines on each side show the column's width, and how much of it a wrapped line fills.
# A capital may as well begin a heading or a field, and so needs more evidence.
_USUAL, _BEFORE_CAPITAL = (2, 0.7), (5, 0.88)
_OTHER_SIZE, _HEADING, _SAME_SIZE, _WIDER_SPACING = 0.2, 0.12, 0.05, 1.2
_BROKEN_WORD = re.compile(rf"\b(\w+){HYPHEN}(\w+)")
# These take long to compile, which is left until they are used. Korean has spaces.
_WIDE, _UNSPACED = f"[{WIDE_LETTERS}]", rf"(?![\uac00-\ud7a3])[{WIDE_LETTERS}][\W{WIDE_LETTERS}]"
_BULLET = re.compile(r"[•‣⁃·■-◿☐-☒✓-➿\ufffd]")
# Each kind of beginning may also be that of a wrapped line, as in "5 / mm. The"
_ITEM = re.compile(
    r"(?:(?P<dash>[-–*]|o(?= [A-Z]))|(?P<number>\(?[0-9]{1,2}[.)])|(?P<letter>\(?(?:\w|[ivx]+)[.)])"
    r"|(?P<label>[^\W\da-z][\w /]{0,25}:))\s"
)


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
    role: Literal["line", "in a column", "row"] = "line"


def width_of(text: str) -> int:
    return len(text) if text.isascii() else len(text) + len(re.findall(_WIDE, text))


def commonest(turns: list[complex]) -> complex:
    return max(dict.fromkeys(turns), key=turns.count, default=1)


def stacks_of(pieces: Sequence[Piece], is_ruled: bool = True) -> Iterator[list[Piece]]:
    """Yield each run of pieces that stand one under another, up to a ruled line if so asked."""
    stack = list(pieces[:1])
    for above, piece in pairwise(pieces):
        if not (
            SAME_ROW * piece.size < above.y - piece.y < BLANK_LINE * piece.size
            and (
                abs(above.left - piece.left) < _INDENT * piece.size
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


def fills(line: Piece, following: Piece, right: float, needed: float = _BEFORE_CAPITAL[1]) -> bool:
    """Whether the next word would have had too little room on a line that may reach to `right`."""
    text = following.text
    letters = 1 if text[0] >= WIDE_LETTERS[0] else len(text.partition(" ")[0])
    word = (letters + 1) * (following.right - following.left) / len(text)
    return line.right + word - line.left >= needed * (right - line.left)


def running_text(lines: Sequence[Piece]) -> str:
    """Join the wrapped lines. A paragraph that a footnote or a figure interrupts is kept whole."""
    paragraphs: list[list[str]] = []
    unfinished: list[tuple[int, list[str]]] = []  # the places of such paragraphs' last lines
    paragraph, start, sizes = list[str](), 0, Counter[float]()
    for line in lines:
        sizes[round(line.size, 1)] += len(line.text)
    body = max(sizes, key=sizes.__getitem__, default=0)
    for stack in stacks_of(lines):
        right = max([line.right for line in stack])
        for number, line in enumerate(stack):
            place, resumed = start + number, None
            if number and _wraps(stack, number, paragraph[0], right):
                paragraph += (_gap(paragraph[-1], line.text), line.text)
                continue
            if place and not (number and _is_same_size(stack[number - 1], line)):
                if _is_unfinished(lines, place - 1):
                    unfinished = [(place - 1, paragraph), *unfinished[:2]]
                resumed = next((e for e in unfinished if _resumes(lines, e[0], place, body)), None)
            if resumed:
                unfinished = [each for each in unfinished if each is not resumed]
                paragraph = resumed[1]
                paragraph += (_gap(paragraph[-1], line.text), line.text)
            else:
                paragraphs.append(paragraph := [line.text])
        start += len(stack)
    return PARAGRAPH_BREAK.join(map("".join, paragraphs))


def _gap(line: str, following: str) -> str:
    last, first = line[-1], following[0]
    if last == HYPHEN or (last in "-‐–—/@" and line[-2:-1].strip() and first.isalnum()):
        return ""
    return "" if last >= WIDE_LETTERS[0] and re.match(_UNSPACED, last + first) else " "


def _wraps(stack: list[Piece], number: int, opening: str, right: float) -> bool:
    """Whether a line goes on from the one above it, in the paragraph that begins with `opening`."""
    above, line = stack[number - 1], stack[number]
    first, last = line.text[0], above.text[-1]
    if "row" in (above.role, line.role) or (first > "z" and _BULLET.match(first)):
        return False
    is_mid_sentence = last == HYPHEN or (first.islower() and last not in STOPS)
    if last == HYPHEN and above.size < line.size * (1 + _OTHER_SIZE):
        return True
    shortest = LONG_LINE if is_mid_sentence else _SHORTEST_WRAPPED
    if opening == above.text and above.role == "line" and width_of(opening) < shortest:
        return False
    is_item = None if first.islower() and line.text[1:3].isalpha() else _ITEM.match(line.text)
    if is_item:
        before = _ITEM.match(above.text if is_item.lastgroup == "label" else opening)
        if last in STOPS or (before and before.lastgroup == is_item.lastgroup):
            return False
    if not is_mid_sentence and ("\t" in line.text or _is_set_off(stack, number)):
        return False
    reach, needed = _BEFORE_CAPITAL if is_item or first.isupper() else _USUAL
    if above.right - above.left >= needed * (right - above.left):  # however wide the column is
        return True
    near = stack[max(number - 1 - reach, 0) : number + reach]
    if fills(above, line, max([each.right for each in near]), needed):
        return True
    # A narrow column may begin under a wider text, or end over one.
    for three in stack[number - 1 : number + 2], stack[max(number - 3, 0) : number]:
        widths = [each.right - each.left for each in three]
        if len(three) == 3 and min(widths) > _BEFORE_CAPITAL[1] * max(widths) and last not in STOPS:
            return not is_item and any(each.text[0].islower() for each in three[1:])
    return False


def _right_edge(lines: Sequence[Piece], place: int) -> float:
    """Return how far to the right the lines over or under the one at `place` reach."""
    line, near = lines[place], lines[max(place - 3, 0) : place + 4]
    return max([each.right for each in near if each.left <= line.right and line.left <= each.right])


def _is_same_size(line: Piece, other: Piece) -> bool:
    return abs(line.size - other.size) <= _SAME_SIZE * line.size


def _is_prose(line: Piece) -> bool:
    return width_of(line.text) >= (_SHORTEST_WRAPPED if line.role == "line" else _NARROW_COLUMN)


def _is_set_off(stack: list[Piece], number: int) -> bool:
    """Whether a line differs in size from the one above, or has more room over it than others."""
    above, line = stack[number - 1], stack[number]
    near = pairwise(stack[max(number - 2, 0) : number + 2])
    closest = min([(upper.y - lower.y) / max(upper.size, lower.size) for upper, lower in near])
    size = max(above.size, line.size)
    return (
        abs(above.size - line.size) > _HEADING * size
        or above.y - line.y > _WIDER_SPACING * max(closest, 1) * size
    )


def _is_unfinished(lines: Sequence[Piece], place: int) -> bool:
    """Whether a line is full, and ends in the middle of a sentence."""
    line = lines[place]
    if line.role == "row" or line.text[-1] in STOPS:
        return False
    return line.text[-1] == HYPHEN or (
        _is_prose(line) and fills(line, lines[place + 1], _right_edge(lines, place), _USUAL[1])
    )


def _resumes(lines: Sequence[Piece], end: int, place: int, body: float) -> bool:
    """Whether the line at `place` goes on from the unfinished one at `end`.

    Only tables and type smaller than the `body`'s, as in footnotes and captions, may part them.
    """
    last, line = lines[end], lines[place]
    if line.page > last.page + 1 or not _is_same_size(last, line) or line.role == "row":
        return False
    if "\t" in line.text or _BULLET.match(line.text) or _ITEM.match(line.text):
        return False
    is_mid_sentence = line.text[0].islower() and _is_prose(line)
    if not (line.page > last.page or (line.y > last.y and line.left > last.right)):
        return is_mid_sentence and place == end + 1
    between = [each for each in lines[end + 1 : place] if each.turn == last.turn]
    small = min(last.size, body) * (1 - _SAME_SIZE)
    return all(each.size < small or (is_mid_sentence and each.role == "row") for each in between)


def with_whole_words(text: str, is_typeset: bool) -> tuple[str, bool]:
    """Settle each hyphen at a line's end by the other words, and tell if one was guessed."""
    if HYPHEN not in text:
        return text, False
    unbroken = _BROKEN_WORD.sub("", text).casefold()
    words = set(re.findall(r"\w+", unbroken))
    compounds = set(re.findall(r"(?=\b(\w+)-(\w+))", unbroken))

    def known(start: str, end: str) -> str | None:
        """Return what stands between the two halves elsewhere in the text."""
        if not (start.isalpha() and end.isalpha()) or (end[0].isupper() and not start.isupper()):
            return "-"
        start, end = start.casefold(), end.casefold()
        return "-" if (start, end) in compounds else "" if start + end in words else None

    gaps = Counter(known(*parts) for parts in _BROKEN_WORD.findall(text))
    is_hyphenated = gaps[""] + is_typeset > gaps["-"] / 2

    def mended(parts: re.Match[str]) -> str:
        start, end = parts.groups()
        if (gap := known(start, end)) is None:
            are_words = {start.casefold(), end.casefold()} <= words and len(start + end) > 6
            gap = "" if is_hyphenated and not are_words and end.islower() else "-"
        return start + gap + end

    return _BROKEN_WORD.sub(mended, text).replace(HYPHEN, "-"), is_hyphenated and gaps[None] > 0
