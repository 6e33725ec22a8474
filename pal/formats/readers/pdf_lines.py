"""From the printed lines of a PDF, which has no paragraphs, back to running text."""

import re
from collections import Counter
from collections.abc import Sequence

from pal.formats.readers.prose import PARAGRAPH_BREAK
from pal.text.segmentation.lines import LIST_ITEM

HYPHEN = "\ufffe"  # PDFium gives this for a hyphen and the line break after it
_BROKEN_WORD = re.compile(rf"\b(\w+){HYPHEN}(\w+)")
_NUMBER = re.compile(r"[0-9]+")
_PAGE_NUMBER = re.compile(
    r"(?i)\W*(?:p|page|p[aá]gina|sida|seite)?\W*[0-9]{1,4}(?:\W+\w{0,4}\W*[0-9]{1,4})?\W*"
)
_WIDE = re.compile("[\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe4f\uff01-\uff60]")
_SHORTEST_WRAPPED = 30  # letters, of which a Chinese one counts as two
# How many lines on each side show the column's width, and how much of it a wrapped line fills.
# A capital may as well begin a heading or a field, and so needs more evidence.
_USUAL, _BEFORE_CAPITAL = (2, 0.7), (5, 0.85)


def running_text(pages: Sequence[list[str]]) -> str:
    """Return the text, and after it the headers and footers that stand between its pages."""
    kept = list(filter(None, pages))
    margins = []
    for edge, inner in ((0, slice(1, None)), (-1, slice(None, -1))):
        times = Counter(_NUMBER.sub("#", lines[edge]) for lines in kept)
        for lines in (lines for lines in kept[inner] if len(lines) > 1):
            is_repeated = times[_NUMBER.sub("#", lines[edge])] > max(len(kept) / 2, 1)
            if is_repeated or _PAGE_NUMBER.fullmatch(lines[edge]):
                margins.append(lines.pop(edge))
    return PARAGRAPH_BREAK.join([_joined([line for lines in kept for line in lines]), *margins])


def _joined(lines: list[str]) -> str:
    """Join the wrapped lines, judging each by its neighbours, since fonts and columns vary."""
    widths = list(map(width_of, lines))
    pieces = lines[:1]
    for number, line in enumerate(lines[1:], 1):
        pieces += [_gap(lines[number - 1], line, widths, number - 1), line]
    return _with_whole_words("".join(pieces))


def width_of(text: str) -> int:
    return len(text) if text.isascii() else len(text) + len(_WIDE.findall(text))


def _gap(line: str, following: str, widths: list[int], place: int) -> str:
    first, last = following[0], line[-1]
    if "\t" in following:  # a table's row
        return PARAGRAPH_BREAK
    if last == HYPHEN or (last in "-–" and (line[-2:-1] + first).isdecimal()):
        return ""
    if widths[place] < _SHORTEST_WRAPPED or LIST_ITEM.match(following):
        return PARAGRAPH_BREAK
    reach, needed = _BEFORE_CAPITAL if first.isupper() else _USUAL
    is_wide = first > "z" and _WIDE.match(first)
    room = (widths[place] + 1 + (1 if is_wide else len(following.partition(" ")[0]))) / needed
    if room < max(widths[max(place - reach, 0) : place + reach + 1]):
        below = widths[place : place + 3]  # a narrow column may begin under a wider text
        if not (first.islower() and below[2:] and min(below) > _BEFORE_CAPITAL[1] * max(below)):
            return PARAGRAPH_BREAK
    return "" if is_wide and _WIDE.match(last) else " "


def _with_whole_words(text: str) -> str:
    """A hyphen at a line's end stays, unless the text has the word without it elsewhere."""
    if HYPHEN not in text:
        return text
    words = set(re.findall(r"\w+", text.casefold()))

    def mended(parts: re.Match[str]) -> str:
        whole = parts[1] + parts[2]
        return whole if whole.casefold() in words else parts[0]

    return _BROKEN_WORD.sub(mended, text).replace(HYPHEN, "-")
