"""The annotation page's method with a simulated annotator, and its delay with a real server."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zlib import crc32

import numpy as np
from tabs import Tab, serving

from common import (
    LARGER,
    Data,
    arguments,
    in_parallel,
    load,
    print_heading,
    print_row,
    write_project,
)
from pal.evaluation.curves import Curve, simulate
from pal.evaluation.simulation import Schedule
from pal.formats.columns.pool import write_pool
from pal.learning.options import TWO_ALTERNATIVES
from speed import add_invented, invented

STRATEGIES = (TWO_ALTERNATIVES, "cost_aware", "random")


def curves(corpora: Path, name: str, seeds: int) -> list[Curve]:
    data, schedule = load(corpora, name), Schedule(2_000, 1_000, 10_000)
    trainer, numbers = data.trainer(), range(1, seeds + 1)
    return [simulate(trainer, s, data.train, data.test, schedule, numbers) for s in STRATEGIES]


def method(corpora: Path, seeds: int) -> None:
    results = dict(
        zip(LARGER, in_parallel(curves, [(corpora, n, seeds) for n in LARGER]), strict=True)
    )
    print_heading(
        "Corpus",
        "Neither after 200 answers, %",
        "F1, two alternatives",
        "F1, cost_aware",
        "F1, random",
    )
    for name, mode_curves in results.items():
        shares = []
        for answers, neither in zip(
            mode_curves[0].values("answers"), mode_curves[0].values("neither"), strict=True
        ):
            start = np.searchsorted(answers, 200)
            shares.append(100 * (neither[-1] - neither[start]) / (answers[-1] - answers[start]))
        print_row(
            name,
            f"{min(shares):.0f} to {max(shares):.0f}",
            *(100 * curve.mean("f1")[-1] for curve in mode_curves),
        )
    print_heading("Key presses (span edits)", "To reach F1", "Choose", "Correct", "No suggestions")
    for name, (choose, correct, chance) in results.items():
        goal = min(curve.mean("f1").max() for curve in (choose, correct, chance))
        costs = (
            " (".join(f"{curve.needed(goal, f'{cost}_{mode}'):,.0f}" for cost in ("keys", "edits"))
            + ")"
            for curve, mode in ((choose, "choose"), (correct, "correct"), (correct, "plain"))
        )
        print_row(name, 100 * goal, *costs)


@contextmanager
def page(folder: str) -> Iterator[Tab]:
    with serving(folder) as (_, (address,)):
        (tab := Tab(address)).send()
        yield tab


def delay(corpora: Path) -> None:
    """300 answers come 0.2 s apart. Each of 100 more waits until retraining has finished.

    The pool is in documents of 25 sentences, so each answer brings its context with it.
    """
    data = load(corpora, "bc5cdr")
    delays: dict[bool, list[float]] = {True: [], False: []}
    with tempfile.TemporaryDirectory() as folder:
        write_project(Path(folder), data, data.sample(500, seed=1))
        add_invented(Path(folder), data, 100_000)
        with page(folder) as tab:
            for number in range(400):
                time.sleep(0.2 if number < 300 else 0.02)
                while number >= 300 and tab.view["training"]:
                    time.sleep(0.2)
                    tab.send()
                delays[tab.view["training"]].append(tab.answer())
    print_heading("100,000 sentences", "Answers", "Median, ms", "95th percentile, ms")
    for busy, waits in delays.items():
        print_row(
            "Retraining" if busy else "Idle",
            len(waits),
            *map(float, np.percentile(waits, [50, 95])),
        )


def start(corpora: Path, encoder: str | None) -> None:
    """From the command to its first sentence and its first model, with answers 0.2 s apart."""
    data = load(corpora, "bc5cdr")
    many = [  # each type is split in twenty, by the chunk's text
        s.with_spans(
            span._replace(type=f"{span.type}{crc32(s.phrase(span).encode()) % 20}")
            for span in s.spans
        )
        for s in data.train
    ]
    cases = {"40 types": (Data(data.name, many, []), "")}
    if encoder:
        cases["2 types, with the encoder"] = data, f"encoder = {encoder!r}"
    times = "First sentence, s", "First model, s"
    print_heading("2,000 labelled", *times, "Answers meanwhile", "95th percentile, ms")
    for name, (corpus, settings) in cases.items():
        with tempfile.TemporaryDirectory() as folder:
            pool = write_project(Path(folder), corpus, corpus.train[:2_000], settings)
            pool.write_bytes(write_pool(s.tokens for s in invented(data, 20_000)))
            began, delays = time.perf_counter(), []
            with page(folder) as tab:
                first = time.perf_counter() - began
                while not tab.view["trained_on"] and not tab.view["failure"]:
                    time.sleep(0.2)
                    if tab.task and len(delays) < 150:
                        delays.append(tab.answer())
                    else:
                        tab.send()
                model = tab.view["failure"] or time.perf_counter() - began
            print_row(name, first, model, len(delays), float(np.percentile(delays, 95)))


def main() -> None:
    parser = arguments(__doc__, ["method", "delay", "start"])
    parser.add_argument("--encoder", help="time the start with this encoder too")
    options = parser.parse_args()
    if "method" in options.parts:
        method(options.corpora, options.seeds)
    if "delay" in options.parts:
        delay(options.corpora)
    if "start" in options.parts:
        start(options.corpora, options.encoder)


if __name__ == "__main__":
    main()
