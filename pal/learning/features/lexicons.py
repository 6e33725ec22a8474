"""Lists of terms for each type. A model learns from the labels how far to trust them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from unicodedata import normalize

import numpy as np
import regex

from pal.learning.features import marks
from pal.learning.features.design import Matrix
from pal.learning.features.vocabulary import Vocabulary
from pal.text.corpus import Corpus
from pal.text.sentences import Sentence

# Chinese, Japanese and Thai have no spaces, so each of their characters is a part of its own.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_PARTS = re.compile(rf"[^\W{_UNSPACED}]+|\S")
_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Cf}]")
_NO_WIDTH = re.compile("[\u200b\ufeff]")
_BARRIER = "\n"  # a key that no term has
_SENTENCES_IN_GLANCE = 2000


def _spaced(text: str) -> str:
    """Return a key that is the same however a term is capitalised, spaced or cut into tokens."""
    return "".join(f"{part} " for part in _PARTS.findall(text.casefold().replace("’", "'")))


_literal_key = lru_cache(maxsize=200_000)(_spaced)


@lru_cache(maxsize=200_000)
def _normal_key(text: str) -> str:
    """Return a key that also ignores a term's Unicode normal form and invisible characters."""
    if text.isascii():
        return text.lower() + " " if text.isalnum() else _spaced(text)
    # Parts are cut before signs are spelt out, so that ™ does not become the end of a word.
    parts = _spaced(normalize("NFD", _INVISIBLE.sub("", text)))
    return _spaced(normalize("NFKD", normalize("NFKD", parts).casefold()).replace("‐", "-"))


def _readings(terms: Sequence[str]) -> list[str]:
    """Add each term again with its zero-width spaces as spaces, since they may mean either."""
    return [*terms, *(_NO_WIDTH.sub(" ", term) for term in terms if _NO_WIDTH.search(term))]


def any_occurs(terms: Sequence[str], texts: Sequence[Corpus]) -> bool:
    """Whether a term matches somewhere. For most lists, a glance at the first sentences tells."""
    terms = _readings(terms)
    glances = [text.take(range(min(len(text), _SENTENCES_IN_GLANCE))) for text in texts]
    words = {_normal_key(word) for glance in glances for word in glance.words} - {""}
    if not words.isdisjoint(map(_normal_key, terms)):
        return True
    return any(_search(terms, corpus) for corpus in (*glances, *texts))


def _search(terms: Sequence[str], corpus: Corpus) -> bool:
    """Whether a term matches. Only sentences that have the rarest part of some term are read."""
    wanted = [parts for term in terms if (parts := _normal_key(term).split())]
    counts = dict.fromkeys(chain.from_iterable(wanted), 0)
    holders = {}  # the parts of each word that has one of these
    for number, (word, count) in enumerate(zip(corpus.words, corpus.word_counts(), strict=True)):
        if count and (parts := [part for part in _normal_key(word).split() if part in counts]):
            holders[number] = parts
            for part in parts:
                counts[part] += count
    possible = [parts for parts in wanted if all(map(counts.get, parts))]
    rarest = {min(parts, key=counts.__getitem__) for parts in possible}
    is_clue = np.zeros(len(corpus.words), bool)
    is_clue[[number for number, parts in holders.items() if not rarest.isdisjoint(parts)]] = True
    clues = np.flatnonzero(is_clue[corpus.ids])
    sentences = corpus.pick(np.unique(np.searchsorted(corpus.starts, clues, side="right") - 1))
    lexicons = Lexicons.of({"": list(map(" ".join, possible))})
    return any(any(lexicons.matches(block)) for block in sentences.blocks(100_000))


@dataclass(frozen=True, eq=False)
class Lexicons:
    types: tuple[str, ...]
    keys: Vocabulary = field(repr=False)  # of each term and each start of one: its row in `kinds`
    kinds: list[tuple[int, ...]]  # the numbers of a term's types; none for a mere start
    normalises: bool = True  # models of format 1 were trained without

    @classmethod
    def of(cls, terms: dict[str, list[str]], normalises: bool = True) -> "Lexicons":
        """Make lexicons from the terms of each type."""
        types: dict[str, tuple[int, ...]] = {}
        for number, of_type in enumerate(terms.values()):
            keys = (
                map(_normal_key, _readings(of_type)) if normalises else map(_literal_key, of_type)
            )
            for key in dict.fromkeys(filter(None, keys)):
                for space in re.finditer(" ", key):
                    types.setdefault(key[: space.end()], ())
                types[key] = (*types.get(key, ()), number)
        rows = {kind: row for row, kind in enumerate(sorted(set(types.values())))}
        numbers = {key: rows[kind] for key, kind in types.items()}
        return cls(tuple(terms), numbers, list(rows), normalises)

    @property
    def width(self) -> int:
        return marks.ROLES * len(self.types)

    def matches(self, corpus: Corpus) -> Iterator[marks.Mark]:
        """Start, end and type of each type's longest matches, counting through all tokens."""
        used = np.unique(corpus.ids).tolist()
        key_of, blank = (_normal_key, "") if self.normalises else (_literal_key, _BARRIER)
        keys = {number: key_of(corpus.words[number]) or blank for number in used}
        openers = [number for number in used if self.keys.get(keys[number], -1) >= 0]
        starts = np.flatnonzero(np.isin(corpus.ids, openers))
        limits = corpus.starts[np.searchsorted(corpus.starts, starts, side="right")]
        ids, free = corpus.ids.tolist(), [0] * len(self.types)
        for start, limit in zip(starts.tolist(), limits.tolist(), strict=True):
            key, longest = "", {}
            for last in range(start, limit):
                if not (more := keys[ids[last]]):
                    continue  # an invisible token within a term
                key += more
                if (row := self.keys.get(key, -1)) < 0:
                    break
                longest.update(dict.fromkeys(self.kinds[row], last + 1))
            for type_, end in longest.items():
                if start >= free[type_]:
                    free[type_] = end
                    yield start, end, type_

    def describe(self, corpus: Corpus) -> Matrix:
        return marks.as_features(self.matches(corpus), corpus, len(self.types))

    def tag(self, corpus: Corpus) -> Sequence[Sentence]:
        return marks.as_chunks(self.matches(corpus), corpus, self.types)
