"""Putting right the characters of a PDF that are not what its page shows. Each keeps its place."""

import ctypes
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any
from unicodedata import normalize

import numpy as np

from pal.formats.pdf.calls import function
from pal.formats.pdf.layer import NOTHING, Layer, codes_of
from pal.formats.pdf.pieces import HYPHEN, NEXT_LINE, SPACE
from pal.formats.symbol_fonts import symbols

OVERPRINTED = 0.1  # times the size of the font
_ACCENTS = "`´ˆ˜¯˘˙¨˚˝ˇ¸"
_COMBINING = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_AS_MARK = dict(zip(_ACCENTS + _COMBINING, _COMBINING * 2, strict=True))
# A combining mark is astray if it follows no letter, or a dotless i is left without it.
_ACCENT = re.compile(rf"[{_ACCENTS}]|[{_COMBINING}](?:(?<=[\s\d(),.;].)|(?<=ı.)|(?<=ı..))")
_LONGEST_WORD, _LONGEST_LINE, _MOST_COPIES = 30, 130, 12  # characters
# Word exports a character of a font of symbols as a private one, and others as a lone letter.
_SYMBOL = re.compile("[\xa1-\xff\uf020-\uf0ff](?:(?<=[\uf020-\uf0ff])|(?<= .)(?= ))")
_LONE_LETTER = re.compile("\n[b-z\xa1-\xff](?![^ \r])")  # at a line's start
_SYMBOL_FONT = re.compile(rb"Symbol|Wingdings\W?[23]?|Webdings")
# PDFium knows only a plain hyphen between letters, and not one beside a ligature's private code.
_CODE = "[\ue000-\uf8ff]"
_LAST_HYPHEN = re.compile(
    rf"[-‐‑](?=\r)(?:(?<=[^\W\d][‐‑])|(?<={_CODE}.)|(?<=\w.)(?=\r\n{_CODE}[a-z]))"
)
_PRIVATE_PAIR = re.compile("[\udb80-\udbff][\udc00-\udfff]")  # whose shape may tell what it is
_RINGED = re.compile("\ufffd ?[RCc]|[RCc] ?\ufffd")
_DOUBLED_SIGN = re.compile("(\ud835[\udc00-\udfff])\\1")


def mended(text: str, layer: Layer) -> str:
    if "\2" in text or HYPHEN in text:
        text = re.sub(f"[\2{HYPHEN}]", partial(_hyphen, layer), text)
    text = text if text.isascii() else _LAST_HYPHEN.sub(HYPHEN, text)
    text = _LONE_LETTER.sub(lambda s: "\n" + _symbol(layer, s[0][1], s.start()), f"\n{text}")[1:]
    if not text.isascii():
        text = _DOUBLED_SIGN.sub(partial(_sign, layer), text)
        text = _SYMBOL.sub(lambda code: _symbol(layer, code[0], code.start()), text)
        text = _PRIVATE_PAIR.sub(f"\ufffd{NOTHING}", text)
    return text


def with_accents(text: str, layer: Layer) -> str:
    """Join each accent, and each ring as in ©, to the letter with which it is drawn."""
    text = _RINGED.sub(partial(_ringed, layer), text) if "\ufffd" in text else text
    for accent in _ACCENT.finditer(text) if "`" in text or not text.isascii() else ():
        text = _with_accent(text, layer, accent.start())
    return text


def _ringed(layer: Layer, pair: re.Match[str]) -> str:
    ends = [pair.start(), pair.end() - 1]
    ring, letter = layer.boxes(ends if pair[0][0] == "\ufffd" else ends[::-1])
    is_inside = (ring[:2] < letter[:2]).all() and (letter[2:] < ring[2:]).all()
    return ("®" if "R" in pair[0] else "©").ljust(len(pair[0]), NOTHING) if is_inside else pair[0]


def _hyphen(layer: Layer, code: re.Match[str]) -> str:
    """Tell a hyphen from a glyph that stands for no character, which has the same code."""
    return HYPHEN if function("FPDFText_IsHyphen")(layer.handle, code.start()) else "\ufffd"


def _sign(layer: Layer, twice: re.Match[str]) -> str:
    """Keep one of an equation's letters where Word says that it is two."""
    first, second = layer.origins([twice.start(), twice.end() - 1])
    return twice[1] + NOTHING * 2 if first == second else twice[0]


def _symbol(layer: Layer, code: str, place: int) -> str:
    name = ctypes.create_string_buffer(256)
    function("FPDFText_GetFontInfo")(layer.handle, place, name, ctypes.c_ulong(len(name)), None)
    font = match[0].decode() if (match := _SYMBOL_FONT.search(name.value)) else ""
    return code if code < "\uf020" and font in ("", "Symbol") else symbols(code, font)


def _with_accent(whole: str, layer: Layer, place: int) -> str:
    """Join an accent to its letter.

    TeX draws it apart, and PDFium may put it after the word or the line.
    """
    start, end = max(place - _LONGEST_LINE, 0), min(place + _LONGEST_WORD, len(whole))
    text, at = list(whole[start:end]), place - start
    ((turn, size),) = layer.fonts([place])
    corners = layer.corners(range(start, end)) * turn
    offsets = (corners.mean(1) - corners[at].mean()) / size
    is_under = (abs(offsets.real) < SPACE) & (abs(offsets.imag) < NEXT_LINE)
    beside = np.flatnonzero(is_under).tolist()
    letters = [near for near in beside if text[near].isalpha() and text[near] not in _ACCENTS]
    under = min(letters, key=lambda near: abs(offsets[near]), default=at)
    text[under] = normalize("NFC", text[under].replace("ı", "i") + _AS_MARK[whole[place]])
    if not letters or len(text[under]) > 1:
        return whole
    before = at - 1 - (text[at - 1] == " ")
    after = at + 1 + (text[at + 1 : at + 2] == [" "])
    text[max(before + 1, 0) : after] = NOTHING * (after - max(before + 1, 0))
    if before >= 0 and after < len(text):  # the spaces beside it may be PDFium's
        gap = (corners[after].real.min() - corners[before].real.max()) / size
        is_space = gap > 1.5 * SPACE and after - before > 2 and text[after] not in ").,;"
        text[at] = " " if is_space else NOTHING
    return whole[:start] + "".join(text) + whole[end:]


def without_overprinted(whole: str, layer: Layer) -> str:
    """Leave out what is printed twice, as for bold or a shadow. The longer text stays."""
    text = [*whole]
    places = [place for place, each in enumerate(text) if not each.isspace()]
    sizes = np.array([size for _, size in layer.fonts(places)])
    owners = [o.value for o in layer.owners(range(len(text)))]
    lengths = Counter(owners[place] for place in places)
    lines = whole.split("\n")
    widths = [n for s in lines for n in [len("".join({*s.split()}))] * (len(s) + 1)]
    repeated = {
        min(pair, key=lambda place: (widths[place], lengths[owners[place]], -place))
        for pair in doubles(whole, np.array(places), layer.origins(places), sizes, _MOST_COPIES)
        if owners[pair[0]] != owners[pair[1]]
    }
    counts = Counter(owners[place] for place in repeated)
    for place in repeated:
        if 4 * counts[owners[place]] > lengths[owners[place]]:  # or else they meet by chance
            text[place] = "\n" if text[place] == HYPHEN else NOTHING
    return re.sub(f" +(?={NOTHING})", lambda s: NOTHING * len(s[0]), "".join(text))


def doubles(text: str, places: Any, points: Any, sizes: Any, reach: int) -> Iterator[list[int]]:
    """Yield the pairs of places that have the same character at nearly the same point."""
    codes = codes_of(text)[places]
    order = np.argsort(codes * 1e5 + points.real + np.pi * points.imag)
    places, points, codes = places[order], points[order], codes[order]
    nearest = np.minimum(OVERPRINTED * sizes[order], 1)
    for step in range(1, reach + 1):
        is_near = abs(points[step:] - points[:-step]) < nearest[step:]
        is_near &= (codes[step:] == codes[:-step]) & (abs(places[step:] - places[:-step]) > 2)
        yield from (places[[n, n + step]].tolist() for n in np.flatnonzero(is_near))
