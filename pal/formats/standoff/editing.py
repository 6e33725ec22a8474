"""Editing an .ann file in place, so that an annotator's other work in it stays as it is."""

import re
from bisect import bisect_right
from collections.abc import Collection
from itertools import accumulate

_OFFSETS = re.compile(r"(\d+) (\d+)")
_NAMES = re.compile(r"(?<=[\s:])[TERAMN]\d+\b")


def lines_of(text: str) -> list[str]:
    """Return a text's lines, with their line ends."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def retyped(ann: str, old: Collection[str], new: str | None, letters: str = "T") -> str:
    """Give the new name to the lines that have an old one and such an id, or take them out."""
    rows, gone = _rows(ann), set()
    for row in (row for row in rows if _is_mark(row, letters)):
        type_, _, offsets = row[1].partition(" ")
        if type_ in old:
            row[1] = f"{new} {offsets}"
            gone |= set() if new else {row[0]}
    return _without(rows, gone)


def without_lines(ann: str, lines: list[str], cut: list[bool]) -> str:
    """Return the .ann file for a text less the `cut` lines: their marks go, and the others move."""
    starts = list(accumulate(map(len, lines), initial=0))
    lost = list(accumulate(len(line) * goes for line, goes in zip(lines, cut, strict=True)))

    def line_at(offset: int) -> int:
        return min(bisect_right(starts, offset), len(lines)) - 1

    def shifted(match: re.Match[str]) -> str:
        shift = lost[line_at(int(match[1]))]
        return f"{int(match[1]) - shift} {int(match[2]) - shift}"

    rows, gone = _rows(ann), set()
    for row in filter(_is_mark, rows):
        type_, _, offsets = row[1].partition(" ")
        pairs = [(int(a), int(b)) for a, b in _OFFSETS.findall(offsets)]
        if any(any(cut[line_at(a) : line_at(max(b - 1, a)) + 1]) for a, b in pairs):
            gone.add(row[0])
        row[1] = f"{type_} {_OFFSETS.sub(shifted, offsets)}"
    return _without(rows, gone)


def _rows(ann: str) -> list[list[str]]:
    return [line.split("\t", 2) for line in lines_of(ann)]


def _is_mark(row: list[str], letters: str = "T") -> bool:
    return row[0].lstrip("\ufeff").startswith(tuple(letters)) and len(row) > 1


def _without(rows: list[list[str]], gone: set[str]) -> str:
    """Write the rows less those `gone`, and less all that refers to them, even indirectly."""
    while more := {r[0] for r in rows if len(r) > 1 and gone & {*_NAMES.findall(r[1])}} - gone:
        gone |= more
    return "".join("\t".join(row) for row in rows if row[0] not in gone)
