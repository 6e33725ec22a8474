"""Cutting raw text into sentences and tokens, without altering or moving a character.

Sentences come from sentencex, and tokens from Unicode's word boundaries (UAX #29), which keep 2.5,
t.ex and USA:s whole and give scripts without spaces a token for each character.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator
from itertools import pairwise

import regex
import sentencex

from pal import limits
from pal.text.placed import Extent, Placed

_TOKENS_IN_SENTENCE = 400  # text with no full stops is cut into pieces of this size

_BLANK = r"\s\x1c-\x1f\ufeff\u200b"
_RUN = regex.compile(rf"[^{_BLANK}]+")
_WORD = regex.compile(r"(?sw).+?(?:\b|\Z)")
_RATIO = regex.compile(r"\b\p{Ll}\p{L}{0,3}(?:/\p{L}{1,3}\d?\b)+")  # mg/kg, mmol/L, c/o
_POSSESSIVE = regex.compile(r"(?<=\p{L})['’]s\b")
_PARAGRAPH = regex.compile(r"(?m)^(?:[^\S\n]*+\S[^\n]*+\n?)+")
_LIST_ITEM = regex.compile(r"\s*(?:[-–*•]|\(?\w{1,2}[.)]|\p{Lu}[\w /]{0,25}:)\s")
# Short or dotted words whose full stop ends no sentence unless a capital follows.
_ABBREVIATION = regex.compile(r"(?<![\w.])(?:\p{L}{1,4}|(?:\p{L}{1,4}\.)+\p{L}+|approx)\.\s*$")
_CONTINUATION = regex.compile(r"\s*(?:\d|\p{Ll}+\b)")


def segment(text: str, language: str, keep: Collection[Extent] = ()) -> list[Placed]:
    """Tokens are cut at the ends of each extent in `keep`, and no sentence ends inside one."""
    cuts = sorted({edge for extent in keep for edge in extent})
    tokens: list[Extent] = []
    ends = set()
    for start, end in _sentences(text, language):
        first = len(tokens)
        tokens += _tokens(text, start, end, language, cuts)
        ends |= {*range(first, len(tokens), _TOKENS_IN_SENTENCE), len(tokens)}
    starts = [start for start, _ in tokens]
    for start, end in keep:
        ends -= set(range(bisect_left(starts, start) + 1, bisect_left(starts, end)))
    groups = (tuple(tokens[a:b]) for a, b in pairwise(sorted(ends)))
    return [Placed(tuple(text[a:b] for a, b in extents), extents) for extents in groups]


def split_at_spaces(text: str, keep: Collection[Extent] = ()) -> list[Placed]:
    """Each line as a sentence, cut at its spaces and at the ends of each extent."""
    cuts, placed = sorted({edge for extent in keep for edge in extent}), []
    for line in regex.finditer(r"[^\r\n]+", text):
        runs = (run.span() for run in _RUN.finditer(text, *line.span()))
        if extents := tuple(p for a, b in runs for p in pairwise([a, *_between(cuts, a, b), b])):
            placed.append(Placed(tuple(text[a:b] for a, b in extents), extents))
    return placed


def _between(cuts: list[int], start: int, end: int) -> list[int]:
    return cuts[bisect_right(cuts, start) : bisect_left(cuts, end)]


def _tokens(text: str, start: int, end: int, language: str, cuts: list[int]) -> Iterator[Extent]:
    runs = list(_RUN.finditer(text, start, end))
    for run in runs:
        word, (first, last) = run[0], run.span()
        edges = {0, len(word)}
        if not (word.isascii() and word.isalnum()):
            edges |= {match.end() for match in _WORD.finditer(word)}
            for ratio in _RATIO.finditer(word):
                edges -= set(range(ratio.start() + 1, ratio.end()))
            if language.startswith("en"):
                edges |= {match.start() for match in _POSSESSIVE.finditer(word)}
            if run is not runs[-1] and word.endswith(".") and word[-2:-1].isalpha():
                edges.discard(len(word) - 1)  # in mid-sentence, so it is an abbreviation's
        edges |= set(range(0, len(word), limits.CHARACTERS_IN_TOKEN))
        yield from pairwise(
            sorted({first + edge for edge in edges}.union(_between(cuts, first, last)))
        )


def _sentences(text: str, language: str) -> Iterator[Extent]:
    for line in regex.finditer(r"[^\n]+", _unwrap(text)):
        start = end = line.start()
        for sentence in filter(None, map(str.strip, sentencex.segment(language, line[0]))):
            at = line[0].find(sentence, end - line.start()) + line.start()
            before = text[max(start, at - 30) : at]
            if at > start and not (_ABBREVIATION.search(before) and _CONTINUATION.match(sentence)):
                yield start, at
                start = at
            end = max(end, at + len(sentence))
        yield start, line.end()


def _unwrap(text: str) -> str:
    """The same length of text, with a space for each line break that only wraps a paragraph."""

    def join(paragraph: regex.Match[str]) -> str:
        lines = paragraph[0].split("\n")
        width = max(len(line.rstrip()) for line in lines)
        breaks = [" " if _wraps(a.rstrip(), b, width) else "\n" for a, b in pairwise(lines)]
        return "".join(line + end for line, end in zip(lines, [*breaks, ""], strict=True))

    plain = regex.sub(r"[\r\v\f\x85\u2028\u2029]", "\n", text.replace("\r\n", " \n"))
    unwrapped: str = _PARAGRAPH.sub(join, plain.replace("\ufeff", " "))
    return unwrapped


def _wraps(line: str, following: str, width: int) -> bool:
    """A wrapped line is nearly as long as its paragraph allows, unlike a heading or a list item."""
    words = following.split()
    if not words or _LIST_ITEM.match(following):
        return False
    filled = (len(line) + 1 + len(words[0])) / max(width, 1)
    if not words[0][0].isupper():
        return width >= 25 and filled >= 0.6
    return 32 <= width <= 135 and filled >= 0.9
