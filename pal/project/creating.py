"""Making a project."""

from collections.abc import Sequence
from pathlib import Path

from pal.errors import PalError
from pal.formats.inputs import Reader
from pal.project.adding import Added, read_inputs, stage_documents
from pal.project.folders import Project
from pal.project.history import Change, read_history
from pal.project.locking import locked
from pal.project.settings.values import Settings, fault_in, faults_between
from pal.text.sentences import count_chunks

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
        added = stage_documents(change, found)
        change.transaction.write(root / "settings.py", text)
        change.commit()
    project.labelled_dir.mkdir(exist_ok=True)
    return project, added


def _refuse_existing(root: Path) -> None:
    if (root / "settings.py").exists():
        raise PalError(f"{root} is a project already. Bring in more text with pal add.")
