"""The comments in which an export says what a model has guessed.

BRAT shows them, lets nobody edit them, and deletes them with their span. So a value that differs
from its comment is a person's.
"""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from pal.annotation.facts import values_in
from pal.annotation.layers import ATTRIBUTE, CODES, NESTED, RELATION, short_name
from pal.annotation.records import Details
from pal.formats.standoff.brat_signs import as_word, restored

GUESS = "AnnotationWarning"  # BRAT gives what has such a comment an orange glow
SUMMARY = "Guesses"  # on a cover
_CONFIDENCE = r"(?:, confidence \d\.\d\d)?"
_VALUE = re.compile(rf"predicted: (no )?([^\s=]+?)(?:=(\S+?))?{_CONFIDENCE}")
_LINE = re.compile(rf"predicted: (.*?){_CONFIDENCE}")
_SUMMARY = re.compile(r"predicted spans and relations: (\d{1,9})(?:; layers filled in: (.*))?")
_CONFIDENCE_NOTE = re.compile(r"confidence \d\.\d\d\b[ ;,.]*")


def with_confidence(text: str, chance: float | None) -> str:
    return f"predicted: {text}" + ("" if chance is None else f", confidence {chance:.2f}")


def words_in(details: Details, layer: str, name_of: Callable[[str], str]) -> set[str]:
    """Return a mention's values in a layer as a comment has them. A flag's is empty."""
    if layer == CODES:
        return {f"{name_of(link.source)}:{as_word(link.id)}" for link in details.links}
    return {"" if v is True else as_word(str(v)) for of, v in values_in(details) if of == layer}


def guess_comments(
    layer: str, details: Details, chance: float | None, name_of: Callable[[str], str]
) -> list[str]:
    """Word a layer's guesses in BRAT's names, which hold even without its configuration."""
    name = as_word(layer)
    if layer == NESTED or layer.startswith(RELATION):
        return [with_confidence(name, chance)]
    if layer.startswith(ATTRIBUTE):
        name = ATTRIBUTE + name_of(short_name(layer))
    said = [
        f"{name}={word}".removesuffix("=" * (not word))
        for word in words_in(details, layer, name_of)
    ]
    return [with_confidence(text, chance) for text in sorted(said) or [f"no {name}"]]


def read_value(comment: str, original: Callable[[str], str]) -> tuple[str, set[str]] | None:
    """Return a guess's layer, and its value as `words_in` gives it for the original names."""
    if not (match := _VALUE.fullmatch(comment)):
        return None
    is_lack, layer, word = match.groups("")
    if layer == CODES:
        source, _, id_ = word.partition(":")
        word = f"{original(source)}:{id_}"
    if layer.startswith(ATTRIBUTE):
        layer = ATTRIBUTE + original(short_name(layer))
    has_no_value = is_lack or layer == NESTED or layer.startswith(RELATION)
    return restored(layer), set() if has_no_value else {word}


def read_line(comment: str) -> str | None:
    """Return the line of a span or relation as it was guessed."""
    return match[1] if (match := _LINE.fullmatch(comment)) else None


class Summary(NamedTuple):
    items: int  # the predicted spans and relations that were under the cover
    layers: frozenset[str]  # that the model filled in there


def summary(items: int, layers: Iterable[str]) -> str:
    names = " ".join(map(as_word, sorted(layers)))
    return f"predicted spans and relations: {items}" + f"; layers filled in: {names}" * bool(names)


def read_summary(comment: str) -> Summary | None:
    match = _SUMMARY.fullmatch(comment)
    return match and Summary(int(match[1]), frozenset(map(restored, (match[2] or "").split())))


def without_confidence(note: str) -> str:
    """Return what a person has added to the note of a predicted span."""
    return note[match.end() :] if (match := _CONFIDENCE_NOTE.match(note)) else note
