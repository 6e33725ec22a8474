"""BRAT's standoff files: a text, and an .ann file of marks on its characters."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate

from pal.formats.standoff.brat_config import brat_names
from pal.text.placed import Extent, Placed, as_line
from pal.text.sentences import Sentence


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


def write_notes(notes: Iterable[str]) -> str:
    """Further lines for what `write_ann` wrote: each chunk's note, unless it is empty."""
    return "".join(
        f"#{number}\tAnnotatorNotes T{number}\t{' '.join(note.split())}\n"
        for number, note in enumerate(notes, 1)
        if note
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
