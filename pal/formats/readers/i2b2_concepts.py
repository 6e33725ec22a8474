"""i2b2's files of 2010, which count lines from 1 and words from 0, with ends that are inclusive.

A text's concepts are in a .con file, their assertions in an .ast and their relations in a .rel.
These lie beside the text, or in the folders concept, ast and rel beside the folder txt.
"""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from pal.annotation.records import Details, Relation
from pal.errors import PalError, quote
from pal.formats.readers.input_file import InputFile
from pal.formats.readers.relations import between
from pal.formats.readers.span_lists import type_name
from pal.formats.standoff.marks import Mark

SUFFIXES = (".con", ".ast", ".rel")
_FOLDERS = {".txt": ("txt",), ".con": ("concept", "concepts", "con"), ".ast": ("ast",)}
_FOLDERS[".rel"] = ("rel",)
_PLACE = r'c="(.*?)" (\d{1,9}):(\d{1,9}) (\d{1,9}):(\d{1,9})'
CONCEPT = re.compile(rf'{_PLACE}\|\|t="([^"]*[^"\s])"(?:\|\|a="([^"]*)")?')
_RELATION = re.compile(rf'{_PLACE}\|\|r="([^"]*)"\|\|{_PLACE}')


def companion(path: Path, suffix: str) -> Path | None:
    """Return the same document's file with another suffix, if there is one."""
    others = [path.with_suffix(suffix)]
    if path.absolute().parent.name in _FOLDERS.get(path.suffix.lower(), ()):
        above = Path(os.path.normpath(path.parent / os.pardir))
        others += [above / folder / others[0].name for folder in _FOLDERS[suffix]]
    return next(filter(os.path.isfile, others), None)


def read(file: InputFile) -> tuple[str, list[Mark], list[Relation], dict[str, Any]]:
    def opened(path: Path) -> InputFile:
        return InputFile(path, file.name, file.options, file.tally)

    if not (text_path := companion(file.path, ".txt")):
        raise PalError(f"{file.path} has no {file.path.stem}.txt beside it, or in ../txt.")
    concepts = _Concepts(opened(text_path).text())
    paths = [file.path, *(companion(file.path, suffix) for suffix in SUFFIXES[1:])]
    for path in () if file.options.ignore_labels else dict.fromkeys(filter(None, paths)):
        for number, line in opened(path).numbered_lines():
            if line.strip():
                concepts.add(f"{path}, line {number}", line.strip())
    return concepts.text, list(concepts.marks.values()), concepts.relations, {}


class _Concepts:
    def __init__(self, text: str) -> None:
        self.text = text
        self.marks: dict[tuple[tuple[int, int], str], Mark] = {}
        self.relations: list[Relation] = []
        self._ids: dict[tuple[int, int], str] = {}
        word = re.compile("[^\\s\ufeff]+")
        self._words = [
            [match.span() for match in word.finditer(text, *line.span())]
            for line in re.finditer(r"[^\r\n]*(?:\r\n?|\n|\Z)", text)
        ]

    def add(self, where: str, line: str) -> None:
        if match := _RELATION.fullmatch(line):
            ends = match.groups()[:5], match.groups()[6:]
            source, target = (self._ids.get(self._extent(where, end), "") for end in ends)
            self.relations.append(between(f"R{len(self.relations) + 1}", match[6], source, target))
        elif match := CONCEPT.fullmatch(line):
            extent, type_ = self._extent(where, match.groups()[:5]), type_name(match[6])
            new = Mark(where, type_, (extent,), "", f"T{len(self.marks) + 1}")
            mark = self.marks.setdefault((extent, type_), new)
            self._ids.setdefault(extent, mark.id)
            if match[7]:
                details = Details((("assertion", match[7]),))
                self.marks[extent, type_] = replace(mark, details=details)
        else:
            raise PalError(
                f'{where}: {quote(line)} is not in i2b2\'s form, c="a cough" 2:3 2:4||t="problem".'
            )

    def _extent(self, where: str, place: tuple[str, ...]) -> tuple[int, int]:
        quoted, (first_line, first, last_line, last) = place[0], map(int, place[1:])
        try:
            start, end = self._words[first_line - 1][first][0], self._words[last_line - 1][last][1]
        except IndexError:
            start = end = 0
        if start >= end or not first_line:
            raise PalError(f"{where}: the text has no such line or word for {quote(quoted)}.")
        if _letters(held := self.text[start:end]) != _letters(quoted):
            raise PalError(f"{where}: {quote(quoted)} does not match its place: {quote(held)}.")
        return start, end


def _letters(phrase: str) -> str:
    """Fold a phrase for comparing, as the quotes are in lower case and some lack a final stop."""
    return re.sub(r"\W", "", phrase.casefold())
