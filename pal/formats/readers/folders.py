"""The files that a path stands for, and the name that each gives its documents."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Container, Iterable
from pathlib import Path

from pal.errors import PalError, counted
from pal.formats.readers.companions import beside
from pal.formats.readers.file_kinds import KINDS, UNREAD
from pal.formats.readers.input_file import (
    COLUMN_SUFFIXES,
    CSV_SUFFIXES,
    HTML_SUFFIXES,
    JSON_SUFFIXES,
)

_TEXTS = (".txt", ".text", ".md")
_ANNOTATED = (".conllu", ".pubtator", ".xml", ".xmi", ".con", ".spacy")
_TABLES = (*COLUMN_SUFFIXES, *CSV_SUFFIXES, *JSON_SUFFIXES)
_SUFFIXES = (*_TEXTS, *_ANNOTATED, *_TABLES, *KINDS, *HTML_SUFFIXES)
_SPLIT = re.compile(
    r"(?i)(all|train(ing)?|dev(el(opment)?)?|val(id(ation)?)?|test)([ _-]?(set|data|\d+))?"
)
_LOCK = "~$"  # begins the name of the file that Word or Excel keeps beside an open one


def matching(given: Path) -> list[Path]:
    """Return the paths that a pattern such as notes/*.txt matches. Windows leaves this to us."""
    if os.path.lexists(given) or not any(sign in str(given) for sign in "*?["):
        return [given]
    # Brackets are more often part of a folder's name than a choice of characters.
    for pattern in (str(given).replace("[", "[[]"), str(given)):
        paths = map(Path, glob.glob(pattern, recursive=True))  # noqa: PTH207 (it may be absolute)
        is_deep = "**" in pattern  # and so matches a folder's files as well as the folder
        kept = [p for p in paths if not (p.name.startswith(_LOCK) or (is_deep and p.is_dir()))]
        if kept:
            return sorted(kept)
    raise PalError(f"There is no file or folder that matches {given}.")


def is_split(name: str) -> bool:
    """Whether a folder is named as a part of a corpus is, and so not after a person."""
    return bool(_SPLIT.fullmatch(name))


def has_annotators(folder: Path, known: Container[str]) -> bool:
    """Whether a folder holds a folder of BRAT documents for each annotator, and no others.

    That shows in the name of a `known` annotator, or in documents that two of them have under one
    name: most with the same text, and some with other marks.
    """
    copies: dict[tuple[str, ...], list[Path]] = defaultdict(list)
    names = set()
    for ann in folder.rglob("[!.]*.ann"):
        name, *rest = ann.relative_to(folder).parts
        names.add(name)
        copies[tuple(rest)] += [ann] * beside(ann, ".txt").exists()
    if () in copies or any(map(is_split, names)):
        return False
    shared = [anns for anns in copies.values() if len(anns) > 1]
    versions = [anns for anns in shared if _are_alike(beside(ann, ".txt") for ann in anns)]
    is_annotated_twice = 2 * len(versions) > len(shared) and not all(map(_are_alike, versions))
    return is_annotated_twice or any(name in known for name in names)


def _are_alike(paths: Iterable[Path]) -> bool:
    return len({tuple(path.read_bytes().split()) for path in paths}) == 1


def named_files(given: Path, notes: list[str]) -> list[tuple[Path, str]]:
    """Return the files of a file, folder or pattern.

    A pattern may match both files of a BRAT pair.
    """
    return list(dict.fromkeys(named for path in matching(given) for named in _named(path, notes)))


def _named(given: Path, notes: list[str]) -> list[tuple[Path, str]]:
    """Return a path's files with their names, at all depths but less hidden ones.

    An .ann file stands for its text.
    """
    if not given.exists():
        raise PalError(f"There is no file or folder {given}.")
    if not given.is_dir():
        path = beside(given, ".txt") if given.suffix.lower() == ".ann" else given
        if not path.exists():
            raise PalError(f"{given} has no {path.name} beside it.")
        return [(path, _storable(path.stem))]
    depth = len(given.parts)  # since Path.relative_to is slow
    visible = {
        path: path.suffix.lower()
        for path in sorted(given.rglob("*"))
        if path.is_file() and not any(part.startswith((".", _LOCK)) for part in path.parts[depth:])
    }
    readable = [path for path, suffix in visible.items() if suffix in _SUFFIXES]
    known = (*_SUFFIXES, ".ann", ".conf", ".ast", ".rel")
    if others := [path for path, suffix in visible.items() if suffix not in known]:
        files = counted(len(others), "file")
        example = min(others, key=lambda path: path.suffix.lower() not in UNREAD)
        _, remedy = UNREAD.get(example.suffix.lower(), ("", ""))
        note = f"Not read: {files} of other kinds in {given}, such as {example.name}. {remedy}"
        notes.append(note.rstrip())
    anns = [path for path, suffix in visible.items() if suffix == ".ann"]
    stems = {path.with_suffix("") for path in readable if anns}
    if alone := [path.name for path in anns if path.with_suffix("") not in stems]:
        files = counted(len(alone), ".ann file")
        notes.append(f"Not read: {files} with no text in {given}, such as {alone[0]}.")
    return [(path, _storable("/".join((*path.parts[depth:-1], path.stem)))) for path in readable]


def _storable(name: str) -> str:
    return name.encode(errors="replace").decode()
