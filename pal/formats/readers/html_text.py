"""The text of a web page's elements, laid out as plain text."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser, LexborNode

from pal.errors import PalError
from pal.formats import equations, raised_text
from pal.formats.css.cascade import Cascade
from pal.formats.css.looks import Look, look_of
from pal.formats.legibility import are_alike, blanked
from pal.formats.readers import prose
from pal.formats.readers.html_equations import character_in, equations_in
from pal.formats.sources import PARAGRAPH_BREAK
from pal.formats.symbol_fonts import SYMBOL_FONTS, symbols

_UNSTYLED = "Read with any text that it hides, as a stylesheet was not saved with it: {}"
_IN_DOUBT = "Read without some rules of style, which may hide or show text: {}"
_ADDED = "Not read: the words or numbers that a stylesheet adds, in {}"
_UNSHOWN = {"script", "style", "template", "title", "rt", "rp", "xml", "datalist", "del", "select"}
_UNSHOWN |= {"noscript", "noframes", "noembed", "svg", "iframe", "video", "audio", "canvas"}
_NOTED = {
    **dict.fromkeys(("img", "svg"), prose.PICTURES),
    **dict.fromkeys(
        ("iframe", "frame", "object", "embed", "video", "audio", "canvas"), prose.EMBEDDED
    ),
    **dict.fromkeys(("input", "select"), prose.FORMS),
    **dict.fromkeys(("s", "strike"), prose.STRUCK_OUT),
    **dict.fromkeys(("ins", "del"), prose.CHANGES),
    "mark": prose.HIGHLIGHTS,
    "title": "Not read: the title in the browser's tab, of {}",
}
_LABEL = re.compile(r"data-(?:entity|ent|label|ner|annotation)\b")
_SPACES = re.compile(r"[ \t\r\n\f]+")
_SCRIPTS = {"sup": raised_text.raised, "sub": raised_text.lowered}
_WIDEST_CELL = 1_000  # columns, as in browsers
_WIDTHS = {"": 0, " ": 1, "\n": 2, PARAGRAPH_BREAK: 3}  # a gap gives way to a wider one
_LONGEST_INITIAL = 2  # characters, of a large first letter with its quotation mark
_WINDOW = Look({})  # around the page

Attributes = Mapping[str, str | None]


@dataclass(slots=True)
class _Open:
    """An element whose end is yet to come."""

    tag: str
    look: Look
    rest: Iterator[LexborNode]  # of its children
    edge: str = ""  # the gap before and after it


@dataclass
class _Table:
    row: int = 0
    column: int = 0  # of the latest cell
    free: int = 0  # the first column after it
    taken: dict[int, int] = field(default_factory=dict)  # the last row that each is filled to

    def start_row(self) -> None:
        self.row, self.column, self.free = self.row + 1, 0, 0

    def steps_to_cell(self, attributes: Attributes) -> int:
        """Return how many columns lie between the start of the latest cell and that of the next."""
        columns = rows = 1
        if "colspan" in attributes or "rowspan" in attributes:
            spans = ((attributes.get(name) or "").strip()[:5] for name in ("colspan", "rowspan"))
            columns, rows = (max(int(span), 1) if span.isdecimal() else 1 for span in spans)
        while self.taken and self.taken.get(self.free, 0) >= max(self.row, 1):
            self.free += 1
        steps, self.column = self.free - self.column, self.free
        self.free += min(columns, _WIDEST_CELL)
        if rows > 1:
            self.taken |= dict.fromkeys(range(self.column, self.free), self.row + rows - 1)
        return steps


class Page:
    """Gathers the text, and the headings of notes."""

    def __init__(self, content: str, path: Path) -> None:
        self.headings: set[str] = set()
        self._pieces: list[str] = []
        self._gap = ""  # what parts the next text from the last
        self._tables = [_Table()]
        self._tabs, self._row_has_text = 0, False  # a tab for each column since the last text
        tree = LexborHTMLParser(content, scripting=True)
        try:
            self._styles = Cascade(tree, path)
        except (RecursionError, ValueError):
            raise PalError(f"{path} has a stylesheet that cannot be read.") from None
        self.headings.update([_UNSTYLED] * self._styles.lacks_stylesheet)
        self.headings.update([_IN_DOUBT] * self._styles.is_in_doubt)
        self._equations = equations_in(tree)
        self._walk(tree.css(":root"))
        self.text = equations.settled("".join(self._pieces)).rstrip().lstrip("\n ")

    def _walk(self, roots: list[LexborNode]) -> None:
        """Write the text of all elements, without recursion, since old pages nest too deeply."""
        path = [_Open("", _WINDOW, iter(roots))]
        while path:
            outer = path[-1]
            if (node := next(outer.rest, None)) is None:
                self._end(path.pop())
            elif node.is_text_node:
                self._write(node.text_content or "", outer.look)
            elif node.is_element_node and (element := self._start(node, outer)):
                path.append(element)

    def _start(self, node: LexborNode, outer: _Open) -> _Open | None:
        tag, attributes = node.tag or "", node.attributes
        declared = self._styles.declared.get(node.mem_id, {})
        look = look_of(tag, attributes, declared, outer.look)
        if declared and "var(" in declared.get("display", "") + declared.get("visibility", ""):
            self.headings.add(_IN_DOUBT)
        if equation := self._equations.get(node.mem_id):
            if not equation.text:
                return None
            self.headings.update([prose.EQUATIONS] * look.is_visible)
            edge = PARAGRAPH_BREAK if equation.is_displayed else _edge(node, look)
            return self._stand_in(
                _Open(tag, look, iter(()), edge), attributes, equation.text, outer
            )
        if look.display == "none":
            return None if tag in _UNSHOWN else _Open(tag, look, node.iter(True))
        element = _Open(tag, look, node.iter(True), _edge(node, look))
        if character := character_in(node) if tag == "img" else _lined(node, look):
            return self._stand_in(element, attributes, character, outer)
        self._note(node, tag, attributes, look)
        if tag in _UNSHOWN:
            return None
        self._place(element, attributes)
        return element

    def _stand_in(self, element: _Open, attributes: Attributes, text: str, outer: _Open) -> _Open:
        """Write a text in an element's place. How a drawing is aligned makes no subscript."""
        look, element.rest = element.look, iter(())
        if look.display == "none":
            element.edge = ""
        self._place(element, attributes)
        self._write(text, Look({}, look.display, look.is_visible, outer.look.script, ink=look.ink))
        return element

    def _note(self, node: LexborNode, tag: str, attributes: Attributes, look: Look) -> None:
        if tag in _NOTED and not (tag == "svg" and all(c.tag == "defs" for c in node.iter())):
            self.headings.add(_NOTED[tag])
        if "shadowrootmode" in attributes:
            self.headings.add(prose.EMBEDDED)
        if tag == "noscript" and LexborHTMLParser(node.text()).text().strip():
            self.headings.add(prose.HIDDEN)
        if attributes and any(map(_LABEL.match, attributes)):
            self.headings.add(prose.HIGHLIGHTS)
        if "line-through" in look.values.get("text-decoration", ""):
            self.headings.add(prose.STRUCK_OUT)
        if node.mem_id in self._styles.with_added_words:
            self.headings.add(_ADDED)

    def _place(self, element: _Open, attributes: Attributes) -> None:
        self._widen(element.edge)
        if element.tag == "br":
            self._widen(PARAGRAPH_BREAK if self._gap == "\n" else "\n")
        elif element.look.display == "table-cell":
            self._tabs += self._tables[-1].steps_to_cell(attributes)
        elif element.look.display == "table-row":
            self._tables[-1].start_row()
            self._tabs, self._row_has_text = 0, False
        elif element.look.display == "table":
            self._tables.append(_Table())
            self._tabs, self._row_has_text = 0, False

    def _end(self, element: _Open) -> None:
        self._widen(element.edge)
        if element.look.display in ("table", "table-row"):
            self._tabs, self._row_has_text = 0, False
        if element.look.display == "table":
            self._tables.pop()

    def _write(self, text: str, look: Look) -> None:
        if not look.is_visible:
            self.headings.update([prose.HIDDEN] * bool(text.strip()))
            self._widen(" " * bool(text and look.display != "none"))  # it leaves a blank
            return
        if look.ink.is_illegible and text.strip():
            self.headings.add(prose.HIDDEN)
            text = blanked(text)
        elif are_alike(*look.ink.stated) and text.strip() and _UNSTYLED not in self.headings:
            self.headings.add(prose.FAINT)
        spacing = look.values.get("white-space", "")
        if spacing in ("pre", "pre-wrap", "break-spaces"):
            words = spaced = text
        else:
            if spacing == "pre-line":
                lines = (_SPACES.sub(" ", line) for line in text.split("\n"))
                spaced = re.sub(" ?\n ?", "\n", "\n".join(lines))
            else:
                spaced = text if text.isprintable() and "  " not in text else _SPACES.sub(" ", text)
            words = spaced.strip(" ")
        if (has_margins := words != spaced) and spaced[0] == " ":
            self._widen(" ")
        if words := words.replace("\xad", ""):  # where a word may be broken
            words = symbols(words, look.font) if look.font in SYMBOL_FONTS else words
            words = _SCRIPTS[look.script](words) if look.script else words
            gap = "" if not self._pieces or (self._tabs and self._row_has_text) else self._gap
            self._pieces += [gap + "\t" * self._tabs, words]
            self._tabs, self._row_has_text, self._gap = 0, True, ""
        if has_margins and spaced[-1] == " ":
            self._widen(" ")

    def _widen(self, gap: str) -> None:
        if _WIDTHS[gap] > _WIDTHS[self._gap]:
            self._gap = gap


def _lined(node: LexborNode, look: Look) -> str:
    """Return the sign that an element makes by a line under or over it, as ≤ and x̄ are typed."""
    lines = look.values.get("text-decoration", "underline" * (node.tag == "u"))
    if not lines or node.tag == "a" or not node.child or node.child.next or node.child.child:
        return ""
    if "overline" in lines and (text := node.text()).isalnum():
        return equations.stacked(text, "", "¯")
    is_alone = not any(
        other and other.tag == node.tag and other.attributes == node.attributes
        for other in (node.prev, node.next)
    )
    sign = equations.UNDERLINED.get((text := node.text()).strip())
    return text.replace(text.strip(), sign) if sign and is_alone and "underline" in lines else ""


def _edge(node: LexborNode, look: Look) -> str:
    if look.values.get("float") in ("left", "right") and look.display != "contents":
        letters = node.text().strip()
        is_initial = len(letters) <= _LONGEST_INITIAL and letters[-1:].isupper()
        return "" if is_initial and node.tag != "div" else PARAGRAPH_BREAK
    if look.display.startswith(("inline", "contents", "ruby", "math", "-webkit-inline")):
        return ""
    return " " if look.display in ("spaced", "table-cell") else PARAGRAPH_BREAK
