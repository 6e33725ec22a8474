"""TEI: the words in <text>, with the elements for names, dates and terms as mentions."""

import re
from collections.abc import Iterator
from dataclasses import replace

from msgspec import structs

from pal.annotation.records import Details, Link, Relation
from pal.errors import PalError
from pal.formats import raised_text
from pal.formats.readers import xml_files
from pal.formats.readers.features import details_of
from pal.formats.readers.input_file import InputFile
from pal.formats.readers.relations import between
from pal.formats.readers.span_lists import type_name
from pal.formats.readers.versions import annotated, of_folder_if_alone
from pal.formats.sources import Source
from pal.formats.standoff.marks import Mark
from pal.formats.xml_parsing import Element, local


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


_GENERIC = _names("name rs seg")  # whose type is in an attribute
_MENTIONS = _names(
    "name rs persName placeName orgName geogName objectName eventName roleName forename surname "
    "addName genName settlement country region district bloc date time term measure"
)
_BLOCKS = _names(
    "text front body back group div div1 div2 div3 div4 div5 p ab head l lg item list label row "
    "cell table u sp speaker stage opener closer dateline salute signed postscript byline trailer "
    "epigraph argument addrLine figure figDesc titlePage titlePart docTitle castItem entry "
    "listBibl listPerson listPlace listOrg person place org"
)
_WORDING = _names("hi emph q quote said s w c pc add supplied unclear ex g choice subst app lem")
_WORDING |= _names("corr reg expan sic orig abbr foreign ref seg address")
_BREAKS = _names("lb pb cb space")
_APART = _names("s bibl street birth death")  # from what is before them, even with no blank
_RECORDS = _names("person place org biblStruct analytic monogr imprint")  # whose parts are apart
_LEFT_OUT = _names("del fw am surplus desc index fs include binaryObject")  # not running text
_STANDOFF = _names("span spanGrp link linkGrp interp interpGrp annotation listAnnotation")
_PREFERRED = _names("corr reg expan lem")  # among alternatives
_NO_FEATURES = _names("id ref key next prev rend rendition style facs lang space n resp")
_LOOKS, _RAISED = ("rend", "rendition", "style"), re.compile(r"\bsup(?:er|erscript)?\b")
_BLANKS = re.compile(r"([ \t\r\n]+)")


def recognises(file: InputFile) -> bool:
    return xml_files.root_name(file) in ("TEI", "TEI.2", "teiCorpus")


def read(file: InputFile) -> Iterator[Source]:
    root = xml_files.root_of(file)
    documents = [e for e in root.iter("{*}TEI", "TEI.2") if e.find("{*}text") is not None]
    if not documents:
        raise PalError(f"{file.path} has no <text> in a <TEI>, which is what PAL reads.")
    return of_folder_if_alone(
        _source(file, document, number if document is not root else 0)
        for number, document in enumerate(documents, 1)
    )


def _source(file: InputFile, document: Element, number: int) -> Source:
    flat = _Flattened(file)
    flat.add(document.find("{*}text"))
    for note in flat.notes:  # which grows, if a note has notes
        flat.add_block(note)
    for element in document.xpath("ancestor-or-self::*/*[local-name()='standOff']/*"):
        flat.left_out |= {} if local(element.tag) == "listRelation" else {local(element.tag): None}
    for name in flat.left_out:
        file.tally.add(f"Left out: what <{name}> holds in {{}}", "file", str(file.path))
    for name in () if file.options.ignore_labels else flat.unread:
        heading = f"Read as plain words, as it is not among the types: <{name}> in {{}}"
        file.tally.add(heading, "file", str(file.path))
    source = Source(file.name, "TEI document", file.path, "".join(flat.parts))
    if number:
        id_ = xml_files.attributes(document).get("id")
        name, table = (id_, "") if id_ else (f"{file.name}_{number}", file.name)
        source = structs.replace(source, name=name, table=table)
    return annotated(file, source, flat.whole_marks(), list(_relations(document)))


def _relations(document: Element) -> Iterator[Relation]:
    number = 0
    for element in document.iter("{*}relation"):
        active, passive, mutual = (
            element.get(role, "").split() for role in ("active", "passive", "mutual")
        )
        pairs = [(a, b) for a in active for b in passive]
        for source, target in pairs + [(a, b) for a in mutual for b in mutual if a != b]:
            number += 1
            type_ = element.get("name") or element.get("type", "")
            yield between(f"R{number}", type_, source, target)


class _Flattened:
    """A text with single spaces, and an empty line between its blocks. Notes come last."""

    def __init__(self, file: InputFile) -> None:
        self.file = file
        self.parts: list[str] = []
        self.notes: list[Element] = []
        self.left_out: dict[str, None] = {}
        self.unread: dict[str, None] = {}
        self._marks: list[Mark] = []
        self._next: dict[str, str] = {}  # the id of a mention's next part, by that of a part
        self._starts: list[int] = []  # of each part
        self._size = 0
        self._gap = ""  # that goes before the next word
        self._is_joined = False  # the next word goes on from the last, whatever blanks come
        self._is_raised = False
        self._follows_word = False  # the latest text was that of a <w>

    def _write(self, text: str | None) -> None:
        for piece in filter(None, _BLANKS.split(text or "")):
            if piece[0] in " \t\r\n":
                self._gap = self._gap or " "
                continue
            is_apart = self.parts and not (self._is_joined and self._gap == " ")
            gap, self._gap, self._is_joined = self._gap if is_apart else "", "", False
            self._follows_word = False
            piece = raised_text.settled(raised_text.raised(piece)) if self._is_raised else piece
            self._starts.append(self._size + len(gap))
            self.parts.append(gap + piece)
            self._size += len(gap) + len(piece)

    def add_block(self, element: Element) -> None:
        self._gap = "\n\n"
        self._add_content(element)
        self._gap = "\n\n"

    def _add_content(self, element: Element) -> None:
        if local(element.tag) in ("choice", "app") and len(element):
            chosen = min(element, key=lambda child: local(child.tag) not in _PREFERRED)
            self.left_out |= {local(child.tag): None for child in element if child is not chosen}
            self.add(chosen)
            return
        self._write(element.text)
        for child in element:
            self.add(child)
            self._write(child.tail)

    def add(self, element: Element) -> None:
        name, first = local(element.tag), len(self.parts)
        if name in _BREAKS:
            self._is_joined = element.get("break") == "no"
            self._gap = self._gap or " "
        elif name == "note":
            self.notes.append(element)
        elif name == "gap":  # so that what is on its two sides makes no word or number
            self._write("…")
        elif name in _LEFT_OUT or name in _STANDOFF:
            self.left_out[name] = None
        elif name in _BLOCKS:
            self.add_block(element)
        else:
            join = element.get("join")
            self._is_joined |= join in ("left", "both")
            is_apart = name in _APART or local(element.getparent().tag) in _RECORDS
            self._gap = self._gap or " " * (is_apart or (name == "w" and self._follows_word))
            was_raised, look = self._is_raised, " ".join(element.get(key, "") for key in _LOOKS)
            self._is_raised |= bool(_RAISED.search(look))
            self._add_content(element)
            self._is_raised = was_raised
            self._follows_word |= name == "w"
            self._is_joined |= join in ("right", "both")
        if len(self.parts) > first and name not in _BLOCKS and name != "gap":
            self._mark(element, name, self._starts[first])

    def _mark(self, element: Element, name: str, start: int) -> None:
        values = xml_files.attributes(element)
        stated = type_name(values.pop("type", "")) if name in _GENERIC else ""
        if not (stated or name in _MENTIONS or name in self.file.options.types):
            self.unread |= {} if name in _WORDING else {name: None}
            for key in (key for key, value in values.items() if value.startswith("B-")):
                self.file.note(f"{key!r} of <{name}> looks like annotation, and is not read.")
            return
        codes = [*values.get("ref", "").split(), *filter(None, [values.get("key")])]
        details = details_of(item for item in values.items() if item[0] not in _NO_FEATURES)
        details = details.plus(Details(links=tuple(Link("", code) for code in codes)))
        id_ = f"#{values['id']}" if "id" in values else f"T{len(self._marks) + 1}"
        self._next |= {id_: values["next"]} if "next" in values else {}
        self._next |= {values["prev"]: id_} if "prev" in values else {}
        where, extent = xml_files.place(self.file, element), (start, self._size)
        self._marks.append(Mark(where, stated or name, (extent,), "", id_, details))

    def whole_marks(self) -> list[Mark]:
        """Return the mentions in order, with the parts that `next` or `prev` joins as one."""
        parts = {mark.id: mark for mark in self._marks}
        later = {after for before, after in self._next.items() if before in parts}
        marks, joined = [], set()
        for mark in sorted(self._marks, key=lambda m: (m.id in later, m.fragments[0][0])):
            if (id_ := mark.id) in joined:
                continue
            while (id_ := self._next.pop(id_, "")) in parts and id_ != mark.id:
                joined.add(id_)
                fragments = tuple(sorted(mark.fragments + parts[id_].fragments))
                details = mark.details.plus(parts[id_].details)
                mark = replace(mark, fragments=fragments, details=details)
            marks.append(mark)
        return sorted(marks, key=lambda mark: (mark.fragments[0][0], -mark.fragments[-1][1]))
