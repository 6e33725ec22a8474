"""Which character a glyph looks like, by comparison with the fonts that come with matplotlib."""

import string
from bisect import bisect
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

PIXELS_IN_EM = 48
# What journals set in fonts of symbols, and rarer signs that would be mistaken for those
_SIGNS = "=+−-×±÷<>≤≥⩽⩾≲≳≪≫≈≅≃∼≠≡∝°′″·•*∗†‡§¶©®™→←↑↓↔⇒∞∈∑∫√∂∇%‰¼½¾&#$£€/|‖()[]{}⟨⟩.,:;ℓ"
_GREEK, _TEX_GREEK = "αβγδϵζηθκλμνξπρστϕχψωεφ", "®¯°±²³´µ∙¸¹º»¼½¾¿ÁÂÃ!\"'"
_SIGNS += f"{_GREEK}ΓΔΘΛΠΣΦΨΩ´`¨ˆ˜ˇ¯˚˙■□▲△▼▽▶◀◆◇●○◦★☆✓☑☒✉☯♀♂⊙⊕⊗∩∪∧∨⊂⊃⊆⊇≺≻⪰⪯≶≷⪅⪆Ⅱ⊥∀∃∅∓∉…ﬁﬂﬀﬃﬄ“”‘’"
_LETTERS = string.ascii_letters + string.digits
# A box may stand for a missing glyph, a crossed one for an envelope, and a ring for half of a ©.
_SAME = str.maketrans("⩽⩾ϵϕ∗Σ·●-□☒○", "≤≥εφ*∑••−\ufffd\ufffd\ufffd")
# The forms that only their widths tell apart, and the limits between them, in ems
_BY_WIDTH = {"−": ("-–−—", [0.35, 0.48, 0.9]), "•": ("·•", [0.2])}
_FONTS = ["STIXGeneral", "STIXGeneralItalic", "STIXGeneralBol", "STIXGeneralBolIta"]
_FONTS += ["DejaVuSans", "DejaVuSans-Oblique", "DejaVuSans-Bold", "DejaVuSerif"]
# Further fonts, with the characters that they draw and their codes for those
_OTHER_FORMS = [(name, _LETTERS, _LETTERS) for name in ("cmr10", "cmmi10", "cmss10")]
_OTHER_FORMS += [("cmmi10", _GREEK, _TEX_GREEK), ("DejaVuSans", "1", "↿")]
_OTHER_FORMS += [("cmsy10", f"′{string.ascii_uppercase}", f"0{string.ascii_uppercase}")]
_SIDE, _CELLS = 32, 5
# How much each row of pixels counts in each row of cells, and likewise for columns
_SHARES = np.exp(-1.4 * (np.linspace(-0.4, _CELLS - 0.6, _SIDE) - np.c_[:_CELLS]) ** 2, dtype="f")
_DIRECTIONS = np.arange(-4, 4, dtype="f").reshape(-1, 1, 1)  # in eighths of a turn
_INKED = [0] * 40 + [1] * 216  # for each level of grey
_WEIGHTS = np.array([0.5, 0.5, 0.2])  # of a glyph's bottom, top and width, beside its form
_TIE, _DOT = 0.01, 0.16  # a degree of unlikeness, and ems


def shape_of(ink: Image.Image, bottom: float, top: float) -> Any:
    """Return a glyph's bottom, top and width in ems, then how its edges run in each part of it."""
    if not (box := ink.point(_INKED).getbbox()):
        return None
    ink = ink.crop(box)
    # Fonts differ in width, so a narrow glyph is stretched most of the way over a square.
    wide, high = (round((_SIDE - 2) * (side / max(ink.size)) ** 0.25) for side in ink.size)
    square = Image.new("L", (_SIDE + 1, _SIDE + 1))
    stretched = ink.resize((wide, high), Image.Resampling.BILINEAR)
    square.paste(stretched, ((_SIDE + 1 - wide) // 2, (_SIDE + 1 - high) // 2))
    levels = np.asarray(square, "f")
    slopes = levels[1:, 1:] - levels[:-1, :-1], levels[1:, :-1] - levels[:-1, 1:]
    nearness = abs(abs(np.arctan2(*slopes) * (4 / np.pi) - _DIRECTIONS) - 4) - 3
    cells = (_SHARES @ (np.maximum(nearness, 0) * np.hypot(*slopes)) @ _SHARES.T).ravel()
    measures = bottom, top, ink.width / PIXELS_IN_EM
    return np.concatenate([measures, np.sqrt(cells / cells.sum())], dtype="f")


def unlikeness(shape: Any, character: str, *, sized: bool = True) -> float:
    """Return 0 if a shape is the character's in some font, 0.6 if none has it, and up to 2."""
    characters, shapes = _known(character)
    return float(_distances(shape, shapes, sized).min()) if len(characters) else 0.6


def likest_characters(shape: Any) -> tuple[set[str], float]:
    """Return the character that a shape is likest, or the few that tie, and the unlikeness."""
    characters, shapes = _known(_SIGNS + _LETTERS)
    distances = _distances(shape, shapes)
    least = float(distances.min())
    likest = "".join(characters[distances < least + _TIE]).translate(_SAME)
    choices = (_BY_WIDTH.get(each, (each, [])) for each in likest)
    return {forms[bisect(limits, shape[2])] for forms, limits in choices}, least


def _distances(shape: Any, known: Any, sized: bool = True) -> Any:
    # A product of large matrices would wake threads that take longer than the work.
    forms = np.sqrt(abs(2 - 2 * np.einsum("kp,p", known[:, 3:], shape[3:])))
    forms *= min(max(shape[1] - shape[0], shape[2]) / _DOT, 1)  # a dot's few pixels show little
    return forms + sized * np.einsum("kp,p", abs(known[:, :3] - shape[:3]), _WEIGHTS)


@cache
def _known(characters: str) -> tuple[Any, Any]:
    """Return the characters, each once for each font that has it, and their shapes."""
    found = []
    for font, drawn, codes in [(font, characters, characters) for font in _FONTS] + _OTHER_FORMS:
        for character, code in zip(drawn, codes, strict=True):
            if character in characters and (shape := _drawn(font, code)) is not None:
                found.append((character, shape))
    return np.array([name for name, _ in found]), np.array([shape for _, shape in found])


def _drawn(name: str, character: str) -> Any:
    font, lacking = _font(name)
    if (box := font.getbbox(character, anchor="ls")) == lacking:
        return None
    ink = Image.new("L", (int(box[2] - box[0]), int(box[3] - box[1])))
    ImageDraw.Draw(ink).text((-box[0], -box[1]), character, 255, font, anchor="ls")
    _, top, _, bottom = ink.getbbox() or (0, 0, 0, 0)
    return shape_of(ink, -(box[1] + bottom) / PIXELS_IN_EM, -(box[1] + top) / PIXELS_IN_EM)


@cache
def _font(name: str) -> tuple[ImageFont.FreeTypeFont, tuple[float, ...]]:
    """Return a font, and the box of what it draws for a character that it lacks."""
    path = Path(getattr(find_spec("matplotlib"), "origin", "")).parent / "mpl-data/fonts/ttf" / name
    font = ImageFont.truetype(f"{path}.ttf", PIXELS_IN_EM, layout_engine=ImageFont.Layout.BASIC)
    return font, font.getbbox("\uffff", anchor="ls")
