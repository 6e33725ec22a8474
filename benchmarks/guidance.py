"""How well PAL steers: the seed set, junk and rare types, finding mistakes, and when to stop."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean

import numpy as np

from common import (
    ALL,
    LARGER,
    Data,
    arguments,
    in_parallel,
    load,
    print_heading,
    print_row,
    within_tokens,
)
from pal.evaluation import stopping
from pal.evaluation.curves import score_model
from pal.evaluation.mistakes import find_suspects
from pal.evaluation.simulation import Schedule, Stage, replay
from pal.learning.selection.batch import Budget, train_and_select
from pal.learning.selection.seeding import select_seed_set
from pal.text.corpus import Corpus
from pal.text.sentences import Sentence, Tokens, count_chunks, count_tokens

SEED_TOKENS = 1_500


def seed_set(data: Data, seed: int) -> list[float]:
    """Chunks and F1, from a random seed set and from PAL's."""
    pool, rng = Corpus.of(s.tokens for s in data.train), np.random.default_rng(seed)
    chosen = select_seed_set(pool, np.arange(len(pool)), Budget(tokens=SEED_TOKENS), rng)
    orders = (data.sample(len(pool), seed), [data.train[n] for n in chosen])
    sets, trainer = [within_tokens(order, SEED_TOKENS) for order in orders], data.trainer()
    scores = [100 * score_model(trainer.train(labelled), data.test).f1 for labelled in sets]
    return [*(count_chunks(labelled).total() for labelled in sets), *scores]


def junk_lines(data: Data, rng: random.Random) -> Iterator[Tokens]:
    """In turn: a table row, numbers, one word, and a copy of one sentence with one word changed."""
    names = [s.tokens[span.start] for s in data.train for span in s.spans]
    words = [token for s in data.train for token in s.tokens if token.isalpha()]
    original = next(s.tokens for s in data.train if len(s) > 15 and s.spans)

    def number() -> str:
        return str(rng.randrange(9999) / 10)

    while True:
        yield (rng.choice(names), "|", number(), "|", rng.choice(words), "|", number(), "%")
        yield tuple(number() for _ in range(rng.randrange(3, 15)))
        yield (rng.choice(names) + rng.choice(words),)
        yield (*original[:5], rng.choice(names) + rng.choice(words), *original[6:])


def junk(data: Data, seed: int) -> list[float]:
    """The junk in a batch of 100, when a tenth of the pool is junk: margin, then cost_aware."""
    sentences, lines = data.sample(len(data.train), seed), junk_lines(data, random.Random(seed))
    clean = [sentence.tokens for sentence in sentences[200:]]
    pool = Corpus.of([*clean, *(next(lines) for _ in range(len(clean) // 9))])
    trainers = (data.trainer(selection_strategy=name) for name in ("margin", "cost_aware"))
    rng = np.random.default_rng(seed)
    batches = (
        train_and_select(trainer, sentences[:200], pool, Budget(100), rng) for trainer in trainers
    )
    return [sum(position >= len(clean) for position in batch.positions) for batch in batches]


def rare_type(data: Data, seed: int) -> list[float]:
    """Its chunks in 10,000 tokens, with 9 in 10 of its sentences gone: random, then cost_aware."""
    rare, rng = count_chunks(data.train).most_common()[-1][0], random.Random(seed)
    gold = [s for s in data.train if rare not in count_chunks([s]) or rng.random() < 0.1]
    runs = (
        replay(data.trainer(), name, gold, Schedule(), seed) for name in ("random", "cost_aware")
    )
    return [count_chunks(list(run)[-1].labelled)[rare] for run in runs]


def mistakes(data: Data, seed: int) -> list[float]:
    """Planted mistakes among 1,000 sentences, and how many of the top 20 suspects are such."""
    labelled, rng, types = (
        data.sample(1_000, seed),
        random.Random(seed),
        list(count_chunks(data.train)),
    )
    chunks = [(number, span) for number, s in enumerate(labelled) for span in s.spans]
    planted = rng.sample(chunks, round(0.03 * len(chunks)))
    for number, span in planted:
        others = [type_ for type_ in types if type_ != span.type]
        new = [span._replace(type=rng.choice(others))] if others and rng.random() < 0.5 else []
        labelled[number] = labelled[number].with_spans(
            [*set(labelled[number].spans) - {span}, *new]
        )
    top = [suspect.difference for suspect in find_suspects(data.trainer(), labelled)[:20]]
    hits = (
        any(n == d.number and s.start < d.end and d.start < s.end for n, s in planted) for d in top
    )
    return [len(planted), sum(hits)]


def checked_stages(data: Data, seed: int) -> Iterator[tuple[Stage, Sequence[stopping.Check]]]:
    """A replay of the whole corpus, with the checks that its rounds would have kept."""
    trainer, checks = data.trainer(), []
    schedule = Schedule(1_000, 1_000, count_tokens(data.train), growth=0.13)
    for stage in replay(trainer, "cost_aware", data.train, schedule, seed):
        done: set[Sentence] = set(stage.labelled)
        pool = Corpus.of(sentence.tokens for sentence in data.train if sentence not in done)
        if len(pool):
            checks.append(
                stopping.check(stage.model, pool, count_tokens(stage.labelled), trainer.types)
            )
        yield stage, checks


def stop(data: Data, seed: int) -> list[float]:
    """The share of the tokens at the first advice to stop, the F1 then, and that with all data."""
    for stage, checks in checked_stages(data, seed):
        if stopping.advise(checks, count_chunks(stage.labelled)).stop:
            break
    models = (stage.model, data.trainer().train(data.train))
    share = count_tokens(stage.labelled) / count_tokens(data.train)
    return [100 * share, *(100 * score_model(model, data.test).f1 for model in models)]


PARTS = {
    "seed": (seed_set, ALL, ["Chunks, random", "Chunks, PAL", "F1, random", "F1, PAL"]),
    "junk": (junk, LARGER, ["Junk in 100, margin", "Junk in 100, cost_aware"]),
    "rare": (rare_type, ("bc5cdr", "bioscope"), ["Rare chunks, random", "Rare chunks, cost_aware"]),
    "check": (mistakes, ALL, ["Planted", "Planted among the top 20"]),
    "stop": (stop, LARGER, ["Tokens used, %", "F1 at the stop", "F1 with all data"]),
}


def run(part: str, corpora: Path, name: str, seeds: int) -> list[float]:
    results = [PARTS[part][0](load(corpora, name), seed) for seed in range(1, seeds + 1)]
    return [float(mean(column)) for column in zip(*results, strict=True)]


def main() -> None:
    options = arguments(__doc__, list(PARTS)).parse_args()
    for part in options.parts:
        _, names, columns = PARTS[part]
        rows = in_parallel(run, [(part, options.corpora, name, options.seeds) for name in names])
        print_heading("Corpus", *columns)
        for name, row in zip(
            [*names, "Mean"], [*rows, map(mean, zip(*rows, strict=True))], strict=True
        ):
            print_row(name, *row)


if __name__ == "__main__":
    main()
