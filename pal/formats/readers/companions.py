"""Texts whose annotations are in another file, which is then the one to read."""

from collections.abc import Iterable
from pathlib import Path

from pal.formats.readers import ehost, i2b2_concepts
from pal.formats.readers.brat import beside

FORMS = ("auto", "i2b2", "ehost")


def standing_for(path: Path) -> Path:
    """Return the file from which this one's document is read."""
    suffix = path.suffix.lower()
    if suffix in i2b2_concepts.SUFFIXES[1:]:
        return i2b2_concepts.companion(path, ".con") or path
    if suffix == ".txt":
        other = i2b2_concepts.companion(path, ".con") or ehost.annotations_of(path)
        return other if other and not beside(path, ".ann").is_file() else path
    return path


def once_each(files: Iterable[tuple[Path, str]]) -> list[tuple[Path, str]]:
    """Return the files to read, each with its name. A text that has annotations names them."""
    mapped = [(standing_for(path), path, name) for path, name in files]
    names = {read.absolute(): name for read, path, name in mapped if read != path}
    paired, once = set(names), []
    for read, path, name in mapped:
        if read == path and ehost.is_in_project(path):  # named as it will be once it is annotated
            once.append((read, name.rpartition("/")[2]))
        elif not paired or (key := read.absolute()) not in paired:
            once.append((read, name))
        elif key in names:
            once.append((read, names.pop(key)))
    return once
