"""Turning marks on characters into chunks on tokens, without moving or losing any.

A mark cuts the token that it ends in, and joins the sentences that it crosses. Where marks clash,
the outermost of the listed types become chunks. The others are kept beside them, as extras.

Offsets here count the characters of the tokens, less any spaces, through the whole text.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain, pairwise

from pal.errors import quote
from pal.formats.standoff.marks import Findings, Mark
from pal.text.characters import characters
from pal.text.details import Extra, Piece, Relation
from pal.text.forms import composed
from pal.text.placed import Extent
from pal.text.sentences import Sentence, Span, Tokens

_LONGEST_UNLISTED = 1_000  # characters; a longer span is a section or the like, and joins nothing


@dataclass(frozen=True)
class Grid:
    """A text's sentences, and how far marks may change them."""

    text: str
    sentences: Sequence[Tokens]
    positions: Sequence[int]  # in the text, of each character that an offset counts
    whole: Container[int] = ()  # sentences whose tokens the user supplied, which are never cut
    apart: Container[int] = ()  # sentences that do not follow the one before in any document
    is_original: bool = True  # the text is a document's own, so its blanks mean something

    def offsets(self, extent: Extent) -> Extent:
        return bisect_left(self.positions, extent[0]), bisect_left(self.positions, extent[1])


@dataclass
class Aligned:
    sentences: list[Sentence] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)  # the offset of each, and of the end
    origins: list[int] = field(default_factory=list)  # the grid's sentence that each begins in
    extras: list[Extra] = field(default_factory=list)

    def overlapping(self, start: int, end: int) -> range:
        """The sentences that share a character with a stretch."""
        first = bisect_right(self.starts, start) - 1
        return range(first, bisect_left(self.starts, end) if start < end else first)


def align(
    grid: Grid,
    marks: Sequence[Mark],
    findings: Findings,
    types: Collection[str] = (),
    relations: Iterable[Relation] = (),
    breaks: Iterable[Extent] = (),
    unchecked: Iterable[Extent] = (),
) -> Aligned:
    """With no `types`, all count as listed.

    A sentence ends at each edge of the `breaks`, and no mark in an `unchecked` stretch is a chunk.
    """
    starts = list(accumulate((_width(tokens) for tokens in grid.sentences), initial=0))
    runs = [list(_runs(grid, starts, mark, findings)) for mark in marks]
    taken = bytearray(starts[-1])
    for start, end in map(grid.offsets, unchecked):
        taken[start:end] = b"\1" * (end - start)
    unread = bytes(taken)
    chosen = _outermost(grid, marks, runs, {type_.casefold() for type_ in types}, taken)
    chunks = sorted((*run, marks[number].type) for number in chosen for run in runs[number])
    edges = {edge for extent in breaks for edge in grid.offsets(extent)}
    result = _recut(grid, starts, chunks, edges)
    related = {id_ for relation in relations for _, id_ in relation.arguments}
    copies = Counter((mark.type, *own) for mark, own in zip(marks, runs, strict=True))
    for number, (mark, own) in enumerate(zip(marks, runs, strict=True)):
        if not own and not (grid.is_original and mark.fragments):
            findings.conflict(f"{mark} covers no token", "left out")
            continue
        as_chunks = tuple(_piece(result, *run) for run in own)
        pieces = tuple(_pieces(grid, result, mark)) if grid.is_original else as_chunks
        is_plain = pieces == as_chunks and len(own) == 1 and copies[(mark.type, *own)] == 1
        if number not in chosen or not is_plain or mark.details or mark.id in related:
            learnt = as_chunks if number in chosen else ()
            id_ = mark.id or f"span{number}"
            is_draft = bool(own) and all(unread.find(0, *run) < 0 for run in own)
            result.extras.append(Extra(id_, mark.type, pieces, learnt, mark.details, is_draft))
    return result


def _width(tokens: Iterable[str]) -> int:
    joined = "".join(tokens)
    return len(joined) - joined.count(" ")


def _edges(tokens: Tokens, start: int) -> list[int]:
    return list(accumulate((len(token) - token.count(" ") for token in tokens), initial=start))


def _runs(grid: Grid, starts: list[int], mark: Mark, findings: Findings) -> Iterator[Extent]:
    """The stretches that would be the mark's chunks."""

    def phrase(start: int, end: int) -> str:
        return quote(grid.text[grid.positions[start] : grid.positions[end - 1] + 1])

    def outwards(offset: int, number: int, side: int) -> int:
        if number not in grid.whole:
            return offset
        edges = _edges(grid.sentences[number], starts[number])
        return edges[bisect_right(edges, offset) - 1 if side < 0 else bisect_left(edges, offset)]

    runs: list[Extent] = []
    for start, end in sorted(map(grid.offsets, mark.fragments)):
        if start >= end:
            continue
        first, last = bisect_right(starts, start) - 1, bisect_left(starts, end) - 1
        if (run := (outwards(start, first, -1), outwards(end, last, 1))) != (start, end):
            findings.notes.append(f"{mark} covers part of a token: widened to {phrase(*run)}.")
        if runs and run[0] <= runs[-1][1]:
            run = runs[-1][0], max(run[1], runs.pop()[1])
        runs.append(run)
    for start, end in runs:
        crossed = range(bisect_right(starts, start), bisect_left(starts, end))
        parts = list(pairwise([start, *(starts[n] for n in crossed if n in grid.apart), end]))
        if len(parts) > 1:
            phrases = " and ".join(phrase(*part) for part in parts)
            findings.notes.append(f"{mark} crosses a line break: split into {phrases}.")
        yield from parts


def _outermost(
    grid: Grid, marks: Sequence[Mark], runs: list[list[Extent]], listed: set[str], taken: bytearray
) -> set[int]:
    """Choose listed types first, then unbroken spans, the longest, the earliest, and by name.

    Neither the order of the marks nor the text's Unicode form decides anything.
    """
    text = characters(chain.from_iterable(grid.sentences)) if marks else ""

    def rank(number: int) -> tuple[bool, bool, int, list[Extent], str, str]:
        type_ = marks[number].type
        is_unlisted = bool(listed) and type_.casefold() not in listed
        length = sum(len(composed(text[start:end])) for start, end in runs[number])
        name = composed(type_).casefold()
        return is_unlisted, len(runs[number]) > 1, -length, runs[number], name, type_

    chosen = set()
    for (is_unlisted, _, length, *_), number in sorted((rank(n), n) for n in range(len(marks))):
        if not length or (is_unlisted and -length > _LONGEST_UNLISTED):
            continue
        if all(taken.find(1, start, end) < 0 for start, end in runs[number]):
            chosen.add(number)
            for start, end in runs[number]:
                taken[start:end] = b"\1" * (end - start)
    return chosen


def _recut(
    grid: Grid, starts: list[int], chunks: list[tuple[int, int, str]], breaks: set[int]
) -> Aligned:
    """The grid's sentences with these chunks, which are in order and do not overlap."""
    cuts = sorted({*breaks, *(edge for start, end, _ in chunks for edge in (start, end))})
    tokens: list[str] = []
    token_at = {starts[-1]: 0}  # the token that begins at each offset where anything does
    for number, sentence in enumerate(grid.sentences):
        start, end = starts[number], starts[number + 1]
        token_at[start] = len(tokens)
        if inner := cuts[bisect_right(cuts, start) : bisect_left(cuts, end)]:
            edges = _edges(sentence, start)
            if number not in grid.whole and not set(edges).issuperset(inner):
                joined, edges = "".join(sentence), sorted({*edges, *inner})
                sentence = tuple(joined[a - start : b - start] for a, b in pairwise(edges))
            token_at.update((edge, len(tokens) + n) for n, edge in enumerate(edges[:-1]))
        tokens += sentence
    token_at[starts[-1]] = len(tokens)
    ends = sorted({*starts, *(edge for edge in breaks if edge in token_at)})
    inside = {e for a, b, _ in chunks for e in ends[bisect_right(ends, a) : bisect_left(ends, b)]}
    result, waiting = Aligned(starts=[end for end in ends if end not in inside]), chunks[::-1]
    for start, end in pairwise(result.starts):
        first, spans = token_at[start], []
        while waiting and waiting[-1][0] < end:
            a, b, type_ = waiting.pop()
            spans.append(Span(token_at[a] - first, token_at[b] - first, type_))
        result.sentences.append(Sentence(tuple(tokens[first : token_at[end]]), tuple(spans)))
        result.origins.append(bisect_right(starts, start) - 1)
    return result


def _piece(result: Aligned, start: int, end: int) -> Piece:
    number = min(bisect_right(result.starts, start), len(result.sentences)) - 1
    return Piece(number, start - result.starts[number], end - result.starts[number])


def _pieces(grid: Grid, result: Aligned, mark: Mark) -> Iterator[Piece]:
    """Its fragments just as they are. BRAT has to give a fragment for each line of a span."""
    fragments: list[Extent] = []
    for start, end in mark.fragments:
        gap = grid.text[fragments[-1][1] : start] if fragments else ""
        if gap and not gap.strip("\r\n"):
            start = fragments.pop()[0]
        fragments.append((start, end))
    for extent in fragments:
        start, end = grid.offsets(extent)
        following = grid.positions[start] if start < len(grid.positions) else len(grid.text)
        preceding = grid.positions[end - 1] + 1 if end else 0
        blanks = {"before": following - extent[0], "after": extent[1] - preceding}
        yield _piece(result, start, end)._replace(**blanks)
