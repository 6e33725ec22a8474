"""One-hot features of a word: the word itself, and how it is spelt."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import repeat
from operator import itemgetter

import numpy as np
from scipy import sparse

from pal.learning.features.design import EDGE, Matrix
from pal.learning.features.vocabulary import Sealed, Vocabulary, numbered
from pal.text.corpus import Corpus, starts_of


class _Kinds(dict[int, str]):
    """A table for str.translate that fills itself: X, x and d for capitals, letters and digits."""

    def __missing__(self, code: int) -> str:
        c = chr(code)
        kind = "X" if c.isupper() else "x" if c.isalpha() else "d" if c.isdigit() else c
        return self.setdefault(code, kind)


_KINDS = _Kinds()
_REPEATS = re.compile(r"(.)\1+")


class _Forms:
    """The forms of some words that the keys are made from, each worked out once."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = words

    @cached_property
    def lower(self) -> list[str]:
        return list(map(str.lower, self.words))

    @cached_property
    def kinds(self) -> list[str]:
        return "\n".join(self.words).translate(_KINDS).split("\n")

    @cached_property
    def shapes(self) -> list[str]:
        short = {kinds: _REPEATS.sub(r"\1", kinds) for kinds in set(self.kinds)}
        return list(map(short.__getitem__, self.kinds))


def _cut(part: slice) -> Callable[[_Forms], Iterable[str]]:
    return lambda forms: map(itemgetter(part), forms.lower)


KEYS: dict[str, Callable[[_Forms], Iterable[str]]] = {
    "bias": lambda forms: repeat("", len(forms.words)),
    "word": lambda forms: forms.words,
    "lower": lambda forms: forms.lower,
    "shape": lambda forms: forms.shapes,
    "kinds": lambda forms: map(itemgetter(slice(6)), forms.kinds),
    **{f"prefix{n}": _cut(slice(n)) for n in range(1, 5)},
    **{f"suffix{n}": _cut(slice(-n, None)) for n in range(1, 5)},
}


def values_of(keys: Iterable[str], words: Sequence[str]) -> dict[str, list[str]]:
    """Return the values that each key takes among these words."""
    forms = _Forms(words)
    return {key: sorted(set(KEYS[key](forms))) for key in keys}


@dataclass(frozen=True, eq=False)
class OneHot:
    """For each key, a column for each of the values that it took in training."""

    values: dict[str, Vocabulary] = field(repr=False)  # each key's are numbered from 0
    scale: float = 1.0

    @classmethod
    def of(cls, values: dict[str, list[str]], scale: float = 1.0) -> "OneHot":
        return cls({key: numbered(of_key) for key, of_key in values.items()}, scale)

    @classmethod
    def fit(cls, keys: Iterable[str], words: Sequence[str], scale: float = 1.0) -> "OneHot":
        return cls.of(values_of(keys, words), scale)

    @property
    def width(self) -> int:
        return sum(map(len, self.values.values()))

    def describe(self, words: Sequence[str]) -> Matrix:
        forms = _Forms(words)
        columns = np.empty((len(words), len(self.values)), np.int32)
        for n, (key, known) in enumerate(self.values.items()):
            keyed = KEYS[key](forms)
            if isinstance(known, Sealed):  # many words share a value, and hashing it is slow
                keyed = list(keyed)
                known = {value: known.get(value, -1) for value in set(keyed)}
            numbers = map(known.get, keyed, repeat(-1))
            columns[:, n] = np.fromiter(numbers, np.int32, len(words))
        hits = columns >= 0
        columns += starts_of([len(vocabulary) for vocabulary in self.values.values()])[:-1].astype(
            np.int32
        )
        ends = np.concatenate([[0], np.cumsum(hits.sum(axis=1))])
        values = np.full(ends[-1], self.scale, np.float32)
        return sparse.csr_matrix((values, columns[hits], ends), (len(words), self.width))


def counted_vocabulary(corpus: Corpus, min_df: float, max_df: float) -> list[str]:
    """Return the words within the cut-offs, with their case. A float is a share of all tokens."""
    least, most = (n * len(corpus.ids) if isinstance(n, float) else n for n in (min_df, max_df))
    counts = zip(corpus.words, corpus.word_counts().tolist(), strict=True)
    return sorted(word for word, count in counts if least <= count <= most)


def with_edge(words: Iterable[str]) -> list[str]:
    return sorted({EDGE, *words})
