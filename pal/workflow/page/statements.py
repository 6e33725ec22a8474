"""Reading the marks of an answer back into an annotation."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise
from secrets import token_hex

from msgspec.structs import replace

from pal.annotation.facts import values_in
from pal.annotation.layers import ATTRIBUTE, CODES, NESTED, NOTES, of_mentions
from pal.annotation.moving import with_unchecked
from pal.annotation.records import Annotation, Details, Mention, Relation
from pal.annotation.schema import Schema
from pal.errors import PalError
from pal.workflow.page.marks import Mark, More, Tie, is_shown, ties_of

UNFIT = "The answer's mentions do not fit the sentence or the project's types."


def new_id() -> str:
    return f"#@{token_hex(8)}"


def stated(
    marks: Sequence[Mark],
    present: Annotation,
    schema: Schema,
    layers: Collection[str],
    is_whole: bool,
) -> Annotation:
    """Return what the marks say, and what the page could not show of the `present` annotation.

    It covers the `layers` that the page has offered, unless every mention is still open in one.
    Only a reading that `is_whole` shows that nothing is nested.
    """
    mentions = _mentions(marks, present, schema)
    covered = set(layers).intersection(schema.layers)
    for layer in covered - present.layers - {NESTED}:
        asked = [mention for mention in mentions if layer in schema.asked_of(mention.type)]
        if asked and all(layer in mention.unchecked for mention in asked):
            covered.remove(layer)
    shown = [mention for mention in present.mentions if is_shown(mention, schema)]
    if not (is_whole or NESTED in present.layers or _nest(mentions) or _nest(shown)):
        covered.discard(NESTED)
    if any(mention.details.notes for mention in (*mentions, *shown)):
        covered.add(NOTES)
    mentions = [
        replace(m, unchecked=of_mentions(covered.intersection(m.unchecked))) for m in mentions
    ]
    mentions += (
        with_unchecked(mention, covered - present.layers)
        for mention in present.mentions
        if not is_shown(mention, schema)
    )
    annotation = Annotation(tuple(mentions), (), frozenset(covered))
    relations = tuple(_relations(marks, present, schema, annotation.by_id()))
    return replace(annotation, relations=relations).less_loose_ends(present)


def _nest(mentions: Sequence[Mention]) -> bool:
    runs = sorted(run for mention in mentions for run in mention.runs)
    return len(runs) > len(mentions) or any(b[0] < a[1] for a, b in pairwise(runs))


def _mentions(marks: Sequence[Mark], present: Annotation, schema: Schema) -> list[Mention]:
    known = {mention.id: mention for mention in present.mentions if mention.id}
    mentions: dict[object, Mention] = {}
    for number, (start, end, type_, given) in enumerate(marks):
        more = given or More()
        if first := mentions.get(more.part_of):
            mentions[more.part_of] = replace(first, fragments=(*first.fragments, (start, end)))
            continue
        old = known.get(id_ := more.id or more.part_of)
        details = _details(more, old.details if old else Details(), schema)
        id_ = id_ or (new_id() if details else "")
        if id_ in mentions or len(id_) > 200:
            raise PalError(UNFIT)
        mentions[id_ or number] = Mention(
            type_,
            ((start, end),),
            id_,
            details,
            unchecked=tuple(layer for layer in more.open if layer != CODES or not more.codes),
            aliases=old.aliases if old else (),
            is_rest=bool(old and old.is_rest),
        )
    # A mention that has not moved keeps its fragments as its file wrote them.
    return [
        replace(m, fragments=old.fragments, blanks=old.blanks)
        if (old := known.get(m.id)) and old.runs == m.runs
        else m
        for m in mentions.values()
    ]


def _details(more: More, old: Details, schema: Schema) -> Details:
    """Return a mark's details. Unchanged values stay as their file wrote them, like "false"."""
    before = dict(values_in(old))
    allowed = {attribute.name: attribute.values or (True,) for attribute in schema.attributes}
    changed = {n: v for n, v in more.values.items() if before.get(ATTRIBUTE + n) != v}
    if any(value not in allowed.get(name, ()) for name, value in changed.items()):
        raise PalError("The answer has a value that the project's settings do not list.")
    kept = (p for p in old.attributes if before.get(ATTRIBUTE + p[0]) == more.values.get(p[0]))
    return Details((*kept, *changed.items()), more.codes, more.notes)


def _relations(
    marks: Sequence[Mark],
    present: Annotation,
    schema: Schema,
    here: Mapping[str, Mention | Relation],
) -> Iterator[Relation]:
    shown = ties_of(present, schema)
    known = {_statement(holder, tie): relation for relation, (holder, tie) in shown.items()}
    roles = {type_.name: type_.roles for type_ in schema.relations}
    wanted = {
        _statement(
            more.id, replace(tie, other=here[tie.other].id) if tie.other in here else tie
        ): None
        for more in filter(None, (mark.more for mark in marks))
        for tie in more.ties
        if more.id and (tie.far or tie.other in here)
    }
    for type_, *ends in wanted:
        if old := known.get((type_, *ends)):
            yield old
        elif type_ in roles and ends[0] != ends[1]:
            yield Relation(new_id(), type_, tuple(zip(roles[type_], ends, strict=True)))
        else:
            raise PalError("The answer has a relation that the project's settings do not list.")
    yield from (relation for relation in present.relations if relation not in shown)


def _statement(holder: str, tie: Tie) -> tuple[str, ...]:
    """Return a relation's type, its first end and its second."""
    return (tie.type, tie.other, holder) if tie.backward else (tie.type, holder, tie.other)
