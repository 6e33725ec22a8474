"""Taking back the latest change to a project.

It destroys nothing. The event stays in the ledger with its judgements, and each file that it would
remove or overwrite is moved to undone/. Even so it refuses to take out of the project's data any
work that has no source to be brought in from again.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import numpy as np

from pal.actions.retype import STOP_THE_PAGE
from pal.errors import PalError, error_list
from pal.formats.columns.pool import read_pool
from pal.project import events, ids
from pal.project.access import changing
from pal.project.change import Change
from pal.project.contents import Contents
from pal.project.events import Event
from pal.project.folders import Project
from pal.project.store import records
from pal.project.store.lock import serving
from pal.project.store.transaction import free_name

_KINDS: dict[type[Event], str] = {
    events.Added: "addition",
    events.Sent: "round",
    events.Imported: "import",
    events.Retyped: "change of types",
    events.Adjudicated: "acceptance of majorities",
    events.Removed: "removal",
}


@dataclass(frozen=True)
class Undoing:
    kind: str
    time: str
    restored: list[Path]
    removed: list[Path]
    kept_in: Path
    into_pool: int
    out_of_pool: int


def undo(project: Project) -> Undoing:
    with changing(project) as change, ExitStack() as stack:
        event = _latest(change.contents)
        kind = _KINDS[type(event)]
        if isinstance(event, events.Retyped):
            stack.enter_context(serving(project, STOP_THE_PAGE))
        if losses := list(_losses(change.contents, event)):
            raise error_list(
                f"The latest {kind} was not undone, since annotations could be lost:", losses
            )
        folder = project.undone_dir / project.new_stamp()
        for name, written in event.files.items():
            _put_back(change, project.root / name, written, folder)
        if isinstance(event, events.Sent):
            _restore_pool_copy(change, event)
        pooled = event.pooled if isinstance(event, events.Added) else b""
        gone = tuple(np.frombuffer(pooled, "<u8").tolist())
        change.record(events.Undone(target=event.key, gone=gone))
    return Undoing(
        kind,
        event.time,
        [project.root / name for name, written in event.files.items() if written.older],
        [project.root / name for name, written in event.files.items() if not written.older],
        folder,
        change.inserted.sentences,
        len(change.removed),
    )


def _latest(contents: Contents) -> Event:
    for event in reversed(contents.ledger.in_force(Event)):
        if isinstance(event, events.Removed):
            raise PalError("A removal cannot be undone, and neither can what came before it.")
        if type(event) in _KINDS and not (isinstance(event, events.Sent) and event.found):
            return event
    raise PalError("There is nothing to undo: no round, import or addition is on record.")


def _losses(contents: Contents, event: Event) -> Iterator[str]:
    """Yield why undoing would lose work: it is newer than the event, or its source lacks it."""
    root, ledger = contents.project.root, contents.ledger
    in_force = ledger.in_force(Event)
    later = in_force[in_force.index(event) + 1 :]
    for name, written in event.files.items():
        present = records.digest_of(path := root / name)
        if present is None and written.digest:
            yield f"{path} has been moved or removed, and may be in use elsewhere."
        elif present not in (written.digest, _as_retyped(root, name, written.digest, later)):
            yield f"{path} has been edited."
        elif present != written.digest and written.older:
            yield f"{path} would go back to a version from before a change of types."
        if written.older and not (root / written.older).exists():
            yield f"{root / written.older}, the version to go back to, is gone."
    for name, digest in event.sources.items():
        if (present := records.digest_of(root / name)) != digest:
            state = "has changed" if present else "is gone"
            yield f"{root / name} {state}, so the project has the only copy of that work."
    slots = {judgement.slot for judgement in event.judgements}
    others = [judgement for slot, judgement in ledger.standing.items() if slot not in slots]
    seconded = {o.id for e in later for o in e.opinions if ledger.opinions.get(o.version_key)}
    if count := len(seconded.intersection(id_ for id_, _ in slots)):
        yield f"Of its sentences, {count:,} have been annotated by someone else since."
    keys = {opinion.key for opinion in event.opinions}
    if count := sum(not keys.isdisjoint(judgement.settles) for judgement in others):
        yield f"Of its sentences, {count:,} have been adjudicated or corrected since."
    if isinstance(event, events.Sent):
        batch = ledger.batches[event.stamp]
        sent = {offer.id for offer in batch.offers if not (offer.revises or offer.is_second)}
        if batch.is_imported or batch.answers or any(j.id in sent for j in others):
            yield f"{batch.name} has sentences in {batch.destination(contents.project)}."
    elif isinstance(event, events.Added):
        texts = _texts_only_in(contents, event)
        if count := sum(ids.stem(ref.id) in texts for ref in (*others, *ledger.unread_phrases)):
            yield f"Of the sentences of its documents, {count:,} have been answered since."
    elif isinstance(event, events.Retyped) and any(
        e.judgements or e.opinions or e.files or isinstance(e, events.Marked) for e in later
    ):
        yield "Sentences have been labelled since, with the types as they are now."


def _as_retyped(root: Path, name: str, digest: str | None, later: list[Event]) -> str | None:
    """Return a file's digest after another clone's changes of types have been made in it."""
    for written in (event.files[name] for event in later if name in event.files):
        if written.older and records.digest_of(root / written.older) == digest:
            digest = written.digest
    return digest


def _texts_only_in(contents: Contents, event: events.Added) -> set[str]:
    paths = {contents.project.root / name for name in event.files}
    heads = contents.library.heads
    return {h.key for p, h in heads if p in paths} - {h.key for p, h in heads if p not in paths}


def _put_back(change: Change, path: Path, written: events.Written, folder: Path) -> None:
    project = change.project
    if written.digest:
        change.transaction.copy(path, free_name(folder / path.resolve().parent.name / path.name))
    if written.older:
        change.transaction.copy(project.root / written.older, path)
        change.transaction.delete(project.root / written.older)
    else:
        change.put(path, None)


def _restore_pool_copy(change: Change, event: events.Sent) -> None:
    """Restore the pool to the byte from its copy, if it is as the round left it."""
    project, digest = change.project, sha256()
    if not (copy := project.pool_copy(event.stamp)).exists() or not event.left_pool:
        return
    before = read_pool(copy)
    if max(event.left_pool) < len(before.corpus):
        for block in before.edited(event.left_pool):
            digest.update(block)
    later = change.contents.ledger.events[change.contents.ledger.events.index(event) + 1 :]
    is_latest = not any(
        later_event.holds or isinstance(later_event, events.Edited) for later_event in later
    )
    if is_latest and digest.hexdigest() == records.digest_of(project.pool_path):
        change.transaction.copy(copy, project.pool_path)
        change.transaction.delete(copy)
