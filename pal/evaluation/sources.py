"""Scores for each source of suggestions, beside the model's on the same sentences."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pal.evaluation.assessment import Assessment, assess
from pal.evaluation.layers.answers import Questionnaire
from pal.evaluation.layers.labels import Labels
from pal.evaluation.layers.scores import LayerScore, layer_rows, score_layers
from pal.evaluation.layers.trials import Guesses, Trial
from pal.learning.features.suggestions import Suggestions
from pal.learning.layers.suggested import fitted
from pal.learning.models.model import Model
from pal.text.corpus import Corpus
from pal.text.sentences import Sentence


class Tagged(NamedTuple):
    model: list[Sentence]
    alone: list[Sentence]  # by the model without the suggestions
    sources: dict[str, dict[int, Sentence]]  # the sentences that each has seen, by position


def tag_held_out(models: Iterable[tuple[Model, list[int]]], gold: Sequence[Sentence]) -> Tagged:
    """Have each model tag the sentences at its positions. Its labels pair a source's types."""
    advised: dict[int, Sentence] = {}
    alone: dict[int, Sentence] = {}
    sources: dict[str, dict[int, Sentence]] = defaultdict(dict)
    for model, positions in models:
        corpus = Corpus.of(gold[number].tokens for number in positions)
        advised.update(zip(positions, model.tag(corpus), strict=True))
        if model.advice:
            alone.update(zip(positions, model.alone().tag(corpus), strict=True))
            for adviser in model.advice.advisers:
                pairs = zip(positions, adviser.tag(corpus), strict=True)
                sources[adviser.source.name] |= {number: seen for number, seen in pairs if seen}
    in_order = (
        [tagging[number] for number in sorted(tagging)] for tagging in (advised, alone or advised)
    )
    return Tagged(next(in_order), next(in_order), dict(sources))


class Beside(NamedTuple):
    """A source's scores beside the model's, on the sentences that it has seen, if any."""

    sentences: int
    source: Assessment | None = None
    model: Assessment | None = None
    alone: Assessment | None = None


@dataclass(frozen=True)
class Comparison:
    alone: Assessment  # the model without suggestions, on all sentences
    sources: dict[str, Beside]
    layers: dict[str, dict[str, LayerScore]] = field(default_factory=dict)  # of each, end to end

    def as_json(self) -> dict[str, Any]:
        def figures(beside: Beside) -> dict[str, Any]:
            sides = {
                "source": beside.source,
                "model": beside.model,
                "without_suggestions": beside.alone,
            }
            return {"sentences": beside.sentences} | {
                k: v and v.as_json() for k, v in sides.items()
            }

        sources = {name: figures(beside) for name, beside in self.sources.items()}
        for name, layers in self.layers.items():
            sources[name]["layers"] = {layer: score.as_json() for layer, score in layers.items()}
        return {"without_suggestions": self.alone.as_json(), "sources": sources}

    def table(self) -> list[list[str]]:
        heading = ["Source", "Sentences", "Precision", "Recall", "F1", "95% interval"]
        rows = [[*heading, "Model's F1", "without suggestions"]]
        for name, (sentences, *sides) in self.sources.items():
            source, model, alone = (side.overall.cells() if side else ["-"] * 5 for side in sides)
            rows.append([name, f"{sentences:,}", *source[1:], model[3], alone[3]])
            of_layers = (
                row for pair in self.layers.get(name, {}).items() for row in layer_rows(*pair)
            )
            rows += ([f"{name}: {title}", "", *cells[1:5], "", ""] for title, *cells in of_layers)
        return rows


def compare(gold: Sequence[Sentence], tagged: Tagged, types: Sequence[str]) -> Comparison:
    def beside(suggested: dict[int, Sentence]) -> Beside:
        seen = sorted(suggested)
        sides = (suggested, tagged.model, tagged.alone) if seen else ()
        wanted = [gold[number] for number in seen]
        return Beside(
            len(seen), *(assess(wanted, [side[n] for n in seen], types) for side in sides)
        )

    sources = {name: beside(suggested) for name, suggested in tagged.sources.items()}
    return Comparison(assess(gold, tagged.alone, types), sources)


def score_source_layers(
    source: Suggestions, seen: Mapping[int, Sentence], labels: Labels, training: Sequence[Sentence]
) -> dict[str, LayerScore]:
    """Return a source's scores end to end. `seen` has its chunks, by sentence number."""
    layers = frozenset().union(*(said.layers for said in source.annotations.values()))
    if not (seen and (schema := labels.questionnaire.schema.only(layers.__contains__))):
        return {}
    questionnaire = Questionnaire(schema, labels.questionnaire.types, {})
    sentences, types = list(seen.values()), source.counterparts(training)
    guesses: list[Guesses] = [{} for _ in sentences]
    for number, said in source.annotations_in(Corpus.of(s.tokens for s in sentences)).items():
        guesses[number] = questionnaire.answers(fitted(sentences[number], said, types, schema))
    labels = Labels(questionnaire, [labels.examples[number] for number in seen])
    trial = Trial([], labels.outcomes(guesses), layers)
    return score_layers(labels, trial, False).by_way["end_to_end"]
