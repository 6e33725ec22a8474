"""The mentions of many sentences as arrays, which is what every layer's learner reads."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pal.text.corpus import Array, Corpus
from pal.text.sentences import Span


@dataclass(frozen=True, eq=False)
class Mentions:
    """Mentions as arrays, in the order of their sentences, in which they may nest or overlap."""

    corpus: Corpus
    sentences: Array  # of each mention, as a position in the corpus
    starts: Array  # in tokens, from the start of the sentence
    ends: Array
    kinds: Array  # each mention's type, as a position in `types`
    types: tuple[str, ...]

    @classmethod
    def of(cls, corpus: Corpus, spans: Iterable[Sequence[Span]]) -> "Mentions":
        """Build the arrays from each sentence's spans, in their order."""
        types: dict[str, int] = {}
        rows = [
            (number, start, end, types.setdefault(type_, len(types)))
            for number, in_sentence in enumerate(spans)
            for start, end, type_ in in_sentence
        ]
        sentences, starts, ends, kinds = np.array(rows, np.int64).reshape(-1, 4).T
        return cls(corpus, sentences, starts, ends, kinds, tuple(types))

    def __len__(self) -> int:
        return len(self.sentences)

    @cached_property
    def firsts(self) -> Array:
        """The number of each sentence's first mention, and then how many there are in all."""
        return np.searchsorted(self.sentences, np.arange(len(self.corpus) + 1))

    def is_of(self, types: Iterable[str]) -> Array:
        wanted = set(types)
        is_wanted: Array = np.array([type_ in wanted for type_ in self.types], bool)[self.kinds]
        return is_wanted

    def pick(self, chosen: Array) -> "Mentions":
        """Return some of them, by a mask or by rising numbers, in the same corpus."""
        columns = self.sentences, self.starts, self.ends, self.kinds
        sentences, starts, ends, kinds = (column[chosen] for column in columns)
        return Mentions(self.corpus, sentences, starts, ends, kinds, self.types)

    def is_among(self, others: "Mentions") -> Array:
        """Whether each mention has the place and type of one of the others, in the same corpus."""
        types = list(dict.fromkeys(self.types + others.types))
        longest = int(self.corpus.lengths.max(initial=0)) + 1

        def keys(mentions: Mentions) -> Array:
            kinds = np.array([types.index(t) for t in mentions.types], np.int64)[mentions.kinds]
            firsts = self.corpus.starts[mentions.sentences] + mentions.starts
            numbers: Array = (firsts * longest + mentions.ends) * len(types) + kinds
            return numbers

        return np.isin(keys(self), keys(others))
