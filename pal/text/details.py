"""What annotations can say besides where a chunk is. PAL learns none of it, and keeps all of it."""

from typing import Literal, NamedTuple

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

    def plus(self, later: "Details") -> "Details":
        """Of an attribute that both have, the later value counts."""
        return Details(
            tuple(dict(self.attributes + later.attributes).items()),
            tuple(dict.fromkeys(self.links + later.links)),
            tuple(dict.fromkeys(self.notes + later.notes)),
        )


class Relation(Struct, frozen=True, omit_defaults=True):
    """Between spans or other relations of one document, which it names by their ids."""

    id: str
    type: str
    arguments: tuple[tuple[str, str], ...]  # a role and an id; an event's trigger comes first
    kind: Literal["relation", "event", "equivalence"] = "relation"
    details: Details = Details()

    def with_prefix(self, prefix: str) -> "Relation":
        """For when the spans of several documents are put together."""
        arguments = tuple((role, prefix + id_) for role, id_ in self.arguments)
        return Relation(prefix + self.id, self.type, arguments, self.kind, self.details)


class Piece(NamedTuple):
    """A stretch, counted from the start of a sentence in characters that are not blank."""

    sentence: int
    start: int
    end: int
    before: int = 0  # blank characters that it takes in at each end
    after: int = 0


class Extra(Struct, frozen=True, omit_defaults=True):
    """A span that is more than a chunk: nested, overlapping, discontinuous, or with details."""

    id: str
    type: str
    pieces: tuple[Piece, ...]
    chunks: tuple[Piece, ...] = ()  # that stand for it in the labelled data, if any do
    details: Details = Details()
    is_draft: bool = False  # it came in text that nobody had checked
