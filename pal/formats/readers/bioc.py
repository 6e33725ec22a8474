"""BioC, as XML or JSON: documents of passages, with locations counted from a document's start."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from typing import Any

from msgspec import structs

from pal.annotation.records import Details, Relation
from pal.formats.readers import json_files, offsets, unread, xml_files
from pal.formats.readers.features import details_of
from pal.formats.readers.inception import GRAMMAR, described, short
from pal.formats.readers.input_file import InputFile
from pal.formats.readers.relations import UNNAMED
from pal.formats.readers.rows import as_name
from pal.formats.readers.span_lists import type_name
from pal.formats.readers.versions import annotated, by_author, each_or_last, of_folder_if_alone
from pal.formats.sources import Source
from pal.formats.standoff.marks import Mark
from pal.formats.standoff.tasks import expecting
from pal.formats.xml_parsing import Element, local

_Node = dict[str, Any]  # a document, passage, sentence, annotation or relation, as JSON has it
_LISTS = ("passage", "sentence", "annotation", "relation", "location", "node")
_KEYS = {"id", "infons", "bioctype", "version", *(f"{name}s" for name in _LISTS)}
_TYPE_KEYS = ("type", "entity_type", "label", "class", "relation", "relation_type", "category")
_BOOKKEEPING = {"annotator", "updated_at", "valid", "database", "biotype", "normalized"}
_BOOKKEEPING |= {"normalized_id", "accession"}
# INCEpTION gives a layer's class as the type, and its features as the other infons.
_LAYER = re.compile(r"(?:custom\.|(?:[a-z]\w*\.){2,})[A-Z]\w*")
# What an offset may count: the encoding, and its bytes in each unit. The standard says UTF-8.
_UNITS = (("utf-32-le", 4), ("utf-8", 1), ("utf-16-le", 2))
_WIDEST_GAP = 20  # between passages, that is filled so that the offsets stay the file's


def recognises(file: InputFile) -> bool:
    if names := xml_files.first_names(file):
        return names[0] == "collection" and not {"source", "document"}.isdisjoint(names)
    if not file.sample:
        return {"infons", "passages"} <= json_files.first_keys(file)
    passages = (document.get("passages") for document in _documents(file.sample[0].values))
    return any(isinstance(p, list) and p and "offset" in _as_node(p[0]) for p in passages)


def _as_node(value: Any) -> _Node:
    return value if isinstance(value, dict) else {}


def _documents(values: _Node) -> Iterator[_Node]:
    """Yield a collection's documents, those in a reply of PubTator 3, or a lone document."""
    listed = values.get("documents", values.get("PubTator3"))
    return map(_as_node, listed if isinstance(listed, list) else [values])


def read(file: InputFile) -> Iterator[Source]:
    return of_folder_if_alone(_sources(file))


def _sources(file: InputFile) -> Iterator[Source]:
    documents = _in_json(file) if file.is_json else map(_node_of, xml_files.each(file, "document"))
    for number, document in enumerate(documents, 1):
        id_ = as_name(document.get("id"))
        where = f"{file.path}, document {id_ or number}"
        source = Source(id_ or f"{file.name}_{number}", "BioC document", file.path)
        with expecting(where, "BioC"):
            read = _Document(file, where, document)
            versions = read.versions(source if id_ else structs.replace(source, table=file.name))
        yield from each_or_last(file, versions)


def _in_json(file: InputFile) -> Iterator[_Node]:
    for values in json_files.objects(file):
        if "passages" not in values:  # a document's other keys become its fields
            unread.name_keys(file, values, ["documents", "PubTator3"])
        yield from _documents(values)


def _node_of(element: Element) -> _Node:
    node: _Node = {**element.attrib, "infons": {}}
    for child in element:
        if (name := local(child.tag)) == "infon":
            key, infons = child.get("key", ""), node["infons"]
            infons[key] = ", ".join(filter(None, [infons.get(key), child.text])) or None
        elif name in _LISTS:
            node.setdefault(f"{name}s", []).append(_node_of(child))
        else:
            node[name] = "".join(child.itertext()) if len(child) else child.text
    return node


@dataclass
class _Piece:
    """The text of a passage or sentence."""

    offset: int  # as the file gives it
    start: int  # in the document's text
    text: str
    _edges: dict[str, list[int]] = field(default_factory=dict)

    def position(self, offset: int, encoding: str, width: int) -> int:
        inside = offset - self.offset
        if width == 4 or self.text.isascii():
            return self.start + inside
        if encoding not in self._edges:
            sizes = (len(character.encode(encoding)) // width for character in self.text)
            self._edges[encoding] = list(accumulate(sizes, initial=0))
        return self.start + bisect_left(self._edges[encoding], inside)


class _Document:
    def __init__(self, file: InputFile, where: str, document: _Node) -> None:
        self.file, self.where = file, where
        self.fields = _infons(document) | {k: v for k, v in document.items() if k not in _KEYS}
        self._pieces: list[_Piece] = []
        self._annotations: list[tuple[str, _Node, int | None]] = []  # with a piece's number
        self._relations: list[tuple[int, _Node]] = []
        self._ids: dict[tuple[int, str], str] = {}  # by passage, or 0 for any, and the file's id
        self._add(document, 0)
        for number, passage in enumerate(document.get("passages") or (), 1):
            self._add(passage, number)
            for sentence in passage.get("sentences") or ():
                self._add(sentence, number, is_quoted=bool(passage.get("text")))
        self._has_layers = any(_layered(node)[0] for _, node, _ in self._annotations)

    def _add(self, node: _Node, passage: int, is_quoted: bool = False) -> None:
        number = None
        if passage and not is_quoted and (text := json_files.text_in(node, "text", self.where)):
            offset, last = int(node["offset"]), self._pieces[-1] if self._pieces else None
            free = last.start + len(last.text) + 1 if last else 0
            start = offset if last and free <= offset <= free + _WIDEST_GAP else free
            number = len(self._pieces)
            self._pieces.append(_Piece(offset, start, text))
        for annotation in filter(self._is_read, node.get("annotations") or ()):
            if not any(int(place["length"]) for place in annotation.get("locations") or ()):
                self._keep("document_annotations", _infons(annotation))
                continue
            self._annotations.append((id_ := f"T{len(self._annotations) + 1}", annotation, number))
            for scope in (passage, 0):
                self._ids.setdefault((scope, as_name(annotation.get("id"))), id_)
        self._relations += [
            (passage, relation) for relation in filter(self._is_read, node.get("relations") or ())
        ]

    def _is_read(self, node: _Node) -> bool:
        if (
            is_grammar := GRAMMAR.match(layer := _layered(node)[0])
        ) and not self.file.options.ignore_labels:
            self.file.note(f"the layer {short(layer)} is not read.")
        return not is_grammar

    def _described(self, node: _Node) -> tuple[str, Details]:
        layer, values = _layered(node)
        if layer:
            return described(layer, values, None, self.file.options.types)
        type_ = _type(infons := _infons(node))
        return type_, details_of(item for item in infons.items() if item[0] not in _BOOKKEEPING)

    def _keep(self, name: str, value: Any) -> None:
        self.fields.setdefault(name, []).append(value)

    @cached_property
    def _text(self) -> str:
        parts, free = [], 0
        for piece in self._pieces:
            parts += ["\n" * (piece.start - free), piece.text]
            free = piece.start + len(piece.text)
        return "".join(parts)

    def versions(self, source: Source) -> list[Source]:
        relations = list(self._joined())
        fitting = (
            marks
            for marks in self._readings()
            if all(mark.fragments[-1][1] <= len(self._text) for mark in marks)
            and all(mark.text in ("", offsets.held(mark, self._text)) for mark in marks)
        )
        marks = next(fitting, None) or next(self._readings())
        source = structs.replace(source, text=self._text, fields=self.fields)
        makers = {id_: _infons(node).get("annotator", "") for id_, node, _ in self._annotations}
        authors = {mark.id: makers[mark.id.rstrip("_")] for mark in marks}
        if any("," in names for names in authors.values()):  # TeamTat has merged their versions
            authors = dict.fromkeys(authors, "")
        return by_author(self.file, annotated(self.file, source, marks, relations), authors)

    def _readings(self) -> Iterator[list[Mark]]:
        """Yield the marks in each way that files count them, the usual one first."""
        if self._has_layers:  # INCEpTION may count from the start of each sentence
            yield self._marks([replace(piece, offset=0) for piece in self._pieces], *_UNITS[2])
        for encoding, width in _UNITS:
            yield self._marks(self._pieces, encoding, width)
        # Some writers give a passage a wrong offset, and yet count its annotations right.
        starts = accumulate((len(piece.text) + 1 for piece in self._pieces), initial=0)
        pieces = [replace(p, offset=at) for p, at in zip(self._pieces, starts, strict=False)]
        yield self._marks(pieces, *_UNITS[0])

    def _marks(self, pieces: list[_Piece], encoding: str, width: int) -> list[Mark]:
        marks, ordered = [], sorted(pieces, key=lambda piece: piece.offset)
        starts = [piece.offset for piece in ordered]
        for id_, annotation, number in self._annotations:
            fragments, parent = [], None if number is None else pieces[number]
            for location in annotation["locations"]:
                start = int(location["offset"])
                is_inside = parent and 0 <= start - parent.offset < len(parent.text)
                piece = parent if parent and is_inside else ordered[bisect_right(starts, start) - 1]
                end = start + int(location["length"])
                fragments.append(
                    (piece.position(start, encoding, width), piece.position(end, encoding, width))
                )
            type_, details = self._described(annotation)
            # Tools join the words of several locations each in their own way.
            quoted = (annotation.get("text") or "") if len(fragments) == 1 else ""
            for place, each in enumerate(type_.split(",_") if self._has_layers else [type_]):
                mark_id, extents = id_ + "_" * place, tuple(sorted(fragments))
                marks.append(Mark(self.where, each or "mention", extents, quoted, mark_id, details))
        return marks

    def _joined(self) -> Iterator[Relation]:
        """Yield the relations between mentions, and keep the others, as of concepts, as fields."""
        for number, (passage, relation) in enumerate(self._relations, 1):
            infons, nodes = _infons(relation), relation.get("nodes") or []
            if not nodes or "role1" in infons:
                self._keep("concept_relations", infons)
                continue
            arguments = []
            for place, node in enumerate(nodes, 1):
                id_ = as_name(node["refid"])
                id_ = self._ids.get((passage, id_)) or self._ids.get((0, id_), "")
                arguments.append((type_name(as_name(node.get("role"))) or f"Arg{place}", id_))
            arguments.sort(key=lambda argument: argument[0].casefold() != "trigger")
            is_event = arguments[0][0].casefold() == "trigger"
            if len(arguments) != 2 and not is_event:
                self._keep("other_relations", infons | {"nodes": nodes})
                continue
            type_, details = self._described(relation)
            kind: Any = "event" if is_event else "relation"
            yield Relation(f"R{number}", type_ or UNNAMED, tuple(arguments), kind, details)


def _infons(node: _Node) -> dict[str, Any]:
    return {key: value for key, value in (node.get("infons") or {}).items() if value is not None}


def _layered(node: _Node) -> tuple[str, dict[str, str]]:
    """Return INCEpTION's layer and its values, or nothing for another tool's annotation."""
    if not _LAYER.fullmatch(layer := as_name((node.get("infons") or {}).get("type"))):
        return "", {}
    return layer, {k: as_name(v) for k, v in _infons(node).items() if k != "type" and as_name(v)}


def _type(infons: dict[str, Any]) -> str:
    """Take the type out of the infons."""
    keys = {type_name(key).casefold(): key for key in infons}
    key = next((keys[name] for name in _TYPE_KEYS if name in keys), None)
    return type_name(as_name(infons.pop(key))) if key else ""
