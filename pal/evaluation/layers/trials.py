"""Asking a model about labelled sentences that it has not seen, in two ways."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from pal import progress
from pal.annotation.layers import NESTED
from pal.annotation.records import Annotation
from pal.annotation.restricting import restricted
from pal.evaluation.layers.answers import Answer, Question, Questionnaire
from pal.evaluation.layers.labels import Labels, Outcome
from pal.learning.layers.describer import Describer, LayerTrainer
from pal.learning.layers.examples import Example, Marked
from pal.learning.models.model import Model
from pal.learning.models.training import Trainer
from pal.text.sentences import Sentence

Guesses = dict[Question, Answer]
Fold = tuple[Describer, Sequence[int]]  # with the positions of the sentences that it is asked about


class Trial(NamedTuple):
    given: list[Outcome]  # for the labelled mentions; inner ones, for the labelled chunks
    end_to_end: list[Outcome]  # for the mentions that the model finds
    learnt: frozenset[str]  # the layers that any of the models predicts
    tagged: Sequence[Sentence] = ()  # with the chunks that were found end to end


def labels_for(layers: LayerTrainer, types: Sequence[str], examples: Sequence[Example]) -> Labels:
    return Labels(Questionnaire(layers.schema, types, layers.indexes), examples)


def with_layers(
    folds: Iterable[tuple[Model, list[int]]],
    trainer: Trainer,
    layers: LayerTrainer,
    examples: Sequence[Example],
) -> Iterator[Fold]:
    """Give each fold's chain model its layers, from the sentences that it was trained on."""
    for number, (model, positions) in enumerate(folds, 1):
        texts = {examples[n].sentence.tokens for n in positions}
        rest = [example for example in examples if example.sentence.tokens not in texts]
        with progress.within(f"Layers, fold {number}"):
            describer = layers.train(trainer, model, rest)
        yield describer, positions


def run_trial(labels: Labels, folds: Iterable[Fold], end_to_end: bool = True) -> Trial:
    questionnaire, learnt = labels.questionnaire, set[str]()
    given: list[Guesses] = [{} for _ in labels.examples]
    predicted: list[Guesses] = [{} for _ in labels.examples]
    tagged: dict[int, Sentence] = {}
    for describer, positions in folds:
        learnt |= describer.layers
        examples = [labels.examples[n] for n in positions]
        for is_nested in (False, True):
            completed = _completed(describer, examples, questionnaire.types, is_nested)
            for number, annotation in zip(positions, completed, strict=True):
                answers = questionnaire.answers(annotation).items()
                given[number] |= {q: a for q, a in answers if (q.layer == NESTED) == is_nested}
        if end_to_end:
            predictions = describer.predict(Marked.of(examples, ()).passages)
            for number, guess in zip(positions, predictions, strict=True):
                predicted[number], tagged[number] = questionnaire.answers(guess.whole), guess[0]
    on_given = [
        outcome
        for outcome in labels.outcomes(given)
        if outcome.question.layer != NESTED or outcome.mentions[0].is_inner
    ]
    outcomes = labels.outcomes(predicted) if end_to_end else []
    return Trial(on_given, outcomes, frozenset(learnt), [tagged[n] for n in sorted(tagged)])


def _completed(
    describer: Describer, examples: Sequence[Example], types: Sequence[str], is_nested: bool
) -> list[Annotation]:
    """Return the chunks with guessed inner mentions, or else all mentions with the other layers."""
    given = frozenset([] if is_nested else [NESTED])
    bare = [
        e._replace(annotation=replace(restricted(e.annotation, given.__contains__), layers=given))
        for e in examples
    ]
    trained = tuple(layer for layer in describer.trained if (NESTED in layer.layers) == is_nested)
    if not trained:
        return [example.annotation for example in bare]
    completed = Describer(describer.model, trained, describer.advisers).complete(bare, types)
    return [each.annotation for each in completed]
