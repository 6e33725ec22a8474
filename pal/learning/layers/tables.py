"""A model's guesses in many sentences, as tables of numbers that hold none of the text."""

from array import array
from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import TypeVar

import numpy as np
from msgspec import Struct

from pal.annotation.layers import ATTRIBUTE, CODES
from pal.annotation.records import Annotation, Details, Guess, Link, Mention
from pal.annotation.schema import RelationType
from pal.learning.layers.guesses import with_ties, with_values
from pal.learning.layers.scene import Tie, Value
from pal.text.corpus import Array

T = TypeVar("T", bound=Hashable)
CHUNK, INNER, GIVEN = range(3)  # the last is a person's mention, which a guess is about


class Table(Struct, frozen=True, eq=False):
    """Lines of numbers, in the order of their sentences. Each has a confidence."""

    sentences: Array
    numbers: Array
    confidences: Array

    def of(self, sentence: int) -> Iterator[tuple[list[int], float]]:
        limits = np.array([sentence, sentence + 1], self.sentences.dtype)
        lines = slice(*self.sentences.searchsorted(limits))
        return zip(self.numbers[lines].tolist(), self.confidences[lines].tolist(), strict=True)


class GuessTables(Struct, frozen=True, eq=False):
    """A line names a mention by its number among its sentence's lines in `mentions`."""

    types: list[str]
    answers: list[tuple[str, Details]]  # a layer, with a value in it or none
    links: list[Link]
    relation_types: list[RelationType]
    mentions: Table  # start, end, type, and CHUNK, INNER or GIVEN
    values: Table  # mention, its type, answer
    candidates: Table  # mention, link
    relations: Table  # first mention, second mention, type

    def surest(self, sentence: int) -> float:
        """Return the highest confidence of an inner mention, a value or a relation in it."""
        inner = (chance for line, chance in self.mentions.of(sentence) if line[3] == INNER)
        values = (chance for line, chance in self.values.of(sentence) if self.answers[line[2]][1])
        return max([0, *inner, *values, *(chance for _, chance in self.relations.of(sentence))])

    def put_into(self, given: Annotation, sentence: int) -> Annotation:
        """Return an annotation with a sentence's guesses, less any on a mention that it lacks."""
        mentions, places = list(given.mentions), dict[int, int]()
        for number, ((start, end, kind, role), chance) in enumerate(self.mentions.of(sentence)):
            type_, extent = self.types[kind], (start, end)
            if role != GIVEN:
                places[number] = len(mentions)
                mentions.append(
                    Mention(type_, (extent,), is_inner=role == INNER, guess=Guess(chance))
                )
                continue
            for place, m in enumerate(given.mentions):
                if (m.type, m.extent, m.is_rest) == (
                    type_,
                    extent,
                    False,
                ) and place not in places.values():
                    places[number] = place
                    break
        ranked, values = defaultdict(list), defaultdict(list)
        for (number, link), chance in self.candidates.of(sentence):
            ranked[number].append((self.links[link], chance))
        for (number, _, answer), chance in self.values.of(sentence):
            values[number].append(Value(number, *self.answers[answer], chance, (*ranked[number],)))
        ties = [
            Tie(first, second, self.relation_types[kind], chance)
            for (first, second, kind), chance in self.relations.of(sentence)
            if first in places and second in places
        ]
        for number in places.keys() & {*values, *(end for tie in ties for end in tie[:2])}:
            place = places[number]
            mentions[place] = with_values(mentions[place], values[number], place)
        ids = {number: mentions[place].id for number, place in places.items()}
        return Annotation(tuple(mentions), with_ties(given, ties, ids), given.layers)


class _Numbering(dict[T, int]):
    def __missing__(self, key: T) -> int:
        return self.setdefault(key, len(self))


class _Lines:
    def __init__(self, width: int) -> None:
        self._width, self._numbers, self._confidences = width, array("i"), array("f")

    def add(self, confidence: float, *sentence_and_numbers: int) -> None:
        self._numbers.extend(sentence_and_numbers)
        self._confidences.append(confidence)

    def table(self) -> Table:
        lines = np.array(self._numbers, np.int32).reshape(-1, self._width + 1)
        order = np.argsort(lines[:, 0], kind="stable")
        numbers = np.asfortranarray(lines[order, 1:])  # which compresses best
        return Table(lines[order, 0], numbers, np.array(self._confidences, np.float32)[order])


class Tabulator:
    """Takes in annotations with guesses, in any order."""

    def __init__(self) -> None:
        self._types, self._links = _Numbering[str](), _Numbering[Link]()
        self._answers = _Numbering[tuple[str, Details]]()
        self._relation_types = _Numbering[RelationType]()
        self._lines = _Lines(4), _Lines(3), _Lines(2), _Lines(3)

    def add(self, sentence: int, annotation: Annotation) -> None:
        mentions, values, candidates, relations = self._lines
        guessed = [(r, r.confidence) for r in annotation.relations if r.confidence is not None]
        ends, numbers = {end for relation, _ in guessed for end in relation.ends}, {}
        for number, mention in enumerate(m for m in annotation.mentions if m.guess or m.id in ends):
            guess, kind = mention.guess or Guess(), self._types[mention.type]
            role = GIVEN if guess.confidence is None else INNER if mention.is_inner else CHUNK
            mentions.add(guess.confidence or 0, sentence, *mention.extent, kind, role)
            numbers[mention.id] = number
            for layer, chance in guess.layers:
                answer = self._answers[layer, _in_layer(mention.details, layer)]
                values.add(chance, sentence, number, kind, answer)
            for link, chance in guess.candidates:
                candidates.add(chance, sentence, number, self._links[link])
        for relation, chance in guessed:
            roles = tuple(role for role, _ in relation.arguments)
            kind = self._relation_types[RelationType(relation.type, (), (), roles=roles)]
            relations.add(chance, sentence, *(numbers[end] for end in relation.ends), kind)

    def tables(self) -> GuessTables:
        names = (
            list(self._types),
            list(self._answers),
            list(self._links),
            list(self._relation_types),
        )
        return GuessTables(*names, *(lines.table() for lines in self._lines))


def _in_layer(details: Details, layer: str) -> Details:
    attributes = tuple(pair for pair in details.attributes if ATTRIBUTE + pair[0] == layer)
    return Details(attributes, details.links * (layer == CODES))
