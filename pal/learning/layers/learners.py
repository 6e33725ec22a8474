"""Each layer's learner, as training and tagging use it. To add one, add a line to LEARNERS.

A trained layer is a Struct of arrays, which a saved model holds as it is. So its tag and its field
names are part of that format.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TypeVar

import numpy as np
from msgspec import Struct

from pal.annotation.layers import CODES, NESTED
from pal.annotation.records import Details
from pal.annotation.schema import Attribute, Schema, Vocabulary
from pal.learning.layers.advice import Votes, likelihoods, number_of, weighed
from pal.learning.layers.attributes import AttributeModel, attribute_chances, train_attributes
from pal.learning.layers.codes.index import CodeIndex
from pal.learning.layers.codes.model import Candidates, CodeModel, train_codes
from pal.learning.layers.examples import Marked
from pal.learning.layers.nested import NestedModel, revise, train_nested
from pal.learning.layers.relations import THRESHOLD, Pairs, RelationModel, train_relations
from pal.learning.layers.scene import Scene, Tie, Value
from pal.learning.layers.shared import Shared
from pal.learning.models.model import Model
from pal.learning.models.training import Trainer
from pal.learning.passages import Passages
from pal.text.corpus import Array

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Lesson:
    """All that a layer is learnt from."""

    schema: Schema
    indexes: Mapping[Vocabulary, CodeIndex]
    marked: Marked
    trainer: Trainer
    model: Model  # that finds the chunks
    calibrated: bool

    @property
    def common(self) -> tuple[Array, Shared, int]:
        return self.marked.groups, Shared.of(self.model), self.trainer.options.random_seed

    def recall(self, layer: object, kind: type[T], train: Callable[[], T]) -> T:
        """Train, or load from the cache. `layer` has all else that the result depends on."""
        key = self.model.key and self.trainer.key(kind.__name__, layer, self._key)
        return self.trainer.cache.recall(key, kind, train)

    @cached_property
    def _key(self) -> str:
        return self.trainer.key(self.model.key, self.marked.examples)


class Nesting(Struct, frozen=True, eq=False, tag="nested", tag_field="kind"):
    model: NestedModel

    @property
    def layers(self) -> tuple[str, ...]:
        return (NESTED,)

    @classmethod
    def train(cls, lesson: Lesson) -> Iterator["Nesting"]:
        inner = list(lesson.marked.inner_spans()) if lesson.schema.nested else []
        if any(spans is not None for spans in inner):
            sentences = [example.sentence for example in lesson.marked.examples]
            yield cls(
                train_nested(lesson.trainer, sentences, inner, lesson.model, lesson.calibrated)
            )

    def find_all(self, model: Model, passages: Passages) -> Scene:
        """Return a scene whose chunks and inner mentions are chosen together, if `can_revise`."""
        (mentions, chances, doubts), is_chunk = revise(self.model, model, passages)
        scene = Scene.of_chunks(passages, model, mentions.pick(is_chunk), chances[is_chunk])
        scene.add_inner(mentions.pick(~is_chunk), chances[~is_chunk])
        scene.doubts += doubts
        scene.lacks_nesting = np.zeros(len(passages), bool)
        return scene

    def describe(self, scene: Scene) -> None:
        is_open = scene.is_chunk
        if scene.lacks_nesting is not None:
            is_open = is_open & scene.lacks_nesting[scene.mentions.sentences]
        inner = self.model.find(scene.model, scene.mentions.pick(is_open))
        is_new = ~inner.mentions.is_among(scene.mentions)
        scene.doubts += inner.doubts
        scene.add_inner(inner.mentions.pick(is_new), inner.chances[is_new])


class Attributes(Struct, frozen=True, eq=False, tag="attributes", tag_field="kind"):
    models: tuple[AttributeModel, ...]

    @property
    def layers(self) -> tuple[str, ...]:
        return tuple(model.attribute.layer for model in self.models)

    @classmethod
    def train(cls, lesson: Lesson) -> Iterator["Attributes"]:
        marked, known = lesson.marked, {}
        for attribute in lesson.schema.attributes:
            if ((numbers := checked_values(attribute, marked)) >= 0).any():
                known[attribute] = numbers
        if known:
            given = list(known), marked.mentions, list(known.values()), *lesson.common
            yield lesson.recall(list(known), cls, lambda: cls(tuple(train_attributes(*given))))

    def trust(self, votes: Votes, lesson: Lesson) -> Iterator[tuple[str, Array]]:
        for model in self.models:
            truths = checked_values(model.attribute, lesson.marked)
            said = votes.values(model.attribute)
            yield model.attribute.layer, likelihoods(said, truths, len(model.counts))

    def describe(self, scene: Scene) -> None:
        each = attribute_chances(self.models, scene.mentions, scene.shared)
        for model, chances in zip(self.models, each, strict=True):
            attribute = model.attribute
            is_open = scene.is_open(attribute.layer) & scene.mentions.is_of(attribute.types)
            said = [(tables[attribute.layer], v.values(attribute)) for tables, v in scene.votes]
            chances, is_voted = weighed(chances, said)
            scene.add_doubts(model.doubts(chances) * is_open)
            scene.values.append(self._values(model, chances, is_voted, np.flatnonzero(is_open)))

    @staticmethod
    def _values(
        model: AttributeModel, chances: Array, is_voted: Array, mentions: Array
    ) -> Iterator[Value]:
        name, layer = model.attribute.name, model.attribute.layer
        details = [Details(), *(Details(((name, v),)) for v in model.attribute.values or [True])]
        decided = model.decide(chances[mentions], is_voted[mentions])
        columns = mentions.tolist(), decided.tolist(), chances[mentions, decided].tolist()
        for mention, value, chance in zip(*columns, strict=True):
            yield Value(mention, layer, details[value], chance)


def checked_values(attribute: Attribute, marked: Marked) -> Array:
    """Return the number of each mention's value, or -1 if that is not known."""
    numbers = np.array([number_of(attribute, mention) for mention in marked.records], int)
    is_known = marked.is_checked(attribute.layer) & marked.mentions.is_of(attribute.types)
    return np.where(is_known, numbers, -1)


class Codes(Struct, frozen=True, eq=False, tag="codes", tag_field="kind"):
    types: tuple[str, ...]
    index: CodeIndex
    model: CodeModel

    @property
    def layers(self) -> tuple[str, ...]:
        return (CODES,)

    @classmethod
    def train(cls, lesson: Lesson) -> Iterator["Codes"]:
        marked, passages = lesson.marked, lesson.marked.passages
        for vocabulary in lesson.schema.vocabularies:
            is_coded, index = marked.mentions.is_of(vocabulary.types), lesson.indexes[vocabulary]
            is_checked = marked.is_checked(CODES)
            codes = [
                marked.records[number].details.links if is_checked[number] else None
                for number in np.flatnonzero(is_coded).tolist()
            ]
            if len(index) or any(codes):
                train = partial(
                    train_codes,
                    index,
                    marked.mentions.pick(is_coded),
                    codes,
                    passages.documents,
                    seed=lesson.trainer.options.random_seed,
                    definitions=passages.short_forms,
                )
                yield cls(
                    vocabulary.types, index, lesson.recall([vocabulary, index], CodeModel, train)
                )

    def describe(self, scene: Scene) -> None:
        numbers, passages = np.flatnonzero(scene.mentions.is_of(self.types)), scene.passages
        candidates = self.model.candidates(
            self.index, scene.mentions.pick(numbers), passages.documents, passages.short_forms
        )
        is_open, doubts = scene.is_open(CODES)[numbers], np.zeros(len(scene.mentions))
        doubts[numbers] = candidates.doubts * is_open
        scene.add_doubts(doubts)
        rest = Candidates(*(column[is_open] for column in candidates))
        scene.values.append(self._values(rest, numbers[is_open]))

    def _values(self, candidates: Candidates, mentions: Array) -> Iterator[Value]:
        codes = np.unique(candidates.codes[candidates.codes >= 0]).tolist()
        links = {code: self.model.link(self.index, code) for code in codes}
        columns = mentions, candidates.answers, candidates.confidences, *candidates[:2]
        for mention, answer, chance, *best in zip(*(c.tolist() for c in columns), strict=True):
            ranked = tuple((links[c], p) for c, p in zip(*best, strict=True) if c >= 0)
            details = Details(links=(links[answer],) if answer >= 0 else ())
            yield Value(mention, CODES, details, chance, ranked)


class Relations(Struct, frozen=True, eq=False, tag="relations", tag_field="kind"):
    model: RelationModel

    @property
    def layers(self) -> tuple[str, ...]:
        return tuple(type_.layer for type_ in self.model.types)

    @classmethod
    def train(cls, lesson: Lesson) -> Iterator["Relations"]:
        marked = lesson.marked
        checked = {type_: marked.is_checked(type_.layer) for type_ in lesson.schema.relations}
        if types := [
            t
            for t, is_checked in checked.items()
            if is_checked[marked.mentions.is_of(t.sources)].any()
        ]:
            table, links = np.column_stack([checked[t] for t in types]), marked.links(types)
            train = partial(train_relations, types, marked.mentions, links, table, *lesson.common)
            yield cls(lesson.recall(types, RelationModel, train))

    def trust(self, votes: Votes, lesson: Lesson) -> Iterator[tuple[str, Array]]:
        marked = lesson.marked
        firsts, seconds, chances, _ = self.model.chances(marked.mentions, Shared.of(lesson.model))
        truths = self.truths(marked, firsts, seconds, chances)
        for type_, of_type in zip(self.model.types, truths, strict=True):
            yield type_.layer, likelihoods(votes.links(type_, firsts, seconds), of_type, 2)

    def truths(
        self, marked: Marked, firsts: Array, seconds: Array, chances: Array
    ) -> Iterator[Array]:
        """Yield for each type whether each pair is linked, or -1 if that is unknown or barred."""
        links = marked.links(self.model.types)
        for kind, type_ in enumerate(self.model.types):
            ends = links[links[:, 2] == kind, :2]
            ends = ends if type_.is_directed else np.vstack([ends, ends[:, ::-1]])
            is_linked = np.isin(firsts << 32 | seconds, ends[:, 0] << 32 | ends[:, 1])
            is_checked = marked.is_checked(type_.layer)
            is_known = is_checked[firsts] & is_checked[seconds] & (chances[:, kind] > 0)
            yield np.where(is_known, is_linked, -1)

    def _advised(self, pairs: Pairs, scene: Scene) -> Pairs:
        for kind, type_ in enumerate(self.model.types if scene.votes else ()):
            said = [(tables[type_.layer], v.links(type_, *pairs[:2])) for tables, v in scene.votes]
            alone = pairs.chances[:, kind]
            chances, is_voted = weighed(np.column_stack([1 - alone, alone]), said)
            pairs.chances[:, kind] = chances[:, 1]
            is_known = is_voted[:, 1] | (self.model.counts[kind] > 0)
            pairs.decided[:, kind] = (chances[:, 1] > THRESHOLD) & is_known
        return pairs

    def describe(self, scene: Scene) -> None:
        pairs = self._advised(self.model.chances(scene.mentions, scene.shared), scene)
        is_open = np.column_stack(list(map(scene.is_open, self.layers)))
        is_open = is_open[pairs.first] | is_open[pairs.second]
        pairs = pairs._replace(chances=pairs.chances * is_open, decided=pairs.decided & is_open)
        scene.doubts += self.model.doubts(pairs, scene.mentions)
        scene.ties.append(self._ties(pairs, scene.confidences))

    def _ties(self, pairs: Pairs, of_mentions: Array) -> Iterator[Tie]:
        """Yield the relations, each with the chance that it and both of its ends are right."""
        links = pairs.links
        chances = pairs.confidences * of_mentions[links[:, 0]] * of_mentions[links[:, 1]]
        for (first, second, kind), chance in zip(links.tolist(), chances.tolist(), strict=True):
            yield Tie(first, second, self.model.types[kind], chance)


Layer = Nesting | Attributes | Codes | Relations

# In the order in which they describe a scene. Each yields nothing if it has nothing to go by.
LEARNERS: dict[str, Callable[[Lesson], Iterator[Layer]]] = {
    "nested": Nesting.train,
    "attributes": Attributes.train,
    "codes": Codes.train,
    "relations": Relations.train,
}
