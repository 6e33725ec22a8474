"""The records of format 1, which knew a sentence by its tokens alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from pal.project.events import ModelFigures, Purpose, Status
from pal.project.folders import Project
from pal.project.store import records
from pal.text.sentences import Span, Tokens

_FIRST_BYTES = re.compile(rb'\W*format": 1,')

Tagged = tuple[Tokens, tuple[Span, ...]]


class ImportedDocument(Struct):
    name: str
    source: str
    digest: str
    text_digest: str
    target: str
    edits: dict[str, int] | None
    returned: list[Tokens]
    reviewed: list[Tokens]


class Details(Struct):
    stamp: str = ""
    purpose: Purpose = "training"
    types: tuple[str, ...] = ()
    sentences: list[Tagged] = field(default_factory=list)
    before: list[Tagged] = field(default_factory=list)
    model: ModelFigures | None = None
    documents: list[ImportedDocument] = field(default_factory=list)


class Record(Struct):
    """An addition, a round or an import."""

    format: int
    number: int
    kind: str
    time: str
    details: Details
    written: dict[str, str]
    older: dict[str, str]
    taken: list[tuple[int, Tokens]]
    added: list[Tokens]
    undone: bool


class Document(Struct):
    format: int
    name: str
    digest: str  # of its tokens, joined
    text: str | None  # None if it came as tokens
    offsets: list[list[int]]
    labelled_file: str | None

    def sentences(self) -> Iterator[Tokens]:
        text = self.text or ""
        for run in self.offsets:
            yield tuple(text[a:b] for a, b in zip(run[::2], run[1::2], strict=True))


class Answer(Struct):
    format: int
    id: str
    time: str
    annotator: str
    mode: str
    seconds: float
    status: Status
    choice: str | None
    level: float
    tokens: Tokens
    spans: tuple[Span, ...]
    suggested: tuple[Span, ...] | None
    batch: str | None
    file: str | None


class Move(Struct):
    """An answered sentence that had yet to leave the pool file, or to return to it."""

    format: int
    tokens: Tokens
    leaves_pool: bool


class Types(Struct):
    format: int
    labelled_before: dict[str, list[str]]  # by `sentence_key`


class Check(Struct):
    format: int
    tokens: int
    types: list[str]
    uncertainty: float
    uncertain_words: list[str]
    chunks: dict[str, list[str]]


@dataclass(frozen=True)
class Stored:
    history: list[Record]
    documents: dict[Path, list[Document]]
    logs: dict[Path, list[Answer]]
    moves: list[Move]
    labelled_before: dict[str, list[str]] | None
    checks: list[Check]
    undone: list[Path]  # the files that undo had put aside
    paths: list[Path]  # all that it was read from


def sentence_key(tokens: Tokens) -> str:
    return blake2b("\n".join(tokens).encode(), digest_size=8).hexdigest()


def is_format_1(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(_FIRST_BYTES.match(file.read(40)))


def read(project: Project) -> Stored | None:
    """Return the project's records of format 1, or None if it has none."""
    state, paths = project.state_dir, []

    def each(folder: Path, pattern: str, kind: Any) -> dict[Path, list[Any]]:
        files = sorted(folder.glob(pattern))
        if state not in (folder, folder.parent):
            files = list(filter(is_format_1, files))
        paths.extend(files)
        return {path: list(records.read_lines(path, kind)) for path in files}

    def every(folder: Path, pattern: str, kind: Any) -> list[Any]:
        return [record for entry in each(folder, pattern, kind).values() for record in entry]

    types = every(state, "types.json", Types)
    stored = Stored(
        sorted(every(state / "history", "[0-9]*.json", Record), key=lambda record: record.number),
        each(project.documents_dir, "[0-9]*.jsonl", Document),
        each(project.log_dir, "page_*.jsonl", Answer),
        every(state / "page", "move-*.json", Move),
        types[0].labelled_before if types else None,
        every(state / "checks", "[0-9]*.json", Check),
        sorted(state.glob("undone/*/*")),
        paths,
    )
    return stored if paths else None
