"""BRAT's standoff files: a text, and an .ann file of marks on its characters."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

from pal.errors import PalError, counted, quote
from pal.formats import files
from pal.formats.standoff import offsets
from pal.formats.standoff.brat_config import brat_names, types_by_brat_name
from pal.formats.standoff.marks import Findings, Mark, Marked
from pal.text.placed import Extent, Placed, as_line
from pal.text.sentences import Sentence

_NUMBERS = r"[0-9]{1,12} [0-9]{1,12}"
_SPAN = re.compile(rf"(T\S*)\t(\S+) ((?:{_NUMBERS}(?:;{_NUMBERS})*)?) *(?:\t(.*))?")
_OTHER = re.compile(r"#.*|[AMREN*]\S*\t.*")  # notes, attributes, relations, events, links


def write_batch(sentences: Sequence[Sentence], types: Sequence[str], stamp: str) -> dict[str, str]:
    text, ann = write_standoff(sentences, brat_names(types))
    return {f"brat_tolabel_{stamp}.ann": ann, f"brat_tolabel_{stamp}.txt": text}


def lay_out(sentences: Sequence[Sentence]) -> tuple[str, list[Placed]]:
    """A text with a sentence on each line, and where each token stands in it."""
    lines = [as_line(sentence.tokens) + "\n" for sentence in sentences]
    starts = accumulate(map(len, lines), initial=0)
    return "".join(lines), [
        Placed.in_line(s.tokens, at) for s, at in zip(sentences, starts, strict=False)
    ]


def write_standoff(sentences: Sequence[Sentence], names: Mapping[str, str]) -> tuple[str, str]:
    """The text and its .ann file."""
    text, placed = lay_out(sentences)
    pairs = zip(sentences, placed, strict=True)
    chunks = [(span.type, own.extent(span)) for sentence, own in pairs for span in sentence.spans]
    return text, write_ann(text, chunks, names)


def write_ann(text: str, chunks: Iterable[tuple[str, Extent]], names: Mapping[str, str]) -> str:
    return "".join(
        f"T{number}\t{names.get(type_, type_)} {write_place(text, [extent])}\n"
        for number, (type_, extent) in enumerate(chunks, 1)
    )


def write_place(text: str, extents: Sequence[Extent]) -> str:
    """The offsets and the text field of a span's line.

    BRAT needs a fragment for each line of the text, and fragments that do not overlap.
    """
    fragments, free = [], 0
    for start, end in sorted(extents):
        start, free = max(start, free), max(end, free)
        for line in text[start:end].splitlines(keepends=True):
            if part := line.splitlines()[0]:
                fragments.append((start, start + len(part)))
            start += len(line)
    fragments = fragments or [(min(extents)[0],) * 2]
    numbers = ";".join(f"{start} {end}" for start, end in fragments)
    return f"{numbers}\t{' '.join(text[start:end] for start, end in fragments)}"


def read_document(ann: Path, types: Sequence[str], resolve: bool) -> list[Marked]:
    if not ann.with_suffix(".txt").is_file():
        raise PalError(f"{ann} has no {ann.stem}.txt beside it.")
    text, findings = files.read_document(ann.with_suffix(".txt")), Findings(resolve)
    real = types_by_brat_name(types)
    marks = [replace(mark, type=real.get(mark.type, mark.type)) for mark in _parse(ann, findings)]
    return [Marked(ann, ann.stem, text, offsets.fit(marks, text, str(ann), findings), findings)]


def _parse(path: Path, findings: Findings) -> list[Mark]:
    marks: dict[str, Mark] = {}
    others = 0
    for number, line in enumerate(
        re.split("\r\n|\n|\r", files.read_document(path).removeprefix("\ufeff")), 1
    ):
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
            files.refuse_conflict_marker(line, path, number)
            findings.problems.append(
                f"{where} {quote(line)} is damaged: a span's line is an id, a tab, "
                "'type start end', a tab and the text."
            )
    if others:
        lines = counted(others, "line")
        findings.notes.append(f"{path}: {lines} of notes, attributes or relations not imported.")
    return list(marks.values())
