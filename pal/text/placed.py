"""Where tokens stand in a text."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from pal.text.sentences import Span, Tokens

Extent = tuple[int, int]  # from a character up to, but not including, another

# BRAT cuts an .ann line in two at any of these, so a span that held one would be lost.
_LINE_ENDS = re.compile("[\v\f\x1c-\x1e\x85\u2028\u2029]")


@dataclass(frozen=True)
class Placed:
    """A sentence's tokens, and where each stands in a text."""

    tokens: Tokens
    extents: Sequence[Extent]

    @classmethod
    def in_line(cls, tokens: Tokens, start: int = 0) -> "Placed":
        """Place the tokens as `as_line` lays them out, from character `start` on."""
        extents = []
        for token in tokens:
            extents.append((start, start + len(token)))
            start += len(token) + 1
        return cls(tokens, tuple(extents))

    def extent(self, span: Span) -> Extent:
        return self.extents[span.start][0], self.extents[span.end - 1][1]


def token_edges(tokens: Tokens, start: int = 0) -> list[int]:
    """Return where each token begins and the last ends, counting characters less spaces."""
    if " " in "".join(tokens):
        return list(accumulate([len(token) - token.count(" ") for token in tokens], initial=start))
    return list(accumulate(map(len, tokens), initial=start))


def as_line(tokens: Tokens) -> str:
    """Return a sentence as annotation tools are given it."""
    return _LINE_ENDS.sub(" ", " ".join(tokens))


def counted_positions(placed: Iterable[Placed]) -> list[int]:
    """Return where each character of the tokens stands, less the spaces that a token may hold."""
    return [
        start + at
        for sentence in placed
        for token, (start, _) in zip(sentence.tokens, sentence.extents, strict=True)
        for at, character in enumerate(token)
        if character != " "
    ]


def tokens_at(edges: Sequence[int], extent: Extent) -> Extent:
    """Return the first token that a stretch touches and the one after the last, by their edges."""
    first = max(bisect_right(edges, extent[0]) - 1, 0)
    return first, min(bisect_left(edges, extent[1]), len(edges) - 1)


def phrase_at(tokens: Tokens, extent: Extent) -> str:
    """Return a stretch in words, with dots where it reaches beyond the tokens."""
    (start, end), text = extent, "".join(tokens).replace(" ", "")
    cuts = [max(start, 0), *(at for at in token_edges(tokens) if start < at < end), end]
    words = " ".join(filter(None, (text[a:b] for a, b in pairwise(cuts))))
    return f"{'… ' * (start < 0)}{words}{' …' * (end > len(text))}"
