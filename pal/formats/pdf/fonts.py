"""Glyphs that a PDF's fonts misname, as where a journal's µ is said to be m, and its = to be 5.

The glyphs of a font that spells no words are drawn and looked at. An odd shape alone changes none:
it must be unnamed too, or its font have a suspect name, or mostly plainly misnamed glyphs.
"""

import ctypes
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import zip_longest
from statistics import correlation
from string import ascii_letters
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from pal.formats.pdf.calls import Handle, function, handle_of, returned, written
from pal.formats.pdf.layer import Layer, name_of, turn_and_size
from pal.formats.symbol_fonts import SYMBOL_FONTS

UNKNOWN = "\ufffd"
# ‡‡‡ may be said to be zzz, )=( to be Þ¼ð, αβγ to be abg or abc, and a bar to be ffiffi.
_WORD = re.compile(r"(?!ab[cg])([^\W\d_¼½ðÞþ])(?!\1)([^\W\d_¼½ðÞþ])(?!\1|\2)[^\W\d_¼½ðÞþ]")
# The names of fonts of signs, and the serial ones that typesetters give to fonts of any kind
_OF_SIGNS = re.compile(rb"(?i:math|symb|greek|dings|bats|msam|(cm|mt2?|[tp]x)(mi|sy|ex))|Pi[^a-z]")
_SERIAL, _UNICODE_PAGE = re.compile(rb"Adv|MSTT"), re.compile(rb"Adv.*\+[0-9a-f]{2}$")
# A font that names another character has been given a table for it.
_DOUBTFUL = re.compile("[^\t\n\r \xa0\u0300-\U0010ffff]|[\u2010-\u2044€\ue000-\uf8ff\ufffd]")
# An honest font too may leave its dashes, accents and ligatures unnamed, as in "de®ned, 47±52".
_RARE = re.compile("[\0-\t\x0b\x0c\x0e-\x1f\x7f-\x9f\xa1-\xac\xae-\u02ff\ufffd]")
# A typesetter's font may also have a quotation mark at the code of a capital, as in "CrohnQs".
_RARE_OR_STRAY = re.compile(rf"{_RARE.pattern}|[A-Z](?:(?<=[a-z].)|(?=[A-Z][a-z]))")
_NO_NAME = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\uf020-\uf0ff\ufffd]")
# The usual widths of small and capital letters, in tenths of the font's size
_WIDTHS = "55555355325285555343557554", "67776677357687767766779766"
_FEWEST_LETTERS, _LEAST_CORRELATION, _LONGEST_SAMPLE, _STRIDE = 8, 0.5, 200, 6
_LIKE, _NEAR, _FAR, _UNLIKE = 0.27, 0.4, 0.5, 0.65  # degrees of unlikeness to a character
_RESIZED, _PLAINER = 0.12, 0.35  # the most that size adds, and more than an odd typeface does
_CLEARER, _CLEARER_USUAL = 1.6, 1.2  # how many times as like as what is said another must be
# The characters that some typefaces draw alike
_ALIKE = "|/lI1", "([{", ")]}", "-–−—", "´′'‘’`", '"“”″', "~∼˜", "^ˆ", "•·-–", "°˚", "t†"
_USUAL = SYMBOL_FONTS["Symbol"] | {"®": "ﬁ", "¯": "ﬂ"}  # what a misnamed glyph most often shows
_LARGEST_PICTURE, _MOST_OVERLAP = 200, 0.05  # ems
_GLYPH = re.compile("[^ \udc00-\udfff]")  # the second of a pair of surrogates is none
_NO_CODES = f"\0{UNKNOWN}\ufffe"  # each of which may stand for several glyphs
_MOST_LOOKS, _ENOUGH = 200, 4  # at such glyphs on one page; right ones that clear a font

_Owners = dict[int, int | None]  # the text object that draws the character at each place


class _Reading(NamedTuple):
    said: str
    shown: str
    is_doubtful: bool = False  # whether it is far from what is said, and near nothing else
    is_plain: bool = False  # whether it is unlike what is said, and very like something else


class _Font:
    def __init__(self, name: bytes) -> None:
        self.is_of_signs = bool(_OF_SIGNS.search(name + b" "))
        self.is_suspect = self.is_of_signs or bool(_SERIAL.search(name))
        self.is_honest = bool(_UNICODE_PAGE.search(name))
        self._known: dict[str, _Reading] = {}

    def spells(self, text: str, handle: Handle) -> bool:
        """Whether the text has a word, and its small Latin letters have about the usual widths."""
        if self.is_of_signs or not _WORD.search(text):
            return False
        width, measure = ctypes.c_float(), partial(function("FPDFFont_GetGlyphWidth"), handle)
        room, letters = (ctypes.c_float(1), ctypes.byref(width)), set(text) & set(ascii_letters)
        widths = {letter: width.value for letter in letters if measure(ord(letter), *room)}
        small = {ord(each) - ord("a"): width for each, width in widths.items() if each.islower()}
        if len(small) < _FEWEST_LETTERS or len(set(small.values())) == 1:
            return len(widths) < 2 or len(set(widths.values())) > 1  # unnamed ones have one width
        usual = [[int(case[number]) for number in small] for case in _WIDTHS]
        fits = (correlation(list(small.values()), case) for case in usual if len(set(case)) > 1)
        self.is_honest = max(fits, default=1) > _LEAST_CORRELATION
        return self.is_honest

    def readings(self, text: str, layer: Layer, owners: _Owners) -> dict[int, _Reading]:
        """Return those readings of the font's characters that are to be believed, by place."""
        found, seen = self._looked_at(text, layer, owners), self._known.values()
        # A letter or digit that is like nothing may be ornate, and is no sign of a garbled font.
        shown = [each.shown for each in seen if not (each.is_doubtful and each.said.isalnum())]
        unnamed = {place for place in found if _is_unnamed(text, layer, place)}
        if _FEWEST_LETTERS <= len(shown) < 2 * shown.count(UNKNOWN):
            right = {at for at, each in found.items() if each == _Reading(text[at], text[at])}
            return {at: _Reading(text[at], UNKNOWN) for at in found.keys() - (right - unnamed)}
        is_believed = self.is_suspect or 2 * sum(each.is_plain for each in seen) > len(seen)
        is_false = 2 * sum(each.said != each.shown for each in seen) > len(seen)
        return {
            at: found[at] or _Reading(text[at], UNKNOWN)
            for at in (found if is_believed else unnamed)
            if found[at] or is_false or (self.is_of_signs and at in unnamed)
        }

    def _looked_at(self, text: str, layer: Layer, owners: _Owners) -> dict[int, _Reading | None]:
        """Return the reading of each doubtful character, or None where it cannot be seen alone."""
        found: dict[int, _Reading | None] = {}
        lengths, looks = Counter(owners.values()), Counter[str]()
        for place in sorted(owners, key=lambda place: lengths[owners[place]]):  # alone is best
            said, code = text[place], layer.text[place]
            code += layer.text[place + 1] if "\udb80" <= code <= "\udbff" else ""
            is_doubtful = _DOUBTFUL.match(said) or _is_unnamed(text, layer, place)
            if not (is_doubtful and said in (code, UNKNOWN)):
                continue
            found[place] = None if code in _NO_CODES else self._known.get(code)
            if found[place] or looks[code] > (_MOST_LOOKS if code in _NO_CODES else 1):
                continue
            # A suspect font may have right digits, and one for equations right letters too.
            seen = [e for e in self._known.values() if e.said.isalpha() or not self.is_suspect]
            are_right = len(seen) >= _ENOUGH and all(e.said == e.shown != UNKNOWN for e in seen)
            self.is_honest |= are_right and not self.is_of_signs
            is_odd = (self.is_of_signs or _RARE_OR_STRAY.match(text, place)) and _is_unnamed(
                text, layer, place
            )
            if not is_odd and (self.is_honest or (are_right and said in ascii_letters)):
                del found[place]
                continue
            looks[code] += 1
            if (shape := _shape(layer, place)) is not None:
                found[place] = self._known[code] = _reading(said, shape, self.is_honest)
        return found


class Fonts:
    """What has been found out about the fonts of one document."""

    def __init__(self) -> None:
        self.have_misnamed = self.may_have_misnamed = False
        self._fonts: dict[tuple[bytes, int], _Font] = {}

    def mended(self, text: str, layer: Layer, objects: list[Handle]) -> str:
        """Return the text with what each glyph shows. The text objects go from short to long."""
        values = [font.value for font in returned("FPDFTextObj_GetFont", objects)]
        longest = dict(zip(values, objects, strict=True))
        fonts = {value: font for value in longest if (font := self._embedded(Handle(value)))}
        if not fonts:
            return text
        doubted = {v for v, font in fonts.items() if not font.is_honest}
        doubted -= {v for v in doubted if fonts[v].spells(_text_of(longest[v], layer), Handle(v))}
        tried = _RARE_OR_STRAY if any(font.is_suspect for font in fonts.values()) else _RARE
        odd = {at for s in tried.finditer(text) if _is_unnamed(text, layer, at := s.start())}
        if not (doubted or odd):
            return text
        font_of = {o.value: v for o, v in zip(objects, values, strict=True) if v in fonts}
        wanted = {owner for owner, value in font_of.items() if value in doubted}
        glyphs, characters = defaultdict[int, _Owners](dict), list(text)
        places = sorted(odd.union(_about(wanted, layer)))
        for place, owner in zip(places, layer.owners(places), strict=True):
            if owner.value in (font_of if place in odd else wanted) and text[place] != " ":
                glyphs[font_of[owner.value]][place] = owner.value
        for value, owners in glyphs.items():
            spelt = "".join(text[place] + " " * (place + 1 not in owners) for place in owners)
            if value in doubted and fonts[value].spells(spelt, Handle(value)):
                owners = {place: owners[place] for place in odd & owners.keys()}
            for place, reading in fonts[value].readings(text, layer, owners).items():
                characters[place] = reading.shown
                self.have_misnamed |= reading.shown not in (UNKNOWN, reading.said)
                self.may_have_misnamed |= reading.is_doubtful and reading.shown != UNKNOWN
        return "".join(characters)

    def _embedded(self, handle: Handle) -> _Font | None:
        """Return a font, known by its name and size, unless it is the viewer's or of drawings."""
        size = ctypes.c_size_t()
        function("FPDFFont_GetFontData")(handle, None, ctypes.c_size_t(), ctypes.byref(size))
        if function("FPDFFont_GetIsEmbedded")(handle) != 1 or not size.value:
            return None
        name = name_of(handle)
        if (key := (name, size.value)) not in self._fonts:
            self._fonts[key] = _Font(name)
        return self._fonts[key]


def _about(objects: set[int | None], layer: Layer) -> Iterator[int]:
    """Yield the places where some text objects may draw. Each one's characters lie together."""
    starts = range(0, len(layer.text) * bool(objects), _STRIDE)
    samples = [owner.value for owner in layer.owners(starts)]
    for start, owner, following in zip_longest(starts, samples, samples[1:]):
        if owner != following or not owner or owner in objects:
            yield from range(start, min(start + _STRIDE, starts.stop))


def _is_unnamed(text: str, layer: Layer, place: int) -> bool:
    has_no_name = function("FPDFText_HasUnicodeMapError")(layer.handle, place) == 1
    return has_no_name or bool(_NO_NAME.match(text, place))


def _text_of(drawn: Handle, layer: Layer) -> str:
    text = (ctypes.c_ushort * _LONGEST_SAMPLE)()
    function("FPDFTextObj_GetText")(drawn, layer.handle, text, ctypes.c_ulong(ctypes.sizeof(text)))
    return bytes(text).decode("utf-16-le", "replace")


def _reading(said: str, shape: Any, is_in_text: bool) -> _Reading:
    """Return what a glyph shows: what it is said to be, another sign, or the unknown character."""
    from pal.formats.pdf.shapes import likest_characters, unlikeness

    error, in_form, usual = 2.0, 2.0, _USUAL.get(said, said)
    if said.isprintable() and said != UNKNOWN:
        error = unlikeness(shape, said)
        as_capital = unlikeness(shape, said.upper()[0], sized=False) if said.islower() else 1
        is_small_capital = as_capital < _LIKE and said != "k"  # a κ is far commoner, and alike
        if is_small_capital or error < min(_LIKE, unlikeness(shape, usual) * _CLEARER_USUAL):
            return _Reading(said, said)
        in_form = min(error, min(as_capital, unlikeness(shape, said, sized=False)) + _RESIZED)
    (likest, *rivals), least = likest_characters(shape)
    alike = next((each for each in _ALIKE if said in each), normalize("NFKC", said))
    if any(each in alike for each in (likest, *rivals)):
        return _Reading(said, said)
    is_plain = least < _LIKE and in_form > least + _PLAINER
    near, clearer = (_FAR, 1) if likest == usual else (_NEAR, _CLEARER)
    is_other = least < near and error > least * clearer
    # Text has many ligatures, and a joined tt is near to π and to ﬀ.
    may_be_joined = likest != usual and (likest.isalpha() if is_in_text else "ﬀ" <= likest <= "ﬄ")
    is_sign = not (rivals or (likest.isascii() and likest.isalnum()))
    if is_other and is_sign and (least < _LIKE or not may_be_joined):
        return _Reading(said, likest, is_plain=is_plain)
    shown = UNKNOWN if is_plain or in_form > (_FAR if is_other else _UNLIKE) else said
    return _Reading(said, shown, in_form > _FAR and not is_other, is_plain)


def _shape(layer: Layer, place: int) -> Any:
    """Return the shape of a character, cut from a picture of the text object that draws it."""
    from pypdfium2 import PdfBitmap, raw

    from pal.formats.pdf.shapes import PIXELS_IN_EM, shape_of

    ((turn, size),), (owner,) = layer.fonts([place]), layer.owners([place])
    near = [n for n in (place, place - 1, place + 1) if _GLYPH.match(layer.text[n : n + 1])]
    corners = layer.corners([n for n in near if layer.owners([n])[0].value == owner.value])
    upright = (corners - layer.origins([place])) * turn / size
    lefts, rights = np.sort(upright.real).T
    # A ligature's letters have one box, and a slanting glyph may reach into its neighbour's.
    overlaps = np.minimum(rights[1:], rights[0]) - np.maximum(lefts[1:], lefts[0])
    if (overlaps > _MOST_OVERLAP).any() or turn.real * turn.imag:
        return None
    # The object's matrix and box are as within its form, if it is in one.
    on_page = written("FPDFText_GetMatrix", [place], layer.handle).reshape(3, 2)
    in_form = written("FPDFPageObj_GetMatrix", [owner]).reshape(3, 2)
    left, bottom, right, top = written("FPDFPageObj_GetBounds", [owner])[0]
    stated = returned("FPDFText_GetFontSize", [place], layer.handle)[0]
    turn, size = turn_and_size(stated, *in_form[:2].flat)
    if max(right - left, top - bottom) > _LARGEST_PICTURE * size or not np.linalg.det(on_page[:2]):
        return None
    page, scale = layer.page, PIXELS_IN_EM / size
    render = function("FPDFTextObj_GetRenderedBitmap")
    if not (bitmap := render(handle_of(page.pdf), handle_of(page), owner, ctypes.c_float(scale))):
        return None
    points = corners[0].view(float).reshape(2, 2) - on_page[2]
    points = points @ np.linalg.solve(on_page[:2], in_form[:2]) + in_form[2]
    box = np.sort((points - (left, top)) * (scale, -scale), axis=0) + np.c_[[-0.5, 0.5]]
    picture = PdfBitmap.from_raw(ctypes.cast(bitmap, raw.FPDF_BITMAP)).to_pil()
    ink = picture.crop(tuple(box.flat)).rotate(round(np.angle(turn, deg=True)), expand=True)
    return shape_of(ink.getchannel("A"), *sorted(upright[0].imag))
