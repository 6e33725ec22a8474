"""PDFium's lines of text, each measured and cut where its baseline shifts or it has a gap.

Measuring every character would take several times as long as reading it, so that is done only
where the edges of the words call for it.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import compress, pairwise
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from pal.formats.pdf.calls import returned
from pal.formats.pdf.characters import OVERPRINTED, doubles, without_overprinted
from pal.formats.pdf.direction import STRETCH, Glyph
from pal.formats.pdf.glyphs import INITIAL, JUMP, SHIFT
from pal.formats.pdf.layer import NOTHING, Layer, Style, codes_of
from pal.formats.pdf.pieces import HYPHEN, INDENT, NEXT_LINE, SAME_ROW, SPACE, WIDE_GAP
from pal.formats.pdf.spaces import respaced, share_of_gaps

_LINE = re.compile(rf"[^\s{HYPHEN}{NOTHING}](?:[^\r\n{HYPHEN}]*[^\s{HYPHEN}{NOTHING}])?{HYPHEN}?")
_BLANK, _INK = re.compile(" "), re.compile(f"[^ {NOTHING}]")
_NARROWEST_LETTER = 0.25  # times the size of the font


class Line(NamedTuple):
    start: int
    end: int
    turn: complex  # by which a point is multiplied, so that the line runs to the right
    size: float
    first: complex  # where its first and last characters stand, once turned
    last: complex
    faces: tuple[bytes, ...]
    cuts: list[int]  # where its baseline shifts, or a gap ends


class Lines:
    """The lines of one page. `is_mixed` says that some of its text runs from right to left."""

    def __init__(self, text: str, layer: Layer, is_mixed: bool) -> None:
        from pypdfium2 import raw

        self._raw, self._layer, self._is_mixed = raw, layer, is_mixed
        self.text, self._unspaced, self._jumps = text, set[int](), set[int]()
        self._gaps = share_of_gaps(text, layer)
        if not is_mixed:
            may_lack = self._gaps > 0 or layer.page.pdf.is_tagged()  # as Word leaves out some
            self.text, self._unspaced = respaced(text, layer, may_lack)
        self.has_unnamed = self._is_overprinted = False

    def in_rows(self) -> list[Line]:
        """Return the lines, each once and on one row."""
        lines = self.measured()
        if self._is_overprinted:
            self.text = without_overprinted(self.text, self._layer)
            lines = self.measured()
        if any(line.cuts and self._is_broken(line) for line in lines):
            return self.measured([extent for line in lines for extent in self._extents(line)])
        return lines

    def cut_into_words(self, line: Line) -> None:
        spans = (blank.span() for blank in _BLANK.finditer(self.text, line.start, line.end))
        line.cuts[:] = sorted({*line.cuts, *(place for span in spans for place in span)})

    def _is_broken(self, line: Line) -> bool:
        """Whether one of PDFium's lines ends on another row, or running in another direction."""
        is_level = abs((line.last - line.first).imag) < line.size
        ends = self._layer.fonts([line.start, line.end - 1])
        return not is_level or any(turn != line.turn for turn, _ in ends)

    def _extents(self, line: Line) -> list[tuple[int, int]]:
        """Return the start and end of each part of a line that has one row and direction."""
        if not (line.cuts and self._is_broken(line)):
            return [(line.start, line.end)]
        places = [place for place in range(line.start, line.end) if self.text[place] != " "]
        turns = np.array([turn for turn, _ in self._layer.fonts(places)])
        steps = np.diff(self._layer.origins(places) * turns) / line.size
        # The next row may begin with a superscript.
        is_step = abs(steps.imag) > np.where(steps.real < -INDENT, SAME_ROW, 1)
        parts = np.split(places, np.flatnonzero(is_step | (np.diff(turns) != 0)) + 1)
        return [(int(part[0]), int(part[-1]) + 1) for part in parts]

    def measured(self, extents: Sequence[tuple[int, int]] = ()) -> list[Line]:
        """Return the lines with those starts and ends, or else PDFium's."""
        if not (extents := extents or [line.span() for line in _LINE.finditer(self.text)]):
            return []
        spans = tuple(zip(*extents, strict=True))
        starts, ends = np.array(spans)
        codes = codes_of(f" {self.text} ")
        is_letter = ((codes | 32) - 97 < 26) | (codes - 0xC0 < 0x470)  # Latin, Greek or Cyrillic
        is_ink = (codes > 32) & (codes != ord(NOTHING))
        is_edge = is_ink[1:-1] & ~(is_letter[:-2] & is_letter[1:-1] & is_letter[2:])
        is_edge[: starts[0]] = False
        is_edge[starts] = is_edge[ends - 1] = True
        places = np.flatnonzero(is_edge)
        firsts, lasts = np.searchsorted(places, [starts, ends - 1])
        # A line may have a heading or a sign in other type, so its start, middle and end are tried.
        probes = places[np.array([firsts, (firsts + lasts) // 2, lasts]).T].ravel().tolist()
        styles = self._layer.styles(probes)
        faces = zip(*([style[2] for style in styles[n::3]] for n in range(3)), strict=True)
        turns, sizes, _ = zip(*map(_median, styles[::3], styles[1::3], styles[2::3]), strict=True)
        owners = np.repeat(np.arange(len(starts)), np.diff(firsts, append=len(places)))
        points = self._layer.origins(places.tolist()) * np.array(turns)[owners]
        steps = (points[1:] - points[:-1]) * (1 / (heights := np.array(sizes)[owners])[1:])
        if (steps.imag > np.where(steps.real < OVERPRINTED, -NEXT_LINE, OVERPRINTED)).any():
            self._is_overprinted = any(doubles(self.text, places, points, heights, 1))
        initials = probes + places[(codes[places] <= 32) & ~is_letter[places + 1]].tolist()
        errors = returned("FPDFText_HasUnicodeMapError", initials, self._layer.handle)
        self.has_unnamed = 1 in errors
        is_next = (codes[places[1:]] == 32) | (np.diff(places) == 1)
        is_odd = self._are_odd(steps, is_next, places, owners) & (places[1:] < ends[owners[:-1]])
        cuts, odd = [list[int]() for _ in extents], np.flatnonzero(is_odd)
        for owner, before, after in np.array([owners[odd], *places[[odd, odd + 1]]]).T.tolist():
            cuts[owner] += range(before + 1, after + 1)
        for owner, (_, size, _) in enumerate(styles[::3]):
            if size > INITIAL * sizes[owner] and ends[owner] - starts[owner] > 1:
                cuts[owner] = sorted({*cuts[owner], spans[0][owner] + 1})
        for place in self._unspaced:
            if place < ends[owner := bisect_left(spans[0], place) - 1] and owner >= 0:
                cuts[owner] = sorted({*cuts[owner], place})
        corners = points[firsts].tolist(), points[lasts].tolist()
        return list(map(Line._make, zip(*spans, turns, sizes, *corners, faces, cuts, strict=True)))

    def _are_odd(self, steps: Any, is_next: Any, places: Any, owners: Any) -> Any:
        """Whether each step from one place to the next shifts the baseline, or may span a gap."""
        is_wide = is_next & (steps.real > WIDE_GAP + _NARROWEST_LETTER)
        if self._gaps < 0.3:  # among drawn spaces, a narrower gap without one parts cells too
            near = np.flatnonzero(is_next & (steps.real > JUMP + _NARROWEST_LETTER))
            blanks = (places[near + 1] - 1).tolist()
            are_gaps = returned("FPDFText_IsGenerated", blanks, self._layer.handle)
            self._jumps = set(compress(blanks, are_gaps))
            is_wide[near] |= np.array(are_gaps) == 1
        has_gap = np.zeros(owners[-1] + 1, bool)  # then its other spaces show if it is justified
        has_gap[owners[1:][is_wide]] = True
        is_wide |= is_next & has_gap[owners[1:]] & (steps.real > WIDE_GAP - _NARROWEST_LETTER)
        return is_wide | (abs(steps.imag) > SHIFT)

    def glyphs(self, line: Line, singly: bool) -> Iterator[Glyph]:
        """Yield each stretch between the line's cuts as one glyph or, `singly`, each character."""
        raw, layer, box = self._raw, self._layer.wrapped.raw, self._raw.FS_RECTF()
        places = range(line.start, line.end) if singly else [line.start, *line.cuts]
        origins = (self._layer.origins(places) * line.turn).tolist()
        spans = list(pairwise([*places, line.end]))
        inks = (_INK.search(self.text, (start + end - 1) // 2, end) for start, end in spans)
        middles = [ink.start() if ink else n for ink, n in zip(inks, places, strict=True)]
        measures = zip(spans, origins, self._layer.fonts(middles), strict=True)
        for (place, end), origin, (_, size) in measures:
            raw.FPDFText_GetLooseCharBox(layer, end - 1, box)
            corners = complex(box.left, box.top), complex(box.right, box.bottom)
            right = max((corners[0] * line.turn).real, (corners[1] * line.turn).real)
            text = "\t" if place in self._jumps and end == place + 1 else self.text[place:end]
            size = line.size if text.isspace() else size
            if self._is_mixed and raw.FPDFText_HasUnicodeMapError(layer, place) == 1:
                _, bottom, _, top = self._layer.wrapped.get_charbox(place)
                is_flat = top - bottom < SPACE * size and abs(bottom - origin.imag) < SHIFT * size
                text = STRETCH if is_flat else "\ufffd"
            if place in self._unspaced:
                yield Glyph(" ", origin.real, origin.real, origin.imag, size, place)
            yield Glyph(text, origin.real, right, origin.imag, size, place)


def _median(*styles: Style) -> Style:
    return styles[0] if styles[0] is styles[1] else sorted(styles, key=itemgetter(1))[1]
