"""The printed lines of a PDF's page, in the pieces that wide gaps and ruled lines part."""

from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import pairwise
from math import inf
from typing import Any

import numpy as np

from pal.formats.pdf.calls import handle_of, returned
from pal.formats.pdf.characters import (
    mended,
    with_accents,
)
from pal.formats.pdf.direction import RIGHT_TO_LEFT, Direction, Glyph
from pal.formats.pdf.drawing import Drawing
from pal.formats.pdf.fonts import Fonts
from pal.formats.pdf.glyphs import (
    SHIFT,
    base_of,
    parted,
    unstretched,
    with_initials,
    with_scripts,
)
from pal.formats.pdf.late import Reach, with_late_blocks, with_late_words
from pal.formats.pdf.layer import NOTHING, Layer
from pal.formats.pdf.lines import Line, Lines
from pal.formats.pdf.margins import without_line_numbers
from pal.formats.pdf.pieces import (
    NEXT_LINE,
    Piece,
    commonest,
)
from pal.formats.pdf.rules import Rules
from pal.formats.pdf.tags import Tag, TaggedText, tags_of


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
        self._page, self._number, self._drawing = page, number, drawing
        self._layer = layer = Layer(page)
        text = mended(drawing.shown(layer), layer)
        text, self.line_numbers = without_line_numbers(text, layer, numbered)
        text = text if drawing.is_recognised else fonts.mended(text, layer, drawing.texts())
        text = with_accents(text, layer)
        self.direction = Direction(text, self._points_left)
        self.is_mixed = not text.isascii() and bool(RIGHT_TO_LEFT.search(text))
        self.lines, self.rules = Lines(text, layer, self.is_mixed), Rules(drawing.rules())
        self.has_late_words = False
        self._tags: list[Tag | None] = []  # of each character, if the page has any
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
                        [
                            Piece(
                                self.lines.text[start:end],
                                *place,
                                size,
                                turn,
                                self._number,
                                faces=faces,
                            )
                        ]
                    )
        pieces = unstretched(with_initials(parts_of_lines))
        pieces = pieces if self._tags or is_in_order else with_late_blocks(pieces)
        if not self.rules:
            return pieces
        return list(self.rules.around(pieces, self.turn, self.direction.is_leftward))

    def _letters(self, number: int) -> list[Glyph]:
        """Return each character of a printed line, from left to right."""
        glyphs = self._glyphs(self._printed[number], singly=True)
        return sorted(glyphs, key=lambda glyph: glyph.left) if self.is_mixed else glyphs

    def _pieces(self, glyphs: list[Glyph], lines: list[Line]) -> Iterator[Piece]:
        turn, faces = lines[0].turn, sum((line.faces for line in lines), ())
        walls = self.rules.walls_in(lines[0])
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

    def _printed_lines(self) -> list[list[Line]]:
        """Return PDFium's lines, with those together that only a raised or lowered sign parts."""
        printed: list[list[Line]] = []
        lines = self.lines.in_rows()
        lines = self._by_tags(lines) or lines
        for line in filter(self.rules.walls_in, lines) if self.rules else ():
            self.lines.cut_into_words(line)  # as each may begin a cell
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

    def _by_tags(self, lines: list[Line]) -> list[Line]:
        """Return the lines in the order of their tags, or none unless most of the text has one."""
        if not (tags := tags_of(handle_of(self._page))):
            return []
        tagged = TaggedText(tags, self.lines.text, self._layer, self._drawing.in_forms())
        parts = [part for line in lines for part in tagged.parts(line.start, line.end)]
        if sum(end - start if tagged.at[start] else start - end for start, end in parts) <= 0:
            return []
        self._tags, lines = (
            tagged.at,
            self.lines.measured(parts) if len(parts) > len(lines) else lines,
        )
        return sorted(lines, key=lambda line: tagged.at[line.start] or Tag((inf,)))

    def _are_tagged_apart(self, before: Line, line: Line, step: complex) -> bool:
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

    def _glyphs(self, lines: list[Line], singly: bool = False) -> list[Glyph]:
        glyphs: list[Glyph] = []
        for before, line in zip([None, *lines], lines, strict=False):
            if before and not self.is_mixed and self.lines.text[before.end : line.start] == " ":
                glyphs.append(glyphs[-1]._replace(text=" ", left=glyphs[-1].right))
            glyphs += self.lines.glyphs(line, singly or self.is_mixed)
        return [glyph for glyph in glyphs if glyph.text != NOTHING]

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
        modes = returned("FPDFTextObj_GetTextRenderMode", self._layer.owners([place]))
        is_unseen = modes == [3]  # as on a recognised scan
        if is_unseen or not is_upright or min(crop.shape) < 6:
            return None
        ink = abs(crop - np.median(crop))[: len(crop) // 4].sum(axis=0)  # of its upper arm
        lean = ink @ np.linspace(-1, 1, len(ink)) / max(ink.sum(), 1)
        return bool(lean > 0) if abs(lean) > 0.2 else None


def _reach(lines: list[Line]) -> Reach:
    first = lines[0]
    ends = [first.first.real, first.last.real]
    for line in lines[1:]:
        ends += line.first.real, line.last.real
    return Reach(min(ends), max(ends) + lines[-1].size, first.first.imag, first.size, first.turn)
