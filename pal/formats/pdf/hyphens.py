"""Whether a hyphen at the end of a PDF's line belongs to its word."""

import re
from collections import Counter

from pal.formats.pdf.pieces import HYPHEN

_BROKEN_WORD = re.compile(rf"\b(\w+){HYPHEN}(\w+)")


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
