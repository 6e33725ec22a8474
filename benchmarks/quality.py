"""Chunk F1 from 200 random sentences, and from 10,000 actively selected tokens."""

from pathlib import Path
from statistics import mean
from typing import Any

from matplotlib.figure import Figure

import crfsuite_round
from common import (
    ALL,
    LARGER,
    arguments,
    in_parallel,
    load,
    print_heading,
    print_row,
    within_tokens,
)
from pal.evaluation.curves import Curve, score_model, simulate
from pal.evaluation.plots import as_image, draw_curves
from pal.evaluation.simulation import Schedule
from pal.text.sentences import Sentence, count_tokens
from pal.text.tags import TagStyle

PAPER = {"number_of_previous_words": 2, "number_of_following_words": 1}
SYSTEMS: dict[str, dict[str, Any]] = {
    "Logistic regression": {"model_type": "NonStructuredLogisticRegression", **PAPER},
    "Structured SVM": {"model_type": "StructuredModelFrankWolfeSSVM", **PAPER},
    "ChainCRF without pool vectors": {"use_pool_vectors": False},
    "ChainCRF": {},
}
ENCODER, CRFSUITE = "ChainCRF with an encoder", "python-crfsuite"


def settings(system: str, name: str) -> dict[str, Any]:
    encoder = "FacebookAI/xlm-roberta-base" if name == "swedish-news" else "FacebookAI/roberta-base"
    return {"encoder": encoder} if system == ENCODER else SYSTEMS[system]


def f1_of(corpora: Path, name: str, system: str, labelled: list[Sentence]) -> float:
    data, style = load(corpora, name), TagStyle()
    if system != CRFSUITE:
        return score_model(data.trainer(**settings(system, name)).train(labelled), data.test).f1
    return data.crfsuite_f1(crfsuite_round.train((s.tokens, style.tags(s)) for s in labelled))


def from_200(corpora: Path, name: str, system: str, seeds: int) -> float:
    samples = (load(corpora, name).sample(200, seed) for seed in range(1, seeds + 1))
    return 100 * mean(f1_of(corpora, name, system, sample) for sample in samples)


def curve(corpora: Path, name: str, system: str, strategy: str, budget: int, seeds: int) -> Curve:
    data, schedule, numbers = load(corpora, name), Schedule(budget=budget), range(1, seeds + 1)
    if system != CRFSUITE:
        trainer = data.trainer(**settings(system, name))
        return Curve(
            system,
            strategy,
            simulate(trainer, strategy, data.train, data.test, schedule, numbers).runs,
        )
    orders = (data.sample(len(data.train), seed) for seed in numbers)
    samples = ([within_tokens(order, goal) for goal in schedule.goals] for order in orders)
    runs = [
        [
            {"tokens": count_tokens(s), "f1": f1_of(corpora, name, system, s)}
            for s in samples_of_seed
        ]
        for samples_of_seed in samples
    ]
    return Curve(system, strategy, runs)


def each(
    function: Any, corpora: Path, names: tuple[str, ...], system: str, *rest: Any
) -> list[Any]:
    """An encoder uses all cores by itself."""
    jobs = [(corpora, name, system, *rest) for name in names]
    return [function(*job) for job in jobs] if system == ENCODER else in_parallel(function, jobs)


def main() -> None:
    parser = arguments(__doc__, ["random", "active", "encoder"])
    parser.add_argument("--plot", type=Path, help="where to draw the curves")
    options = parser.parse_args()
    encoders = [ENCODER] * ("encoder" in options.parts)
    if "random" in options.parts:
        print_heading("200 random sentences", *ALL, "Mean")
        for system in (CRFSUITE, *SYSTEMS, *encoders):
            scores = each(from_200, options.corpora, ALL, system, options.seeds)
            print_row(system, *scores, mean(scores))
    if "active" not in options.parts:
        return
    print_heading("Active learning", "Tokens", *LARGER, "Mean")
    figure = Figure(figsize=(10, 8), layout="constrained")
    drawn = []
    for system, strategy, budget in [
        ("Logistic regression", "margin", 10_000),
        (CRFSUITE, "random", 10_000),
        ("ChainCRF", "random", 20_000),
        ("ChainCRF", "margin", 10_000),
        ("ChainCRF", "cost_aware", 10_000),
        *((system, "cost_aware", 10_000) for system in encoders),
    ]:
        drawn.append(
            curves := each(curve, options.corpora, LARGER, system, strategy, budget, options.seeds)
        )
        for tokens in range(10_000, budget + 1, 10_000):
            scores = [
                100 * curve.mean("f1")[Schedule(budget=budget).goals.index(tokens)]
                for curve in curves
            ]
            print_row(f"{system}, {strategy}", f"{tokens:,}", *scores, mean(scores))
    for title, curves in zip(("cost_aware", "it with an encoder"), drawn[4:], strict=False):
        pairs = zip(curves, drawn[2], strict=True)
        needed = (curve.needed(chance.mean("f1")[-1]) for curve, chance in pairs)
        cells = (f"{tokens:,.0f}" if tokens else "over 10,000" for tokens in needed)
        print_row(f"Tokens for {title} to match random's 20,000", "", *cells, "")
    if options.plot:
        for axes, name, *curves in zip(figure.subplots(2, 2).flat, LARGER, *drawn, strict=True):
            draw_curves(axes, curves)
            axes.set_title(name)
        figure.legend(
            *axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
        )
        options.plot.write_bytes(as_image(figure, "png"))


if __name__ == "__main__":
    main()
