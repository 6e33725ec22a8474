"""From the printed lines of a PDF back to its paragraphs."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, takewhile

from pal.formats.pdf.pieces import (
    HYPHEN,
    SENTENCE_ENDS,
    STOPS,
    WIDE_LETTERS,
    Piece,
    are_tagged_apart,
    are_tagged_together,
    stacks_of,
    width_of,
)
from pal.formats.sources import PARAGRAPH_BREAK

# In letters, of which a Chinese one counts as two
_NARROW_COLUMN, LONG_LINE, _SHORTEST_WRAPPED, _LONGEST_ITEM = 10, 18, 30, 45
# How much of a column's width a wrapped line fills, with the next word. A capital may as well begin
# a heading or a field, and so needs more. Nearly all lines of a paragraph reach the brim.
_USUAL, _BEFORE_CAPITAL, _BRIM = 0.7, 0.88, 0.93
_NEAR, _AROUND, _FEWEST_FULL = 2, 10, 3  # lines
_LETTERS_IN_BODY = 2_000
_MOST_PAGES_BETWEEN = 3  # of figures and tables, within a sentence
_OTHER_SIZE, _HEADING, _SAME_SIZE, _WIDER_SPACING = 0.2, 0.12, 0.05, 1.2
# This takes long to compile, which is left until it is used. Korean has spaces.
_UNSPACED = rf"(?![\uac00-\ud7a3])[{WIDE_LETTERS}][\W{WIDE_LETTERS}]"
_BULLET = re.compile(r"[•‣⁃·■-◿☐-☒✓-➿\ufffd]")
# Each kind of beginning may also be that of a wrapped line, as in "5 / mm. The"
_ITEM = re.compile(
    r"(?:(?P<dash>[-–*]|o(?= [A-Z]))|(?P<number>\(?[0-9]{1,2}[.)])|(?P<letter>\(?(?:\w|[ivx]+)[.)])"
    r"|(?P<label>[^\W\da-z][\w /]{0,25}:))\s"
)


def fills(line: Piece, following: Piece, right: float, needed: float = _BEFORE_CAPITAL) -> bool:
    """Whether the next word would have had too little room on a line that may reach to `right`."""
    return _reach(line, following) - line.left >= needed * (right - line.left)


def _reach(line: Piece, following: Piece) -> float:
    """Return about where a line would end with the first word of the next."""
    text = following.text
    letters = 1 if text[0] >= WIDE_LETTERS[0] else len(text.partition(" ")[0])
    return line.right + (letters + 1) * (following.right - following.left) / len(text)


def running_text(lines: Sequence[Piece]) -> str:
    """Join the wrapped lines. A paragraph that a footnote or a figure interrupts is kept whole."""
    paragraphs: list[list[str]] = []
    # The latest of such paragraphs in each size of type, with the places of their last lines
    unfinished: dict[int, list[tuple[int, list[str]]]] = {}
    paragraph, start, body = list[str](), 0, _body_size(lines)
    for stack in stacks_of(lines):
        right = max([line.right for line in stack])
        for number, line in enumerate(stack):
            place, resumed = start + number, None
            if (number and _wraps(stack, number, paragraph[0], right)) or (
                place and not number and _goes_on_by_tags(lines, place)
            ):
                paragraph += (_gap(paragraph[-1], line.text), line.text)
                continue
            if place and not (number and _is_same_size(stack[number - 1], line)):
                if _is_unfinished(lines, place - 1):
                    latest = unfinished.setdefault(round(lines[place - 1].size), [])
                    latest[:] = (place - 1, paragraph), *latest[:2]
                waiting = unfinished.get(round(line.size), [])
                resumed = next((e for e in waiting if _resumes(lines, e[0], place, body)), None)
            if resumed:
                waiting.remove(resumed)
                paragraph = resumed[1]
                paragraph += (_gap(paragraph[-1], line.text), line.text)
            else:
                paragraphs.append(paragraph := [line.text])
        start += len(stack)
    return PARAGRAPH_BREAK.join(map("".join, paragraphs))


def _body_size(lines: Sequence[Piece]) -> float:
    """Return the size of the main text. An article may have more letters in smaller type."""
    sizes = Counter[float]()
    for line in lines:
        sizes[round(line.size, 1)] += len(line.text)
    enough = max(sizes.total() / 4, _LETTERS_IN_BODY)
    commonest = max(sizes, key=sizes.__getitem__, default=0)
    return max([commonest, *(size for size, count in sizes.items() if count > enough)])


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
    is_together = are_tagged_together(above, line)
    if is_together and line.role != "line" and line.tags[0].shares_text_node(above.tags[1]):
        return True
    is_mid_sentence = last == HYPHEN or (first.islower() and (is_together or last not in STOPS))
    if are_tagged_apart(above, line) and (
        not _may_be_one(above, line) or _is_set_off(stack, number)
    ):
        return False
    if is_together and is_mid_sentence and last not in STOPS and opening != above.text:
        return True
    if last == HYPHEN and above.size < line.size * (1 + _OTHER_SIZE):
        return True
    shortest = LONG_LINE if is_mid_sentence else _SHORTEST_WRAPPED
    is_short = opening == above.text and above.role == "line" and width_of(opening) < shortest
    if is_short and not (is_together and _is_at_brim(stack, number)):
        return False
    is_item = None if first.islower() and line.text[1:3].isalpha() else _ITEM.match(line.text)
    if is_item and not (is_together and _is_at_brim(stack, number)):
        before = _ITEM.match(above.text if is_item.lastgroup == "label" else opening)
        if last in STOPS or (before and before.lastgroup == is_item.lastgroup):
            return False
    if not is_mid_sentence and ("\t" in line.text or _is_set_off(stack, number)):
        return False
    needed = _BEFORE_CAPITAL if is_item or first.isupper() else _USUAL
    if above.right - above.left >= needed * (right - above.left):  # however wide the column is
        return True
    if width_of(above.text) > _LONGEST_ITEM:
        reach = _NEAR if needed == _USUAL else _AROUND // 2
        right = max([each.right for each in stack[max(number - 1 - reach, 0) : number + reach]])
    is_plain = is_together or not is_item
    return fills(above, line, right, needed) or (is_plain and _is_at_brim(stack, number))


def _is_at_brim(stack: list[Piece], number: int) -> bool:
    """Whether the line above is full, up to an edge at which most lines around it are wrapped.

    A narrow column may stand under or over a wider text. So may a list, whose lines are less even.
    """
    above, line = stack[number - 1 : number + 1]
    widest = above.left + (_reach(above, line) - above.left) / _BEFORE_CAPITAL
    before, after = (
        list(takewhile(lambda each: each.right <= widest, lines))
        for lines in (
            stack[max(number - _AROUND, 0) : number][::-1],
            stack[number : number + _AROUND],
        )
    )
    pairs = list(pairwise(column := before[::-1] + after))
    edge, drop = max([each.right for each in [above, *column]]), above.y - line.y
    if any(_WIDER_SPACING * (upper.y - lower.y) < drop for upper, lower in pairs):
        return False
    are_full = [
        fills(upper, lower, edge, _BRIM)
        for upper, lower in pairs
        if upper.y - lower.y < _WIDER_SPACING * drop and upper.text[-1] not in STOPS
    ]
    return bool(after) and sum(are_full) >= max(_FEWEST_FULL, 0.7 * len(are_full))


def _may_be_one(above: Piece, line: Piece) -> bool:
    """Whether two blocks may be one paragraph, as some programs tag every line or page apart."""
    if line.page > above.page and line.tags[0].opens_list:  # as Word tags the rest of an item
        return "LI" in above.tags[1].kinds
    is_mid_sentence = above.text[-1] == HYPHEN or (
        line.text[0].islower() and above.text[-1] not in STOPS
    )
    return is_mid_sentence and line.tags[0].is_in_paragraph and width_of(above.text) > _LONGEST_ITEM


def _goes_on_by_tags(lines: Sequence[Piece], place: int) -> bool:
    """Whether a line is tagged as the rest of a full one on an earlier page or column."""
    above, line = lines[place - 1], lines[place]
    if not (line.tags and are_tagged_together(above, line)) or "row" in (above.role, line.role):
        return False
    return _is_overleaf(above, line) and fills(above, line, _right_edge(lines, place - 1), _USUAL)


def _is_overleaf(last: Piece, line: Piece) -> bool:
    """Whether a line is on a later page than the last, or in a later column."""
    return line.page > last.page or (line.y > last.y and line.left > last.right)


def _right_edge(lines: Sequence[Piece], place: int) -> float:
    """Return how far to the right the lines over or under the one at `place` reach."""
    line, near = lines[place], lines[max(place - 3, 0) : place + 4]
    alike = [each for each in near if each.page == line.page and _is_same_size(each, line)]
    over = [each for each in alike if each.left <= line.right and line.left <= each.right]
    return max([each.right for each in [line, *over]])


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
    if line.role == "row" or line.text[-1] in SENTENCE_ENDS:
        return False
    return line.text[-1] == HYPHEN or (
        _is_prose(line) and fills(line, lines[place + 1], _right_edge(lines, place), _USUAL)
    )


def _resumes(lines: Sequence[Piece], end: int, place: int, body: float) -> bool:
    """Whether the line at `place` goes on from the unfinished one at `end`.

    Only tables and type smaller than the `body`'s, as in footnotes and captions, may part them. In
    mid-sentence, so may labels, and at a column's end all that is not running text of their size.
    """
    last, line = lines[end], lines[place]
    if not _is_same_size(last, line) or line.role == "row":
        return False
    if "\t" in line.text or _BULLET.match(line.text) or _ITEM.match(line.text):
        return False
    if are_tagged_apart(last, line) and not _may_be_one(last, line):
        return False
    is_mid_sentence = line.text[0].islower() and _is_prose(line)
    if line.page > last.page + (_MOST_PAGES_BETWEEN if is_mid_sentence else 0) + 1:
        return False
    is_overleaf = _is_overleaf(last, line)
    between = [each for each in lines[end + 1 : place] if each.turn == last.turn]
    small = min(last.size, body) * (1 - _SAME_SIZE)
    larger = [each for each in between if each.size >= small]
    if not is_mid_sentence:
        is_label = not _is_prose(line) and line.text[-1] not in STOPS
        return is_overleaf and not (last.text[-1] in STOPS or larger or is_label)
    if not is_overleaf and (last.text[-1] in STOPS or len(larger) == len(between) > 0):
        return False
    prose = [each for each in larger if each.role != "row" and _is_prose(each)]
    if is_overleaf and abs(last.size - body) <= _SAME_SIZE * body:
        return not any(_is_same_size(last, each) for each in prose)
    return not prose
