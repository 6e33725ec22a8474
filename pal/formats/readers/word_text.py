"""The text of one part of a Word file.

Most of a part is formatting that makes no difference to the text. So lxml picks out the elements
that do, and those are rewritten, until a paragraph's text is that of its `t` elements.
"""

from pal.formats import equations, raised_text
from pal.formats.readers import prose
from pal.formats.readers.word_equations import equation_text
from pal.formats.readers.word_styles import OWNERS, PROPERTIES, Styles, setting, value_of
from pal.formats.xml_parsing import Element, local

_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# A fallback repeats a text box for older programs, and rt is a reading aid above a word.
_DROPPED = ("Fallback", "rt", "del", "moveFrom", "cellDel")
_NOTED = {
    **dict.fromkeys(("ins", "del", "moveFrom", "moveTo", "cellDel"), prose.CHANGES),
    **dict.fromkeys(("blip", "imagedata", "textpath"), prose.PICTURES),
    **dict.fromkeys(("chart", "relIds", "OLEObject", "altChunk", "subDoc"), prose.EMBEDDED),
    **dict.fromkeys(("checkBox", "ddList"), prose.FORMS),
    "oMath": prose.EQUATIONS,
    "commentReference": prose.COMMENTS,
}
_NOTED_STYLES = {
    "vanish": prose.HIDDEN,
    "highlight": prose.HIGHLIGHTS,
    "strike": prose.STRUCK_OUT,
    "dstrike": prose.STRUCK_OUT,
}
_WIDEST_TABLE = 63  # columns, as in Word
_LEAST_LIFT = 4  # half-points, below which a run is only aligned with its neighbours
_OTHERS = ("sym", "symEx", "gridSpan", "gridBefore", "docPr", "txbxContent")
_PICKED = [f"{{*}}{name}" for name in {*_CHARACTERS, *_DROPPED, *_NOTED, *PROPERTIES, *_OTHERS}]
_REFERENCES = [f"{{*}}{name}" for name in OWNERS]
_REWRITTEN = "t"  # with no namespace, which tells it from a text that is yet to meet its font


class Part:
    def __init__(self, root: Element, styles: Styles) -> None:
        self.headings: set[str] = set()  # of the notes on what plain text cannot hold
        self._styles = styles
        self._runs = set(root.iter("{*}r") if styles.bear_on_all else ())  # to be formatted
        self._running_on: set[Element] = set()  # paragraphs whose ends are deleted or hidden
        self._tabs: dict[Element, str] = {}  # for the columns after a cell's first, or before a row
        self._has_boxes = False
        dropped = [
            unshown
            for element in root.iter(*_PICKED, *_REFERENCES * bool(styles.bearing))
            if (unshown := self._take(element)) is not None
        ]
        for element in dropped:
            element.clear()
        for run in self._runs:
            self._format(run)
        has_equations = prose.EQUATIONS in self.headings
        for equation in list(root.iter("{*}oMath")) if has_equations else ():
            text = equation_text(equation)
            equation.clear()
            equation.tag, equation.text = _REWRITTEN, text
        for box in reversed(list(root.iter("{*}txbxContent"))) if self._has_boxes else ():
            if (paragraph := next(box.iterancestors("{*}p"), None)) is not None:
                paragraph.addnext(box)
        self.text = prose.PARAGRAPH_BREAK.join(self._blocks(root))
        if has_equations:
            self.text = equations.settled(self.text)

    def _take(self, element: Element) -> Element | None:
        """Act on an element, and return any that it takes out of the text."""
        name = local(element.tag)
        if name in PROPERTIES and not setting(element):
            return None
        if (parent := element.getparent()) is None or (owner := parent.getparent()) is None:
            return None
        if name in _NOTED:
            self.headings.add(_NOTED[name])
        if name in ("vanish", "del", "moveFrom") and local(owner.tag) == "pPr":
            if local(getattr((paragraph := owner.getparent()).getnext(), "tag", "")) == "p":
                self._running_on.add(paragraph)
        elif name in PROPERTIES and local(owner.tag) == "r":
            self._runs.add(owner)
        elif name in OWNERS and value_of(element) in self._styles.bearing:
            self._runs.update(owner.iter("{*}r"))
        elif name in _DROPPED:
            return owner if local(parent.tag) in ("trPr", "tcPr") else element
        elif name in _CHARACTERS and local(parent.tag) != "tabs":
            element.tag, element.text = _REWRITTEN, _CHARACTERS[name]
        elif name in ("sym", "symEx"):  # the latter is an emoji
            character = chr(int(value_of(element, "char"), 16))
            element.tag, element.text = (
                _REWRITTEN,
                prose.symbols(character, value_of(element, "font")),
            )
        elif name.startswith("grid"):
            columns = min(int(value_of(element)), _WIDEST_TABLE)
            self._tabs[owner] = "\t" * (columns - (name == "gridSpan"))
        elif name == "docPr" and element.get("hidden") in ("1", "true") and _text(parent):
            self.headings.add(prose.HIDDEN)
            return parent
        self._has_boxes |= name == "txbxContent"
        return None

    def _format(self, run: Element) -> None:
        if next(run.iter("{*}t"), None) is None:
            return
        styles, pieces = self._styles.of(run), list(run.iterchildren("{*}t"))
        self.headings.update(_NOTED_STYLES[name] for name in styles.keys() & _NOTED_STYLES.keys())
        if "vanish" in styles:
            run.clear()
        elif pieces:
            text, font, lift = "", styles.get("rFonts"), styles.get("position", "")
            for piece in pieces:
                letters, piece.text = piece.text or "", ""
                text += (
                    prose.symbols(letters, font) if font and piece.tag != _REWRITTEN else letters
                )
            is_lifted = lift.isdecimal() and int(lift) >= _LEAST_LIFT  # as by LibreOffice
            script = "superscript" if is_lifted else styles.get("vertAlign", "")
            pieces[0].text = raised_text.BY_ALIGNMENT.get(script, str)(text)

    def _blocks(self, parent: Element) -> list[str]:
        """Return paragraphs, each followed by its text boxes, and rows with tabs between cells."""
        blocks: list[str] = []
        start = ""  # of a paragraph that runs on
        for child in parent:
            if (name := local(child.tag)) == "p":
                text, start = start + _text(child), ""
                if child in self._running_on:
                    start = text
                elif text.strip():
                    blocks.append(text)
            elif name == "tr":
                row = self._tabs.get(child, "") + "\t".join(self._blocks(child))
                blocks += filter(str.strip, [row])
            elif name == "tc":
                text = prose.PARAGRAPH_BREAK.join(self._blocks(child))
                blocks.append(text + self._tabs.get(child, ""))
            elif not name.endswith("Pr"):
                blocks += self._blocks(child)
        return blocks


def _text(parent: Element) -> str:
    return "".join([piece.text or "" for piece in parent.iter("{*}t")])
