"""Pairing two annotators' versions of the same sentences, even if their tokens differ."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path

from pal.errors import PalError
from pal.formats.columns.labelled import read_columns
from pal.formats.standoff.alignment import align
from pal.formats.standoff.tools import find_annotated, tool_for
from pal.text.segmentation import split_at_spaces
from pal.text.sentences import Sentence, Span
from pal.text.tags import TagStyle

_COLUMN_SUFFIXES = (".csv", ".tsv", ".conll")


@dataclass(frozen=True)
class Version:
    sentence: Sentence
    where: str


def read_versions(
    path: Path, style: TagStyle, types: Sequence[str], resolve: bool
) -> list[Version]:
    """A column file, a file from an annotation tool, or a folder of either."""
    if path.is_dir() and not any(path.glob("*.ann")):
        files = [file for file in sorted(path.glob("[!.]*")) if file.suffix in _COLUMN_SUFFIXES]
    elif path.is_file() and not tool_for(path) and not path.with_suffix(".ann").exists():
        files = [path]
    else:
        return [v for source in find_annotated(path) for v in _from_tool(source, types, resolve)]
    read = (read_columns(file, style, types) for file in files)
    return [
        Version(sentence, f"{file.path}, line {line}")
        for file in read
        for sentence, line in zip(file.sentences, file.lines, strict=True)
    ]


def _from_tool(source: Path, types: Sequence[str], resolve: bool) -> Iterator[Version]:
    tool = tool_for(source)
    for document in tool.read(source, types, resolve) if tool else ():
        placed = split_at_spaces(
            document.text, [e for mark in document.marks for e in mark.fragments]
        )
        sentences = align(document.text, placed, document.marks, document.findings)
        document.findings.raise_problems(f"{source} cannot be compared")
        yield from (Version(s, f"{source}, sentence {n}") for n, s in enumerate(sentences, 1))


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
    return Version(
        Sentence(tuple(characters[a:b] for a, b in pairwise(edges)), spans), version.where
    )
