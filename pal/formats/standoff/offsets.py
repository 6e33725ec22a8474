"""Checking marks against their text, whichever way their offsets count its characters."""

from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate

from pal.errors import quote
from pal.formats.standoff.marks import Findings, Mark

Width = Callable[[str], int]  # how many units an offset gives to a character


def utf16(character: str) -> int:
    return 2 if character > "\uffff" else 1


def _without_windows_characters(character: str) -> int:
    return character not in "\r\ufeff"


_READINGS = {
    "count UTF-16 units": utf16,
    "leave out the CR line ends or byte order mark of the text": _without_windows_characters,
}


def units_before(text: str, width: Width) -> list[int]:
    """For each code point, and for the end of the text, its offset in the other unit."""
    return [0, *accumulate(map(width, text))]


def to_code_points(marks: list[Mark], text: str, width: Width) -> list[Mark] | None:
    """The marks counted in code points, or None if an offset falls on no character's edge."""
    units = list(enumerate(units_before(text, width)))
    as_start = {unit: index for index, unit in units}
    as_end = {unit: index for index, unit in reversed(units)}
    try:
        return [
            replace(mark, fragments=tuple((as_start[a], as_end[b]) for a, b in mark.fragments))
            for mark in marks
        ]
    except KeyError:
        return None


def fit(marks: list[Mark], text: str, where: str, findings: Findings) -> list[Mark]:
    """The marks that hold their text, in code points. The others become problems.

    Another reading of the offsets is taken only if code points fail and it fits every mark.
    """
    if not any(_misfit(mark, text) for mark in marks):
        return marks
    for description, width in _READINGS.items():
        converted = to_code_points(marks, text, width)
        if converted and not any(_misfit(mark, text) for mark in converted):
            findings.notes.append(f"{where}: its offsets {description}, and were read so.")
            return converted
    findings.problems += [f"{mark} {fault}." for mark in marks if (fault := _misfit(mark, text))]
    return [mark for mark in marks if not _misfit(mark, text)]


def _misfit(mark: Mark, text: str) -> str:
    for start, end in mark.fragments:
        if not 0 <= start <= end:
            return f"has impossible offsets, {start} to {end}"
        if end > len(text):
            return f"has offsets {start} to {end}, beyond the {len(text)} characters of the text"
    parts = [text[start:end] for start, end in mark.fragments]
    held = " ".join(parts)
    fields = {mark.text.rstrip(), mark.text.split("\t")[0].rstrip()}
    if fields & {held.rstrip(), "".join(parts).rstrip(), ""}:
        return ""
    return f"does not match its offsets, which hold {quote(held)}"
