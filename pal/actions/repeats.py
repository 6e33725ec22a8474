"""Unread sentences that are word for word one that somebody has checked."""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import pairwise

import numpy as np

from pal.formats.corpora import Entry
from pal.project.contents import Contents
from pal.project.events import Judgement
from pal.text.corpus import Array, Corpus
from pal.text.placed import Placed, counted_positions


class Repeats:
    """A copy counts as checked if it was read for every type, and is not in dispute."""

    def __init__(self, contents: Contents) -> None:
        self._listed = listed = contents.listed
        labels = [
            label
            for part in contents.all_labelled
            for label in part.judgements
            if label.id not in contents.disputes and not listed.unknown(label.types)
        ]
        self._copies: dict[int, list[Judgement]] = defaultdict(list)  # by fingerprint
        prints = Corpus.of(label.tokens for label in labels).fingerprints.tolist()
        for label, fingerprint in zip(labels, prints, strict=True):
            self._copies[fingerprint].append(label)
        # Where a mark has cut a token, the unread copies still have it whole.
        library = contents.library
        placed = [n for n, own in enumerate(labels) if library.has(own.id) and not own.edges]
        starts, ends = library.places(labels[n].id for n in placed)
        rows = np.searchsorted(library.ends, starts, "right")
        is_same = (library.starts[rows] == starts) & (library.ends[rows] == ends)
        for n, first, same in zip(
            placed, library.fingerprints[rows].tolist(), is_same, strict=True
        ):
            if same and first != prints[n]:
                self._copies[first].append(labels[n])
        self._chosen: dict[int, Judgement] = {}

    @property
    def fingerprints(self) -> Array:
        return np.fromiter(self._copies, np.uint64, len(self._copies))

    def label(self, fingerprint: int) -> Judgement | None:
        """If the copies are labelled in several ways: the commonest, or else the first."""
        if fingerprint not in self._chosen and (copies := self._copies.get(fingerprint)):
            marks = [own.as_marks(self._listed.respell(own.sentence).spans) for own in copies]
            self._chosen[fingerprint] = copies[marks.index(Counter(marks).most_common(1)[0][0])]
        return self._chosen.get(fingerprint)

    def onto(self, entry: Entry, fingerprint: int) -> Entry | None:
        """The entry with the labels of its checked copy, if it has one."""
        if not (label := self.label(fingerprint)):
            return None
        placed = entry.placed
        if placed and placed.tokens != label.tokens:
            at = counted_positions([placed])
            extents = ((at[start], at[end - 1] + 1) for start, end in pairwise(label.offsets()))
            placed = Placed(label.tokens, tuple(extents))
        return replace(
            entry,
            sentence=self._listed.respell(label.sentence),
            standing="predicted",
            placed=placed,
            confidences=[1.0] * len(label.spans),
            is_repeat=True,
        )

    def copies(self, fingerprint: int) -> list[Judgement]:
        return self._copies.get(fingerprint, [])
