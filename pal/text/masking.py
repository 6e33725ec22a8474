"""Taking identifiers out of a text, and finding other mentions of them."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import regex

from pal.text.sentences import Sentence

Words = tuple[str, ...]

# In scripts that have no spaces, any character may begin a name.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"[{_UNSPACED}]|[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]+|\p{{N}}+", regex.V1)
_ACCENTS = regex.compile("[\u0300-\u036f]")
_SPACES = regex.compile(r"[ \t\xa0]*")
_LETTERS_IN_PART = 3  # a shorter word of a phrase says too little to be sought alone
_DIGITS_IN_PART = 4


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


@lru_cache(maxsize=100_000)
def _key(word: str) -> str:
    return str(_ACCENTS.sub("", unicodedata.normalize("NFKD", word))).casefold()


def words_of(text: str) -> Words:
    """Its runs of letters and of digits, whatever their case and accents."""
    return tuple(map(_key, _WORD.findall(text)))


def ordinary_words(labelled: Iterable[Sentence], types: Container[str]) -> set[str]:
    """Those that annotators have left unmarked more than once, and more often than marked."""
    every, marked = Counter[str](), Counter[str]()
    for sentence in labelled:
        every.update(words_of(" ".join(sentence.tokens)))
        for span in sentence.spans:
            if span.type in types:
                marked.update(words_of(sentence.phrase(span)))
    return {word for word, count in every.items() if count - marked[word] > max(marked[word], 1)}


class Mentions:
    """What has been masked in a document or group, to be found wherever else it stands."""

    def __init__(self, ordinary: Container[str]) -> None:
        self._ordinary = ordinary
        self._known: dict[Words, tuple[Ground, str]] = {}
        self._lengths: dict[str, set[int]] = defaultdict(set)  # of the phrases that a word begins

    def learn(self, text: str, masks: Iterable[Mask]) -> None:
        """An identifier is sought as a whole. Of it and of a suspect, so is each telling word."""
        for start, end, type_, ground in masks:
            words = words_of(text[start:end])
            is_plain = len(words) == 1 and ground != Ground.MARKED and words[0] in self._ordinary
            if ground != Ground.POSSIBLE and len("".join(words)) > 1 and not is_plain:
                self._add(words, Ground.LIKELY, type_)
            for word in filter(self._is_telling, words):
                self._add((word,), Ground.POSSIBLE, type_)

    def _is_telling(self, word: str) -> bool:
        least = _DIGITS_IN_PART if word.isdigit() else _LETTERS_IN_PART
        return len(word) >= least and word not in self._ordinary

    def _add(self, words: Words, ground: Ground, type_: str) -> None:
        if words not in self._known or ground < self._known[words][0]:
            self._known[words] = ground, type_
            self._lengths[words[0]].add(len(words))

    def find(self, text: str) -> Iterator[Mask]:
        matches = list(_WORD.finditer(text)) if self._known else []
        words = tuple(_key(match[0]) for match in matches)
        for first, word in enumerate(words):
            for length in self._lengths.get(word, ()):
                end = first + length
                if end <= len(words) and (known := self._known.get(words[first:end])):
                    yield Mask(matches[first].start(), matches[end - 1].end(), known[1], known[0])


def settle(text: str, masks: Sequence[Mask]) -> list[tuple[Mask, Words]]:
    """Masks that do not overlap, in order, which cover all that these do but blanks at their ends.

    Each comes with the words that it stands for. What is only possible joins a neighbour of its
    type, and adds nothing to that one's words.
    """

    def rank(mask: Mask) -> tuple[int, int]:
        return mask.ground, 0 if mask.ground == Ground.POSSIBLE else mask.start - mask.end

    ranked, owners = sorted(masks, key=rank), np.full(len(text), -1)
    for number in reversed(range(len(ranked))):
        owners[ranked[number].start : ranked[number].end] = number
    found: list[tuple[Mask, Words]] = []
    for start, end in pairwise(np.flatnonzero(np.diff(owners, prepend=-1, append=-1)).tolist()):
        if owners[start] < 0 or not (content := text[start:end].strip()):
            continue
        start = text.index(content, start)
        mask = ranked[owners[start]]._replace(start=start, end=start + len(content))
        words = words_of(content)
        if found and _belong_together(text, last := found[-1][0], mask):
            earlier = found.pop()[1]
            if last.ground <= mask.ground:
                words = earlier + words * (last.ground == mask.ground)
            mask = mask._replace(start=last.start, ground=min(last.ground, mask.ground))
        found.append((mask, words))
    return found


def _belong_together(text: str, one: Mask, other: Mask) -> bool:
    is_near = _SPACES.fullmatch(text, one.end, other.start)
    return one.type == other.type and Ground.POSSIBLE in (one.ground, other.ground) and is_near


class StandIns:
    """A number for each identifier of a group, in the order of their first mentions."""

    def __init__(self, settled: Iterable[tuple[Mask, Words]]) -> None:
        """`settled` are all the group's masks."""
        by_ground = sorted(settled, key=lambda pair: pair[0].ground)
        self._types = {words: mask.type for mask, words in reversed(by_ground)}
        self._numbers: dict[str, dict[Words, int]] = defaultdict(dict)

    def name(self, mask: Mask, words: Words) -> str:
        """Only a person can say that the same words are of two types."""
        type_ = mask.type if mask.ground == Ground.MARKED else self._types[words]
        numbers = self._numbers[type_]
        return f"{type_}-{numbers.setdefault(words, len(numbers) + 1)}"


def redacted(
    text: str, settled: Iterable[tuple[Mask, Words]], stand_ins: StandIns | None = None
) -> str:
    pieces, free = list[str](), 0
    for mask, words in settled:
        name = stand_ins.name(mask, words) if stand_ins else mask.type
        pieces += text[free : mask.start], f"[{name}]"
        free = mask.end
    return "".join([*pieces, text[free:]])
