"""BRAT's standoff files: a text, and an .ann file of marks on its characters."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from pal.errors import counted, quote
from pal.formats import offsets
from pal.formats.files import read_text
from pal.formats.marks import Extent, Findings, Mark, Placed, as_line
from pal.sentences import Sentence

_NUMBERS = r"[0-9]{1,12} [0-9]{1,12}"
_SPAN = re.compile(rf"(T\S*)\t(\S+) ((?:{_NUMBERS}(?:;{_NUMBERS})*)?) *(?:\t(.*))?")
_OTHER = re.compile(r"#.*|[AMREN*]\S*\t.*")  # notes, attributes, relations, events, links
_READINGS = {
    "its offsets count UTF-16 units, and were read so": offsets.utf16,
    "its offsets leave out the CR line ends or byte order mark of the text, and were read so": (
        offsets.without_windows_characters
    ),
}


def write_standoff(sentences: Sequence[Sentence], names: Mapping[str, str]) -> tuple[str, str]:
    """The text, a sentence on each line, and its .ann file."""
    lines = [as_line(sentence.tokens) + "\n" for sentence in sentences]
    chunks, start = [], 0
    for sentence, line in zip(sentences, lines, strict=True):
        placed = Placed.in_line(sentence.tokens, start)
        chunks += [(span.type, placed.extent(span)) for span in sentence.spans]
        start += len(line)
    text = "".join(lines)
    return text, write_ann(text, chunks, names)


def write_ann(text: str, chunks: Iterable[tuple[str, Extent]], names: Mapping[str, str]) -> str:
    """A chunk that holds a line break gets a fragment for each line, as BRAT needs."""
    lines = []
    for number, (type_, (start, end)) in enumerate(chunks, 1):
        fragments, parts = [], []
        for line in text[start:end].splitlines(keepends=True):
            if part := line.splitlines()[0]:
                fragments.append(f"{start} {start + len(part)}")
                parts.append(part)
            start += len(line)
        name = names.get(type_, type_)
        lines.append(f"T{number}\t{name} {';'.join(fragments)}\t{' '.join(parts)}\n")
    return "".join(lines)


def read_ann(path: Path, text: str, findings: Findings) -> list[Mark]:
    """The marks that fit the text, in code points. The others become problems."""
    marks = _parse(path, findings)
    if not any(_misfit(mark, text) for mark in marks):
        return marks
    for description, width in _READINGS.items():
        converted = offsets.to_code_points(marks, text, width)
        if converted and not any(_misfit(mark, text) for mark in converted):
            findings.notes.append(f"{path}: {description}.")
            return converted
    findings.problems += [f"{mark} {fault}." for mark in marks if (fault := _misfit(mark, text))]
    return [mark for mark in marks if not _misfit(mark, text)]


def _parse(path: Path, findings: Findings) -> list[Mark]:
    marks: dict[str, Mark] = {}
    others = 0
    for number, line in enumerate(re.split("\r\n|\n|\r", read_text(path)), 1):
        where = f"{path}, line {number}:"
        if match := _SPAN.fullmatch(line):
            name, type_, numbers, field = match.groups("")
            pairs = re.findall("([0-9]+) ([0-9]+)", numbers)
            mark = Mark(f"{where} {name}", type_, tuple((int(a), int(b)) for a, b in pairs), field)
            if marks.setdefault(name, mark) is not mark:
                findings.problems.append(f"{mark} has the id of an earlier line.")
        elif _OTHER.fullmatch(line):
            others += 1
        elif line.strip():
            findings.problems.append(
                f"{where} {quote(line)} is damaged: a span's line is an id, a tab, "
                "'type start end', a tab and the text."
            )
    if others:
        lines = counted(others, "line")
        findings.notes.append(f"{path}: {lines} of notes, attributes or relations not imported.")
    return list(marks.values())


def _misfit(mark: Mark, text: str) -> str:
    for start, end in mark.fragments:
        if start > end:
            return f"ends at {end}, before its start at {start}"
        if end > len(text):
            return f"has offsets {start} to {end}, beyond the {len(text)} characters of the text"
    parts = [text[start:end] for start, end in mark.fragments]
    held = " ".join(parts)
    fields = {mark.text.rstrip(), mark.text.split("\t")[0].rstrip()}
    if fields & {held.rstrip(), "".join(parts).rstrip(), ""}:
        return ""
    return f"does not match its offsets, which hold {quote(held)}"
