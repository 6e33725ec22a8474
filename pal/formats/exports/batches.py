"""Writing a batch for a tool: a sentence on each line for BRAT, and in each task for the others.

Label Studio and doccano have no spans with gaps, so each fragment is a span there, and the first
stands for the mention.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

from msgspec import structs

from pal.annotation.facts import values_in
from pal.annotation.layers import ATTRIBUTE, CODES, short_name
from pal.annotation.records import Annotation, Mention, Relation
from pal.annotation.schema import Schema
from pal.formats.exports.brat_ann import Ann
from pal.formats.exports.mentions import on_text
from pal.formats.standoff import label_studio, tasks
from pal.formats.standoff.batch_signs import signed_ann
from pal.formats.standoff.brat import lay_out
from pal.formats.standoff.brat_config import Scheme
from pal.formats.standoff.marks import Mark
from pal.formats.typed_codes import as_typed, listing
from pal.text.placed import Placed, as_line
from pal.text.sentences import Tokens

Line = tuple[str, list[Mark], list[Relation]]


def line_of(tokens: Tokens, annotation: Annotation, schema: Schema) -> Line:
    text = as_line(tokens)
    return text, *shown_on(text, [annotation], [Placed.in_line(tokens)], schema)


def _lines(batch: tasks.Outgoing) -> Iterator[Line]:
    for sentence, annotation in zip(batch.sentences, batch.shown, strict=True):
        yield line_of(sentence.tokens, annotation, batch.schema)


def write_label_studio(batch: tasks.Outgoing) -> dict[str, str]:
    rows, link = [], {"to_name": label_studio.TEXT, "type": "choices"}
    witnesses = [
        {"id": name, "from_name": name, **link, "value": {"choices": [layer]}}
        for name, layer in label_studio.witnesses(batch.usage, batch.schema).items()
    ]
    for line in _lines(batch):
        results = list(_results(*line))
        predictions = [{"model_version": "PAL", "result": results + witnesses}] if results else []
        data = {label_studio.TEXT: line[0], tasks.BATCH_FIELD: batch.stamp}
        rows.append({"data": data, "predictions": predictions})
    content = json.dumps(rows, ensure_ascii=False, indent=1) + "\n"
    return {f"label_studio_tolabel_{batch.stamp}.json": content}


def _results(text: str, marks: list[Mark], relations: list[Relation]) -> Iterator[dict[str, Any]]:
    regions: dict[str, str] = {}
    for number, mark in enumerate(marks):
        for part, (start, end) in enumerate(sorted(mark.fragments)):
            id_ = f"pal{start}_{number}"
            regions.setdefault(mark.id, id_)
            place = {"start": start, "end": end, "text": text[start:end]}
            answers = [(label_studio.LABELS, "labels", {"labels": [mark.type]})]
            for control, kind, value in [*answers, *(() if part else _answers(mark))]:
                link = {"from_name": control, "to_name": label_studio.TEXT, "type": kind}
                yield {"id": id_, **link, "value": place | value}
    arrows: dict[tuple[str, ...], list[str]] = defaultdict(list)  # a pair can have only one
    for relation in relations:
        arrows[tuple(regions[end] for end in relation.ends)].append(relation.type)
    for (source, target), labels in arrows.items():
        ends = {"from_id": source, "to_id": target}
        yield {**ends, "type": "relation", "direction": "right", "labels": labels}


def _answers(mark: Mark) -> Iterator[tuple[str, str, dict[str, list[str]]]]:
    """Yield each control that has something for a region, with its kind and what it has."""
    for layer, value in values_in(mark.details):
        if layer.startswith(ATTRIBUTE):
            choice = label_studio.TRUE if value is True else str(value)
            yield label_studio.control_of(short_name(layer)), "choices", {"choices": [choice]}
    if mark.has_typed_codes:
        yield label_studio.CODE, "textarea", {"text": [as_typed(mark)]}
        if lines := listing(mark):
            yield label_studio.CANDIDATES, "textarea", {"text": lines}


def write_doccano(batch: tasks.Outgoing) -> dict[str, str]:
    """Write a batch for doccano, and if there are relations, also in the form that has them."""
    plain, related = list[dict[str, Any]](), list[dict[str, Any]]()
    for text, marks, relations in _lines(batch):
        units = list(accumulate((1 + (character > "\uffff") for character in text), initial=0))
        # Of spans that start together, a project that allows no overlap keeps the first.
        spans = sorted(
            ((units[a], units[b], mark) for mark in marks for a, b in mark.fragments),
            key=lambda span: (span[0], -span[1]),
        )
        ids = {mark.id: number for number, (*_, mark) in reversed(list(enumerate(spans)))}
        entities = [
            {"id": number, "label": mark.type, "start_offset": start, "end_offset": end}
            for number, (start, end, mark) in enumerate(spans)
        ]
        arrows = [
            {"id": number, "from_id": ids[r.ends[0]], "to_id": ids[r.ends[1]], "type": r.type}
            for number, r in enumerate(relations)
        ]
        stamp = {tasks.BATCH_FIELD: batch.stamp}
        plain.append({"text": text, "label": [[a, b, mark.type] for a, b, mark in spans], **stamp})
        stamp |= {tasks.RELATIONS_FIELD: "yes"}
        related.append({"text": text, "entities": entities, "relations": arrows, **stamp})
    files = {"": plain, "_relations": related} if batch.usage.roles else {"": plain}
    return {
        f"doccano{form}_tolabel_{batch.stamp}.jsonl": tasks.write_json_lines(rows)
        for form, rows in files.items()
    }


def write_brat(batch: tasks.Outgoing) -> dict[str, str]:
    text, placed = lay_out(batch.sentences)
    ann = Ann(text, Scheme(batch.types).declare(batch.usage, batch.schema))
    ann.add_mentions(*shown_on(text, batch.shown, placed, batch.schema))
    name = f"brat_tolabel_{batch.stamp}"
    return {f"{name}.ann": signed_ann("".join(ann.lines)), f"{name}.txt": text}


def shown_on(
    text: str, annotations: Sequence[Annotation], placed: Sequence[Placed], schema: Schema
) -> tuple[list[Mark], list[Relation]]:
    """Return guesses as plain marks, but for their candidates. Codes are for typing, if learnt."""
    sentences = [
        (structs.replace(said, mentions=tuple(_asked(m, said) for m in said.mentions)), place, None)
        for said, place in zip(annotations, placed, strict=True)
    ]
    marks, relations = on_text(text, sentences)
    coded = schema.coded_types
    return [
        replace(mark, confidence=None, has_typed_codes=True)
        if mark.type in coded
        else replace(mark, confidence=None, guess=None, unchecked=())
        for mark in marks
    ], [structs.replace(relation, confidence=None) for relation in relations]


def _asked(mention: Mention, annotation: Annotation) -> Mention:
    """Return a mention as unchecked only for codes, and only if nobody has answered for them."""
    guessed = dict(mention.guess.layers if mention.guess else ())
    is_answered = CODES in guessed or CODES in annotation.layers.difference(mention.unchecked)
    return structs.replace(mention, unchecked=() if is_answered else (CODES,))
