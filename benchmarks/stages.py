"""Where the time of a later round on a million sentences goes, by the progress that it reports."""

import logging
import re
import tempfile
import time
from collections import Counter
from pathlib import Path

from common import arguments, load, print_heading, print_row, write_project
from pal import progress
from pal.actions.select import run_round
from pal.formats.columns.pool import write_pool
from pal.project.folders import locate
from speed import import_batch, invented, select


class Stopwatch(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.seconds: Counter[str] = Counter()
        self.stage, self.since = "Starting", time.perf_counter()

    def emit(self, record: logging.LogRecord) -> None:
        now = time.perf_counter()
        self.seconds[self.stage] += now - self.since
        self.stage, self.since = re.split(r",| \(", record.getMessage())[0], now


def main() -> None:
    data = load(arguments(__doc__).parse_args().corpora, "bc5cdr")
    with tempfile.TemporaryDirectory() as folder:
        pool = write_project(Path(folder), data, data.sample(500, seed=1))
        pool.write_bytes(write_pool(sentence.tokens for sentence in invented(data, 1_000_000)))
        select(Path(folder))
        import_batch(Path(folder))
        progress.LOGGER.setLevel(logging.INFO)
        progress.LOGGER.addHandler(stopwatch := Stopwatch())
        run_round(locate(folder))
        progress.report("Done")
    print_heading("Stage", "Seconds")
    for stage, seconds in stopwatch.seconds.items():
        print_row(stage, seconds)


if __name__ == "__main__":
    main()
