"""Cutting documents into sentences, on all cores, with their marks in place."""

import os
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, chain, islice
from typing import TypeVar

from msgspec import structs

from pal import limits
from pal.annotation.layers import NESTED
from pal.annotation.records import Annotation, Mention
from pal.errors import PalError
from pal.formats.sources import Source
from pal.formats.standoff import brat
from pal.formats.standoff.alignment import Aligned, Grid, align
from pal.formats.standoff.marks import Findings, Mark
from pal.formats.standoff.tiling import Tagging
from pal.processes import start_processes
from pal.text.characters import characters
from pal.text.placed import Extent, counted_positions, tokens_at
from pal.text.segmentation import cut, positions
from pal.text.sentences import Sentence, Span, as_text, from_text

T = TypeVar("T")

CHARACTERS_IN_JOB = 500_000  # enough to be worth sending to another process
_JOBS_DONE_HERE = 3  # with fewer than this, starting processes costs more than it saves
_MOST_WORKERS = 8


@dataclass(frozen=True)
class Prepared:
    """A source, cut into sentences. These are given by their numbers."""

    source: Source
    tokens: str  # a line for each sentence, with tabs between its tokens
    spans: dict[int, tuple[Span, ...]] = field(default_factory=dict)
    checked: set[int] = field(default_factory=set)  # whose labels are real
    test: set[int] = field(default_factory=set)  # checked, and not to be trained on
    held_out: set[int] = field(default_factory=set)  # not to be trained on, checked or not
    unknown: dict[int, set[str]] = field(default_factory=dict)  # types that its chunks may lack
    unknown_layers: dict[int, set[str]] = field(default_factory=dict)
    annotations: dict[int, Annotation] = field(default_factory=dict)  # as `Aligned` has them
    layers: set[str] = field(default_factory=set)  # that it has or declares
    notes: list[str] = field(default_factory=list)

    @property
    def types(self) -> set[str]:
        chunks = {span.type for spans in self.spans.values() for span in spans}
        return chunks | {
            m.type for annotation in self.annotations.values() for m in annotation.mentions
        }

    @cached_property
    def sentences(self) -> list[Sentence]:
        numbered = enumerate(from_text(self.tokens))
        return [Sentence(tokens, self.spans.get(number, ())) for number, tokens in numbered]


def prepare(source: Source, language: str, types: Collection[str]) -> Prepared:
    """Cut a source into sentences. Chunks are the outermost spans of `types`, by default all."""
    is_plain = not (source.marks or source.stretches)
    if source.text is None and is_plain:
        sentences = source.sentences
        spans = {n: s.spans for n, s in enumerate(sentences) if s.spans and source.checked}
        checked = set(range(len(sentences) * source.checked))
        tokens = as_text(sentence.tokens for sentence in sentences)
        return Prepared(source, tokens, spans, checked, layers=set(source.layers))
    if source.text is None:
        return on_grid(source, *grid_of_tokens(source), types, Findings(resolve=True))[0]
    if is_plain and not source.checked:
        return Prepared(source, cut(source.text, language))
    grid = Grid(source.text, list(from_text(cut(source.text, language))), positions(source.text))
    return on_grid(source, grid, source.marks, types, Findings(resolve=True))[0]


def on_grid(
    source: Source, grid: Grid, marks: list[Mark], types: Collection[str], findings: Findings
) -> tuple[Prepared, Aligned]:
    """Put a source's marks, and what it says of its stretches, on the sentences of a grid."""
    if source.has_stray_guesses:
        source = structs.replace(source, unchecked=_whole_sentences(grid, source.unchecked))
    unchecked = source.unchecked if source.checked else [(0, len(grid.text))]
    breaks = [*unchecked, *source.stretches]
    result = align(grid, marks, findings, types, source.relations, breaks, unchecked)
    if max(map(len, result.sentences), default=0) > limits.TOKENS_IN_SENTENCE:
        raise PalError(f"{source.path} has a span of over {limits.TOKENS_IN_SENTENCE:,} tokens.")

    def within(extents: Iterable[Extent]) -> set[int]:
        return {
            number for extent in extents for number in result.overlapping(*grid.offsets(extent))
        }

    def by_sentence(stretches: list[tuple[Extent, tuple[str, ...]]]) -> dict[int, set[str]]:
        names: dict[int, set[str]] = defaultdict(set)
        for extent, unknown in stretches:
            for number in within([extent]):
                names[number].update(unknown)
        return dict(names)

    checked = set(range(len(result.sentences))) - within(unchecked)
    mentions = (
        m for n in checked & result.annotations.keys() for m in result.annotations[n].mentions
    )
    document = Prepared(
        source,
        as_text(sentence.tokens for sentence in result.sentences),
        {
            number: sentence.spans
            for number, sentence in enumerate(result.sentences)
            if sentence.spans
        },
        checked,
        test := within(source.test) & checked,
        within([*source.test, *source.held_out]) - test,
        by_sentence(source.unknown),
        by_sentence(source.unknown_layers),
        result.annotations,
        source.named_layers
        | ({NESTED} if any(m.is_nested or m.is_rest for m in mentions) else set()),
        findings.notes,
    )
    return document, result


def _whole_sentences(grid: Grid, stretches: Iterable[Extent]) -> list[Extent]:
    """Return the sentences that any of the stretches touches."""
    starts = list(accumulate((len(characters(tokens)) for tokens in grid.sentences), initial=0))
    numbers = {n for extent in stretches for n in range(*tokens_at(starts, grid.offsets(extent)))}
    return [
        (grid.positions[starts[n]], grid.positions[starts[n + 1] - 1] + 1) for n in sorted(numbers)
    ]


def grid_of_tokens(source: Source) -> tuple[Grid, list[Mark]]:
    """Lay out a source that came as tokens, with its chunks as marks among any others."""
    text, placed = brat.lay_out(source.sentences)
    every, tokens = range(len(placed)), [sentence.tokens for sentence in placed]
    chunks = [
        Mark("", span.type, (place.extent(span),), "")
        for sentence, place in zip(source.sentences, placed, strict=True)
        for span in sentence.spans
    ]
    return Grid(text, tokens, counted_positions(placed), every, every, False), chunks + source.marks


def tagging_of(source: Source, tokens: str) -> Tagging:
    """Put a source's marks on its characters. `tokens` is how it is cut without them."""
    if source.text is None:
        grid, marks = grid_of_tokens(source)
    else:
        grid, marks = Grid(source.text, [], positions(source.text)), source.marks
    unseen = source.unchecked if source.checked else [(0, len(grid.text))]
    spans = [(*grid.offsets(fragment), mark.type) for mark in marks for fragment in mark.fragments]
    mentions = (
        Mention(m.type, tuple(map(grid.offsets, m.fragments)), m.id, m.details) for m in marks
    )
    whole = Annotation(tuple(mentions), tuple(source.relations), frozenset(source.named_layers))
    return Tagging.of(from_text(tokens), spans, list(map(grid.offsets, unseen)), whole)


def on_all_cores(work: Callable[[list[Source]], T], sources: Iterable[Source]) -> Iterator[T]:
    """Yield the result of `work` for each run of sources, in order. Only a few are read ahead."""
    jobs, workers = _jobs(sources), min(os.cpu_count() or 1, _MOST_WORKERS)
    first = list(islice(jobs, _JOBS_DONE_HERE))
    if len(first) < _JOBS_DONE_HERE or workers < 2:
        yield from map(work, chain(first, jobs))
        return
    processes = start_processes(workers)
    running: deque[Future[T]] = deque()
    try:
        for job in chain(first, jobs):
            running.append(processes.submit(work, job))
            if len(running) > 2 * workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    except BrokenExecutor:
        raise PalError(
            "A process that read the text was stopped, perhaps for lack of memory."
        ) from None
    finally:
        processes.shutdown(cancel_futures=True)


def _jobs(sources: Iterable[Source]) -> Iterator[list[Source]]:
    job, size = [], 0
    for source in sources:
        job.append(source)
        if (size := size + len(source.text or "")) >= CHARACTERS_IN_JOB:
            yield job
            job, size = [], 0
    if job:
        yield job
