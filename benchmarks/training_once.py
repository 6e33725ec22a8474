"""Commands in a row with the same labels, and the page's retraining, with 21 types.

`--beside FOLDER` runs each in another checkout too, turn by turn.
"""

import json
import subprocess
import sys
import tempfile
from argparse import ArgumentParser
from pathlib import Path

from common import inside, measure, print_heading, print_row
from training import documents_project, pal

COMMANDS = ["select", "select", "evaluate", "report", "tag --save-model", "audit --draw=300"]
# It uses only names that the release has too. The worker's jobs run here, to be timed.
PAGE = """
import json, sys, time
from statistics import median
from pal.project.folders import locate
from pal.web import supply
from pal.web.serving import open_desk
from tests.page import HeldWorker, Tab, trained_desk

worker = HeldWorker()
supply.worker_process = lambda: worker
training, select = [], supply.train_and_select

def timed_select(trainer, *arguments, **options):
    class Timed:
        def __getattr__(self, name):
            return getattr(trainer, name)
        def train(self, labelled):
            start = time.perf_counter()
            model = trainer.train(labelled)
            training.append(time.perf_counter() - start)
            return model
    return select(Timed(), *arguments, **options)

supply.train_and_select = timed_select
tab, whole = Tab(trained_desk(sys.argv[1], worker), mode="correct"), []
for _ in range(5):
    for _ in range(5):
        tab.send("answer", marks=tab.marks[1:])  # a correction: the first mark goes
    start = time.perf_counter()
    worker.finish()
    whole.append(time.perf_counter() - start)
    while tab.send("look") and worker.jobs:
        worker.finish()
start = time.perf_counter()
desk = open_desk(locate(sys.argv[1]))
if not desk.retrainer.supply.trained_on:
    worker.finish()
print(json.dumps([median(training[1:]), median(whole), time.perf_counter() - start]))
"""
OF_PAGE = [
    "Training after five answers",
    "The same, with ranking the pool",
    "A restart, to a model",
]


def page_seconds(root: Path) -> list[float]:
    return json.loads(subprocess.check_output([sys.executable, "-c", PAGE, root]))


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("documents", type=Path, help="the folder that holds meddocan")
    parser.add_argument("--beside", type=Path, help="another checkout")
    parser.add_argument("--folds", type=int, help="in place of each checkout's default")
    options = parser.parse_args()
    documents = options.documents.resolve()
    checkouts = [Path(__file__).resolve().parent.parent, *filter(None, [options.beside])]
    print_heading("Work", "Seconds", *["Seconds beside", "Times as fast"] * bool(options.beside))

    def row(title: str, seconds: list[float]) -> None:
        print_row(title, *seconds, *(other / seconds[0] for other in seconds[1:]))

    with tempfile.TemporaryDirectory() as scratch:

        def in_each(work, name: str, *arguments: object) -> list:
            results = []
            for number, checkout in enumerate(checkouts):
                with inside(checkout):
                    results.append(work(Path(scratch, f"{name}{number}"), *arguments))
            return results

        def make(root: Path) -> None:
            documents_project(root, documents)
            with (root / "settings.py").open("a") as settings:
                if options.folds:
                    settings.write(f"nr_of_cross_validation_splits = {options.folds}\n")

        def run(root: Path, command: str) -> float:
            return measure("-m", "pal", *command.split(), "--project", root, keeps_models=True)[0]

        def f1(root: Path) -> float:
            return 100 * json.loads(pal("evaluate", "--project", root, "--json"))["overall"]["f1"]

        in_each(make, "commands")
        times = []
        for command in COMMANDS:
            times.append(in_each(run, "commands", command))
            row(f"`{command}`", times[-1])
        row("All six", list(map(sum, zip(*times, strict=True))))
        row("`evaluate` again", in_each(run, "commands", "evaluate"))
        in_each(make, "page")
        for title, *seconds in zip(OF_PAGE, *in_each(page_seconds, "page"), strict=True):
            row(title, seconds)
        print_row("Cross-validated F1", *in_each(f1, "commands"))


if __name__ == "__main__":
    main()
