"""Lists of terms for each type. A model learns from the labels how far to trust them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import sparse

from pal.learning.features.design import Matrix
from pal.text.corpus import Corpus
from pal.text.sentences import Sentence, Span

_SCALE = 1.5
_ROLES = 4  # a term's first, inner and last token, and a term of one token
# Chinese, Japanese and Thai have no spaces, so each of their characters is a part of its own.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_PARTS = re.compile(rf"[^\W{_UNSPACED}]+|\S")


@lru_cache(maxsize=200_000)
def _key(text: str) -> str:
    """The same for a term however it is capitalised, spaced or cut into tokens."""
    return "".join(f"{part} " for part in _PARTS.findall(text.casefold().replace("’", "'")))


@dataclass(frozen=True, eq=False)
class Lexicons:
    terms: dict[str, list[str]]  # by type

    @property
    def width(self) -> int:
        return _ROLES * len(self.terms)

    @cached_property
    def _types(self) -> dict[str, list[int]]:
        """For each term its types, and for each start of a longer term an empty list."""
        types: dict[str, list[int]] = {}
        for number, terms in enumerate(self.terms.values()):
            for key in set(map(_key, terms)):
                for space in re.finditer(" ", key):
                    types.setdefault(key[: space.end()], [])
                types.setdefault(key, []).append(number)
        return types

    def _matches(self, corpus: Corpus) -> Iterator[tuple[int, int, int]]:
        """Start, end and type of each type's longest matches, counting through all tokens."""
        used = np.unique(corpus.ids).tolist()
        keys = {number: _key(corpus.words[number]) or "\n" for number in used}
        starts = np.flatnonzero(np.isin(corpus.ids, [n for n in used if keys[n] in self._types]))
        limits = corpus.starts[np.searchsorted(corpus.starts, starts, side="right")]
        ids, free = corpus.ids.tolist(), [0] * len(self.terms)
        for start, limit in zip(starts.tolist(), limits.tolist(), strict=True):
            key, longest = "", {}
            for last in range(start, limit):
                key += keys[ids[last]]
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
        for start, end, type_ in self._matches(corpus):
            roles = [0, *[1] * (end - start - 2), 2] if end - start > 1 else [3]
            tokens += range(start, end)
            columns += [_ROLES * type_ + role for role in roles]
        values = np.full(len(tokens), _SCALE, np.float32)
        return sparse.csr_matrix((values, (tokens, columns)), (len(corpus.ids), self.width))

    def tag(self, corpus: Corpus) -> Sequence[Sentence]:
        """The terms as chunks. Of two that overlap, the earlier and then the longer is taken."""
        names, free = list(self.terms), 0
        spans: list[list[Span]] = [[] for _ in range(len(corpus))]
        for start, end, type_ in sorted(self._matches(corpus), key=lambda m: (m[0], -m[1])):
            if start >= free:
                number = int(np.searchsorted(corpus.starts, start, side="right")) - 1
                first, free = int(corpus.starts[number]), end
                spans[number].append(Span(start - first, end - first, names[type_]))
        return [Sentence(tokens, tuple(own)) for tokens, own in zip(corpus, spans, strict=True)]
