"""Counting mentions and relations by kind, so that one pass over a corpus serves every figure."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any, NamedTuple, Protocol

from pal.annotation.records import Details, Mention, Relation


class Marked(Protocol):
    """An annotation, or a record that holds one."""

    @property
    def mentions(self) -> Sequence[Mention]: ...

    @property
    def relations(self) -> Sequence[Relation]: ...

    @property
    def layers(self) -> Collection[str]: ...


class MentionKind(NamedTuple):
    type: str
    attributes: tuple[tuple[str, str | bool], ...]
    sources: tuple[str, ...]  # of its codes
    has_notes: bool
    is_inner: bool
    runs: int
    is_part: bool
    is_rest: bool
    unchecked: tuple[str, ...]
    layers: Collection[str]  # that its sentence is checked for

    @property
    def is_nested(self) -> bool:
        return self.is_inner or self.runs > 1


class RelationKind(NamedTuple):
    type: str
    kind: str
    roles: tuple[str, ...]
    details: Details
    is_within: bool  # all its ends are mentions of its sentence
    layers: Collection[str]  # likewise


class Census(NamedTuple):
    mentions: Counter[MentionKind]
    relations: Counter[RelationKind]

    @classmethod
    def of(cls, sentences: Iterable[Marked]) -> "Census":
        by_layers = defaultdict(list)
        for said in sentences:
            by_layers[said.layers].append(said)
        census = cls(Counter(), Counter())
        for layers, alike in by_layers.items():
            for kind, count in Counter(_mention_kinds(alike)).items():
                census.mentions[MentionKind._make((*kind, layers))] = count
            for (type_, kind, details, *ends), count in Counter(_relation_kinds(alike)).items():
                roles, is_within = tuple(role for role, _ in ends), all(here for _, here in ends)
                key = RelationKind(type_, kind, roles, details, is_within, layers)
                census.relations[key] += count
        return census

    def plus(self, other: "Census") -> "Census":
        return Census(self.mentions + other.mentions, self.relations + other.relations)

    def minus(self, other: "Census") -> "Census":
        return Census(self.mentions - other.mentions, self.relations - other.relations)


def _mention_kinds(sentences: Iterable[Marked]) -> Iterator[tuple[Any, ...]]:
    """Yield plain tuples, which are far quicker to make."""
    source_of = attrgetter("source")
    return (
        (
            m.type,
            m.details.attributes,
            tuple(map(source_of, m.details.links)),
            m.details.notes != (),
            m.is_inner,
            len(m.runs),
            m.is_part if m.blanks else m.is_rest,
            m.is_rest,
            m.unchecked,
        )
        for said in sentences
        for m in said.mentions
    )


def _relation_kinds(sentences: Iterable[Marked]) -> Iterator[tuple[Any, ...]]:
    for said in sentences:
        here = [mention.id for mention in said.mentions] if said.relations else []
        for r in said.relations:
            yield r.type, r.kind, r.details, *[(role, end in here) for role, end in r.arguments]
