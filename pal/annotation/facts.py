"""An annotation as a set of facts, by which two are compared and a change is put in words."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from pal.annotation.layers import ATTRIBUTE, CODES, NESTED, NOTES, RELATION, short_name
from pal.annotation.records import Annotation, Details, Link, Mention, Relation
from pal.errors import quote
from pal.text.placed import Extent, phrase_at
from pal.text.sentences import Tokens

ELSEWHERE = "elsewhere"
MENTION = ""  # the layer of the fact that a mention is there
Locate = Callable[[str], Hashable]  # what an id from another sentence stands for
_TRUTHS: dict[str | bool, bool] = {"true": True, "false": False, "True": True, "False": False}


@dataclass(frozen=True, slots=True)
class Fact:
    layer: str
    subject: Hashable  # what stands for the mention, or for the relation with its arguments
    value: str | bool = True
    # Its mention, or those of its relation in order, with None for what is not a mention here
    ends: tuple[Mention | None, ...] = field(default=(), compare=False)
    end_ids: Sequence[str] = field(default=(), compare=False)  # of its relation

    @property
    def about(self) -> list[Mention]:
        return [end for end in self.ends if end]

    @property
    def extent(self) -> Extent:
        extents = [mention.extent for mention in self.about] or [(0, 0)]
        return min(extents)[0], max(end for _, end in extents)

    @property
    def is_flat(self) -> bool:
        """Whether a chunk shows it."""
        return self.layer == MENTION and not self.about[0].is_nested

    def in_words(
        self, tokens: Tokens, far_end: Callable[[str], str] = lambda id_: ELSEWHERE
    ) -> str:
        """Put the fact in words. `far_end` does so for an id from another sentence."""
        phrases = [
            phrase_of(end, tokens) if end else far_end(id_)
            for end, id_ in zip_longest(self.ends, self.end_ids)
        ]
        if self.layer == MENTION:
            return f"{NESTED} {self.about[0].type} {phrases[0]}"
        if self.layer.startswith(RELATION):
            return f"{short_name(self.layer)} from {' to '.join(phrases)}"
        what = {CODES: f"code {self.value}", NOTES: f"note {quote(str(self.value), 40)}"}.get(
            self.layer, short_name(self.layer) + ("" if self.value is True else f"={self.value}")
        )
        return f"{what} on {' and '.join(phrases)}"


def phrase_of(mention: Mention, tokens: Tokens) -> str:
    return quote(" … ".join(phrase_at(tokens, run) for run in mention.runs), 40)


def facts_of(
    annotation: Annotation,
    locate: Locate = str,
    identify: Callable[[Mention], Hashable] = lambda mention: mention.place,
    with_notes: bool = False,
) -> list[Fact]:
    """Return what an annotation says. A flag that is false says what a missing one does."""
    facts = []
    for mention in annotation.mentions:
        facts.append(Fact(MENTION, subject := identify(mention), True, (mention,)))
        if mention.details:
            facts += (Fact(k, subject, v, (mention,)) for k, v in values_in(mention.details))
    items = annotation.by_id() if annotation.relations else {}

    def name(item: Mention | Relation, seen: tuple[str, ...]) -> Hashable:
        if isinstance(item, Mention):
            return identify(item)
        ends = (
            (role, name(items[id_], (*seen, id_)) if id_ in items else locate(id_))
            for role, id_ in item.arguments
            if id_ not in seen
        )
        return item.type, frozenset(ends)

    for relation in annotation.relations:
        subject = name(relation, ())
        ends = tuple(
            end if isinstance(end, Mention) else None for end in map(items.get, relation.ends)
        )
        for layer, value in ((RELATION + relation.type, True), *values_in(relation.details)):
            facts.append(Fact(layer, subject, value, ends, relation.ends))
    return facts if with_notes else [fact for fact in facts if fact.layer != NOTES]


def code_id(link: Link) -> str:
    return f"{link.source}:{link.id}" if link.source else link.id


def values_in(details: Details) -> Iterator[tuple[str, str | bool]]:
    """Yield each value with its layer."""
    for name, written in details.attributes:
        if (value := _TRUTHS.get(written, written)) is not False:
            yield ATTRIBUTE + name, value
    for link in details.links:
        yield CODES, code_id(link)
    for note in details.notes:
        yield NOTES, note
