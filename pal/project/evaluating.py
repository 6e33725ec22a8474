"""Measuring a project's model, and simulating annotation with its settings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from pal import limits, progress
from pal.errors import PalError
from pal.evaluation.assessment import Assessment, assess
from pal.evaluation.curves import Curve, score_model, simulate, write_curves
from pal.evaluation.simulation import Schedule
from pal.formats.columns.labelled import read_columns
from pal.learning.models.training import Trainer
from pal.learning.options import ModelName
from pal.project.contents import Contents, without_copies
from pal.project.folders import Project
from pal.project.labelled import Labelled, ListedLabels, require_chunks
from pal.project.resources import load_trainer
from pal.project.settings.values import Settings
from pal.project.store.transaction import free_name
from pal.text.corpus import Corpus
from pal.text.sentences import Sentence, count_chunks
from pal.text.tags import TagStyle

CROSS_VALIDATION_CAVEAT = (
    "Actively selected sentences are harder than average, so the model is likely to do better "
    "than this on ordinary text."
)


@dataclass(frozen=True)
class Evaluation:
    folds: int  # 0 if there is a separate test set
    gold: Labelled
    predicted: list[Sentence]
    assessment: Assessment


def evaluate(contents: Contents, trainer: Trainer | None = None) -> Evaluation:
    project, labelled, test = contents.project, contents.labelled, contents.evaluation
    require_chunks(project, labelled)
    trainer = trainer or load_trainer(project, contents.texts)
    if test.sentences:
        model = trainer.train(contents.for_training(trainer))
        folds, predicted = 0, model.tag(sentence.tokens for sentence in test.sentences)
    else:
        distinct = len({sentence.tokens for sentence in labelled.sentences})
        if distinct < 2:
            raise PalError("Cross-validation needs at least two different labelled sentences.")
        folds = min(project.settings.nr_of_cross_validation_splits, distinct)
        test, predicted = labelled, trainer.cross_validate(contents.for_training(trainer))
    return Evaluation(
        folds, test, predicted, assess(test.sentences, predicted, project.settings.types)
    )


@dataclass(frozen=True)
class Simulation:
    curves: list[Curve]
    full_data: dict[str, float]  # each model's F1 when trained on the whole corpus


def read_gold(project: Project, path: Path) -> list[Sentence]:
    settings = project.settings
    listed = ListedLabels(settings)
    sentences = list(map(listed.keep, read_columns(path, settings.style, settings.types).sentences))
    project.notes.extend(listed.notes(path))
    if not count_chunks(sentences):
        raise PalError(f"{path} has no chunk with a label from minority_classes.")
    return sentences


def stand_in_project(corpus: Path) -> Project:
    """Default settings with all of a corpus's types, for a simulation outside any project."""
    types = sorted(count_chunks(read_columns(corpus, TagStyle()).sentences))
    if len(types) > limits.TYPES:
        raise PalError(f"{corpus} has {len(types):,} types, and PAL takes at most {limits.TYPES}.")
    labels = tuple(prefix + type_ for type_ in types for prefix in ("B-", "I-"))
    return Project(Path(), Settings(minority_classes=labels), has_cache=False)


def hold_out(gold: Sequence[Sentence]) -> tuple[list[Sentence], list[Sentence]]:
    """Three quarters to select from, and every fourth run of sentences to test on."""
    if len(gold) < 4:
        raise PalError("There are too few labelled sentences to simulate with.")
    run = min(max(len(gold) // 40, 1), 50)  # runs keep most of a document on one side
    parts: tuple[list[Sentence], list[Sentence]] = ([], [])
    for number, sentence in enumerate(gold):
        parts[number // run % 4 == 3].append(sentence)
    return parts


def run_simulation(
    project: Project,
    gold: Sequence[Sentence],
    test: Sequence[Sentence],
    models: Sequence[ModelName],
    strategies: Sequence[str],
    schedule: Schedule,
    seeds: int,
) -> Simulation:
    gold, result = without_copies(project, gold, test), Simulation([], {})
    first_seed = project.settings.random_seed
    for model in models:
        variant = replace(project, settings=replace(project.settings, model_type=model))
        trainer = load_trainer(variant, [Corpus.of(sentence.tokens for sentence in gold)])
        with progress.within(f"{model}, all data"):
            result.full_data[model] = score_model(trainer.train(gold), test).f1
        for strategy in strategies:
            runs = range(first_seed, first_seed + seeds)
            result.curves.append(simulate(trainer, strategy, gold, test, schedule, runs))
    return result


def save_simulation(simulation: Simulation, folder: Path) -> tuple[Path, Path]:
    from pal.evaluation.plots import plot_curves

    folder.mkdir(parents=True, exist_ok=True)
    table = free_name(folder / f"simulation_{datetime.now():%Y%m%d_%H%M%S}.csv")
    table.write_bytes(write_curves(simulation.curves).encode())
    table.with_suffix(".png").write_bytes(plot_curves(simulation.curves, simulation.full_data))
    return table, table.with_suffix(".png")
