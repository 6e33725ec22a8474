"""Finding where sentences stand in their document once they are split, joined or respelt."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, groupby, pairwise
from operator import itemgetter
from typing import TypeVar

from pal.project import ids
from pal.project.events import Ref
from pal.project.library import Library
from pal.text.sentences import Tokens

R = TypeVar("R", bound=Ref)
_LEAST_SHARED = 0.7  # of a sentence's characters; unrelated sentences share under half
_LONGEST_COMPARED = 5_000  # characters, since comparing takes quadratic time

_Block = tuple[int, int, int]  # the start in the old text and in the new, and the length


def realign(library: Library, old: Sequence[Ref], new: Sequence[Tokens]) -> list[Ref | None]:
    """Return each new sentence as a stretch of the old ones, or None if it is other text."""
    old = [ref for ref in old if library.has(ref.id)]
    texts = {
        key: "".join(map(ids.characters, library.text(key).sentences()))
        for key in {ids.stem(ref.id) for ref in old}
    }
    originals = [texts[ids.stem(ref.id)][slice(*ids.stretch(ref.id))] for ref in old]
    before, after = "".join(originals), "".join(map(ids.characters, new))
    if before != after and max(len(before), len(after)) > _LONGEST_COMPARED:
        if len(old) == len(new) > 1:
            return [realign(library, [a], [b])[0] for a, b in zip(old, new, strict=True)]
        return [None] * len(new)
    mapping = _Mapping(old, originals, _shared(before, after))
    starts = accumulate((len(ids.characters(tokens)) for tokens in new), initial=0)
    return [mapping.place(tokens, start) for tokens, start in zip(new, starts, strict=False)]


def left_over(recut: Sequence[R], pieces: Iterable[Ref]) -> Iterator[tuple[R, Ref]]:
    """Yield the parts of recut sentences that no piece has. A lone token was only struck out."""
    places = ids.Places(piece.id for piece in pieces)
    for old in {ref.id: ref for ref in recut}.values():
        key, placed = ids.stem(old.id), zip(old.tokens, old.stretches(), strict=True)
        marked = [
            (bool(places.overlapping(ids.in_text(key, *at))), token, at) for token, at in placed
        ]
        for is_kept, run in groupby(marked, itemgetter(0)):
            _, tokens, stretches = zip(*run, strict=True)
            if not is_kept and len(tokens) > 1 and stretches[0][0] < stretches[-1][1]:
                ref = Ref(ids.in_text(key, stretches[0][0], stretches[-1][1]), tokens)
                yield old, ref if stretches == ref.stretches() else Ref(ref.id, tokens, stretches)


def _shared(before: str, after: str) -> list[_Block]:
    """Return the runs that both texts have, between empty ones at their starts and ends."""
    if before == after:
        blocks = [(0, 0, len(before))]
    else:
        matching = SequenceMatcher(None, before, after, autojunk=False).get_matching_blocks()
        blocks = [(a, b, size) for a, b, size in matching if size > 1]
    return [(0, 0, 0), *blocks, (len(before), len(after), 0)]


class _Mapping:
    """From offsets in the new sentences, laid end to end, to stretches of the old ones."""

    def __init__(self, old: Sequence[Ref], originals: list[str], blocks: list[_Block]) -> None:
        self.old = old
        self.blocks = blocks
        self.block_starts = [b for _, b, _ in blocks]
        self.starts = list(accumulate(map(len, originals), initial=0))
        self.edges = sorted(
            {
                start + edge - ids.stretch(ref.id)[0]
                for ref, start in zip(old, self.starts, strict=False)
                for stretch in ref.stretches()
                for edge in stretch
            }
        )

    def _boundary(self, at: int) -> tuple[int, int]:
        """Return where a token that ends here ends in the old text, and where the next one starts.

        Where the texts differ there is a choice, and the old tokens' edges are preferred.
        """
        a, b, size = self.blocks[max(bisect_left(self.block_starts, at) - 1, 0)]
        if at < b + size:
            return a + at - b, a + at - b
        low = a + size
        following = bisect_right(self.block_starts, at) - 1
        if self.block_starts[following] != at or following == 0:
            following += 1
        high, resumes, _ = self.blocks[following]
        edges = self.edges[bisect_left(self.edges, low) : bisect_right(self.edges, high)]
        if not edges:
            return (guess := min(low + at - b - size, high)), guess
        if b + size == at == resumes:
            return edges[0], edges[-1]
        guess = low + (high - low) * (at - b - size) // max(resumes - b - size, 1)
        return (edge := min(edges, key=lambda edge: abs(edge - guess))), edge

    def place(self, tokens: Tokens, start: int) -> Ref | None:
        cuts = list(accumulate((len(ids.characters([t])) for t in tokens), initial=start))
        first = max(bisect_right(self.block_starts, start) - 1, 0)
        nearby = self.blocks[first : bisect_left(self.block_starts, cuts[-1])]
        shared = sum(max(min(b + size, cuts[-1]) - max(b, start), 0) for _, b, size in nearby)
        if shared < _LEAST_SHARED * (cuts[-1] - start):
            return None
        bounds = list(map(self._boundary, cuts))
        stretches = [(a, max(a, b)) for (_, a), (b, _) in pairwise(bounds)]
        begin, end = stretches[0][0], stretches[-1][1]
        if shared < _LEAST_SHARED * (end - begin) or begin >= end:
            return None
        number = bisect_right(self.starts, begin) - 1
        covered = self.old[number : bisect_left(self.starts, end)]
        if not all(ids.adjoins(one.id, other.id) for one, other in pairwise(covered)):
            return None  # joined, but no neighbours in a document
        shift = ids.stretch(covered[0].id)[0] - self.starts[number]
        ref = Ref(ids.in_text(ids.stem(covered[0].id), begin + shift, end + shift), tokens)
        edges = tuple((a + shift, b + shift) for a, b in stretches)
        return ref if edges == ref.stretches() else Ref(ref.id, tokens, edges)
