"""Where a PDF's characters stand: its printed lines, in pieces that wide gaps part.

PDFium's text knows no superscripts, gaps or direction. Measuring every character would take
several times as long as reading it, so that is done only where the edges of the words call for it.
"""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import compress, pairwise
from math import inf
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from pal.formats.pdf.calls import handle_of, returned
from pal.formats.pdf.characters import (
    OVERPRINTED,
    doubles,
    mended,
    with_accents,
    without_overprinted,
)
from pal.formats.pdf.direction import RIGHT_TO_LEFT, STRETCH, Direction, Glyph
from pal.formats.pdf.drawing import AT_A_TIME, Drawing
from pal.formats.pdf.fonts import Fonts
from pal.formats.pdf.glyphs import (
    INITIAL,
    JUMP,
    SHIFT,
    base_of,
    parted,
    unstretched,
    with_initials,
    with_scripts,
)
from pal.formats.pdf.late import Reach, with_late_blocks, with_late_words
from pal.formats.pdf.layer import NOTHING, Layer, Style, codes_of
from pal.formats.pdf.margins import without_line_numbers
from pal.formats.pdf.pieces import (
    HYPHEN,
    INDENT,
    NEXT_LINE,
    SAME_ROW,
    SPACE,
    WIDE_GAP,
    Piece,
    commonest,
)
from pal.formats.pdf.spaces import has_gaps, respaced
from pal.formats.pdf.tags import Tag, TaggedText, tags_of

_LINE = re.compile(rf"[^\s{HYPHEN}{NOTHING}](?:[^\r\n{HYPHEN}]*[^\s{HYPHEN}{NOTHING}])?{HYPHEN}?")
_BLANK = re.compile(" ")
_INK = re.compile(f"[^ {NOTHING}]")
_LOW_WALL = 4  # points
# In times the size of the font
_STRUCK = 0.15, 0.45  # how high a line through the text lies


class _Line(NamedTuple):
    start: int
    end: int
    turn: complex  # by which a point is multiplied, so that the line runs to the right
    size: float
    first: complex  # where its first and last characters stand, once turned
    last: complex
    faces: tuple[bytes, ...]
    cuts: list[int]  # where its baseline shifts, or a gap ends


def printed_on(
    page: Any, number: int, drawing: Drawing, fonts: Fonts, numbered: Collection[float]
) -> "Printed":
    """Return a page's text. A page on its side is turned first, as PDFium orders it as shown."""
    printed = Printed(page, number, drawing, fonts, numbered)
    upright = {1: 0, -1j: 90, -1: 180, 1j: 270}.get(printed.turn, page.get_rotation())
    if upright == page.get_rotation():
        return printed
    page.set_rotation(upright)
    return Printed(page, number, drawing, fonts, numbered)


class Printed:
    """The text of one page, less the line numbers that begin at the places in `numbered`."""

    def __init__(
        self, page: Any, number: int, drawing: Drawing, fonts: Fonts, numbered: Collection[float]
    ) -> None:
        from pypdfium2 import raw

        self._raw, self._page, self._layer = raw, page, Layer(page)
        self._number, self._drawing = number, drawing
        text = mended(drawing.shown(self._layer), self._layer)
        self.text, self.line_numbers = without_line_numbers(text, self._layer, numbered)
        if not drawing.is_recognised:
            self.text = fonts.mended(self.text, self._layer, drawing.texts())
        self.text = with_accents(self.text, self._layer)
        self.is_struck_out = self.has_unnamed = self.has_late_words = self._is_overprinted = False
        self.direction = Direction(self.text, self._points_left)
        self.is_mixed = not self.text.isascii() and bool(RIGHT_TO_LEFT.search(self.text))
        self._unspaced, self._jumps = set[int](), set[int]()
        self._has_gaps = has_gaps(self.text, self._layer)
        if not self.is_mixed:
            may_lack = self._has_gaps or page.pdf.is_tagged()  # as Word leaves out some
            self.text, self._unspaced = respaced(self.text, self._layer, may_lack)
        self._tags: list[Tag | None] = []  # of each character, if the page has any
        self._rules = np.ascontiguousarray(drawing.rules()).view(complex)
        self._walls: dict[complex, list[list[float]]] = {}  # each one's x, bottom and top, by turn
        self._printed = self._printed_lines()
        self.turn = commonest([lines[0].turn for lines in self._printed])

    def pieces(self) -> list[Piece]:
        """Return the page's pieces: the lines mostly as drawn, and each line's as they are read."""
        parts_of_lines, printed = list[list[Piece]](), self._printed
        are_placed = [bool(self._tags and self._tags[lines[0].start]) for lines in printed]
        tops = [lines[0] for lines in printed]
        is_in_order = all((a.first - b.first).imag > max(a.size, b.size) for a, b in pairwise(tops))
        reaches = [] if is_in_order else list(map(_reach, printed))
        moved = with_late_words(reaches, self._letters, are_placed) if reaches else {}
        self.has_late_words = bool(moved)
        if self.is_mixed:
            rows = [moved[n] if n in moved else self._glyphs(row) for n, row in enumerate(printed)]
            for lines, glyphs in zip(printed, self.direction.as_seen(rows), strict=True):
                parts = list(self._pieces(glyphs, lines))
                parts_of_lines.append(parts[::-1] if self.direction.is_leftward else parts)
        else:
            for number, lines in enumerate(printed):
                start, end, turn, size, first, last, faces, cuts = lines[0]
                if len(lines) > 1 or cuts or number in moved or self._tags:
                    glyphs = moved[number] if number in moved else self._glyphs(lines)
                    parts_of_lines.append(list(self._pieces(glyphs, lines)))
                else:
                    place = first.real, last.real + size / 2, first.imag
                    parts_of_lines.append(
                        [Piece(self.text[start:end], *place, size, turn, self._number, faces=faces)]
                    )
        pieces = unstretched(with_initials(parts_of_lines))
        pieces = pieces if self._tags or is_in_order else with_late_blocks(pieces)
        if not len(self._rules):
            return pieces
        blocks = (pieces[start : start + AT_A_TIME] for start in range(0, len(pieces), AT_A_TIME))
        return [piece for block in blocks for piece in self._with_rules(block)]

    def _letters(self, number: int) -> list[Glyph]:
        """Return each character of a printed line, from left to right."""
        glyphs = self._glyphs(self._printed[number], singly=True)
        return sorted(glyphs, key=lambda glyph: glyph.left) if self.is_mixed else glyphs

    def _pieces(self, glyphs: list[Glyph], lines: list[_Line]) -> Iterator[Piece]:
        turn, faces = lines[0].turn, sum((line.faces for line in lines), ())
        walls = self._walls_in(lines[0])
        for part in parted(glyphs, walls, self.is_mixed):
            left, right = part[0].left, max(part[-1].right, part[0].left)
            tags = self._tags_of(part) if self._tags else ()
            base = base_of(part)
            if any(glyph.y != base.y for glyph in part):
                part = with_scripts(part, base)
            text = self.direction.read(part) if self.is_mixed else "".join(g.text for g in part)
            left, right = (-right, -left) if self.direction.is_leftward else (left, right)
            if text := text.strip():
                place = left, right, base.y, base.size, turn, self._number
                yield Piece(text, *place, tags=tags, faces=faces)

    def _walls_in(self, line: _Line) -> list[float]:
        """Return where the ruled lines are that cross a line from its top to its bottom."""
        if line.turn not in self._walls:
            ends = self._rules * line.turn
            walls = np.c_[ends.real.mean(1), np.sort(ends.imag)]
            self._walls[line.turn] = sorted(walls[walls[:, 2] - walls[:, 1] > _LOW_WALL].tolist())
        walls, low, high = self._walls[line.turn], line.first.imag, line.first.imag + line.size / 2
        near = walls[bisect_left(walls, [line.first.real]) : bisect_left(walls, [line.last.real])]
        return [x for x, bottom, top in near if bottom < low - SHIFT * line.size and high < top]

    def _with_rules(self, pieces: list[Piece]) -> list[Piece]:
        """Tell each piece of the lines around it. A ceiling, unlike an underline, juts out left."""
        ends = self._rules * self.turn
        starts, stops = np.sort(ends.real * (-1 if self.direction.is_leftward else 1)).T
        lefts, rights, ys, sizes = np.array([p[1:5] for p in pieces]).T[:, :, None]
        heights = ends.imag.mean(1)
        rises = (heights - ys) / sizes
        is_inside = (starts > lefts - 2) & (stops < rights + sizes) & (stops - starts > sizes)
        self.is_struck_out |= bool((is_inside & (_STRUCK[0] < rises) & (rises < _STRUCK[1])).any())
        is_over = (starts < lefts - 1) & (stops > lefts + 1) & (rises > _STRUCK[1])
        ceilings = np.where(is_over, heights, np.inf).min(1).tolist()
        bottoms, tops = np.sort(ends.imag).T
        is_beside = (bottoms < ys) & (ys + sizes / 2 < tops)
        are_walled = (is_beside & (stops < lefts + 1)).any(1) & (
            is_beside & (starts > rights - sizes)
        ).any(1)
        measures = zip(pieces, ceilings, are_walled.tolist(), strict=True)
        return [Piece(*p[:7], y, is_walled, *p[9:]) for p, y, is_walled in measures]

    def _printed_lines(self) -> list[list[_Line]]:
        """Return PDFium's lines, with those together that only a raised or lowered sign parts."""
        printed: list[list[_Line]] = []
        lines = self._lines()
        if self._is_overprinted:
            self.text = without_overprinted(self.text, self._layer)
            lines = self._lines()
        if any(line.cuts and self._is_broken(line) for line in lines):
            lines = self._lines([extent for line in lines for extent in self._extents(line)])
        lines = self._by_tags(lines) or lines
        for line in (
            filter(self._walls_in, lines) if len(self._rules) else ()
        ):  # each of its words may begin a cell
            starts = (word.end() for word in _BLANK.finditer(self.text, line.start, line.end))
            line.cuts[:] = sorted({*line.cuts, *(n for s in starts for n in (s - 1, s))})
        for before, line in zip([None, *lines], lines, strict=False):
            # Most lines begin far to the left of the last one's end.
            step = line.first - before.last if before and before.turn == line.turn else None
            if before and step is not None and (self.is_mixed or -step.real < 1.5 * line.size):
                first = printed[-1][0]
                size, rise = max(line.size, first.size), abs((line.first - first.first).imag)
                is_near = self.is_mixed or -1.5 * before.size < step.real < 2 * size
                is_near &= not (self._tags and self._are_tagged_apart(before, line, step))
                if is_near and min(abs(step.imag), rise) < NEXT_LINE * size:
                    printed[-1].append(line)
                    continue
            printed.append([line])
        return printed

    def _by_tags(self, lines: list[_Line]) -> list[_Line]:
        """Return the lines in the order of their tags, or none unless most of the text has one."""
        if not (tags := tags_of(handle_of(self._page))):
            return []
        tagged = TaggedText(tags, self.text, self._layer, self._drawing.in_forms())
        parts = [part for line in lines for part in tagged.parts(line.start, line.end)]
        if sum(end - start if tagged.at[start] else start - end for start, end in parts) <= 0:
            return []
        self._tags, lines = tagged.at, self._lines(parts) if len(parts) > len(lines) else lines
        return sorted(lines, key=lambda line: tagged.at[line.start] or Tag((inf,)))

    def _are_tagged_apart(self, before: _Line, line: _Line, step: complex) -> bool:
        """Whether two lines are in different blocks. A superscript may have one that is unnamed."""
        first, second = self._tags[before.end - 1], self._tags[line.start]
        if not (first and second):
            return first != second
        is_script = abs(step.imag) > SHIFT * line.size and line.size != before.size
        return first.holder != second.holder and not (is_script and first.block == second.block)

    def _tags_of(self, glyphs: list[Glyph]) -> tuple[Tag, ...]:
        first, last = glyphs[0].place, glyphs[-1].place
        last += 0 if self.is_mixed else len(glyphs[-1].text) - 1
        tags = sorted(filter(None, (self._tags[first], self._tags[last])))
        return (tags[0], tags[-1]) if tags else ()

    def _is_broken(self, line: _Line) -> bool:
        """Whether one of PDFium's lines ends on another row, or running in another direction."""
        is_level = abs((line.last - line.first).imag) < line.size
        ends = self._layer.fonts([line.start, line.end - 1])
        return not is_level or any(turn != line.turn for turn, _ in ends)

    def _extents(self, line: _Line) -> list[tuple[int, int]]:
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

    def _lines(self, extents: Sequence[tuple[int, int]] = ()) -> list[_Line]:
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
        self.has_unnamed = 1 in returned(
            "FPDFText_HasUnicodeMapError", initials, self._layer.handle
        )
        is_odd = abs(steps.imag) > SHIFT
        is_next = (codes[places[1:]] == 32) | (np.diff(places) == 1)
        has_gap = np.zeros(len(starts), bool)  # then its other spaces show if it is justified
        is_wide = is_next & (steps.real > WIDE_GAP + 0.25)
        if not self._has_gaps:  # among drawn spaces, a narrower gap without one parts cells too
            near = np.flatnonzero(is_next & (steps.real > JUMP + 0.25))
            blanks = (places[near + 1] - 1).tolist()
            are_gaps = returned("FPDFText_IsGenerated", blanks, self._layer.handle)
            self._jumps = set(compress(blanks, are_gaps))
            is_wide[near] |= np.array(are_gaps) == 1
            is_odd |= is_wide
        has_gap[owners[1:][is_wide]] = True
        is_odd |= is_next & has_gap[owners[1:]] & (steps.real > WIDE_GAP - 0.25)
        cuts: list[list[int]] = [[] for _ in extents]
        odd = np.flatnonzero(is_odd & (places[1:] < ends[owners[:-1]]))
        for owner, before, after in np.array([owners[odd], *places[[odd, odd + 1]]]).T.tolist():
            cuts[owner] += range(before + 1, after + 1)
        for owner, (_, size, _) in enumerate(styles[::3]):
            if size > INITIAL * sizes[owner] and ends[owner] - starts[owner] > 1:
                cuts[owner] = sorted({*cuts[owner], spans[0][owner] + 1})
        for place in self._unspaced:
            if place < ends[owner := bisect_left(spans[0], place) - 1] and owner >= 0:
                cuts[owner] = sorted({*cuts[owner], place})
        columns = (
            *spans,
            turns,
            sizes,
            points[firsts].tolist(),
            points[lasts].tolist(),
            faces,
            cuts,
        )
        return list(map(_Line._make, zip(*columns, strict=True)))

    def _glyphs(self, lines: list[_Line], singly: bool = False) -> list[Glyph]:
        glyphs: list[Glyph] = []
        for before, line in zip([None, *lines], lines, strict=False):
            if before and not self.is_mixed and self.text[before.end : line.start] == " ":
                glyphs.append(glyphs[-1]._replace(text=" ", left=glyphs[-1].right))
            glyphs += self._measured(line, singly or self.is_mixed)
        return [glyph for glyph in glyphs if glyph.text != NOTHING]

    def _measured(self, line: _Line, singly: bool) -> Iterator[Glyph]:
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
            if self.is_mixed and raw.FPDFText_HasUnicodeMapError(layer, place) == 1:
                _, bottom, _, top = self._layer.wrapped.get_charbox(place)
                is_flat = top - bottom < SPACE * size and abs(bottom - origin.imag) < SHIFT * size
                text = STRETCH if is_flat else "\ufffd"
            if place in self._unspaced:
                yield Glyph(" ", origin.real, origin.real, origin.imag, size, place)
            yield Glyph(text, origin.real, right, origin.imag, size, place)

    @cached_property
    def _picture(self) -> tuple[Any, Any]:
        bitmap = self._page.render(3_000 / max(self._page.get_size()), grayscale=True)
        return bitmap.to_numpy().squeeze().copy(), bitmap.get_posconv(self._page)

    def _points_left(self, place: int) -> bool | None:
        """Whether a sign such as < is drawn with its point to the left. None if that is unclear."""
        (pixels, converter), box = self._picture, self._layer.wrapped.get_charbox(place)
        corners = converter.to_bitmap(*box[:2]), converter.to_bitmap(*box[2:])
        (left, right), (top, bottom) = map(sorted, zip(*corners, strict=True))
        crop = pixels[max(top - 1, 0) : bottom + 1, max(left - 1, 0) : right + 1].astype(float)
        is_upright = self._layer.fonts([place])[0][0] == 1j ** (-self._page.get_rotation() // 90)
        drawn = self._raw.FPDFText_GetTextObject(self._layer.wrapped.raw, place)
        is_unseen = self._raw.FPDFTextObj_GetTextRenderMode(drawn) == 3  # as on a recognised scan
        if is_unseen or not is_upright or min(crop.shape) < 6:
            return None
        ink = abs(crop - np.median(crop))[: len(crop) // 4].sum(axis=0)  # of its upper arm
        lean = ink @ np.linspace(-1, 1, len(ink)) / max(ink.sum(), 1)
        return bool(lean > 0) if abs(lean) > 0.2 else None


def _median(*styles: Style) -> Style:
    return styles[0] if styles[0] is styles[1] else sorted(styles, key=itemgetter(1))[1]


def _reach(lines: list[_Line]) -> Reach:
    first = lines[0]
    ends = [first.first.real, first.last.real]
    for line in lines[1:]:
        ends += line.first.real, line.last.real
    return Reach(min(ends), max(ends) + lines[-1].size, first.first.imag, first.size, first.turn)
