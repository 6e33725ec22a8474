"""Glyphs that a PDF's fonts misname, as where a journal's µ is said to be m, and its = to be 5.

Such signs stand in fonts of their own, whose families spell no words. Each glyph of those is drawn
and looked at. A font that spells words is looked at only if its letters have unlikely widths.
"""

import ctypes
import re
from collections import defaultdict
from itertools import compress, count
from operator import attrgetter
from statistics import correlation, median
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from pal.formats.pdf.calls import Handle, function, handle_of, returned, written
from pal.formats.pdf.layer import Layer, turn_and_size
from pal.formats.symbol_fonts import SYMBOL_FONTS

UNKNOWN = "\ufffd"
# ‡‡‡ may be said to be zzz, and )=( to be Þ¼ð.
_WORD = re.compile(r"([^\W\d_¼½ðÞþ])(?!\1)[^\W\d_¼½ðÞþ]{2}")
# The parts of a font's name in which the members of one family differ
_STYLE = re.compile(rb"^[A-Z]{6}\+|Bold|Italic|Oblique|Regular|Roman|PS|MT|[-, ]")
_CAPITALS = re.compile(rb"Caps|SC(?![A-Za-z])")  # in the name of a font of small ones
# A font that names another character has been given a table for it.
_DOUBTFUL = re.compile(
    "[\0-\x08\x0b\x0c\x0e-\x1f!-\x9f\xa1-\u02ff\u2010-\u2044\ue000-\uf8ff\ufffd]"
)
# The usual widths of small and capital letters, in tenths of the font's size
_WIDTHS = "55555355325285555343557554", "67776677357687767766779766"
_FEWEST_LETTERS, _LEAST_CORRELATION, _LONGEST_SAMPLE = 8, 0.5, 200
# Degrees of unlikeness between a glyph and the character that it is said to be
_LIKE, _GARBLED, _DOUBTED, _UNLIKE = 0.095, 0.18, 0.24, 0.32
_NEAR_GREEK = 0.14
_SMALL_CAPITALS = "abcdefghijlmnopqrstuvwxyz"  # that of k looks like κ, which is far commoner
# How many times as like another sign must be, and the Greek letter that is usually in that place
_CLEARER, _CLEARER_GREEK = 1.75, 1.15
_ALIKE = set("|/"), set("([{"), set(")]}")  # in italic or heavy type
_LARGEST_PICTURE, _MOST_OVERLAP = 200, 0.05  # ems
_NO_CODES = f"\0{UNKNOWN}\ufffe"  # each of which may stand for several glyphs
_MOST_LOOKS = 200  # at one font on one page

_Font = tuple[bytes, int]  # its name, and the size of its data
_Owners = dict[int, int | None]  # the text object that draws the character at each place


class _Reading(NamedTuple):
    character: str
    unlikeness: float = 0


class Fonts:
    """What has been found out about the fonts of one document."""

    def __init__(self) -> None:
        self.have_misnamed = self.may_have_misnamed = False
        self._honest: set[_Font] = set()
        self._readings: dict[tuple[_Font, str], _Reading] = {}

    def mended(self, text: str, layer: Layer, objects: list[Handle]) -> str:
        """Return the text with what each glyph shows. The text objects go from short to long."""
        values = [font.value for font in returned("FPDFTextObj_GetFont", objects)]
        doubted = {
            value: font
            for value, longest in dict(zip(values, objects, strict=True)).items()
            if (font := _embedded(Handle(value)))
            and font not in self._honest
            and not self._is_honest(font, Handle(value), _text_of(longest, layer))
        }
        if not doubted:
            return text
        font_of = {o.value: v for o, v in zip(objects, values, strict=True) if v in doubted}
        glyphs: dict[int | None, _Owners] = {value: {} for value in doubted}
        drawers = list(map(attrgetter("value"), layer.owners(range(len(text)))))
        for place in compress(count(), map(font_of.__contains__, drawers)):
            if text[place] != " ":
                glyphs[font_of[drawers[place]]][place] = drawers[place]
        characters = list(text)
        for value, owners in glyphs.items():
            spelt = "".join(text[place] + " " * (place + 1 not in owners) for place in owners)
            if self._is_honest(font := doubted[value], Handle(value), spelt):
                continue
            readings = self._looked_at(text, layer, owners, font)
            if _is_garbled({text[place]: each for place, each in readings.items()}):
                for place in readings:
                    characters[place] = UNKNOWN
            elif not _WORD.search(spelt):
                is_for_text = self._is_for_text(font)
                for place, reading in readings.items():
                    characters[place] = self._chosen(text[place], reading, is_for_text)
        return "".join(characters)

    def _is_for_text(self, font: _Font) -> bool:
        """Whether a font has small capitals, or is of the family of an honest one."""
        families = {_STYLE.sub(b"", name) for name, _ in self._honest}
        return _STYLE.sub(b"", font[0]) in families or bool(_CAPITALS.search(font[0]))

    def _chosen(self, said: str, reading: _Reading, is_for_text: bool) -> str:
        """Return the reading, unless the font is one for text and is said to draw plain ASCII."""
        if "!" <= said <= "~" and is_for_text:
            return said
        self.have_misnamed |= reading.character not in (UNKNOWN, said)
        is_kept = reading.character == said != UNKNOWN
        self.may_have_misnamed |= is_kept and reading.unlikeness > _DOUBTED
        return reading.character

    def _is_honest(self, font: _Font, handle: Handle, text: str) -> bool:
        """Whether a font spells a word, and its small Latin letters have about the usual widths."""
        if not _WORD.search(text):
            return False
        if len(letters := sorted(set(re.findall("[a-z]", text)))) < _FEWEST_LETTERS:
            return True
        widths = [_width(handle, letter) for letter in letters]
        usual = [[int(case[ord(letter) - ord("a")]) for letter in letters] for case in _WIDTHS]
        fits = (correlation(widths, case) for case in usual if len(set(case)) > 1)
        if len(set(widths)) == 1 or max(fits, default=1) > _LEAST_CORRELATION:
            self._honest.add(font)
        return font in self._honest

    def _looked_at(
        self, text: str, layer: Layer, owners: _Owners, font: _Font
    ) -> dict[int, _Reading]:
        """Return the reading of each doubtful character of one font, by its place."""
        drawn = defaultdict[int | None, list[int]](list)
        for place, owner in owners.items():
            drawn[owner].append(place)
        readings, looks = dict[int, _Reading](), 0
        for place in sorted(owners, key=lambda place: len(drawn[owners[place]])):  # alone is best
            said, key = text[place], (font, code := layer.text[place])
            if not (_DOUBTFUL.match(said) and said in (code, UNKNOWN)):
                continue
            if key not in self._readings or code in _NO_CODES:
                if (looks := looks + 1) > _MOST_LOOKS:
                    continue
                self._readings[key] = _reading(said, layer, place, drawn[owners[place]])
            readings[place] = self._readings[key]
        return readings


def _embedded(font: Handle) -> _Font | None:
    """Return what tells a font from others, unless it is the viewer's own or made of drawings."""
    name, size = ctypes.create_string_buffer(200), ctypes.c_size_t()
    if function("FPDFFont_GetIsEmbedded")(font) == 1:
        function("FPDFFont_GetBaseFontName")(font, name, ctypes.c_size_t(len(name)))
        function("FPDFFont_GetFontData")(font, None, ctypes.c_size_t(), ctypes.byref(size))
    return (name.value, size.value) if size.value else None


def _text_of(drawn: Handle, layer: Layer) -> str:
    text = (ctypes.c_ushort * _LONGEST_SAMPLE)()
    function("FPDFTextObj_GetText")(drawn, layer.handle, text, ctypes.c_ulong(ctypes.sizeof(text)))
    return bytes(text).decode("utf-16-le", "replace")


def _width(font: Handle, letter: str) -> float:
    width = ctypes.c_float()
    function("FPDFFont_GetGlyphWidth")(font, ord(letter), ctypes.c_float(1), ctypes.byref(width))
    return width.value


def _is_garbled(readings: dict[str, _Reading]) -> bool:
    """Whether most glyphs are unlike their names, and no signs. Capitals may be ornate ones."""
    errors = [reading.unlikeness for said, reading in readings.items() if not said.isupper()]
    signs = [said for said, reading in readings.items() if reading.character not in (said, UNKNOWN)]
    is_enough = len(errors) >= max(_FEWEST_LETTERS, 3 * len(signs))
    return is_enough and median(errors) > _GARBLED


def _reading(said: str, layer: Layer, place: int, together: list[int]) -> _Reading:
    """Return what a glyph shows: what it is said to be, another sign, or the unknown character."""
    from pal.formats.pdf.shapes import sign_like, unlikeness, unlikeness_as_small_capital

    if (shape := _shape(layer, place, together)) is None:
        return _Reading(said)
    error = unlikeness(shape, said) if said.isprintable() and said != UNKNOWN else 1
    if error > _LIKE and said in _SMALL_CAPITALS:
        small = unlikeness_as_small_capital(shape, said)
        error = small if small < _LIKE else error
    if error < _LIKE:
        return _Reading(said, error)
    sign, least = sign_like(shape)
    if sign and error > least * _CLEARER and not any({said, sign} <= each for each in _ALIKE):
        return _Reading(said if sign == normalize("NFKC", said) else sign, error)
    greek = SYMBOL_FONTS["Symbol"].get(said, "") * said.islower()
    if greek and unlikeness(shape, greek) < min(error / _CLEARER_GREEK, _NEAR_GREEK):
        return _Reading(greek, error)
    # Fonts differ too much in their brackets and other signs for those to be called wrong.
    is_wrong = error > _UNLIKE and (said.isalpha() or said.isdecimal())
    return _Reading(UNKNOWN if is_wrong else said, error)


def _shape(layer: Layer, place: int, together: list[int]) -> Any:
    """Return the shape of a character, cut from a picture of those that are drawn `together`."""
    from pypdfium2 import PdfBitmap, raw

    from pal.formats.pdf.shapes import PIXELS_IN_EM, shape_of

    ((turn, size),), (owner,) = layer.fonts([place]), layer.owners([place])
    corners = (layer.corners(together) - layer.origins([place])) * turn / size
    lefts, rights = np.sort(corners.real).T
    at, span = together.index(place), rights.max() - lefts.min()
    # A ligature's letters have one box, and a slanting glyph may reach into its neighbour's.
    overlaps = np.minimum(rights, rights[at]) - np.maximum(lefts, lefts[at])
    is_shared = np.count_nonzero(overlaps > _MOST_OVERLAP) > 1
    if is_shared or turn.real * turn.imag or not 0 < span < _LARGEST_PICTURE:
        return None
    a, b, c, d, _, _ = written("FPDFPageObj_GetMatrix", [owner])[0].tolist()
    stated = returned("FPDFText_GetFontSize", [place], layer.handle)[0]
    turn, size = turn_and_size(a, b, c, d, stated)  # as within its form, if it is in one
    page, scale = layer.page, ctypes.c_float(PIXELS_IN_EM / size)
    bitmap = function("FPDFTextObj_GetRenderedBitmap")(
        handle_of(page.pdf), handle_of(page), owner, scale
    )
    if not bitmap:
        return None
    picture = PdfBitmap.from_raw(ctypes.cast(bitmap, raw.FPDF_BITMAP)).to_pil()
    ink = picture.getchannel("A").rotate(round(np.angle(turn, deg=True)), expand=True)
    start, _, end, _ = ink.getbbox() or (0, 0, 0, 0)
    left, right = start + (np.r_[lefts[at], rights[at]] - lefts.min()) * (end - start) / span
    glyph = ink.crop((round(left), 0, round(right), ink.height))
    bottom, top = sorted(corners[at].imag)
    return shape_of(glyph, bottom, top, rights[at] - lefts[at])
