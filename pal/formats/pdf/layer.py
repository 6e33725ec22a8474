"""The characters of a PDF's page as PDFium gives them, each known by its place in the text."""

import ctypes
import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np

from pal.formats.pdf.calls import Handle, function, handle_of, returned, written

NOTHING = "\xad"  # a soft hyphen, which shows only at a line's end
_SUBSET = re.compile(rb"^[A-Za-z]{6}\+|\+[0-9a-f]{2}$")  # in a font's name

Style = tuple[complex, float, bytes]  # a turn, a size and a font's name


class Layer:
    def __init__(self, page: Any) -> None:
        self.page, self.wrapped = page, page.get_textpage()
        self.handle = handle_of(self.wrapped)
        self._style = cache(_style)  # while the page is open, and so its fonts are
        self._styles: dict[int | None, Style] = {}
        self.text: str = self.wrapped.get_text_range()
        if len(self.text) != (count := self.wrapped.count_chars()):  # some are left out or paired
            codes = returned("FPDFText_GetUnicode", range(count), self.handle)
            self.text = "".join(chr(min(code, 0x10FFFF)) for code in codes)

    def origins(self, places: Sequence[int]) -> Any:
        return written("FPDFText_GetCharOrigin", places, self.handle).view(complex)[:, 0]

    def boxes(self, places: Sequence[int]) -> Any:
        """Return the left, bottom, right and top of each character's ink."""
        return written("FPDFText_GetCharBox", places, self.handle)[:, [0, 2, 1, 3]]

    def corners(self, places: Sequence[int]) -> Any:
        """Return two opposite corners of each character's ink."""
        return np.ascontiguousarray(self.boxes(places)).view(complex)

    def fonts(self, places: Sequence[int]) -> list[tuple[complex, float]]:
        """Return the turn and size of each character."""
        return [style[:2] for style in self.styles(places)]

    def styles(self, places: Sequence[int]) -> list[Style]:
        """Return the style of each character, which is that of the text object that draws it."""
        owners, text = self.owners(places), self.text
        # A space may be PDFium's, and then lacks its object's matrix.
        keys = [
            text[place] != " " and owner.value for place, owner in zip(places, owners, strict=True)
        ]
        if new := {key: n for n, key in enumerate(keys) if key not in self._styles}:
            firsts = [places[number] for number in new.values()]
            matrices = written("FPDFText_GetMatrix", firsts, self.handle).T[:4].tolist()
            sizes = returned("FPDFText_GetFontSize", firsts, self.handle)
            fonts = returned("FPDFTextObj_GetFont", [owners[number] for number in new.values()])
            values = [font.value for font in fonts]
            self._styles.update(zip(new, map(self._style, values, *matrices, sizes), strict=True))
        return list(map(self._styles.__getitem__, keys))

    def owners(self, places: Iterable[int]) -> list[Handle]:
        """Return the text object that draws each character."""
        return returned("FPDFText_GetTextObject", places, self.handle)


def _style(font: int | None, a: float, b: float, c: float, d: float, size: float) -> Style:
    return *turn_and_size(size, a, b, c, d), _SUBSET.sub(b"", name_of(Handle(font)))


def name_of(font: Handle) -> bytes:
    name = ctypes.create_string_buffer(200)
    function("FPDFFont_GetBaseFontName")(font, name, ctypes.c_size_t(len(name)))
    return name.value


def codes_of(text: str) -> Any:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def turn_and_size(size: float, a: float, b: float, c: float, d: float) -> tuple[complex, float]:
    """Return the turn and size of a matrix. Its upward direction counts, to the nearest quarter."""
    turn, scale = (1 + 0j, d) if abs(d) >= abs(c) else (1j, c)
    if 0.1 < abs(b) / (abs(a) or 1e-9) < 10:  # at a slant, as in a chart
        turn = complex(a, -b) / (scale := abs(complex(a, b)))
    return turn if scale * size >= 0 else -turn, abs(scale * size) or 1
