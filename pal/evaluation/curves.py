"""Learning curves: running simulations, and reading figures off them."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from io import StringIO

import numpy as np

from pal import progress
from pal.evaluation.effort import MODES
from pal.evaluation.layers.labels import Labels
from pal.evaluation.layers.scores import curve_point
from pal.evaluation.simulation import GoldLayers, Schedule, replay
from pal.learning.models.model import Model
from pal.learning.models.training import Trainer
from pal.learning.own_code import OwnCode
from pal.text.corpus import Array
from pal.text.scores import Score, score
from pal.text.sentences import Sentence, count_tokens

Figures = dict[str, float]


@dataclass(frozen=True)
class Curve:
    """One model and strategy, with a run of points for each seed."""

    model: str
    strategy: str
    runs: list[list[Figures]]

    @property
    def measures(self) -> list[str]:
        return list(self.runs[0][-1])

    @property
    def modes(self) -> list[str]:
        """The modes of the annotation page whose effort was counted."""
        return [mode for mode in MODES if f"keys_{mode}" in self.measures]

    def values(self, measure: str) -> Array:
        """Return a measure as (seeds, rounds), as far as every run got."""
        rounds = min(map(len, self.runs))
        return np.array(
            [[point.get(measure, np.nan) for point in run[:rounds]] for run in self.runs]
        )

    def mean(self, measure: str) -> Array:
        means: Array = self.values(measure).mean(axis=0)
        return means

    def needed(self, f1: float, measure: str = "tokens", of: str = "f1") -> float | None:
        """Return the cost at which the mean curve reaches an F1, read between two rounds."""
        scores, costs = self.mean(of), self.mean(measure)
        if not (reached := np.flatnonzero(scores >= f1)).size:
            return None
        last_two = slice(max(reached[0] - 1, 0), reached[0] + 1)
        return float(np.interp(f1, scores[last_two], costs[last_two]))


def score_model(model: Model, test: Sequence[Sentence]) -> Score:
    return score(test, model.tag(sentence.tokens for sentence in test))


def simulate(
    trainer: Trainer,
    strategy: str | OwnCode,
    gold: Sequence[Sentence],
    test: Sequence[Sentence],
    schedule: Schedule,
    seeds: Iterable[int],
    layers: GoldLayers | None = None,
    labels: Labels | None = None,
) -> Curve:
    """Return a strategy's curve. Any `layers` are learnt too, and scored by the test's `labels`."""
    model, runs = trainer.options.model_name, defaultdict(list)
    for seed in seeds:
        with progress.within(f"{model}, {strategy}, seed {seed}"):
            for stage in replay(trainer, strategy, gold, schedule, seed, layers):
                result = score_model(stage.model, test)
                runs[seed].append(
                    {
                        "seed": seed,
                        "sentences": len(stage.labelled),
                        "tokens": count_tokens(stage.labelled),
                        "precision": result.precision,
                        "recall": result.recall,
                        "f1": result.f1,
                        **stage.effort,
                        **(curve_point(stage.describer, labels) if labels else {}),
                    }
                )
    return Curve(model, str(strategy), list(runs.values()))


def write_curves(curves: Sequence[Curve]) -> str:
    """Return the curves as CSV, with a row for each point."""
    measures = dict.fromkeys(measure for curve in curves for measure in curve.measures)
    writer = csv.DictWriter(
        text := StringIO(), ["model", "strategy", *measures], lineterminator="\n"
    )
    writer.writeheader()
    for curve in curves:
        for point in (point for run in curve.runs for point in run):
            figures = {measure: round(value, 4) for measure, value in point.items()}
            writer.writerow({"model": curve.model, "strategy": curve.strategy, **figures})
    return text.getvalue()
