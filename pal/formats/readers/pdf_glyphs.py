"""Where a PDF's characters stand: its printed lines, in pieces that wide gaps part.

PDFium's text knows no superscripts, gaps or direction. Measuring every character would take
several times as long as reading it, so that is done only where the edges of the words call for it.
"""

import ctypes
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import groupby, pairwise
from math import inf
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from pal.formats import raised_text
from pal.formats.readers import prose
from pal.formats.readers.pdf_calls import handle_of, returned, written
from pal.formats.readers.pdf_direction import RIGHT_TO_LEFT, STRETCH, Direction, Glyph
from pal.formats.readers.pdf_drawing import AT_A_TIME, Drawing
from pal.formats.readers.pdf_late import Reach, with_late_blocks, with_late_words
from pal.formats.readers.pdf_lines import (
    HYPHEN,
    MARKER,
    SPACE,
    WIDE_GAP,
    Piece,
    commonest,
    unstretched,
)
from pal.formats.readers.pdf_tags import Tag, TaggedText, tags_of

NOTHING = "\xad"  # a soft hyphen, which shows only at a line's end
_LINE = re.compile(rf"[^\s{HYPHEN}{NOTHING}](?:[^\r\n{HYPHEN}]*[^\s{HYPHEN}{NOTHING}])?{HYPHEN}?")
_ACCENTS = "`´ˆ˜¯˘˙¨˚˝ˇ¸"
_COMBINING = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_ACCENT, _AS_MARK = re.compile(f"[{_ACCENTS}]"), dict(zip(_ACCENTS, _COMBINING, strict=True))
_LONGEST_WORD, _MOST_COPIES = 30, 12  # characters
# Word exports a character of a font of symbols as a private one, and others as a lone letter.
_SYMBOL = re.compile("[\xa1-\xff\uf020-\uf0ff](?:(?<=[\uf020-\uf0ff])|(?<= .)(?= ))")
_LONE_LETTER = re.compile("\n[b-z\xa1-\xff](?![^ \r])")  # at a line's start
_SYMBOL_FONT = re.compile(rb"Symbol|Wingdings\W?[23]?|Webdings")
_DOUBLED_SIGN = re.compile("(\ud835[\udc00-\udfff])\\1")
_SPACED_LIGATURE = re.compile(r"f[fil] (?=\w)")
# In times the size of the font
_WIDEST_JUSTIFIED = 4
_SHIFT, _OVERPRINTED, _NEXT_LINE = 0.07, 0.1, 0.8
_RAISED, _RAISED_AT_FULL_SIZE = 0.15, 0.25
_SMALLER, _STRUCK = (0.45, 0.92), (0.15, 0.45)


class _Line(NamedTuple):
    start: int
    end: int
    turn: complex  # by which a point is multiplied, so that the line runs to the right
    size: float
    first: complex  # where its first and last characters stand, once turned
    last: complex
    cuts: list[int]  # where its baseline shifts, or a gap ends


def printed_on(page: Any, number: int, drawing: Drawing) -> "Printed":
    """Return a page's text. A page on its side is turned first, as PDFium orders it as shown."""
    printed = Printed(page, number, drawing)
    upright = {1: 0, -1j: 90, -1: 180, 1j: 270}.get(printed.turn, page.get_rotation())
    if upright == page.get_rotation():
        return printed
    page.set_rotation(upright)
    return Printed(page, number, drawing)


class Printed:
    """The text of one page."""

    def __init__(self, page: Any, number: int, drawing: Drawing) -> None:
        from pypdfium2 import raw

        self._raw, self._page, self._layer = raw, page, page.get_textpage()
        self._handle, self._bare = self._layer.raw, handle_of(self._layer)
        self._number, self._drawing = number, drawing
        text = self._layer.get_text_range()
        if len(text) != (count := self._layer.count_chars()):  # some are left out or paired
            codes = returned("FPDFText_GetUnicode", range(count), self._bare)
            text = "".join(chr(min(code, 0x10FFFF)) for code in codes)
        self.text = drawing.shown(text, self._bare)
        self._mend()
        self.is_struck_out = self.has_unnamed = self.has_late_words = self._is_overprinted = False
        self.direction = Direction(self.text, self._points_left)
        self.is_mixed = not self.text.isascii() and bool(RIGHT_TO_LEFT.search(self.text))
        self._tags: list[Tag | None] = []  # of each character, if the page has any
        self._printed = self._printed_lines()
        self.turn = commonest([lines[0].turn for lines in self._printed])

    def _mend(self) -> None:
        """Put right the characters that are not what the page shows. Each keeps its place."""
        text = self.text
        if "\2" in text or HYPHEN in text:
            text = re.sub(f"[\2{HYPHEN}]", self._hyphen, text)
        text = _SPACED_LIGATURE.sub(self._ligature, text)
        text = _LONE_LETTER.sub(lambda s: "\n" + self._symbol(s[0][1], s.start()), f"\n{text}")[1:]
        if not text.isascii():
            text = _DOUBLED_SIGN.sub(self._sign, text)
            text = _SYMBOL.sub(lambda code: self._symbol(code[0], code.start()), text)
        self.text = text
        for accent in _ACCENT.finditer(text) if "`" in text or not text.isascii() else ():
            self._put_on_letter(accent.start())

    def _hyphen(self, code: re.Match[str]) -> str:
        """Tell a hyphen from a glyph that stands for no character, which has the same code."""
        return HYPHEN if self._raw.FPDFText_IsHyphen(self._handle, code.start()) else "\ufffd"

    def _ligature(self, spaced: re.Match[str]) -> str:
        """Take out the space with which InDesign fills out a ligature, if it lies under that."""
        first, second, space = self._origins(range(*spaced.span()))
        right = self._layer.get_charbox(spaced.start())[2]
        is_under = first == second and first.real < space.real < (first.real + 3 * right) / 4
        return spaced[0][:2] + NOTHING if is_under else spaced[0]

    def _sign(self, twice: re.Match[str]) -> str:
        """Keep one of an equation's letters where Word says that it is two."""
        first, second = self._origins([twice.start(), twice.end() - 1])
        return twice[1] + NOTHING * 2 if first == second else twice[0]

    def _symbol(self, code: str, place: int) -> str:
        name = ctypes.create_string_buffer(256)
        self._raw.FPDFText_GetFontInfo(self._handle, place, name, len(name), None)
        font = match[0].decode() if (match := _SYMBOL_FONT.search(name.value)) else ""
        return code if code < "\uf020" and font in ("", "Symbol") else prose.symbols(code, font)

    def _put_on_letter(self, place: int) -> None:
        """Join an accent to its letter.

        TeX draws it apart, and PDFium may put it after the word.
        """
        start, end = max(place - _LONGEST_WORD, 0), min(place + _LONGEST_WORD, len(self.text))
        text, at = list(self.text[start:end]), place - start
        ((turn, size),) = self._fonts([place])
        boxes = written("FPDFText_GetCharBox", range(start, end), self._bare)
        corners = (boxes[:, :2] + 1j * boxes[:, 2:]) * turn
        offsets = (corners.mean(1) - corners[at].mean()) / size
        is_under = (abs(offsets.real) < SPACE) & (abs(offsets.imag) < _NEXT_LINE)
        for under in np.flatnonzero(is_under).tolist():
            letter = normalize("NFC", text[under].replace("ı", "i") + _AS_MARK[self.text[place]])
            if len(letter) == 1 and text[under].isalpha():
                text[under] = letter
                break
        else:
            return
        before = at - 1 - (text[at - 1] == " ")
        after = at + 1 + (text[at + 1 : at + 2] == [" "])
        text[max(before + 1, 0) : after] = NOTHING * (after - max(before + 1, 0))
        if before >= 0 and after < len(text):  # the spaces beside it may be PDFium's
            gap = (corners[after].real.min() - corners[before].real.max()) / size
            text[at] = " " if gap > 1.5 * SPACE and after - before > 2 else NOTHING
        self.text = self.text[:start] + "".join(text) + self.text[end:]

    def pieces(self) -> list[Piece]:
        """Return the page's pieces: the lines mostly as drawn, and each line's as they are read."""
        parted, printed = list[list[Piece]](), self._printed
        are_placed = [bool(self._tags and self._tags[lines[0].start]) for lines in printed]
        mended = with_late_words(list(map(_reach, printed)), self._letters, are_placed)
        self.has_late_words = bool(mended)
        if self.is_mixed:
            rows = [
                mended[n] if n in mended else self._glyphs(row) for n, row in enumerate(printed)
            ]
            for lines, glyphs in zip(printed, self.direction.as_seen(rows), strict=True):
                parts = list(self._pieces(glyphs, lines[0].turn))
                parted.append(parts[::-1] if self.direction.is_leftward else parts)
        else:
            for number, lines in enumerate(printed):
                start, end, turn, size, first, last, cuts = lines[0]
                if len(lines) > 1 or cuts or number in mended or self._tags:
                    glyphs = mended[number] if number in mended else self._glyphs(lines)
                    parted.append(list(self._pieces(glyphs, turn)))
                else:
                    place = first.real, last.real + size / 2, first.imag
                    parted.append([Piece(self.text[start:end], *place, size, turn, self._number)])
        pieces = unstretched(parted)
        pieces = pieces if self._tags else with_late_blocks(pieces)
        if not len(rules := self._drawing.rules()):
            return pieces
        blocks = (pieces[start : start + AT_A_TIME] for start in range(0, len(pieces), AT_A_TIME))
        return [piece for block in blocks for piece in self._with_ceilings(block, rules)]

    def _letters(self, number: int) -> list[Glyph]:
        """Return each character of a printed line, from left to right."""
        glyphs = self._glyphs(self._printed[number], singly=True)
        return sorted(glyphs, key=lambda glyph: glyph.left) if self.is_mixed else glyphs

    def _pieces(self, glyphs: list[Glyph], turn: complex) -> Iterator[Piece]:
        for part in _parted(glyphs, self.is_mixed):
            left, right = part[0].left, max(part[-1].right, part[0].left)
            tags = self._tags_of(part) if self._tags else ()
            base = max(part[:12], key=lambda glyph: round(glyph.size, 1))
            if any(glyph.y != base.y for glyph in part):
                part = _with_scripts(part, base)
            text = self.direction.read(part) if self.is_mixed else "".join(g.text for g in part)
            left, right = (-right, -left) if self.direction.is_leftward else (left, right)
            if text := text.strip():
                yield Piece(text, left, right, base.y, base.size, turn, self._number, tags=tags)

    def _with_ceilings(self, pieces: list[Piece], rules: Any) -> list[Piece]:
        """Give each piece the ruled line over it, which begins to its left, unlike an underline."""
        ends = np.ascontiguousarray(rules).view(complex) * self.turn
        starts, stops = np.sort(ends.real * (-1 if self.direction.is_leftward else 1)).T
        lefts, rights, ys, sizes = np.array([p[1:5] for p in pieces]).T[:, :, None]
        heights = ends.imag.mean(1)
        rises = (heights - ys) / sizes
        is_inside = (starts > lefts - 2) & (stops < rights + sizes) & (stops - starts > sizes)
        self.is_struck_out |= bool((is_inside & (_STRUCK[0] < rises) & (rises < _STRUCK[1])).any())
        is_over = (starts < lefts - 1) & (stops > lefts + 1) & (rises > _STRUCK[1])
        ceilings = np.where(is_over, heights, np.inf).min(1).tolist()
        return [Piece(*p[:7], y, *p[8:]) for p, y in zip(pieces, ceilings, strict=True)]

    def _printed_lines(self) -> list[list[_Line]]:
        """Return PDFium's lines, with those together that only a raised or lowered sign parts."""
        printed: list[list[_Line]] = []
        lines = self._lines()
        if self._is_overprinted:
            self._remove_overprinted()
            lines = self._lines()
        if any(line.cuts and self._is_broken(line) for line in lines):
            lines = self._lines([extent for line in lines for extent in self._extents(line)])
        lines = self._by_tags(lines) or lines
        for before, line in zip([None, *lines], lines, strict=False):
            # Most lines begin far to the left of the last one's end.
            step = line.first - before.last if before and before.turn == line.turn else None
            if before and step is not None and (self.is_mixed or -step.real < 1.5 * line.size):
                first = printed[-1][0]
                size, rise = max(line.size, first.size), abs((line.first - first.first).imag)
                is_near = self.is_mixed or -1.5 * before.size < step.real < 2 * size
                is_near &= not (self._tags and self._are_tagged_apart(before, line, step))
                if is_near and min(abs(step.imag), rise) < _NEXT_LINE * size:
                    printed[-1].append(line)
                    continue
            printed.append([line])
        return printed

    def _by_tags(self, lines: list[_Line]) -> list[_Line]:
        """Return the lines in the order of their tags, or none unless most of the text has one."""
        if not (tags := tags_of(handle_of(self._page))):
            return []
        tagged = TaggedText(tags, self.text, self._bare, self._drawing.in_forms())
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
        is_script = abs(step.imag) > _SHIFT * line.size and line.size != before.size
        return first.holder != second.holder and not (is_script and first.block == second.block)

    def _tags_of(self, glyphs: list[Glyph]) -> tuple[Tag, ...]:
        first, last = glyphs[0].place, glyphs[-1].place
        last += 0 if self.is_mixed else len(glyphs[-1].text) - 1
        tags = sorted(filter(None, (self._tags[first], self._tags[last])))
        return (tags[0], tags[-1]) if tags else ()

    def _remove_overprinted(self) -> None:
        """Leave out what is printed twice, as for bold or a shadow. The longer text stays."""
        text = [*self.text]
        places = [place for place, each in enumerate(text) if not each.isspace()]
        sizes = np.array([size for _, size in self._fonts(places)])
        owners = [o.value for o in returned("FPDFText_GetTextObject", range(len(text)), self._bare)]
        lengths = Counter(owners[place] for place in places)
        lines = self.text.split("\n")
        widths = [n for s in lines for n in [len("".join({*s.split()}))] * (len(s) + 1)]
        repeated = {
            min(pair, key=lambda place: (widths[place], lengths[owners[place]], -place))
            for pair in self._doubles(np.array(places), self._origins(places), sizes, _MOST_COPIES)
            if owners[pair[0]] != owners[pair[1]]
        }
        counts = Counter(owners[place] for place in repeated)
        for place in repeated:
            if 4 * counts[owners[place]] > lengths[owners[place]]:  # or else they meet by chance
                text[place] = "\n" if text[place] == HYPHEN else NOTHING
        self.text = re.sub(f" +(?={NOTHING})", lambda s: NOTHING * len(s[0]), "".join(text))

    def _doubles(self, places: Any, points: Any, sizes: Any, reach: int) -> Iterator[list[int]]:
        """Yield the pairs of places that have the same character at nearly the same point."""
        codes = _codes(self.text)[places]
        order = np.argsort(codes * 1e5 + points.real + np.pi * points.imag)
        places, points, codes = places[order], points[order], codes[order]
        nearest = np.minimum(_OVERPRINTED * sizes[order], 1)
        for step in range(1, reach + 1):
            is_near = abs(points[step:] - points[:-step]) < nearest[step:]
            is_near &= (codes[step:] == codes[:-step]) & (abs(places[step:] - places[:-step]) > 2)
            yield from (places[[n, n + step]].tolist() for n in np.flatnonzero(is_near))

    def _is_broken(self, line: _Line) -> bool:
        """Whether one of PDFium's lines ends on another row, or running in another direction."""
        is_level = abs((line.last - line.first).imag) < line.size
        return not is_level or self._fonts([line.end - 1])[0][0] != line.turn

    def _extents(self, line: _Line) -> list[tuple[int, int]]:
        """Return the start and end of each part of a line that has one row and direction."""
        if not (line.cuts and self._is_broken(line)):
            return [(line.start, line.end)]
        places = [place for place in range(line.start, line.end) if self.text[place] != " "]
        turns = np.array([turn for turn, _ in self._fonts(places)])
        is_step = abs(np.diff((self._origins(places) * turns).imag)) > line.size
        parts = np.split(places, np.flatnonzero(is_step | (np.diff(turns) != 0)) + 1)
        return [(int(part[0]), int(part[-1]) + 1) for part in parts]

    def _lines(self, extents: Sequence[tuple[int, int]] = ()) -> list[_Line]:
        if not (extents := extents or [line.span() for line in _LINE.finditer(self.text)]):
            return []
        spans = tuple(zip(*extents, strict=True))
        starts, ends = np.array(spans)
        codes = _codes(f" {self.text} ")
        is_letter = ((codes | 32) - 97 < 26) | (codes - 0xC0 < 0x470)  # Latin, Greek or Cyrillic
        is_ink = (codes > 32) & (codes != ord(NOTHING))
        is_edge = is_ink[1:-1] & ~(is_letter[:-2] & is_letter[1:-1] & is_letter[2:])
        is_edge[: starts[0]] = False
        is_edge[starts] = is_edge[ends - 1] = True
        places = np.flatnonzero(is_edge)
        turns, sizes = zip(*self._fonts(starts.tolist()), strict=True)
        firsts, lasts = np.searchsorted(places, [starts, ends - 1])
        owners = np.repeat(np.arange(len(starts)), np.diff(firsts, append=len(places)))
        points = self._origins(places.tolist()) * np.array(turns)[owners]
        steps = (points[1:] - points[:-1]) * (1 / (heights := np.array(sizes)[owners])[1:])
        if (steps.imag > np.where(steps.real < _OVERPRINTED, -_NEXT_LINE, _OVERPRINTED)).any():
            self._is_overprinted = any(self._doubles(places, points, heights, 1))
        initials = places[codes[places] <= 32].tolist()
        self.has_unnamed = 1 in returned("FPDFText_HasUnicodeMapError", initials, self._bare)
        is_odd = abs(steps.imag) > _SHIFT
        is_next = (codes[places[1:]] == 32) | (np.diff(places) == 1)
        has_gap = np.zeros(len(starts), bool)  # then its other spaces show if it is justified
        has_gap[owners[1:][is_next & (steps.real > WIDE_GAP + 0.25)]] = True
        is_odd |= is_next & has_gap[owners[1:]] & (steps.real > WIDE_GAP - 0.25)
        cuts: list[list[int]] = [[] for _ in extents]
        odd = np.flatnonzero(is_odd & (places[1:] < ends[owners[:-1]]))
        for owner, before, after in np.array([owners[odd], *places[[odd, odd + 1]]]).T.tolist():
            cuts[owner] += range(before + 1, after + 1)
        columns = (*spans, turns, sizes, points[firsts].tolist(), points[lasts].tolist(), cuts)
        return list(map(_Line._make, zip(*columns, strict=True)))

    def _origins(self, places: Sequence[int]) -> Any:
        return written("FPDFText_GetCharOrigin", places, self._bare).view(complex)[:, 0]

    def _fonts(self, places: Sequence[int]) -> list[tuple[complex, float]]:
        """Return the turn and size of each character."""
        matrices = written("FPDFText_GetMatrix", places, self._bare).T[:4].tolist()
        return list(map(_font, *matrices, returned("FPDFText_GetFontSize", places, self._bare)))

    def _glyphs(self, lines: list[_Line], singly: bool = False) -> list[Glyph]:
        glyphs = (
            glyph for line in lines for glyph in self._measured(line, singly or self.is_mixed)
        )
        return [glyph for glyph in glyphs if glyph.text != NOTHING]

    def _measured(self, line: _Line, singly: bool) -> Iterator[Glyph]:
        """Yield each stretch between the line's cuts as one glyph or, `singly`, each character."""
        raw, layer, box = self._raw, self._handle, self._raw.FS_RECTF()
        places = range(line.start, line.end) if singly else [line.start, *line.cuts]
        origins = (self._origins(places) * line.turn).tolist()
        measures = zip(pairwise([*places, line.end]), origins, self._fonts(places), strict=True)
        for (place, end), origin, (_, size) in measures:
            raw.FPDFText_GetLooseCharBox(layer, end - 1, box)
            corners = complex(box.left, box.top), complex(box.right, box.bottom)
            right = max((corners[0] * line.turn).real, (corners[1] * line.turn).real)
            text = self.text[place:end]
            size = line.size if text.isspace() else size
            if self.is_mixed and raw.FPDFText_HasUnicodeMapError(layer, place) == 1:
                _, bottom, _, top = self._layer.get_charbox(place)
                is_flat = top - bottom < SPACE * size and abs(bottom - origin.imag) < _SHIFT * size
                text = STRETCH if is_flat else "\ufffd"
            yield Glyph(text, origin.real, right, origin.imag, size, place)

    @cached_property
    def _picture(self) -> tuple[Any, Any]:
        bitmap = self._page.render(3_000 / max(self._page.get_size()), grayscale=True)
        return bitmap.to_numpy().squeeze().copy(), bitmap.get_posconv(self._page)

    def _points_left(self, place: int) -> bool | None:
        """Whether a sign such as < is drawn with its point to the left. None if that is unclear."""
        (pixels, converter), box = self._picture, self._layer.get_charbox(place)
        corners = converter.to_bitmap(*box[:2]), converter.to_bitmap(*box[2:])
        (left, right), (top, bottom) = map(sorted, zip(*corners, strict=True))
        crop = pixels[max(top - 1, 0) : bottom + 1, max(left - 1, 0) : right + 1].astype(float)
        is_upright = self._fonts([place])[0][0] == 1j ** (-self._page.get_rotation() // 90)
        drawn = self._raw.FPDFText_GetTextObject(self._handle, place)
        is_unseen = self._raw.FPDFTextObj_GetTextRenderMode(drawn) == 3  # as on a recognised scan
        if is_unseen or not is_upright or min(crop.shape) < 6:
            return None
        ink = abs(crop - np.median(crop))[: len(crop) // 4].sum(axis=0)  # of its upper arm
        lean = ink @ np.linspace(-1, 1, len(ink)) / max(ink.sum(), 1)
        return bool(lean > 0) if abs(lean) > 0.2 else None


def _reach(lines: list[_Line]) -> Reach:
    ends = [point.real for line in lines for point in (line.first, line.last)]
    first = lines[0]
    return Reach(min(ends), max(ends) + lines[-1].size, first.first.imag, first.size, first.turn)


def _codes(text: str) -> Any:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


@lru_cache(64)
def _font(a: float, b: float, c: float, d: float, size: float) -> tuple[complex, float]:
    """Return the turn and size of a matrix. Its upward direction counts, to the nearest quarter."""
    turn, scale = (1 + 0j, d) if abs(d) >= abs(c) else (1j, c)
    if 0.1 < abs(b) / (abs(a) or 1e-9) < 10:  # at a slant, as in a chart
        turn = complex(a, -b) / (scale := abs(complex(a, b)))
    return turn if scale * size >= 0 else -turn, abs(scale * size) or 1


def _parted(glyphs: list[Glyph], is_mixed: bool) -> Iterator[list[Glyph]]:
    """Yield the parts of a line between its wide gaps, with a space at each narrower one."""
    inked = [(n, glyph) for n, glyph in enumerate(glyphs) if glyph.text.strip(f" {NOTHING}\xa0\t")]
    if not inked:
        return
    size = max(glyph.size for _, glyph in inked)
    gaps = [(after.left - before.right) / size for (_, before), (_, after) in pairwise(inked)]
    spaces = [gap for gap in gaps if gap > SPACE]
    is_justified = len(spaces) > 1 and max(spaces) < min(_WIDEST_JUSTIFIED, 1.15 * min(spaces))
    is_justified &= all(" " not in glyph.text for _, glyph in inked)
    part = [inked[0][1]]
    for gap, ((earlier, before), (number, glyph)) in zip(gaps, pairwise(inked), strict=True):
        is_wide = (gap > WIDE_GAP and not is_justified) or gap < -_WIDEST_JUSTIFIED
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


def _with_scripts(glyphs: list[Glyph], base: Glyph) -> list[Glyph]:
    """Return the glyphs with each superscript and subscript as one, in plain text."""

    def level(glyph: Glyph) -> int:
        nonlocal base
        shift = (glyph.y - base.y) / base.size
        is_small = _SMALLER[0] < glyph.size / base.size < _SMALLER[1]
        lowest = _RAISED if is_small else _RAISED_AT_FULL_SIZE
        if lowest < shift < _NEXT_LINE and (is_small or glyph.size == base.size):
            return 1
        if is_small and _SHIFT < -shift < _NEXT_LINE:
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
