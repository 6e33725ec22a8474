"""Making a project, and bringing text into one."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pal import progress
from pal.errors import PalError, counted, error_list
from pal.formats.columns import write_columns
from pal.formats.inputs import Document, Reader
from pal.formats.pool import guard_first_line, read_pool, write_pool
from pal.project import documents
from pal.project.folders import Project
from pal.project.history import Change, read_history, relative
from pal.project.locking import locked
from pal.project.settings import Settings, fault_in, faults_between
from pal.project.transaction import free_name
from pal.sentences import Sentence, Tokens, count_chunks

_SETTINGS = """\
# The labels to learn. To add a type, add its two labels and run: pal check --new-types
minority_classes = {labels!r}

# The language that pal add and pal tag split raw text by.
language = {language!r}

model_type = "ChainCRF"
selection_strategy = "cost_aware"

# Sentences in each batch.
nr_of_samples = 50

# Each round keeps a copy of the pool as it was. This many stay, or "all".
pool_copies_to_keep = 3

# Lists of known terms, one on each line, give a head start.
# lexicons = {lexicons!r}

# A pretrained encoder saves much annotation. It needs the encoder extra and one download.
# encoder = {encoder!r}
"""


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


def create_project(root: Path, reader: Reader, paths: Sequence[Path]) -> tuple[Project, Added]:
    """Without types, it takes those that the text's own annotations have."""
    _refuse_existing(root)
    found = read_inputs(reader, paths)
    types = reader.types or sorted(
        count_chunks(s for document in found for s in document.sentences)
    )
    if not types:
        raise PalError("Name the types to mark, as in: --types drug,disorder")
    labels = [prefix + type_ for type_ in types for prefix in ("B-", "I-")]
    settings = Settings(minority_classes=tuple(labels), language=reader.language)
    if fault := fault_in("minority_classes", tuple(labels)) or "".join(faults_between(settings)):
        raise PalError(f"These types cannot be used: {fault}")
    english = reader.language.split("-")[0] == "en"
    text = _SETTINGS.format(
        labels=labels,
        language=reader.language,
        lexicons={types[0]: "terms.txt"},
        encoder="FacebookAI/roberta-base" if english else "FacebookAI/xlm-roberta-base",
    )
    root.mkdir(parents=True, exist_ok=True)
    project = Project(root, settings, list(reader.findings.notes))
    with locked(project):
        _refuse_existing(root)
        change = Change(project, read_history(project), "addition")
        added = _stage(change, found)
        change.transaction.write(root / "settings.py", text)
        change.commit()
    project.labelled_dir.mkdir(exist_ok=True)
    return project, added


def _refuse_existing(root: Path) -> None:
    if (root / "settings.py").exists():
        raise PalError(f"{root} is a project already. Bring in more text with pal add.")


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
        added = _stage(change, found)
        if added.kinds:
            change.commit()
    return added


def _stage(change: Change, found: Sequence[Document]) -> Added:
    project, added = change.project, Added()
    known = {stored.digest: stored for stored in documents.read_documents(project)}
    new: dict[str, Document] = {}
    for document in found:
        earlier, twin = known.get(document.digest), new.get(document.digest)
        is_annotated = (earlier and earlier.labelled_file) or (twin and twin.checked)
        if not (earlier or twin) or (document.checked and not is_annotated):
            new[document.digest] = document
        elif document.checked:
            name = (earlier or twin or document).name
            project.notes.append(
                f"{document.name} is left out with its labels: it has the text of {name}."
            )
    if repeats := len(found) - len(new):
        project.notes.append(f"Left out as already added: {counted(repeats, 'document')}.")
    lines, outdated = [], []
    for number, document in enumerate(new.values(), 1):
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
        if earlier := known.get(document.digest):  # it was in the pool, and now has annotations
            outdated += [p.tokens for p in earlier.placed] or [s.tokens for s in document.sentences]
        lines.append(documents.as_line(document, relative(project, path) if path else None))
    if lines:
        change.write(
            free_name(project.documents_dir / f"{change.record.number:05}.jsonl"), "".join(lines)
        )
    if not project.pool_path.exists():
        change.transaction.write(project.pool_path, guard_first_line([write_pool(added.pool)]))
        change.record.added = added.pool
    elif added.pool or outdated:
        pool = read_pool(project.pool_path)
        change.edit_pool(pool, remove=pool.corpus.find(outdated), add=added.pool)
    if unlisted := set(count_chunks(added.labelled)) - set(project.settings.types):
        project.notes.append(
            "Kept, but not learnt until minority_classes lists them: "
            f"{', '.join(sorted(unlisted))}."
        )
    return added
