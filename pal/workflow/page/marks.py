"""An annotation as the page has it: a list of marks, each with all that is said of its mention.

A mark counts characters, less spaces. A relation is held by its first end or, if it joins two
sentences, by its end in the earlier one, which is where the ledger keeps it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from pal.annotation.facts import values_in
from pal.annotation.flattening import outermost
from pal.annotation.layers import ATTRIBUTE, CODES, NESTED, short_name
from pal.annotation.records import Annotation, Link, Mention, Relation
from pal.annotation.schema import Schema
from pal.project import ids
from pal.text.sentences import Span


class Tie(Struct, frozen=True, omit_defaults=True):
    """A relation, as seen from the mark that holds it."""

    type: str
    other: str  # the id of its other end
    backward: bool = False  # it leads from the other end to this one
    far: bool = False  # the other end is in another sentence
    id: str = ""  # if it is on record


class More(Struct, frozen=True, omit_defaults=True):
    id: str = ""
    aliases: tuple[str, ...] = ()
    part_of: str = ""  # the mention's id, if this is a later fragment of it
    values: dict[str, str | bool] = {}
    codes: tuple[Link, ...] = ()
    notes: tuple[str, ...] = ()
    ties: tuple[Tie, ...] = ()
    open: tuple[str, ...] = ()  # the layers that nobody has checked it in


class Mark(NamedTuple):
    start: int
    end: int
    type: str
    more: More | None = None


Marks = tuple[Mark, ...]
M = TypeVar("M", Mark, Span)


def plain(spans: Iterable[Span]) -> Marks:
    return tuple(Mark(*span) for span in spans)


def written(marks: Iterable[Mark]) -> list[Sequence[object]]:
    """Return the marks for a reply, in which a mere chunk has three items."""
    return [mark if mark.more else mark[:3] for mark in marks]


def in_order(marks: Iterable[M]) -> tuple[M, ...]:
    """Sort marks by their starts, each before those that are inside it."""
    return tuple(sorted(marks, key=lambda mark: (mark.start, -mark.end, mark.type)))


def shifted(marks: Iterable[M], by: int) -> tuple[M, ...]:
    return tuple(mark._replace(start=mark.start + by, end=mark.end + by) for mark in marks)


def overlaid(marks: Sequence[M], others: Sequence[M]) -> tuple[M, ...]:
    """Return the marks, and those of the others that overlap none of them."""
    kept = list(marks)
    kept += [o for o in others if not any(m.start < o.end and o.start < m.end for m in marks)]
    return in_order(kept)


def under(marks: Marks, guesses: Marks) -> Marks:
    """Return people's marks, completed by guesses. A guess that agrees with one adds its layers."""
    guessed = {guess[:3] for guess in guesses}
    differing = [m for m in marks if m[:3] not in guessed or (m.more and m.more.id)]
    return overlaid(differing, guesses)


def chunks_of(marks: Sequence[Mark], text: str, types: Collection[str]) -> tuple[Span, ...]:
    """Return the outermost marks, which must lie within the text."""
    places = [(mark.type, ((mark.start, mark.end),)) for mark in marks]
    chosen = outermost(text, places, types, bytearray(len(text)))
    return in_order(Span(*marks[number][:3]) for number in chosen)


def open_layers(marks: Iterable[Mark]) -> list[str]:
    return sorted({layer for mark in marks if mark.more for layer in mark.more.open})


def is_shown(mention: Mention, schema: Schema) -> bool:
    """Whether the page shows a mention. Without nesting, it leaves inner ones alone."""
    return bool(mention.runs) and not (mention.is_inner and (mention.is_part or not schema.nested))


def ties_of(annotation: Annotation, schema: Schema) -> dict[Relation, tuple[str, Tie]]:
    """Return each relation that the page can show, with the id of the mention that holds it."""
    items, ties = annotation.by_id() if annotation.relations else {}, {}
    roles = {type_.name: type_.roles for type_ in schema.relations}
    for relation in annotation.relations:
        arguments = relation.arguments
        if tuple(role for role, _ in arguments) == roles.get(relation.type, ())[::-1]:
            arguments = arguments[::-1]
        ends = [items.get(id_) for _, id_ in arguments]
        here = [end for end in ends if isinstance(end, Mention) and is_shown(end, schema)]
        if relation.kind != "relation" or len(ends) != 2 or len(here) < 2 - ends.count(None):
            continue
        if here and not here[0].is_rest:
            is_backward = ends[0] is None
            other = here[1].id if len(here) > 1 else arguments[not is_backward][1]
            tie = Tie(relation.type, other, is_backward, len(here) < 2, relation.id)
            ties[relation] = here[0].id, tie
    return ties


def as_marks(annotation: Annotation, schema: Schema, is_label: bool = True) -> Marks:
    """Turn an annotation into marks.

    A label's mentions are open in the layers that it does not cover. Guesses are open only for want
    of a code, since whoever saves them has checked the rest.
    """
    if not schema and annotation.is_flat:
        return plain(annotation.chunks)
    ties: dict[str, list[Tie]] = defaultdict(list)
    for holder, tie in ties_of(annotation, schema).values():
        ties[holder].append(tie)
    shown = [mention for mention in annotation.mentions if is_shown(mention, schema)]
    types = [mention.type for mention in shown]
    asked, marks = schema.asked_in(types) - {NESTED}, []
    for mention in shown:
        (first, *rest), details = mention.runs, mention.details
        values = {short_name(k): v for k, v in values_in(details) if k.startswith(ATTRIBUTE)}
        unknown = asked.difference(annotation.layers).union(mention.unchecked)
        if mention.guess and CODES in dict(mention.guess.layers):
            unknown.add(CODES)  # a model that finds no code may just not know the right one
        unknown &= schema.asked_of(mention.type) & (asked if is_label else {CODES})
        unknown -= {ATTRIBUTE + name for name in values} | ({CODES} if details.links else set())
        more = More(
            mention.id,
            mention.aliases,
            values=dict(sorted(values.items())),
            codes=details.links,
            notes=details.notes,
            ties=tuple(sorted(ties.get(mention.id, ()), key=lambda tie: (tie.type, tie.other))),
            open=tuple(sorted(unknown)),
        )
        part = More(part_of=mention.id) if mention.id else None
        head = part if mention.is_rest else more if more != More() else None
        marks += [Mark(*first, mention.type, head), *(Mark(*r, mention.type, part) for r in rest)]
    return in_order(marks)


def named(annotation: Annotation, salt: str, anew: bool = False) -> Annotation:
    """Give a model's mentions ids that are unique, and follow from their places and the `salt`.

    With `anew` all get such ids, which then tell nothing of where an annotation is from.
    """
    ends = {id_ for relation in annotation.relations for id_ in relation.ends}
    names, mentions = dict[str, str](), []
    for mention in annotation.mentions:
        if anew or "@" not in mention.id:
            old = {mention.id, *mention.aliases} - {""}
            is_needed = mention.details or old & ends or len(mention.runs) > 1
            id_ = f"#@{ids.key_of(ascii((salt, mention.place)))}" if is_needed else ""
            names |= dict.fromkeys(old, id_)
            mention = replace(mention, id=id_, aliases=())
        mentions.append(mention)
    relations = (r if "@" in r.id and not anew else replace(r, id="") for r in annotation.relations)
    return Annotation(tuple(mentions), tuple(relations), annotation.layers).pointing(names)


def in_common(first: Marks, second: Marks) -> Marks:
    """Return the marks that both have, with the details that they agree on."""
    others, marks = {mark[:3]: mark.more or More() for mark in second}, []
    for mark in (mark for mark in first if mark[:3] in others):
        ours, theirs = mark.more or More(), others[mark[:3]]
        is_coded_alike = ours.codes == theirs.codes
        more = More(
            ours.id or theirs.id,
            values={name: v for name, v in ours.values.items() if theirs.values.get(name) == v},
            codes=ours.codes if is_coded_alike else (),
            ties=tuple(tie for tie in ours.ties if tie in theirs.ties),
            open=tuple(sorted({*ours.open, *theirs.open, *[CODES] * (not is_coded_alike)})),
        )
        marks.append(mark._replace(more=more if more != More() else None))
    return tuple(marks)
