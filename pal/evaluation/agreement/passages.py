"""One annotator's files, read as passages that compare whatever their format and tokens.

Offsets count the characters of a text in NFD, less the blank ones.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import accumulate, chain, pairwise
from pathlib import Path
from unicodedata import normalize

from msgspec import structs

from pal.annotation.facts import facts_of
from pal.annotation.layers import NESTED
from pal.annotation.moving import joined, moved, shifted, within
from pal.annotation.records import Annotation
from pal.errors import counted, listed
from pal.formats.inputs import grid_of_tokens
from pal.formats.readers.registry import Reader
from pal.formats.sources import Source
from pal.formats.standoff.alignment import Aligned, Grid, align
from pal.formats.standoff.marks import Findings
from pal.text.characters import characters
from pal.text.forms import composed
from pal.text.placed import Extent
from pal.text.segmentation import cut, positions, split_at_spaces
from pal.text.sentences import Sentence, Span, from_text

Unknown = dict[int, set[str]]  # types or layers, by the number of a stretch


@dataclass(frozen=True, eq=False)
class AnnotatedText:
    """A document, or all the sentences of a file that marks no documents."""

    path: Path
    collection: Path  # whose files are checked for the same layers
    sentences_before: int  # in its file
    is_loose: bool  # its file marks no documents
    group: str  # that is resampled as one; empty if each sentence stands alone
    characters: str
    token_edges: list[int]  # of raw text, as a project would cut it
    word_edges: list[int]  # of raw text, at blanks and marks only, as it is quoted
    sentence_edges: list[int]  # of raw text, each line is taken as a sentence
    unread: list[Extent]
    starts: list[int]  # of its stretches: its sentences, joined wherever a chunk crosses
    annotations: list[Annotation]  # of each stretch, counted from its start
    unknown: tuple[Unknown, Unknown]  # the types and the layers that nobody has looked for


@dataclass(frozen=True, eq=False)
class Passage:
    """A run of whole sentences. Its offsets count from its start."""

    text: AnnotatedText
    start: int
    end: int
    name: str = ""  # the id or file name that the user gave it, if any

    @cached_property
    def characters(self) -> str:
        return self.text.characters[self.start : self.end]

    @property
    def _stretches(self) -> range:
        starts = self.text.starts
        return range(bisect_right(starts, self.start) - 1, bisect_left(starts, self.end))

    @cached_property
    def annotation(self) -> Annotation:
        """What is marked in the passage, cut short at its ends."""
        text, stretches = self.text, self._stretches
        parts = [shifted(text.annotations[n], text.starts[n] - self.start) for n in stretches]
        is_whole = (
            text.starts[stretches[0]] == self.start and text.starts[stretches.stop] == self.end
        )
        return joined(parts) if is_whole else within(joined(parts), self.end - self.start)

    @cached_property
    def chunks(self) -> tuple[Span, ...]:
        return self.annotation.chunks

    @cached_property
    def labels(self) -> tuple[tuple[Span, ...], tuple[tuple[Extent, str, str], ...]]:
        """The passage's chunks and its other facts, in order, by which copies are told apart."""
        facts = (fact for fact in facts_of(self.annotation) if not fact.is_flat)
        return self.chunks, tuple(sorted((f.extent, f.layer, str(f.value)) for f in facts))

    @property
    def unknown(self) -> list[set[str]]:
        """The types and the layers that are unknown anywhere in the passage."""
        return [
            {name for number in self._stretches for name in names.get(number, ())}
            for names in self.text.unknown
        ]

    @property
    def is_read(self) -> bool:
        place = bisect_left(self.text.unread, (self.end,))
        return not place or self.text.unread[place - 1][1] <= self.start

    @property
    def token_edges(self) -> list[int]:
        return self._inside(self.text.token_edges)

    @property
    def word_edges(self) -> list[int]:
        return self._inside(self.text.word_edges)

    @property
    def sentence_edges(self) -> list[int]:
        return self._inside(self.text.sentence_edges)

    def _inside(self, edges: list[int]) -> list[int]:
        inner = edges[bisect_right(edges, self.start) : bisect_left(edges, self.end)]
        return [0, *(edge - self.start for edge in inner), self.end - self.start]

    @property
    def sentence_numbers(self) -> range:
        """The numbers, in its file, of the sentences that the passage touches."""
        edges, before = self.text.sentence_edges, self.text.sentences_before
        first, last = bisect_right(edges, self.start) - 1, bisect_left(edges, self.end)
        return range(before + first, before + last)

    def part(self, start: int, end: int) -> "Passage":
        is_whole = end - start == self.end - self.start
        return self if is_whole else Passage(self.text, self.start + start, self.start + end)

    def sentences(self) -> list["Passage"]:
        return [self.part(start, end) for start, end in pairwise(self.sentence_edges)]


@dataclass(frozen=True)
class Side:
    """All that one annotator has handed in."""

    documents: list[Passage]
    empty_files: list[Path]  # that are taken as unread
    types: frozenset[str]
    layers: dict[Path, set[str]]  # that each collection has or declares


def read_side(reader: Reader, path: Path, empty_is_checked: bool, language: str) -> Side:
    """Read a file or a folder. As in an import, a folder's files with no span count as unread."""
    reader.empty_is_checked = True
    ann = path.with_name(path.name + ".ann")
    sources = list(reader.sources([ann if ann.is_file() else path]))
    reader.findings.raise_problems(f"{path} cannot be compared")
    empty_files = _empty_files(sources) if path.is_dir() and not empty_is_checked else {}
    documents, sentence_counts, layers = [], Counter[Path](), defaultdict[Path, set[str]](set)
    types = frozenset(type_ for source in sources for type_ in source.types)
    spellings = {type_: composed(type_) for type_ in types if composed(type_) != type_}
    for source in sources:
        source = source.renamed(spellings) if spellings else source
        source = structs.replace(source, checked=False) if source.path in empty_files else source
        grid, aligned = _aligned(source, reader.types)
        text = _annotated_text(source, grid, aligned, sentence_counts[source.path], language)
        text = replace(text, group="") if len(sources) == 1 else text
        sentence_counts[source.path] += len(text.sentence_edges) - 1
        layers[source.collection] |= source.named_layers | ({NESTED} if _nests(text) else set())
        name = "" if source.is_numbered else composed(source.name)
        documents += [Passage(text, 0, len(text.characters), name)] if text.characters else []
    if names := [file.relative_to(path).as_posix() for file in empty_files]:
        reader.findings.notes.append(
            f"Left out as unread: {counted(len(names), 'file')} with no spans in {path} "
            f"({listed(names)}). Add --checked if someone has read them and found nothing to mark."
        )
    return Side(documents, list(empty_files), frozenset(map(composed, types)), layers)


def _nests(text: AnnotatedText) -> bool:
    """Whether a stretch that has been read has an inner mention, or one with a gap."""
    return any(
        (mention.is_nested or mention.is_rest) and Passage(text, *extent).is_read
        for extent, annotation in zip(pairwise(text.starts), text.annotations, strict=True)
        for mention in annotation.mentions
    )


def _empty_files(sources: Sequence[Source]) -> dict[Path, None]:
    marked = {s.path for s in sources if s.marks or any(line.spans for line in s.sentences)}
    return {source.path: None for source in sources if source.checked and source.path not in marked}


def _aligned(source: Source, types: Sequence[str]) -> tuple[Grid, Aligned]:
    if source.text is None:
        grid, marks = grid_of_tokens(source)
    else:
        lines = list(from_text(split_at_spaces(source.text)))
        grid, marks = Grid(source.text, lines, positions(source.text)), source.marks
    breaks = [*source.unchecked, *(at for at, _ in (*source.unknown, *source.unknown_layers))]
    return grid, align(grid, marks, Findings(resolve=True), types, source.relations, breaks)


@lru_cache(maxsize=1 << 16)
def _plain(token: str) -> str:
    return normalize("NFD", "".join(token[at] for at in positions(token)))


def _on_plain_text(sentence: Sentence, annotation: Annotation | None) -> Annotation:
    """Return a stretch's annotation with the offsets that this module counts."""
    annotation, text = annotation or Annotation.of_sentence(sentence), characters(sentence.tokens)
    if not annotation.mentions or all(len(_plain(character)) == 1 for character in set(text)):
        return annotation
    offsets = list(accumulate(map(len, map(_plain, text)), initial=0))
    return moved(annotation, lambda extent: (offsets[extent[0]], offsets[extent[1]]))


def _annotated_text(
    source: Source, grid: Grid, aligned: Aligned, sentences_before: int, language: str
) -> AnnotatedText:
    def stretches_in(extent: Extent) -> range:
        return aligned.overlapping(*grid.offsets(extent))

    def by_stretch(unknown: list[tuple[Extent, tuple[str, ...]]]) -> Unknown:
        names: Unknown = defaultdict(set)
        for extent, more in unknown:
            for number in stretches_in(extent):
                names[number].update(more)
        return names

    words = [_plain(token) for sentence in aligned.sentences for token in sentence.tokens]
    edges = list(accumulate(map(len, words), initial=0))
    starts = [edges[first] for first in accumulate(map(len, aligned.sentences), initial=0)]
    line_ends = accumulate(sum(map(len, map(_plain, line))) for line in grid.sentences)
    tokens = chain.from_iterable(from_text(cut(source.text, language))) if source.text else ()
    unchecked = source.unchecked if source.checked else [(0, len(grid.text))]
    unread = sorted({number for extent in unchecked for number in stretches_in(extent)})
    text = "".join(words)
    return AnnotatedText(
        source.path,
        source.collection,
        sentences_before,
        source.loose,
        "" if source.loose else source.group or text,
        text,
        sorted({*edges, *accumulate(map(len, map(_plain, tokens)))}),
        edges,
        sorted({*starts, *line_ends}),
        [(starts[number], starts[number + 1]) for number in unread],
        starts,
        [_on_plain_text(s, aligned.annotations.get(n)) for n, s in enumerate(aligned.sentences)],
        (by_stretch(source.unknown), by_stretch(source.unknown_layers)),
    )
