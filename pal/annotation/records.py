"""The one record of what is marked in a sentence: its mentions, relations and coverage.

Offsets count the sentence's characters, less spaces, so they hold however it is cut into tokens.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from pal.text.placed import Extent, token_edges
from pal.text.sentences import Sentence, Span

Place = tuple[str, tuple[Extent, ...]]  # a mention's type and runs, by which versions compare
ALL_BLANKS = 1_000_000  # taken in by a fragment that goes on in the next sentence


class Link(Struct, frozen=True, omit_defaults=True, gc=False):
    """A code: an entry of an ontology or a database."""

    source: str  # such as MESH; empty if the file does not say
    id: str
    name: str = ""


class Details(Struct, frozen=True, omit_defaults=True, gc=False):
    attributes: tuple[tuple[str, str | bool], ...] = ()
    links: tuple[Link, ...] = ()
    notes: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.attributes or self.links or self.notes)

    def plus(self, later: "Details") -> "Details":
        """Return both together. Of an attribute that both have, the later value counts."""
        return Details(
            tuple(dict(self.attributes + later.attributes).items()),
            tuple(dict.fromkeys(self.links + later.links)),
            tuple(dict.fromkeys(self.notes + later.notes)),
        )


class Guess(Struct, frozen=True, omit_defaults=True, gc=False):
    """What a model has said of a mention. No label has one."""

    confidence: float | None = None  # that it is a mention; None if a person marked it
    # Each layer in which the model gave it a value or none, with the chance that this is right
    layers: tuple[tuple[str, float], ...] = ()
    candidates: tuple[tuple[Link, float], ...] = ()  # its likeliest codes, the best first


class Relation(Struct, frozen=True, omit_defaults=True, gc=False):
    """A relation names its mentions, or other relations, by id. They may be in later sentences."""

    id: str
    type: str
    arguments: tuple[tuple[str, str], ...]  # a role and an id; an event's trigger comes first
    kind: Literal["relation", "event", "equivalence"] = "relation"
    details: Details = Details()
    aliases: tuple[str, ...] = ()  # as a mention's
    confidence: float | None = None  # if a model predicted it

    @property
    def ends(self) -> list[str]:
        return [id_ for _, id_ in self.arguments]


class Mention(Struct, frozen=True, omit_defaults=True, gc=False):
    """A marked phrase. Its id outlives a moved edge or a new type.

    A mention that reaches into further sentences has a part in each, all with the same id.
    """

    type: str
    fragments: tuple[Extent, ...]
    id: str = ""  # empty as long as there is no more to the mention than a chunk
    details: Details = Details()
    is_inner: bool = False  # it gives way to another, so the column files do not show it
    unchecked: tuple[str, ...] = ()  # layers that were checked before this mention was marked
    aliases: tuple[str, ...] = ()  # its ids in other versions and files, which relations may use
    blanks: tuple[Extent, ...] = ()  # that each fragment takes in, before and after it
    is_rest: bool = False  # its first part, which has the details, is in an earlier sentence
    guess: Guess | None = None

    @property
    def runs(self) -> tuple[Extent, ...]:
        """The stretches that it covers, in order. Each is a chunk, unless the mention is inner."""
        if len(self.fragments) == 1 and self.fragments[0][0] < self.fragments[0][1]:
            return self.fragments
        return tuple(merged((a, b) for a, b in self.fragments if a < b))

    @property
    def place(self) -> Place:
        return self.type, self.runs

    @property
    def extent(self) -> Extent:
        """The stretch from its first character to its last."""
        return min(self.fragments)[0], max(end for _, end in self.fragments)

    @property
    def is_nested(self) -> bool:
        """Whether one chunk cannot stand for it."""
        return self.is_inner or len(self.runs) > 1

    @property
    def is_part(self) -> bool:
        """Whether a fragment of it runs over an end of its sentence."""
        return self.is_rest or any(after == ALL_BLANKS for _, after in self.blanks)


class Annotation(Struct, frozen=True, omit_defaults=True, gc=False):
    """`layers` is its coverage: in any other layer, the lack of a value says nothing."""

    mentions: tuple[Mention, ...] = ()
    relations: tuple[Relation, ...] = ()
    layers: frozenset[str] = frozenset()

    @classmethod
    def of_chunks(cls, chunks: Iterable[Span]) -> "Annotation":
        return cls(tuple([Mention(type_, ((start, end),)) for start, end, type_ in chunks]))

    @classmethod
    def of_sentence(cls, sentence: Sentence) -> "Annotation":
        edges = token_edges(sentence.tokens) if sentence.spans else []
        return cls(tuple([Mention(t, ((edges[a], edges[b]),)) for a, b, t in sentence.spans]))

    @property
    def chunks(self) -> tuple[Span, ...]:
        """The flat projection of the annotation, which is what the column files show."""
        shown = (mention for mention in self.mentions if not mention.is_inner)
        return tuple(sorted(Span(*run, mention.type) for mention in shown for run in mention.runs))

    @property
    def is_flat(self) -> bool:
        """Whether its chunks say all that it does, its coverage aside."""
        return not self.relations and not [
            mention
            for mention in self.mentions
            if mention.id or mention.unchecked or mention.is_nested
        ]

    def by_id(self) -> dict[str, Mention | Relation]:
        """Return its mentions and relations, under every id that they have."""
        items: Iterator[Mention | Relation] = iter((*self.mentions, *self.relations))
        return {id_: item for item in items if item.id for id_ in (*item.aliases, item.id)}

    @property
    def outside_ends(self) -> list[str]:
        """The ids that its relations name in other sentences."""
        items = self.by_id() if self.relations else {}
        return [end for relation in self.relations for end in relation.ends if end not in items]

    def pointing(self, ids: Mapping[str, str]) -> "Annotation":
        """Return it with other ids for some ends of its relations."""
        relations = tuple(
            replace(r, arguments=tuple((role, ids.get(end, end)) for role, end in r.arguments))
            for r in self.relations
        )
        return Annotation(self.mentions, relations, self.layers)

    def less_loose_ends(self, *earlier: "Annotation") -> "Annotation":
        """Drop its relations to whatever the earlier annotations had, and this one has not."""
        if not self.relations:
            return self
        gone = {id_ for annotation in earlier for id_ in annotation.by_id()} - self.by_id().keys()
        return Annotation(self.mentions, without_loose_ends(self.relations, gone), self.layers)


def merged(extents: Iterable[Extent], touching: bool = True) -> list[Extent]:
    """Join the extents that overlap and, if `touching`, those that only meet."""
    runs: list[Extent] = []
    for start, end in sorted(extents):
        if runs and start < runs[-1][1] + touching:
            runs[-1] = runs[-1][0], max(runs[-1][1], end)
        else:
            runs.append((start, end))
    return runs


def without_loose_ends(relations: Iterable[Relation], gone: set[str]) -> tuple[Relation, ...]:
    """Drop the relations to any of the ids that are `gone`, and then those to the dropped ones."""
    kept, gone = tuple(relations), set(gone)
    while loose := [relation for relation in kept for _, id_ in relation.arguments if id_ in gone]:
        kept = tuple(relation for relation in kept if gone.isdisjoint(relation.ends))
        gone.update(id_ for relation in loose for id_ in (relation.id, *relation.aliases))
    return kept


def whole(relations: Iterable[Relation], mention_ids: Iterable[str]) -> tuple[Relation, ...]:
    """Keep the relations whose arguments are all there."""
    relations = [relation for relation in relations if relation.arguments]
    known = {id_ for relation in relations for id_ in (relation.id, *relation.aliases)}
    named = {id_ for relation in relations for id_ in relation.ends}
    return without_loose_ends(relations, named - (known.union(mention_ids) - {""}))
