"""Giving a task from Label Studio or doccano back what those tools have no place for."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from msgspec import structs

from pal.annotation.records import Relation
from pal.annotation.schema import USUAL_ROLES, Schema
from pal.formats.exports.batches import line_of
from pal.formats.readers.relations import UNNAMED
from pal.formats.sources import Source
from pal.formats.standoff.marks import Mark
from pal.project.events import Offer
from pal.project.view import CorpusView
from pal.text.placed import Extent


def allows_overlap(tasks: Sequence[Source]) -> bool:
    """Whether anything shows that the tool was set up for spans inside others."""
    extents = (sorted(e for mark in task.marks for e in mark.fragments) for task in tasks)
    return "Label Studio" in tasks[0].kind or any(
        start < end for ordered in extents for (_, end), (start, _) in pairwise(ordered)
    )


def restored(task: Source, offer: Offer, view: CorpusView, has_overlap: bool) -> Source:
    """Return it with mentions that have gaps in one piece, and relations' roles and details."""
    text, marks, relations = "", list[Mark](), list[Relation]()
    if offer.shown:
        text, marks, relations = line_of(offer.tokens, offer.shown, Schema())
    if text == task.text:
        task = _with_gaps(task, marks) if has_overlap else _with_chunks(task, marks)
    sent = {_statement(relation, marks): relation for relation in relations}
    return (
        structs.replace(task, relations=list(_as_sent(task, sent, view)))
        if task.relations
        else task
    )


def _with_gaps(task: Source, sent: Sequence[Mark]) -> Source:
    marks, ids = list(task.marks), dict[str, str]()
    for whole in (mark for mark in sent if len(mark.fragments) > 1):
        parts = {m.fragments: m for m in marks if m.type == whole.type and len(m.fragments) == 1}
        if len(same := [parts[e,] for e in sorted(whole.fragments) if (e,) in parts]) > 1:
            joined = same[0]
            for part in same[1:]:
                marks.remove(part)
                ids[part.id], details = joined.id, part.details.plus(joined.details)
                joined = replace(
                    joined, fragments=joined.fragments + part.fragments, details=details
                )
            marks[marks.index(same[0])] = joined
    relations = [
        structs.replace(r, arguments=tuple((role, ids.get(to, to)) for role, to in r.arguments))
        for r in task.relations
    ]
    return structs.replace(task, marks=marks, relations=relations)


def _with_chunks(task: Source, sent: Sequence[Mark]) -> Source:
    """Put back the chunks that doccano drops: of two spans that cross, it keeps the first."""
    present = {(mark.type, extent) for mark in task.marks for extent in mark.fragments}
    inner = [e for m in sent if m.is_inner for e in m.fragments if (m.type, e) in present]

    def is_displaced(extent: Extent) -> bool:
        return any(start < extent[0] < end for start, end in inner)

    chunks = [
        Mark("", mark.type, (extent,), "")
        for mark in sent
        for extent in mark.fragments
        if not mark.is_inner and (mark.type, extent) not in present and is_displaced(extent)
    ]
    hidden = [
        m
        for m in task.marks
        if any(a < c.fragments[0][0] < b for c in chunks for a, b in m.fragments)
    ]
    return structs.replace(task, marks=[*(m for m in task.marks if m not in hidden), *chunks])


def _statement(relation: Relation, marks: Sequence[Mark]) -> tuple[Hashable, ...]:
    places = {mark.id: (mark.type, min(mark.fragments)) for mark in marks}
    return relation.type, *map(places.get, relation.ends)


def _as_sent(
    task: Source, sent: dict[tuple[Hashable, ...], Relation], view: CorpusView
) -> Iterator[Relation]:
    """Yield the relations with their roles as sent, since the tools know only from and to.

    An undirected relation counts once, whichever way it is drawn.
    """
    declared, seen = {type_.name: type_ for type_ in view.schema.relations}, set()
    for relation in task.relations:
        type_, ends = declared.get(relation.type), relation.ends
        key = _statement(relation, task.marks)
        turned = (key[0], *key[:0:-1])
        if (
            type_
            and not type_.is_directed
            and (turned in sent or turned in seen)
            and key not in sent
        ):
            key, ends = turned, ends[::-1]
        # Label Studio keeps a predicted arrow whose type it was not set up for, but not the type.
        is_stripped = key not in sent and key[0] == UNNAMED and any(key[1:] == k[1:] for k in sent)
        if key in seen or is_stripped:
            continue
        seen.add(key)
        roles = type_.roles if type_ else min(view.usage.roles.get(relation.type) or [USUAL_ROLES])
        if old := sent.get(key):
            roles = tuple(role for role, _ in old.arguments)
            relation = structs.replace(relation, details=old.details)
        yield structs.replace(relation, arguments=tuple(zip(roles, ends, strict=True)))
