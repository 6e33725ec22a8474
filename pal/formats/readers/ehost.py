"""eHOST's Knowtator XML, in the folder saved, for the texts in the folder corpus beside that."""

import os
from collections.abc import Iterator

from pal.annotation.records import Relation
from pal.errors import PalError
from pal.formats.readers import offsets, xml_files
from pal.formats.readers.companions import EHOST_SUFFIX, folder_beside
from pal.formats.readers.features import details_of
from pal.formats.readers.input_file import InputFile
from pal.formats.readers.relations import between
from pal.formats.readers.span_lists import type_name
from pal.formats.readers.versions import annotated, by_author, each_or_last
from pal.formats.sources import Source
from pal.formats.standoff.marks import Mark
from pal.formats.xml_parsing import Element


def recognises(file: InputFile) -> bool:
    names = xml_files.first_names(file)
    is_named = file.path.name.endswith(EHOST_SUFFIX)
    return names[:1] == ["annotations"] and (is_named or "mention" in names[:4])


def read(file: InputFile) -> Iterator[Source]:
    root = xml_files.root_of(file)
    stated = root.get("textSource", "").replace("\\", "/").rpartition("/")[2]
    stem = file.path.name.removesuffix(EHOST_SUFFIX)
    names = [stated] if stem == file.path.name else [stem, stated]
    folders = folder_beside(file.path, "corpus"), file.path.parent
    paths = (folder / name for name in names for folder in folders)
    if not (path := next(filter(os.path.isfile, paths), None)):
        raise PalError(f"{file.path} has no text {names[0]!r} beside it, or in ../corpus.")
    text = InputFile(path, file.name, file.options, file.tally).text()
    marks, relations, authors = _annotations(file, root)
    if root.find("adjudicating") is not None and not file.options.ignore_labels:
        remedy = "eHOST saves its outcome in the folder adjudication, which PAL reads if named."
        file.tally.add("Not read: the adjudication in {}", "file", str(file.path), remedy)
    # Each annotator has a copy of the project, so the folders are no part of a document's name.
    name = file.name.rpartition("/")[2].removesuffix(".knowtator").removesuffix(path.suffix)
    source = Source(name, "eHOST document", file.path, text, folder=file.path.parent)
    source = annotated(file, source, offsets.respaced(marks, text), relations, offsets.UTF16)
    yield from each_or_last(file, by_author(file, source, authors))


def _annotations(
    file: InputFile, root: Element
) -> tuple[list[Mark], list[Relation], dict[str, str]]:
    """Return the marks, the relations, and who made each mark."""
    classes = {element.get("id"): element for element in root.iterchildren("classMention")}
    slots = {e.get("id"): e for e in root if e.tag.endswith("SlotMention")}
    marks, relations, authors = [], list[Relation](), {}
    for annotation in root.iterchildren("annotation"):
        where, id_ = xml_files.place(file, annotation), _id_in(annotation, "mention")
        described = classes.get(id_)
        fragments = sorted(
            (xml_files.offset(file, span, "start"), xml_files.offset(file, span, "end"))
            for span in annotation.iterchildren("span")
        )
        type_ = "" if described is None else type_name(_id_in(described, "mentionClass"))
        if described is None or not (type_ and fragments):
            file.options.findings.conflict(
                f"{where}: an annotation has no span or class", "left out"
            )
            continue
        values = [("comment", annotation.findtext("annotationComment"))]
        for slot in (slots.get(has.get("id")) for has in described.iterchildren("hasSlotMention")):
            for value in () if slot is None else (e for e in slot if e.tag.endswith("Value")):
                name = _id_in(slot, "mentionSlot")
                if value.tag == "complexSlotMentionValue":
                    relations.append(_relation(len(relations) + 1, name, id_, value))
                else:
                    values.append((name, value.get("value")))
        quoted = annotation.findtext("spannedText", "") if len(fragments) == 1 else ""
        marks.append(Mark(where, type_, tuple(fragments), quoted, id_, details_of(values)))
        authors[id_] = annotation.findtext("annotator", "").strip()
    return marks, relations, authors


def _id_in(element: Element, name: str) -> str:
    return next((child.get("id", "") for child in element.iterchildren(name)), "")


def _relation(number: int, type_: str, source: str, value: Element) -> Relation:
    attributes = value.getparent().iterchildren("attribute")
    details = details_of((attribute.get("id", ""), attribute.text) for attribute in attributes)
    return between(f"R{number}", type_, source, value.get("value", ""), details)
