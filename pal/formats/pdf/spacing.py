"""How the glyphs of a printed line fall into words, cells, superscripts and subscripts."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

import numpy as np

from pal.formats import raised_text
from pal.formats.pdf.calls import returned, written
from pal.formats.pdf.direction import Glyph
from pal.formats.pdf.layer import NOTHING, Layer, codes_of
from pal.formats.pdf.pieces import (
    HYPHEN,
    INDENT,
    MARKER,
    NEXT_LINE,
    SPACE,
    STOPS,
    WIDE_GAP,
    WIDEST_JUSTIFIED,
    Piece,
    are_tagged_apart,
    are_tagged_together,
)

# In times the size of the font
SHIFT = 0.07  # the least that counts, of a baseline
_RAISED, _RAISED_AT_FULL_SIZE = 0.15, 0.25
_SMALLER = 0.45, 0.92
_TIGHTEST = 0.09  # of the spaces between words
_LINE_OF_WORDS = re.compile(f"[^\r\n{HYPHEN}]{{20,}}")
_WORD_EDGE = re.compile(r"[a-z;][A-Za-z0-9(]|[A-Z0-9).,][a-z]|(?<=[a-z])[.,][A-Z0-9]")


def share_of_gaps(text: str, layer: Layer) -> float:
    """Return about how many of a page's spaces are mere gaps, as typesetters leave them."""
    samples = [text.find(" ", len(text) * part // 6) for part in range(1, 6)]
    return returned("FPDFText_IsGenerated", samples, layer.handle).count(1) / len(samples)


def missed_spaces(text: str, layer: Layer) -> set[int]:
    """Return where words begin that lack a space before them, in a tightly set line.

    PDFium adds one only where a gap is wide for its font.
    """
    origins = layer.origins(places := range(len(text)))
    rights = written("FPDFText_GetLooseCharBox", places, layer.handle)[:, 2]
    gaps, codes = origins.real[1:] - rights[:-1], codes_of(text)
    is_level = (codes[1:] > 32) & (codes[:-1] > 32) & (np.diff(origins.imag) == 0)
    # The box of an f reaches over what follows. The letters of a ligature have one origin.
    is_single = (steps := np.diff(origins.real) > 0) & np.r_[True, steps[:-1]]
    fs = np.flatnonzero(is_level & is_single & (codes[:-1] == ord("f")))
    for width in np.unique(widths := np.round(rights[fs] - origins.real[fs], 1)):
        gaps[fs[widths == width]] -= min(np.median(gaps[fs[widths == width]]), 0)
    missed: set[int] = set()
    for line in _LINE_OF_WORDS.finditer(text):
        start, end = line.start(), line.end() - 1
        if not len(pairs := start + np.flatnonzero(is_level[start:end])):
            continue
        ((turn, size),) = layer.fonts([start])
        if turn != 1 or gaps[pairs].max() < _TIGHTEST * size:
            continue
        spaces = start + 1 + np.flatnonzero(codes[start + 1 : end] == 32)
        if len(spaces):
            tracking = max(np.median(gaps[pairs]), 0)
            space = np.median(origins.real[spaces + 1] - rights[spaces - 1]) - tracking
            wide = pairs[gaps[pairs] - tracking > max(_TIGHTEST * size, space / 2)].tolist()
            # Among drawn spaces, a gap before a capital is likelier a logo's, as in BioMed.
            has_gaps = 1 in returned("FPDFText_IsGenerated", spaces.tolist(), layer.handle)
            starts = (place + 1 for place in wide if _WORD_EDGE.match(text, place))
            missed.update(place for place in starts if has_gaps or text[place].islower())
    return missed


def parted(glyphs: list[Glyph], is_mixed: bool) -> Iterator[list[Glyph]]:
    """Yield the parts of a line between its wide gaps, with a space at each narrower one."""
    inked = [(n, glyph) for n, glyph in enumerate(glyphs) if glyph.text.strip(f" {NOTHING}\xa0\t")]
    if not inked:
        return
    size = max(glyph.size for _, glyph in inked)
    gaps = [(after.left - before.right) / size for (_, before), (_, after) in pairwise(inked)]
    spaces = [gap for gap in gaps if gap > SPACE]
    is_justified = len(spaces) > 1 and max(spaces) < min(WIDEST_JUSTIFIED, 1.15 * min(spaces))
    is_justified &= all(" " not in glyph.text for _, glyph in inked)
    part = [inked[0][1]]
    for gap, ((earlier, before), (number, glyph)) in zip(gaps, pairwise(inked), strict=True):
        is_wide = (gap > WIDE_GAP and not is_justified) or gap < -WIDEST_JUSTIFIED
        # A line of the next cell may stand a little higher, and is no superscript for that.
        shift = abs(glyph.y - before.y) / size
        is_apart = gap > 3 * SPACE and glyph.size == before.size
        is_wide |= not is_mixed and shift > (_RAISED_AT_FULL_SIZE if is_apart else 1)
        if is_wide and not MARKER.fullmatch("".join(each.text for each in part)):
            yield part
            part = []
        elif any(each.text.isspace() for each in glyphs[earlier:number]) or gap > SPACE:
            part.append(glyph._replace(text=" "))
        part.append(glyph)
    yield part


def with_scripts(glyphs: list[Glyph], base: Glyph) -> list[Glyph]:
    """Return the glyphs with each superscript and subscript as one, in plain text."""

    def level(glyph: Glyph) -> int:
        nonlocal base
        shift = (glyph.y - base.y) / base.size
        is_small = _SMALLER[0] < glyph.size / base.size < _SMALLER[1]
        lowest = _RAISED if is_small else _RAISED_AT_FULL_SIZE
        if lowest < shift < NEXT_LINE and (is_small or glyph.size == base.size):
            return 1
        if is_small and SHIFT < -shift < NEXT_LINE:
            return -1
        base = glyph if glyph.size >= base.size and shift > -_RAISED else base
        return 0

    marked: list[Glyph] = []
    for height, group in groupby(glyphs, level):
        run = list(group)
        if height:
            write = raised_text.raised if height > 0 else raised_text.lowered
            run = [run[0]._replace(text=write("".join(glyph.text for glyph in run)))]
        marked += run
    return marked


def unstretched(rows: list[list[Piece]]) -> list[Piece]:
    """Return the pieces of printed lines, with words as one if they only fill out a line."""
    pieces: list[Piece] = []
    for number, words in enumerate(rows):
        if words[1:] and _is_stretched(rows, number):
            text, last = " ".join(word.text for word in words), words[-1]
            tags = (words[0].tags[0], last.tags[1]) if words[0].tags and last.tags else ()
            rows[number] = words = [words[0]._replace(text=text, right=last.right, tags=tags)]
        pieces += words
    return pieces


def _is_stretched(rows: list[list[Piece]], number: int) -> bool:
    words, size = rows[number], rows[number][0].size
    first, last = words[0], words[-1]
    widest = max(after.left - before.right for before, after in pairwise(words))
    are_phrases = widest > WIDEST_JUSTIFIED * size and any(" " in word.text for word in words)
    if are_phrases or are_tagged_apart(first, last):
        return False
    near = [row[0] for row in rows[max(number - 2, 0) : number + 3] if len(row) == 1]
    flush = [line for line in near if abs(line.right - last.right) < size / 2 and " " in line.text]
    for line in near if flush else ():
        drop, indent = (first.y - line.y) / size, (first.left - line.left) / size
        if -2 < drop < 0 and abs(indent) < 0.5 and line in flush and line.text[-1] not in STOPS:
            return True
        if 0 < drop < 2 and abs(indent) < INDENT and (" " in line.text or line.tags):
            return line.text[0].islower() or are_tagged_together(last, line)
    return False
