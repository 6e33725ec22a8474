"""Reconciling a whole project. It works in memory, and says which files would change."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from pal.errors import counted, listed, quote
from pal.formats.columns.pool import PoolFile, guard_first_line, write_pool
from pal.project import ids
from pal.project.events import Edited, Event, Judgement
from pal.project.folders import Project
from pal.project.labelled import ListedLabels
from pal.project.labelled_files import Filing, LabelledFile
from pal.project.ledger import Ledger, event_path
from pal.project.library import Library
from pal.project.losses import Losses
from pal.project.overruling import with_consequences
from pal.project.pool import Pool
from pal.project.reconcile import unlabelled
from pal.project.reconcile.batches import adopt_batches
from pal.project.reconcile.labels import reconcile_labels
from pal.project.reconcile.old_names import rename_in_files
from pal.project.reconcile.typed import lost_in_merges
from pal.project.register import Register
from pal.project.store import records
from pal.text.corpus import Corpus
from pal.text.sentences import Sentence, Tokens

_NOTHING = Edited()


@dataclass
class Folders:
    """A project's files as they were read. `reconcile` changes the ledger and the library."""

    project: Project
    overlay: records.Overlay
    ledger: Ledger
    library: Library
    labelled_files: list[LabelledFile]
    skipped: list[Tokens]
    unrecorded: dict[str, list[Sentence]]
    pool_file: PoolFile | None
    # How the pool file has to change
    remove: list[int] = field(default_factory=list)
    insert: dict[int, list[Tokens]] = field(default_factory=dict)
    is_outdated: bool = False  # the overlay has labelled files that are newer than those read

    @property
    def corpus(self) -> Corpus:
        return self.pool_file.corpus if self.pool_file else Corpus.of([])

    def pool(self) -> Pool:
        return Pool(self.corpus, Register(self.library, self.ledger))

    def record(self, event: Event, is_patch: bool = True) -> None:
        project, losses = self.project, Losses()
        if is_patch:
            event = with_consequences(event, self.ledger, ListedLabels(project.settings), losses)
        event = self.ledger.append(event, project.settings.types)
        self.overlay[event_path(project, event)] = records.encode(event)
        project.notes.extend(losses.notes(self.ledger))
        # An inner mention that has become a chunk has to be put in its file.
        if described := {label.slot: label for label in event.judgements if label.mentions}:
            for path, content in Filing(project, self.labelled_files).rewritten(described).items():
                self.overlay[path], self.is_outdated = content or b"", True


def reconcile(folders: Folders) -> Pool:
    """Turn what has changed in the files into events. Returns the pool as its file has it."""
    project, ledger, types = folders.project, folders.ledger, folders.project.settings.types
    is_merged, moved = ledger.is_merged, ledger.unsettled()
    is_listed_anew = any(e.format < 3 or set(e.types) != set(types) for e in ledger.events[-1:])

    def record(edit: Edited) -> None:
        if edit != _NOTHING:
            folders.record(edit)
            moved.update(id_ for id_, _ in edit.withdrawn)
            moved.update(j.id for j in edit.judgements if not j.file)
            moved.update(ref.id for ref in edit.pooled)

    # A label hides a skip, so what a hand did to the skipped shows only before labels change.
    shown_skips = ledger.skipped
    is_skipped_edited = folders.skipped != _skipped(ledger) and not is_merged
    renamed = rename_in_files(project, ledger, folders.labelled_files, folders.overlay)
    edit = reconcile_labels(folders.labelled_files, ledger, folders.library, folders.corpus, types)
    edit = replace(edit, files=renamed)
    known = len(ledger.labelled)
    record(edit)
    if len(ledger.labelled) < known:  # or else they were only respelt
        project.notes.extend(_deletions(edit, ledger))
    if is_listed_anew and not folders.is_outdated and (labels := _flattened_anew(ledger, types)):
        folders.record(Edited(judgements=labels), is_patch=False)
        project.notes.append(
            f"The column files are rewritten for {counted(len(labels), 'sentence')}, to show the "
            "outermost mentions of the listed types. No mention is lost."
        )
    if is_skipped_edited:
        record(unlabelled.reconcile_skipped(folders.skipped, shown_skips, folders.pool()))
    if folders.skipped != _skipped(ledger):
        folders.overlay[project.skipped_path] = skipped_file(ledger)
    if folders.unrecorded:
        for event in list(adopt_batches(project, folders.unrecorded, folders.pool())):
            folders.record(event)
    pool = folders.pool()
    if folders.pool_file:
        pool = _reconcile_pool(folders, pool, None if is_merged else moved)
        _restore_typed(folders, pool)
    has_new_types = bool(ledger.events) and not ledger.types.issuperset(types)
    if has_new_types or ledger.is_merged or ledger.unsettled():
        folders.record(_NOTHING)  # from here on, the files are the truth again
    return pool


def _flattened_anew(ledger: Ledger, types: tuple[str, ...]) -> tuple[Judgement, ...]:
    """Return the labels in which other mentions are the outermost of the types now listed."""
    nested = (j for j in ledger.standing.values() if any(m.is_inner for m in j.mentions))
    return tuple(
        new for old in nested if (new := old.saying(old.annotation, types)).spans != old.spans
    )


def _deletions(edit: Edited, ledger: Ledger) -> list[str]:
    """Return a note on deleted sentences, which may be a slip, such as saving an older version."""
    recut = set(edit.recut)
    files = [file for id_, file in edit.withdrawn if id_ not in recut and not ledger.is_judged(id_)]
    if not files:
        return []
    return [
        f"No longer in {listed(sorted(set(files)))}: {counted(len(files), 'labelled sentence')}. "
        "The ledger keeps their labels, but they are not used."
    ]


def _reconcile_pool(folders: Folders, pool: Pool, trusted: set[str] | None) -> Pool:
    project, ledger, file = folders.project, folders.ledger, folders.pool_file
    assert file
    gone = [n for event in ledger.events for n in event.gone] if trusted is None else []
    repair = unlabelled.reconcile_pool(pool, trusted, gone)
    if not repair.event.recut and (new := unlabelled.marked_documents(file, pool, repair.remove)):
        content = b"".join(map(records.encode, new))
        name = f"pool_{ids.key_of(''.join(document.key for document in new))}.jsonl"
        folders.overlay[project.documents_dir / name] = content
        folders.library = Library(project, folders.overlay)
        repair = unlabelled.reconcile_pool(pool := folders.pool(), trusted, gone)
    folders.remove, folders.insert = repair.remove, repair.insert
    back = sum(map(len, repair.insert.values()))
    if trusted is None and (repair.remove or back):
        project.notes.append(
            f"The pool is repaired after a merge: {counted(len(repair.remove), 'sentence')} "
            f"taken out, and {back:,} put in."
        )
    elif unexpected := max(len(repair.remove) - len(trusted or ()), 0):
        project.notes.append(
            f"Taken out of the pool: {counted(unexpected, 'sentence')} already labelled, "
            "handed out, skipped or held out."
        )
    if repair.event == _NOTHING:
        return pool
    folders.record(repair.event)
    return folders.pool()


def _restore_typed(folders: Folders, pool: Pool) -> None:
    project = folders.project
    if project.is_clone and (lost := lost_in_merges(project, pool, folders.overlay)):
        folders.insert.setdefault(len(pool.corpus), []).extend(lost)
        project.notes.append(
            f"Put back in the pool: {counted(len(lost), 'sentence')} typed there, which a merge "
            f"had left out ({listed([quote(' '.join(tokens)) for tokens in lost], 3)})."
        )


def _skipped(ledger: Ledger) -> list[Tokens]:
    return [judgement.tokens for judgement in ledger.skipped]


def skipped_file(ledger: Ledger) -> bytes:
    return b"".join(guard_first_line([write_pool(_skipped(ledger))]))
