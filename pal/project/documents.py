"""The documents that were added to a project, with where each sentence stands in its text."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

from pal.formats.files import decode
from pal.formats.inputs import Document
from pal.project import storage
from pal.project.folders import Project
from pal.text.placed import Placed


@dataclass(frozen=True)
class Stored:
    name: str
    digest: str
    text: str | None  # None if it came as tokens
    offsets: list[list[int]]  # for each sentence, the start and end of each token
    labelled_file: str | None  # where the annotations that came with it went

    @property
    def placed(self) -> list[Placed]:
        text, extents = (
            self.text or "",
            (tuple(zip(o[::2], o[1::2], strict=True)) for o in self.offsets),
        )
        return [Placed(tuple(text[a:b] for a, b in own), own) for own in extents]


def as_line(document: Document, labelled_file: str | None) -> str:
    offsets = [list(chain.from_iterable(extents)) for extents in document.extents]
    fields: dict[str, Any] = vars(
        Stored(document.name, document.digest, document.text, offsets, labelled_file)
    )
    return storage.dump(fields)


def read_documents(project: Project) -> Iterator[Stored]:
    """In the order they were added."""
    for path in sorted(project.documents_dir.glob("[0-9]*.jsonl")):
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                try:
                    yield Stored(**storage.parse(decode(line, path, number), path))
                except TypeError:
                    raise storage.damaged(path) from None


def current_documents(project: Project) -> list[Stored]:
    """A text that was added again with annotations counts once, as it came then."""
    return list({stored.digest: stored for stored in read_documents(project)}.values())
