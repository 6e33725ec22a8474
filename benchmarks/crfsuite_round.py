"""What a round would be with python-crfsuite: train, tag the pool, and rank it by probability.

Usage: crfsuite_round.py LABELLED POOL. It imports nothing from PAL. Its features are those that
ChainCRF has without pool vectors, with the default window.
"""

import heapq
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from pathlib import Path

import pycrfsuite

# Without a limit it takes hundreds of iterations, for the same F1.
PARAMETERS = {"c1": 0.1, "c2": 0.1, "max_iterations": 100}


@lru_cache(maxsize=200_000)
def describe(word: str) -> list[list[str]]:
    """A word's features at each offset from -2 to 2."""
    lower = word.lower()
    kinds = "".join(
        "X" if c.isupper() else "x" if c.isalpha() else "d" if c.isdigit() else c for c in word
    )
    shape = re.sub(r"(.)\1+", r"\1", kinds)
    described = ["bias", f"word={word}", f"lower={lower}", f"shape={shape}", f"kinds={kinds[:6]}"]
    described += [f"p{n}={lower[:n]}" for n in range(1, 5)] + [
        f"s{n}={lower[-n:]}" for n in range(1, 5)
    ]
    near = [[f"{at}lower={lower}", f"{at}shape={shape}"] for at in ("-1", "+1")]
    return [[f"-2lower={lower}"], near[0], described, near[1], [f"+2lower={lower}"]]


def features(tokens: Sequence[str]) -> list[list[str]]:
    w = list(map(describe, ["", "", *tokens, "", ""]))
    return [
        w[n][0] + w[n + 1][1] + w[n + 2][2] + w[n + 3][3] + w[n + 4][4] for n in range(len(tokens))
    ]


def train(sentences: Iterable[tuple[Sequence[str], Sequence[str]]]) -> pycrfsuite.Tagger:
    trainer, tagger = pycrfsuite.Trainer(params=PARAMETERS, verbose=False), pycrfsuite.Tagger()
    for tokens, tags in sentences:
        trainer.append(features(tokens), tags)
    with tempfile.TemporaryDirectory() as folder:
        trainer.train(f"{folder}/model")
        tagger.open(f"{folder}/model")
    return tagger


def read(path: str) -> Iterator[list[str]]:
    with Path(path).open(encoding="utf-8") as file:
        lines = (line.rstrip("\n") for line in file)
        yield from (list(group) for filled, group in groupby(lines, bool) if filled)


def main(labelled: str, pool: str) -> None:
    rows = ([line.split("\t") for line in lines] for lines in read(labelled))
    tagger = train(([row[0] for row in block], [row[1] for row in block]) for block in rows)
    ranked = ((tagger.probability(tagger.tag(features(tokens))), tokens) for tokens in read(pool))
    print(heapq.nsmallest(5, ranked))


if __name__ == "__main__":
    main(*sys.argv[1:])
