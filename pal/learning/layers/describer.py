"""Find, then describe: the chain model's chunks, or people's, get every layer that is learnt."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cache
from itertools import starmap
from typing import NamedTuple

import numpy as np

from pal import progress
from pal.annotation.layers import NESTED
from pal.annotation.records import Annotation
from pal.annotation.schema import Schema, Vocabulary
from pal.learning.features.suggestions import Suggestions
from pal.learning.layers.advice import LayerAdviser, Votes
from pal.learning.layers.codes.index import CodeIndex
from pal.learning.layers.examples import Example, Marked
from pal.learning.layers.guesses import with_guesses
from pal.learning.layers.learners import LEARNERS, Attributes, Layer, Lesson, Nesting, Relations
from pal.learning.layers.mentions import Mentions
from pal.learning.layers.nested import can_revise
from pal.learning.layers.scene import Scene
from pal.learning.layers.shared import Shared
from pal.learning.models.model import Model
from pal.learning.models.training import Trainer
from pal.learning.passages import Passages
from pal.learning.suspects import Prediction
from pal.text.corpus import Array, Corpus

# An encoder's vectors are held in memory while all the layers read them.
_TOKENS_IN_PART, _ENCODED_TOKENS_IN_PART = 1_000_000, 50_000
_USUAL = 0.8  # the confidence of a chunk, where it is not worth working out
Tag = Callable[[Corpus], Sequence[Prediction]]


class Described(NamedTuple):
    annotation: Annotation
    doubt: float  # the errors to expect in what the layers have added


@dataclass(frozen=True, eq=False)
class Describer:
    model: Model
    trained: tuple[Layer, ...] = ()
    advisers: tuple[LayerAdviser, ...] = ()  # which no saved model holds

    @property
    def layers(self) -> frozenset[str]:
        """Return the layers that it predicts, which leaves out any that nobody has checked."""
        return frozenset(layer for trained in self.trained for layer in trained.layers)

    def parts(self, passages: Passages) -> Iterator[Passages]:
        """Yield the text in parts. While one is worked on, no sentence of it is encoded twice."""
        if not self.trained:
            yield passages
            return
        is_encoded = bool(Shared.of(self.model).encoded)
        for part in passages.parts(_ENCODED_TOKENS_IN_PART if is_encoded else _TOKENS_IN_PART):
            with self._encoding_once(part.corpus):
                yield part

    def _encoding_once(self, corpus: Corpus) -> AbstractContextManager[None]:
        encoded = Shared.of(self.model).encoded
        return encoded.encoder.keeping(corpus) if encoded else nullcontext()

    def predict(
        self, passages: Passages, tag: Tag | None = None, revise: bool = True
    ) -> list[Prediction]:
        """Return each sentence's chunks, as the model or `tag` finds them, and its layers.

        A model of nested mentions chooses the chunks anew, unless it may not `revise` them. `tag`
        then gives only the suspects and the doubt.
        """
        parts = self.parts(passages)
        return [guess for part in parts for guess in self._predicted(part, tag, revise)]

    def _predicted(self, passages: Passages, tag: Tag | None, revise: bool) -> Sequence[Prediction]:
        corpus, model = passages.corpus, self.model
        nesting = next((layer for layer in self.trained if isinstance(layer, Nesting)), None)
        if revise and nesting and can_revise(nesting.model, model):
            scene = nesting.find_all(model, passages)
            tagged = list(starmap(Prediction, scene.tagged()))
            for number, guess in enumerate(tag(corpus) if tag else ()):
                tagged[number] = Prediction(*tagged[number][:2], guess.suspects, guess.doubt)
        else:
            tagged = list(
                tag(corpus) if tag else starmap(Prediction, model.tag_with_confidence(corpus))
            )
            if not self.trained:
                return tagged
            chunks = Mentions.of(corpus, (guess.sentence.spans for guess in tagged))
            confidences = np.array([chance for guess in tagged for chance in guess.confidences])
            scene = Scene.of_chunks(passages, model, chunks, confidences)
        annotations = with_guesses(self._run(scene), [Annotation(layers=self.layers)] * len(corpus))
        rows = zip(tagged, annotations, scene.doubts.tolist(), strict=True)
        return [Prediction(*guess[:4], annotation, doubt) for guess, annotation, doubt in rows]

    def doubts(self, passages: Passages) -> Array:
        """Return the errors to expect in each unread sentence, besides those in its chunks."""
        doubts = [np.zeros(0)]
        for part in self.parts(passages):
            spans = (sentence.spans for sentence in self.model.tag(part.corpus))
            chunks = Mentions.of(part.corpus, spans)
            scene = Scene.of_chunks(part, self.model, chunks, np.full(len(chunks), _USUAL))
            doubts.append(self._run(scene).doubts)
        return np.concatenate(doubts)

    def complete(self, examples: Sequence[Example], types: Sequence[str]) -> list[Described]:
        """Return each annotation with guesses in the layers that nobody has checked there.

        What people have said stays as it is, and so does its coverage.
        """
        marked = Marked.of(examples, types)
        scene = Scene(
            marked.passages,
            self.model,
            marked.mentions,
            np.arange(len(marked.mentions)),
            np.ones(len(marked.mentions)),
            np.array([not mention.is_nested for mention in marked.records], bool),
            cache(marked.is_checked),
            np.array([NESTED not in example.annotation.layers for example in examples], bool),
        )
        given = [example.annotation for example in examples]
        annotations = with_guesses(self._run(scene), given, marked.numbers)
        return list(map(Described, annotations, scene.doubts.tolist()))

    def _run(self, scene: Scene) -> Scene:
        scene.advisers = self.advisers
        for layer in self.trained if len(scene.mentions) else ():
            layer.describe(scene)
        return scene


@dataclass(frozen=True, eq=False)
class LayerTrainer:
    """Everything that training the layers needs, except the examples and their chain model."""

    schema: Schema = field(default_factory=Schema)
    indexes: Mapping[Vocabulary, CodeIndex] = field(default_factory=dict)

    def train(
        self, trainer: Trainer, model: Model, examples: Sequence[Example], calibrated: bool = False
    ) -> Describer:
        """Train each layer. All are calibrated, but nested mentions only if `calibrated`."""
        if not self.schema:
            return Describer(model)
        marked, trained = Marked.of(examples, trainer.types), list[Layer]()
        lesson = Lesson(self.schema, self.indexes, marked, trainer, model, calibrated)
        for name, learn in LEARNERS.items():
            progress.report(f"Training: {name}")
            trained += learn(lesson)
        sources = (source for source in trainer.resources.suggestions if source.annotations)
        advisers = (_adviser(source, trained, lesson) for source in sources)
        return Describer(model, tuple(trained), tuple(advisers))


def _adviser(source: Suggestions, trained: Sequence[Layer], lesson: Lesson) -> LayerAdviser:
    votes = Votes(source, lesson.marked.mentions)
    advised = (layer for layer in trained if isinstance(layer, Attributes | Relations))
    return LayerAdviser(source, dict(t for layer in advised for t in layer.trust(votes, lesson)))
