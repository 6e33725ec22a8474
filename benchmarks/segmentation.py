"""How many gold spans the default sentences and tokens hold, and what pal init takes.

The folder has a folder for each corpus, with train.jsonl and test.jsonl. Each line of those has
`text`, and `label`: a list of start, end and type. The speed part needs spaCy.
"""

import argparse
import csv
import json
import random
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

from common import measure, print_heading, print_row
from pal import limits
from pal.text.segmentation import segment

LANGUAGES = {"meddocan": "es", "ncbi-disease": "en"}
PARTS = ["spans", "speed", "memory"]
INPUTS = {"A folder": "notes", "JSON lines": "a.jsonl", "CSV": "a.csv", "One text file": "a.txt"}
WORD = re.compile(r"[^\W\d_]{4,}|\d{2,}")
SPACY = """
import json, sys, spacy
pipeline = spacy.blank(sys.argv[2])
pipeline.add_pipe("sentencizer")
texts = (json.loads(line)["text"] for line in open(sys.argv[1], encoding="utf-8"))
print(sum(map(len, pipeline.pipe(texts))))
"""


def read(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        return list(map(json.loads, lines))


def count(documents: list[dict[str, Any]], language: str) -> Counter[str]:
    """A span is held if it lies in one sentence and on token edges."""
    counts: Counter[str] = Counter()
    for document in documents:
        placed = segment(document["text"], language)
        starts = {a: n for n, sentence in enumerate(placed) for a, _ in sentence.extents}
        ends = {b: n for n, sentence in enumerate(placed) for _, b in sentence.extents}
        held = [a in starts and starts[a] == ends.get(b) for a, b, _ in document["label"]]
        counts.update(spans=len(held), held=sum(held), sentences=len(placed), tokens=len(starts))
    return counts


def enlarge(texts: list[str], size: float) -> Iterator[str]:
    """Copies of the texts, up to `size` bytes. Each gets new numbers and rare words."""
    seen = Counter(word for text in texts for word in WORD.findall(text))
    chance = random.Random(1)

    def vary(match: re.Match[str]) -> str:
        word = match[0]
        if word.isdigit():
            return "".join(chance.choices("0123456789", k=len(word)))
        if seen[word] > 2:
            return word
        return word[:-3] + "".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=3))

    while True:
        for text in texts:
            yield WORD.sub(vary, text)
            if (size := size - len(text.encode())) <= 0:
                return


def write(texts: Iterable[str], path: Path) -> Path:
    """As a table, as one document, or with no suffix as a folder with a file for each."""
    if not path.suffix:
        path.mkdir()
        for number, text in enumerate(texts):
            (path / f"{number}.txt").write_bytes(text.encode())
        return path
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            csv.writer(file).writerows([("id", "text"), *enumerate(texts)])
        elif path.suffix == ".jsonl":
            rows = ({"id": number, "text": text} for number, text in enumerate(texts))
            file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
        else:
            file.writelines(text + "\n\n" for text in texts)
    return path


def init(path: Path, language: str) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as root:
        flags = ["--types=x", f"--language={language}", f"--text={path}"]
        return measure("-m", "pal", "init", root, *flags)


def race(texts: Iterable[str], language: str) -> tuple[float, float, float]:
    """The seconds and MB that pal init takes, and the seconds that spaCy does, as commands."""
    with tempfile.TemporaryDirectory() as folder:
        path = write(texts, Path(folder, "documents.jsonl"))
        runs = sorted(init(path, language) for _ in range(3))
        return *runs[1], measure("-c", SPACY, path, language)[0]


def peak_memory(texts: list[str], language: str, name: str) -> int | str:
    with tempfile.TemporaryDirectory() as folder:
        path = write(texts, Path(folder, name))
        if path.suffix == ".txt" and path.stat().st_size > limits.BYTES_IN_DOCUMENT:
            return "Too large"
        return round(init(path, language)[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("documents", type=Path, help="the folder that holds the corpora")
    parser.add_argument("--split", choices=["train", "test"], default="train")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=["spans"])
    parser.add_argument("--megabytes", type=float, default=30)
    parser.add_argument("--language", default="en", help="of the corpora that are not known")
    options = parser.parse_args()
    paths = sorted(options.documents.glob(f"*/{options.split}.jsonl"))
    if not paths:
        parser.error(f"no folder in {options.documents} has a {options.split}.jsonl")
    corpora = [
        (p.parent.name, LANGUAGES.get(p.parent.name, options.language), read(p)) for p in paths
    ]
    if "spans" in options.parts:
        print_heading("Corpus", "Spans", "Held", "Sentences", "Tokens")
        for name, language, documents in corpora:
            counts = count(documents, language)
            sizes = (f"{counts[key]:,}" for key in ("sentences", "tokens"))
            print_row(
                name, f"{counts['spans']:,}", f"{counts['held'] / counts['spans']:.2%}", *sizes
            )
    if "speed" in options.parts:
        print_heading("Text", "pal init, seconds", "MB", "spaCy, seconds", "Times as fast")
        for name, language, documents in corpora:
            texts = enlarge([document["text"] for document in documents], options.megabytes * 1e6)
            ours, memory, theirs = race(texts, language)
            print_row(name, ours, round(memory), theirs, theirs / ours)
    if "memory" in options.parts:
        print_heading("Peak MB of pal init", *INPUTS)
        for (name, language, documents), times in product(corpora, (1, 4)):
            size = times * options.megabytes
            enlarged = list(enlarge([document["text"] for document in documents], size * 1e6))
            peaks = (peak_memory(enlarged, language, file) for file in INPUTS.values())
            print_row(f"{name}, {size:g} MB", *peaks)


if __name__ == "__main__":
    main()
