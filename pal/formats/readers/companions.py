"""Texts whose annotations are in another file, which is then the one to read."""

import os
from collections.abc import Iterable
from pathlib import Path

from pal.formats.readers import i2b2_concepts

FORMS = ("auto", "i2b2", "ehost")
EHOST_SUFFIX = ".knowtator.xml"


def beside(path: Path, suffix: str) -> Path:
    """Return the other file of a pair, whose suffix may be in capitals."""
    usual, capitals = path.with_suffix(suffix), path.with_suffix(suffix.upper())
    return capitals if not usual.exists() and capitals.exists() else usual


def _ehost_annotations(text: Path) -> Path | None:
    others = [text.with_name(text.name + EHOST_SUFFIX)]
    if _is_in_ehost_project(text):
        others.append(folder_beside(text, "saved") / others[0].name)
    return next(filter(os.path.isfile, others), None)


def _is_in_ehost_project(text: Path) -> bool:
    return text.absolute().parts[-2:-1] == ("corpus",) and folder_beside(text, "saved").is_dir()


def folder_beside(path: Path, name: str) -> Path:
    return Path(os.path.normpath(path.parent / os.pardir / name))


def standing_for(path: Path) -> Path:
    """Return the file from which this one's document is read."""
    suffix = path.suffix.lower()
    if suffix in i2b2_concepts.SUFFIXES[1:]:
        return i2b2_concepts.companion(path, ".con") or path
    if suffix == ".txt":
        other = i2b2_concepts.companion(path, ".con") or _ehost_annotations(path)
        return other if other and not beside(path, ".ann").is_file() else path
    return path


def once_each(files: Iterable[tuple[Path, str]]) -> list[tuple[Path, str]]:
    """Return the files to read, each with its name. A text that has annotations names them."""
    mapped = [(standing_for(path), path, name) for path, name in files]
    names = {read.absolute(): name for read, path, name in mapped if read != path}
    paired, once = set(names), []
    for read, path, name in mapped:
        if read == path and _is_in_ehost_project(path):  # named as it will be once it is annotated
            once.append((read, name.rpartition("/")[2]))
        elif not paired or (key := read.absolute()) not in paired:
            once.append((read, name))
        elif key in names:
            once.append((read, names.pop(key)))
    return once
