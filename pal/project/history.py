"""The record of each change to a project, with what it takes to undo it."""

import os
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pal.project import storage
from pal.project.folders import Project
from pal.project.pending import page_locked
from pal.project.store.transaction import Transaction, free_name
from pal.text.sentences import Tokens

if TYPE_CHECKING:
    from pal.formats.columns.pool import PoolFile


@dataclass
class Record:
    """Paths are relative to the project's folder."""

    number: int
    kind: str
    time: str
    details: dict[str, Any] = field(default_factory=dict)
    written: dict[str, str] = field(default_factory=dict)  # each file's digest
    older: dict[str, str] = field(default_factory=dict)  # where a replaced file is kept
    taken: list[tuple[int, Tokens]] = field(default_factory=list)  # from the pool, by position
    added: list[Tokens] = field(default_factory=list)  # to the end of the pool
    undone: bool = False

    def stage(self, project: Project, transaction: Transaction) -> None:
        path = project.state_dir / "history" / f"{self.number:05}.json"
        transaction.write(path, storage.dump(asdict(self)))


def read_history(project: Project) -> list[Record]:
    """Oldest first, those that were undone included."""
    records = []
    for path in (project.state_dir / "history").glob("[0-9]*.json"):
        try:
            record = Record(**storage.load(path))
        except TypeError:
            raise storage.damaged(path) from None
        record.taken = [(position, tuple(tokens)) for position, tokens in record.taken]
        record.added = list(map(tuple, record.added))
        records.append(record)
    return sorted(records, key=lambda record: record.number)


def in_force(history: Sequence[Record], kind: str) -> list[Record]:
    return [record for record in history if record.kind == kind and not record.undone]


def relative(project: Project, path: Path) -> str:
    return Path(os.path.relpath(path, project.root)).as_posix()


class Change:
    """A transaction that writes its own record."""

    def __init__(self, project: Project, history: Sequence[Record], kind: str) -> None:
        self.project = project
        self.transaction = Transaction(project.state_dir)
        number = history[-1].number + 1 if history else 1
        self.record = Record(number, kind, datetime.now().isoformat(timespec="seconds"))

    def write(self, path: Path, text: str) -> None:
        """A file that is there already is kept where training does not see it."""
        name = relative(self.project, path)
        if path.exists():
            stem = f"{path.stem}_before_{self.record.number}"
            kept = free_name(self.project.replaced_dir / f"{stem}{path.suffix}")
            self.transaction.copy(path, kept)
            self.record.older[name] = relative(self.project, kept)
        self.transaction.write(path, text)
        self.record.written[name] = sha256(text.encode()).hexdigest()

    def edit_pool(
        self, pool: "PoolFile", remove: Collection[int] = (), add: Sequence[Tokens] = ()
    ) -> None:
        """Call this last, so that a sentence is in its new place before it leaves the pool."""
        from pal.project import pool_cache

        self.transaction.write(pool.path, pool_cache.edited(self.project, pool, remove, add))
        self.record.taken = [(position, pool.corpus[position]) for position in sorted(remove)]
        self.record.added = list(add)

    def commit(self, **details: Any) -> None:
        self.record.details |= details
        self.record.stage(self.project, self.transaction)
        with page_locked(self.project):
            self.transaction.commit()
