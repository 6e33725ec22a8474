"""The files of the i2b2 and n2c2 tasks: XML with TEXT and TAGS, or a .con file beside a text."""

import re
from collections.abc import Iterator
from typing import Any

from pal.annotation.records import Relation
from pal.errors import PalError
from pal.formats.readers import i2b2_concepts, offsets, xml_files
from pal.formats.readers.features import details_of
from pal.formats.readers.input_file import InputFile
from pal.formats.readers.relations import between
from pal.formats.readers.span_lists import type_name
from pal.formats.readers.versions import annotated
from pal.formats.sources import Source
from pal.formats.standoff.marks import Mark
from pal.formats.xml_parsing import Element, local

_NO_FEATURES = ("id", "start", "end", "spans", "text")
_BARE_AND = re.compile(rb"&(?!#?\w+;)")
_FRAGMENT = re.compile(r"(?<![-\d])(\d{1,12})~(\d{1,12})")  # as the tool MAE writes them


def recognises(file: InputFile) -> bool:
    if file.suffix in i2b2_concepts.SUFFIXES:
        return True
    names = xml_files.first_names(file)
    return names[1:2] == ["TEXT"] and names[2:3] in ([], ["TAGS"])


def read(file: InputFile) -> Iterator[Source]:
    is_standoff = file.suffix in i2b2_concepts.SUFFIXES
    text, marks, relations, fields = i2b2_concepts.read(file) if is_standoff else _from_xml(file)
    source = Source(
        file.name, "i2b2 document", file.path, text, fields=fields, folder=file.path.parent
    )
    yield annotated(file, source, marks, relations)


def _has_content(element: Element) -> bool:
    return bool(len(element) or element.attrib or (element.text or "").strip())


def _ends(values: dict[str, str]) -> dict[str, str]:
    """Return a link's two ids by their roles. MedTator's order varies, so they go by name."""
    roles = sorted(key.removesuffix("ID") for key in values if key.endswith("ID"))
    roles = [role for role in roles if role in ("from", "to") or f"{role}Text" in values]
    roles = roles[::-1] if [role.casefold() for role in roles] == ["object", "subject"] else roles
    return {role: values[f"{role}ID"] for role in roles} if len(roles) == 2 else {}


def _from_xml(file: InputFile) -> tuple[str, list[Mark], list[Relation], dict[str, Any]]:
    # The files of 2012 quote phrases such as H&P as they stand.
    start, tags, rest = file.stream.whole().rpartition(b"<TAGS>")
    root = xml_files.root_of(file, start + tags + (_BARE_AND.sub(b"&amp;", rest) if tags else rest))
    content = root.find("{*}TEXT")
    if content is None or len(content):
        raise PalError(f"{file.path} is not i2b2's XML, which has plain text in <TEXT>.")
    text, marks, relations, fields = content.text or "", [], list[Relation](), dict[str, Any]()
    for other in {local(child.tag) for child in root if _has_content(child)} - {"TEXT", "TAGS"}:
        file.tally.add("Not read: {}", "element", f"<{other}> in {file.path}")
    for tag in root.iterfind("{*}TAGS//*"):
        values, name = xml_files.attributes(tag), local(tag.tag)
        if "start" in values and values["start"] != "-1":
            fragments = [(xml_files.offset(file, tag, "start"), xml_files.offset(file, tag, "end"))]
        else:
            fragments = [(int(a), int(b)) for a, b in _FRAGMENT.findall(values.get("spans", ""))]
        ends = {} if fragments else _ends(values)
        unused = {*_NO_FEATURES, *(role + part for role in ends for part in ("ID", "Text"))}
        features = {key: value for key, value in values.items() if key not in unused}
        if not (fragments or ends):
            fields.setdefault("document_annotations", []).append({"tag": name} | features)
            continue
        # In MAE and MedTator, which write `spans`, a `type` is an attribute like any other.
        is_type = "spans" not in values or type_name(values.get("type", "")) in file.options.types
        type_ = (
            type_name(features.pop("TYPE", "") or (features.pop("type", "") if is_type else ""))
            or name
        )
        details = details_of(features.items())
        if fragments:
            where, id_ = xml_files.place(file, tag), values.get("id", "")
            quoted = values.get("text", "") if len(fragments) == 1 else ""
            marks.append(Mark(where, type_, tuple(fragments), quoted, id_, details))
        else:
            source, target = ends.values()
            relations.append(between(f"R{len(relations) + 1}", type_, source, target, details))
    # A parser drops each CR, which the offsets may have counted, and makes a quote's tab a space.
    for spelling in (text, text.replace("\n", "\r\n")):
        if offsets.fits(spaced := offsets.respaced(marks, spelling), spelling):
            return spelling, spaced, relations, fields
    return text, marks, relations, fields
