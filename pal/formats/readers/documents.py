"""PAL's own `documents` export: a JSON line for each document, with offsets in code points."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from itertools import filterfalse, pairwise
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from pal.annotation.layers import NESTED, RELATION, still_unchecked
from pal.annotation.records import Details, Link, Relation, without_loose_ends
from pal.annotation.restricting import details_in
from pal.errors import PalError
from pal.formats.readers import offsets, rows
from pal.formats.readers.input_file import InputFile
from pal.formats.readers.relations import connected
from pal.formats.readers.span_lists import type_name
from pal.formats.readers.stretches import Stretches
from pal.formats.sources import Source
from pal.formats.standoff.marks import Mark
from pal.formats.tables.lines import Row
from pal.text.placed import Extent

_Named = tuple[int, int, tuple[str, ...]]  # a stretch, with types or layers


class _Described(msgspec.Struct, kw_only=True):
    type: str
    id: str = ""
    attributes: dict[str, str | bool] = {}
    links: list[dict[str, str]] = []
    notes: tuple[str, ...] = ()

    def details(self) -> Details:
        links = [Link(*(link.get(k, "") for k in ("source", "id", "name"))) for link in self.links]
        return Details(tuple(self.attributes.items()), tuple(links), self.notes)


class _Span(_Described, kw_only=True):
    fragments: tuple[Extent, ...] = ()
    unchecked_layers: tuple[str, ...] = ()
    predicted: bool = False
    confidences: dict[str, float] = {}  # of the layers in which a model has answered

    def checked_details(self) -> Details:
        details = self.details()
        return details_in(details, lambda layer: layer not in self.confidences)


class _Relation(_Described, kw_only=True):
    arguments: tuple[tuple[str, str], ...] = ()
    kind: Literal["relation", "event", "equivalence"] = "relation"
    confidence: float | None = None


class _Document(msgspec.Struct):
    label: list[tuple[int, int, str]] = []
    spans: list[_Span] = []
    relations: list[_Relation] = []
    split: str = ""
    checked: list[Extent] | None = None
    predicted: list[Extent] = []
    test: list[Extent] = []
    held_out: list[Extent] = []
    unchecked_types: list[_Named] = []
    layers: frozenset[str] = frozenset()
    unchecked_layers: list[_Named] = []
    predicted_layers: list[_Named] = []


_OWN = (*_Document.__struct_fields__, "confidences", "repeated")
_SUFFIXED = re.compile(f"(id|text|group|{'|'.join(_OWN)})(?:_field)+")


def recognises(file: InputFile) -> bool:
    """Whether this is PAL's export. If a script dropped keys, spans with `fragments` show it."""
    first = file.sample[0].values if file.sample else {}
    lists = (spans for row in file.sample if isinstance(spans := row.values.get("spans"), list))
    has_spans = any(isinstance(s, dict) and "fragments" in s for spans in lists for s in spans)
    is_whole = "split" in first and isinstance(first.get("checked"), list)
    return "label" in first and (is_whole or has_spans)


def read(file: InputFile) -> Iterator[Source]:
    for row in file.table.rows():
        group, fields = _group_and_fields(row.values)
        plain = {"id": row.values.get("id"), "text": rows.text_of(file, row, "text")}
        # --group and --id name a field as it was before the export.
        wanted = (file.options.group, file.options.id_column)
        named = {key: value for key, value in fields.items() if key in wanted}
        seen = row._replace(values={"group": group} | named | plain)
        source = rows.source_of(file, seen, "exported document", "text")
        source = replace(source, group=source.group or group, fields=fields)
        if source.text and not file.options.ignore_labels:
            source = _annotated(file, row, source, source.text)
        yield source


def _group_and_fields(values: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Return the group, and the fields under the names that they had before the export.

    Of several with suffixes, the longest had none.
    """
    fields = {key: value for key, value in values.items() if key not in ("id", "text", *_OWN)}
    if "layers" in values and "unchecked_layers" not in values:  # they come together
        fields["layers"] = values["layers"]
    group = rows.as_name(fields.get("group"))
    others = [rows.as_name(value) for key, value in fields.items() if key != "group"]
    if group and (group in others or "group_field" in fields):
        del fields["group"]  # the export added it
    matches = filter(None, map(_SUFFIXED.fullmatch, sorted(fields, key=len)))
    longest = {match[1]: match[0] for match in matches if match[1] not in fields}
    names = {key: name for name, key in longest.items()}
    return group, {names.get(key, key): value for key, value in fields.items()}


def _annotated(file: InputFile, row: Row, source: Source, text: str) -> Source:
    try:
        given = {key: value for key, value in row.values.items() if value is not None}
        given |= {} if "unchecked_layers" in given else {"layers": []}
        document = msgspec.convert(given, _Document, strict=False)
    except msgspec.ValidationError as error:
        raise PalError(f"{row.where} is not in the form of PAL's export: {error}.") from None
    has_guesses = document.predicted or document.predicted_layers
    if has_guesses and file.takes_guesses("document", source.name):
        _take_guesses(document)
    guessed = _leave_guesses(document, file)
    unknown = [((start, end), types) for start, end, types in document.unchecked_types]
    unknown_layers = [((start, end), layers) for start, end, layers in document.unchecked_layers]
    for start, end in (
        *(document.checked or ()),
        *document.predicted,
        *document.test,
        *document.held_out,
        *(extent for extent, _ in (*unknown, *unknown_layers)),
    ):
        if not 0 <= start <= end <= len(text):
            raise PalError(f"{row.where}: the stretch {start} to {end} is not inside the text.")
    marks = offsets.verified(file, _marks(document, row.where), text, offsets.CODE_POINTS)
    relations = [
        Relation(relation.id, relation.type, relation.arguments, relation.kind, relation.details())
        for relation in document.relations
    ]
    if document.checked is None:
        checked = file.is_checked(bool(marks), "row", source.name)
        unchecked = document.predicted
    else:
        checked = bool(document.checked)
        read = Stretches(document.checked)
        # Its predictions are left out, so a stretch that is said to be both is not gold.
        unchecked = sorted([*read.gaps(text), *filter(read.touch, document.predicted)])
    # A test document in which no test sentence is checked yet can only have been held out whole.
    is_held = document.split == "test" and not document.test
    return replace(
        source,
        marks=marks,
        relations=connected(file, row.where, marks, list(without_loose_ends(relations, guessed))),
        checked=checked,
        unchecked=unchecked if checked else [],
        test=document.test,
        held_out=sorted(document.held_out + unchecked) if is_held else document.held_out,
        unknown=unknown,
        unknown_layers=unknown_layers,
        layers=document.layers,
        exported_at="" if "confidences" in row.values else None,
    )


def _take_guesses(document: _Document) -> None:
    """Make the document say that a person has checked all that a model has said."""
    if document.checked is not None:
        document.checked += document.predicted
    document.predicted = []
    filled = sorted(document.predicted_layers)
    edges = [edge for start, end, _ in filled for edge in (start, end)]

    def filled_at(offset: int) -> tuple[str, ...]:
        number, is_inside = divmod(bisect_right(edges, offset), 2)
        return filled[number][2] if is_inside else ()

    document.unchecked_layers = [
        (a, b, left)
        for start, end, layers in document.unchecked_layers
        for a, b in pairwise(
            [start, *edges[bisect_right(edges, start) : bisect_left(edges, end)], end]
        )
        if (left := tuple(layer for layer in layers if layer not in filled_at(a)))
    ]
    for span in document.spans:
        known = {*span.confidences, *filled_at(min(span.fragments, default=(0, 0))[0])}
        span.unchecked_layers = tuple(set(span.unchecked_layers) - known)
        span.predicted, span.confidences = False, {}
    for relation in document.relations:
        relation.confidence = None


def _leave_guesses(document: _Document, file: InputFile) -> set[str]:
    """Take a model's spans, values and relations out of the document, and return their ids."""
    predicted, spans, gone = Stretches(document.predicted), [], set[str]()
    labels = Counter(document.label)
    for span in document.spans:
        is_unread = any(map(predicted.touch, span.fragments))
        if span.predicted and (is_unread or not file.is_vouched_for(NESTED)):
            gone.add(span.id)
            labels.subtract((*fragment, span.type) for fragment in span.fragments)
            continue
        span.confidences = {k: v for k, v in span.confidences.items() if not file.is_vouched_for(k)}
        if span.predicted:
            span.unchecked_layers += tuple(filterfalse(file.is_vouched_for, document.layers))
        spans.append(span)
    relations = []
    for relation in document.relations:
        if relation.confidence is None or file.is_vouched_for(RELATION + relation.type):
            relations.append(relation)
        else:
            gone.add(relation.id)
    document.label = list(labels.elements()) if gone else document.label
    document.spans, document.relations = spans, relations
    return gone - {""}


def _marks(document: _Document, where: str) -> list[Mark]:
    """Return the spans, and the chunks that are neither a fragment of one nor a prediction."""
    marks = [
        Mark(
            where,
            type_name(span.type),
            span.fragments,
            "",
            span.id,
            details := span.checked_details(),
            still_unchecked(span.unchecked_layers, details),
        )
        for span in document.spans
    ]
    repeats = Counter((extent, mark.type) for mark in marks for extent in mark.fragments)
    predicted = Stretches(document.predicted)
    for start, end, name in document.label:
        if not (type_ := type_name(name)):
            raise PalError(f"{where}: a span has no type.")
        if repeats[(start, end), type_]:
            repeats[(start, end), type_] -= 1
        elif not predicted.touch((start, end)):
            marks.append(Mark(where, type_, ((start, end),), ""))
    return sorted(marks, key=lambda mark: min(mark.fragments, default=(0, 0))[0])
