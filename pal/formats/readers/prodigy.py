"""Prodigy's `db-out`: a JSON line for each task, with the answer that it was given."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from msgspec import structs

from pal.annotation.records import Relation
from pal.formats.readers import offsets, rows
from pal.formats.readers.input_file import InputFile
from pal.formats.readers.relations import between, connected
from pal.formats.readers.span_lists import marks_of, type_name, unpacked
from pal.formats.sources import Source
from pal.formats.standoff.marks import Mark
from pal.formats.standoff.tasks import expecting
from pal.formats.tables.lines import Row

_KIND = "Prodigy task"
_ANSWERS = ("accept", "reject", "ignore")
_OWN = ("spans", "relations", "tokens", "answer", "_input_hash", "_task_hash", "_view_id")
# In these views a person marks every span. In the others, they say yes or no to a suggestion.
_MANUAL_VIEWS = ("ner_manual", "spans_manual", "pos_manual", "relations", "review", "blocks")


def recognises(file: InputFile) -> bool:
    return any(
        row.values.get("answer") in _ANSWERS and row.values.keys() & {"spans", "_task_hash"}
        for row in file.sample
    )


def read(file: InputFile) -> Iterator[Source]:
    key = rows.text_key(file)
    for row in file.table.rows():
        source = rows.source_of(file, row, _KIND, key, _OWN)
        if source.text and not file.options.ignore_labels and _is_complete(file, row, source.name):
            with expecting(row.where, "Prodigy's export"):
                source = _annotated(file, row, source, source.text)
        yield source


def _is_complete(file: InputFile, row: Row, name: str) -> bool:
    """Whether the task's spans are all that its text has."""
    values = row.values
    if values.get("answer", "accept" if file.options.suggestions else None) != "accept":
        file.tally.add("Taken as not yet annotated, for not being accepted, {}", "task", name)
        return False
    view = values.get("_view_id")
    is_manual = view in _MANUAL_VIEWS if view else "spans" in values or "tokens" in values
    if (values.get("_is_binary") or not is_manual) and not file.options.empty_is_checked:
        heading = "Taken as not yet annotated, for being only a yes to a suggestion, {}"
        file.tally.add(heading, "task", name, "Add --checked if their spans are complete.")
        return False
    return True


def _annotated(file: InputFile, row: Row, source: Source, text: str) -> Source:
    spans = unpacked(row.values.get("spans")) or []
    marks = marks_of(file, row.where, [s for s in spans if s.get("answer", "accept") == "accept"])
    if marks and _has_moved(unpacked(row.values.get("tokens")) or [], text):
        heading = "The tokens are not at their offsets in the text, so check the spans of {}"
        file.tally.add(heading, "task", source.name)
    relations = []
    if listed := unpacked(row.values.get("relations")):
        marks = [replace(mark, id=f"T{number}") for number, mark in enumerate(marks, 1)]
        relations = _relations(listed, marks)
    marks = offsets.verified(file, marks, text, file.options.offsets or offsets.CODE_POINTS)
    joined = connected(file, row.where, marks, relations)
    # A relation can also join bare tokens, which are not spans. Then all stay, as a field.
    fields = source.fields | ({"relations": listed} if len(joined) < len(relations) else {})
    return structs.replace(source, marks=marks, relations=joined, checked=True, fields=fields)


def _has_moved(tokens: list[Any], text: str) -> bool:
    """Whether the text seems to have been edited. A transformer's word pieces can differ too."""
    return any(
        text[token["start"] : token["end"]].casefold()
        != token["text"].removeprefix("##").casefold()
        for token in tokens
        if token["start"] != token["end"]
    )


def _relations(listed: list[Any], marks: list[Mark]) -> list[Relation]:
    ids = {(mark.fragments[0], mark.type): mark.id for mark in marks}

    def id_of(span: Any) -> str:
        type_ = type_name(span.get("label") or "")
        return ids.get(((span.get("start"), span.get("end")), type_), "")

    return [
        between(
            f"R{number}",
            rows.as_name(entry.get("label")),
            id_of(entry.get("head_span") or {}),
            id_of(entry.get("child_span") or {}),
        )
        for number, entry in enumerate(listed, 1)
    ]
