"""Opening a project: migrated, with hand edits and merges reconciled."""

import os
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pal import progress
from pal.errors import PalError
from pal.formats.columns.pool import PoolFile, read_pool
from pal.project import withdrawal
from pal.project.change import Change
from pal.project.contents import Contents
from pal.project.events import Removed, Retyped, Undone
from pal.project.folders import Project
from pal.project.labelled_files import parse_labelled_files, read_labelled_files
from pal.project.ledger import Ledger, event_bytes, parse_events
from pal.project.library import Library
from pal.project.merging import fold_copies
from pal.project.migration.convert import migrate
from pal.project.migration.format2 import upgraded
from pal.project.pool import Pool
from pal.project.reconcile.batches import batch_files, read_unrecorded
from pal.project.reconcile.folders import Folders, reconcile
from pal.project.store import pool_cache
from pal.project.store.lock import READ_ONLY, locked, locked_if_writable, read_shown
from pal.project.store.transaction import Transaction
from pal.project.widening import under_settings
from pal.text.corpus import Corpus


def read_contents(project: Project) -> Contents:
    """Read a project that is locked, and save what reconciling its files finds."""
    folders = _read(project, _load_pool(project))()
    is_merged = folders.ledger.is_merged
    pool = reconcile(folders)
    _save(folders)
    if folders.is_outdated:
        return read_contents(project)
    if folders.remove or folders.insert:
        folders.pool_file = _load_pool(project)
        pool = Pool(folders.corpus, pool.register)
    contents = Contents(
        project, folders.labelled_files, folders.pool_file, pool, read_shown(project)
    )
    is_changed = withdrawal.catch_up(contents, is_merged) or fold_copies(contents)
    return read_contents(project) if is_changed else contents


def snapshot(project: Project) -> Contents:
    """Read a project for work that changes nothing, and so need not keep others waiting."""
    try:
        with locked(project):
            return read_contents(project)
    except OSError as error:
        if error.errno not in READ_ONLY:
            raise
    return preview(project)


def preview(project: Project) -> Contents:
    """Read a project without saving anything, and hold its lock as briefly as possible."""
    version, pool_file = _version(project.pool_path), _load_pool(project)
    with locked_if_writable(project):
        if version != _version(project.pool_path):
            pool_file = _load_pool(project)
        parsed = _read(project, pool_file)
    pool = reconcile(folders := parsed())
    if folders.remove or folders.insert:
        corpus = pool.corpus.without(np.array(folders.remove, np.int64))
        back = Corpus.of(tokens for run in folders.insert.values() for tokens in run)
        pool = Pool(corpus.plus(back), pool.register)
    return Contents(project, folders.labelled_files, folders.pool_file, pool, read_shown(project))


@contextmanager
def changing(project: Project) -> Iterator[Change]:
    with locked(project):
        yield Change(read_contents(project))


class EarlyRead:
    """A project as it was when a command began to read its input, for which it holds no lock."""

    def __init__(self, project: Project) -> None:
        with locked(project):
            self.contents, self._state = read_contents(project), state_of(project)

    @contextmanager
    def changing(self) -> Iterator[Change]:
        """Lock the project, and read it again if it has changed."""
        project = self.contents.project
        with locked(project):
            is_changed = state_of(project) != self._state
            yield Change(
                read_again(self.contents, "read its input") if is_changed else self.contents
            )


def read_again(old: Contents, work: str) -> Contents:
    """Return the project as it is now, or raise if a change has outdated `work` on the old one."""
    new, seen = read_contents(old.project), {event.key for event in old.ledger.events}
    since = (event for event in new.ledger.events if event.key not in seen)
    if any(isinstance(event, Retyped | Removed | Undone) for event in since):
        raise PalError(f"Another command changed the project while this one {work}. Run it again.")
    return new


class State(NamedTuple):
    """Values that change whenever a project's files do."""

    records: Hashable
    columns: Hashable


def state_of(project: Project) -> State:
    """Return the versions of the project's files. That is quick, since no file is opened."""
    records = _versions(project.ledger_dir, project.log_dir, project.documents_dir)
    labelled = _versions(project.labelled_dir, project.evaluation_dir)
    return State(records, (labelled, _version(project.pool_path), _version(project.skipped_path)))


def _versions(*folders: Path) -> Hashable:
    versions = set()
    for folder in folders:
        with suppress(FileNotFoundError), os.scandir(folder) as entries:
            versions |= {(entry.path, _version(entry)) for entry in entries if entry.is_file()}
    return frozenset(versions)


def _version(path: Path | os.DirEntry[str]) -> Hashable:
    with suppress(FileNotFoundError):
        facts = path.stat()
        return facts.st_ino, facts.st_size, facts.st_mtime_ns
    return None


def _load_pool(project: Project) -> PoolFile | None:
    if not project.pool_path.exists():
        return None
    progress.report("Reading the pool")
    file = pool_cache.load_pool(project)
    if file.has_header:
        project.notes.append(f"Line 1 of {file.path} is read as a header, not as a token.")
    return file


def _read(project: Project, pool_file: PoolFile | None) -> Callable[[], Folders]:
    """Read the files, and return the function that parses them, which is slow but needs no lock."""
    progress.report("Reading the project")
    project.removals_when_read[:] = [project.removals_followed()]
    path = project.skipped_path
    skipped = list(read_pool(path).corpus) if path.exists() else []
    overlay = migrate(project, skipped, pool_file.corpus if pool_file else Corpus.of([]))
    recorded, labelled = event_bytes(project, overlay), read_labelled_files(project)
    library, batches = Library(project, overlay), batch_files(project)

    def parsed() -> Folders:
        history = under_settings(upgraded(parse_events(recorded)), project.settings)
        ledger = Ledger(history, project.settings.annotator_names or {})
        recorded.clear()  # to spare the memory
        labelled_files = parse_labelled_files(project, labelled, ledger.standing.values())
        labelled.clear()
        unrecorded = read_unrecorded(project, batches, ledger)
        return Folders(
            project, overlay, ledger, library, labelled_files, skipped, unrecorded, pool_file
        )

    return parsed


def _save(folders: Folders) -> None:
    project, file = folders.project, folders.pool_file
    transaction = Transaction(project.state_dir)
    for path, content in folders.overlay.items():
        if content is None:
            transaction.delete(path)
        else:
            transaction.write(path, content)
    if file and (folders.remove or folders.insert):
        edited = pool_cache.edited(project, file, folders.remove, folders.insert)
        transaction.write(file.path, edited)
    if transaction:
        transaction.commit()
    folders.overlay.clear()
