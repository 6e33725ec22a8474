"""The ways in which a file's offsets can count the characters of a text."""

from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate

from pal.formats.marks import Mark

Width = Callable[[str], int]  # how many units an offset gives to a character


def utf16(character: str) -> int:
    return 2 if character > "\uffff" else 1


def without_windows_characters(character: str) -> int:
    return character not in "\r\ufeff"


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
