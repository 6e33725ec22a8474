"""Telling the line breaks that end a sentence from those that only wrap a paragraph."""

from collections.abc import Iterator
from itertools import groupby, pairwise

import regex

LIST_ITEM = regex.compile(r"\s*(?:[-–*•]|\(?\w{1,2}[.)]|\p{Lu}[\w /]{0,25}:)\s")
_STOP = regex.compile(r"\p{Sentence_Terminal}(?!\d)")

# How wide a paragraph must be, and how much of that a line must fill, to count as wrapped. Lower
# figures mend more text from proportional fonts, and join more headings and fields to what follows.
_WIDTH, _FILLED = 25, 0.6
_WIDTHS_BEFORE_CAPITAL, _FILLED_BEFORE_CAPITAL = range(32, 136), 0.9
# So many full lines with no stop are a list. Two are as likely to be a long title.
_LINES_IN_LIST = 3


def unwrap(text: str) -> Iterator[str]:
    """Yield the non-blank lines, with wrapped ones joined. Their only blanks are white space."""
    for filled, group in groupby(map(str.rstrip, _plain(text).split("\n")), bool):
        if filled:
            yield from _unwrap_paragraph(list(group))


def _plain(text: str) -> str:
    """Return the text with line feeds for line ends, and spaces for blanks that are no space."""
    text = text.lstrip("\ufeff").replace("\ufeff", " ").replace("\u200b", " ")
    for end in ("\r\n", "\r", "\v", "\x85", "\u2028", "\u2029"):
        if end[0] in text:
            text = text.replace(end, "\n")
    if "\f" in text:  # a page may end anywhere, so the empty lines at its foot mean nothing
        text = "".join(map(_without_foot, text.split("\f")))
    return text


def _without_foot(page: str) -> str:
    body = page.rstrip()
    return body + ("\n" if "\n" in page[len(body) :] else " ")


def _unwrap_paragraph(lines: list[str]) -> Iterator[str]:
    width, start = max(map(len, lines)), 0
    for number, (line, following) in enumerate(pairwise([*lines, ""]), 1):
        if following and _wraps(line, following, width):
            continue
        if number - start == 1:
            yield line
        elif number - start < _LINES_IN_LIST or any(map(_STOP.search, lines[start:number])):
            yield " ".join(lines[start:number])
        else:
            yield from lines[start:number]
        start = number


def _wraps(line: str, following: str, width: int) -> bool:
    """Whether a line is wrapped: nearly as long as can be, unlike a heading or a list item."""
    if following.lstrip()[0].isupper():
        if width not in _WIDTHS_BEFORE_CAPITAL:
            return False
        needed = _FILLED_BEFORE_CAPITAL
    elif width < _WIDTH:
        return False
    else:
        needed = _FILLED
    filled = (len(line) + 1 + len(following.split(maxsplit=1)[0])) / width
    return filled >= needed and not LIST_ITEM.match(following)
