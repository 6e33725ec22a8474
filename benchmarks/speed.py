"""Whole commands, timed beside python-crfsuite doing the same work in the same run."""

import json
import shutil
import string
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import numpy as np

import crfsuite_round
from common import Data, arguments, load, measure, print_heading, print_row, write_project
from pal.evaluation.curves import score_model
from pal.formats.columns.pool import write_pool
from pal.learning.models.training import KINDS
from pal.text.corpus import Corpus
from pal.text.sentences import Sentence, count_tokens
from pal.text.tags import TagStyle

CRFSUITE = Path(crfsuite_round.__file__)
COPY_POOL = (
    "import os, sys; data = open(sys.argv[1], 'rb').read(); file = open(sys.argv[1] + "
    "'.new', 'wb');"
    "file.write(data); file.flush(); os.fsync(file.fileno()); os.remove(file.name)"
)


def invented(data: Data, count: int) -> Iterator[Sentence]:
    """Distinct sentences: real ones with two words respelt, drawn so that the vocabulary grows."""
    rng, seen = np.random.default_rng(0), set()
    sources = [sentence for sentence in data.train if len(sentence) > 3]
    while len(seen) < count:
        source = sources[rng.integers(len(sources))]
        tokens = list(source.tokens)
        for place, rank in zip(
            rng.integers(len(tokens), size=2), rng.zipf(1.6, size=2), strict=True
        ):
            tokens[place] += "".join(string.ascii_lowercase[int(digit)] for digit in str(rank))
        if (key := hash(tuple(tokens))) not in seen:
            seen.add(key)
            yield Sentence(tuple(tokens), source.spans)


def add_invented(root: Path, data: Data, count: int) -> None:
    """Add that many sentences to a project, in documents of 25."""
    texts = [" ".join(sentence.tokens) for sentence in invented(data, count)]
    rows = ({"id": n, "text": " ".join(texts[n : n + 25])} for n in range(0, len(texts), 25))
    (source := root / "texts.jsonl").write_text("\n".join(map(json.dumps, rows)))
    measure("-m", "pal", "add", f"--project={root}", source)


def select(root: Path) -> tuple[float, float]:
    return measure("-m", "pal", "select", f"--project={root}")


def import_batch(root: Path) -> tuple[float, float]:
    batch = max(root.glob("tolabel/*.ann"))
    return measure("-m", "pal", "import", f"--project={root}", f"--annotated={batch}")


def later_round(root: Path) -> tuple[float, float]:
    """The last batch is imported first, so that no model in the cache fits the labels."""
    import_batch(root)
    return select(root)


def typical(results: list[tuple[float, float]]) -> tuple[float, float]:
    return median(seconds for seconds, _ in results), max(memory for _, memory in results)


def use_model(root: Path, data: Data, settings: str) -> None:
    (root / "settings.py").write_text(f"minority_classes = {data.labels}\n{settings}\n")


def small(root: Path, data: Data) -> None:
    sentences = data.sample(4_500, seed=1)
    pool = write_project(root, data, sentences[:500])
    pool.write_bytes(write_pool(sentence.tokens for sentence in sentences[500:]))
    first = select(root)
    pairs = [
        (measure(CRFSUITE, root / "labelled/seed.csv", pool), later_round(root)) for _ in range(5)
    ]
    baseline, later = (typical(list(side)) for side in zip(*pairs, strict=True))
    rows = {
        "python-crfsuite": baseline,
        "ChainCRF, first round": first,
        "ChainCRF, later round": later,
    }
    for kind in list(KINDS)[1:]:
        use_model(root, data, f"model_type = {kind!r}")
        rows[kind] = select(root)
    print_heading("4,000 sentences", "Seconds", "Times python-crfsuite's", "MB")
    for name, (seconds, memory) in rows.items():
        print_row(name, seconds, f"{seconds / baseline[0]:.2f}", round(memory))

    bare = typical([measure("-c", "pass") for _ in range(15)])[0]
    use_model(root, data, "")
    imports = []
    for _ in range(5):
        select(root)
        imports.append(import_batch(root))
    starts = {
        "pal --help": [measure("-m", "pal", "--help") for _ in range(7)],
        "pal import": imports,
    }
    print_heading("Start-up", "Seconds", "Times python -c pass")
    for name, results in starts.items():
        print_row(name, f"{typical(results)[0]:.3f}", typical(results)[0] / bare)


def large(root: Path, data: Data, sizes: list[int]) -> None:
    for size in sizes:
        shutil.rmtree(root, ignore_errors=True)
        pool = write_project(root, data, data.sample(500, seed=1))
        corpus = Corpus.of(sentence.tokens for sentence in invented(data, size))
        pool.write_bytes(write_pool(corpus))
        tokens, words = len(corpus.ids), len(corpus.words)
        print_heading(
            f"{size:,} sentences, {tokens:,} tokens, {words:,} words",
            "Seconds",
            "Tokens/s",
            "Times python-crfsuite's",
            "MB",
        )
        baseline = measure(CRFSUITE, root / "labelled/seed.csv", pool)
        rows = {"python-crfsuite": baseline, "ChainCRF, first round": select(root)}
        rows["ChainCRF, later round"] = typical([later_round(root) for _ in range(3)])
        others = {"ChainCRF, cost_aware": "selection_strategy = 'cost_aware'"}
        others |= {kind: f"model_type = {kind!r}" for kind in list(KINDS)[1:]}
        for name, settings in others.items() if size == sizes[-1] else ():
            use_model(root, data, settings)
            rows[name] = later_round(root)
        rows["Reading and rewriting the file"] = measure("-c", COPY_POOL, pool)
        for name, (seconds, memory) in rows.items():
            print_row(
                name, seconds, f"{tokens / seconds:,.0f}", baseline[0] / seconds, round(memory)
            )


def training(data: Data) -> None:
    trainer, style = data.trainer(use_pool_vectors=False), TagStyle()
    trainer.train(data.train[:5])  # loads scipy, which the rounds above already count
    print_heading(f"Training on {data.name}", "Tokens", "Seconds", "F1")
    for size in (len(data.train) // 4, len(data.train) // 2, len(data.train)):
        labelled, start = data.sample(size, seed=1), time.perf_counter()
        model, seconds = trainer.train(labelled), time.perf_counter() - start
        print_row(
            "ChainCRF without pool vectors",
            f"{count_tokens(labelled):,}",
            seconds,
            100 * score_model(model, data.test).f1,
        )
    start = time.perf_counter()
    tagger = crfsuite_round.train((s.tokens, style.tags(s)) for s in labelled)
    seconds = time.perf_counter() - start
    print_row(
        "python-crfsuite", f"{count_tokens(labelled):,}", seconds, 100 * data.crfsuite_f1(tagger)
    )


def main() -> None:
    parser = arguments(__doc__, ["small", "training", "large"])
    parser.add_argument("--sizes", nargs="+", type=int, default=[100_000, 1_000_000])
    options = parser.parse_args()
    data = load(options.corpora, "bc5cdr")
    with tempfile.TemporaryDirectory() as folder:
        if "small" in options.parts:
            small(Path(folder, "small"), data)
        if "training" in options.parts:
            training(load(options.corpora, "ncbi-disease"))
        if "large" in options.parts:
            large(Path(folder, "large"), data, options.sizes)


if __name__ == "__main__":
    main()
