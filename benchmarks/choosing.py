"""The annotation page's method with a simulated annotator, and its delay with a real server."""

import json
import subprocess
import sys
import tempfile
import time
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np

from common import LARGER, arguments, in_parallel, load, print_heading, print_row, write_project
from pal.evaluation.curves import Curve, simulate
from pal.evaluation.simulation import Schedule
from pal.formats.columns.pool import write_pool
from pal.learning.options import TWO_ALTERNATIVES
from speed import invented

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
    for name, own in results.items():
        shares = []
        for answers, neither in zip(
            own[0].values("answers"), own[0].values("neither"), strict=True
        ):
            start = np.searchsorted(answers, 200)
            shares.append(100 * (neither[-1] - neither[start]) / (answers[-1] - answers[start]))
        print_row(
            name,
            f"{min(shares):.0f} to {max(shares):.0f}",
            *(100 * curve.mean("f1")[-1] for curve in own),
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


def delay(corpora: Path) -> None:
    """300 answers come 0.2 s apart. Each of 100 more waits until retraining has finished."""
    data = load(corpora, "bc5cdr")
    delays: dict[bool, list[float]] = {True: [], False: []}
    with tempfile.TemporaryDirectory() as folder:
        pool = write_project(Path(folder), data, data.sample(500, seed=1))
        pool.write_bytes(write_pool(own.tokens for own in invented(data, 100_000)))
        command = [sys.executable, "-m", "pal", "annotate", f"--project={folder}"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            address = urlsplit(next(line.strip() for line in server.stdout if "http://" in line))
            connection = HTTPConnection(address.netloc)

            def send(**fields: object) -> dict:
                body = json.dumps(
                    {"tab": "t", "annotator": "benchmark", "mode": "choose", **fields}
                )
                connection.request(
                    "POST", f"{address.path}api/desk", body, {"Content-Type": "application/json"}
                )
                return json.load(connection.getresponse())

            try:
                view = send()
                for number in range(400):
                    time.sleep(0.2 if number < 300 else 0.02)
                    while number >= 300 and view["training"]:
                        time.sleep(0.2)
                        view = send()
                    busy, start = view["training"], time.perf_counter()
                    view = send(action="answer", ticket=view["task"]["ticket"], pick=0)
                    delays[busy].append(1000 * (time.perf_counter() - start))
            finally:
                server.terminate()
    print_heading("100,000 sentences", "Answers", "Median, ms", "95th percentile, ms")
    for busy, own in delays.items():
        print_row(
            "Retraining" if busy else "Idle", len(own), *map(float, np.percentile(own, [50, 95]))
        )


def main() -> None:
    options = arguments(__doc__, ["method", "delay"]).parse_args()
    if "method" in options.parts:
        method(options.corpora, options.seeds)
    if "delay" in options.parts:
        delay(options.corpora)


if __name__ == "__main__":
    main()
