"""How an element shows its text, from what is declared for it and how its parent does."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from pal.formats.css import inks
from pal.formats.css.conditions import pixels
from pal.formats.css.rules import Declarations

_DISPLAYS = {
    "block": "html body p div h1 h2 h3 h4 h5 h6 ul ol li dl dt dd hr dir menu pre xmp listing "
    "plaintext blockquote address center figure figcaption main article section header footer nav "
    "aside search details summary form fieldset legend textarea button dialog hgroup caption",
    "table": "table",
    "table-row-group": "thead tbody tfoot",
    "table-row": "tr",
    "table-cell": "td th",
}
_DISPLAY_OF = {tag: display for display, tags in _DISPLAYS.items() for tag in tags.split()}
_PREFORMATTED = ("pre", "textarea", "xmp", "listing", "plaintext")
_INHERITED = ("visibility", "white-space", "font-family", "font-size", "color", "text-shadow")
_INITIAL = {"display": "inline", "visibility": "visible", "white-space": "normal"}
_RELATIVE_SIZE = re.compile(r"[0-9.]+(?:em|ex|ch|%)|smaller|larger")
_CLIPPED = re.compile(r"rect\((?:[01](?:px)?[, ]*){4}\)|inset\((?:50|100)%\)")
_ZERO = r"(?:0*\.)?0+%?"
_FLATTENED = re.compile(rf"\bscale[xy]?\( ?(?:[^(),]*, ?)?{_ZERO} ?[,)]")
_SMALL = 4  # pixels, of a font from which a larger may be derived
_FAR_OFF = -900  # pixels
_LEAST_LIFT = 4  # pixels, below which a text is only aligned with its neighbours


@dataclass(frozen=True, slots=True, eq=False)
class Look:
    values: Declarations  # with those that it inherits
    display: str = "block"  # "none" if all that it holds is hidden too, in whatever way
    is_visible: bool = True
    script: str = ""  # or "sup" or "sub"
    font: str = ""
    ink: inks.Ink = inks.PLAIN


def look_of(
    tag: str, attributes: Mapping[str, str | None], declared: Declarations, outer: Look
) -> Look:
    if attributes or tag == "dialog":
        declared = _implied(tag, attributes) | inks.implied(tag, attributes) | declared
    return _look(tag, tuple(declared.items()), outer)


@lru_cache(maxsize=4_000)  # the cells of a table, like most elements, are much alike
def _look(tag: str, declared: tuple[tuple[str, str], ...], outer: Look) -> Look:
    values = _values(_defaults(tag), dict(declared), outer.values)
    if tag in ("html", "body"):  # no page is meant to be blank, so a script would show these
        shown = values | {"visibility": "visible", "font-size": "medium", "color": ""}
        return Look(shown, ink=inks.ink_of(tag, values, outer.ink, outer.display))
    if is_animated := values.get("animation", "none") != "none":  # it may come into view
        values["color"] = ""
    display = values.get("display", "inline")
    is_placed = values.get("position") in ("absolute", "fixed")
    is_item = outer.display.endswith(("flex", "grid"))
    if display not in ("none", "contents") and (is_placed or is_item):
        display = values["display"] = (
            re.sub("inline[- ]|^inline$|^table-.*", "", display) or "block"
        )
    if (
        outer.display == "none"
        or (_has_vanished(values, display) and not is_animated)
        or _is_out_of_sight(values, display, is_placed, is_item)
    ):
        display = "none"
    elif tag == "li" or (tag in _DISPLAY_OF and display != "inline"):
        display = "spaced" if display.startswith("inline") else display  # as in a row of links
    return Look(
        values,
        display,
        display != "none"
        and values.get("visibility") not in ("hidden", "collapse")
        and pixels(values.get("font-size", "")) != 0
        and (values.get("color"), values.get("text-shadow", "none")) != ("transparent", "none"),
        # Stylesheets often level <sup>, and then lift it by other means.
        tag if tag in ("sup", "sub") else _script(values, display) or outer.script,
        values.get("font-family", "").partition(",")[0].strip("\"' ").title(),
        inks.ink_of(tag, values, outer.ink, outer.display),
    )


def _defaults(tag: str) -> Declarations:
    values = {"display": _DISPLAY_OF.get(tag, "inline")}
    if tag in _PREFORMATTED:
        values["white-space"] = "pre"
    if tag in ("table", "button", "textarea"):
        values["font-size"] = "medium"
    if tag in ("button", "textarea", "mark", "dialog"):
        values["color"] = ""
    return values


def _implied(tag: str, attributes: Mapping[str, str | None]) -> Declarations:
    """Return the declarations that an element's attributes imply. Styles overrule them."""
    values = {}
    is_closed = (tag == "dialog" or "popover" in attributes) and "open" not in attributes
    if is_closed or attributes.get("hidden", "until-found") != "until-found":
        values["display"] = "none"
    if tag == "font" and (face := attributes.get("face")):
        values["font-family"] = face
    if tag == "font" and "size" in attributes:
        values["font-size"] = "medium"
    if "href" in attributes or (tag == "font" and "color" in attributes):
        values["color"] = ""
    return values


def _values(defaults: Declarations, declared: Declarations, outer: Declarations) -> Declarations:
    values = {name: outer[name] for name in _INHERITED if name in outer} | defaults
    for name, value in declared.items():
        if (
            value == "inherit"
            or (value in ("unset", "currentcolor") and name in _INHERITED)
            or (name == "font-size" and pixels(value) and _RELATIVE_SIZE.fullmatch(value))
        ):
            is_resized = value.endswith(("m", "%")) and 0 < pixels(outer.get(name, "")) < _SMALL
            values[name] = "" if is_resized else outer.get(name, "")
        elif value in ("initial", "unset"):
            values[name] = _INITIAL.get(name, "")
        elif not value.startswith(("revert", "var(")) or name in (
            "font-size",
            "color",
            "text-shadow",
        ):
            values[name] = value
    return values


def _has_vanished(values: Declarations, display: str) -> bool:
    scale = ",".join(values.get("scale", "").split()[:2])
    is_flat = bool(_FLATTENED.search(f"{values.get('transform')} scale({scale})"))
    is_scaled_away = is_flat and display not in ("inline", "contents")
    return is_scaled_away or pixels(values.get("opacity", "")) == 0


def _is_out_of_sight(values: Declarations, display: str, is_placed: bool, is_item: bool) -> bool:
    """Whether it is hidden by other means than `display`, as a text for screen readers is."""

    def sizes(*names: str) -> list[float]:
        return [pixels(values[name]) for name in names if name in values]

    is_box = display not in ("inline", "contents") and not display.startswith("table")
    is_cropped = is_box and values.get("overflow") in ("hidden", "clip")
    may_grow = is_item or any(values.get(name, "0") != "0" for name in ("min-height", "min-width"))
    limits = sizes("max-height", "max-width", *("height", "width") * (not may_grow))
    return bool(
        (is_box and values.get("content-visibility") == "hidden")
        or (is_cropped and 0 in limits)
        or (is_placed and any(offset < _FAR_OFF for offset in sizes("left", "top")))
        or _CLIPPED.fullmatch(values.get("clip", "") * is_placed or values.get("clip-path", ""))
    )


def _script(values: Declarations, display: str) -> str:
    if not display.startswith("inline"):
        return ""
    height = values.get("vertical-align", "")
    lifts = pixels(height), -pixels(values.get("top", "") * (values.get("position") == "relative"))
    if height == "super" or any(lift >= _LEAST_LIFT for lift in lifts):
        return "sup"
    return "sub" if height == "sub" or any(lift <= -_LEAST_LIFT for lift in lifts) else ""
