"""Sentences to be tagged, with what is known of the documents that they are from."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import repeat

import numpy as np

from pal.text.corpus import Array, Corpus, runs_of, starts_of

ShortForms = Mapping[str, str]  # the long form of each


@dataclass(frozen=True, eq=False)
class Passages:
    corpus: Corpus
    documents: Array  # a number for each sentence
    short_forms: Mapping[int, ShortForms] = field(default_factory=dict)  # by document

    @classmethod
    def of(
        cls, corpus: Corpus, keys: Iterable[Hashable], short_forms: Iterable[ShortForms] = ()
    ) -> "Passages":
        """Make passages from sentences, each with its document's key and short forms."""
        numbers: dict[Hashable, int] = {}
        documents = [numbers.setdefault(key, len(numbers)) for key in keys]
        pairs = zip(documents, short_forms or repeat({}), strict=False)
        return cls(corpus, np.array(documents, np.int64), {n: forms for n, forms in pairs if forms})

    @classmethod
    def apart(cls, corpus: Corpus) -> "Passages":
        """Return sentences that each stand alone."""
        return cls(corpus, np.arange(len(corpus)))

    def __len__(self) -> int:
        return len(self.corpus)

    def take(self, positions: Array | Sequence[int]) -> "Passages":
        documents = self.documents[np.asarray(positions, np.int64)]
        wanted = set(documents.tolist()) if self.short_forms else set()
        short_forms = {n: forms for n, forms in self.short_forms.items() if n in wanted}
        return Passages(self.corpus.take(positions), documents, short_forms)

    def parts(self, tokens: int, uncut: int = 0) -> list["Passages"]:
        """Return runs of about so many tokens. Only a document beyond that and `uncut` is cut."""
        if len(self.corpus.ids) <= tokens:
            return [self]
        stretches = starts_of(self.corpus.lengths)[:-1]
        is_first = np.diff(self.documents, prepend=-1) != 0
        within = stretches - np.maximum.accumulate(stretches * is_first)
        firsts = np.flatnonzero(is_first | (np.diff(within // max(tokens, uncut), prepend=0) > 0))
        firsts = np.append(firsts, len(self))
        runs = runs_of(self.corpus.starts[firsts], tokens)
        return [self.take(np.arange(firsts[a], firsts[b])) for a, b in runs]
