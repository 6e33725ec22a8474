"""Filling in what nobody has checked: from a checked copy, an audit's predictions, or a model."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, pairwise, starmap

from pal.annotation.flattening import with_chunks
from pal.annotation.layers import CODES
from pal.annotation.records import Annotation
from pal.annotation.schema import Schema
from pal.formats.corpora import Entry, Text
from pal.learning.cluster import Workers, here
from pal.learning.layers.codes.short_forms import short_forms_in
from pal.learning.layers.describer import Describer
from pal.learning.layers.examples import Example
from pal.learning.models.model import Model
from pal.learning.passages import Passages, ShortForms
from pal.learning.suspects import Prediction, predict
from pal.project.contents import Contents
from pal.project.predictions import Predictions
from pal.text.corpus import Corpus
from pal.text.placed import Placed, counted_positions
from pal.workflow.output.unchecked import likeness, open_layers
from pal.workflow.training.layers import train_describer
from pal.workflow.training.resources import project_trainer, train_model
from pal.workflow.training.teaching import stand_in, uses_pupil

TOKENS_AT_ONCE = 500_000


class Predictor:
    """A trained model's predictions, worked out here or on a cluster."""

    def __init__(self, describer: Describer, workers: Workers = here) -> None:
        self.describer, self._workers, self.layers = describer, workers, describer.layers

    @property
    def learnt(self) -> frozenset[str]:
        """The layers that the model has had labels to learn from."""
        return self.describer.layers

    def __call__(self, passages: Passages) -> Iterable[Prediction]:
        passages = passages if self.layers else Passages.apart(passages.corpus)  # to share it out
        return chain.from_iterable(self._workers(self.describer.predict, passages))

    def complete(
        self, examples: Sequence[Example], contents: Contents, is_disputed: Sequence[bool]
    ) -> list[Annotation]:
        """Return people's annotations, with guesses in the layers that are unknown there."""
        types = contents.project.settings.types
        return [said.annotation for said in self.describer.complete(examples, types)]


class ProjectPredictor(Predictor):
    """The audited predictions, where there are any. It trains a model only if one is needed.

    If the audit's layers are outdated, a new model describes the audited chunks.
    """

    def __init__(
        self,
        contents: Contents,
        audited: Predictions | None = None,
        suspects: bool = False,
        calibrated: bool = True,
        with_layers: bool = True,
    ) -> None:
        self._contents, self._audited = contents, audited
        self._suspects, self._calibrated = suspects, calibrated
        self.schema = contents.view.schema if with_layers else Schema()
        self._stored = audited.layers if audited is not None and with_layers else None
        if self._stored:
            self.schema = self._stored.schema
        elif audited is not None and not with_layers:
            self._audited = replace(audited, layers=None)
        self.layers = frozenset(self.schema.layers)

    @property
    def learnt(self) -> frozenset[str]:
        return self.layers if self._stored else self.describer.layers & self.layers

    def __call__(self, passages: Passages) -> Iterable[Prediction]:
        if self.schema and not self._stored:
            return self.describer.predict(passages, self._tagged, revise=self._audited is None)
        if self._revises_chunks:
            guesses = self.describer.predict(passages)
            return [Prediction(guess.sentence, guess.confidences) for guess in guesses]
        return self._tagged(passages.corpus)

    @property
    def _revises_chunks(self) -> bool:
        """Whether a format with no layers needs the nested model, to get the others' chunks."""
        is_flat = not (self.schema or self._suspects) and self._audited is None
        return is_flat and self._contents.view.schema.nested

    def _tagged(self, corpus: Corpus) -> list[Prediction]:
        if self._audited is None:
            return list(self._tag(corpus))
        known = list(self._audited.of(corpus))
        lacking = [number for number, guess in enumerate(known) if guess is None]
        fresh = iter(self._tag(corpus.take(lacking)) if lacking else ())
        return [guess or next(fresh) for guess in known]

    def complete(
        self, examples: Sequence[Example], contents: Contents, is_disputed: Sequence[bool]
    ) -> list[Annotation]:
        known = list(map(self._audited_guesses, examples, is_disputed))
        lacking = [example for example, said in zip(examples, known, strict=True) if not said]
        fresh = iter(super().complete(lacking, contents, ()) if lacking else ())
        return [annotation or next(fresh) for annotation in known]

    def _audited_guesses(self, example: Example, is_disputed: bool) -> Annotation | None:
        """Add the audited guesses, which a later dispute lacks. None means a model is needed."""
        said = example.annotation
        if not open_layers(said, self.schema):
            return said
        if not self._stored:
            return None
        late = self._stored.late
        row = late.row(likeness(example.sentence.tokens, said, self.schema))
        return late.guesses.put_into(said, row) if row >= 0 or is_disputed else None

    @cached_property
    def describer(self) -> Describer:  # type: ignore[override]
        schema = self.schema or Schema(nested=self._revises_chunks)
        if uses_pupil(self._contents):
            return stand_in(self._contents, schema, "predictions are those of", self._calibrated)
        if schema:
            return train_describer(self._contents, self._calibrated, schema)
        return Describer(train_model(self._contents, self._calibrated))

    @cached_property
    def _tag(self) -> Callable[[Corpus], Iterable[Prediction]]:
        contents, model = self._contents, self.describer.model
        if not self._suspects:
            return lambda corpus: starmap(Prediction, model.tag_with_confidence(corpus))
        if contents.project.settings.model_type == "ChainCRF":
            return partial(predict, model)
        # Small chances, and doubt, mean little in the paper's models.
        trainer = project_trainer(contents).with_options(model_type="ChainCRF")
        return partial(_with_suspects_of, trainer.train(contents.for_training()), model)


def _with_suspects_of(crf: Model, model: Model, corpus: Corpus) -> list[Prediction]:
    pairs = zip(predict(crf, corpus), model.tag_with_confidence(corpus), strict=True)
    return [Prediction(*tagged, guess.suspects, guess.doubt) for guess, tagged in pairs]


def with_predictions(
    texts: Iterable[Text],
    predictor: Predictor,
    contents: Contents | None = None,
    disputes: bool = True,
) -> Iterator[Text]:
    """Yield the same texts with a tagging for each unchecked sentence.

    Given a project, a repeat gets the annotation of its checked copy and, with `disputes`, a
    sentence in dispute gets what all its versions share. Then these and the checked sentences get
    guesses in the layers that nobody has checked there.
    """
    rest = iter(texts)
    while block := list(_up_to(rest, TOKENS_AT_ONCE)):
        entries = [entry for text in block for entry in text.entries]
        documents = [number for number, text in enumerate(block) for _ in text.entries]
        short_forms: Sequence[ShortForms] = [{}] * len(block)
        if CODES in predictor.layers:
            short_forms = short_forms_in((e.sentence.tokens for e in t.entries) for t in block)
        unchecked = [n for n, entry in enumerate(entries) if entry.standing == "unchecked"]
        corpus = Corpus.of(entries[n].sentence.tokens for n in unchecked)
        if contents:
            for n, fingerprint in zip(unchecked, corpus.fingerprints.tolist(), strict=True):
                entries[n] = _as_known(entries[n], fingerprint, contents, disputes)
            _complete(entries, documents, short_forms, predictor, contents)
        left = [place for place, n in enumerate(unchecked) if entries[n].standing == "unchecked"]
        keys = [documents[unchecked[place]] for place in left]
        passages = Passages.of(corpus.take(left), keys, [short_forms[key] for key in keys])
        for place, guess in zip(left, predictor(passages) if left else (), strict=True):
            entries[unchecked[place]] = _predicted(entries[unchecked[place]], guess)
        filled = iter(entries)
        yield from (replace(text, entries=[next(filled) for _ in text.entries]) for text in block)


def _as_known(entry: Entry, fingerprint: int, contents: Contents, disputes: bool) -> Entry:
    view = contents.view
    case = view.disputes.get(entry.id) if disputes else None
    if case and case.judgement.tokens == entry.sentence.tokens:
        sentence, annotation = with_chunks(case.judgement.tokens, case.shared_marks), case.shared
    elif copy := contents.repeats.copy(fingerprint):
        entry, placed, label = replace(entry, is_repeat=True), entry.placed, copy.label
        if placed and placed.tokens != label.tokens:
            at = counted_positions([placed])
            extents = ((at[start], at[end - 1] + 1) for start, end in pairwise(label.offsets()))
            entry = replace(entry, placed=Placed(label.tokens, tuple(extents)))
        sentence, annotation = view.listed.respell(label.sentence), copy.annotation
    else:
        return entry
    return replace(
        entry,
        sentence=sentence,
        standing="predicted",
        confidences=[1.0] * len(sentence.spans),
        annotation=None if annotation.is_flat else annotation,
        layers=annotation.layers,
    )


def _complete(
    entries: list[Entry],
    documents: Sequence[int],
    short_forms: Sequence[ShortForms],
    predictor: Predictor,
    contents: Contents,
) -> None:
    """Put guesses into the entries that have people's mentions, in the layers unknown there."""
    examples = {}
    for number, entry in enumerate(entries if predictor.layers else ()):
        mentions = entry.annotation.mentions if entry.annotation else ()
        if entry.sentence.spans and (
            not predictor.layers <= entry.layers
            or any(not predictor.layers.isdisjoint(mention.unchecked) for mention in mentions)
        ):
            said = entry.annotation or Annotation.of_sentence(entry.sentence)
            key = documents[number]
            annotation = Annotation(said.mentions, said.relations, entry.layers)
            examples[number] = Example(entry.sentence, annotation, key, short_forms[key])
    disputed = [entries[n].standing == "predicted" and not entries[n].is_repeat for n in examples]
    completed = predictor.complete(list(examples.values()), contents, disputed) if examples else []
    for number, annotation in zip(examples, completed, strict=True):
        entry, patchy = entries[number], (mention.unchecked for mention in annotation.mentions)
        guessed = predictor.learnt - entry.layers.difference(*patchy)
        filled = entry.annotation if annotation.is_flat else annotation
        entries[number] = replace(entry, annotation=filled, guessed=guessed)


def _predicted(entry: Entry, guess: Prediction) -> Entry:
    annotation = guess.annotation or Annotation()
    return Entry(
        guess.sentence,
        "predicted",
        entry.placed,
        guess.confidences,
        guess.suspects,
        entry.id,
        annotation=None if annotation.is_flat else annotation,
        layers=annotation.layers,
        drafts=entry.drafts,
    )


def _up_to(texts: Iterator[Text], tokens: int) -> Iterator[Text]:
    for text in texts:
        yield text
        if (tokens := tokens - sum(len(entry.sentence) for entry in text.entries)) <= 0:
            return
