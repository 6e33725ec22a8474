"""Pairing two annotators' versions of the same sentences, even if their tokens differ."""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate, pairwise
from pathlib import Path

from pal.errors import PalError, counted
from pal.formats.columns.labelled import read_columns
from pal.formats.inputs import grid_of_tokens
from pal.formats.readers.registry import Reader
from pal.formats.standoff.alignment import Grid, align
from pal.formats.standoff.marks import Findings
from pal.text.segmentation import positions, split_at_spaces
from pal.text.sentences import Sentence, Span, from_text
from pal.text.tags import TagStyle

_COLUMN_SUFFIXES = (".csv", ".tsv", ".conll")


@dataclass(frozen=True)
class Version:
    sentence: Sentence
    path: Path
    number: int  # of the sentence in its file, from 0

    @property
    def where(self) -> str:
        lines = _lines(self.path)
        if self.number < len(lines):
            return f"{self.path}, line {lines[self.number]}"
        return f"{self.path}, sentence {self.number + 1}"


@lru_cache(maxsize=1)
def _lines(path: Path) -> list[int]:
    """Where each sentence starts, if this is a plain column file."""
    with suppress(PalError):
        return read_columns(path, TagStyle()).lines if path.suffix in _COLUMN_SUFFIXES else []
    return []


def read_versions(reader: Reader, path: Path) -> list[Version]:
    """The checked sentences of a file or folder. Of a text, each line is taken as one."""
    reader.empty_is_checked, found, extras, broken = True, [], 0, 0
    ann = path.with_name(path.name + ".ann")
    numbers: Counter[Path] = Counter()
    for source in reader.sources([ann if ann.is_file() else path]):
        if source.text is None:
            grid, marks = grid_of_tokens(source)
        else:
            lines = list(from_text(split_at_spaces(source.text)))
            grid = Grid(source.text, lines, positions(source.text), apart=range(len(lines)))
            marks = source.marks
        result = align(grid, marks, Findings(resolve=True), reader.types, breaks=source.unchecked)
        unread = {n for own in source.unchecked for n in result.overlapping(*grid.offsets(own))}
        extras += sum(not extra.chunks for extra in result.extras)
        broken += sum(len(extra.chunks) > 1 for extra in result.extras)
        for number, sentence in enumerate(result.sentences):
            if source.checked and number not in unread:
                found.append(Version(sentence, source.path, numbers[source.path]))
            numbers[source.path] += 1
    reader.findings.raise_problems(f"{path} cannot be compared")
    if extras:
        nested = counted(extras, "nested or overlapping span")
        reader.findings.notes.append(f"Not compared: {nested} in {path}.")
    if broken:
        spans = counted(broken, "span")
        reader.findings.notes.append(
            f"Compared part by part: {spans} with a gap or a line break in {path}."
        )
    return found


def pair_up(first: Sequence[Version], second: Sequence[Version]) -> list[tuple[Version, Version]]:
    """Sentences with the same characters, in the first's order, cut into the same tokens."""
    others: dict[str, deque[Version]] = defaultdict(deque)
    for version in second:
        others[_characters(version.sentence)].append(version)
    pairs = []
    for one in first:
        if copies := others[characters := _characters(one.sentence)]:
            other = copies.popleft()
            edges = sorted({*_edges(one.sentence), *_edges(other.sentence)})
            pairs.append((_recut(one, characters, edges), _recut(other, characters, edges)))
    if not pairs:
        raise PalError("The two have no sentence in common.")
    return pairs


def _characters(sentence: Sentence) -> str:
    return "".join(sentence.tokens).replace(" ", "")


def _edges(sentence: Sentence) -> list[int]:
    return [0, *accumulate(len(token.replace(" ", "")) for token in sentence.tokens)]


def _recut(version: Version, characters: str, edges: list[int]) -> Version:
    own, place = _edges(version.sentence), {edge: number for number, edge in enumerate(edges)}
    spans = tuple(
        Span(place[own[a]], place[own[b]], type_) for a, b, type_ in version.sentence.spans
    )
    return replace(
        version, sentence=Sentence(tuple(characters[a:b] for a, b in pairwise(edges)), spans)
    )
