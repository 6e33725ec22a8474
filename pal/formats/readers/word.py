"""Word's .docx as raw text: the headers, the body, the footnotes and endnotes, and the footers."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from zipfile import ZipFile

from pal.errors import PalError
from pal.formats import raised_text
from pal.formats.archives import linked_parts, main_part, opened_archive, xml_member
from pal.formats.readers import prose
from pal.formats.readers.file_kinds import damaged
from pal.formats.readers.input_file import InputFile
from pal.formats.sources import Source
from pal.formats.xml_parsing import Element, local

_PARTS = ("header", "body", "footnotes", "endnotes", "footer")
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# A fallback repeats a text box for older programs, and rt is a reading aid above a word.
_SKIPPED = {"pPr", "tblPr", "tcPr", "sectPr", "sdtPr", "Fallback", "rt", "del", "moveFrom"}
_NOTED = {
    **dict.fromkeys(("ins", "del", "moveFrom", "moveTo"), prose.CHANGES),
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
_OFF = ("0", "false", "off", "none")
_WIDEST_TABLE = 63  # columns, as in Word
_LEAST_LIFT = 4  # half-points, below which a run is only aligned with its neighbours
# The parts of an equation, each around its text
_EQUATION = {"f": " {}", "den": "/{}", "d": "({})", "rad": "√({})"}


def recognises(file: InputFile) -> bool:
    return file.kind == "Word"


def read(file: InputFile) -> Iterator[Source]:
    if not prose.has_content(file, "Word"):
        return
    with opened_archive(file.path) as archive:
        try:
            walk = _Walk(archive)
            texts = [prose.PARAGRAPH_BREAK.join(walk.blocks(part)) for part in walk.parts()]
        except (KeyError, ValueError, PalError):
            raise damaged(file.path, "Word") from None
    # Each section may repeat the same header.
    text = prose.PARAGRAPH_BREAK.join(filter(None, dict.fromkeys(texts)))
    if not text and prose.PICTURES in walk.headings:
        prose.refuse_scan(file)
    else:
        yield prose.source_of(file, "Word file", text, walk.headings)


def _value(element: Element, attribute: str = "val") -> str:
    value: str = element.get(element.tag.rpartition("}")[0] + "}" + attribute, "")
    return value


def _span(element: Element, properties: str, name: str, less: int) -> str:
    """A tab for each column that a cell covers after its first, or that a row begins past."""
    count = element.find(f"{{*}}{properties}/{{*}}{name}")
    return "" if count is None else "\t" * (min(int(_value(count)), _WIDEST_TABLE) - less)


def _runs_on(paragraph: Element) -> bool:
    """Whether a tracked change joins it to the next."""
    if not (len(paragraph) and paragraph[0].tag.endswith("}pPr")):
        return False
    is_deleted = next(paragraph[0].iter("{*}del", "{*}moveFrom"), None) is not None
    return is_deleted and local(getattr(paragraph.getnext(), "tag", "")) == "p"


class _Walk:
    """Gathers text, and the headings of the notes on what plain text cannot hold."""

    def __init__(self, archive: ZipFile) -> None:
        self.headings: set[str] = set()
        self._archive, self._main = archive, main_part(archive)
        self._links = sorted((link.part, link.kind) for link in linked_parts(archive, self._main))

    def parts(self, kinds: Sequence[str] = _PARTS) -> Iterator[Element]:
        """Yield the root of each part of these kinds, in their order."""
        links = (*self._links, (self._main, "body"))
        for name in (part for wanted in kinds for part, kind in links if kind == wanted):
            root = xml_member(self._archive, name)
            if name == self._main and local(root.tag) != "document":
                raise ValueError("The main part is another program's.")
            yield root

    @cached_property
    def _named_styles(self) -> dict[str, Element]:
        styles = (style for root in self.parts(["styles"]) for style in root.iterfind("{*}style"))
        return {_value(style, "styleId"): style for style in styles}

    def _children(self, parent: Element) -> Iterator[tuple[str, Element]]:
        for child in parent:
            if (name := local(child.tag)) in _NOTED:
                self.headings.add(_NOTED[name])
            if name not in _SKIPPED:
                yield name, child

    def blocks(self, parent: Element) -> list[str]:
        """Paragraphs, each followed by its text boxes, and rows with tabs between their cells."""
        blocks: list[str] = []
        start = ""  # a paragraph whose end has been deleted
        for name, child in self._children(parent):
            if name == "p":
                boxes: list[str] = []
                text, start = start + self._inline(child, boxes), ""
                if _runs_on(child):
                    text, start = "", text
                blocks += filter(str.strip, [text, *boxes])
            elif name == "tr":
                row = _span(child, "trPr", "gridBefore", 0) + "\t".join(self.blocks(child))
                blocks += filter(str.strip, [row])
            elif name == "tc":
                text = prose.PARAGRAPH_BREAK.join(self.blocks(child))
                blocks.append(text + _span(child, "tcPr", "gridSpan", 1))
            else:
                blocks += self.blocks(child)
        return blocks

    def _inline(self, parent: Element, boxes: list[str]) -> str:
        text, font, script = "", "", ""
        for name, child in self._children(parent):
            if name == "t":
                text += prose.symbols(child.text or "", font) if font else child.text or ""
            elif name == "rPr":
                styles = self._styles(child)
                if "vanish" in styles:
                    return ""
                lift = styles.get("position", "")  # as LibreOffice may write a superscript
                is_lifted = lift.isdecimal() and int(lift) >= _LEAST_LIFT
                script = "superscript" if is_lifted else styles.get("vertAlign", "")
                font = styles["rFonts"] if styles.get("rFonts") in prose.SYMBOL_FONTS else ""
            elif name in _CHARACTERS:
                text += _CHARACTERS[name]
            elif name == "sym":
                text += prose.symbols(chr(int(_value(child, "char"), 16)), _value(child, "font"))
            elif name == "txbxContent":
                boxes += self.blocks(child)
            elif name == "sup":  # in an equation
                text += raised_text.raised(self._inline(child, boxes))
            elif name == "sub":
                text += raised_text.lowered(self._inline(child, boxes))
            else:
                text += _EQUATION.get(name, "{}").format(self._inline(child, boxes))
        return (
            raised_text.BY_ALIGNMENT[script](text) if script in raised_text.BY_ALIGNMENT else text
        )

    def _styles(self, properties: Element) -> dict[str, str]:
        """The value of each property that is set on a run of text, or in its named style."""
        styles = {}
        for child in self._with_inherited(properties):
            name = local(child.tag)
            styles[name] = _value(child, "ascii" if name == "rFonts" else "val")
        styles = {name: value for name, value in styles.items() if value not in _OFF}
        self.headings.update(_NOTED_STYLES[name] for name in styles.keys() & _NOTED_STYLES.keys())
        return styles

    def _with_inherited(self, properties: Element) -> list[Element]:
        children, seen = list(properties), set()
        based_on = children[0] if children and children[0].tag.endswith("}rStyle") else None
        while based_on is not None and (name := _value(based_on)) not in seen:
            seen.add(name)
            if (style := self._named_styles.get(name)) is not None:
                children[:0], based_on = style.iterfind("{*}rPr/*"), style.find("{*}basedOn")
        return children
