"""The spaces between a PDF's words, where those that PDFium gives are too few or too many.

Typesetters draw no spaces, and PDFium adds one only where a gap is wide for its font.
"""

import re
from functools import partial
from typing import Any

import numpy as np

from pal.formats.pdf.calls import returned, written
from pal.formats.pdf.layer import NOTHING, Layer, codes_of
from pal.formats.pdf.pieces import HYPHEN, SPACE

# In times the size of the font
_LEVEL, _TOUCHING, _TIGHTEST, _THIN, _WIDEST_F = 0.01, 0.04, 0.09, 0.115, 0.4
_NEARLY = 0.8  # as wide as a line's other spaces
_AFTER_F = re.compile(r"f(?: (?<=[A-Za-z]f )(?=[fil][a-z])|[fil] (?=\w))")
_WORD_EDGE = re.compile(r"[a-z;][A-Za-z0-9(]|[A-Z0-9).,][a-z]|(?<=[a-z])[.,][A-Z0-9]")
# Elsewhere, a slanting letter may reach over a true space.
_ONE_WORD = re.compile(r"[−/] \S|[A-Z] [A-Z]|(?<!\S)[A-Z] [a-z]{3}|[^\s.,] [(),.;\]]")
_TWO_WORDS = re.compile("[A-Za-z][A-Za-z0-9]|[0-9][A-Za-z]")


def share_of_gaps(text: str, layer: Layer) -> float:
    """Return about how many of a page's spaces are mere gaps, as typesetters leave them."""
    samples = [text.find(" ", len(text) * part // 6) for part in range(1, 6)]
    return returned("FPDFText_IsGenerated", samples, layer.handle).count(1) / len(samples)


def respaced(text: str, layer: Layer, may_lack: bool) -> tuple[str, set[int]]:
    """Return the text without spaces that part no words, and where words begin that lack one."""
    text = _AFTER_F.sub(partial(_after_f, layer), text)
    if not may_lack:
        return text, set()
    befores, afters, lines, gaps = _gaps(text, layer)
    codes = codes_of(text)
    is_spaced = (codes[befores + 1] == 32) | (codes[afters - 1] == 32)
    tracking = _medians(gaps, lines, ~is_spaced, 0).clip(0)
    space = _medians(gaps - tracking, lines, is_spaced, 2 * SPACE)
    gaps, is_drawn = gaps - tracking, np.zeros(len(gaps), bool)
    # A thin space stands among letters that touch, unlike the gaps in a word that is spaced out.
    inner = np.where(is_spaced, 0, gaps)
    is_thin = (gaps > _THIN) & (np.maximum(np.roll(inner, 1), np.roll(inner, -1)) < _TOUCHING)
    is_thin &= ~(np.roll(is_spaced, 1) & np.roll(is_spaced, -1))
    is_f = codes[befores] == ord("f")
    is_wide = ~is_spaced & ((gaps > np.maximum(_TIGHTEST, space / 2)) | (is_thin & ~is_f))
    is_narrow = is_spaced & (abs(gaps) < _TOUCHING) & (tracking < SPACE) & ~is_f
    asked = np.flatnonzero(is_spaced & np.isin(lines, lines[is_wide | is_narrow]))
    spaces = (afters[asked] - 1).tolist()
    is_drawn[asked] = np.array(returned("FPDFText_IsGenerated", spaces, layer.handle)) != 1
    characters = list(text)
    for place in afters[is_narrow & ~is_drawn].tolist():
        characters[place - 1] = NOTHING if _ONE_WORD.match(text, place - 2) else " "
    # Among drawn spaces, a small gap before a capital is likelier a logo's, as in BioMed.
    are_gaps = np.isin(lines, lines[asked][~is_drawn[asked]])
    is_plain = gaps > np.maximum(_NEARLY * space, SPACE)
    missed = {
        after
        for n, after in zip(np.flatnonzero(is_wide), afters[is_wide].tolist(), strict=True)
        if (_WORD_EDGE.match(text, after - 1) and (are_gaps[n] or text[after].islower()))
        or (is_plain[n] and _TWO_WORDS.match(text, after - 1))
    }
    return "".join(characters), missed


def _after_f(layer: Layer, spaced: re.Match[str]) -> str:
    """Take out a space after an f that is only moved off the next letter, or under a ligature.

    InDesign fills out a ligature with one.
    """
    at = spaced.end() - 1
    first, last, blank, following = layer.origins(range(at - 2, at + 2)).real
    if spaced[0][1] != " ":
        is_false = first == last < blank < (first + 3 * layer.wrapped.get_charbox(at - 1)[2]) / 4
    else:
        ((turn, size),), box = layer.fonts([at - 1]), layer.wrapped.get_charbox(at - 1, loose=True)
        is_false = turn == 1 and 0 < following - last < _WIDEST_F * size
        is_false &= following - box[2] < _TOUCHING * size
    return spaced[0][:-1] + NOTHING if is_false else spaced[0]


def _gaps(text: str, layer: Layer) -> tuple[Any, Any, Any, Any]:
    """Return the places of neighbours on an upright line, the line's number, and their gap."""
    codes = codes_of(text)
    places = np.flatnonzero(~np.isin(codes, [*b" \t\r\n", ord(NOTHING)]))
    origins = layer.origins(places.tolist())
    rights = written("FPDFText_GetLooseCharBox", places.tolist(), layer.handle)[:, 2]
    lines = np.isin(codes, [ord("\n"), ord(HYPHEN)]).cumsum()[places]
    _, starts, lines, counts = np.unique(lines, True, True, True)
    turns, sizes = np.array(layer.fonts(places[starts + counts // 2].tolist())).reshape(-1, 2).T
    sizes, steps = sizes.real[lines[1:]], np.diff(origins)
    gaps = (origins.real[1:] - rights[:-1]) / sizes
    is_pair = (abs(steps.imag) < _LEVEL * sizes) & (steps.real > 0) & (np.diff(lines) == 0)
    is_pair &= turns[lines[1:]] == 1
    # The box of an f reaches over what follows. The letters of a ligature have one origin.
    is_f = is_pair & np.r_[True, steps[:-1] != 0] & (codes[places[:-1]] == ord("f"))
    _, widths = np.unique(np.round(rights - origins.real, 1)[:-1][is_f], return_inverse=True)
    gaps[is_f] -= _medians(gaps[is_f], widths, np.diff(places)[is_f] == 1, 0).clip(max=0)
    return places[:-1][is_pair], places[1:][is_pair], lines[1:][is_pair], gaps[is_pair]


def _medians(values: Any, groups: Any, is_counted: Any, default: float) -> Any:
    """Return for each value the median of those that are counted in its group."""
    values, counted = values[is_counted], groups[is_counted]
    counts = np.bincount(counted, minlength=groups.max(initial=0) + 1)
    ordered = np.r_[values[np.lexsort((values, counted))], default]
    return ordered[np.where(counts, counts.cumsum() - counts + (counts - 1) // 2, -1)][groups]
