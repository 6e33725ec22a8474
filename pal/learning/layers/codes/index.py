"""A vocabulary as arrays: its codes, by number, and their names, ready to be searched."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from hashlib import blake2b

import numpy as np
from msgspec import Struct

from pal.annotation.records import Link
from pal.formats.terminology import Terminology, link_of
from pal.learning.features.design import Matrix
from pal.learning.layers.codes.phrases import BUCKETS, Phrases, folded, incidence
from pal.learning.layers.codes.search import Names, rarities
from pal.learning.layers.codes.swaps import Swaps
from pal.text.corpus import Array, starts_of, word_hashes


class Strings(Struct, frozen=True, eq=False):
    utf8: Array
    starts: Array

    @classmethod
    def of(cls, strings: Iterable[str]) -> "Strings":
        encoded = [string.encode() for string in strings]
        return cls(np.frombuffer(b"".join(encoded), np.uint8), starts_of(list(map(len, encoded))))

    def __getitem__(self, number: int) -> str:
        return self.utf8[self.starts[number] : self.starts[number + 1]].tobytes().decode()


def _id_hashes(links: Iterable[Link]) -> Array:
    return word_hashes(link.id.casefold().encode(errors="replace") for link in links)


class CodeIndex(Struct, frozen=True, eq=False, dict=True):
    ids: Strings  # of each code, and then the other ids of all
    id_codes: Array  # the code that each id stands for
    id_hashes: Array  # of the ids less their sources, in rising order
    id_order: Array  # the id that each hash is of
    titles: Strings  # each code's preferred name
    names: Names  # of one code after the other, the preferred one first
    name_starts: Array
    swaps: Swaps

    @classmethod
    def of(cls, terminology: Terminology) -> "CodeIndex":
        entries, counts = terminology.values(), []

        def distinct_names() -> Iterator[str]:
            for entry in entries:
                names = dict.fromkeys(map(folded, entry.names))
                counts.append(len(names))
                yield from names

        phrases = Phrases.of(distinct_names())
        ids = [*terminology, *(id_ for entry in entries for id_ in entry.other_ids)]
        codes, hashes = np.arange(len(entries)), _id_hashes(map(link_of, ids))
        order = np.argsort(hashes, kind="stable")
        return cls(
            Strings.of(ids),
            np.append(codes, np.repeat(codes, [len(entry.other_ids) for entry in entries])),
            hashes[order],
            order,
            Strings.of(entry.names[0] for entry in entries),
            Names.of(phrases, rarities(phrases.gram_frequencies, len(phrases))),
            starts_of(counts),
            Swaps.of(phrases, starts_of(counts)),
        )

    def __len__(self) -> int:
        return len(self.name_starts) - 1

    def link(self, code: int, source: str = "") -> Link:
        """Return a code's link, with `source` if the vocabulary gives it none."""
        link = link_of(self.ids[code], self.titles[code])
        return link if link.source else Link(source, link.id, link.name)

    def as_listed(self, link: Link, source: str = "") -> Link:
        """Return a code under the vocabulary's id and name, if it has the code under any id."""
        return link if (number := self.number(link)) is None else self.link(number, source)

    def usual_source(self, labelled: Iterable[Link]) -> str:
        """Return what annotators write as the source of the codes that have none here."""
        sources: Counter[str] = Counter()
        for link, count in Counter(link for link in labelled if link.source).items():
            if (number := self.number(link)) is not None and not self.link(number).source:
                sources[link.source] += count
        return max(sources, key=sources.__getitem__, default="")

    def number(self, link: Link) -> int | None:
        """Return the code that a labelled link means, or None if the vocabulary lacks it.

        Sources are compared only if both sides have one. An id that then fits several codes
        means none, but a code's id goes before another's `other_ids`.
        """
        whole = Link(link.source, link.id.strip())
        for reading in dict.fromkeys([link_of(whole.id), whole]):
            if reading.source or not whole.source:
                (hash_,), source = _id_hashes([reading]), reading.source.casefold()
                first, end = (
                    self.id_hashes.searchsorted(hash_, side) for side in ("left", "right")
                )
                ranks: dict[tuple[bool, bool], set[int]] = {}
                for id_ in self.id_order[first:end].tolist():
                    listed = link_of(self.ids[id_]).source.casefold()
                    if listed == source or not (listed and source):
                        rank = listed != source, id_ >= len(self)
                        ranks.setdefault(rank, set()).add(int(self.id_codes[id_]))
                if ranks:
                    codes = ranks[min(ranks)]
                    return codes.pop() if len(codes) == 1 else None
        return None

    @cached_property
    def digest(self) -> str:
        """Return what a model knows its index by: the ids, in order, and the names' measures."""
        parts = self.ids.utf8, self.ids.starts, self.name_starts, self.names.phrases.words
        return blake2b(b"".join(part.tobytes() for part in parts), digest_size=8).hexdigest()

    @cached_property
    def name_codes(self) -> Array:
        return np.repeat(np.arange(len(self)), np.diff(self.name_starts))

    @cached_property
    def gram_weights(self) -> Array:
        return rarities(self.names.phrases.gram_frequencies, len(self.names.phrases))

    @cached_property
    def stem_sets(self) -> Matrix:
        """Return (codes, buckets), with a one where any name of a code has the stem."""
        phrases = self.names.phrases
        starts = phrases.word_starts[self.name_starts]
        return incidence(phrases.stems[phrases.words], starts, BUCKETS).sign()

    @cached_property
    def stem_weights(self) -> Array:
        return rarities(np.bincount(self.stem_sets.indices, minlength=BUCKETS), len(self))
