"""Checking marks against their text, and counting their offsets in code points."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import accumulate

import regex

from pal.errors import quote
from pal.formats.readers.input_file import InputFile
from pal.formats.standoff.marks import Mark

CODE_POINTS = "code-points"
UTF16 = "utf-16"
GRAPHEMES = "graphemes"
_LESS_WINDOWS = "less-windows"  # as counted on a copy that has no CR or byte order mark
DESCRIPTIONS = {
    CODE_POINTS: "count code points",
    UTF16: "count UTF-16 units",
    _LESS_WINDOWS: "leave out the CR line ends or byte order mark of the text",
    GRAPHEMES: "count graphemes",
}
# doccano's library follows an earlier Unicode than \X does, in which a virama joins no consonants.
_GRAPHEME = regex.compile(
    r"\p{Indic_Syllabic_Category=Consonant}[\p{GCB=Extend}\p{GCB=SpacingMark}\u200d]*|\X"
)
_JOINER = regex.compile(
    r"[\r\u200d\p{GCB=Extend}\p{GCB=SpacingMark}\p{GCB=Prepend}\p{GCB=RI}"
    r"\p{GCB=L}\p{GCB=V}\p{GCB=T}]"
)


def counts_code_points(text: str, unit: str) -> bool:
    """Whether offsets in this unit are offsets in code points, as they are in most texts."""
    if unit == CODE_POINTS:
        return True
    if unit == UTF16:
        return text.isascii() or len(text.encode("utf-16-le")) == 2 * len(text)
    if unit == GRAPHEMES:
        is_latin = text.isascii() or len(text.encode("latin-1", "ignore")) == len(text)
        return "\r" not in text if is_latin else not _JOINER.search(text)
    return "\r" not in text and "\ufeff" not in text


def converter(text: str, unit: str) -> Callable[[Mark], Mark | None]:
    """Return what converts a mark to code points, or to None if it is on no character's edge."""
    if counts_code_points(text, unit):
        return lambda mark: (
            mark if all(0 <= a <= b <= len(text) for a, b in mark.fragments) else None
        )
    if unit == GRAPHEMES:
        places = list(enumerate(accumulate(map(len, _GRAPHEME.findall(text)), initial=0)))
    else:
        widths = (1 + (c > "\uffff") if unit == UTF16 else c not in "\r\ufeff" for c in text)
        places = [(count, at) for at, count in enumerate(accumulate(widths, initial=0))]
    starts, ends = dict(places), dict(reversed(places))

    def convert(mark: Mark) -> Mark | None:
        if not all(a in starts and b in ends and a <= b for a, b in mark.fragments):
            return None
        fragments = tuple((starts[a], max(starts[a], ends[b])) for a, b in mark.fragments)
        return replace(mark, fragments=fragments)

    return convert


def reading(marks: Iterable[Mark], text: str, unit: str) -> list[Mark] | None:
    """Return the marks in code points, if in this unit each holds the text that it quotes."""
    converted = []
    for mark in map(converter(text, unit), marks):
        if mark is None or _mismatch(mark, text):
            return None
        converted.append(mark)
    return converted


def fits(marks: Sequence[Mark], text: str) -> bool:
    return any(reading(marks, text, unit) is not None for unit in DESCRIPTIONS)


def respaced(marks: Sequence[Mark], text: str) -> list[Mark]:
    """Give each mark's quote the text's spacing and case, for tools that do not keep those."""
    for unit in () if fits(marks, text) else DESCRIPTIONS:
        phrases = [held(mark, text) if mark else "" for mark in map(converter(text, unit), marks)]
        pairs = list(zip(marks, phrases, strict=True))
        if all(m.text.lower().split() in ([], phrase.lower().split()) for m, phrase in pairs):
            return [replace(mark, text=phrase if mark.text else "") for mark, phrase in pairs]
    return list(marks)


def verified(file: InputFile, marks: Sequence[Mark], text: str, unit: str) -> list[Mark]:
    """Return the marks that hold their text, in code points. The others become problems.

    Another unit is taken only if `unit` fails, and the marks quote texts that it fits.
    """
    in_unit = reading(marks, text, unit) if marks else []
    if in_unit is None and not file.options.offsets and any(mark.text for mark in marks):
        for other, description in DESCRIPTIONS.items():
            if (in_unit := reading(marks, text, other)) is not None:
                file.note(f"its offsets {description}, and were read so.")
                break
    if in_unit is None:
        in_unit, convert = [], converter(text, unit)
        for mark in marks:
            converted = convert(mark)
            if fault := _mismatch(converted, text) if converted else _outside(mark, text):
                file.options.findings.problems.append(f"{mark} {fault}.")
            elif converted:
                in_unit.append(converted)
    return [replace(mark, text=held(mark, text)) for mark in in_unit]


def held(mark: Mark, text: str) -> str:
    return " ".join([text[start:end] for start, end in mark.fragments])


def _outside(mark: Mark, text: str) -> str:
    for start, end in mark.fragments:
        if not 0 <= start <= end:
            return f"has impossible offsets, {start} to {end}"
        if end > len(text):
            return f"has offsets {start} to {end}, beyond the {len(text)} characters of the text"
    return "has an offset that is outside the text, or inside a character"


def _mismatch(mark: Mark, text: str) -> str:
    if not mark.text:
        return ""
    phrase = held(mark, text)
    spellings = {
        phrase,
        "".join([text[start:end] for start, end in mark.fragments]),
        regex.sub("[\r\n]", r"\\n", phrase) if "\\n" in mark.text else phrase,  # Label Studio's
        phrase.replace('"', " ").replace("\n", " "),  # PubTator's
    }
    quoted = {mark.text.rstrip(), mark.text.split("\t")[0].rstrip()}
    if "" in quoted or quoted & {spelling.rstrip() for spelling in spellings}:
        return ""
    return f"does not match its offsets, which hold {quote(phrase)}"
