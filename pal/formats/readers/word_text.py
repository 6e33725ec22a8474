"""The text of one part of a Word file.

Most of a part is formatting that makes no difference to the text. So lxml picks out the elements
that do, and those are rewritten, until a paragraph's text is that of its `t` elements.
"""

import re

from pal.formats import equations, raised_text
from pal.formats.legibility import WHITE, blanked
from pal.formats.readers import prose
from pal.formats.readers.word_equations import equation_text
from pal.formats.readers.word_ink import Paper
from pal.formats.readers.word_styles import (
    INKS,
    OWNERS,
    PROPERTIES,
    Styles,
    setting,
    value_of,
)
from pal.formats.sources import PARAGRAPH_BREAK
from pal.formats.symbol_fonts import symbols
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
_OTHERS: tuple[str, ...] = ("sym", "symEx", "gridSpan", "gridBefore", "docPr", "txbxContent")
_OTHERS += ("u", "framePr", "instrText")
_PICKED = [
    f"{{*}}{name}"
    for name in {*_CHARACTERS, *_DROPPED, *_NOTED, *PROPERTIES, *_OTHERS, *OWNERS, *INKS}
]
_DRAWING_FIELD = re.compile(r'\s*(?:SYMBOL|EQ)\b(?: +([0-9]{2,4}) +\\f +"([^"]*))?', re.IGNORECASE)
_REWRITTEN = "t"  # with no namespace, which tells it from a text that is yet to meet its font


class Part:
    def __init__(self, root: Element, styles: Styles, paper: Paper) -> None:
        self.headings: set[str] = set()  # of the notes on what plain text cannot hold
        self._styles, self._paper = styles, paper
        bear_on_all = styles.bear_on_all or paper.colours != {WHITE}
        self._runs = set(root.iter("{*}r") if bear_on_all else ())  # to be formatted
        self._running_on: set[Element] = set()  # initials, and paragraphs with no end to show
        self._tabs: dict[Element, str] = {}  # for the columns after a cell's first, or before a row
        self._has_boxes = False
        dropped = [
            unshown
            for element in root.iter(*_PICKED)
            if styles.may_bear(element) and (unshown := self._take(element)) is not None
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
        self.text = PARAGRAPH_BREAK.join(self._blocks(root))
        if has_equations:
            self.text = equations.settled(self.text)

    def _take(self, element: Element) -> Element | None:
        """Act on an element, and return any that it takes out of the text."""
        name = local(element.tag)
        if (parent := element.getparent()) is None or (owner := parent.getparent()) is None:
            return None
        if name in _NOTED:
            self.headings.add(_NOTED[name])
        if name in ("vanish", "del", "moveFrom") and local(owner.tag) == "pPr":
            self._run_on(owner.getparent())
        elif name == "framePr" and value_of(element, "dropCap") in ("drop", "margin"):
            self._run_on(owner)
        elif name == "u" and local(owner.tag) == "r":
            _join_line_to_sign(owner)
        elif name == "instrText" and _DRAWING_FIELD.match(element.text or ""):
            _draw_field(element)
        elif name in PROPERTIES and local(owner.tag) == "r":
            self._runs.add(owner)
        elif name in OWNERS or name in INKS:
            self._runs.update(owner.iter("{*}r"))
        elif name in _DROPPED:
            return owner if local(parent.tag) in ("trPr", "tcPr") else element
        elif name in _CHARACTERS and local(parent.tag) != "tabs":
            element.tag, element.text = _REWRITTEN, _CHARACTERS[name]
        elif name in ("sym", "symEx"):  # the latter is an emoji
            character = chr(int(value_of(element, "char"), 16))
            element.tag, element.text = (
                _REWRITTEN,
                symbols(character, value_of(element, "font")),
            )
        elif name.startswith("grid"):
            columns = min(int(value_of(element)), _WIDEST_TABLE)
            self._tabs[owner] = "\t" * (columns - (name == "gridSpan"))
        elif name == "docPr" and element.get("hidden") in ("1", "true") and _text(parent):
            self.headings.add(prose.HIDDEN)
            return parent
        elif name == "txbxContent":  # whose shape may have any colour
            self._has_boxes = True
            self._runs.update(element.iter("{*}r"))
        return None

    def _run_on(self, paragraph: Element) -> None:
        if local(getattr(paragraph.getnext(), "tag", "")) == "p":
            self._running_on.add(paragraph)

    def _format(self, run: Element) -> None:
        if next(run.iter("{*}t"), None) is None:
            return
        styles, pieces = self._styles.of(run), list(run.iterchildren("{*}t"))
        letters = "".join(piece.text or "" for piece in pieces)
        is_shown = "vanish" not in styles and letters.strip()
        if heading := is_shown and self._paper.note_on(run, letters, styles):
            self.headings.add(heading)
        if heading == prose.HIDDEN:
            for piece in pieces:
                piece.text = blanked(letters) * (piece is pieces[0])
            return
        self.headings.update(_NOTED_STYLES[name] for name in styles.keys() & _NOTED_STYLES.keys())
        if "vanish" in styles:
            run.clear()
        elif pieces:
            text, font, lift = "", styles.get("rFonts"), styles.get("position", "")
            for piece in pieces:
                letters, piece.text = piece.text or "", ""
                text += symbols(letters, font) if font and piece.tag != _REWRITTEN else letters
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
                text = PARAGRAPH_BREAK.join(self._blocks(child))
                blocks.append(text + self._tabs.get(child, ""))
            elif not name.endswith("Pr"):
                blocks += self._blocks(child) if len(child) else ()
        return blocks


def _join_line_to_sign(run: Element) -> None:
    """Read < as ≤ where it alone is underlined, and so for > and +."""
    if (sign := _text(run).strip()) in equations.UNDERLINED:
        sides = (filter(_text, run.itersiblings(preceding=is_left)) for is_left in (True, False))
        beside = [other for side in sides if (other := next(side, None)) is not None]
        if _is_underlined(run) and not any(map(_is_underlined, beside)):
            for piece in run.iterchildren("{*}t"):
                piece.text = (piece.text or "").replace(sign, equations.UNDERLINED[sign])


def _is_underlined(run: Element) -> bool:
    return any(map(setting, run.iterfind("{*}rPr/{*}u")))


def _draw_field(code: Element) -> None:
    """Put in what a field of old Word draws, unless its result is stored after it."""
    instruction = code.text
    for run in code.getparent().itersiblings():
        if (mark := run.find("{*}fldChar")) is not None:
            if (
                value_of(mark, "fldCharType") == "separate"
                and run.getnext() is not None
                and _text(run.getnext())
            ):
                return
            break
        instruction += run.findtext("{*}instrText", "")
    number, font = found.groups() if (found := _DRAWING_FIELD.match(instruction)) else ("", "")
    code.tag, code.text = _REWRITTEN, symbols(chr(int(number)), font) if number else "\ufffd"


def _text(parent: Element) -> str:
    return "".join([piece.text or "" for piece in parent.iter("{*}t")])
