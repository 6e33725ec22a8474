"""The records of other taggers' suggestions. They hold hashes and offsets, and no text."""

from collections.abc import Container, Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from pal.project.folders import Project
from pal.project.store import records

Chunk = tuple[int, int, str]  # start and end in its sentence's characters, spaces aside, and type


class Seen(Struct, frozen=True, array_like=True, gc=False):
    """A sentence that a source has tagged."""

    hash: int  # as `pal.text.characters` has it, which is quick to work out for a whole pool
    key: str  # as a removal names it
    chunks: tuple[Chunk, ...]


class Suggested(Struct, frozen=True, omit_defaults=True):
    """What one command took from one source. For a sentence, a later record replaces an earlier."""

    format: int
    source: str
    sentences: tuple[Seen, ...]
    mapped: dict[str, str] = {}  # the project's type for each of its own that the user paired


def paths(project: Project) -> list[Path]:
    """Oldest first."""
    return records.listing(project.suggestions_dir, "*.json", {})


def read_sources(project: Project) -> dict[str, list[Suggested]]:
    found: dict[str, list[Suggested]] = {}
    for path in paths(project):
        for record in records.read_lines(path, Suggested):
            found.setdefault(record.source, []).append(record)
    return found


def without(project: Project, keys: Container[str]) -> Iterator[tuple[Path, bytes]]:
    """The files that have any of these sentences, undone ones too, each as it is without them."""
    undone = project.undone_dir.glob(f"*/{project.suggestions_dir.name}/*.json")
    for path in (*paths(project), *undone):
        for record in records.read_lines(path, Suggested):
            kept = tuple(own for own in record.sentences if own.key not in keys)
            if len(kept) < len(record.sentences):
                yield path, records.encode(replace(record, sentences=kept))
