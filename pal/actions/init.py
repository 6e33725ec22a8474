"""Making a project."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from pal.actions.add import Addition, add_documents
from pal.annotation.schema import Schema
from pal.errors import PalError, error_list
from pal.formats.readers.registry import Reader
from pal.formats.terminology import read_terminology
from pal.project.access import changing
from pal.project.folders import Project
from pal.project.settings import layers
from pal.project.settings.values import Settings, fault_in, faults_between, normalise
from pal.project.store.git import git_files
from pal.project.store.lock import make_state_dir
from pal.text.segmentation.languages import language_of
from pal.workflow.intake.reading import read_intake
from pal.workflow.intake.schemas import schema_in

_SETTINGS = """\
# The labels to learn. To add a type, add its two labels and run: pal check --new-types
# To rename, merge or drop one, run: pal types
minority_classes = {labels!r}

# The language that pal add and pal tag split raw text by.
language = {language!r}
{layers}
model_type = "ChainCRF"
selection_strategy = "cost_aware"

# Sentences in each batch.
nr_of_samples = 50

# Each round keeps a copy of the pool as it was. This many stay, or "all".
pool_copies_to_keep = 3

# Lists of known terms, one on each line, give a head start.
# lexicons = {lexicons!r}

# A pretrained encoder saves much annotation. It is downloaded once, and no text leaves the machine.
{unless_asked}encoder = {encoder!r}
"""
_MEANINGS = {
    "attributes": "The types that can have each attribute. One with no values is a flag.",
    "vocabularies": "A table of id, name and synonyms for a type, or None for labelled codes.",
    "relations": "The types at each end of a relation.",
}


class Download(NamedTuple):
    name: str
    size: str


def encoder_for(language: str) -> Download:
    if language_of(language).code == "en":
        return Download("FacebookAI/roberta-base", "500 MB")
    return Download("FacebookAI/xlm-roberta-base", "1.1 GB")


def create_project(
    root: Path,
    reader: Reader,
    paths: Sequence[Path],
    language: str,
    encoder: str | None = None,
    declared: Mapping[str, Any] = {},
) -> tuple[Project, Addition]:
    """Create a project, with the types and layers of the text's annotations unless given any.

    `declared` has settings for more layers, which come first.
    """
    _refuse_existing(root)
    reader.each_annotator = not reader.findings.resolve
    intake = read_intake(reader, paths, language, root)
    types = reader.types or sorted(
        {type_ for annotated in intake.annotated for type_ in annotated.types}
    )
    if not types:
        raise PalError("Name the types to mark, as in: --types drug,disorder")
    labels = [prefix + type_ for type_ in types for prefix in ("B-", "I-")]
    settings = Settings(minority_classes=tuple(labels), language=language)
    if fault := fault_in("minority_classes", tuple(labels)) or "".join(faults_between(settings)):
        remedy = "" if reader.types else " Name those to learn with --types. The others are kept."
        raise PalError(f"These types cannot be used: {fault}{remedy}")
    settings = _with_layers(settings, schema_in(intake.annotated, types), declared, root)
    if encoder:
        settings = replace(settings, encoder=_provide(encoder, root))
    text = _SETTINGS.format(
        labels=labels,
        language=language,
        layers=_layers_text(settings),
        lexicons={types[0]: "terms.txt"},
        unless_asked="" if encoder else "# ",
        encoder=settings.encoder or encoder_for(language).name,
    )
    root.mkdir(parents=True, exist_ok=True)
    project = Project(root, settings, list(reader.findings.notes))
    make_state_dir(project)
    with changing(project) as change:
        _refuse_existing(root)
        for name, content in git_files(project).items():
            change.put(root / name, content)
        change.put(project.settings_path, text.encode())
        added = add_documents(change, intake, test=False)
    project.labelled_dir.mkdir(exist_ok=True)
    return project, added


def _with_layers(
    settings: Settings, seen: Schema, declared: Mapping[str, Any], root: Path
) -> Settings:
    values: dict[str, Any] = {
        name: normalise(entries | declared.get(name, {}))
        for name, entries in layers.as_settings(seen).items()
    }
    if faults := faults_between(replace(settings, **values)):
        raise error_list("The layers cannot be used:", faults)
    for type_, path in declared.get("vocabularies", {}).items():
        given = Path(path).expanduser()
        read_terminology(table := root / given if (root / given).is_file() else given)
        values["vocabularies"][type_] = _as_setting(table, root)
    nested = declared.get("nested")
    return replace(settings, nested=(seen.nested or None) if nested is None else nested, **values)


def _as_setting(path: Path, root: Path) -> str:
    """Return a path that holds from any folder, and in a clone if it is inside the project."""
    path, root = path.resolve(), root.resolve()
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


def _layers_text(settings: Settings) -> str:
    """Return the lines for the layers that there are, so that a flat project has none."""
    lines = [f"\n# Whether to find mentions inside others.\nnested = {settings.nested}\n"]
    lines *= settings.nested is not None
    for name, entries in layers.as_settings(settings.declared).items():
        lines += [f"\n# {_MEANINGS[name]}\n{name} = {layers.as_source(entries)}\n"] * bool(entries)
    return "".join(lines)


def _provide(encoder: str, root: Path) -> str:
    """Download an encoder or check its folder, and return what settings.py is to call it."""
    from pal.learning.encoders.loading import provide

    given = Path(encoder).expanduser()
    if not (folders := [folder.resolve() for folder in (root / given, given) if folder.is_dir()]):
        provide(encoder)
        return encoder
    provide(str(folder := folders[0]))
    return _as_setting(folder, root)


def _refuse_existing(root: Path) -> None:
    if (root / "settings.py").exists():
        raise PalError(f"{root} is a project already. Bring in more text with pal add.")
