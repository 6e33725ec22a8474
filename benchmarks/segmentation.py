"""How many gold spans the default sentences and tokens hold, and how fast text is cut.

The folder has a folder for each corpus, with train.jsonl and test.jsonl. Each line of those has
`text`, and `label`: a list of start, end and type. The speed part needs spaCy.
"""

import argparse
import json
import random
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from common import print_heading, print_row
from pal.text.segmentation import _rules, cut, segment

LANGUAGES = {"meddocan": "es", "ncbi-disease": "en"}
WORD = re.compile(r"[^\W\d_]{4,}|\d{2,}")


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


def enlarge(texts: list[str], size: float, varied: bool) -> Iterator[str]:
    """Copies of the texts, up to `size` bytes. Varied ones get new numbers and rare words."""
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
            yield WORD.sub(vary, text) if varied else text
            if (size := size - len(text.encode())) <= 0:
                return


def cpu_seconds(function: Callable[[], object]) -> float:
    start = time.process_time()
    function()
    return time.process_time() - start


def race(texts: list[str], language: str) -> tuple[float, float]:
    import spacy

    pipeline = spacy.blank(language)
    pipeline.add_pipe("sentencizer")
    return (
        cpu_seconds(lambda: sum(len(cut(text, language)) for text in texts)),
        cpu_seconds(lambda: sum(map(len, pipeline.pipe(texts)))),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("documents", type=Path, help="the folder that holds the corpora")
    parser.add_argument("--split", choices=["train", "test"], default="train")
    parser.add_argument("--parts", nargs="+", choices=["spans", "speed"], default=["spans"])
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
        print_heading("Text", "Distinct runs", "PAL, CPU s", "spaCy, CPU s", "Ratio")
        size = options.megabytes * 1e6 / len(corpora)
        for varied in (False, True):
            distinct, ours, theirs = 0, 0.0, 0.0
            for _, language, documents in corpora:
                texts = list(enlarge([own["text"] for own in documents], size, varied))
                distinct += len({run for text in texts for run in text.split()})
                _rules.cache_clear()  # so that no run is remembered from earlier rows
                seconds = race(texts, language)
                ours, theirs = ours + seconds[0], theirs + seconds[1]
            print_row(
                "Varied" if varied else "Copied", f"{distinct:,}", ours, theirs, theirs / ours
            )


if __name__ == "__main__":
    main()
