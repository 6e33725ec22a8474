"""Lists of terms for each type. A model learns from the labels how far to trust them."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain
from unicodedata import normalize

import numpy as np
import regex
from scipy import sparse

from pal.learning.features.design import Matrix
from pal.text.corpus import Corpus
from pal.text.sentences import Sentence, Span

_SCALE = 1.5
_ROLES = 4  # a term's first, inner and last token, and a term of one token
# Chinese, Japanese and Thai have no spaces, so each of their characters is a part of its own.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_PARTS = re.compile(rf"[^\W{_UNSPACED}]+|\S")
_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Cf}]")
_NO_WIDTH = re.compile("[\u200b\ufeff]")
_BARRIER = "\n"  # a key that no term has
_SENTENCES_IN_GLANCE = 2000


def _spaced(text: str) -> str:
    """The same for a term however it is capitalised, spaced or cut into tokens."""
    return "".join(f"{part} " for part in _PARTS.findall(text.casefold().replace("’", "'")))


_literal_key = lru_cache(maxsize=200_000)(_spaced)


@lru_cache(maxsize=200_000)
def _normal_key(text: str) -> str:
    """The same, too, whatever the term's Unicode normal form and invisible characters."""
    if text.isascii():
        return text.lower() + " " if text.isalnum() else _spaced(text)
    # Parts are cut before signs are spelt out, so that ™ does not become the end of a word.
    parts = _spaced(normalize("NFD", _INVISIBLE.sub("", text)))
    return _spaced(normalize("NFKD", normalize("NFKD", parts).casefold()).replace("‐", "-"))


def _readings(terms: Sequence[str]) -> list[str]:
    """A space with no width may stand within a word or between two, so its term counts as both."""
    return [*terms, *(_NO_WIDTH.sub(" ", term) for term in terms if _NO_WIDTH.search(term))]


def any_occurs(terms: Sequence[str], texts: Sequence[Corpus]) -> bool:
    """Whether a term matches somewhere. For most lists, a glance at the first sentences tells."""
    terms = _readings(terms)
    glances = [own.take(range(min(len(own), _SENTENCES_IN_GLANCE))) for own in texts]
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
    lexicons = Lexicons({"": list(map(" ".join, possible))}, normalises=True)
    return any(any(lexicons.matches(block)) for block in sentences.blocks(100_000))


@dataclass(frozen=True, eq=False)
class Lexicons:
    terms: dict[str, list[str]]  # by type
    normalises: bool = False  # a saved model that lacks this field was trained without

    @property
    def _key(self) -> Callable[[str], str]:
        return _normal_key if self.normalises else _literal_key

    @property
    def width(self) -> int:
        return _ROLES * len(self.terms)

    @cached_property
    def _types(self) -> dict[str, list[int]]:
        """For each term its types, and for each start of a longer term an empty list."""
        types: dict[str, list[int]] = {}
        for number, terms in enumerate(self.terms.values()):
            readings = _readings(terms) if self.normalises else terms
            for key in set(map(self._key, readings)) - {""}:
                for space in re.finditer(" ", key):
                    types.setdefault(key[: space.end()], [])
                types.setdefault(key, []).append(number)
        return types

    def matches(self, corpus: Corpus) -> Iterator[tuple[int, int, int]]:
        """Start, end and type of each type's longest matches, counting through all tokens."""
        used = np.unique(corpus.ids).tolist()
        key_of, blank = self._key, "" if self.normalises else _BARRIER
        keys = {number: key_of(corpus.words[number]) or blank for number in used}
        starts = np.flatnonzero(np.isin(corpus.ids, [n for n in used if keys[n] in self._types]))
        limits = corpus.starts[np.searchsorted(corpus.starts, starts, side="right")]
        ids, free = corpus.ids.tolist(), [0] * len(self.terms)
        for start, limit in zip(starts.tolist(), limits.tolist(), strict=True):
            key, longest = "", {}
            for last in range(start, limit):
                if not (more := keys[ids[last]]):
                    continue  # an invisible token within a term
                key += more
                if key not in self._types:
                    break
                longest.update(dict.fromkeys(self._types[key], last + 1))
            for type_, end in longest.items():
                if start >= free[type_]:
                    free[type_] = end
                    yield start, end, type_

    def describe(self, corpus: Corpus) -> Matrix:
        tokens: list[int] = []
        columns: list[int] = []
        for start, end, type_ in self.matches(corpus):
            roles = [0, *[1] * (end - start - 2), 2] if end - start > 1 else [3]
            tokens += range(start, end)
            columns += [_ROLES * type_ + role for role in roles]
        values = np.full(len(tokens), _SCALE, np.float32)
        return sparse.csr_matrix((values, (tokens, columns)), (len(corpus.ids), self.width))

    def tag(self, corpus: Corpus) -> Sequence[Sentence]:
        """The terms as chunks. Of two that overlap, the earlier and then the longer is taken."""
        names, free = list(self.terms), 0
        spans: list[list[Span]] = [[] for _ in range(len(corpus))]
        for start, end, type_ in sorted(self.matches(corpus), key=lambda m: (m[0], -m[1])):
            if start >= free:
                number = int(np.searchsorted(corpus.starts, start, side="right")) - 1
                first, free = int(corpus.starts[number]), end
                spans[number].append(Span(start - first, end - first, names[type_]))
        return [Sentence(tokens, tuple(own)) for tokens, own in zip(corpus, spans, strict=True)]
