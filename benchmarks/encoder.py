"""The encoder of the plain install beside torch: speed, load time and memory, and the install.

It needs the encoder extra, and Linux. Each runtime has a process of its own.
"""

import time
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from importlib import metadata
from multiprocessing import get_context
from pathlib import Path
from statistics import median

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from common import arguments, load, print_heading, print_row
from pal.learning.encoders import hub, loading
from pal.learning.encoders.runtime import Runtime, encode
from pal.text.sentences import Tokens

MODELS = {"bc5cdr": "FacebookAI/roberta-base", "swedish-news": "FacebookAI/xlm-roberta-base"}
FOR_THE_ENCODER = {"ctranslate2", "huggingface-hub", "tokenizers"}
TORCH, FLOAT32, PLAIN = "torch, as it chooses", "torch, float32", "Plain install"
_runtime: Runtime


def start(kind: str, name: str, threads: int) -> float:
    """Load a runtime in this process. Returns the CPU seconds, with its imports."""
    global _runtime
    began, depth = time.process_time(), int(loading.provide(name).partition("-")[2])
    if kind == PLAIN:
        from pal.learning.encoders.eight_bit import EightBit

        _runtime = EightBit(hub.find(name), depth, threads)
    else:
        import torch

        from pal.learning.encoders.on_torch import OnTorch
        from pal.learning.encoders.torch_pieces import TorchPieces

        torch.set_num_threads(threads)
        folder = hub.find(name)
        _runtime = OnTorch(folder, TorchPieces(folder), torch.float32 if kind == FLOAT32 else None)
    return time.process_time() - began


def speed(sentences: list[Tokens]) -> tuple[float, float]:
    """Tokens for each CPU second, and for each second."""
    cpu, wall = time.process_time(), time.perf_counter()
    tokens = sum(len(vectors) for finished in encode(_runtime, sentences) for vectors in finished)
    return tokens / (time.process_time() - cpu), tokens / (time.perf_counter() - wall)


def peak_megabytes() -> float:
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def compare(name: str, sentences: list[Tokens], threads: int, repeats: int) -> None:
    """The runtimes take turns, so that a busy spell slows them alike."""
    workers = {
        kind: ProcessPoolExecutor(1, get_context("spawn")) for kind in (TORCH, FLOAT32, PLAIN)
    }
    loads = {kind: workers[kind].submit(start, kind, name, threads).result() for kind in workers}
    runs = [
        {kind: workers[kind].submit(speed, sentences).result() for kind in workers}
        for _ in range(repeats)
    ]
    speeds = {kind: [median(run[kind][n] for run in runs) for n in (0, 1)] for kind in workers}
    for kind, process in workers.items():
        cells = [
            cell
            for mine, usual in zip(speeds[kind], speeds[TORCH], strict=True)
            for cell in (f"{mine:,.0f}", f"{mine / usual:.2f}")
        ]
        print_row(
            name, kind, *cells, loads[kind], f"{process.submit(peak_megabytes).result():,.0f}"
        )
        process.shutdown()


def needed_by(requirements: Iterable[str], found: set[str]) -> set[str]:
    for requirement in map(Requirement, requirements):
        name = canonicalize_name(requirement.name)
        if name not in found and (
            not requirement.marker or requirement.marker.evaluate({"extra": ""})
        ):
            found.add(name)
            needed_by(metadata.requires(name) or (), found)
    return found


def megabytes(name: str) -> float:
    paths = (Path(file.locate()) for file in metadata.files(name) or ())
    return sum(path.stat().st_size for path in paths if path.exists()) / 1e6


def install() -> None:
    """The installed packages that nothing else in requirements.txt needs."""
    lines = (Path(__file__).parents[1] / "requirements.txt").read_text().splitlines()
    rest = [
        line for line in lines if canonicalize_name(Requirement(line).name) not in FOR_THE_ENCODER
    ]
    sizes = {name: megabytes(name) for name in needed_by(lines, set()) - needed_by(rest, set())}
    print_heading("Added to the install", "MB")
    for name in sorted(sizes, key=sizes.__getitem__, reverse=True):
        print_row(name, sizes[name])
    print_row("In all", sum(sizes.values()))


def main() -> None:
    parser = arguments(__doc__, ["speed", "install"])
    parser.add_argument("--sentences", type=int, default=1_000)
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    if "speed" in options.parts:
        speeds = ("Tokens a CPU second", "Ratio", "Tokens a second", "Ratio")
        print_heading("Model", "Runtime", *speeds, "CPU seconds to load", "Peak MB")
        for corpus, name in MODELS.items():
            sample = load(options.corpora, corpus).sample(options.sentences, seed=1)
            sentences = list(dict.fromkeys(sentence.tokens for sentence in sample))
            compare(name, sentences, options.threads, repeats=options.seeds)
    if "install" in options.parts:
        install()


if __name__ == "__main__":
    main()
