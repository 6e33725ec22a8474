"""The layers of annotation besides flat chunks, and what a corpus uses of each."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from pal.annotation.census import Census, Marked
from pal.annotation.records import Details
from pal.errors import PalError, listed, quote

NESTED = "nested"  # mentions that are inside others, overlap them, or have gaps
CODES = "codes"
NOTES = "notes"  # free text, which no dispute or figure is about
ATTRIBUTE, RELATION = "attribute:", "relation:"  # each attribute and relation type is a layer


def layers_in_details(details: Details) -> Iterator[str]:
    yield from (ATTRIBUTE + name for name, _ in details.attributes)
    yield from [CODES] * bool(details.links) + [NOTES] * bool(details.notes)


def reported(layers: Iterable[str]) -> list[str]:
    """Return those of the layers that someone can be asked to check, in order."""
    return sorted(set(layers) - {NOTES})


def of_mentions(layers: Iterable[str]) -> tuple[str, ...]:
    """Return those of the layers that are checked mention by mention."""
    return tuple(sorted(set(layers) - {NESTED, NOTES}))


def still_unchecked(layers: Iterable[str], details: Details) -> tuple[str, ...]:
    """Return those of the layers in which nobody has since given a mention a value."""
    return of_mentions(set(layers).difference(layers_in_details(details))) if layers else ()


def short_name(layer: str) -> str:
    return layer.partition(":")[2] if layer.startswith((ATTRIBUTE, RELATION)) else layer


def named(name: str, known: Collection[str]) -> str:
    """Return the layer that a user means, who may leave out the prefix of a known one."""
    if name in (NESTED, CODES) or (name != short_name(name) and short_name(name)):
        return name
    if len(fitting := [layer for layer in known if short_name(layer) == name]) == 1:
        return fitting[0]
    others = f" The layers so far are: {listed(reported(known), 30)}." if reported(known) else ""
    raise PalError(
        f"Write {quote(name)} as {ATTRIBUTE}{name} or {RELATION}{name}, or name {CODES} or "
        f"{NESTED}.{others}"
    )


@dataclass
class Usage:
    """What some annotations use, which is what an annotation tool has to be told."""

    layers: set[str] = field(default_factory=set)
    attributes: dict[str, set[str | bool]] = field(default_factory=lambda: defaultdict(set))
    # Of each type of relation with two ends
    roles: dict[str, set[tuple[str, ...]]] = field(default_factory=lambda: defaultdict(set))
    sources: set[str] = field(default_factory=set)  # of codes

    def in_words(self, learnt: Collection[str]) -> list[str]:
        """Return a note that names the layers that are not learnt, if there are any."""
        names = listed(list(map(short_name, sorted(self.layers.difference(learnt)))), 30)
        return [f"Kept with the mentions, but not learnt: {names}."] if names else []

    @classmethod
    def of(cls, sentences: Iterable[Marked]) -> "Usage":
        return cls.from_census(Census.of(said for said in sentences if said.mentions))

    @classmethod
    def from_census(cls, census: Census) -> "Usage":
        usage = cls()
        for mention in census.mentions:
            usage._take(mention.attributes, mention.sources, mention.has_notes)
            usage.layers.update([NESTED] * mention.is_nested)
        for relation in census.relations:
            details = relation.details
            usage._take(details.attributes, [k.source for k in details.links], bool(details.notes))
            usage.layers.add(RELATION + relation.type)
            if relation.kind == "relation" and len(relation.roles) == 2:
                usage.roles[relation.type].add(relation.roles)
        return usage

    def _take(
        self, attributes: Iterable[tuple[str, str | bool]], sources: Sequence[str], has_notes: bool
    ) -> None:
        for name, value in attributes:
            self.attributes[name].add(value)
            self.layers.add(ATTRIBUTE + name)
        self.sources.update(sources)
        self.layers.update([CODES] * bool(sources) + [NOTES] * has_notes)
