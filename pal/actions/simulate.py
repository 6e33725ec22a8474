"""Simulating annotation with a project's settings."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import structs

from pal import limits, progress
from pal.annotation.coverage import Coverage
from pal.annotation.layers import CODES
from pal.annotation.records import Annotation
from pal.annotation.schema import Schema, commonest_roles
from pal.errors import PalError
from pal.evaluation.curves import Curve, Figures, score_model, simulate, write_curves
from pal.evaluation.layers.scores import curve_point, left_out_notes
from pal.evaluation.layers.trials import labels_for
from pal.evaluation.simulation import GoldLayers, Schedule
from pal.formats.inputs import Prepared
from pal.formats.readers.registry import Reader
from pal.learning.layers.codes.short_forms import short_forms_in
from pal.learning.layers.examples import Example
from pal.learning.options import OWN
from pal.learning.own_code import OwnCode
from pal.project.access import snapshot
from pal.project.cases import respelt
from pal.project.folders import Project
from pal.project.labelled import ListedLabels, require_chunks
from pal.project.settings.values import Settings
from pal.project.store.transaction import free_name
from pal.text.corpus import Corpus
from pal.text.forms import in_all_forms
from pal.text.sentences import Sentence, count_chunks, count_tokens
from pal.workflow.intake.reading import read_documents
from pal.workflow.intake.schemas import schema_in
from pal.workflow.training.layers import examples_in, examples_without, layer_trainer
from pal.workflow.training.resources import load_trainer

_USUAL_STRATEGIES = ("random", "margin", "cost_aware")


@dataclass(frozen=True)
class Simulation:
    curves: list[Curve]
    full_data: dict[str, Figures]  # each model's F1s when trained on the whole corpus
    tokens: int  # that it selected from
    tested: int  # sentences

    def as_json(self, share: float) -> dict[str, Any]:
        """Return the figures, with the tokens that each curve needs for this share of full F1."""
        curves = [
            vars(curve) | {"tokens_needed": curve.needed(share * self.full_data[curve.model]["f1"])}
            for curve in self.curves
        ]
        return vars(self) | {"curves": curves, "share": share}


@dataclass(frozen=True)
class Gold:
    """The checked sentences of a corpus. Only PAL's own exports have any but `training`."""

    training: list[Example]
    test: list[Example]
    held_out: list[Example]
    documents: list[Prepared]

    @property
    def every(self) -> list[Example]:
        return [*self.training, *self.test, *self.held_out]


def sentences_of(examples: Iterable[Example]) -> list[Sentence]:
    return [example.sentence for example in examples]


def read_corpus(reader: Reader, path: Path, language: str) -> Gold:
    """Read a corpus's sentences, each with its document or group and its file's checked layers."""
    gold = Gold([], [], [], list(read_documents(reader, [path], language)))
    files = ((document.source.collection, document.layers) for document in gold.documents)
    coverage = Coverage(files, reader.checked_for, ())
    for key, document in enumerate(gold.documents):
        source, sentences = document.source, document.sentences
        group = "" if source.loose else source.group or source.name
        is_coded = CODES in coverage.of(source.collection) and not source.loose
        (short_forms,) = short_forms_in([(s.tokens for s in sentences)]) if is_coded else [{}]
        for number in sorted(document.checked):
            unknown = frozenset(document.unknown.get(number, ()))
            sentence = replace(sentences[number], unknown=unknown, group=group)
            layers = coverage.of(source.collection, document.unknown_layers.get(number, ()))
            said = document.annotations.get(number) or Annotation.of_sentence(sentence)
            part = gold.held_out if number in document.held_out else gold.training
            part = gold.test if number in document.test else part
            annotation = coverage.applied(said, layers)
            part.append(Example(sentence, annotation, None if source.loose else key, short_forms))
    return gold


def with_listed_labels(project: Project, corpus: Sequence[Example], path: Path) -> list[Example]:
    listed = ListedLabels(project.settings)
    examples = [
        e._replace(
            sentence=replace(listed.keep(e.sentence), unknown=e.sentence.unknown & listed.types),
            annotation=respelt(e.annotation, listed.spelt),
        )
        for e in corpus
    ]
    project.notes.extend(listed.notes(path))
    if not count_chunks(sentences_of(examples)):
        raise PalError(f"{path} has no mention with a label from minority_classes.")
    return examples


def stand_in_project(examples: Sequence[Example], corpus: Path) -> Project:
    """Make a project with default settings and all of a corpus's types, to simulate in."""
    types = sorted({mention.type for e in examples for mention in e.annotation.mentions})
    if len(types) > limits.TYPES:
        raise PalError(f"{corpus} has {len(types):,} types, and PAL takes at most {limits.TYPES}.")
    labels = tuple(prefix + type_ for type_ in types for prefix in ("B-", "I-"))
    return Project(Path(), Settings(minority_classes=labels), has_cache=False)


def stand_in_schema(gold: Gold, types: Sequence[str]) -> Schema:
    """Return the layers that `pal init` would declare for a corpus."""
    schema, annotations = schema_in(gold.documents, types), [e.annotation for e in gold.every]
    relations = (
        structs.replace(relation, roles=commonest_roles(relation.name, annotations))
        for relation in schema.relations
    )
    return structs.replace(schema, relations=tuple(relations))


def hold_out(gold: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """Split into three quarters to select from, and every fourth document or run to test on."""
    if len(gold) < 4:
        raise PalError("There are too few labelled sentences to simulate with.")
    run = min(max(len(gold) // 40, 1), 50)  # runs keep most of a document on one side
    parts: tuple[list[Example], list[Example]] = ([], [])
    names = dict.fromkeys(s.group for s in sentences_of(gold) if s.group)
    groups = {group: n for n, group in enumerate(names)}
    for number, example in enumerate(gold):
        group = example.sentence.group
        unit = groups[group] if group and len(groups) >= 4 else number // run
        parts[unit % 4 == 3].append(example)
    return parts


class Material(NamedTuple):
    project: Project  # a stand-in, if there is none
    schema: Schema
    gold: list[Example]
    test: list[Example]


def study_material(
    project: Project | None,
    reader: Reader,
    language: str,
    corpus_path: Path | None = None,
    test_path: Path | None = None,
) -> Material:
    """Return what to select from and to test on: these files, or else the project's labels."""
    corpus, its_test = list[Example](), list[Example]()
    if corpus_path:
        given = read_corpus(reader, corpus_path, language)
        corpus, its_test = (given.training, given.test) if given.training else (given.every, [])
    if project:
        contents = snapshot(project)
        gold, test = (examples_in(contents, p) for p in (contents.labelled, contents.evaluation))
        schema = contents.view.schema
    else:
        assert corpus_path
        project, test = stand_in_project(corpus, corpus_path), list[Example]()
        schema = stand_in_schema(given, project.settings.types)
    if corpus_path:
        gold = with_listed_labels(project, corpus, corpus_path)
    else:
        require_chunks(project, contents.labelled)
    if test_path:
        given = read_corpus(reader, test_path, language)
        test = with_listed_labels(project, given.test or given.every, test_path)
    elif corpus_path and its_test and not test:
        test = with_listed_labels(project, its_test, corpus_path)
    project.notes.extend(reader.findings.notes)
    return Material(project, schema, *((gold, test) if test else hold_out(gold)))


def _resolved(
    names: Sequence[str], code: OwnCode | None, setting: str, kind: str
) -> list[str | OwnCode]:
    """Return the names, with the code from settings.py in place of OWN."""
    if OWN in names and not code:
        raise PalError(f"{OWN} stands for {setting} in settings.py, but that is no {kind}.")
    return [code if code and name == OWN else name for name in names]


def run_simulation(
    material: Material,
    model_names: Sequence[str],
    strategy_names: Sequence[str],
    schedule: Schedule,
    seeds: int,
) -> Simulation:
    """Simulate each model with each strategy: by default the project's, and the usual ones."""
    project, schema, examples, tests = material
    settings = project.settings
    models = _resolved(model_names, settings.own_classifier, "model_type", "classifier")
    strategy_names = strategy_names or [*_USUAL_STRATEGIES, *[OWN] * bool(settings.own_strategy)]
    strategies = _resolved(strategy_names, settings.own_strategy, "selection_strategy", "function")
    test = sentences_of(tests)
    result = Simulation([], {}, count_tokens(sentences_of(examples)), len(test))
    examples = examples_without(project, examples, in_all_forms(s.tokens for s in test))
    gold, layers = sentences_of(examples), GoldLayers(layer_trainer(project, schema), examples)
    labels = labels_for(layers.trainer, project.settings.types, tests) if schema else None
    project.notes.extend(left_out_notes(labels) if labels else ())
    first_seed = project.settings.random_seed
    for model in models or [settings.model_type]:
        variant = replace(project, settings=replace(project.settings, model_type=model))  # type: ignore[arg-type]
        trainer = load_trainer(variant, [Corpus.of(sentence.tokens for sentence in gold)])
        with progress.within(f"{model}, all data"):
            full = layers.trainer.train(trainer, trainer.train(gold), examples)
            of_layers = curve_point(full, labels) if labels else {}
            result.full_data[str(model)] = {"f1": score_model(full.model, test).f1} | of_layers
        for strategy in strategies:
            runs = range(first_seed, first_seed + seeds)
            curve = simulate(trainer, strategy, gold, test, schedule, runs, layers, labels)
            result.curves.append(curve)
    return result


def save_simulation(simulation: Simulation, folder: Path) -> tuple[Path, Path]:
    from pal.evaluation.plots import plot_curves

    folder.mkdir(parents=True, exist_ok=True)
    table = free_name(folder / f"simulation_{datetime.now():%Y%m%d_%H%M%S}.csv")
    table.write_bytes(write_curves(simulation.curves).encode())
    table.with_suffix(".png").write_bytes(plot_curves(simulation.curves, simulation.full_data))
    return table, table.with_suffix(".png")
