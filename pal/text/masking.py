"""Taking identifiers out of a text."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import regex

from pal.text.folding import Words, words_of

_SPACES = regex.compile(r"[ \t\xa0]*")


class Ground(IntEnum):
    """Why something is masked. Where masks overlap, the first of these gives the type."""

    MARKED = 0  # by a person
    LIKELY = 1  # a predicted chunk, or the words of an identifier over again
    POSSIBLE = 2


class Mask(NamedTuple):
    start: int  # in code points
    end: int
    type: str
    ground: Ground


def settle(text: str, masks: Sequence[Mask]) -> list[tuple[Mask, Words]]:
    """Return masks in order and apart, which cover all that these do but blanks at their ends.

    Each comes with the words that it stands for. What is only possible joins a neighbour of its
    type, and adds nothing to that one's words.
    """

    def rank(mask: Mask) -> tuple[int, int]:
        return mask.ground, 0 if mask.ground == Ground.POSSIBLE else mask.start - mask.end

    ranked, owners = sorted(masks, key=rank), np.full(len(text), -1)
    for number in reversed(range(len(ranked))):
        owners[ranked[number].start : ranked[number].end] = number
    settled: list[tuple[Mask, Words]] = []
    for start, end in pairwise(np.flatnonzero(np.diff(owners, prepend=-1, append=-1)).tolist()):
        if owners[start] < 0 or not (content := text[start:end].strip()):
            continue
        start = text.index(content, start)
        mask = ranked[owners[start]]._replace(start=start, end=start + len(content))
        words = words_of(content)
        if settled and _belong_together(text, last := settled[-1][0], mask):
            earlier = settled.pop()[1]
            if last.ground <= mask.ground:
                words = earlier + words * (last.ground == mask.ground)
            mask = mask._replace(start=last.start, ground=min(last.ground, mask.ground))
        settled.append((mask, words))
    return settled


def _belong_together(text: str, one: Mask, other: Mask) -> bool:
    is_near = _SPACES.fullmatch(text, one.end, other.start)
    return one.type == other.type and Ground.POSSIBLE in (one.ground, other.ground) and is_near


class StandIns:
    """A number for each identifier of a group, in the order of their first mentions."""

    def __init__(self, settled: Iterable[tuple[Mask, Words]]) -> None:
        """Find the best-grounded type of each identifier among all the group's masks."""
        by_ground = sorted(settled, key=lambda pair: pair[0].ground)
        self._types = {_identity(words): mask.type for mask, words in reversed(by_ground)}
        self._numbers: dict[str, dict[str, int]] = defaultdict(dict)

    def name(self, mask: Mask, words: Words) -> str:
        """Return a mask's stand-in. Only a person can say that the same words have two types."""
        identity = _identity(words)
        type_ = mask.type if mask.ground == Ground.MARKED else self._types[identity]
        numbers = self._numbers[type_]
        return f"{type_}-{numbers.setdefault(identity, len(numbers) + 1)}"


def _identity(words: Words) -> str:
    """Return a key by which a name is the same wherever it is broken, but 1/12 is not 11/2."""
    return "".join(f"{word} " if word.isdigit() else word for word in words)


def redacted(
    text: str, settled: Iterable[tuple[Mask, Words]], stand_ins: StandIns | None = None
) -> str:
    pieces, free = list[str](), 0
    for mask, words in settled:
        name = stand_ins.name(mask, words) if stand_ins else mask.type
        pieces += text[free : mask.start], f"[{name}]"
        free = mask.end
    return "".join([*pieces, text[free:]])
