"""Bringing text into a project."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pal import progress
from pal.errors import PalError, counted, error_list
from pal.formats.columns.labelled import write_columns
from pal.formats.columns.pool import guard_first_line, write_pool
from pal.formats.inputs import Document, Reader
from pal.project import documents
from pal.project.folders import Project
from pal.project.history import Change, read_history, relative
from pal.project.locking import locked
from pal.project.pool_cache import load_pool
from pal.project.store.transaction import free_name
from pal.text.corpus import Corpus
from pal.text.sentences import Sentence, Tokens, count_chunks


@dataclass
class Added:
    kinds: Counter[str] = field(default_factory=Counter)  # documents, by what they were read as
    labelled: list[Sentence] = field(default_factory=list)
    pool: list[Tokens] = field(default_factory=list)


def read_inputs(reader: Reader, paths: Sequence[Path]) -> list[Document]:
    found = []
    for document in reader.read(paths):
        found.append(document)
        progress.report(f"Reading document {len(found):,}")
    reader.findings.raise_problems("The text was not read")
    if paths and not found:
        raise error_list(
            f"There is no text in {', '.join(map(str, paths))}.", reader.findings.notes
        )
    return found


def add_text(project: Project, reader: Reader, paths: Sequence[Path]) -> Added:
    own = [project.labelled_dir, project.evaluation_dir, project.tolabel_dir, project.pool_path]
    for path in paths:
        pairs = ((path.resolve(), place.resolve()) for place in own)
        if any(a.is_relative_to(b) or b.is_relative_to(a) for a, b in pairs):
            raise PalError(f"{path} holds the project's own data. Name the new text alone.")
    found = read_inputs(reader, paths)
    project.notes.extend(reader.findings.notes)
    with locked(project):
        change = Change(project, read_history(project), "addition")
        added = stage_documents(change, found)
        if added.kinds:
            change.commit()
    return added


def _new_documents(
    project: Project, found: Sequence[Document], pool: Corpus
) -> tuple[list[Document], list[int]]:
    """Those to add, and the pool's sentences of any that now come again with annotations."""
    known = {stored.digest: stored for stored in documents.read_documents(project)}
    new: dict[str, Document] = {}
    outdated: list[Tokens] = []
    for document in found:
        earlier, twin = known.get(document.digest), new.get(document.digest)
        if not (earlier or twin) or (twin and document.checked and not twin.checked):
            new[document.digest] = document
        elif document.checked:
            old = [p.tokens for p in earlier.placed] if earlier else []
            old = old or [sentence.tokens for sentence in document.sentences]
            if not twin and len(pool.find(old)) == len(old):
                new[document.digest] = document
                outdated += old
            else:
                project.notes.append(
                    f"{document.name} is left out with its labels: the project has that text, "
                    "and some of it is labelled or handed out already."
                )
    if repeats := len(found) - len(new):
        project.notes.append(f"Left out as already added: {counted(repeats, 'document')}.")
    return list(new.values()), pool.find(outdated) if outdated else []


def stage_documents(change: Change, found: Sequence[Document]) -> Added:
    project, added, lines = change.project, Added(), []
    pool = load_pool(project) if project.pool_path.exists() else None
    new, outdated = _new_documents(project, found, pool.corpus if pool else Corpus.of([]))
    for number, document in enumerate(new, 1):
        added.kinds[document.kind] += 1
        checked = [s for n, s in enumerate(document.sentences) if n in document.checked]
        added.labelled += checked
        added.pool += [
            s.tokens for n, s in enumerate(document.sentences) if n not in document.checked
        ]
        path = None
        if checked:
            stem = re.sub(r"[^\w-]", "_", document.name)[:60]
            path = free_name(
                project.column_file(
                    project.labelled_dir, f"added_{change.record.number}_{number}_{stem}"
                )
            )
            change.write(path, write_columns(checked, project.settings.style))
        lines.append(documents.as_line(document, relative(project, path) if path else None))
    if lines:
        change.write(
            free_name(project.documents_dir / f"{change.record.number:05}.jsonl"), "".join(lines)
        )
    if not pool:
        change.transaction.write(project.pool_path, guard_first_line([write_pool(added.pool)]))
        change.record.added = added.pool
    elif added.pool or outdated:
        change.edit_pool(pool, remove=outdated, add=added.pool)
    if unlisted := set(count_chunks(added.labelled)) - set(project.settings.types):
        project.notes.append(
            "Kept, but not learnt until minority_classes lists them: "
            f"{', '.join(sorted(unlisted))}."
        )
    return added
