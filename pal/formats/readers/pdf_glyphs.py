"""Where a PDF's characters stand: its printed lines, in pieces that wide gaps part.

PDFium's text knows no superscripts, gaps or direction. Measuring every character would take
several times as long as reading it, so that is done only where the edges of the words call for it.
"""

import ctypes
import re
from collections import deque
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import groupby, pairwise, repeat
from typing import Any, NamedTuple

import numpy as np

from pal.formats import raised_text
from pal.formats.readers import prose
from pal.formats.readers.pdf_columns import Piece
from pal.formats.readers.pdf_direction import RIGHT_TO_LEFT, STRETCH, Direction, Glyph
from pal.formats.readers.pdf_lines import HYPHEN

_LINE = re.compile(rf"[^\s{HYPHEN}](?:[^\r\n{HYPHEN}]*[^\s{HYPHEN}])?{HYPHEN}?")
_ACCENTS = dict(
    zip(
        "`´ˆ˜¯˘˙¨˚˝ˇ¸",
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        strict=True,
    )
)
_ACCENT_AND_LETTER = re.compile(f"[{''.join(_ACCENTS)}][A-Za-zı]")
_SYMBOL = re.compile("[\uf020-\uf0ff]")  # as Word exports a character of a font of symbols
_MARKER = re.compile(r"\W|\(?\w{1,2}[.)]")  # of a list's item
_AT_ONCE = 2_000  # characters
# In times the size of the font
_SPACE, _WIDE_GAP, _WIDEST_JUSTIFIED = 0.17, 1.4, 4
_SHIFT, _NEXT_LINE = 0.07, 0.8
_RAISED, _RAISED_AT_FULL_SIZE = 0.15, 0.25
_SMALLER = (0.45, 0.92)


class _Line(NamedTuple):
    start: int
    end: int
    turn: complex  # by which a point is multiplied, so that the line runs to the right
    size: float
    first: complex  # where its first and last characters stand, once turned
    last: complex
    cuts: list[int]  # where its baseline shifts, or a gap ends


@cache
def _origin_call() -> tuple[Any, Any, list[Any], list[Any]]:
    """FPDFText_GetCharOrigin with nothing to convert, an array, and pointers to its xs and ys."""
    from pypdfium2 import raw

    function = ctypes.cast(raw.FPDFText_GetCharOrigin, ctypes.PYFUNCTYPE(ctypes.c_int))
    function.argtypes = None  # type: ignore[assignment]
    numbers = (ctypes.c_double * (2 * _AT_ONCE))()
    pointers = [ctypes.byref(numbers, 8 * number) for number in range(len(numbers))]
    return function, np.frombuffer(memoryview(numbers), complex), pointers[::2], pointers[1::2]


class Printed:
    """The text of one page."""

    def __init__(self, page: Any) -> None:
        from pypdfium2 import raw

        self._raw, self._page, self._layer = raw, page, page.get_textpage()
        self._handle, self._matrix = self._layer.raw, raw.FS_MATRIX()
        self.text: str = self._layer.get_text_range()
        if len(self.text) != (count := self._layer.count_chars()):  # some are left out or paired
            codes = map(raw.FPDFText_GetUnicode, repeat(self._handle), range(count))
            self.text = "".join(chr(min(code, 0x10FFFF)) for code in codes).replace("\2", HYPHEN)
        self.text = _ACCENT_AND_LETTER.sub(self._accented, self.text)
        self.text = _SYMBOL.sub(self._symbol, self.text)
        self.direction = Direction(self.text, self._points_left)
        self.is_mixed = not self.text.isascii() and bool(RIGHT_TO_LEFT.search(self.text))

    def _symbol(self, code: re.Match[str]) -> str:
        name = ctypes.create_string_buffer(256)
        self._raw.FPDFText_GetFontInfo(self._handle, code.start(), name, len(name), None)
        fonts = (font for font in prose.SYMBOL_FONTS if font.encode() in name.value)
        return prose.symbols(code[0], next(fonts, ""))

    def _accented(self, pair: re.Match[str]) -> str:
        """TeX may draw an accent, and then a letter under it."""
        accent, letter = self._origins(range(*pair.span()))
        turn, size = self._font(pair.start())
        is_over = ((letter - accent) * turn).real < _SPACE * size
        return pair[0][1].replace("ı", "i") + _ACCENTS[pair[0][0]] if is_over else pair[0]

    def pieces(self) -> Iterator[Piece]:
        """Yield them in the order that the lines are drawn in, and each line's as they are read."""
        printed = self._printed_lines()
        if self.is_mixed:
            for glyphs in self.direction.as_seen(list(map(self._glyphs, printed))):
                pieces = self._pieces(glyphs)
                yield from reversed(list(pieces)) if self.direction.is_leftward else pieces
            return
        for lines in printed:
            start, end, _, size, first, last, cuts = lines[0]
            if len(lines) > 1 or cuts:
                yield from self._pieces(self._glyphs(lines))
            else:
                right = last.real + size / 2
                yield Piece(self.text[start:end], first.real, right, first.imag, size)

    def _pieces(self, glyphs: list[Glyph]) -> Iterator[Piece]:
        for part in _parted(glyphs, self.is_mixed):
            left, right = part[0].left, part[-1].right
            base = max(part[:12], key=lambda glyph: round(glyph.size, 1))
            part = _with_scripts(part, base)
            text = self.direction.read(part) if self.is_mixed else "".join(g.text for g in part)
            left, right = (-right, -left) if self.direction.is_leftward else (left, right)
            yield Piece(text, left, right, base.y, base.size)

    def _printed_lines(self) -> list[list[_Line]]:
        """PDFium's lines, with those together that it parts only for a raised or lowered sign."""
        printed: list[list[_Line]] = []
        for line in self._lines():
            if printed and (before := printed[-1][-1]).turn == line.turn:
                step, size = line.first - before.last, max(line.size, printed[-1][0].size)
                is_near = self.is_mixed or -1.5 * size < step.real < 2 * size
                rise = min(abs(step.imag), abs((line.first - printed[-1][0].first).imag))
                if is_near and rise < _NEXT_LINE * size:
                    printed[-1].append(line)
                    continue
            printed.append([line])
        return printed

    def _lines(self) -> Iterator[_Line]:
        if not (extents := [line.span() for line in _LINE.finditer(self.text)]):
            return
        starts, ends = np.array(extents).T
        codes = np.frombuffer(f" {self.text} ".encode("utf-32-le", "surrogatepass"), np.uint32)
        is_letter = ((codes | 32) - 97 < 26) | (codes - 0xC0 < 0x470)  # Latin, Greek or Cyrillic
        is_edge = (codes[1:-1] != 32) & ~(is_letter[:-2] & is_letter[1:-1] & is_letter[2:])
        is_edge[starts] = is_edge[ends - 1] = True
        places = np.flatnonzero(is_edge)
        turns, sizes = zip(*map(self._font, starts.tolist()), strict=True)
        owners = np.searchsorted(starts, places, "right") - 1
        points = self._origins(places.tolist()) * np.array(turns)[owners]
        steps = np.diff(points) / np.array(sizes)[owners[1:]]
        is_odd = abs(steps.imag) > _SHIFT
        is_odd |= (codes[places[1:]] == 32) & (steps.real > _WIDE_GAP + 0.25)
        cuts: list[list[int]] = [[] for _ in extents]
        odd = np.flatnonzero(is_odd & (owners[1:] == owners[:-1]))
        odd_steps = np.array([owners[odd], places[odd], places[odd + 1]])
        for owner, before, after in odd_steps.T.tolist():
            cuts[owner] += range(before + 1, after + 1)
        firsts, lasts = points[np.searchsorted(places, [starts, ends - 1])].tolist()
        columns = (*zip(*extents, strict=True), turns, sizes, firsts, lasts, cuts)
        yield from map(_Line._make, zip(*columns, strict=True))

    def _origins(self, places: Sequence[int]) -> Any:
        function, points, xs, ys = _origin_call()
        layer, found = ctypes.cast(self._handle, ctypes.c_void_p), []
        for start in range(0, len(places), _AT_ONCE):
            some = places[start : start + _AT_ONCE]
            deque(map(function, repeat(layer), some, xs, ys), 0)  # a loop that runs in C
            found.append(points[: len(some)].copy())
        return np.concatenate(found)

    def _font(self, place: int) -> tuple[complex, float]:
        """The turn and size of a character. Its upward direction counts, to the nearest quarter."""
        self._raw.FPDFText_GetMatrix(self._handle, place, matrix := self._matrix)
        c, d = matrix.c, matrix.d
        turn, scale = (1 + 0j, d) if abs(d) >= abs(c) else (1j, c)
        if 0.1 < abs(matrix.b) / (abs(matrix.a) or 1e-9) < 10:  # at a slant, as in a chart
            turn = complex(matrix.a, -matrix.b) / (scale := abs(complex(matrix.a, matrix.b)))
        size = scale * self._raw.FPDFText_GetFontSize(self._handle, place)
        return turn if size >= 0 else -turn, abs(size) or 1

    def _glyphs(self, lines: list[_Line]) -> list[Glyph]:
        return [glyph for line in lines for glyph in self._measured(line)]

    def _measured(self, line: _Line) -> Iterator[Glyph]:
        """Yield each stretch between the line's cuts as one glyph, or else each character."""
        raw, layer, box = self._raw, self._handle, self._raw.FS_RECTF()
        places = range(line.start, line.end) if self.is_mixed else [line.start, *line.cuts]
        origins = (self._origins(places) * line.turn).tolist()
        for (place, end), origin in zip(pairwise([*places, line.end]), origins, strict=True):
            raw.FPDFText_GetLooseCharBox(layer, end - 1, box)
            corners = complex(box.left, box.top), complex(box.right, box.bottom)
            right = max((corners[0] * line.turn).real, (corners[1] * line.turn).real)
            text = self.text[place:end]
            size = line.size if text.isspace() or place == line.start else self._font(place)[1]
            if self.is_mixed and raw.FPDFText_HasUnicodeMapError(layer, place) == 1:
                _, bottom, _, top = self._layer.get_charbox(place)
                is_flat = top - bottom < _SPACE * size and abs(bottom - origin.imag) < _SHIFT * size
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
        is_upright = self._font(place)[0] == 1j ** (-self._page.get_rotation() // 90)
        drawn = self._raw.FPDFText_GetTextObject(self._handle, place)
        is_unseen = self._raw.FPDFTextObj_GetTextRenderMode(drawn) == 3  # as on a recognised scan
        if is_unseen or not is_upright or min(crop.shape) < 6:
            return None
        ink = abs(crop - np.median(crop))[: len(crop) // 4].sum(axis=0)  # of its upper arm
        lean = ink @ np.linspace(-1, 1, len(ink)) / max(ink.sum(), 1)
        return bool(lean > 0) if abs(lean) > 0.2 else None


def _parted(glyphs: list[Glyph], is_mixed: bool) -> Iterator[list[Glyph]]:
    """Yield the parts of a line between its wide gaps, with a space at each narrower one."""
    inked = [(number, glyph) for number, glyph in enumerate(glyphs) if not glyph.text.isspace()]
    if not inked:
        return
    size = max(glyph.size for _, glyph in inked)
    gaps = [(after.left - before.right) / size for (_, before), (_, after) in pairwise(inked)]
    spaces = [gap for gap in gaps if gap > _SPACE]
    is_justified = len(spaces) > 1 and max(spaces) < min(_WIDEST_JUSTIFIED, 1.15 * min(spaces))
    is_justified &= all(" " not in glyph.text for _, glyph in inked)
    part = [inked[0][1]]
    for gap, ((earlier, before), (number, glyph)) in zip(gaps, pairwise(inked), strict=True):
        is_wide = (gap > _WIDE_GAP and not is_justified) or gap < -_WIDEST_JUSTIFIED
        if is_wide and not _MARKER.fullmatch("".join(each.text for each in part)):
            yield part
            part = []
        elif number > earlier + 1 or (
            gap > _SPACE and not _are_neighbours(before, glyph, is_mixed)
        ):
            part.append(glyph._replace(text=" "))
        part.append(glyph)
    yield part


def _are_neighbours(left: Glyph, right: Glyph, is_mixed: bool) -> bool:
    """Whether PDFium has seen no space between them. It misplaces some as it reverses a line."""
    is_next = right.place == left.place + len(left.text) or left.place == right.place + 1
    return is_next and (not is_mixed or (left.text[-1] + right.text[0]).isalnum())


def _with_scripts(glyphs: list[Glyph], base: Glyph) -> list[Glyph]:
    """Return the glyphs with each superscript and subscript as one, in plain text."""

    def level(glyph: Glyph) -> int:
        nonlocal base
        shift = (glyph.y - base.y) / base.size
        is_small = _SMALLER[0] < glyph.size / base.size < _SMALLER[1]
        if is_small and _RAISED < shift < _NEXT_LINE:
            return 1
        if _RAISED_AT_FULL_SIZE < shift < _NEXT_LINE and glyph.size == base.size:
            return 1
        if is_small and _SHIFT < -shift < _NEXT_LINE:
            return -1
        base = glyph if glyph.size >= base.size and shift > -_RAISED else base
        return 0

    marked: list[Glyph] = []
    for height, group in groupby(glyphs, level):
        run = list(group)
        if height:
            text = "".join(glyph.text for glyph in run)
            run = [
                run[0]._replace(
                    text=(raised_text.raised if height > 0 else raised_text.lowered)(text)
                )
            ]
        marked += run
    return marked
