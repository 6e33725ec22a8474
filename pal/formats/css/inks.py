"""The colours of an element's text and of what lies behind it, as far as they are certain.

They are declared under names of their own: `ink`, `ground`, `picture` and `layer`. Where the
cascade has cause to doubt the first two, `stated ink` and `stated ground` keep what the page says.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from tinycss2.color4 import parse_color

from pal.formats.css.conditions import pixels
from pal.formats.legibility import BLACK, TINY, UNKNOWN, WHITE, are_alike

UNKNOWNS = {"ink": UNKNOWN, "ground": UNKNOWN}
_SIDES = ["", "-top", "-bottom", "-left", "-right", "-block", "-inline"]
_SIDES += ["-block-start", "-block-end", "-inline-start", "-inline-end"]
_LEAST_BOX = 10  # pixels, of a box that holds its text
# The values by which an element may come to lie on another, or paint more than its background
_LAYERING = {
    **{f"margin{side}": r"(?:^|[ (])-" for side in _SIDES},
    **dict.fromkeys(("top", "bottom", "left", "right", "transform", "translate"), "[1-9]"),
    **dict.fromkeys(("inset", "scale", "zoom"), "[1-9]"),
    **dict.fromkeys(("grid-area", "grid-row", "border-image", "backdrop-filter", "filter"), "."),
    **{
        "position": "absolute|fixed|sticky",
        "box-shadow": "inset|0 0 0 [1-9]",
        "mix-blend-mode": ".",
    },
}
PROPERTIES = {*_LAYERING, "background", "background-color", "background-image", "color-scheme"}
_PLACING = re.compile(r"(?<!\S)(?:none|initial|unset|(?:no-)?repeat|scroll|0%?)(?!\S|[^(]*\))")
_NO_COLOURS = ("", "none", "0")
_ATTRIBUTES = {"color": ("ink", ["font"]), "text": ("ink", ["body"])}
_ATTRIBUTES["bgcolor"] = (
    "ground",
    ["body", "table", "thead", "tbody", "tfoot", "tr", "td", "th", "marquee"],
)


def _stated(**values: str) -> dict[str, str]:
    return values | {f"stated {name}": value for name, value in values.items()}


_OF_TAG = dict.fromkeys(("button", "textarea", "dialog"), _stated(**UNKNOWNS))
_OF_TAG["mark"] = _stated(ink=BLACK, ground="ffff00")


class Ink(NamedTuple):
    colour: str = BLACK
    ground: str = WHITE
    of_body: str = BLACK  # which a table takes in an old page
    is_tiny: bool = False
    is_scaled: bool = False
    stated: tuple[str, str] = (BLACK, WHITE)  # the nearest colour and background, certain or not

    @property
    def is_illegible(self) -> bool:
        return self.is_tiny or are_alike(self.colour, self.ground)


PLAIN = Ink()


def _colour(value: str) -> str:
    """Return nothing if it is transparent."""
    with suppress(ValueError, NotImplementedError):
        if (alpha := getattr(colour := parse_color(value), "alpha", None)) == 1:
            return bytes(round(255 * (part or 0)) for part in colour.to("srgb").coordinates).hex()
        return "" if alpha == 0 else UNKNOWN
    return UNKNOWN


def declared_by(name: str, value: str) -> dict[str, str]:
    if name in _LAYERING and re.search(_LAYERING[name], value):
        return {"layer": "on"} | ({"zoom": "on"} if name in ("transform", "scale", "zoom") else {})
    if name == "color":
        is_inherited = value in ("inherit", "unset", "currentcolor")
        return _stated(ink="" if is_inherited else _colour(value) or UNKNOWN)
    if name == "background-image":
        return {"picture": UNKNOWN * ("(" in value)}
    # A browser passes over an empty value, and over `background-color: none`.
    if (name == "background" and value) or (
        name == "background-color" and value not in _NO_COLOURS
    ):
        rest = _PLACING.sub("", value).strip()
        ground = rest and _colour(rest)
        picture = {"picture": UNKNOWN * (ground == UNKNOWN)} if name == "background" else {}
        return _stated(ground=ground) | picture
    is_reset = name == "all" or (name == "color-scheme" and "dark" in value)
    return _stated(**UNKNOWNS) if is_reset else {}


def implied(tag: str, attributes: Mapping[str, str | None]) -> dict[str, str]:
    values = {"ink": UNKNOWN} if "href" in attributes else {}
    for name, (key, tags) in _ATTRIBUTES.items():
        if tag in tags and (value := attributes.get(name)):
            values[key] = _colour(re.sub("(?i)^(?=[0-9a-f]{6}$)", "#", value)) or UNKNOWN
    return _stated(**values) | ({"picture": UNKNOWN} if "background" in attributes else {})


def ink_of(tag: str, values: Mapping[str, str], outer: Ink, outer_display: str) -> Ink:
    values, display = {**_OF_TAG.get(tag, {}), **values}, values.get("display", "inline")
    may_reset = tag == "table" and outer.colour != outer.of_body
    colour = values.get("ink") or (UNKNOWN if may_reset else outer.colour)
    # A background does not reach a float, a caption, a block in a line, or what overflows.
    leaves = outer_display == "inline" and not display.startswith("inline")
    leaves |= values.get("float", "none") != "none" or tag in ("caption", "legend")
    ground = values.get("picture") or values.get("ground") or (UNKNOWN if leaves else outer.ground)
    sizes = [pixels(values.get(name, "")) for name in ("height", "max-height", "width")]
    may_overflow = display == "block" and sizes[0] >= 0 and ground != outer.ground
    if display == "contents" or may_overflow or any(size < _LEAST_BOX for size in sizes):
        ground = UNKNOWN
    is_painted = any(values.get(name, "none") != "none" for name in ("text-shadow", "animation"))
    if is_painted or (tag in ("html", "body") and are_alike(colour, ground)):
        colour = UNKNOWN
    size, is_scaled = values.get("font-size", ""), outer.is_scaled or "zoom" in values
    is_tiny = size.endswith(("px", "pt")) and pixels(size) <= pixels(f"{TINY}pt")
    is_tiny &= colour != UNKNOWN and not is_scaled and tag not in ("html", "body")
    of_body = colour if tag == "body" else outer.of_body
    return Ink(colour, ground, of_body, is_tiny, is_scaled, _nearest(values, *outer.stated))


def _nearest(values: Mapping[str, str], colour: str, ground: str) -> tuple[str, str]:
    is_painted = not values.get("text-shadow", "none").endswith(("none", "-box"))
    return (
        UNKNOWN if is_painted else values.get("stated ink") or colour,
        values.get("picture") or values.get("stated ground") or ground,
    )
