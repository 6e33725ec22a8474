"""The layers that a project's settings declare, and that PAL therefore learns."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct

from pal.annotation.census import Marked
from pal.annotation.layers import ATTRIBUTE, CODES, NESTED, RELATION

USUAL_ROLES = ("Arg1", "Arg2")


class Attribute(Struct, frozen=True):
    name: str
    types: tuple[str, ...]  # of the mentions that can have it
    values: tuple[str, ...] = ()  # none for a flag

    @property
    def layer(self) -> str:
        return ATTRIBUTE + self.name


class RelationType(Struct, frozen=True):
    name: str
    sources: tuple[str, ...]  # the types of its first end
    targets: tuple[str, ...]
    is_directed: bool = True
    roles: tuple[str, ...] = USUAL_ROLES  # what files call its first end and its second

    @property
    def layer(self) -> str:
        return RELATION + self.name

    def joins(self, first: str | None, second: str | None) -> bool:
        """Whether it may lead from a mention of the first type to one of the second."""
        ways = [(first, second), *[(second, first)] * (not self.is_directed)]
        return any(a in self.sources and b in self.targets for a, b in ways)

    def has_ends_among(self, types: Sequence[str]) -> bool:
        """Whether two mentions of these types can be related so."""
        sources, targets = (
            [t for t in types if t in ends] for ends in (self.sources, self.targets)
        )
        ends = [type_ for type_ in types if type_ in self.sources or type_ in self.targets]
        return bool(sources and targets) and len(ends) > 1


class Vocabulary(Struct, frozen=True):
    types: tuple[str, ...]  # of the mentions that get its codes
    path: str = ""  # as the settings have it; with none, only labelled codes are known


class Schema(Struct, frozen=True):
    nested: bool = False
    attributes: tuple[Attribute, ...] = ()
    vocabularies: tuple[Vocabulary, ...] = ()
    relations: tuple[RelationType, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.layers)

    @property
    def layers(self) -> tuple[str, ...]:
        return (
            *[NESTED] * self.nested,
            *(attribute.layer for attribute in self.attributes),
            *[CODES] * bool(self.vocabularies),
            *(relation.layer for relation in self.relations),
        )

    @property
    def coded_types(self) -> tuple[str, ...]:
        return tuple(type_ for vocabulary in self.vocabularies for type_ in vocabulary.types)

    def only(self, keeps: Callable[[str], bool]) -> "Schema":
        """Return the schema with some of its layers."""
        return Schema(
            self.nested and keeps(NESTED),
            tuple(attribute for attribute in self.attributes if keeps(attribute.layer)),
            self.vocabularies if keeps(CODES) else (),
            tuple(relation for relation in self.relations if keeps(relation.layer)),
        )

    def asked_of(self, type_: str) -> set[str]:
        """Return the layers in which a mention of this type can have a value or a relation."""
        return {
            *(attribute.layer for attribute in self.attributes if type_ in attribute.types),
            *[CODES] * (type_ in self.coded_types),
            *(r.layer for r in self.relations if type_ in r.sources or type_ in r.targets),
        }

    def asked_in(self, types: Iterable[str]) -> set[str]:
        """Return the layers that leave anything to check in a sentence with these mentions."""
        types = list(types)
        layers = {NESTED} if self.nested and types else set()
        layers.update(*map(self.asked_of, set(types)))
        return layers.difference(r.layer for r in self.relations if not r.has_ends_among(types))


def commonest_roles(type_: str, sentences: Iterable[Marked]) -> tuple[str, ...]:
    """Return what most relations of this type call their two ends."""
    relations = (r for sentence in sentences for r in sentence.relations if r.type == type_)
    roles = Counter(tuple(role for role, _ in r.arguments) for r in relations if len(r.ends) == 2)
    return max(roles, key=roles.__getitem__, default=USUAL_ROLES)
