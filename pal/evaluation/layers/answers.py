"""An annotation, by people or a model, as answers to the questions that a schema asks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from pal.annotation.facts import values_in
from pal.annotation.layers import CODES, NESTED
from pal.annotation.records import Annotation, Guess, Link, Mention, Place
from pal.annotation.schema import RelationType, Schema, Vocabulary
from pal.learning.layers.examples import ends_of

if TYPE_CHECKING:  # `status` counts labels, and need not wait for scipy
    from pal.learning.layers.codes.index import CodeIndex

YES = "yes"  # the value of a flag that is set, and of a mention or a relation that is there


class Question(NamedTuple):
    """A question about a layer. The nested one asks if there is such a mention, at any depth."""

    layer: str
    places: tuple[Place, ...]  # of a mention, or of a relation's ends


class Answer(NamedTuple):
    mentions: tuple[Mention, ...]  # at the question's places
    values: frozenset[str] = frozenset([YES])  # none, one, or the several codes of a composite
    confidence: float | None = None  # if a model gave it
    candidates: tuple[str, ...] = ()


def is_unbroken(mention: Mention) -> bool:
    """Whether a mention is one run within its sentence, as all that a model finds are."""
    return len(mention.runs) == 1 and not mention.is_part


def relation_question(type_: RelationType, first: Mention, second: Mention) -> Question:
    places = first.place, second.place
    return Question(type_.layer, places if type_.is_directed else tuple(sorted(places)))


@dataclass(frozen=True, eq=False)
class Questionnaire:
    """A schema's questions about the unbroken mentions of the listed types."""

    schema: Schema
    types: Sequence[str]
    indexes: Mapping[Vocabulary, "CodeIndex"] = field(default_factory=dict)
    _codes: dict[tuple[str, Link], str] = field(default_factory=dict)

    def answers(self, annotation: Annotation) -> dict[Question, Answer]:
        """Return all that the annotation says, checked or not. A chunk goes before its double."""
        answers: dict[Question, Answer] = {}
        for mention in sorted(filter(self.asks_about, annotation.mentions), key=_is_outer):
            for layer, answer in self._about(mention):
                answers[Question(layer, (mention.place,))] = answer
        items = annotation.by_id() if annotation.relations else {}
        for relation in annotation.relations:
            if type_ := self.relation_types.get(relation.type):
                ends = map(items.get, ends_of(relation, type_) or ())
                pair = tuple(e for e in ends if isinstance(e, Mention) and self.asks_about(e))
                if len(pair) == 2:
                    answer = Answer(pair, confidence=relation.confidence)
                    answers[relation_question(type_, *pair)] = answer
        return answers

    def asks_about(self, mention: Mention) -> bool:
        return mention.type in self.types and is_unbroken(mention)

    @cached_property
    def relation_types(self) -> dict[str, RelationType]:
        return {type_.name: type_ for type_ in self.schema.relations}

    def _about(self, mention: Mention) -> Iterator[tuple[str, Answer]]:
        guess, subject = mention.guess or Guess(), (mention,)
        chances, said = dict(guess.layers), dict(values_in(mention.details))
        if self.schema.nested:
            yield NESTED, Answer(subject, confidence=guess.confidence)
        for attribute in self.schema.attributes:
            if mention.type in attribute.types:
                values = [str(said[attribute.layer])] if attribute.layer in said else []
                values = values if attribute.values else [YES] * len(values)
                chance = chances.get(attribute.layer)
                yield attribute.layer, Answer(subject, frozenset(values), chance)
        if mention.type in self.schema.coded_types:
            codes = frozenset(self.code(mention.type, link) for link in mention.details.links)
            ranked = tuple(self.code(mention.type, link) for link, _ in guess.candidates)
            yield CODES, Answer(subject, codes, chances.get(CODES), ranked)

    def code(self, type_: str, link: Link) -> str:
        """Return a code's id as the type's vocabulary writes it, if that has it."""
        if (type_, link) not in self._codes:
            index = next((i for v, i in self.indexes.items() if type_ in v.types), None)
            listed = index.as_listed(link) if index else link
            self._codes[type_, link] = f"{listed.source}:{listed.id}".removeprefix(":")
        return self._codes[type_, link]


def _is_outer(mention: Mention) -> bool:
    return not mention.is_inner
