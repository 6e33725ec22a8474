"""Turning marks on a text into the annotations of its sentences, without moving or losing any.

A mark cuts the token that it ends in, and joins the sentences that it crosses. Where marks clash,
the outermost of the listed types become chunks, and the others inner mentions.

Offsets here count the characters of the tokens, less any spaces, through the whole text.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain, pairwise

from pal.annotation.flattening import outermost
from pal.annotation.identities import NO_NAME, scope_of, scoped
from pal.annotation.moving import by_sentence
from pal.annotation.records import Annotation, Mention, Relation
from pal.errors import quote
from pal.formats.standoff.marks import Findings, Mark, as_one_across_lines
from pal.text.characters import characters
from pal.text.placed import Extent, token_edges
from pal.text.sentences import Sentence, Span, Tokens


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
    # By number, of the sentences whose chunks do not say all. Their coverage is left empty.
    annotations: dict[int, Annotation] = field(default_factory=dict)

    def overlapping(self, start: int, end: int) -> range:
        """Return the sentences that share a character with a stretch."""
        first = bisect_right(self.starts, start) - 1
        return range(first, bisect_left(self.starts, end) if start < end else first)


def align(
    grid: Grid,
    marks: Sequence[Mark],
    findings: Findings,
    types: Collection[str] = (),
    relations: Sequence[Relation] = (),
    breaks: Iterable[Extent] = (),
    unchecked: Iterable[Extent] = (),
) -> Aligned:
    """Turn marks into the annotations of sentences. With no `types`, all count as listed.

    A sentence ends at each edge of the `breaks`, and no mark in an `unchecked` stretch is a chunk.
    """
    starts = list(accumulate((len(characters(tokens)) for tokens in grid.sentences), initial=0))
    runs = [tuple(_runs(grid, starts, mark, findings)) for mark in marks]
    taken = bytearray(starts[-1])
    for start, end in map(grid.offsets, unchecked):
        taken[start:end] = b"\1" * (end - start)
    text = characters(chain.from_iterable(grid.sentences)) if marks else ""
    places = [(mark.type, stretches) for mark, stretches in zip(marks, runs, strict=True)]
    chosen = outermost(text, places, types, taken)
    chunks = sorted((*run, marks[number].type) for number in chosen for run in runs[number])
    edges = {edge for extent in breaks for edge in grid.offsets(extent)}
    result = _recut(grid, starts, chunks, edges)

    related = {id_ for relation in relations for id_ in relation.ends}
    mentions = []
    for number, (mark, stretches) in enumerate(zip(marks, runs, strict=True)):
        if not stretches and not (grid.is_original and mark.fragments):
            findings.conflict(f"{mark} covers no token", "left out")
            continue
        fragments, blanks = _as_marked(grid, mark) if grid.is_original else (stretches, ())
        is_inner = number not in chosen
        is_plain = fragments == stretches[:1] and not (is_inner or blanks or mark.details)
        id_ = "" if is_plain and mark.id not in related else mark.id or f"{NO_NAME}{number}"
        facts = mark.details, is_inner, mark.unchecked, (), blanks
        mentions.append(Mention(mark.type, fragments, id_, *facts))
    if not (annotation := Annotation(tuple(mentions), tuple(relations))).is_flat:
        annotation = scoped(annotation, scope_of(annotation, grid.text))
        result.annotations = by_sentence(annotation, result.starts)
    return result


def _runs(grid: Grid, starts: list[int], mark: Mark, findings: Findings) -> Iterator[Extent]:
    """Yield the stretches that would be the mark's chunks."""

    def phrase(start: int, end: int) -> str:
        return quote(grid.text[grid.positions[start] : grid.positions[end - 1] + 1])

    def outwards(offset: int, number: int, side: int) -> int:
        if number not in grid.whole:
            return offset
        edges = token_edges(grid.sentences[number], starts[number])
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


def _recut(
    grid: Grid, starts: list[int], chunks: list[tuple[int, int, str]], breaks: set[int]
) -> Aligned:
    """Return the grid's sentences with these chunks, which are in order and do not overlap."""
    cuts = sorted({*breaks, *(edge for start, end, _ in chunks for edge in (start, end))})
    tokens: list[str] = []
    token_at = {starts[-1]: 0}  # the token that begins at each offset where anything does
    for number, sentence in enumerate(grid.sentences):
        start, end = starts[number], starts[number + 1]
        token_at[start] = len(tokens)
        if inner := cuts[bisect_right(cuts, start) : bisect_left(cuts, end)]:
            edges = token_edges(sentence, start)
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


def _as_marked(grid: Grid, mark: Mark) -> tuple[tuple[Extent, ...], tuple[Extent, ...]]:
    """Return the mark's fragments just as they are, and the blanks that they take in, if any."""
    extents = as_one_across_lines(mark.fragments, grid.text)
    fragments, blanks = tuple(map(grid.offsets, extents)), []
    for (start, end), extent in zip(fragments, extents, strict=True):
        following = grid.positions[start] if start < len(grid.positions) else len(grid.text)
        preceding = grid.positions[end - 1] + 1 if end else 0
        blanks.append((following - extent[0], extent[1] - preceding))
    return fragments, tuple(blanks) if any(map(any, blanks)) else ()
