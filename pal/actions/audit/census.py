"""Counting what `export --predictions` writes, without reading the documents."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pal.actions.export import set_aside
from pal.actions.repeats import Repeats
from pal.project import ids
from pal.project.contents import Contents
from pal.project.library import text_numbers
from pal.project.pool import among
from pal.project.register import LABELLED
from pal.text.corpus import Array, Corpus


@dataclass(frozen=True, eq=False)
class Census:
    contents: Contents

    @cached_property
    def repeats(self) -> Repeats:
        return Repeats(self.contents)

    @cached_property
    def _documents(self) -> Counter[str]:
        """How many have each text, by its key."""
        return Counter(key for _, key in self.contents.library.records)

    def times(self, id_: str) -> int:
        """How often a sentence is written."""
        return self._documents[ids.stem(id_)] if self.contents.library.has(id_) else 1

    @cached_property
    def _unlabelled(self) -> tuple[Array, Array]:
        contents, register = self.contents, self.contents.register
        rows = register.states != LABELLED
        times = np.array([self._documents[head.key] for _, head in contents.library.texts], int)
        aside = (r.tokens for r in set_aside(contents) if r.id not in contents.ledger.labelled)
        every = (
            register.fingerprints[rows].repeat(times[text_numbers(register.starts[rows])]),
            contents.pool.corpus.fingerprints[contents.pool.bare],
            Corpus.of(aside).fingerprints,
        )
        fingerprints, copies = np.unique(np.concatenate(every), return_counts=True)
        return fingerprints, copies

    @cached_property
    def unread(self) -> tuple[Array, Array]:
        """The fingerprints of what a model has to tag, in rising order, and the copies of each."""
        fingerprints, copies = self._unlabelled
        is_new = ~among(fingerprints, self.repeats.fingerprints)
        return fingerprints[is_new], copies[is_new]

    @cached_property
    def repeated(self) -> dict[int, int]:
        """The unread copies of each checked sentence that has any, by fingerprint."""
        fingerprints, copies = self._unlabelled
        is_known = among(fingerprints, self.repeats.fingerprints)
        return dict(zip(fingerprints[is_known].tolist(), copies[is_known].tolist(), strict=True))

    @cached_property
    def marked(self) -> Counter[str]:
        """By type, the chunks that people have marked and agree on, with their repeats."""
        contents, counts = self.contents, Counter[str]()
        for part in contents.all_labelled:
            for label, sentence in zip(part.judgements, part.sentences, strict=True):
                for span in sentence.spans:
                    counts[span.type] += self.times(label.id)
        for fingerprint, copies in self.repeated.items():
            for span in own.spans if (own := self.repeats.label(fingerprint)) else ():
                counts[contents.listed.spelt(span.type)] += copies
        return counts
