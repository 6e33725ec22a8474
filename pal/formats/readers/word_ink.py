"""Whether a run of Word's text is certain to be too small, or too like its background, to read."""

import re
from functools import cached_property

from pal.formats.legibility import BLACK, UNKNOWN, WHITE, are_alike
from pal.formats.readers.word_styles import EFFECTS, Properties, Styles, is_tiny, setting
from pal.formats.xml_parsing import Element, local

# Programs differ on the darker highlights, which are left unknown.
_HIGHLIGHTS = {"black": BLACK, "white": WHITE, "red": "ff0000", "green": "00ff00", "blue": "0000ff"}
_HIGHLIGHTS |= {"yellow": "ffff00", "cyan": "00ffff", "magenta": "ff00ff"}
_COMPLEX_SCRIPT = re.compile("[\u0590-\u0fff\ufb1d-\ufefc]")  # which has a size of its own
_DARK = 160  # a difference from black, within which automatic text may turn white
_SHADINGS = {"p": "{*}pPr/{*}shd", "tc": "{*}tcPr/{*}shd", "tr": "{*}tblPrEx/{*}shd"}
_SHADINGS["tbl"] = "{*}tblPr/{*}shd"
_PAGE = "page"  # among the colours that may lie behind a text


class Paper:
    """What lies behind the text of a file's parts."""

    def __init__(self, roots: list[Element], styles: Styles, colour: str) -> None:
        self.colour, self._roots, self._styles = colour, roots, styles
        self._grounds: dict[Element, set[str]] = {}

    def hides(self, run: Element, text: str, properties: Properties) -> bool:
        if is_tiny(properties.get("szCs" if _COMPLEX_SCRIPT.search(text) else "sz", "")):
            return True
        inks, highlight = {properties.get("color", "")}, properties.get("highlight")
        if not (any(inks) or highlight) or not properties.keys().isdisjoint(EFFECTS):
            return False
        behind = {properties["shd"]} if "shd" in properties else self._behind(run.getparent())
        grounds = {self.colour if ground == _PAGE else ground for ground in behind}
        for table in run.iterancestors("{*}tbl") if run.find("{*}rPr/{*}color") is None else ():
            inks |= self._styles.anywhere_in(table, "color")
        if not any(ground == UNKNOWN or are_alike(ground, BLACK, _DARK) for ground in grounds):
            inks = {ink or BLACK for ink in inks}
        if highlight:
            return all(are_alike(ink, _HIGHLIGHTS.get(highlight, UNKNOWN)) for ink in inks)
        is_alike = all(are_alike(ink, ground) for ink in inks for ground in grounds)
        return is_alike and not (_PAGE in behind and self._has_underlay)

    def _behind(self, element: Element | None) -> set[str]:
        """Return each colour that may lie behind what an element holds."""
        if element is None or (name := local(element.tag)) == "txbxContent":
            return {_PAGE if element is None else UNKNOWN}
        if element not in self._grounds:
            shading = element.find(_SHADINGS[name]) if name in _SHADINGS else None
            fills = {"" if shading is None else setting(shading)}
            if name in ("p", "tbl") and shading is None:
                fills = {self._styles.given(element, name).shading}
            if name == "tbl":  # whose style may shade only some rows or columns
                fills |= self._styles.anywhere_in(element, "shd")
            elif name == "tc" and shading is not None and fills == {""}:  # which may undo a style's
                fills |= self._behind(next(element.iterancestors("{*}tbl"), element).getparent())
            if "" in fills:
                fills = fills - {""} | self._behind(element.getparent())
            self._grounds[element] = fills
        return self._grounds[element]

    @cached_property
    def _has_underlay(self) -> bool:
        """Whether a picture or shape floats where text may lie on it. A watermark is too pale."""
        return any(
            local(element.tag) == "wrapNone"
            or element.get("behindDoc") in ("1", "true")
            or ("absolute" in element.get("style", "") and element.find("{*}textpath") is None)
            for root in self._roots
            for element in root.iter("{*}wrapNone", "{*}anchor", "{urn:schemas-microsoft-com:vml}*")
        )
