"""Taking turns in a project. The system releases a lock if its process dies, so none is stale."""

import errno
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from pal import progress
from pal.errors import PalError
from pal.project.folders import Project, locate, possible_roots
from pal.project.settings.values import Settings
from pal.project.store.transaction import is_unfinished, recover, refuse_unfinished
from pal.text.sentences import Tokens

HANDOVER_SECONDS = 1.0  # for a page or a run that is just ending, or a command that only checks
WAIT_SECONDS = 120.0  # far longer than it takes to rewrite a pool of millions of sentences
READ_ONLY = (errno.EACCES, errno.EPERM, errno.EROFS)


def open_project(name: str, data_directory: Path) -> Project:
    """Finish any interrupted change, which may rewrite settings.py, and load the project."""
    notes: list[str] = []
    settings_before = {}
    for root in possible_roots(name, data_directory):
        unread = Project(root, Settings(minority_classes=()), notes)
        if is_unfinished(unread.state_dir):
            try:
                with locked(unread):
                    pass
            except OSError as error:
                if error.errno not in READ_ONLY:  # which the first reading refuses
                    raise
        if unread.settings_path.is_file():
            settings_before[root] = unread.settings_path.read_bytes()
            break
    project = locate(name, data_directory)
    project.notes.extend(notes)
    project.unconfirmed_settings.append(settings_before.get(project.root, b""))
    return project


def make_state_dir(project: Project) -> None:
    project.state_dir.mkdir(exist_ok=True)
    if not (ignore := project.state_dir / ".gitignore").exists():
        ignore.write_text("*\n")


def _lock(project: Project, name: str) -> FileLock:
    """Return a lock. Refuse a project that has moved, as a lock would begin a stray folder."""
    if not project.state_dir.is_dir() and not project.settings_path.is_file():
        raise PalError(
            f"The project is no longer in {project.root.absolute()}, so nothing can be saved. "
            "Move it back, or run the command again where it is now."
        )
    make_state_dir(project)
    return FileLock(project.state_dir / name)


@contextmanager
def _holding(lock: FileLock, seconds: float, refusal: str) -> Iterator[None]:
    try:
        lock.acquire(timeout=seconds, poll_interval=0.01)
    except Timeout:
        raise PalError(refusal) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def locked(project: Project) -> Iterator[None]:
    """Hold the one lock on a project's files, to read or write them but never to train."""
    busy = f"Another pal command is working in {project.root}. Try again when it has finished."
    with _holding(_lock(project, "lock"), WAIT_SECONDS, busy):
        for folder in (project.state_dir, project.state_dir / "page"):  # format 1 had both
            project.notes.extend(recover(folder))
        unconfirmed = project.unconfirmed_settings
        if unconfirmed and unconfirmed.pop() != project.settings_path.read_bytes():
            raise PalError("settings.py was changed as this command began. Run it again.")
        yield


@contextmanager
def locked_if_writable(project: Project) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(project))
        except OSError as error:
            if error.errno not in READ_ONLY:
                raise
            refuse_unfinished(project.state_dir)
        yield


@contextmanager
def selecting(project: Project) -> Iterator[None]:
    """Make rounds queue up, since two at once would choose the same sentences."""
    progress.report("Waiting for another round")
    with _lock(project, "round.lock"):
        yield


@contextmanager
def serving(project: Project, refusal: str) -> Iterator[None]:
    """Hold the lock of the page's server, to run it or to do what an open page would spoil."""
    with _holding(_lock(project, "server.lock"), HANDOVER_SECONDS, refusal):
        publish_shown(project, [])
        try:
            yield
        finally:
            (project.state_dir / "shown.json").unlink(missing_ok=True)


@contextmanager
def asking(project: Project, refusal: str) -> Iterator[None]:
    """Hold the lock that is held while text is being sent to an LLM."""
    with _holding(_lock(project, "asking.lock"), HANDOVER_SECONDS, refusal):
        yield


def publish_shown(project: Project, sentences: Iterable[Tokens]) -> None:
    """Tell other commands what the page is showing, so that a round leaves it alone."""
    new = project.state_dir / "shown.new"
    new.write_bytes(msgspec.json.encode(list(sentences)))
    new.replace(project.state_dir / "shown.json")


def is_served(project: Project) -> bool:
    with suppress(Timeout), _lock(project, "server.lock").acquire(timeout=0):
        return False
    return True


def read_shown(project: Project) -> set[Tokens]:
    with suppress(OSError, ValueError):
        shown = (project.state_dir / "shown.json").read_bytes()
        if is_served(project):  # or else a server that was killed has left it
            return msgspec.json.decode(shown, type=set[Tokens])
    return set()
