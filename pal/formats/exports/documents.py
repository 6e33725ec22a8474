"""Writing a corpus as a JSON line for each document, with offsets in code points."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from typing import Any

from pal.formats.exports.texts import Entry, Files, Target, Text, whole
from pal.formats.readers.stretches import Stretches
from pal.formats.standoff import tasks
from pal.formats.standoff.marks import Mark
from pal.text.details import Details, Relation
from pal.text.placed import Placed

_CLASH_SUFFIX = "_field"  # for a document's field that has the name of one of PAL's
_BLANK = re.compile("[\\s\ufeff\u200b]*")


def write_documents(texts: Iterable[Text], target: Target) -> Files:
    for text in texts:
        yield target.output, tasks.write_json_lines([_with_fields(_row(text), text)])


def _row(text: Text) -> dict[str, Any]:
    content, pairs = text.laid_out()
    chunks, relations = list(text.chunks(pairs)), text.whole_relations()
    fragments = [(*fragment, mark.type) for mark in text.extras for fragment in mark.fragments]

    def where(test: Callable[[Entry], bool]) -> list[list[Any]]:
        return [stretch[:2] for stretch in _stretches(content, pairs, test)]

    predicted = where(lambda entry: entry.standing == "predicted")
    guessed = Stretches((start, end) for start, end in predicted)
    return {
        "id": text.name,
        "text": content,
        "label": sorted([*(chunk[:3] for chunk in chunks), *fragments]),
        "spans": list(_spans(text.extras, relations, guessed)),
        "relations": [
            {"id": r.id, "type": r.type, "kind": r.kind, "arguments": r.arguments}
            | _details(r.details)
            for r in relations
        ],
        "split": text.split,
        "checked": where(lambda entry: entry.by_person),
        "predicted": predicted,
        "repeated": where(lambda entry: entry.is_repeat),
        "test": where(lambda entry: entry.standing == "test"),
        "held_out": where(lambda entry: entry.standing == "held_out"),
        "unchecked_types": _stretches(
            content, pairs, lambda entry: entry.by_person and sorted(entry.sentence.unknown)
        ),
        "confidences": [
            [start, end, round(confidence, 4)]
            for start, end, _, confidence in chunks
            if confidence is not None
        ],
    }


def _spans(
    extras: Sequence[Mark], relations: Sequence[Relation], predicted: Stretches
) -> Iterator[dict[str, Any]]:
    """The extras of which `label` cannot say everything, such as that no model made them.

    One with no id of its own is given one.
    """
    named = {id_ for relation in relations for _, id_ in relation.arguments}
    taken = {mark.id for mark in extras} | {relation.id for relation in relations}
    free = (id_ for number in count(1) if (id_ := f"T{number}") not in taken)
    given = {""}
    for mark in extras:
        is_plain = len(mark.fragments) == 1 and not predicted.touch(mark.fragments[0])
        if not is_plain or mark.details or mark.id in named:
            given.add(id_ := next(free) if mark.id in given else mark.id)
            span = {"id": id_, "type": mark.type, "fragments": sorted(mark.fragments)}
            yield span | _details(mark.details)


def _details(details: Details) -> dict[str, Any]:
    fields = {
        "attributes": dict(details.attributes),
        "links": [{"source": own.source, "id": own.id, "name": own.name} for own in details.links],
        "notes": details.notes,
    }
    return {name: value for name, value in fields.items() if value}


def _stretches(
    content: str, pairs: list[tuple[Entry, Placed]], value_of: Callable[[Entry], object]
) -> list[list[Any]]:
    """Start, end and value of each run of sentences that have the same true value.

    Text between two entries is not known to have that value, so it ends a run.
    """
    stretches: list[list[Any]] = []
    before = None
    for entry, placed in pairs:
        start, end = whole(placed)
        value = value_of(entry)
        if value and value == before and _BLANK.fullmatch(content, stretches[-1][1], start):
            stretches[-1][1] = end
        elif value:
            stretches.append([start, end, value])
        before = value
    return stretches


def _with_fields(row: dict[str, Any], text: Text) -> dict[str, Any]:
    """The row with the document's group and fields. A field gives way to PAL's own names."""
    if text.group and str(text.fields.get("group", "")).strip() != text.group:
        row["group"] = text.group
    for name, value in text.fields.items():
        key = name
        while key in row or (key != name and key in text.fields):
            key += _CLASH_SUFFIX
        row[key] = value
    return row
