"""Laying a project's sentences over another tool's text, however that was spaced and cut.

All offsets count characters, spaces aside.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np
from msgspec.structs import replace

from pal.annotation.records import Annotation, Relation
from pal.text.characters import Stream, characters, look_up
from pal.text.corpus import Array
from pal.text.forms import Respelling, forms_of
from pal.text.placed import Extent

_LONGEST_SOUGHT = 1_000  # characters, of a sentence that the other tool has cut differently
_NO_LAYERS = Annotation()


@dataclass(frozen=True)
class Tagging:
    text: str
    edges: list[int]  # where each sentence starts, and the last ends
    chunks: list[tuple[int, int, str]]  # in order, and not overlapping
    unseen: list[Extent]  # what the tool has not tagged
    whole: Annotation = _NO_LAYERS  # with its layers, in order of place

    @classmethod
    def of(
        cls,
        sentences: Iterable[Iterable[str]],
        spans: Iterable[tuple[int, int, str]],
        unseen: list[Extent],
        whole: Annotation = _NO_LAYERS,
    ) -> "Tagging":
        """Make a tagging. Of spans that overlap, the earlier stays, then longer, then by name."""
        texts = list(map(characters, sentences))
        chunks: list[tuple[int, int, str]] = []
        for start, end, type_ in sorted(spans, key=lambda span: (span[0], -span[1], span[2])):
            if start < end and (not chunks or start >= chunks[-1][1]):
                chunks.append((start, end, type_))
        edges = [0, *accumulate(map(len, texts))]
        in_order = tuple(sorted(whole.mentions, key=lambda mention: mention.extent))
        return cls("".join(texts), edges, chunks, sorted(unseen), replace(whole, mentions=in_order))

    def forms(self) -> Iterator["Tagging"]:
        """Yield this tagging, and the same on its text in Unicode's other forms."""
        yield self
        for text in forms_of(self.text)[1:]:
            respelling = Respelling(self.text, text)
            move, edges = respelling.extent, list(map(respelling.end, self.edges))
            chunks = [(*move((start, end)), type_) for start, end, type_ in self.chunks]
            moved = (
                replace(m, fragments=tuple(map(move, m.fragments))) for m in self.whole.mentions
            )
            whole = replace(self.whole, mentions=tuple(moved))
            yield Tagging(text, edges, chunks, list(map(move, self.unseen)), whole)

    def within(self, start: int, end: int) -> tuple[tuple[int, int, str], ...] | None:
        """Return a stretch's chunks, cut to it and counted from its start, or None if unseen."""
        place = bisect_left(self.unseen, (end,))
        if place and self.unseen[place - 1][1] > start:
            return None
        first = max(bisect_left(self.chunks, (start,)) - 1, 0)
        inside = self.chunks[first : bisect_left(self.chunks, (end,))]
        return tuple(
            (max(a, start) - start, min(b, end) - start, t) for a, b, t in inside if b > start
        )

    def annotation_within(self, start: int, end: int) -> Annotation:
        """Return the mentions and relations that lie in a stretch, counted from its start."""
        every = self.whole.mentions
        first, last = (bisect_left(every, at, key=lambda m: m.extent[0]) for at in (start, end))
        mentions = tuple(
            replace(mention, fragments=tuple((a - start, b - start) for a, b in mention.fragments))
            for mention in every[first:last]
            if mention.extent[1] <= end
        )
        ids = dict.fromkeys(mention.id for mention in mentions)
        relations = (relation for id_ in ids for relation in self._from_each.get(id_, ()))
        return Annotation(mentions, tuple(r for r in relations if ids.keys() >= set(r.ends)))

    @cached_property
    def _from_each(self) -> dict[str, list[Relation]]:
        relations: dict[str, list[Relation]] = {}
        for relation in (relation for relation in self.whole.relations if len(relation.ends) == 2):
            relations.setdefault(relation.ends[0], []).append(relation)
        return relations


def tile(tagging: Tagging, known: Array | None) -> list[tuple[int, int, int]]:
    """Return the start, end and hash of each `known` sentence found, or for None, of its own.

    From each start, its own sentence is taken if that is known, and else the longest that is.
    """
    stream, edges = Stream(tagging.text), np.unique(tagging.edges)
    hashes = stream.hashes(edges[:-1], edges[1:])
    stretches = zip(edges.tolist(), edges[1:].tolist(), hashes.tolist(), strict=False)
    if known is None:
        return list(stretches)
    pieces: list[tuple[int, int, int]] = []
    at = 0
    for (start, end, hash_), is_known in zip(stretches, look_up(hashes, known) >= 0, strict=True):
        at = max(at, start)
        if is_known and at == start:
            pieces.append((start, at := end, hash_))
        while at < end:
            ends = np.arange(at + 1, min(at + _LONGEST_SOUGHT, len(tagging.text)) + 1)
            candidates = stream.hashes(np.full(len(ends), at), ends)
            if not len(fits := np.flatnonzero(look_up(candidates, known) >= 0)):
                break
            pieces.append((at, at := int(ends[fits[-1]]), int(candidates[fits[-1]])))
    return pieces
