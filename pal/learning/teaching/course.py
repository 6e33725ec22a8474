"""Teaching every layer, and doing it again in folds, so that labels alone calibrate the pupil."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from msgspec import Struct

from pal import progress
from pal.annotation.layers import CODES
from pal.learning.layers.describer import Describer, LayerTrainer
from pal.learning.layers.examples import Example, Marked
from pal.learning.layers.learners import Layer
from pal.learning.models.calibration import Calibration, Prior, Tagged, calibrate
from pal.learning.models.splits import first_enough, splits_of
from pal.learning.models.training import Trainer
from pal.learning.passages import Passages
from pal.learning.teaching.calibration import Fold, calibrated_layer
from pal.learning.teaching.chunks import teach_chunks
from pal.text.corpus import Corpus
from pal.text.sentences import Sentence

_USUAL = Prior(0.55, -0.4, 1)  # a pupil's calibration on held-out training text of five corpora


class _Taught(Struct):
    """What the cache keeps of a pupil, besides its chain model's weights."""

    layers: tuple[Layer, ...]
    calibration: Calibration | None = None


@dataclass(frozen=True, eq=False)
class Course:
    """All that a pupil learns from. `trainer` makes its teacher, which must be a ChainCRF."""

    trainer: Trainer
    labelled: Sequence[Sentence]
    text: Corpus  # unread, with the sentences of a document next to each other
    groups: Sequence[str]  # of each of those sentences; empty if it stands alone
    layers: LayerTrainer = field(default_factory=LayerTrainer)
    examples: Sequence[Example] = ()

    def pupil(self, calibrated: bool = False) -> Describer:
        """Teach a model. Its codes come from the labels alone, as no teacher knows more."""
        trainer, schema = self.trainer.tuned(self.labelled), self.layers.schema
        others = LayerTrainer(schema.only(lambda layer: layer != CODES))
        course = replace(self, trainer=trainer, layers=others)
        with progress.within("Teaching"):
            pupil = course._taught()
        if calibrated:
            pupil = course._calibrated(pupil)
        if not schema.vocabularies:
            return pupil
        coder, alone = replace(self.layers, schema=schema.only(CODES.__eq__)), trainer.alone()
        codes = coder.train(alone, alone.train(self.labelled), self.examples).trained
        return replace(pupil, trained=pupil.trained + codes)

    @cached_property
    def _key(self) -> str:
        sources, folds = self.trainer.resources.suggestions, self.trainer.options.for_folds()
        said = [source.key for source in sources]
        return self.trainer.key("taught", self.labelled, self.text.fingerprints, said, folds)

    def _layers_key(self, kind: str) -> str:
        return self.trainer.key(kind, self._key, self.groups, self.layers.schema, self.examples)

    def _taught(self) -> Describer:
        trainer, teacher = self.trainer, self.trainer.train(self.labelled)
        plain = trainer.with_resources(encoder=None, suggestions=())
        model = teach_chunks(plain, teacher, self.labelled, self.text, self._key)
        if not self.layers.schema:
            return Describer(model)

        def teach() -> _Taught:
            guessed = self._guessed(self.layers.train(trainer, teacher, self.examples))
            return _Taught(self.layers.train(plain, model, [*self.examples, *guessed]).trained)

        kept = trainer.cache.recall(self._layers_key("taught layers"), _Taught, teach)
        return Describer(model, kept.layers)

    def _guessed(self, teacher: Describer) -> Iterator[Example]:
        """Yield the text with the teacher's layers, unless those know no more than the labels."""
        if len(self.text) and (self.trainer.resources.encoder or teacher.advisers):
            documents = [group or number for number, group in enumerate(self.groups)]
            guesses = teacher.predict(Passages.of(self.text, documents))
            for guess, group in zip(guesses, self.groups, strict=True):
                if guess.annotation:
                    yield Example(replace(guess.sentence, group=group), guess.annotation)

    def _calibrated(self, pupil: Describer) -> Describer:
        def fit() -> _Taught:
            tagged, folds = list[tuple[Sentence, Tagged]](), list[Fold]()
            for of_fold, held in self._folds():
                corpus = Corpus.of(sentence.tokens for sentence in held)
                tagged += zip(held, of_fold.model.tag_with_confidence(corpus), strict=True)
                if pupil.trained:
                    texts = set(corpus)
                    examples = [e for e in self.examples if e.sentence.tokens in texts]
                    folds.append((of_fold, Marked.of(examples, self.trainer.types)))
            layers = tuple(calibrated_layer(layer, folds) for layer in pupil.trained)
            return _Taught(layers, calibrate(tagged, _USUAL))

        kept = self.trainer.cache.recall(self._layers_key("calibrated pupil"), _Taught, fit)
        return Describer(replace(pupil.model, calibration=kept.calibration), kept.layers)

    def _folds(self) -> Iterator[tuple[Describer, list[Sentence]]]:
        """Yield pupils, each with labelled sentences that it and its teacher have not seen.

        Nor has it been taught on the rest of their documents, which new text would not give it.
        """
        splits = list(first_enough(splits_of(self.labelled, self.trainer.options), self.labelled))
        for turn, (_, rest, positions) in enumerate(splits, 1):
            held, texts = [self.labelled[n] for n in positions], {s.tokens for s in rest}
            apart = {s.group for s in held} - {s.group for s in rest} - {""}
            kept = [n for n, group in enumerate(self.groups) if group not in apart]
            course = replace(
                self,
                labelled=rest,
                text=self.text.take(np.array(kept, int)),
                groups=[self.groups[n] for n in kept],
                examples=[example for example in self.examples if example.sentence.tokens in texts],
            )
            with progress.within(f"Calibrating, fold {turn} of {len(splits)}"):
                pupil = course._taught()
            yield pupil, held
