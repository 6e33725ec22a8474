"""Finding other mentions of what has been masked, also where they are broken, glued or misspelt.

The search is in a text's folded letters, so nothing that stands between them can hide a mention.
The rules below only say how long a match must be for it not to be chance.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

import regex

from pal.text.folding import FoldedText, Words, words_of
from pal.text.masking import Ground, Mask
from pal.text.sentences import Sentence
from pal.text.typos import TypoIndex

# The least size of a spelling, in letters, for it to be sought…
_ALONE = 3  # though it is only one word of a suspect; a word of an identifier may be shorter
_ALONE_AS_NUMBER = 4
_ACROSS_GAPS = 3  # where spaces or punctuation cut it up
_INSIDE_WORD = 4  # a shorter one must be glued to just an initial or a known word
_INSIDE_NUMBER = 6
_WITH_TYPO = 3
_WITH_TYPO_IN_LOWER_CASE = 4
_WITH_TYPO_IN_NUMBER = 7
_LOOSELY = 7  # where it is cut up, and also glued or misspelt

_DIGITS_IN_ID = 3  # an id that shares a shorter number with an identifier does so by chance
_OPENING = 2  # letters, by which spellings are filed. None is shorter.
# Any so many digits of an identifier are sought, as of a telephone number less its country code.
_DIGITS_IN_ROW = regex.compile(rf"\d{{{_LOOSELY}}}")
_IDEOGRAPH = regex.compile(r"\p{Han}")


class _Sought(NamedTuple):
    ground: Ground  # of a mention that is spelt just so
    type: str
    is_sure: bool  # it comes from an identifier, and not from a mere suspect


def ordinary_words(labelled: Iterable[Sentence], types: Container[str]) -> set[str]:
    """Return the words that were left unmarked more than once, and more often than marked."""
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
        self._sought: dict[str, _Sought] = {}  # by spelling: folded words, joined
        self._cuts: dict[str, set[int]] = defaultdict(set)  # where a spelling's words meet
        self._lengths: dict[str, set[int]] = defaultdict(set)  # of the spellings with an opening
        self._typos = TypoIndex()

    def learn(self, text: str, masks: Iterable[Mask]) -> None:
        """Note what to seek: each whole identifier, and its or a suspect's telling words."""
        for start, end, type_, ground in masks:
            self._learn_phrase(FoldedText(text[start:end]), type_, ground)

    def _learn_phrase(self, phrase: FoldedText, type_: str, ground: Ground) -> None:
        words, is_sure = tuple(phrase.words), ground != Ground.POSSIBLE
        is_plain = len(words) == 1 and ground != Ground.MARKED and words[0] in self._ordinary
        if is_sure and not is_plain:
            self._add(words, _Sought(Ground.LIKELY, type_, is_sure))
        as_part = _Sought(Ground.POSSIBLE, type_, is_sure)
        gaps = 0, *phrase.gaps(range(len(words))), len(phrase.letters)
        unbroken = (phrase.letters[left:right] for left, right in pairwise(gaps))
        for word in dict.fromkeys((*words, *unbroken)):
            if self._is_telling(word, is_sure):
                self._add((word,), as_part)
        if not is_sure:
            return
        if len(words) == 2 and all(word.isalpha() and word in self._ordinary for word in words):
            self._add(words[::-1], as_part, typos=False)  # "Young, Will" has no telling word
        for digits in _DIGITS_IN_ROW.findall(phrase.letters, overlapped=True):
            self._add((digits,), as_part, typos=False)

    def _is_telling(self, word: str, is_sure: bool) -> bool:
        least = _ALONE_AS_NUMBER if word.isdigit() else _OPENING if is_sure else _ALONE
        return len(word) >= least and word not in self._ordinary

    def _add(self, words: Words, sought: _Sought, typos: bool = True) -> None:
        if len(spelling := "".join(words)) < _OPENING:
            return
        earlier = self._sought.setdefault(spelling, sought)
        if (sought.ground, not sought.is_sure) < (earlier.ground, not earlier.is_sure):
            self._sought[spelling] = sought
        self._cuts[spelling].update(accumulate(map(len, words)))
        self._lengths[spelling[:_OPENING]].add(len(spelling))
        least = _WITH_TYPO if spelling.isalpha() else _WITH_TYPO_IN_NUMBER
        if typos and sought.is_sure and _size(spelling) >= least:
            self._typos.add(spelling)

    def find(self, text: str) -> Iterator[Mask]:
        """Yield masks for the mentions, on whole words, since `[NAME]ual` would spell out Ann."""
        folded = FoldedText(text if self._sought else "")
        for start, end, spelling in self._occurrences(folded.letters):
            words, sought = folded.words_at(start, end), self._sought[spelling]
            if (start, end) == (folded.edges[words.start], folded.edges[words.stop]):
                if _size(spelling) >= _ACROSS_GAPS or not self._is_cut(folded, start, spelling):
                    yield Mask(*folded.extent(words), sought.type, sought.ground)
            elif sought.is_sure and self._is_glued(folded, words, start, spelling):
                yield Mask(*folded.extent(words), sought.type, Ground.POSSIBLE)
        for start, end, spelling in self._typos.search(folded.letters, folded.edges):
            words = folded.words_at(start, end)
            if self._is_misspelt(folded, words, spelling):
                yield Mask(*folded.extent(words), self._sought[spelling].type, Ground.POSSIBLE)

    def may_be_in(self, id_: str) -> bool:
        """Whether an id has a mention, by looser rules, as a false alarm costs only a file's name.

        Here even two letters count at either end of a word, as in `patientli`.
        """
        mentions = (id_[mask.start : mask.end] for mask in self.find(id_))
        if any(len(mention) >= _DIGITS_IN_ID or not mention.isdigit() for mention in mentions):
            return True
        folded = FoldedText(id_)
        return any(
            spelling.isalpha()
            and len(words := folded.words_at(start, end)) == 1
            and not self._are_ordinary(folded, words)
            and (len(spelling) >= _ALONE or start in folded.edges or end in folded.edges)
            for start, end, spelling in self._occurrences(folded.letters)
        )

    def _occurrences(self, letters: str) -> Iterator[tuple[int, int, str]]:
        lengths, sought = self._lengths, self._sought
        for start in range(len(letters)):
            for length in lengths.get(letters[start : start + _OPENING], ()):
                if (spelling := letters[start : start + length]) in sought:
                    yield start, start + len(spelling), spelling

    def _is_cut(self, folded: FoldedText, start: int, spelling: str) -> bool:
        """Whether the text has a gap in this spelling where its source had none."""
        gaps = folded.gaps(folded.words_at(start, start + len(spelling)))
        return any(gap - start not in self._cuts[spelling] for gap in gaps)

    def _is_glued(self, folded: FoldedText, words: range, start: int, spelling: str) -> bool:
        """Whether a spelling that begins or ends within a word is more than chance there."""
        if self._are_ordinary(folded, words):
            return False
        if _size(spelling) < _LOOSELY and self._is_cut(folded, start, spelling):
            return False
        left = folded.edges[words.start]
        end = start + len(spelling)
        right = folded.edges[words.stop]
        if (left < start and spelling[0].isdigit()) or (end < right and spelling[-1].isdigit()):
            return len(spelling) >= _INSIDE_NUMBER
        if _size(spelling) >= _INSIDE_WORD:
            return True
        if left < start and end < right:
            return False
        rest = folded.letters[left:start] or folded.letters[end:right]
        return len(rest) < len(spelling) or rest in self._sought or rest in self._ordinary

    def _is_misspelt(self, folded: FoldedText, words: range, spelling: str) -> bool:
        """Whether words that are one typo from a spelling are more than chance."""
        if self._are_ordinary(folded, words):
            return False
        if _size(spelling) < _WITH_TYPO_IN_LOWER_CASE and not folded.is_capitalised(words[0]):
            return False
        start, end = folded.edges[words.start], folded.edges[words.stop]
        typed, gaps = folded.letters[start:end], list(folded.gaps(words))
        if (
            spelling in typed
            or (start + 1 in gaps and typed[1:] in spelling)
            or (end - 1 in gaps and typed[:-1] in spelling)
        ):
            return False  # the odd letter may be a neighbour, and the rest is found without it
        return _size(spelling) >= _LOOSELY or len(gaps) < len(self._cuts[spelling])

    def _are_ordinary(self, folded: FoldedText, words: range) -> bool:
        return all(folded.words[number] in self._ordinary for number in words)


def _size(spelling: str) -> int:
    """Count a spelling's letters, with a Chinese character as one and a half."""
    return len(spelling) + (0 if spelling.isascii() else len(_IDEOGRAPH.findall(spelling)) // 2)
