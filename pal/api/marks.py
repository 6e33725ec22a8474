"""Mentions and relations as a program reads and writes them, and their form inside PAL."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from itertools import count
from math import isnan
from operator import index
from typing import Any

from pal.annotation import records
from pal.annotation.facts import code_id
from pal.annotation.layers import still_unchecked
from pal.errors import PalError, quote
from pal.formats.readers.relations import between
from pal.formats.readers.span_lists import type_name
from pal.formats.standoff.marks import Mark
from pal.formats.terminology import link_of
from pal.text.placed import Extent


@dataclass(frozen=True)
class Mention:
    """A marked phrase. `start` and `end` count the characters of its text, as a slice does."""

    start: int
    end: int
    type: str
    _: KW_ONLY
    attributes: Mapping[str, str | bool] = field(default_factory=dict, hash=False)
    codes: Sequence[str] = field(default=(), hash=False)
    notes: Sequence[str] = field(default=(), hash=False)
    gaps: Sequence[Extent] = field(default=(), hash=False)  # stretches in it that it leaves out
    id: str = ""  # by which relations name it
    text: str = field(default="", compare=False)
    predicted: bool = False  # a model has made it
    guessed: bool = False  # a model has filled in details, even if a person has marked it
    confidence: float | None = field(default=None, compare=False)
    _origin: Mark | None = field(default=None, compare=False, repr=False)

    @property
    def fragments(self) -> tuple[Extent, ...]:
        edges = [self.start, *(edge for gap in self.gaps for edge in gap), self.end]
        return tuple(zip(edges[::2], edges[1::2], strict=True))

    @property
    def by_person(self) -> bool:
        return not (self.predicted or self.guessed)

    def replace(self, **changes: Any) -> "Mention":
        """Return a copy with these changes, as in `mention.replace(type="drug")`."""
        return replace(self, **changes)


@dataclass(frozen=True)
class Relation:
    """A relation leads from one mention to another, and names both by their ids."""

    type: str
    source: str
    target: str
    _: KW_ONLY
    predicted: bool = False
    confidence: float | None = field(default=None, compare=False)
    _origin: records.Relation | None = field(default=None, compare=False, repr=False)

    @property
    def ends(self) -> list[str]:
        """The ids of all that the relation joins. An event may have more or fewer than two."""
        rest = self._origin.ends[2:] if self._origin else []
        return [self.source, *filter(None, [self.target]), *rest]


def mentions_of(marks: Sequence[Mark], text: str) -> tuple[Mention, ...]:
    """Return the marks as mentions with ids, in order, each outer one before those inside it."""
    taken = {mark.id for mark in marks}
    free = (id_ for number in count(1) if (id_ := f"M{number}") not in taken)
    ordered = sorted(marks, key=lambda m: (min(m.fragments)[0], -max(m.fragments)[1], m.is_inner))
    return tuple(_mention_of(mark, text, mark.id or next(free)) for mark in ordered)


def _mention_of(mark: Mark, text: str, id_: str) -> Mention:
    runs = records.merged(mark.fragments)
    return Mention(
        runs[0][0],
        runs[-1][1],
        mark.type,
        attributes=dict(mark.details.attributes),
        codes=tuple(map(code_id, mark.details.links)),
        notes=mark.details.notes,
        gaps=tuple((runs[n][1], runs[n + 1][0]) for n in range(len(runs) - 1)),
        id=id_,
        text=" ".join(text[start:end] for start, end in runs),
        predicted=mark.confidence is not None,
        guessed=bool(mark.guess and mark.guess.layers),
        confidence=_known(mark.confidence),
        _origin=mark,
    )


def _known(confidence: float | None) -> float | None:
    return None if confidence is None or isnan(confidence) else float(confidence)


def relations_of(relations: Iterable[records.Relation]) -> tuple[Relation, ...]:
    return tuple(
        Relation(
            relation.type,
            *(*relation.ends, "", "")[:2],
            predicted=relation.confidence is not None,
            confidence=_known(relation.confidence),
            _origin=relation,
        )
        for relation in relations
    )


def as_mention(given: "Mention | tuple[int, int, str]", text: str) -> Mention:
    """Return a mention or a (start, end, type) as a mention, once it is known to fit the text."""
    try:
        if not isinstance(given, Mention):
            start, end, type_ = given
            given = Mention(start, end, type_)
        gaps = tuple((index(start), index(end)) for start, end in given.gaps)
        mention = replace(given, start=index(given.start), end=index(given.end), gaps=gaps)
    except (TypeError, ValueError):
        raise PalError(
            f"A mention is a pal.Mention, or (start, end, type) with whole numbers, not {given!r}."
        ) from None
    edges = [edge for fragment in mention.fragments for edge in fragment]
    if edges != sorted(edges) or not 0 <= edges[0] < edges[-1] <= len(text):
        raise PalError(
            f"The offsets {mention.start} to {mention.end} mark nothing in {quote(text)}, which "
            f"has {len(text):,} characters."
        )
    if not isinstance(mention.type, str) or not mention.type.strip():
        raise PalError(f"The mention at {mention.start} needs a type, and has {mention.type!r}.")
    if not all(isinstance(value, str | bool) for value in mention.attributes.values()):
        raise PalError(f"An attribute's value is a str or a bool, unlike in {mention.attributes}.")
    for name, values in (("codes", mention.codes), ("notes", mention.notes)):
        if isinstance(values, str) or not all(isinstance(value, str) for value in values):
            raise PalError(f"A mention's {name} are a list of str, and not {values!r}.")
    return mention


def as_mark(mention: Mention, text: str, where: str, is_named: bool) -> Mark:
    """Return a mention as a person's mark. An id that PAL made up stays only if `is_named`."""
    origin = mention._origin
    known = {code_id(link): link for link in origin.details.links} if origin else {}
    links = tuple(known.get(code) or link_of(code) for code in mention.codes)
    details = records.Details(tuple(mention.attributes.items()), links, tuple(mention.notes))
    fragments = mention.fragments
    if origin and tuple(records.merged(origin.fragments)) == fragments:
        fragments = origin.fragments
    return Mark(
        where,
        type_name(mention.type),
        fragments,
        " ".join(text[start:end] for start, end in fragments),
        mention.id if is_named or not origin else origin.id,
        details,
        still_unchecked(origin.unchecked, details) if origin else (),
        has_typed_codes=not known.keys() >= set(mention.codes),
    )


def as_records(relations: Sequence[Relation]) -> list[records.Relation]:
    """Return the relations as a person's records. A new one gets an id that no other has."""
    taken = {relation._origin.id for relation in relations if relation._origin}
    free = (id_ for number in count(1) if (id_ := f"new{number}") not in taken)
    made = []
    for relation in relations:
        if old := relation._origin:
            roles = (role for role, _ in old.arguments)
            arguments = tuple(zip(roles, relation.ends, strict=False))
            made.append(records.Relation(old.id, relation.type, arguments, old.kind, old.details))
        else:
            made.append(between(next(free), relation.type, relation.source, relation.target))
    return made
