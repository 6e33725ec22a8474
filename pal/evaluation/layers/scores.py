"""Each layer's scores, with intervals, its calibration error, and what they leave out."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pal.annotation.layers import CODES, NESTED, RELATION, short_name
from pal.annotation.schema import Schema
from pal.errors import counted, listed
from pal.evaluation.assessment import Estimate, estimate, unit_numbers
from pal.evaluation.bootstrap import resample
from pal.evaluation.layers.labels import LEFT_OUT, RELATIONS, Labels, Outcome
from pal.evaluation.layers.trials import Trial, run_trial
from pal.learning.layers.describer import Describer
from pal.text.corpus import Array
from pal.text.scores import Score

WAYS = {"given": "For given mentions", "end_to_end": "End to end"}
_OVERALL, _INNER, _ANY_DEPTH, _NO_CODE = "overall", "inner", "any_depth", "no_code"
_CANDIDATES = {"first_candidate": 1, "among_five": 5}
_VALUE = "value:"
_BINS = 10
Figure = tuple[str, str]  # a layer, and a part of it


@dataclass(frozen=True)
class LayerScore:
    """One layer, asked in one way."""

    parts: dict[str, Estimate]  # the first stands for the layer
    calibration_error: float | None
    confidences: int  # that the calibration error is from

    def as_json(self) -> dict[str, Any]:
        parts = {part: _as_json(part, each) for part, each in self.parts.items()}
        return parts | {
            "calibration_error": self.calibration_error,
            "confidences": self.confidences,
        }


def _as_json(part: str, result: Estimate) -> dict[str, Any]:
    figures = {key: value for key, value in result.as_json().items() if key != "sentences"}
    if part not in _CANDIDATES:
        return figures
    share = {"accuracy": figures["recall"], "accuracy_interval": figures["recall_interval"]}
    return share | {"correct": figures["correct"], "gold": figures["gold"]}


@dataclass(frozen=True)
class LayerScores:
    by_way: dict[str, dict[str, LayerScore]]  # by way and layer
    left_out: dict[str, dict[str, int]]  # by layer and reason
    unlearnt: list[str]

    def as_json(self) -> dict[str, Any]:
        return {
            layer: {way: scores[layer].as_json() for way, scores in self.by_way.items()}
            | {"learnt": layer not in self.unlearnt, "left_out": left_out}
            for layer, left_out in self.left_out.items()
        }

    def rows(self) -> list[dict[str, Any]]:
        """Return a row for each figure, for a CSV file."""
        return [
            {"layer": layer, "part": part, "mentions": way}
            | _as_json(part, result)
            | {"calibration_error": score.calibration_error if number == 0 else None}
            | {f"left_out_{reason}": self.left_out[layer].get(reason, 0) for reason in LEFT_OUT}
            for way, scores in self.by_way.items()
            for layer, score in scores.items()
            for number, (part, result) in enumerate(score.parts.items())
        ]

    def tables(self) -> list[list[list[str]]]:
        titles = WAYS.values()
        heading = ["Labelled", "Precision", "Recall", "F1", "95% interval", "Calibration error"]
        tables = [
            [[title, *heading], *(row for pair in scores.items() for row in layer_rows(*pair))]
            for title, scores in zip(titles, self.by_way.values(), strict=True)
        ]
        candidates = [
            [f"{title}: {_in_words(part)}", cells[0], cells[2], cells[4]]
            for title, scores in zip(titles, self.by_way.values(), strict=True)
            for part in (_CANDIDATES if CODES in scores else ())
            for cells in [scores[CODES].parts[part].cells()]
        ]
        heading = ["The right code", "Coded mentions", "Per cent", "95% interval"]
        return tables + [[heading, *candidates]] * bool(candidates)

    def caveats(self) -> list[str]:
        caveats = _in_notes(self.left_out)
        if unlearnt := listed(list(map(short_name, self.unlearnt)), 30):
            caveats.append(f"Not predicted, as no training sentence is checked for it: {unlearnt}.")
        return caveats


def layer_title(layer: str) -> str:
    return "all relations" if layer == RELATIONS else short_name(layer)


def _in_words(part: str) -> str:
    return part.removeprefix(_VALUE) if part.startswith(_VALUE) else part.replace("_", " ")


def layer_rows(layer: str, score: LayerScore) -> Iterator[list[str]]:
    error = "-" if score.calibration_error is None else f"{score.calibration_error:.3f}"
    name = layer_title(layer)
    for number, (part, result) in enumerate(score.parts.items()):
        if part not in _CANDIDATES:
            title = name if part == _OVERALL else f"{name}: {_in_words(part)}"
            yield [title, *result.cells(), "" if number else error]


def _parts(schema: Schema, way: str) -> dict[str, list[str]]:
    """Return what is scored of each layer."""
    parts = {layer: [_OVERALL] for layer in schema.layers}
    if schema.nested:
        parts[NESTED] = [_INNER, *[_ANY_DEPTH] * (way != "given")]
    for attribute in schema.attributes:
        parts[attribute.layer] += (_VALUE + value for value in attribute.values)
    if schema.vocabularies:
        parts[CODES] += [_NO_CODE, *_CANDIDATES]
    return parts | ({RELATIONS: [_OVERALL]} if schema.relations else {})


def _counted(outcome: Outcome) -> Iterator[tuple[Figure, tuple[bool, bool, bool]]]:
    """Yield each figure that an outcome counts in: whether correct, predicted and labelled."""
    layer, wanted, guessed = outcome.question.layer, outcome.wanted, outcome.guessed
    counts = bool(wanted & guessed), bool(guessed), bool(wanted)
    if layer == NESTED:
        yield (layer, _ANY_DEPTH), counts
        yield from [((layer, _INNER), counts)] * outcome.mentions[0].is_inner
        return
    yield (layer, _OVERALL), counts
    if layer.startswith(RELATION):
        yield (RELATIONS, _OVERALL), counts
    elif layer == CODES:
        said = bool(outcome.guess and outcome.guess.confidence is not None and not guessed)
        meant = bool(outcome.label and not wanted)
        yield (layer, _NO_CODE), (said and meant, said, meant)
        ranked = outcome.guess.candidates if outcome.guess else ()
        for part, size in _CANDIDATES.items() if wanted else ():
            yield (layer, part), (not wanted.isdisjoint(ranked[:size]), True, True)
    else:
        for value in wanted | guessed:
            sides = value in guessed, value in wanted
            yield (layer, _VALUE + value), (all(sides), *sides)


def _counts(outcomes: Sequence[Outcome], figures: Sequence[Figure], units: Sequence[int]) -> Array:
    """Count the correct, predicted and labelled, by unit and figure."""
    columns = {figure: number for number, figure in enumerate(figures)}
    counts = np.zeros((max(units, default=-1) + 1, len(figures), 3))
    for outcome in outcomes:
        for figure, three in _counted(outcome):
            if figure in columns:
                counts[units[outcome.number], columns[figure]] += three
    return counts


def _confidences(outcomes: Sequence[Outcome]) -> dict[str, list[tuple[float, bool]]]:
    """Return each layer's confidences, with whether the guess is right.

    That of a value or a code holds if the mention is right, so only right mentions count there.
    """
    pairs = defaultdict(list)
    for outcome in outcomes:
        layer, guess = outcome.question.layer, outcome.guess
        if guess and guess.confidence is not None:
            is_relation = layer.startswith(RELATION)
            if is_relation or (guess.mentions[0].is_inner if layer == NESTED else outcome.label):
                for name in (layer, *[RELATIONS] * is_relation):
                    pairs[name].append((guess.confidence, not outcome.is_error))
    return pairs


def calibration_error(pairs: Sequence[tuple[float, bool]]) -> float | None:
    """Return the mean gap between confidence and the share that is right, in equal bins."""
    if not pairs:
        return None
    confidences, is_right = np.array(pairs).T
    bins = np.minimum(confidences * _BINS, _BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidences - is_right)).sum() / len(pairs))


def score_layers(labels: Labels, trial: Trial, calibrated: bool) -> LayerScores:
    """Score each layer. Confidences that include the chain model's count if it is `calibrated`."""
    schema, by_way = labels.questionnaire.schema, {}
    units = unit_numbers([example.sentence for example in labels.examples])
    for way, outcomes in zip(WAYS, (trial.given, trial.end_to_end), strict=True):
        parts, confidences = _parts(schema, way), _confidences(outcomes)
        figures = [(layer, part) for layer in parts for part in parts[layer]]
        resampled = resample(counts := _counts(outcomes, figures, units))
        results = {f: estimate(counts[:, n], resampled[:, n], 0) for n, f in enumerate(figures)}
        for layer in parts if way != "given" and not calibrated else ():
            if layer in (NESTED, RELATIONS) or layer.startswith(RELATION):
                confidences[layer] = []
        by_way[way] = {
            layer: LayerScore(
                {part: results[layer, part] for part in parts[layer]},
                calibration_error(confidences[layer]),
                len(confidences[layer]),
            )
            for layer in parts
        }
    unlearnt = [layer for layer in schema.layers if layer not in trial.learnt]
    return LayerScores(by_way, _left_out(labels), unlearnt)


def _left_out(labels: Labels) -> dict[str, dict[str, int]]:
    schema = labels.questionnaire.schema
    counts = {layer: Counter(labels.left_out[layer]) for layer in _parts(schema, "given")}
    for type_ in schema.relations:
        of_type = counts[type_.layer].items()
        counts[RELATIONS].update({r: n for r, n in of_type if LEFT_OUT[r][0] == "relation"})
    return {layer: {r: of[r] for r in LEFT_OUT if of[r]} for layer, of in counts.items()}


def _in_notes(left_out: dict[str, dict[str, int]]) -> list[str]:
    """Say what was not scored. Layers that leave out the same share a note, as relations do."""
    names: dict[str, list[str]] = defaultdict(list)
    for layer, counts in left_out.items():
        if counts and not layer.startswith(RELATION):
            words = (f"{counted(n, LEFT_OUT[r][0])} {LEFT_OUT[r][1]}" for r, n in counts.items())
            names["; ".join(words)].append(short_name(layer))
    return [f"Not scored for {listed(layers, 30)}: {words}." for words, layers in names.items()]


def left_out_notes(labels: Labels) -> list[str]:
    return _in_notes(_left_out(labels))


def curve_name(layer: str, way: str) -> str:
    return f"{layer}.f1_{way}"


def curve_layers(names: Iterable[str]) -> dict[str, str]:
    """Return the layers that some figures of a curve are about, each with its title."""
    ending = curve_name("", "given")
    layers = (name.removesuffix(ending) for name in names if name.endswith(ending))
    return {layer: "inner mentions" if layer == NESTED else layer_title(layer) for layer in layers}


def curve_point(describer: Describer, labels: Labels) -> dict[str, float]:
    """Return the F1 of each layer that has anything to find, in both ways."""
    point, units = {}, [0] * len(labels.examples)
    trial = run_trial(labels, [(describer, range(len(units)))])
    for way, outcomes in zip(WAYS, (trial.given, trial.end_to_end), strict=True):
        figures = [
            (layer, parts[0]) for layer, parts in _parts(labels.questionnaire.schema, way).items()
        ]
        for (layer, _), counts in zip(figures, _counts(outcomes, figures, units)[0], strict=True):
            if (score := Score(*map(int, counts))).gold:
                point[curve_name(layer, way)] = score.f1
    return point
