"""BRAT's standoff files: a text, and an .ann file of marks on its characters."""

from collections.abc import Sequence
from itertools import accumulate

from pal.text.placed import Extent, Placed, as_line
from pal.text.sentences import Sentence


def lay_out(sentences: Sequence[Sentence]) -> tuple[str, list[Placed]]:
    """Return a text with a sentence on each line, and where each token stands in it."""
    lines = [as_line(sentence.tokens) + "\n" for sentence in sentences]
    starts = accumulate(map(len, lines), initial=0)
    return "".join(lines), [
        Placed.in_line(s.tokens, at) for s, at in zip(sentences, starts, strict=False)
    ]


def write_place(text: str, extents: Sequence[Extent]) -> str:
    """Return the offsets and the text field of a span's line.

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
