"""Finding where the tokens of a document's sentences stand in its text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from pal.formats.corpora import Entry
from pal.project import ids
from pal.project.documents import Document
from pal.project.events import Ref
from pal.text import segmentation
from pal.text.corpus import Array
from pal.text.placed import Extent, Placed, token_edges
from pal.text.sentences import Tokens

_LAST = 0xFFFF  # no character from here on is blank


def placed_in(
    document: Document,
    sentences: Iterable[tuple[Ref, Entry]],
    strays: set[str],
    lazily: bool = False,
) -> Iterator[Entry]:
    """Yield the entries, each with its tokens' places in the document's text.

    A labelled sentence that has no place goes to `strays`, to be exported apart. `lazily`, a token
    is placed only when it is asked for, which pays if few of them are.
    """
    positions, free = _positions(document.text or ""), 0
    for ref, entry in sentences:
        start, end = ids.stretch(ref.id)
        stretches = ref.stretches() if ref.edges or not lazily else None
        spans = entry.sentence.spans
        is_empty = stretches and any(stretches[a][0] >= stretches[b - 1][1] for a, b, _ in spans)
        if start < free or (positions and is_empty):
            strays.add(ref.id)  # two clones cut it differently, or a hand typed in a chunk
            continue
        free = end
        if positions:
            extents = (
                _LazyExtents(positions, ref.tokens, start)
                if stretches is None
                else tuple(_extent(positions, *stretch) for stretch in stretches)
            )
            entry = replace(entry, placed=Placed(ref.tokens, extents))
        yield entry


def _positions(text: str) -> Sequence[int]:
    """Return the offset of each counted character, as `segmentation.positions`, in an array."""
    codes = np.frombuffer(text.encode("utf-32-le"), np.uint32)
    return np.flatnonzero(_is_counted().take(codes, mode="clip")).data


@cache
def _is_counted() -> Array:
    is_counted = np.ones(_LAST + 1, bool)
    blanks = segmentation.RUN.sub("", "".join(map(chr, range(_LAST))))
    is_counted[list(map(ord, blanks))] = False
    return is_counted


def _extent(positions: Sequence[int], start: int, end: int) -> Extent:
    """Return a token's place in the text. One that was typed in by hand covers nothing."""
    if start < end:
        return positions[start], positions[end - 1] + 1
    at = positions[start] if start < len(positions) else positions[-1] + 1
    return at, at


class _LazyExtents(Sequence[Extent]):
    __slots__ = "_edges", "_positions", "_start", "_tokens"

    def __init__(self, positions: Sequence[int], tokens: Tokens, start: int) -> None:
        self._positions, self._tokens, self._start = positions, tokens, start
        self._edges: list[int] | None = None

    def __len__(self) -> int:
        return len(self._tokens)

    def __getitem__(self, number: int) -> Extent:  # type: ignore[override]
        edges = self._edges = self._edges or token_edges(self._tokens, self._start)
        number -= number < 0
        return self._positions[edges[number]], self._positions[edges[number + 1] - 1] + 1
