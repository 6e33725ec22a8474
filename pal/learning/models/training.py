"""From labelled sentences to a model. To add a kind of model, add a line to KINDS."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

import numpy as np

from pal import progress
from pal.errors import PalError
from pal.formats.record_cache import RecordCache, key_of
from pal.learning.features.design import Design, Features
from pal.learning.features.feature_sets import Resources, crf_features, paper_features
from pal.learning.models import crf, logistic, own_classifier, ssvm
from pal.learning.models.advice import Advice, Adviser
from pal.learning.models.calibration import Prior, Tagged, calibrate
from pal.learning.models.fitted import Fitted
from pal.learning.models.model import WORKERS, Model
from pal.learning.models.splits import Split, first_enough, splits_of
from pal.learning.models.trust import Fold, fit_tables
from pal.learning.options import ModelName, Options
from pal.learning.own_code import OwnCode
from pal.learning.states import States
from pal.processes import in_threads, on_one_thread
from pal.text.corpus import Array, Corpus
from pal.text.scores import score
from pal.text.sentences import Sentence, Span, count_chunks, count_tokens

T = TypeVar("T")

C_VALUES = (1, 5, 10)
_SENTENCES_FOR_TRUST = 1_000
_SENTENCES_FOR_TRIAL = 50
# Of a training set, in tokens times states. With fewer, threads would only wait for each other.
_CELLS_WORTH_THREADS = 100_000
_CELLS_SIDE_BY_SIDE = 20_000_000  # in all threads together, which bounds the memory


class Kind(NamedTuple):
    features: Callable[[Corpus, Options, Resources], Features]
    # From the design, `States.encode`, the states, the options and `States.unknown`,
    # to the weights and the transitions. None for a classifier from settings.py.
    fit: Callable[[Design, Array, States, Options, Array], tuple[Array, Array]] | None
    roles: str = "BI"
    per_token: bool = False
    usual: Prior = Prior()  # of its calibration


KINDS: dict[ModelName, Kind] = {
    # Its prior is the typical calibration on held-out training text of five corpora.
    "ChainCRF": Kind(crf_features, crf.fit, roles="BIES", usual=Prior(0.68, -0.4, 1)),
    "NonStructuredLogisticRegression": Kind(paper_features, logistic.fit, per_token=True),
    "StructuredModelFrankWolfeSSVM": Kind(paper_features, ssvm.fit),
}
_OWN_KIND = Kind(crf_features, None)


@dataclass(frozen=True, eq=False)
class Trainer:
    """Everything that training needs except the sentences, whose spans must be of `types`."""

    types: tuple[str, ...]
    options: Options = field(default_factory=Options)
    resources: Resources = field(default_factory=Resources)
    cache: RecordCache = field(default_factory=RecordCache)

    @property
    def kind(self) -> Kind:
        model_type = self.options.model_type
        return _OWN_KIND if isinstance(model_type, OwnCode) else KINDS[model_type]

    def with_options(self, **changes: object) -> "Trainer":
        return replace(self, options=replace(self.options, **changes))  # type: ignore[arg-type]

    def with_resources(self, **changes: object) -> "Trainer":
        return replace(self, resources=replace(self.resources, **changes))  # type: ignore[arg-type]

    def alone(self) -> "Trainer":
        """Return the trainer of models that know nothing of suggestions."""
        return self.with_resources(suggestions=()) if self.resources.suggestions else self

    def key(self, *inputs: object) -> str:
        """Return the cache's key for what follows from the inputs and this trainer.

        Suggestions and the settings for folds count only if they are among the inputs. A
        classifier from settings.py may depend on anything, so its key is empty.
        """
        if self.options.own_classifier or not self.cache.mark:
            return ""
        return key_of(self.types, self.options.for_fitting(), self.resources.key, inputs)

    def train(self, labelled: Sequence[Sentence]) -> Model:
        trainer = self.tuned(labelled)
        model = trainer._fit(labelled)
        return trainer.advise(model, labelled) if self.resources.suggestions else model

    def require_saveable(self, labelled: Sequence[Sentence]) -> None:
        """Refuse a classifier that cannot be saved, as soon as a few sentences show that."""
        if self.options.own_classifier:
            few = [sentence for sentence in labelled if sentence.spans][:_SENTENCES_FOR_TRIAL]
            trial = None
            with suppress(PalError):  # it may need more data, and training then reports any fault
                trial = replace(self, resources=Resources())._fit(few)
            if trial:
                trial.require_weights()

    def train_calibrated(self, labelled: Sequence[Sentence]) -> Model:
        """Return the model of `train`, with confidences that held-out predictions bear out."""
        trainer = self.tuned(labelled)
        model = trainer.train(labelled)
        splits = list(first_enough(splits_of(labelled, self.options), labelled))
        held = [labelled[n] for split in splits for n in split.positions]
        usual, noun = self.kind.usual, "Calibrating, fold"
        alone = trainer._held_out(labelled, splits, noun)
        model = replace(model, calibration=calibrate(zip(held, alone, strict=True), usual))
        if not (advice := model.advice):
            return model
        advised: list[Tagged] = []
        folds = trainer.alone().train_each([split.rest for split in splits], noun)
        for fold, split in zip(folds, splits, strict=True):
            both = fold.advised(replace(advice, model_states=fold.states))
            advised += both.tag_with_confidence(
                Corpus.of(labelled[n].tokens for n in split.positions)
            )
        calibration = calibrate(zip(held, advised, strict=True), usual)
        return replace(model, advice=replace(advice, calibration=calibration))

    def _fit(self, labelled: Sequence[Sentence]) -> Model:
        """Train a model that knows nothing of suggestions."""
        draft = Draft(self, labelled)
        if fit := self.kind.fit:

            def train() -> Fitted:
                with on_one_thread():  # which is also faster at these sizes
                    return Fitted.of(*fit(*draft.lesson()))

            return draft.model(self.cache.recall(draft.key, Fitted, train))
        with on_one_thread():
            weights, classifier = own_classifier.fit(*draft.lesson())
        fitted = Fitted.of(weights, np.zeros((len(draft.states), len(draft.states))))
        return replace(draft.model(fitted), classifier=classifier)

    def advise(
        self,
        model: Model,
        labelled: Sequence[Sentence],
        fold: Split | None = None,
        trained: Mapping[int, Model] | None = None,
    ) -> Model:
        """Add the suggestions to a model, each source trusted as far as the labels bear it out.

        The model of a `fold` goes by the other folds' labels alone, as their `trained` models score
        them.
        """
        sources, known = self.resources.suggestions, fold.rest if fold else labelled
        counterparts = [source.counterparts(known) for source in sources]
        suggested = {type_ for of_source in counterparts for type_ in of_source.values()}
        more = (type_ for type_ in self.types if type_ in suggested)
        states = States(tuple(dict.fromkeys([*model.states.types, *more])), model.states.roles)
        advisers = [Adviser(*pair, states) for pair in zip(sources, counterparts, strict=True)]

        def fit() -> list[Array]:
            corpus, texts = Corpus.of(s.tokens for s in labelled), {s.tokens for s in known}
            is_seen = np.any([source.find(corpus)[0] for source in sources], axis=0)
            is_seen &= np.array([sentence.tokens in texts for sentence in labelled], bool)
            narrowed = (
                split._replace(positions=[n for n in split.positions if is_seen[n]])
                for split in splits_of(labelled, self.options)
            )
            splits = list(first_enough(narrowed, labelled, _SENTENCES_FOR_TRUST))
            models = (
                (trained[split.number] for split in splits)
                if trained
                else self.alone().train_each([split.rest for split in splits], "Fold")
            )
            folds = [
                Fold(of_fold, [labelled[n] for n in split.positions], advisers, states)
                for of_fold, split in zip(models, splits, strict=True)
            ]
            return fit_tables(advisers, states, known, folds)

        said = [source.key for source in sources]
        inputs = ["trust", labelled, self.options.for_folds(), fold and fold.number, states.types]
        with progress.within("Weighing the suggestions"), on_one_thread():
            tables = self.cache.recall(self.key(*inputs, said), list[Array], fit)
        return model.advised(Advice(advisers, tables, model.states, states))

    def tuned(self, labelled: Sequence[Sentence]) -> "Trainer":
        """Return a trainer fixed to the C that gives the best F1, if cross-validation is on."""
        if not self.options.use_cross_validation or len(labelled) < 2:
            return self

        def best() -> int:
            alone = self.alone().with_options(use_cross_validation=False)
            tried = {c: alone.with_options(c_value=c).cross_validate(labelled) for c in C_VALUES}
            return max(tried, key=lambda c: score(labelled, tried[c]).f1)

        c_value = self.cache.recall(self.key("C", labelled, self.options.for_folds()), int, best)
        return self.with_options(use_cross_validation=False, c_value=c_value)

    def folds(self, labelled: Sequence[Sentence]) -> Iterator[tuple[Model, list[int]]]:
        """Yield each fold's model, with the positions that it was not trained on.

        Nor was it trained on their copies in other folds. If that leaves nothing, it sees no chunk.
        """
        splits = self._all_splits(labelled)
        models = self.alone().train_each([split.rest for split in splits], "Fold")
        if self.resources.suggestions:
            trained = dict(enumerate(models))
            models = (self.advise(trained[s.number], labelled, s, trained) for s in splits)
        return zip(models, (split.positions for split in splits), strict=True)

    def cross_validate(self, labelled: Sequence[Sentence]) -> list[Sentence]:
        """Return each sentence as tagged by a model trained without it, and with no advice."""
        splits = self._all_splits(labelled)
        positions = (n for split in splits for n in split.positions)
        tagged = dict(zip(positions, self._held_out(labelled, splits, "Fold"), strict=True))
        return [tagged[n][0] for n in range(len(labelled))]

    def _all_splits(self, labelled: Sequence[Sentence]) -> list[Split]:
        blank = [Sentence(labelled[0].tokens)]
        return [s._replace(rest=s.rest or blank) for s in splits_of(labelled, self.options)]

    def _held_out(
        self, labelled: Sequence[Sentence], splits: Sequence[Split], noun: str
    ) -> Iterator[Tagged]:
        """Yield the folds' sentences as their models tag them, with the chunks' probabilities."""
        alone = self.alone()

        def tag(number: int) -> list[Tagged]:
            _, rest, positions = splits[number]
            held = [labelled[n].tokens for n in positions]

            def predict() -> list[tuple[tuple[Span, ...], list[float]]]:
                tagged = alone.train(rest).tag_with_confidence(Corpus.of(held))
                return [(sentence.spans, chances) for sentence, chances in tagged]

            key = alone.key("held out", rest, held, self.options.for_folds())
            rows = self.cache.recall(key, list[tuple[tuple[Span, ...], list[float]]], predict)
            return [(Sentence(t, spans), p) for t, (spans, p) in zip(held, rows, strict=True)]

        for of_fold in self._side_by_side(tag, [split.rest for split in splits], noun):
            yield from of_fold

    def train_each(self, sets: Sequence[Sequence[Sentence]], noun: str) -> Iterator[Model]:
        """Yield a model for each set, in order."""
        return self._side_by_side(lambda number: self.train(sets[number]), sets, noun)

    def _side_by_side(
        self, train: Callable[[int], T], sets: Sequence[Sequence[Sentence]], noun: str
    ) -> Iterator[T]:
        """Call `train` with each set's number, in as many threads as cores and memory allow."""

        def work(number: int) -> T:
            with progress.within(f"{noun} {number + 1} of {len(sets)}"):
                return train(number)

        cells = max(map(count_tokens, sets), default=1) * (1 + 4 * len(self.types))
        workers = min(WORKERS, _CELLS_SIDE_BY_SIDE // cells)
        # scikit-learn's solver draws from one generator for the whole process.
        if cells < _CELLS_WORTH_THREADS or self.kind.fit is not crf.fit:
            workers = 1
        with on_one_thread():
            yield from in_threads(work, range(len(sets)), workers)


class Draft:
    """A model less its weights."""

    def __init__(self, trainer: Trainer, labelled: Sequence[Sentence]) -> None:
        self._trainer, self._labelled = trainer, labelled
        self._corpus = Corpus.of(sentence.tokens for sentence in labelled)
        self._chunks = count_chunks(labelled)
        types = tuple(type_ for type_ in trainer.types if type_ in self._chunks)
        self.states = States(types or trainer.types, trainer.kind.roles)
        self.features = trainer.kind.features(self._corpus, trainer.options, trainer.resources)
        self.key = trainer.key("chain", labelled)

    def lesson(self) -> tuple[Design, Array, States, Options, Array]:
        """Return the arguments of `Kind.fit`."""
        progress.report("Training")
        design, states = Design(self.features, self._corpus), self.states
        unknown = states.unknown(_with_counterexamples(self._labelled))
        return design, states.encode(self._labelled), states, self._trainer.options, unknown

    def model(self, fitted: Fitted) -> Model:
        return Model(
            self.features,
            self.states,
            fitted.weights(),
            fitted.transitions,
            dict(self._chunks),
            self._corpus.common_words(),
            self._trainer.kind.per_token,
            key=self.key,
        )


def _with_counterexamples(labelled: Sequence[Sentence]) -> Sequence[Sentence]:
    """If no sentence was checked for a type, count those that have a chunk of it as checked.

    Nothing would otherwise show what is not of that type, and a model would find it everywhere.
    """
    if not (seen := count_chunks(labelled)):
        return [Sentence(sentence.tokens) for sentence in labelled]
    never_checked = {t for t in seen if all(t in s.unknown for s in labelled)}
    if not never_checked:
        return labelled
    return [
        replace(s, unknown=s.unknown - never_checked.intersection(count_chunks([s])))
        for s in labelled
    ]
