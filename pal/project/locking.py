"""One command at a time in a project, each starting from a whole state."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from pal import progress
from pal.errors import PalError
from pal.project.folders import Project
from pal.project.new_types import note_types
from pal.project.pending import settle
from pal.project.store.transaction import recover

WAIT_SECONDS = 20.0


@contextmanager
def locked(project: Project) -> Iterator[None]:
    """The system releases the lock if the process dies, so none is ever stale."""
    project.state_dir.mkdir(exist_ok=True)
    lock = FileLock(project.state_dir / "lock")
    try:
        progress.report("Waiting for another pal command")
        lock.acquire(timeout=WAIT_SECONDS)
    except Timeout:
        raise PalError(
            f"Another pal command is working in {project.root}. Try again when it has finished."
        ) from None
    try:
        progress.report("Reading the project")
        project.notes.extend(recover(project.state_dir))
        settle(project)
        note_types(project)
        yield
    finally:
        lock.release()
