"""The formatting that bears on what a run of Word's text says, set on it or through its styles."""

from dataclasses import dataclass, field
from functools import lru_cache

from pal.formats.archives import Member, xml_member
from pal.formats.symbol_fonts import SYMBOL_FONTS
from pal.formats.xml_parsing import Element, local

PROPERTIES = ("vanish", "highlight", "strike", "dstrike", "vertAlign", "position", "rFonts")
# What names a style, and the element that has the style
OWNERS = {"tblStyle": "tbl", "pStyle": "p", "rStyle": "r"}
_OFF = ("0", "false", "off", "none", "baseline")
_PROPERTY_TAGS = tuple(f"{{*}}{name}" for name in PROPERTIES)

Properties = dict[str, str]  # one that is turned off is empty


def value_of(element: Element, attribute: str = "val") -> str:
    value: str = element.get(element.tag.rpartition("}")[0] + "}" + attribute, "")
    return value


def setting(element: Element) -> str:
    """Return the value of a property, which is empty if that makes no difference to the text."""
    if element.tag.endswith("}rFonts"):
        return font if (font := value_of(element, "ascii")) in SYMBOL_FONTS else ""
    return "" if (value := value_of(element)) in _OFF else value or "on"


def _properties(owner: Element) -> Properties:
    return {
        local(element.tag): setting(element)
        for group in owner.iterchildren("{*}rPr")
        for element in group.iterchildren(*_PROPERTY_TAGS)
        if not element.tag.endswith("}rFonts") or value_of(element, "ascii")
    }


@dataclass
class Styles:
    named: dict[str, Properties] = field(default_factory=dict)
    bearing: set[str] = field(default_factory=set)  # the names of those that turn any on
    defaults: Properties = field(default_factory=dict)
    usual: str = ""  # the style of a paragraph that names none

    @property
    def bear_on_all(self) -> bool:
        return any(self.defaults.values()) or self.usual in self.bearing

    def of(self, run: Element) -> Properties:
        """Return the properties that are on for a run, directly or through its styles."""
        properties, is_hidden = dict(self.defaults), False
        for reference, tag in OWNERS.items() if self.named else ():
            owner = run if tag == "r" else next(run.iterancestors(f"{{*}}{tag}"), None)
            style = None if owner is None else owner.find(f"{{*}}{tag}Pr/{{*}}{reference}")
            name = self.usual * (tag == "p") if style is None else value_of(style)
            properties.pop("position", None)  # to lift a whole paragraph makes no superscript
            properties |= (given := self.named.get(name, {}))
            is_hidden ^= bool(given.get("vanish"))  # each style toggles it: ECMA-376, 17.7.3
        properties["vanish"] = self.defaults.get("vanish") or "on" * is_hidden
        return {name: value for name, value in (properties | _properties(run)).items() if value}


@lru_cache(maxsize=16)
def styles_in(part: Member) -> Styles:
    root, styles = xml_member(part.archive, part.name), Styles()
    if not any(map(setting, root.iter(*_PROPERTY_TAGS))):
        return styles
    for defaults in root.iterfind("{*}docDefaults/{*}rPrDefault"):
        styles.defaults = _properties(defaults)
    declared: dict[str, tuple[Properties, str]] = {}  # with the style that each is based on
    for style in root.iterchildren("{*}style"):
        name, bases = value_of(style, "styleId"), map(value_of, style.iterchildren("{*}basedOn"))
        declared[name] = _properties(style), next(bases, "")
        if value_of(style, "default") not in ("", *_OFF) and value_of(style, "type") == "paragraph":
            styles.usual = name
    for name in declared:
        properties: Properties = {}
        base, seen = name, set()
        while base in declared and base not in seen:
            seen.add(base)
            properties, base = declared[base][0] | properties, declared[base][1]
        styles.named[name] = properties
    styles.bearing = {name for name, given in styles.named.items() if any(given.values())}
    return styles
