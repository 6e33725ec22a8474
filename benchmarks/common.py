"""What the benchmarks share. A corpus is a folder with train.tsv and test.tsv."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import crfsuite_round
from pal.formats.columns.labelled import read_columns, write_columns
from pal.formats.record_cache import RecordCache
from pal.learning.models.training import Trainer
from pal.project.folders import Project
from pal.project.settings.values import Settings
from pal.text.corpus import Corpus
from pal.text.scores import score
from pal.text.sentences import Sentence, count_chunks
from pal.text.tags import TagStyle
from pal.workflow.training.resources import load_trainer

LARGER = ("bc5cdr", "ncbi-disease", "bioscope", "swedish-news")
ALL = (*LARGER, "wikigold")
SCRATCH = Path(tempfile.gettempdir(), "pal-benchmarks")  # keeps vectors and encodings between runs


@dataclass(frozen=True)
class Data:
    name: str
    train: list[Sentence]
    test: list[Sentence]

    @property
    def labels(self) -> list[str]:
        return [
            prefix + type_ for type_ in sorted(count_chunks(self.train)) for prefix in ("B-", "I-")
        ]

    def sample(self, size: int, seed: int) -> list[Sentence]:
        order = np.random.default_rng(seed).permutation(len(self.train))
        return [self.train[n] for n in order[:size]]

    def crfsuite_f1(self, tagger: Any) -> float:
        tags = (tagger.tag(crfsuite_round.features(sentence.tokens)) for sentence in self.test)
        predicted = [
            s.with_spans(TagStyle().spans(t)) for s, t in zip(self.test, tags, strict=True)
        ]
        return score(self.test, predicted).f1

    def trainer(self, **changes: Any) -> Trainer:
        """With default settings. Vectors are learnt from the text of train.tsv alone."""
        settings = Settings(minority_classes=tuple(self.labels), **changes)
        text = Corpus.of(sentence.tokens for sentence in self.train)
        (SCRATCH / self.name).mkdir(parents=True, exist_ok=True)
        trainer = load_trainer(Project(SCRATCH / self.name, settings), [text])
        return replace(trainer, cache=RecordCache())


@cache
def load(corpora: Path, name: str) -> Data:
    parts = (read_columns(corpora / name / f"{part}.tsv", TagStyle()) for part in ("train", "test"))
    return Data(name, *(part.sentences for part in parts))


def within_tokens(sentences: Sequence[Sentence], tokens: int) -> list[Sentence]:
    """As many of the first sentences as fit."""
    return list(sentences[: np.searchsorted(np.cumsum(list(map(len, sentences))), tokens, "right")])


def arguments(description: str | None, parts: Sequence[str] = ()) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("corpora", type=Path, help="the folder that holds the corpora")
    parser.add_argument("--seeds", type=int, default=3)
    if parts:
        parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    return parser


def in_parallel(function: Callable[..., Any], jobs: Iterable[Sequence[Any]]) -> list[Any]:
    with ProcessPoolExecutor() as processes:
        return list(processes.map(function, *zip(*jobs, strict=True)))


def print_row(*cells: object) -> None:
    shown = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("| " + " | ".join(shown) + " |", flush=True)


def print_heading(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|" + "---|" * len(cells))


def write_project(root: Path, data: Data, labelled: Sequence[Sentence], settings: str = "") -> Path:
    """Returns where the pool is to be written."""
    for folder in ("labelled", "unlabelled"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    (root / "settings.py").write_text(f"minority_classes = {data.labels}\n{settings}\n")
    (root / "labelled/seed.csv").write_bytes(write_columns(labelled, TagStyle()).encode())
    return root / "unlabelled/unlabelled.csv"


@contextmanager
def inside(checkout: Path) -> Iterator[None]:
    """To run another checkout of PAL: python -m looks in the current folder first."""
    here = Path.cwd()
    os.chdir(checkout)
    try:
        yield
    finally:
        os.chdir(here)


def _megabytes(pid: object, field: str) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) * 1024 / 1e6 for line in lines if line.startswith(field))


def measure(*command: object, keeps_models: bool = False) -> tuple[float, float]:
    """The seconds that a Python command takes, and its peak memory in MB. It needs Linux.

    The memory is that of the process and its workers together. The project's trained models are
    deleted first, as new labels would make them useless.
    """
    for folder in (
        () if keeps_models else (str(word).removeprefix("--project=") for word in command)
    ):
        shutil.rmtree(Path(folder, ".pal/cache/models"), ignore_errors=True)
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, command)], stdout=subprocess.DEVNULL)
    peak = 0.0
    # The kernel's own total would count the memory of this process, from before the exec.
    while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        with suppress(OSError):
            children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
            workers = [n for n in children if b"spawn" in Path(f"/proc/{n}/cmdline").read_bytes()]
            together = sum(_megabytes(pid, "VmRSS") for pid in (process.pid, *workers))
            peak = max(peak, together, _megabytes(process.pid, "VmHWM"))
        time.sleep(min(0.02, (time.perf_counter() - start) / 50))
    if process.wait():
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - start, peak
