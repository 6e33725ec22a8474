"""How the glyphs of a printed line fall into words, cells, superscripts and subscripts."""

from collections.abc import Iterator
from itertools import chain, groupby, pairwise
from math import inf

from pal.formats import raised_text
from pal.formats.pdf.broken_words import gap_between
from pal.formats.pdf.direction import Glyph
from pal.formats.pdf.layer import NOTHING
from pal.formats.pdf.pieces import (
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
    letters_by_size,
)

# In times the size of the font
SHIFT = 0.07  # the least that counts, of a baseline
JUMP = 0.75  # the least gap between two cells, where other words have spaces drawn
_RAISED, _RAISED_AT_FULL_SIZE = 0.15, 0.25
_SMALLER = 0.45, 0.92
INITIAL = 1.8  # the least size of a dropped capital, beside its text's
_SHORT, _NUMBER = 12, 6  # letters, of a line and of a heading's or an item's number


def parted(glyphs: list[Glyph], walls: list[float], is_mixed: bool) -> Iterator[list[Glyph]]:
    """Yield the parts of a line between its walls and wide gaps, with a space at each other gap."""
    inked = [(n, glyph) for n, glyph in enumerate(glyphs) if glyph.text.strip(f" {NOTHING}\xa0\t")]
    if not inked:
        return
    size = max(glyph.size for _, glyph in inked)
    gaps = [(after.left - before.right) / size for (_, before), (_, after) in pairwise(inked)]
    spaces = [gap for gap in gaps if gap > SPACE]
    is_justified = len(spaces) > 1 and max(spaces) < min(WIDEST_JUSTIFIED, 1.15 * min(spaces))
    is_justified &= all(" " not in glyph.text for _, glyph in inked)
    blanks = (glyphs[number - 1].text for number, _ in inked[1:])
    is_loose = any(gap > JUMP and blank == " " for gap, blank in zip(gaps, blanks, strict=True))
    part = [inked[0][1]]
    for gap, ((earlier, before), (number, glyph)) in zip(gaps, pairwise(inked), strict=True):
        is_jump = glyphs[number - 1].text == "\t" and before.text[-1] not in STOPS and not is_loose
        is_jump = is_jump and sum(len(each.text) for each in part) > _NUMBER
        widest = JUMP if is_jump else WIDE_GAP
        is_wide = (gap > widest and not is_justified) or gap < -WIDEST_JUSTIFIED
        # A line of the next cell may stand a little higher, and is no superscript for that.
        shift = abs(glyph.y - before.y) / size
        is_apart = gap > 3 * SPACE and glyph.size == before.size
        is_wide |= not is_mixed and shift > (_RAISED_AT_FULL_SIZE if is_apart else 1)
        is_wide |= not earlier and before.size > INITIAL * glyph.size and len(before.text) == 1
        is_walled = gap > SPACE and any(before.right < wall < glyph.left for wall in walls)
        if is_walled or (is_wide and not MARKER.fullmatch("".join(each.text for each in part))):
            yield part
            part = []
        elif any(each.text.isspace() for each in glyphs[earlier:number]) or gap > SPACE:
            part.append(glyph._replace(text=" "))
        part.append(glyph)
    yield part


def base_of(glyphs: list[Glyph]) -> Glyph:
    """Return the first glyph of the largest size, but for a size that is rare in a long line."""
    letters = letters_by_size(glyphs)
    fewest = (letters.total() - _SHORT) / 4
    size = max([size for size, count in letters.items() if count > fewest] or letters)
    return next(glyph for glyph in glyphs if round(glyph.size, 1) == size)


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


def with_initials(rows: list[list[Piece]]) -> list[list[Piece]]:
    """Put each dropped capital at the start of the first of the lines that stand beside it."""
    firsts = [row[0] for row in rows if row and not row[0].text[1:] and row[0].text.isupper()]
    lines = [piece for piece in chain(*rows) if len(piece.text) > _SHORT] if firsts else []
    smallest = INITIAL * min([line.size for line in lines], default=inf)
    for initial in (first for first in firsts if first.size > smallest):
        beside = [
            line
            for line in lines
            if INITIAL * line.size < initial.size
            and -line.size < line.y - initial.y < initial.size
            and -2 * line.size < initial.right - line.left < initial.size / 2
        ]
        if beside[1:]:
            first = max(beside, key=lambda piece: piece.y)
            gap = gap_between(initial.text, first.text) if initial.text in "AIOY" else ""
            moved = {piece: piece._replace(left=initial.left) for piece in beside}
            moved[first] = moved[first]._replace(text=initial.text + gap + first.text)
            rows = [[moved.get(p, p) for p in row if p is not initial] for row in rows]
    return rows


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
