"""Which character a glyph looks like, by comparison with the fonts that come with matplotlib."""

import string
from bisect import bisect
from functools import cache
from importlib.util import find_spec
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

PIXELS_IN_EM = 48
# What journals set in fonts of symbols
_SIGNS = "=+−—×±÷<>≤≥⩽⩾≲≳≪≫≈≅∼≠≡°′·•■*∗†‡§¶©®™→←↑↓∞∈∑√∂%&#$£€/|‖()[]{}⟨⟩.,:;ℓ"
_SIGNS += "αβγδεϵζηθκλμνξπρστφϕχψωΓΔΘΛΠΣΦΨΩ"
_LETTERS = string.ascii_letters + string.digits
_SAME = str.maketrans("⩽⩾ϵϕ∗Σ·—", "≤≥εφ*∑•−")
# The forms that only their widths tell apart, and the limits between them, in ems
_BY_WIDTH = {"−": ("-–−—", [0.35, 0.48, 0.9]), "•": ("·•", [0.2])}
_FONTS = ["STIXGeneral", "STIXGeneralItalic", "STIXGeneralBol", "STIXGeneralBolIta"]
_FONTS += ["DejaVuSans", "DejaVuSans-Oblique", "DejaVuSans-Bold", "DejaVuSerif"]
_TEX_FONTS = ["cmr10", "cmmi10", "cmss10"]
# A prime as it is drawn before it is raised, and a 1 with no foot
_OTHER_FORMS = {"′": [("cmsy10", "0")], "1": [("DejaVuSans", "↿")]}
_SIDE, _INKED = 24, 0.3  # pixels, and a share of the darkest one's ink
_PIXELS = np.indices((_SIDE, _SIDE)).reshape(2, -1, 1) / _SIDE
_SQUARED_DISTANCES = ((_PIXELS - _PIXELS.transpose(0, 2, 1)) ** 2).sum(0, np.float32)
_WEIGHTS = np.array([0.2, 0.2, 0.1, 0.02])  # of a glyph's measures, beside its form
_TO_CAPITAL = np.array([1.4, 1.4, 1.26, 1])  # from the measures of a small one
_NEAR, _TIE = 0.118, 0.003  # degrees of unlikeness


class Shape(NamedTuple):
    """A glyph that is stretched over a square. Several are held as rows."""

    ink: Any  # each pixel's share of it
    distances: Any  # the square of each pixel's distance from the ink
    measures: Any  # its bottom, top and width in ems, and the number of its parts less its holes


def shape_of(ink: Image.Image, bottom: float, top: float, width: float) -> Shape | None:
    if not (box := ink.point(lambda level: level > 64).getbbox()):
        return None
    ink = ink.crop(box)
    # Fonts differ in width, so a narrow glyph is stretched most of the way.
    wide, high = (round(_SIDE * (side / max(ink.size)) ** 0.25) for side in ink.size)
    square = Image.new("L", (_SIDE, _SIDE))
    stretched = ink.resize((wide, high), Image.Resampling.BILINEAR)
    square.paste(stretched, ((_SIDE - wide) // 2, (_SIDE - high) // 2))
    levels = np.asarray(square).ravel()
    is_ink = levels >= _INKED * levels.max()
    measures = np.array([bottom, top, width, _euler_number(np.asarray(ink) > 32)])
    return Shape(
        (is_ink / is_ink.sum()).astype(np.float32), _SQUARED_DISTANCES[is_ink].min(0), measures
    )


def _euler_number(is_ink: Any) -> float:
    """Return the number of a picture's parts less that of its holes, by the corners of its ink."""
    ink = np.pad(is_ink, 1).astype(int)
    a, b, c, d = ink[:-1, :-1], ink[:-1, 1:], ink[1:, :-1], ink[1:, 1:]
    inked = a + b + c + d
    return float((inked == 1).sum() - (inked == 3).sum() - 2 * ((inked == 2) & (a == d)).sum()) / 4


def unlikeness(shape: Shape, character: str) -> float:
    """Return 0 if a shape is the character's in some font, or none has it. 0.3 is very unlike."""
    characters, shapes = _known(character)
    return float(_distances(shape, shapes).min()) if len(characters) else 0


def unlikeness_as_small_capital(shape: Shape, letter: str) -> float:
    return unlikeness(shape._replace(measures=shape.measures * _TO_CAPITAL), letter.upper())


def sign_like(shape: Shape) -> tuple[str, float]:
    """Return the sign that a shape clearly is, or else an empty one, with its unlikeness."""
    characters, shapes = _known(_SIGNS + _LETTERS)
    distances = _distances(shape, shapes)
    least = float(distances.min())
    sign, *rivals = set("".join(characters[distances < least + _TIE]).translate(_SAME))
    is_arrow = sign == "†" and shape.measures[0] >= 0  # perhaps, as a dagger reaches under the line
    if rivals or is_arrow or least > _NEAR or sign in _LETTERS:
        return "", least
    forms, limits = _BY_WIDTH.get(sign, (sign, []))
    return forms[bisect(limits, shape.measures[2])], least


def _distances(shape: Shape, known: Shape) -> Any:
    """Return how far each one's ink lies from the other's, whatever the weight of its strokes."""
    # A product of matrices would wake threads that take longer than the work.
    squares = np.einsum("kp,p", known.ink, shape.distances) + np.einsum(
        "kp,p", known.distances, shape.ink
    )
    return 2 * np.sqrt(squares) + (abs(known.measures - shape.measures) * _WEIGHTS).sum(1)


@cache
def _known(characters: str) -> tuple[Any, Shape]:
    """Return the characters, each once for each font that has it, and their shapes."""
    names, shapes = [], []
    for character in characters:
        fonts = _FONTS + _TEX_FONTS * (character in _LETTERS)
        for form in [*zip(fonts, repeat(character)), *_OTHER_FORMS.get(character, ())]:
            if shape := _drawn(*form):
                names.append(character)
                shapes.append(shape)
    return np.array(names), Shape(*(np.array([shape[n] for shape in shapes]) for n in range(3)))


def _drawn(name: str, character: str) -> Shape | None:
    font, unit = _font(name), PIXELS_IN_EM
    if (box := font.getbbox(character, anchor="ls")) == font.getbbox("\uffff", anchor="ls"):
        return None  # the font lacks it
    ink = Image.new("L", (int(box[2] - box[0]), int(box[3] - box[1])))
    ImageDraw.Draw(ink).text((-box[0], -box[1]), character, 255, font, anchor="ls")
    left, top, right, bottom = ink.getbbox() or (0, 0, 0, 0)
    return shape_of(ink, -(box[1] + bottom) / unit, -(box[1] + top) / unit, (right - left) / unit)


@cache
def _font(name: str) -> ImageFont.FreeTypeFont:
    package = Path(getattr(find_spec("matplotlib"), "origin", "")).parent
    path = package / "mpl-data" / "fonts" / "ttf" / f"{name}.ttf"
    return ImageFont.truetype(path, PIXELS_IN_EM, layout_engine=ImageFont.Layout.BASIC)
