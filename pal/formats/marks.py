"""Marks on characters, as annotation tools save them."""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from pal.errors import counted, error_list, quote
from pal.sentences import Span, Tokens

Extent = tuple[int, int]  # from a character up to, but not including, another

# BRAT cuts an .ann line in two at any of these, so a span that held one would be lost.
_LINE_ENDS = re.compile("[\v\f\x1c-\x1e\x85\u2028\u2029]")


@dataclass(frozen=True)
class Mark:
    where: str  # file, line and id, for messages
    type: str
    fragments: tuple[Extent, ...]
    text: str

    def __str__(self) -> str:
        return f"{self.where} ({self.type} {quote(self.text)})"

    def bridges(self, text: str) -> list[Extent]:
        """From each fragment to the next, where only white space parts them."""
        pairs = pairwise(sorted(self.fragments))
        return [(a, d) for (a, b), (c, d) in pairs if not text[b:c].strip()]


@dataclass(frozen=True)
class Placed:
    """A sentence's tokens, and where each stands in a text."""

    tokens: Tokens
    extents: tuple[Extent, ...]

    @classmethod
    def in_line(cls, tokens: Tokens, start: int = 0) -> "Placed":
        """As `as_line` lays the tokens out, from character `start` on."""
        extents = []
        for token in tokens:
            extents.append((start, start + len(token)))
            start += len(token) + 1
        return cls(tokens, tuple(extents))

    def extent(self, span: Span) -> Extent:
        return self.extents[span.start][0], self.extents[span.end - 1][1]


@dataclass
class Findings:
    """What stands in the way of an import, and what was changed to make it possible."""

    resolve: bool = False
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    resolvable: bool = False

    def conflict(self, problem: str, resolution: str) -> None:
        if self.resolve:
            self.notes.append(f"{problem}: {resolution}.")
        else:
            self.problems.append(f"{problem}.")
            self.resolvable = True

    def absorb(self, other: "Findings") -> None:
        self.problems += other.problems
        self.notes += other.notes
        self.resolvable |= other.resolvable

    def raise_problems(self, outcome: str) -> None:
        if self.problems:
            remedy = "Correct these and try again."
            if self.resolvable:
                remedy += " Or add --resolve, which settles each clash and lists what it changed."
            raise error_list(
                f"{outcome}: {counted(len(self.problems), 'problem')}.", self.problems, remedy
            )


@dataclass(frozen=True)
class Marked:
    """A text as an annotation tool gave it back."""

    source: Path
    name: str
    text: str
    marks: list[Mark]
    findings: Findings


def as_line(tokens: Tokens) -> str:
    """A sentence as annotation tools are given it."""
    return _LINE_ENDS.sub(" ", " ".join(tokens))
