"""Writing a corpus as a JSON line for each document, with offsets in code points."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Any

from pal.annotation.records import Relation
from pal.formats.exports.json_fields import free_ids, mention_fields, relation_fields, rounded
from pal.formats.exports.names import free_column
from pal.formats.exports.texts import Chunk, Entry, Files, Target, Text, whole
from pal.formats.readers.stretches import Stretches
from pal.formats.standoff import tasks
from pal.formats.standoff.marks import Mark
from pal.text.placed import Placed

_BLANK = re.compile("[\\s\ufeff\u200b]*")


def write_documents(texts: Iterable[Text], target: Target) -> Files:
    for text in texts:
        yield target.output, tasks.write_json_lines([document_row(text, target)])


def document_row(text: Text, target: Target) -> dict[str, Any]:
    return _with_fields(_row(text, target), text)


def _row(text: Text, target: Target) -> dict[str, Any]:
    content, pairs = text.laid_out()
    chunks, relations = list(text.chunks(pairs)), text.relations
    fragments = [(*fragment, mark.type) for mark in text.mentions for fragment in mark.fragments]

    def where(test: Callable[[Entry], bool]) -> list[list[Any]]:
        return [stretch[:2] for stretch in _stretches(content, pairs, test)]

    predicted = where(lambda entry: entry.standing == "predicted")
    guessed = Stretches((start, end) for start, end in predicted)
    guesses = [
        Chunk(*fragment, mark.type, mark.confidence)
        for mark in text.mentions
        if mark.confidence is not None
        for fragment in mark.fragments
    ]
    row = {
        "id": text.name,
        "text": content,
        "label": sorted([*(chunk[:3] for chunk in chunks), *fragments]),
        "spans": list(_spans(text.mentions, relations, guessed)),
        "relations": list(map(relation_fields, relations)),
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
            [start, end, rounded(confidence)]
            for start, end, _, confidence in (
                sorted([*chunks, *guesses], key=itemgetter(0, 1)) if guesses else chunks
            )
            if confidence is not None
        ],
    }
    if target.layers:
        row["layers"] = list(target.layers)
        row["unchecked_layers"] = _stretches(content, pairs, target.unknown_layers)
        row["predicted_layers"] = _stretches(content, pairs, lambda entry: sorted(entry.guessed))
    return row


def _spans(
    marks: Sequence[Mark], relations: Sequence[Relation], predicted: Stretches
) -> Iterator[dict[str, Any]]:
    """Yield the mentions of which `label` cannot say everything, such as who made them.

    One with no id of its own is given one.
    """
    named = {id_ for relation in relations for _, id_ in relation.arguments}
    free = free_ids([*marks, *relations])
    given = {""}
    for mark in marks:
        id_, fragments, is_guess = mark.id, mark.fragments, mark.confidence is not None
        span = mention_fields(mark)
        if span or len(fragments) > 1 or id_ in named or is_guess != predicted.touch(fragments[0]):
            given.add(id_ := next(free) if id_ in given else id_)
            span = {"id": id_, "type": mark.type, "fragments": sorted(fragments), **span}
            if mark.confidence is not None:
                span |= {"predicted": True, "confidence": rounded(mark.confidence)}
            yield span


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
    """Add the document's group and fields to the row. A field gives way to PAL's own names."""
    if text.group and str(text.fields.get("group", "")).strip() != text.group:
        row["group"] = text.group
    for name, value in text.fields.items():
        row[free_column(name, "_field", row, text.fields)] = value
    return row
