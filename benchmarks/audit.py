"""How often an audit's bounds hold, and how far below the truth they lie.

Part of a corpus is read, a model tags the rest, and the sample is drawn again and again. The truth
is that of the whole corpus, once the sample has been read too.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from common import ALL, arguments, in_parallel, load, print_heading, print_row, within_tokens
from pal.evaluation.bounds import Evidence, chances_of, draw, risk_of, weights_of
from pal.evaluation.simulation import Schedule, replay
from pal.learning.models.model import Model
from pal.learning.models.training import Trainer
from pal.learning.suspects import predict
from pal.text.corpus import Array, Corpus
from pal.text.sentences import Sentence, Span, count_tokens

SHARES = (0.1, 0.3, 0.5)  # of the tokens, that are read
SAMPLE = 300
LOOKS = 5
HIGH = 0.85


@dataclass
class Population:
    """Counts have a column for all types, and then one for each. Rows are distinct sentences."""

    chunks: Array  # in what is read, and in its copies
    copies: Array
    doubts: Array
    predicted: Array
    missed: Array  # in the copy that would be read
    spurious: Array
    gold: Array  # in the whole corpus
    right: Array  # of those, before any sample is read
    gain: Array  # in right chunks, if a sentence is read and its copies take its labels


def population(gold: Sequence[Sentence], read: Sequence[Sentence], model: Model) -> Population:
    types = sorted({span.type for sentence in gold for span in sentence.spans})

    def count(spans: Sequence[Span] | set[Span]) -> Array:
        return np.array([len(spans), *(sum(s.type == t for s in spans) for t in types)])

    def right(copies: Sequence[Sentence], spans: Sequence[Span]) -> Array:
        return sum(count(set(sentence.spans) & set(spans)) for sentence in copies)

    labels, done = {sentence.tokens: sentence.spans for sentence in read}, set(map(id, read))
    known, unread = defaultdict(list), defaultdict(list)
    for labelled in gold:
        if id(labelled) not in done:
            (known if labelled.tokens in labels else unread)[labelled.tokens].append(labelled)
    guesses = predict(model, Corpus.of(unread))
    rows = [
        (copies, guess.sentence.spans)
        for copies, guess in zip(unread.values(), guesses, strict=True)
    ]
    in_read = sum(count(sentence.spans) for sentence in read)
    fixed = [(copies, labels[tokens]) for tokens, copies in known.items()]
    return Population(
        in_read + sum(len(copies) * count(spans) for copies, spans in fixed),
        np.array([len(copies) for copies, _ in rows]),
        np.array([guess.doubt for guess in guesses]),
        np.array([count(spans) for _, spans in rows]),
        np.array([count(set(copies[0].spans) - set(spans)) for copies, spans in rows]),
        np.array([count(set(spans) - set(copies[0].spans)) for copies, spans in rows]),
        sum(count(sentence.spans) for sentence in gold),
        in_read + sum(right(*row) for row in (*rows, *fixed)),
        np.array(
            [right(copies, copies[0].spans) - right(copies, guessed) for copies, guessed in rows]
        ),
    )


def populations(
    trainer: Trainer, gold: list[Sentence], order: str, seed: int
) -> Iterator[Population]:
    goals = [int(share * count_tokens(gold)) for share in SHARES]
    if order == "random":
        shuffled = [gold[n] for n in np.random.default_rng(seed).permutation(len(gold))]
        for read in (within_tokens(shuffled, goal) for goal in goals):
            yield population(gold, read, trainer.train(read))
        return
    step = goals[0] // 2
    stages = list(replay(trainer, "cost_aware", gold, Schedule(step, step, goals[-1]), seed))
    for goal in goals:
        stage = min(stages, key=lambda state: abs(count_tokens(state.labelled) - goal))
        yield population(gold, stage.labelled, stage.model)


def looks(population: Population, rng: np.random.Generator, by_type: bool) -> Iterator[Array]:
    """As a sample grows: by column, recall, its estimate and bound, precision, its bound."""
    weights = weights_of(population.doubts, population.copies)
    is_drawn, time = np.zeros(len(weights), bool), 0.0
    for look in range(1, LOOKS + 1):
        more, took = draw(weights * ~is_drawn, rng.random(len(weights)), SAMPLE)
        if took is None:
            return
        is_drawn[more] = True
        chances = chances_of(weights, time := time + took)
        copies, heaviest = (
            population.copies[is_drawn],
            float((population.copies / chances)[~is_drawn].max()),
        )
        missed, spurious = population.missed[is_drawn], population.spurious[is_drawn]
        predicted = population.copies[~is_drawn] @ population.predicted[~is_drawn]
        chunks = (
            population.chunks
            + population.copies @ population.predicted
            + copies @ (missed - spurious)
        )
        right, rows = population.right + population.gain[is_drawn].sum(axis=0), []
        for n in range(len(chunks) if by_type else 1):
            sample = chances[is_drawn], copies, missed[:, n], spurious[:, n]
            evidence = Evidence(chunks[n], predicted[n], *sample, heaviest)
            recall, precision = evidence.recall(risk_of(look)), evidence.precision(risk_of(look))
            rows.append(
                [right[n] / population.gold[n], *recall, right[n] / chunks[n], precision.low]
            )
        yield np.array(rows)


def summary(population: Population, replays: int, seed: int) -> list[float]:
    rng = np.random.default_rng(seed)
    runs = np.array([next(looks(population, rng, by_type=True)) for _ in range(replays)])
    recall, estimate, low, precision, precision_low = runs.transpose(2, 1, 0)
    again = [
        all(r[0, 2] <= r[0, 0] for r in looks(population, rng, by_type=False))
        for _ in range(replays)
    ]
    holds = (low <= recall).mean(axis=1)
    figures = recall[0], estimate[0] - recall[0], holds[0], recall[0] - low[0], holds[1:].min()
    return [100 * float(np.mean(x)) for x in (*figures, precision_low[0] <= precision[0], again)]


def run(corpora: Path, name: str, order: str, replays: int) -> list[list[float]]:
    data = load(corpora, name)
    found = populations(data.trainer(), data.train + data.test, order, seed=0)
    return [summary(population, replays, seed) for seed, population in enumerate(found)]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--replays", type=int, default=1_000)
    options = parser.parse_args()
    jobs = [(name, order) for name in ALL for order in ("random", "active")]
    for name in ALL:
        load(options.corpora, name).trainer()  # learns the vectors once
    results = in_parallel(run, [(options.corpora, *job, options.replays) for job in jobs])
    print_heading(
        *(
            "Corpus",
            "Reading",
            "Read, %",
            "True recall",
            "Estimate less truth",
            "Holds, %",
            "Slack",
        ),
        *("Worst type holds, %", "Precision holds, %", f"All of {LOOKS} draws hold, %"),
    )
    for job, rows in zip(jobs, results, strict=True):
        for share, row in zip(SHARES, rows, strict=True):
            print_row(*job, round(100 * share), *row)
    slacks = [row[3] for rows in results for row in rows if row[0] >= 100 * HIGH]
    print(f"\nSlack at {HIGH:.0%} or more: mean {np.mean(slacks):.1f}, most {max(slacks):.1f}")


if __name__ == "__main__":
    main()
