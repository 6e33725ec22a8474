"""Whether a run of Word's text is too small, or too like its background, to read."""

import re
from collections.abc import Iterator
from functools import cached_property

from pal.formats.legibility import BLACK, UNKNOWN, WHITE, are_alike
from pal.formats.readers import prose
from pal.formats.readers.word_styles import (
    EFFECTS,
    Properties,
    Styles,
    is_tiny,
    setting,
    value_of,
)
from pal.formats.xml_parsing import Element, local

_HIGHLIGHTS = {"black": BLACK, "white": WHITE, "red": "ff0000", "green": "00ff00", "blue": "0000ff"}
_HIGHLIGHTS |= {"yellow": "ffff00", "cyan": "00ffff", "magenta": "ff00ff", "darkYellow": "808000"}
_HIGHLIGHTS |= {"darkRed": "800000", "darkBlue": "000080", "darkCyan": "008080"}
_HIGHLIGHTS |= {"darkMagenta": "800080", "lightGray": "c0c0c0"}
_HIGHLIGHTS |= {"darkGreen": "008000 006400", "darkGray": "808080 a9a9a9"}  # programs differ
_COMPLEX_SCRIPT = re.compile("[\u0590-\u0fff\ufb1d-\ufefc]")  # which has a size of its own
_DARK = 160  # a difference from black, within which automatic text may turn white
_SHADINGS = {"p": "{*}pPr/{*}shd", "tc": "{*}tcPr/{*}shd", "tr": "{*}tblPrEx/{*}shd"}
_SHADINGS["tbl"] = "{*}tblPr/{*}shd"
# The regions at a table's edges, of which a later wins, and their bits in `tblLook`
_EDGES = {"firstCol": 0x80, "lastCol": 0x100, "firstRow": 0x20, "lastRow": 0x40}
_CORNERS = {"nwCell": ["firstRow", "firstCol"], "neCell": ["firstRow", "lastCol"]}
_CORNERS |= {"swCell": ["lastRow", "firstCol"], "seCell": ["lastRow", "lastCol"]}
_IN_SHAPES = {"bg1": WHITE, "lt1": WHITE, "white": WHITE, "tx1": BLACK, "dk1": BLACK}
_PAGE = "page"  # among the colours that may lie behind a text


class Paper:
    """What lies behind the text of a file's parts."""

    def __init__(self, roots: list[Element], styles: Styles, colours: set[str]) -> None:
        self.colours, self._roots, self._styles = colours, roots, styles
        self._grounds: dict[Element, set[str]] = {}

    def note_on(self, run: Element, text: str, properties: Properties) -> str:
        """Return HIDDEN for a run that is certain not to show, FAINT if it may not, or nothing."""
        if is_tiny(properties.get("szCs" if _COMPLEX_SCRIPT.search(text) else "sz", "")):
            return prose.HIDDEN
        inks, others = self._inks(run, properties.get("color", ""))
        highlight = properties.get("highlight")
        if not (any(inks) or highlight) or not properties.keys().isdisjoint(EFFECTS):
            return ""
        behind = {properties["shd"]} if "shd" in properties else self._behind(run.getparent())
        grounds = behind - {_PAGE} | self.colours if _PAGE in behind else behind
        if "" in inks and not all(are_alike(ground, BLACK, _DARK) for ground in grounds):
            if any(ground == UNKNOWN or are_alike(ground, BLACK, _DARK) for ground in grounds):
                others.add(UNKNOWN)
            inks = {ink or BLACK for ink in inks}
        if highlight:
            grounds = set(_HIGHLIGHTS.get(highlight, UNKNOWN).split())
        if not any(are_alike(ink, ground) for ink in inks for ground in grounds):
            return ""
        is_bare = not highlight and "shd" not in properties and (_PAGE in behind or WHITE in behind)
        is_alike = all(are_alike(ink, ground) for ink in inks | others for ground in grounds)
        return prose.HIDDEN if is_alike and not (is_bare and self._has_underlay) else prose.FAINT

    def _inks(self, run: Element, colour: str) -> tuple[set[str], set[str]]:
        """Return the colours that a run is likely to have, and any others that it may have."""
        holder = next(run.iterancestors("{*}tc", "{*}txbxContent"), None)
        if holder is None or run.find("{*}rPr/{*}color") is not None:
            return {colour}, set()
        if local(holder.tag) != "tc":  # a shape has a colour for its text
            return {colour}, {UNKNOWN}
        inks = self._in_cell(holder, "color", {colour})
        owners = (run, "r"), (next(run.iterancestors("{*}p"), None), "p")
        is_styled = any("color" in self._styles.given(*owner).properties for owner in owners)
        return ({colour}, inks - {colour}) if is_styled else (inks, set())

    def _behind(self, element: Element | None) -> set[str]:
        """Return each colour that may lie behind what an element holds."""
        if element is None or (name := local(element.tag)) == "txbxContent":
            return {_PAGE} if element is None else _fills(element)
        if element not in self._grounds:
            shading = element.find(_SHADINGS[name]) if name in _SHADINGS else None
            fills = {"" if shading is None else setting(shading)}
            if name in ("p", "tbl") and shading is None:
                fills = {self._styles.given(element, name).shading}
            elif name == "tc" and fills == {""}:
                fills = self._in_cell(element, "shd", fills)
                if shading is not None:  # which may undo a style's
                    table = next(element.iterancestors("{*}tbl"), element)
                    fills |= self._behind(table.getparent())
            if "" in fills:
                fills = fills - {""} | self._behind(element.getparent())
            self._grounds[element] = fills
        return self._grounds[element]

    def _in_cell(self, cell: Element, name: str, values: set[str]) -> set[str]:
        """Return each colour or shading that a table's style may put in the place of the values."""
        table, row = (next(cell.iterancestors(tag), cell) for tag in ("{*}tbl", "{*}tr"))
        regions = self._styles.given(table, "tbl").regions
        given = {region: value for (region, key), value in regions.items() if key == name}
        values = values | {given[region] for region in given if region.startswith(("band", "who"))}
        for region in filter(given.__contains__, (*_EDGES, *_CORNERS)):
            answers = [_is_in(edge, table, row, cell) for edge in _CORNERS.get(region, [region])]
            if all(map(any, answers)):
                values = {given[region]} if all(map(all, answers)) else values | {given[region]}
        return values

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


def _is_in(edge: str, table: Element, row: Element, cell: Element) -> set[bool]:
    """Return whether a cell takes the formatting of an edge: both answers, if that is open."""
    member, whole = (row, table) if edge.endswith("Row") else (cell, row)
    if next(_members(whole, member.tag, edge.startswith("last")), None) is not member:
        return {False, edge == "firstRow" and row.find("{*}trPr/{*}tblHeader") is not None}
    answers = set()
    for look in (table.find("{*}tblPr/{*}tblLook"), row.find("{*}tblPrEx/{*}tblLook")):
        if look is not None and re.fullmatch("(?i)[0-9a-f]+", bits := value_of(look)):
            answers.add(bool(int(bits, 16) & _EDGES[edge]))
        if look is not None and (flag := value_of(look, edge.replace("Col", "Column"))):
            answers.add(flag in ("1", "true", "on"))
    return answers or {False, True}


def _members(parent: Element, tag: str, is_reversed: bool) -> Iterator[Element]:
    """Yield a table's rows, or a row's cells, with any that a content control holds."""
    for child in parent.iterchildren(reversed=is_reversed):
        yield from [child] if child.tag == tag else _members(child, tag, is_reversed)


def _fills(box: Element) -> set[str]:
    """Return the colours that may lie behind a text box's text. Only a plain fill is certain."""
    shape = next(box.iterancestors("{*}wsp", "{*}textbox"), box)
    if local(shape.tag) == "textbox":  # of older programs, in which white is the default
        shape = shape.getparent()
        colour = (shape.get("fillcolor") or "white").partition(" ")[0].lstrip("#").lower()
        is_clear = shape.get("filled") in ("f", "false")
        return {UNKNOWN, _PAGE if is_clear else _HIGHLIGHTS.get(colour, colour)}
    for colour in shape.iterfind("{*}spPr/{*}solidFill/*"):
        if local(colour.tag) == "srgbClr" and not len(colour):
            return {colour.get("val", UNKNOWN).lower()}
        return {UNKNOWN, _IN_SHAPES.get(colour.get("val"), UNKNOWN) if not len(colour) else UNKNOWN}
    return {UNKNOWN} if shape.find("{*}spPr/{*}noFill") is None else {UNKNOWN, _PAGE}
