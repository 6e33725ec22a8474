"""What annotations can say besides where a chunk is. PAL learns none of it, and keeps all of it."""

from typing import Literal

from msgspec import Struct


class Link(Struct, frozen=True, omit_defaults=True):
    """To an entry of an ontology or a database."""

    source: str  # such as MESH; empty if the file does not say
    id: str
    name: str = ""


class Details(Struct, frozen=True, omit_defaults=True):
    attributes: tuple[tuple[str, str | bool], ...] = ()
    links: tuple[Link, ...] = ()
    notes: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.attributes or self.links or self.notes)


class Relation(Struct, frozen=True, omit_defaults=True):
    """Between spans or other relations of one document, which it names by their ids."""

    id: str
    type: str
    arguments: tuple[tuple[str, str], ...]  # a role and an id; an event's trigger comes first
    kind: Literal["relation", "event", "equivalence"] = "relation"
    details: Details = Details()
