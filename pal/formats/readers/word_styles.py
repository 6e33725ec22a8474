"""The formatting that bears on what a run of Word's text says, set on it or through its styles."""

from collections import ChainMap
from functools import cache, lru_cache
from itertools import starmap
from typing import NamedTuple

from pal.formats.archives import Member, xml_member
from pal.formats.legibility import BLACK, TINY, UNKNOWN, WHITE, are_alike
from pal.formats.symbol_fonts import SYMBOL_FONTS
from pal.formats.xml_parsing import Element, local

PROPERTIES = ("vanish", "highlight", "strike", "dstrike", "vertAlign", "position", "rFonts")
INKS = ("color", "shd", "sz")
# These draw a letter, whatever its colour.
EFFECTS = ("outline", "shadow", "emboss", "imprint", "glow", "textOutline", "textFill")
# What names a style, and the element that has the style
OWNERS = {"tblStyle": "tbl", "pStyle": "p", "rStyle": "r"}
_OFF = ("0", "false", "off", "none", "baseline")
_KEPT = {*PROPERTIES, *INKS, "szCs", *EFFECTS}
_IN_THEME = {BLACK: ("", "text1", "dark1"), WHITE: ("", "background1", "light1")}

Properties = dict[str, str]  # one that is turned off is empty


def value_of(element: Element, attribute: str = "val") -> str:
    value: str = element.get(element.tag.rpartition("}")[0] + "}" + attribute, "")
    return value


def setting(element: Element) -> str:
    """Return the value of a property, which is empty if that makes no difference to the text."""
    if (name := local(element.tag)) == "rFonts":
        return font if (font := value_of(element, "ascii")) in SYMBOL_FONTS else ""
    if name in ("color", "background"):
        return _colour(element, "val" if name == "color" else "color", "themeColor")
    if name == "shd" and (pattern := value_of(element)) == "solid":
        return _colour(element, "color", "themeColor") or BLACK
    if name == "shd":
        fill = _colour(element, "fill", "themeFill")
        return {"nil": "", "clear": fill, "": fill}.get(pattern, UNKNOWN)
    if name == "textOutline" and element.find("{*}noFill") is not None:
        return ""
    if name == "textFill":  # of which a plain one is also the run's colour
        return "" if element.find("{*}gradFill") is None else "on"
    return "" if (value := value_of(element)) in _OFF else value or "on"


def _colour(element: Element, attribute: str, of_theme: str) -> str:
    """Return nothing for an automatic colour. Word stores a theme's, and scripts a stand-in."""
    colour, theme = (
        value_of(element, attribute).lower().replace("auto", ""),
        value_of(element, of_theme),
    )
    return colour if not theme or (colour and theme in _IN_THEME.get(colour, [theme])) else UNKNOWN


def is_tiny(half_points: str) -> bool:
    return half_points.isdecimal() and 0 < int(half_points[:9]) <= 2 * TINY


def _bears(name: str, value: str) -> bool:
    """Whether a property may make a difference to a text on a white page."""
    if name == "shd":
        return bool(value) and not are_alike(value, WHITE)
    if name in INKS:
        return is_tiny(value) if name == "sz" else are_alike(value, WHITE)
    return bool(value) and name in PROPERTIES


def _properties(owner: Element) -> Properties:
    return {
        name: setting(element)
        for group in owner
        if group.tag.endswith("}rPr")
        for element in group
        if (name := local(element.tag)) in _KEPT
        and (name != "rFonts" or value_of(element, "ascii"))
    }


class Style(NamedTuple):
    properties: Properties  # of runs
    shading: str  # of a paragraph, or of a whole table
    regions: dict[tuple[str, str], str]  # a table's `color` and `shd` in firstRow and the like
    bears: bool


class Styles:
    def __init__(self, root: Element = ()) -> None:
        self._declared: dict[str, Element] = {}
        self._defaults: Properties = {}
        self._usual = ""  # the style of a paragraph that names none
        for child in root:
            if child.tag.endswith("}style"):
                self._declared[name := value_of(child, "styleId")] = child
                if (
                    value_of(child, "default") not in ("", *_OFF)
                    and value_of(child, "type") == "paragraph"
                ):
                    self._usual = name
            for defaults in child.iterchildren("{*}rPrDefault"):
                self._defaults = _properties(defaults)
        self._bearing: dict[tuple[object, ...], bool] = {}
        self._named = cache(self._style)
        self.bear_on_all = (
            any(starmap(_bears, self._defaults.items())) or self._named(self._usual).bears
        )

    def may_bear(self, element: Element) -> bool:
        """Whether an element is anything but formatting that makes no difference to the text."""
        if (verdict := self._bearing.get(key := (element.tag, *element.items()))) is None:
            if (name := local(element.tag)) in OWNERS:
                verdict = self._named(value_of(element)).bears
            elif name in PROPERTIES or name in INKS:
                verdict = _bears(name, setting(element))
            else:
                return True
            self._bearing[key] = verdict
        return verdict

    def _style(self, name: str) -> Style:
        lineage: list[Element] = []  # the style, and those that it is based on
        while (style := self._declared.get(name)) is not None and style not in lineage:
            lineage.append(style)
            name = next(map(value_of, style.iterchildren("{*}basedOn")), "")
        properties = dict(ChainMap(*map(_properties, lineage)))
        shadings = [
            setting(e)
            for style in lineage
            for e in style.iterfind("*/{*}shd")
            if not e.getparent().tag.endswith("}rPr")
        ]
        regions = {
            (value_of(region, "type"), local(e.tag)): setting(e)
            for style in reversed(lineage)
            for region in style.iterchildren("{*}tblStylePr")
            for e in region.iter("{*}color", "{*}shd")
        }
        settings = [*properties.items(), *(("shd", shading) for shading in shadings)]
        settings += [(name, value) for (_, name), value in regions.items()]
        return Style(properties, next(iter(shadings), ""), regions, any(starmap(_bears, settings)))

    def given(self, owner: Element | None, tag: str) -> Style:
        """Return the style of a table, paragraph or run."""
        for group in () if owner is None else owner:  # `find` is ten times as slow
            if group.tag.endswith(f"}}{tag}Pr"):
                for element in group:
                    if element.tag.endswith(f"}}{tag}Style"):
                        return self._named(value_of(element))
                break
        return self._named(self._usual * (tag == "p"))

    def of(self, run: Element) -> Properties:
        """Return the properties that are on for a run, directly or through its styles."""
        properties, is_hidden = dict(self._defaults), False
        for tag in OWNERS.values():
            owner = run if tag == "r" else next(run.iterancestors(f"{{*}}{tag}"), None)
            properties.pop("position", None)  # to lift a whole paragraph makes no superscript
            properties |= (given := self.given(owner, tag).properties)
            is_hidden ^= bool(given.get("vanish"))  # each style toggles it: ECMA-376, 17.7.3
        properties["vanish"] = self._defaults.get("vanish") or "on" * is_hidden
        return {name: value for name, value in (properties | _properties(run)).items() if value}


@lru_cache(maxsize=16)
def styles_in(part: Member) -> Styles:
    return Styles(xml_member(part.archive, part.name))
