"""A PDF's running text, with the paragraphs made whole that figures, notes and pages interrupt."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from operator import add

from pal.formats.pdf.broken_words import gap_between
from pal.formats.pdf.paragraphs import (
    BRIM,
    INDENTED,
    SHORTEST_WRAPPED,
    USUAL,
    Paragraph,
    begins_item,
    fills,
    may_be_one,
    paragraphs_of,
)
from pal.formats.pdf.pieces import (
    BLANK_LINE,
    HYPHEN,
    SENTENCE_ENDS,
    STOPS,
    Piece,
    are_tagged_apart,
    are_tagged_together,
    extent_of,
    is_same_size,
    letters_by_size,
    width_of,
)
from pal.formats.sources import PARAGRAPH_BREAK

_NARROW_COLUMN, _LETTERS_IN_BODY = 10, 2_000  # letters
_MOST_PAGES, _MOST_WAITING = 8, 6  # of figures and tables within a sentence; of unfinished ones
_NEXT_LINE = 1.8  # times the size of the font
_SAME_WIDTH, _NARROWEST = 0.9, 0.4  # beside another paragraph, as shares
_CLOSED = re.compile(rf"[{STOPS}][\W\d¹²³⁰-₉]*$")
_FLOATS = "fig|tab|sch[eé]m|chart|box|abb|[cq]uadro|gr[aá]|рис|табл|图|表"
_CAPTION = re.compile(
    rf"(?=[^a-z])(?i:(?:suppl\w* )?(?:{_FLOATS}))"
    r"[^\W\d]{0,5}\.?\s?(?:[A-Z]?[0-9]+|[IVX]+)(?:[.:|](?![0-9]*\))|\s+[^\sa-z(]|$)"
)


def running_text(lines: Sequence[Piece]) -> str:
    """Join the wrapped lines. What interrupts a paragraph comes after it."""
    parts = list(paragraphs_of(lines))
    rests = _Flow(parts).rests() if parts[1:] else {}
    for number, rest in sorted(rests.items(), reverse=True):
        parts[number], parts[rest] = parts[number] + parts[rest], []
    return PARAGRAPH_BREAK.join(map(_text_of, filter(None, parts)))


def _text_of(lines: Paragraph) -> str:
    texts = [line.text for line in lines]
    return "".join(map(add, texts, map(gap_between, texts, texts[1:]))) + texts[-1]


class _Flow:
    """The parts of a document's paragraphs, each known by its number."""

    def __init__(self, parts: list[Paragraph]) -> None:
        self._parts, self._captions = parts, set[int]()
        for number, part in enumerate(parts):
            above = parts[number - 1]
            is_next = number - 1 in self._captions and _is_over(above[-1], part[0])
            is_next = is_next and (not _is_prose(above[0]) or is_same_size(above[-1], part[0]))
            if is_next or _CAPTION.match(part[0].text):
                self._captions.add(number)

    @cached_property
    def _body_size(self) -> float:
        """The size of the main text. An article may have more letters in smaller type."""
        sizes = letters_by_size(chain(*self._parts))
        enough = min(max(sizes.total() / 4, _LETTERS_IN_BODY), max(sizes.values()))
        return max(size for size, count in sizes.items() if count >= enough)

    def rests(self) -> dict[int, int]:
        """Return the part with which each goes on. Those in mid-sentence have the first choice."""
        rests: dict[int, int] = {}
        for is_mid_sentence in True, False:
            waiting = defaultdict[int, list[int]](list)  # by the size of their type
            for number, part in enumerate(self._parts):
                line, last = part[0], part[-1]
                if line.text[0].islower() == is_mid_sentence and self._may_be_rest(number):
                    ends = waiting[round(line.size)][: -_MOST_WAITING - 1 : -1]
                    for end in sorted(ends, key=self._captions.__contains__):
                        if end not in rests and self._resumes(end, number):
                            rests[end] = number
                            break
                if last.role != "row" and (last.tags or _is_prose(last) or part[1:]):
                    waiting[round(last.size)].append(number)
        return rests

    def _may_be_rest(self, number: int) -> bool:
        line = self._parts[number][0]
        is_apart = "\t" in line.text or line.text.startswith(("http", "doi:", "www."))
        return not (is_apart or line.role == "row" or _CAPTION.match(line.text))

    def _resumes(self, end: int, start: int) -> bool:
        """Whether the part at `start` goes on from that at `end`."""
        part, rest = self._parts[end], self._parts[start]
        last, line = part[-1], rest[0]
        is_overleaf = line.page > last.page or (line.y > last.y and line.left > last.right)
        is_lower, is_open = line.text[0].islower(), last.text[-1] not in SENTENCE_ENDS
        if not (is_overleaf or is_open) or line.page > last.page + _MOST_PAGES:
            return False
        if not is_same_size(last, line) or last.turn != line.turn:
            return False
        right = self._right_edge(end)
        if last.text[-1] != HYPHEN and not fills(last, line, right, USUAL):
            return False
        if start == end + 1 and is_overleaf and are_tagged_together(last, line):
            return True
        is_wrapped = _is_prose(last) or part[1:] or last.text[-1] == HYPHEN
        if not is_wrapped or begins_item(line, last, part[0]):
            return False
        between = range(end + 1, start)
        if are_tagged_apart(last, line):
            skips_tagged = not is_lower and any(self._parts[n][0].tags for n in between)
            if skips_tagged or not may_be_one(last, line):
                return False
        if not _may_follow(part, rest, is_next=not between):
            return False
        if _is_over(last, line):  # something else is drawn in between, such as a ruled line
            return is_lower and bool(part[1:]) and not line.is_walled
        if any(self._is_in_the_way(number, end, line) for number in between):
            return False
        has_figure = not self._captions.isdisjoint(between)
        if is_lower and (is_open or part[1:]):
            return is_overleaf or has_figure or last.text[-1] not in STOPS
        if not is_overleaf and not (has_figure and part[1:]):
            return False
        if not fills(last, line, last.left + line.right - line.left):  # as it is a heading
            return False
        if rest[1:] and abs(line.left - rest[1].left) > INDENTED * line.size:
            return False
        if line.page > last.page + 1 and not has_figure:
            return False
        return last.text[-1] not in STOPS or bool(part[1:] and fills(last, line, right, BRIM))

    def _right_edge(self, number: int) -> float:
        """Return how far to the right the lines over or under a part's last one reach."""
        line = self._parts[number][-1]
        near = [each for part in self._parts[max(number - 2, 0) : number + 1] for each in part[-4:]]
        near = near[-4:] + self._parts[number + 1][:3]
        alike = [each for each in near if each.page == line.page and is_same_size(each, line)]
        return max([line.right, *(each.right for each in alike if _overlap(each, line))])

    def _is_in_the_way(self, number: int, end: int, line: Piece) -> bool:
        """Whether a part is running text like that at `end`, or else a heading or an equation."""
        other, part = self._parts[number], self._parts[end]
        first, last = other[0], part[-1]
        is_smaller = first.size < 0.95 * min(last.size, self._body_size)
        if first.turn != last.turn or number in self._captions:
            return False
        if is_smaller:  # as a heading too may be
            return not (other[1:] or line.text[0].islower()) and _is_over(first, line)
        if _is_over(last, first, BLANK_LINE) or _is_over(other[-1], line):
            return not (line.text[0].islower() and first.role == "row" and first.is_walled)
        if first.role == "row" or not _is_prose(first):
            return False
        if not (line.text[0].islower() and part[1:]):  # a box in another font may still be there
            is_open = part[1:] and not _CLOSED.search(last.text)
            return not (is_open and other[1:] and not _share_font(part, other))
        is_alike = is_same_size(first, last) and _share_font(part, other)
        return is_alike and _is_as_wide(part, other) and bool(other[1:])


def _may_follow(part: Paragraph, rest: Paragraph, is_next: bool) -> bool:
    """Whether the rest is in the same font and about as wide, and so no label or heading."""
    line = rest[0]
    if not _share_font(part, rest):
        return False
    if is_next or not rest[1:]:
        is_long = _is_prose(line) and (is_next or _is_as_wide(part, rest))
        return is_long or bool(rest[1:]) or _CLOSED.search(line.text) is not None
    return _is_as_wide(part, rest, _NARROWEST)


def _share_font(part: Paragraph, later: Paragraph) -> bool:
    faces = {face for line in part[-2:] for face in line.faces}
    return not faces or any(face in faces for line in later[:2] for face in line.faces)


def _is_as_wide(part: Paragraph, other: Paragraph, least: float = _SAME_WIDTH) -> bool:
    narrower, wider = sorted(right - left for left, right in map(extent_of, (part, other)))
    return narrower >= least * wider


def _is_prose(line: Piece) -> bool:
    return width_of(line.text) >= (SHORTEST_WRAPPED if line.role == "line" else _NARROW_COLUMN)


def _overlap(line: Piece, other: Piece) -> bool:
    return line.left <= other.right and other.left <= line.right


def _is_over(above: Piece, line: Piece, most: float = _NEXT_LINE) -> bool:
    is_near = above.page == line.page and 0 < above.y - line.y < most * line.size
    return is_near and _overlap(above, line)
