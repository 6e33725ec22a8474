"""What the annotation page and other commands must know about each other.

An answer must not wait for the pool to be rewritten. It leaves a small note in .pal/page instead,
and whoever next locks the project applies the notes to the pool.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex

from filelock import FileLock, Timeout

from pal.errors import PalError
from pal.project import storage
from pal.project.folders import Project
from pal.project.store.transaction import Transaction, recover
from pal.text.sentences import Tokens


def page_dir(project: Project) -> Path:
    return project.state_dir / "page"


@contextmanager
def page_locked(project: Project) -> Iterator[None]:
    """Held briefly: by the page for each answer, and by other commands while they commit.

    A thread that holds it can take it again.
    """
    page_dir(project).mkdir(parents=True, exist_ok=True)
    with FileLock((page_dir(project) / "lock").resolve(), is_singleton=True):
        project.notes.extend(recover(page_dir(project)))
        yield


@contextmanager
def serving(project: Project) -> Iterator[None]:
    """Held for as long as the page's server runs."""
    page_dir(project).mkdir(parents=True, exist_ok=True)
    lock = FileLock(page_dir(project) / "server.lock")
    try:
        lock.acquire(timeout=1)
    except Timeout:
        raise PalError(
            f"pal annotate is already running for {project.root}. Several people can use its "
            "address."
        ) from None
    try:
        publish_shown(project, [])
        yield
    finally:
        lock.release()


def publish_shown(project: Project, sentences: Iterable[Tokens]) -> None:
    new = page_dir(project) / "shown.new"
    new.write_bytes(storage.dump({"sentences": list(sentences)}).encode())
    new.replace(page_dir(project) / "shown.json")


def in_use(project: Project) -> set[Tokens]:
    """Pool sentences that the page is showing, or has just taken. The page must be locked."""
    taken, shown = set(+_read_notes(_notes(project))), page_dir(project) / "shown.json"
    if shown.exists():
        with suppress(Timeout), FileLock(page_dir(project) / "server.lock", timeout=0):
            return taken  # no server is running
        taken.update(map(tuple, storage.load(shown)["sentences"]))
    return taken


def note_move(project: Project, transaction: Transaction, tokens: Tokens, leaves: bool) -> None:
    note = storage.dump({"tokens": tokens, "leaves_pool": leaves})
    transaction.write(page_dir(project) / f"move-{token_hex(8)}.json", note)


def settle(project: Project) -> None:
    """Apply the notes to the pool. The project must be locked."""
    with page_locked(project):
        notes = _notes(project)
    if not notes:
        return
    from pal.project import pool_cache

    moves, transaction = _read_notes(notes), Transaction(project.state_dir)
    pool = pool_cache.load_pool(project)
    leaving = pool.corpus.find(moves.elements())
    transaction.write(pool.path, pool_cache.edited(project, pool, leaving, (-moves).elements()))
    for path in notes:
        transaction.delete(path)
    transaction.commit()


def _notes(project: Project) -> list[Path]:
    return sorted(page_dir(project).glob("move-*.json"))


def _read_notes(paths: list[Path]) -> Counter[Tokens]:
    moves: Counter[Tokens] = Counter()
    for note in map(storage.load, paths):
        moves[tuple(note["tokens"])] += 1 if note["leaves_pool"] else -1
    return moves
