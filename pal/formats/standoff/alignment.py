"""Turning marks on characters into spans on tokens."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from pal.errors import quote
from pal.formats.standoff.marks import Findings, Mark
from pal.text.placed import Placed
from pal.text.sentences import Sentence, Span


class _Piece(NamedTuple):
    span: Span  # counts tokens through the whole text
    mark: Mark


def align(
    text: str, placed: Sequence[Placed], marks: Iterable[Mark], findings: Findings
) -> list[Sentence]:
    """The sentences with the marks as spans. Whatever does not fit goes into `findings`."""
    grid = _Grid(text, placed)
    pieces = [_Piece(span, mark) for mark in marks for span in grid.spans(mark, findings)]
    spans: list[list[Span]] = [[] for _ in placed]
    for start, end, type_ in _without_clashes(pieces, grid, findings):
        number = grid.sentence_of[start]
        first = bisect_left(grid.sentence_of, number)
        spans[number].append(Span(start - first, end - first, type_))
    return [Sentence(p.tokens).with_spans(own) for p, own in zip(placed, spans, strict=True)]


class _Grid:
    """All the tokens of a text, in one row."""

    def __init__(self, text: str, placed: Sequence[Placed]) -> None:
        self.text = text
        self.starts = [start for sentence in placed for start, _ in sentence.extents]
        self.ends = [end for sentence in placed for _, end in sentence.extents]
        self.sentence_of = [n for n, sentence in enumerate(placed) for _ in sentence.tokens]

    def covered(self, span: Span) -> str:
        return self.text[self.starts[span.start] : self.ends[span.end - 1]]

    def spans(self, mark: Mark, findings: Findings) -> list[Span]:
        runs: list[Span] = []
        for start, end in sorted(mark.fragments):
            run = Span(bisect_right(self.ends, start), bisect_left(self.starts, end), mark.type)
            if start == end or run.start >= run.end:
                continue
            if start > self.starts[run.start] or end < self.ends[run.end - 1]:
                widened = quote(self.covered(run))
                findings.notes.append(f"{mark} covers part of a token: widened to {widened}.")
            if runs and run.start <= runs[-1].end:
                runs[-1] = runs[-1]._replace(end=max(run.end, runs[-1].end))
            else:
                runs.append(run)
        if not runs:
            findings.conflict(f"{mark} covers no token", "left out")
        elif len(runs) > 1:
            findings.conflict(f"{mark} is discontinuous", "each fragment taken as a chunk")
        spans = [part for run in runs for part in self._by_sentence(run)]
        if len(spans) > len(runs):
            parts = " and ".join(quote(self.covered(span)) for span in spans)
            findings.notes.append(f"{mark} crosses a line break: split into {parts}.")
        return spans

    def _by_sentence(self, run: Span) -> Iterable[Span]:
        for _, group in groupby(range(run.start, run.end), self.sentence_of.__getitem__):
            tokens = list(group)
            yield Span(tokens[0], tokens[-1] + 1, run.type)


def _without_clashes(pieces: list[_Piece], grid: _Grid, findings: Findings) -> set[Span]:
    """Longest first, in tokens and then in characters; among equals, the first in the file."""
    owner: dict[int, _Piece] = {}
    for piece in sorted(
        pieces, key=lambda p: (p.span.start - p.span.end, -len(grid.covered(p.span)))
    ):
        span, mark = piece
        rival = next((owner[t] for t in range(span.start, span.end) if t in owner), None)
        if rival is None:
            owner.update(dict.fromkeys(range(span.start, span.end), piece))
        elif rival.span == span:
            findings.notes.append(f"{mark} marks the same tokens as {rival.mark}: taken once.")
        else:
            nested = rival.span.start <= span.start and span.end <= rival.span.end
            relation = "is nested in" if nested else "overlaps"
            findings.conflict(f"{mark} {relation} {rival.mark}", "left out")
    return {piece.span for piece in owner.values()}
