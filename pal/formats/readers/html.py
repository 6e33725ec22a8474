"""A web page as raw text: what a browser shows of it, with no markup."""

import codecs
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from pal.formats import files, raised_text
from pal.formats.readers import prose
from pal.formats.readers.input_file import InputFile
from pal.formats.sources import Source

SUFFIXES = (".html", ".htm", ".xhtml")
_OPENING = re.compile(
    r"\s*(?:<\?xml[^>]*>\s*)?(?:<!--(?:(?!-->).)*-->\s*)*<(?:!doctype\s+html|html|head|body)[\s>]",
    re.IGNORECASE | re.DOTALL,
)
_DECLARED = re.compile(
    r"""<(?:meta\s[^>]*?charset|\?xml\s[^>]*?encoding)\s*=\s*["']?([\w-]+)""", re.IGNORECASE
)
# How browsers take these declarations.
_MEANT = {"iso8859-1": "cp1252", "ascii": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932"}
_UNSHOWN = {"script", "style", "template", "noscript", "title", "rt", "rp", "xml", "datalist"}
_UNSHOWN |= {
    "del",
    "select",
    "svg",
    "iframe",
    "video",
    "audio",
    "canvas",
    "annotation",
    "annotation-xml",
}
_HIDING = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_BLOCKS = {
    *("p", "div", "h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "li", "dl", "dt", "dd", "hr"),
    *("table", "caption", "tr", "pre", "blockquote", "address", "center", "figure", "figcaption"),
    *("body", "main", "article", "section", "header", "footer", "nav", "aside", "details"),
    *("summary", "form", "fieldset", "legend", "textarea", "button", "dialog", "menu", "hgroup"),
}
_CELLS = {"td", "th"}
_PREFORMATTED = {"pre", "textarea"}
_NOTED = {
    **dict.fromkeys(("img", "svg"), prose.PICTURES),
    **dict.fromkeys(
        ("iframe", "frame", "object", "embed", "video", "audio", "canvas"), prose.EMBEDDED
    ),
    **dict.fromkeys(("input", "select"), prose.FORMS),
    **dict.fromkeys(("s", "strike"), prose.STRUCK_OUT),
    **dict.fromkeys(("ins", "del"), prose.CHANGES),
    "math": prose.EQUATIONS,
    "mark": prose.HIGHLIGHTS,
    "title": "Not read: the title in the browser's tab, of {}",
}
_LABEL = re.compile(r"data-(?:entity|ent|label|ner|annotation)\b")
_SPACES = re.compile(r"[ \t\r\n\f]+")
_SCRIPTS = {"sup": raised_text.raised, "sub": raised_text.lowered}
_SHIFTED = re.compile(r"vertical-align\s*:\s*(sup|sub)")
_SHIFTING_CLASS = re.compile(r"\.([\w-]+)\s*\{[^{}]*?" + _SHIFTED.pattern)  # as Google Docs has
_BLOCK = re.compile(r"display\s*:\s*(?:block|list-item|flex|grid)")
_FONT = re.compile(r"""(?:^|[;\s])font-family\s*:\s*["']?([\w -]+)""")
# What stands before each part of these, in MathML
_EQUATION = {"mfrac": (" ", "/"), "msqrt": ("√",), "mroot": ("√", " ")}
_EQUATION_SCRIPTS = {"msup": ("", "sup"), "msub": ("", "sub"), "msubsup": ("", "sub", "sup")}
_WIDEST_CELL = 1_000  # columns, as in browsers
_GAPS = ("", " ", "\n", prose.PARAGRAPH_BREAK)  # a wider one takes a narrower one's place


def recognises(file: InputFile) -> bool:
    return file.suffix in SUFFIXES or bool(_OPENING.match("\n".join(file.head[:50])))


def read(file: InputFile) -> Iterator[Source]:
    from lxml import etree

    page = _Page()
    # With a target, the parser builds no tree, and so drops nothing for being nested too deeply.
    parser = etree.HTMLParser(target=page, encoding="utf-8", huge_tree=True)
    parser.feed(_content(file).removeprefix(codecs.BOM_UTF8) or b" ")
    yield prose.source_of(file, "web page", parser.close(), page.headings)


def _content(file: InputFile) -> bytes:
    """The page as UTF-8. An editor that saves one as UTF-8 leaves its old declaration in it."""
    files.refuse_large_document(file.path)
    declared = None if file.options.encoding else _DECLARED.search("\n".join(file.head))
    if declared and not files.shows_utf8(file.path.read_bytes()):
        with suppress(LookupError):
            if not (name := codecs.lookup(declared[1]).name).startswith("utf"):
                return files.as_utf8(file.path, _MEANT.get(name, name))
    return file.text().encode()


@dataclass(slots=True)
class _Open:
    """An element whose end is yet to come."""

    tag: str = ""
    is_shown: bool = True
    is_block: bool = False
    keeps_spaces: bool = False
    script: str = ""  # or "sup" or "sub"
    font: str = ""
    children: int = 0  # so far


@dataclass
class _Table:
    row: int = 0
    column: int = 0  # of the latest cell
    free: int = 0  # the first column after it
    taken: dict[int, int] = field(default_factory=dict)  # the last row that each is filled to

    def start_row(self) -> None:
        self.row, self.column, self.free = self.row + 1, 0, 0

    def steps_to_cell(self, attributes: Mapping[str, str]) -> int:
        """Return how many columns lie between the start of the latest cell and that of the next."""
        spans = (attributes.get(name, "").strip()[:5] for name in ("colspan", "rowspan"))
        columns, rows = (max(int(span), 1) if span.isdecimal() else 1 for span in spans)
        while self.taken.get(self.free, 0) >= max(self.row, 1):
            self.free += 1
        steps, self.column = self.free - self.column, self.free
        self.free += min(columns, _WIDEST_CELL)
        if rows > 1:
            self.taken |= dict.fromkeys(range(self.column, self.free), self.row + rows - 1)
        return steps


class _Page:
    """Takes the parser's events, and gathers the text and the headings of notes."""

    def __init__(self) -> None:
        self.headings: set[str] = set()
        self._pieces: list[str] = []
        self._gap = ""  # what parts the next text from the last
        self._tables = [_Table()]
        self._tabs, self._row_has_text = 0, False  # a tab for each column since the last text
        self._scripts_by_class: dict[str, str] = {}
        self._open = [_Open()]

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        outer, style = self._open[-1], attributes.get("style", "")
        is_hidden = "hidden" in attributes or _HIDING.search(style)
        if outer.is_shown and (is_hidden or (tag == "dialog" and "open" not in attributes)):
            self.headings.add(prose.HIDDEN)
            self._open.append(_Open(tag, is_shown=False))
            return
        font = attributes.get("face") or next(iter(_FONT.findall(style)), outer.font)
        element = _Open(
            tag,
            outer.is_shown and tag not in _UNSHOWN,
            tag in _BLOCKS or (tag not in _CELLS and bool(_BLOCK.search(style))),
            outer.keeps_spaces
            or tag in _PREFORMATTED
            or "white-space:pre" in style.replace(" ", ""),
            self._script(tag, attributes) or outer.script,
            font.strip().title(),
        )
        if outer.is_shown:
            self._note(tag, attributes)
            self._place(tag, attributes)
            self._edge(element)
            self.data("".join(_EQUATION.get(outer.tag, ())[outer.children :][:1]))
        outer.children += 1
        self._open.append(element)

    def _script(self, tag: str, attributes: Mapping[str, str]) -> str:
        if tag == "span":
            classes = map(self._scripts_by_class.get, attributes.get("class", "").split())
            return next(
                filter(None, (*_SHIFTED.findall(attributes.get("style", "")), *classes)), ""
            )
        outer = self._open[-1]
        in_equation = _EQUATION_SCRIPTS.get(outer.tag, ())[outer.children :][:1]
        return tag if tag in _SCRIPTS else "".join(in_equation)

    def _note(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag in _NOTED:
            self.headings.add(_NOTED[tag])
        if any(map(_LABEL.match, attributes)):
            self.headings.add(prose.HIGHLIGHTS)
        if "line-through" in attributes.get("style", ""):
            self.headings.add(prose.STRUCK_OUT)

    def _place(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag == "br":
            self._widen(prose.PARAGRAPH_BREAK if self._gap == "\n" else "\n")
        elif tag == "table":
            self._tables.append(_Table())
        elif tag == "tr":
            self._tables[-1].start_row()
        elif tag in _CELLS:
            self._tabs += self._tables[-1].steps_to_cell(attributes)

    def end(self, tag: str) -> None:
        if len(self._open) > 1 and (element := self._open.pop()).is_shown:
            if tag == "table" and len(self._tables) > 1:
                self._tables.pop()
            self._edge(element)

    def data(self, text: str) -> None:
        element = self._open[-1]
        if not element.is_shown:
            self._scripts_by_class.update(_SHIFTING_CLASS.findall(text))
            return
        spaced = text if element.keeps_spaces else _SPACES.sub(" ", text)
        words = spaced if element.keeps_spaces else spaced.strip(" ")
        if not element.keeps_spaces and spaced.startswith(" "):
            self._widen(" ")
        if words := words.replace("\xad", ""):  # where a word may be broken
            words = (
                prose.symbols(words, element.font) if element.font in prose.SYMBOL_FONTS else words
            )
            words = _SCRIPTS[element.script](words) if element.script else words
            gap = "" if not self._pieces or (self._tabs and self._row_has_text) else self._gap
            self._pieces += [gap + "\t" * self._tabs, words]
            self._tabs, self._row_has_text = 0, True
            self._gap = " " if not element.keeps_spaces and spaced.endswith(" ") else ""

    def close(self) -> str:
        return "".join(self._pieces).rstrip().lstrip("\n ")

    def _edge(self, element: _Open) -> None:
        if element.is_block:
            self._widen(prose.PARAGRAPH_BREAK)
        if element.tag in ("tr", "table"):
            self._tabs, self._row_has_text = 0, False

    def _widen(self, gap: str) -> None:
        self._gap = max(self._gap, gap, key=_GAPS.index)
