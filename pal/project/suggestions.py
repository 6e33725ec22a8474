"""The records of other taggers' suggestions. They hold hashes and offsets, and no text."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from pal.annotation.records import Annotation
from pal.errors import PalError
from pal.project.folders import Project
from pal.project.store import records

Chunk = tuple[int, int, str]  # start and end in its sentence's characters, spaces aside, and type


class Seen(Struct, frozen=True, array_like=True, gc=False):
    """A sentence that a source has tagged."""

    hash: int  # as `pal.text.characters` has it, which is quick to work out for a whole pool
    key: str  # as a removal names it
    chunks: tuple[Chunk, ...]
    annotation: Annotation | None = None  # if the source says anything of the settings' layers


class Suggested(Struct, frozen=True, omit_defaults=True):
    """What one command took from one source. For a sentence, a later record replaces an earlier."""

    format: int
    source: str
    sentences: tuple[Seen, ...]
    mapped: dict[str, str] = {}  # the project's type for each of its own that the user paired
    model: str = ""  # the LLM that PAL asked
    prompt: str = ""  # a key of that model, its instructions and the number of examples
    is_unfinished: bool = False  # the asking was cut short, so the next run has less to spend


def paths(project: Project) -> list[Path]:
    """Return the files of suggestions, oldest first."""
    return records.listing(project.suggestions_dir, "*.json", {})


def read_records(project: Project) -> list[Suggested]:
    return [record for path in paths(project) for record in records.read_lines(path, Suggested)]


def read_sources(project: Project) -> dict[str, list[Suggested]]:
    """Return the records by source. Clones may have given one name to several prompts' replies."""
    stored, by_source = read_records(project), dict[str, list[Suggested]]()
    prompts = Counter(name for name, _ in {(record.source, record.prompt) for record in stored})
    for record in stored:
        is_shared = record.prompt and prompts[record.source] > 1
        name = f"{record.source} (prompt {record.prompt[:6]})" if is_shared else record.source
        by_source.setdefault(name, []).append(record)
    return by_source


def all_records(project: Project) -> Iterator[tuple[Path, Suggested]]:
    """Yield each file's record, the undone ones too."""
    undone = project.undone_dir.glob(f"*/{project.suggestions_dir.name}/*.json")
    for path in (*paths(project), *undone):
        yield from ((path, record) for record in records.read_lines(path, Suggested))


def journal_path(project: Project) -> Path:
    """Return the file with a line for each reply of an LLM, until its run makes one record."""
    return project.state_dir / "replies.jsonl"


def read_journal(project: Project) -> list[Suggested]:
    """Read the LLM's replies. A line that a crash has cut off is left out, and asked again."""
    path, replies = journal_path(project), []
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(PalError):
            replies.append(records.decode(line, Suggested, path))
    return replies


def file_name(stamp: str, number: int | str, source: str) -> str:
    return f"{stamp}_{number}_{re.sub(r'[^A-Za-z0-9_-]+', '_', source)[:40]}.json"


def renamed(path: Path, source: str) -> Path:
    """Return the path of a record whose source gets another name.

    It keeps its place in the order.
    """
    parts = [*path.stem.split("_", 3), "", ""]
    return path.with_name(file_name("_".join(parts[:2]), parts[2], source))
