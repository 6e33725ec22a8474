"""Scoring a project's model, with caveats on what the scores measure."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pal.errors import PalError, counted
from pal.evaluation.assessment import Assessment, assess, differences, in_context
from pal.evaluation.layers.labels import Labels
from pal.evaluation.layers.scores import LayerScores, score_layers
from pal.evaluation.layers.trials import Trial, labels_for, run_trial, with_layers
from pal.evaluation.layers.wording import LayerError, layer_errors
from pal.evaluation.sources import Comparison, Tagged, compare, score_source_layers, tag_held_out
from pal.learning.models.model import Model
from pal.learning.models.splits import fold_numbers
from pal.learning.models.training import Trainer
from pal.project.contents import Contents
from pal.project.events import FROM_POOL
from pal.project.labelled import Labelled, require_chunks
from pal.text.scores import Score
from pal.text.sentences import Sentence
from pal.workflow.provenance import Provenance
from pal.workflow.training.layers import examples_in, layer_trainer, training_examples
from pal.workflow.training.resources import project_trainer

_CHUNKS_TO_SUSPECT_A_COPY = 20


@dataclass(frozen=True)
class Evaluation:
    folds: int  # 0 if there is a separate test set
    gold: Labelled = field(repr=False)
    predicted: list[Sentence] = field(repr=False)
    assessment: Assessment
    shared: int  # test sentences whose document or group is trained on too
    caveats: list[str]  # what the scores measure, where that is not new documents
    sources: Comparison | None  # if there are suggestions
    layers: LayerScores | None = None  # if any are learnt
    layer_errors: list[LayerError] = field(default_factory=list, repr=False)

    @property
    def overall(self) -> Score:
        """The chunks' precision, recall and F1. `assessment` has each type's, and intervals."""
        return self.assessment.overall.score

    def as_json(self) -> dict[str, Any]:
        method = "cross_validation" if self.folds else "separate_evaluation_data"
        return (
            {"method": method, "folds": self.folds, "sentences": len(self.predicted)}
            | {"sentences_sharing_documents": self.shared}
            | self.assessment.as_json()
            | (self.sources.as_json() if self.sources else {})
            | ({"layers": self.layers.as_json()} if self.layers else {})
        )

    def errors(self) -> list[dict[str, Any]]:
        """Return a row for each error, with its place and its context."""
        errors = []
        for error in differences(self.gold.sentences, self.predicted):
            path, line = self.gold.line_of(error.number, error.start)
            labelled, predicted = error.contexts()
            where = {"file": str(path), "line": line, "kind": error.kind}
            errors.append(where | {"labelled": labelled, "predicted": predicted})
        for number, stretch, layer, kind, labelled, predicted in self.layer_errors:
            path, line = self.gold.line_of(number, stretch[0])
            context = in_context(self.gold.sentences[number], *stretch)
            where = {
                "file": str(path),
                "line": line,
                "kind": kind,
                "layer": layer,
                "context": context,
            }
            errors.append(where | {"labelled": labelled, "predicted": predicted})
        return errors


def score_project(contents: Contents, trainer: Trainer | None = None) -> Evaluation:
    project, labelled, test = contents.project, contents.labelled, contents.evaluation
    schema = contents.view.schema
    if not (test.sentences and any(vocabulary.path for vocabulary in schema.vocabularies)):
        require_chunks(project, labelled)  # a vocabulary gives codes before anything is labelled
    trainer, provenance = trainer or project_trainer(contents), Provenance(contents)
    models: Iterable[tuple[Model, list[int]]]
    if test.sentences:
        training = (
            contents.for_training() if labelled.sentences else [Sentence(test.sentences[0].tokens)]
        )
        train = trainer.train_calibrated if schema.nested or schema.relations else trainer.train
        models = [(train(training), list(range(len(test.sentences))))]
        trained_on = {sentence.group for sentence in training} - {""}
        shared = sum(sentence.group in trained_on for sentence in test.sentences)
        folds, caveats = 0, _test_caveats(contents, provenance, shared)
    else:
        if len({sentence.tokens for sentence in labelled.sentences}) < 2:
            raise PalError("Cross-validation needs at least two different labelled sentences.")
        test, models = labelled, trainer.folds(labelled.sentences)
        folds, shared = len(set(fold_numbers(labelled.sentences, trainer.options))), 0
        caveats = _fold_caveats(labelled)
    caveats = [*_selection_caveats(test, provenance), *caveats]
    if folds and not (schema or trainer.resources.suggestions):  # then the models are not needed
        tagged = Tagged(predicted := trainer.cross_validate(test.sentences), predicted, {})
    else:
        tagged = tag_held_out(models := list(models) if schema else models, test.sentences)
    labels, trial = (
        _try_layers(contents, test, trainer, list(models), folds) if schema else (None, None)
    )
    if trial and schema.nested:  # whose model chooses the chunks anew, in every output
        tagged = tagged._replace(model=list(trial.tagged))
    assessment = assess(test.sentences, tagged.model, project.settings.types)
    caveats += _score_caveats(assessment, len(test.sentences))
    sources = compare(test.sentences, tagged, project.settings.types) if tagged.sources else None
    if sources:
        for source in trainer.resources.suggestions if labels else ():
            seen = tagged.sources[source.name]
            if labels and (scores := score_source_layers(source, seen, labels, labelled.sentences)):
                sources.layers[source.name] = scores
        caveats += _source_caveats(sources, _count_prompted(contents, test, provenance))
    result = Evaluation(folds, test, tagged.model, assessment, shared, caveats, sources)
    return _with_layers(result, contents, labels, trial) if labels and trial else result


def _try_layers(
    contents: Contents,
    gold: Labelled,
    trainer: Trainer,
    models: Sequence[tuple[Model, list[int]]],
    folds: int,
) -> tuple[Labels, Trial]:
    """Try the layers on the same chain models. A test set's is calibrated, as a saved one is."""
    layers = layer_trainer(contents.project, contents.view.schema)
    labels = labels_for(layers, trainer.types, examples := examples_in(contents, gold))
    if folds:
        return labels, run_trial(labels, with_layers(models, trainer, layers, examples))
    training = training_examples(contents)
    trained = [(layers.train(trainer, model, training, True), every) for model, every in models]
    return labels, run_trial(labels, trained)


def _with_layers(
    result: Evaluation, contents: Contents, labels: Labels, trial: Trial
) -> Evaluation:
    scores = score_layers(labels, trial, calibrated=not result.folds)
    caveats = [*result.caveats, *scores.caveats()]
    if not contents.labelled.chunks:
        caveats.append("No mention is labelled for training, so only given mentions get codes.")
    return replace(result, caveats=caveats, layers=scores, layer_errors=layer_errors(labels, trial))


def _selection_caveats(scored: Labelled, provenance: Provenance) -> list[str]:
    if not (count := sum(label.id in provenance.selected for label in scored.judgements)):
        return []
    return [
        f"PAL selected {count:,} of the {counted(len(scored.sentences), 'sentence')}. Those are "
        "harder than average, so the model is likely to do better than this on ordinary text."
    ]


def _count_prompted(contents: Contents, scored: Labelled, provenance: Provenance) -> int:
    """Count the sentences that some annotator began from a pre-annotation."""
    return sum(
        any(
            provenance.is_prompted(label.id, version)
            for version in contents.view.case(label).versions
        )
        for label in scored.judgements
    )


def _source_caveats(comparison: Comparison, prompted: int) -> list[str]:
    caveats = []
    if any(beside.source for beside in comparison.sources.values()):
        caveats.append(
            "The model's scores are with the suggestions. On text that has none, and as a saved "
            f"model, its F1 is {comparison.alone.overall.cells()[3]}."
        )
        if prompted:
            caveats.append(
                f"The labels of {counted(prompted, 'sentence')} began from a pre-annotation. If "
                "a source's suggestions went into that, they may favour it."
            )
    for name, beside in comparison.sources.items():
        score, whole = beside.source and beside.source.overall.score, comparison.alone.overall
        if score and beside.sentences < whole.sentences:
            caveats.append(
                f"{name} has nothing for {whole.sentences - beside.sentences:,} of the "
                f"{counted(whole.sentences, 'sentence')}, with {whole.score.gold - score.gold:,} "
                f"of the {counted(whole.score.gold, 'mention')}. If it failed on those, its scores "
                f"flatter it: on all, its recall is {score.correct / (whole.score.gold or 1):.1%}."
            )
        if score and score.f1 == 1 and score.gold >= _CHUNKS_TO_SUSPECT_A_COPY:
            caveats.append(
                f"{name} agrees with every label. If it was made from them, the scores are void."
            )
    return caveats


def _test_caveats(contents: Contents, provenance: Provenance, shared: int) -> list[str]:
    test, caveats = contents.evaluation, []
    if shared:
        caveats.append(
            f"{shared:,} of the {counted(len(test.sentences), 'test sentence')} are from documents "
            "that are trained on too. So the scores measure tagging the rest of known documents, "
            "and new documents are likely to score lower. For those, draw a test set from new "
            "text with: pal select --evaluation N"
        )
    drawn = provenance.sent_for("evaluation", "unknown")
    if any(
        j.id in drawn and not s.group for j, s in zip(test.judgements, test.sentences, strict=True)
    ):
        caveats.append(
            "The test set was drawn by sentence, as the pool marks no documents. If it has any, "
            "the scores measure tagging the rest of them, and new ones are likely to score lower."
        )
    elif count := _of_unknown_document(contents, provenance):
        caveats.append(
            f"The training data has {counted(count, 'sentence')} taken from the pool before its "
            "documents were on record. If the test set's documents had some of them, new "
            "documents are likely to score lower."
        )
    return caveats


def _of_unknown_document(contents: Contents, provenance: Provenance) -> int:
    """Count the training sentences that may be from test documents that the pool file marked."""
    marked = {head.key for path, head in contents.library.texts if path.match("pool_*")}
    if marked.isdisjoint(sentence.group for sentence in contents.evaluation.sentences):
        return 0
    drawn = provenance.sent_for(*FROM_POOL)
    pairs = zip(contents.labelled.judgements, contents.labelled.sentences, strict=True)
    return sum(not s.group and (j.id in drawn or j.source == "page") for j, s in pairs)


def _fold_caveats(labelled: Labelled) -> list[str]:
    groups = {sentence.group for sentence in labelled.sentences}
    if "" in groups:
        return [
            "Sentences whose documents are not known are put in folds singly, which flatters "
            "the scores if they share documents."
        ]
    if len(groups) == 1:
        return ["All is from one document or group, so the scores measure tagging more of it."]
    return []


def _score_caveats(assessment: Assessment, sentences: int) -> list[str]:
    caveats = [
        f"{type_} is scored on the {counted(of_type.sentences, 'sentence')} checked for it."
        for type_, of_type in assessment.by_type.items()
        if of_type.sentences < sentences
    ]
    if assessment.unjudged:
        caveats.append(
            f"Left out of the scores: {counted(assessment.unjudged, 'mention')} that the model "
            "gives a type which nobody has looked for there."
        )
    return caveats
