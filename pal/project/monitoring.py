"""Keeping what successive models made of the pool, for stopping advice and the report."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from secrets import token_hex
from typing import TYPE_CHECKING

from msgspec import Struct

from pal.annotation.census import Census
from pal.annotation.records import Annotation
from pal.evaluation.layers.answers import Questionnaire
from pal.evaluation.layers.settling import LayerLabels, count_labels, layer_checks
from pal.evaluation.stopping import Check, check, probe_of
from pal.project import ids, suggestions
from pal.project.contents import Contents
from pal.project.folders import Project
from pal.project.store import records
from pal.project.store.transaction import Transaction
from pal.text.sentences import count_tokens

if TYPE_CHECKING:
    from pal.learning.layers.describer import Describer
    from pal.learning.models.model import Model
    from pal.learning.selection.layer_doubts import Layers

_GROWTH_BETWEEN_KEPT = 1.05  # a check takes some 60 kB, so not every retraining keeps one


class Kept(Struct):
    format: int
    check: Check


def check_path(project: Project, tokens: int, key: str) -> Path:
    return project.checks_dir / f"{tokens}_{key}.json"


def _paths(contents: Contents, above: float = -1) -> list[Path]:
    """Return the checks' files by size, less those from before an undo, which are too large."""
    paths = records.listing(contents.project.checks_dir, "*_*.json", contents.library.overlay)
    sizes = [(int(size), p) for p in paths if (size := p.name.partition("_")[0]).isdecimal()]
    labelled = count_tokens(contents.labelled.sentences)
    return [path for size, path in sorted(sizes) if above < size <= labelled]


def _aids(project: Project) -> str:
    """Return a key of the encoder and suggestions. Models with other aids do not compare."""
    names = [project.settings.encoder or "", *(path.name for path in suggestions.paths(project))]
    return ids.key_of("\n".join(names)) if any(names) else ""


def _comparable(contents: Contents, paths: Iterable[Path]) -> list[Check]:
    """Return the checks in these files that have today's types and aids."""
    project, overlay = contents.project, contents.library.overlay
    wanted = set(project.settings.types), _aids(project)
    checks = (kept.check for path in paths for kept in records.read_lines(path, Kept, overlay))
    return [check for check in checks if (set(check.types), check.aids) == wanted]


def read_checks(contents: Contents) -> list[Check]:
    """Return the comparable checks by size. Several of one size may differ in their layers."""
    return _comparable(contents, _paths(contents))


def is_due(contents: Contents) -> bool:
    """Whether no comparable check was made with nearly as many labelled tokens."""
    tokens = count_tokens(contents.labelled.sentences)
    return not _comparable(contents, _paths(contents, tokens / _GROWTH_BETWEEN_KEPT))


def run_check(contents: Contents, model: "Model") -> Check:
    project, tokens = contents.project, count_tokens(contents.labelled.sentences)
    result = check(model, contents.pool.corpus, tokens, project.settings.types)
    return replace(result, aids=_aids(project))


def layer_labels(contents: Contents) -> dict[str, LayerLabels]:
    """Return how much of each layer of the schema is checked in the training data."""
    view, labelled = contents.view, contents.labelled
    if not view.schema:
        return {}
    questionnaire = Questionnaire(view.schema, contents.project.settings.types)
    flat = (view.annotation(j) for j in labelled.judgements if j.layers and view.is_flat(j))
    census = view.census(labelled.judgements).plus(Census.of(flat))
    return count_labels(questionnaire, census, view.listed.spelt)


def with_layers(
    result: Check, contents: Contents, describer: "Describer", layers: "Layers"
) -> Check:
    """Return the check with its model's layers, unless each has one with nearly as many labels.

    Checks without them, such as the page's, thus keep no round from recording its layers.
    """
    sizes = {
        name: of.size for name, of in layer_labels(contents).items() if name in describer.layers
    }
    kept = [pair for old in read_checks(contents) for pair in old.layers.items()]
    recent = {
        n for n, old in kept if old.size <= sizes.get(n, -1) <= old.size * _GROWTH_BETWEEN_KEPT
    }
    if recent.issuperset(sizes):
        return result
    keys, positions = probe_of(contents.pool.corpus)
    order = positions.argsort()  # which keeps each document together
    guesses = zip(order.tolist(), describer.predict(layers.passages(positions[order])), strict=True)
    probe = ((keys[n], g.sentence.tokens, g.annotation or Annotation()) for n, g in guesses)
    questionnaire = Questionnaire(layers.trainer.schema, result.types, layers.trainer.indexes)
    return replace(result, layers=layer_checks(questionnaire, sizes, probe))


def keep(project: Project, result: Check, transaction: Transaction) -> None:
    path = check_path(project, result.tokens, token_hex(4))
    transaction.write(path, records.encode(Kept(records.FORMAT, result)))
