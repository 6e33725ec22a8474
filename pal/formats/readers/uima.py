"""UIMA CAS as INCEpTION writes it: XMI or JSON, alone or in a ZIP. Offsets count UTF-16 units."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from io import BytesIO
from pathlib import Path, PurePath
from typing import Any

from msgspec import structs

from pal.annotation.records import Details, Relation
from pal.errors import PalError
from pal.formats.archives import member_bytes, opened_archive
from pal.formats.readers import json_files, offsets, xml_files
from pal.formats.readers.inception import GRAMMAR, described, is_in_project, short
from pal.formats.readers.input_file import InputFile
from pal.formats.readers.relations import between
from pal.formats.readers.span_lists import type_name
from pal.formats.readers.uima_structures import (
    Cas,
    Structure,
    from_json,
    from_xmi,
)
from pal.formats.readers.versions import annotated
from pal.formats.sources import Source
from pal.formats.standoff.marks import Mark
from pal.formats.standoff.tasks import expecting
from pal.formats.tables.lines import Stream

_UPLOAD = "INITIAL_CAS"  # a document as it was before anyone annotated it
_PROJECT = re.compile(r"exportedproject\d*\.json")
_FOLDERS = "Name its folder annotation or curation."
_PLACE = ("sofa", "begin", "end")
_LAYOUT = ("Token", "Sentence", "Paragraph", "Heading", "Div")
_MACHINERY = (
    *("uima.cas.", "uima.tcas.Document", "de.tudarmstadt.ukp.dkpro.core.api.metadata."),
    *("de.tudarmstadt.ukp.clarin.", "org.dkpro.core.api.xml.", "org.dkpro.core.api.pdf."),
)


def recognises(file: InputFile) -> bool:
    if file.suffix == ".zip":
        with opened_archive(file.path) as archive:
            return any(_is_cas(name) or _PROJECT.fullmatch(name) for name in archive.namelist())
    if _PROJECT.fullmatch(file.path.name):
        return True
    keys = json_files.first_keys(file)
    return xml_files.root_name(file) == "XMI" or bool(keys & {"%FEATURE_STRUCTURES", "%TYPES"})


def _is_cas(name: str) -> bool:
    path = PurePath(name)
    is_packed = path.suffix in (".zip", ".json") and is_in_project(path)
    return (is_packed or path.suffix == ".xmi") and not path.name.startswith(".")


def read(file: InputFile) -> Iterator[Source]:
    path = file.path.absolute()
    if file.suffix == ".zip":
        with opened_archive(file.path) as archive:
            if not any(map(_is_cas, archive.namelist())):
                raise PalError(
                    f"{file.path} has no UIMA CAS. In INCEpTION, export the project with that as "
                    f"its secondary format. If it has WebAnno TSV, unpack it. {_FOLDERS}"
                )
            yield from _unpacked(file, archive, path)
    elif _PROJECT.fullmatch(path.name):
        raise PalError(f"{file.path} has the settings of a project in INCEpTION. {_FOLDERS}")
    elif not _is_superseded(path, path.parent.iterdir):
        yield _source(file, path)


def _is_superseded(path: PurePath, beside: Callable[[], Iterable[PurePath]]) -> bool:
    """Whether a file is an upload that someone has since annotated."""
    return path.stem == _UPLOAD and any(
        other.parent == path.parent and other.suffix == path.suffix and other != path
        for other in beside()
    )


def _unpacked(file: InputFile, archive: zipfile.ZipFile, outer: PurePath) -> Iterator[Source]:
    """Yield a ZIP's documents. A project's ZIP has one inside it for each document."""
    members = [PurePath(name) for name in archive.namelist() if _is_cas(name)]
    folders = defaultdict(list)
    for member in members:
        folders[member.parent].append(member)
    for member in members:
        if _is_superseded(member, folders[member.parent].copy):
            continue
        data, is_alone = member_bytes(archive, member.as_posix()), len(members) == 1
        if member.suffix == ".zip":
            with opened_archive(file.path, data) as inner:
                if not any(name.endswith(".zip") for name in inner.namelist()):
                    yield from _unpacked(file, inner, member)
            continue
        name = file.name if is_alone else member.with_suffix("").as_posix()
        options = replace(file.options, encoding=None)
        stream = Stream(file.path, partial(BytesIO, data))
        unpacked = InputFile(file.path, name, options, file.tally, stream)
        unpacked.is_json = member.suffix == ".json"
        lying = outer if is_alone and not is_in_project(member) else member
        yield structs.replace(_source(unpacked, lying), folder=file.path.parent)


def _source(file: InputFile, lying: PurePath) -> Source:
    """Read one CAS. Where the file is `lying` may tell its document and its annotator."""
    source = Source(file.name, "UIMA document", file.path, folder=file.path.parent)
    if is_in_project(lying):
        folder = Path(lying.parent.parent)
        source = structs.replace(
            source, name=lying.parent.stem, annotator=lying.stem, folder=folder
        )
    with expecting(str(file.path), "a UIMA CAS"):
        view = _View(file, from_json(file) if file.is_json else from_xmi(file))
    source = structs.replace(source, text=view.text, fields=view.fields)
    if lying.stem == _UPLOAD and not (view.marks and file.takes_guesses("document", source.name)):
        return source
    return annotated(file, source, view.marks, view.relations, offsets.UTF16)


class _View:
    """The first text of a CAS, and what is marked on it."""

    def __init__(self, file: InputFile, cas: Cas) -> None:
        self.file, self.cas = file, cas
        self.marks: list[Mark] = []
        self.relations: list[Relation] = []
        self.fields: dict[str, Any] = {}
        self._unread: dict[str, None] = {}
        texts = {id_: s.values for id_, s in cas.structures.items() if "sofaString" in s.values}
        if not texts:
            raise PalError(f"{file.path} is a UIMA CAS with no text in it.")
        sofa = min(texts, key=lambda id_: texts[id_].get("sofaID") != "_InitialView")
        self.text = texts.pop(sofa)["sofaString"]
        self._unread |= {f"the view {values.get('sofaID')}": None for values in texts.values()}
        members = cas.members.get(sofa, cas.structures)
        for id_, structure in cas.structures.items():
            is_machinery = structure.type.startswith(_MACHINERY) or structure.type.endswith("[]")
            if is_machinery or short(structure.type) in _LAYOUT:
                continue
            if GRAMMAR.match(structure.type) or ".syntax." in structure.type:
                self._unread[short(structure.type)] = None
            elif structure.values.get("sofa") == sofa and (id_ in members or _is_link(structure)):
                self._add(id_, structure)
            elif "sofa" not in structure.values and not _is_slot(structure):
                self._unread[short(structure.type)] = None
        self.marks.sort(key=lambda mark: mark.fragments[0][0])
        for name in () if file.options.ignore_labels else self._unread:
            escaped = name.replace("{", "{{").replace("}", "}}")
            file.tally.add(f"Not read: {escaped} in {{}}", "file", str(file.path))

    def _add(self, id_: str, structure: Structure) -> None:
        layer = structure.type
        values = {k: v for k, v in structure.values.items() if v and k not in _PLACE}
        start, end = (int(structure.values.get(edge, 0)) for edge in ("begin", "end"))
        if "first" in values and not end:
            self._add_chain(layer, values["first"])
            return
        ends = values.pop("Governor", ""), values.pop("Dependent", "")
        if is_link := _is_link(structure):
            values.pop("next", None)
        slots = [name for name in values if self._add_slots(id_, name, values[name])]
        for name in values.keys() & {*slots, *structure.references}:
            del values[name]
            self._unread |= {} if name in slots else {f"{short(layer)}'s {name}": None}
        type_, details = described(layer, values, None, self.file.options.types, is_link)
        if any(ends):
            self._relate(type_, f"T{ends[0]}", f"T{ends[1]}", details)
        elif start != end:
            where = f"{self.file.path}, annotation {id_}"
            is_list = any(type_name(values.get(name, "")) == type_ for name in structure.lists)
            for number, each in enumerate(type_.split(",_") if is_list else [type_]):
                mark_id = f"T{id_}" + "_" * number
                self.marks.append(Mark(where, each, ((start, end),), "", mark_id, details))
        elif end:
            self._unread[f"{short(layer)} on no characters"] = None
        else:  # it is about the whole document
            self.fields |= {f"{short(layer)}.{name}": value for name, value in values.items()}

    def _relate(self, type_: str, source: str, target: str, details: Details | None = None) -> None:
        self.relations.append(
            between(f"R{len(self.relations) + 1}", type_, source, target, details)
        )

    def _add_slots(self, id_: str, feature: str, value: str) -> bool:
        """Add a relation for each slot of a feature, and say whether it is one that has slots."""
        slots = [self.cas.structures.get(part) for part in value.split()]
        filled = [slot.values for slot in slots if slot and _is_slot(slot)]
        if len(filled) < len(slots):
            return False
        for slot in filled:
            if "target" in slot:
                self._relate(slot.get("role") or feature, f"T{id_}", f"T{slot['target']}")
        return True

    def _add_chain(self, layer: str, link: str) -> None:
        members: dict[str, None] = {}
        while link in self.cas.structures and link not in members:
            members[link], link = None, self.cas.structures[link].values.get("next", "")
        if len(members) > 1:
            name = short(layer).removesuffix("Chain") + "Link"
            arguments = tuple(("", f"T{id_}") for id_ in members)
            id_ = f"R{len(self.relations) + 1}"
            self.relations.append(Relation(id_, name, arguments, "equivalence"))


def _is_slot(structure: Structure) -> bool:
    return bool(structure.values) and structure.values.keys() <= {"role", "target"}


def _is_link(structure: Structure) -> bool:
    """Whether a structure is a span in a chain, such as one of coreference."""
    names = structure.values.keys()
    is_chained = names & {"next", "referenceType"} or short(structure.type) == "CoreferenceLink"
    return bool(is_chained) and structure.type.endswith("Link")
