"""Taking back the latest change to a project."""

from collections import defaultdict
from hashlib import sha256
from pathlib import Path

from pal.errors import PalError, error_list
from pal.formats.columns.pool import read_pool
from pal.project import storage
from pal.project.batches import read_batches
from pal.project.folders import Project
from pal.project.history import Record, read_history
from pal.project.locking import locked
from pal.project.pending import page_locked
from pal.project.store.transaction import Transaction
from pal.text.sentences import Tokens


def undo(project: Project) -> Record:
    """The files that go are kept in .pal/undone, in case someone was typing just then."""
    with locked(project), page_locked(project):
        history = read_history(project)
        record = next((record for record in reversed(history) if not record.undone), None)
        if record is None:
            raise PalError("There is nothing to undo: no round, import or addition is on record.")
        if losses := _losses(project, history, record):
            raise error_list(
                f"The latest {record.kind} was not undone, since annotations could be lost:", losses
            )
        transaction = Transaction(project.state_dir)
        if record.taken or record.added:
            _restore_pool(project, record, transaction)
        for name in record.written:
            path = project.root / name
            transaction.copy(path, project.state_dir / "undone" / f"{record.number:05}" / path.name)
            if name in record.older:
                transaction.copy(project.root / record.older[name], path)
                transaction.delete(project.root / record.older[name])
            else:
                transaction.delete(path)
        record.undone = True
        record.stage(project, transaction)
        transaction.commit()
    return record


def _losses(project: Project, history: list[Record], record: Record) -> list[str]:
    losses = []
    for name, digest in record.written.items():
        found = storage.digest_of(path := project.root / name)
        if found is None:
            losses.append(f"{path} has been moved or removed, and may be in use elsewhere.")
        elif found != digest:
            losses.append(f"{path} has been edited.")
    for kept in record.older.values():
        if not (project.root / kept).exists():
            losses.append(f"{project.root / kept}, the version to go back to, is gone.")
    for document in record.details.get("documents", ()):
        if not (source := project.root / document["source"]).is_file():
            losses.append(
                f"{source} is gone, so {document['target']} is the only copy of that work."
            )
    for batch in read_batches(project, history):
        if batch.record is record and (batch.is_imported or batch.answers):
            losses.append(f"{batch.name} has sentences in {batch.destination(project)}.")
    return losses


def _restore_pool(project: Project, record: Record, transaction: Transaction) -> None:
    """From the round's copy if the pool is as the round left it, and else sentence by sentence."""
    copy = project.pool_copy(record.details.get("stamp", ""))
    if record.kind == "round" and copy.exists() and _leads_to(copy, record, project.pool_path):
        transaction.copy(copy, project.pool_path)
        transaction.delete(copy)
        return
    pool = read_pool(project.pool_path)
    added = pool.corpus.find(record.added, last=True)
    if len(added) < len(record.added):
        raise PalError(f"The latest {record.kind} was not undone: {pool.path} has changed since.")
    back: dict[int, list[Tokens]] = defaultdict(list)
    for earlier, (position, tokens) in enumerate(record.taken):
        back[position - earlier].append(tokens)
    transaction.write(pool.path, pool.edited(added, back))


def _leads_to(copy: Path, record: Record, pool_path: Path) -> bool:
    before, digest = read_pool(copy), sha256()
    if any(p >= len(before.corpus) or before.corpus[p] != tokens for p, tokens in record.taken):
        return False
    for block in before.edited([position for position, _ in record.taken]):
        digest.update(block)
    return digest.hexdigest() == storage.digest_of(pool_path)
