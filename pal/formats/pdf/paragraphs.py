"""Which of a PDF's printed lines are wrapped, and so go on from the one above."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile

from pal.formats.pdf.pieces import (
    HYPHEN,
    SENTENCE_ENDS,
    STOPS,
    WIDE_LETTERS,
    Piece,
    are_tagged_apart,
    are_tagged_together,
    is_same_size,
    stacks_of,
    width_of,
)

# In letters, of which a Chinese one counts as two
LONG_LINE, SHORTEST_WRAPPED, _LONGEST_ITEM = 18, 30, 45
# How much of a column's width a wrapped line fills, with the next word. A capital may as well begin
# a heading or a field, and so needs more. Nearly all lines of a paragraph reach the brim.
USUAL, _BEFORE_CAPITAL, BRIM = 0.7, 0.88, 0.93
_NEAR, _AROUND, _FEWEST_FULL, _TALLEST_HEADING = 2, 10, 3, 3  # lines
_OTHER_SIZE, _HEADING, _WIDER_SPACING, _FLUSH = 0.2, 0.12, 1.2, 0.35
INDENTED = 0.6  # times the size of the font
_BULLET = re.compile(r"[•‣⁃·■-◿☐-☒✓-➿\ufffd]")
# Each kind of beginning may also be that of a wrapped line, as in "5 / mm. The"
_ITEM = re.compile(
    r"(?:(?P<dash>[-–*]|o(?= [A-Z]))|\(?(?P<number>[0-9]{1,2})[.)]|\(?(?P<letter>\w|[ivx]+)[.)]"
    r"|(?P<label>[^\W\da-z][\w /]{0,25}:))\s"
)
_CAPITALS = re.compile(r"[0-9. ]*(?:[A-ZÀ-Þ]{2,} ){2,}[A-ZÀ-Þ]{2,}")
_ROMAN = "i ii iii iv v vi vii viii ix x xi xii "

Paragraph = list[Piece]


def paragraphs_of(lines: Sequence[Piece]) -> Iterator[Paragraph]:
    """Yield each run of wrapped lines that stand one under another."""
    for stack in stacks_of(lines):
        right, start = max([line.right for line in stack]), 0
        for number in range(1, len(stack)):
            if not _wraps(stack, number, start, right):
                yield stack[start:number]
                start = number
        yield stack[start:]


def fills(line: Piece, following: Piece, right: float, needed: float = _BEFORE_CAPITAL) -> bool:
    """Whether the next word would have had too little room on a line that may reach to `right`."""
    return _reach(line, following) - line.left >= needed * (right - line.left)


def _reach(line: Piece, following: Piece) -> float:
    """Return about where a line would end with the first word of the next."""
    text = following.text
    letters = 1 if text[0] >= WIDE_LETTERS[0] else len(text.partition(" ")[0])
    return line.right + (letters + 1) * (following.right - following.left) / len(text)


def begins_item(line: Piece, above: Piece, opening: Piece) -> bool:
    """Whether a line has a bullet, or is a list's first item, or the next after the `opening`."""
    if line.text[0] > "z" and _BULLET.match(line.text):
        return True
    if not (item := _ITEM.match(line.text)) or not (kind := item.lastgroup):
        return False
    mark, is_after_stop = item[kind].lower(), above.text[-1] in STOPS
    before = (_ITEM.match(opening.text) or {kind: None})[kind]
    if kind == "label":
        return bool(before) and (opening is above or is_after_stop)
    if kind == "dash":
        return bool(before) or is_after_stop
    if before and kind == "number":
        return int(mark) == int(before) + 1 or (is_after_stop and int(mark) == 1)
    if before and (ord(mark[0]) - ord(before.lower()[0]) == 1 or f"{before} {mark} " in _ROMAN):
        return True
    return is_after_stop and item[kind] in ("1", "a", "i")


def _wraps(stack: list[Piece], number: int, start: int, right: float) -> bool:
    """Whether a line goes on from the one above it, in the paragraph that begins at `start`."""
    above, line = stack[number - 1], stack[number]
    first, last, is_second = line.text[0], above.text[-1], number == start + 1
    if "row" in (above.role, line.role) or (first > "z" and _BULLET.match(first)):
        return False
    if above.y - line.y > 2 * line.size and not is_same_size(above, line):  # as under a caption
        return False
    is_together = bool(line.tags) and are_tagged_together(above, line)
    if is_together and line.role != "line" and line.tags[0].shares_text_node(above.tags[1]):
        return True
    is_mid_sentence = last == HYPHEN or (first.islower() and (is_together or last not in STOPS))
    is_apart = bool(line.tags) and are_tagged_apart(above, line)
    if is_apart and (not may_be_one(above, line) or _is_set_off(stack, number)):
        return False
    if is_together and is_mid_sentence and last not in STOPS and not is_second:
        return True
    if last == HYPHEN and above.size < line.size * (1 + _OTHER_SIZE) and "\t" not in line.text:
        return True
    shortest = LONG_LINE if is_mid_sentence else SHORTEST_WRAPPED
    is_short = is_second and above.role == "line" and width_of(above.text) < shortest
    is_item = None if first.islower() and line.text[1:3].isalpha() else _ITEM.match(line.text)
    if is_short or (is_item and begins_item(line, above, stack[start])):
        return is_together and _is_at_brim(stack, number) and not _is_set_off(stack, number)
    if not is_mid_sentence:
        is_closed = is_item or last in SENTENCE_ENDS
        is_shifted = not is_second and abs(line.left - above.left) > INDENTED * line.size
        is_new = (is_closed and is_shifted) or _is_indented(stack, number)
        if "\t" in line.text or (not is_together and (is_new or _is_heading(stack, start, number))):
            return False
        if _is_set_off(stack, number) and (
            is_closed or is_shifted or not _is_justified(stack, number)
        ):
            return False
    if is_item and last in STOPS and not is_together:
        return _is_at_brim(stack, number)
    needed = _BEFORE_CAPITAL if is_item or first.isupper() else USUAL
    if above.right - above.left >= needed * (right - above.left):  # however wide the column is
        return True
    if width_of(above.text) > _LONGEST_ITEM:
        reach = _NEAR if needed == USUAL else _AROUND // 2
        right = max([each.right for each in stack[max(number - 1 - reach, 0) : number + reach]])
    if fills(above, line, right, needed) or (last not in STOPS and _is_justified(stack, number)):
        return True
    return _is_at_brim(stack, number)


def _is_indented(stack: list[Piece], number: int) -> bool:
    """Whether a full line begins with a capital, to the right of those over and under it."""
    above, line, below = (*stack[number - 1 : number + 2], stack[number])[:3]
    is_in = min(line.left - above.left, line.left - below.left) > INDENTED * line.size
    is_full = line.right > max(above.right, below.right) - line.size
    is_hanging = any(each.text[0] in "[0123456789" for each in (above, below))
    is_new = above.text[-1] in STOPS or set(above.faces[1:]).isdisjoint(line.faces)
    return is_in and is_full and is_new and line.text[0].isupper() and not is_hanging


def _is_heading(stack: list[Piece], start: int, end: int) -> bool:
    """Whether a few lines are in capitals or a font of their own, and end short of the margin."""
    if end - start > _TALLEST_HEADING or (start and not _is_set_off(stack, start)):
        return False
    faces = [face for line in stack[start:end] for face in line.faces]
    others = [face for line in stack[end : end + 2] for face in line.faces][1:]
    is_other = bool(faces) and max(faces, key=faces.count) not in others and faces[-1] != others[-1]
    is_other |= (
        end == start + 1
        and bool(_CAPITALS.fullmatch(stack[start].text)) > stack[end].text.isupper()
    )
    is_other |= all(line.size > stack[end].size * 1.06 for line in stack[start:end])
    return is_other and stack[end - 1].text[-1] != "," and not _is_justified(stack, end)


def _is_justified(stack: list[Piece], number: int) -> bool:
    """Whether the line above is long, of this one's size, and ends just where two near it do."""
    above, line = stack[number - 1 : number + 1]
    near = stack[max(number - 4, 0) : number + 3]
    flush = [each for each in near if abs(each.right - above.right) < _FLUSH * above.size]
    is_long = width_of(above.text) > SHORTEST_WRAPPED and "\t" not in above.text
    return is_long and len(flush) >= _FEWEST_FULL and is_same_size(above, line)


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
        fills(upper, lower, edge, BRIM)
        for upper, lower in pairs
        if upper.y - lower.y < _WIDER_SPACING * drop and upper.text[-1] not in STOPS
    ]
    return bool(after) and sum(are_full) >= max(_FEWEST_FULL, 0.7 * len(are_full))


def may_be_one(above: Piece, line: Piece) -> bool:
    """Whether two blocks may be one paragraph, as some programs tag every line or page apart."""
    if line.page > above.page and line.tags[0].opens_list:  # as Word tags the rest of an item
        return "LI" in above.tags[1].kinds
    is_mid_sentence = above.text[-1] == HYPHEN or (
        line.text[0].islower() and above.text[-1] not in STOPS
    )
    return is_mid_sentence and line.tags[0].is_in_paragraph and width_of(above.text) > _LONGEST_ITEM


def _is_set_off(stack: list[Piece], number: int) -> bool:
    """Whether a line differs in size from the one above, or has more room over it than others."""
    above, line = stack[number - 1], stack[number]
    size = max(above.size, line.size)
    if abs(above.size - line.size) > _HEADING * size:
        return True
    near = pairwise(stack[max(number - 2, 0) : number + 2])
    drops = [
        (upper.y - lower.y) / lower.size for upper, lower in near if is_same_size(upper, lower)
    ]
    return above.y - line.y > _WIDER_SPACING * max(min(drops, default=1), 1) * size
