"""How often the intervals of `pal count` hold, and how wide they are.

Part of a corpus is read, a model tags the rest, and the audit's sample is drawn again and again.
A cell is one type, value or code in one group. Groups go from the whole corpus to one document.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from counts_corpora import NAMES, SHARES, PartlyRead, partly_read
from counts_replays import Random, Replays

from common import print_heading, print_row
from pal.evaluation.counts.totals import Totals
from pal.text.corpus import Array

PARTS = {"Whole": 1, "Thirds": 3, "Tenths": 10, "Thirtieths": 30, "One document": 10**9}
IN_STUDY = (3, 10, 20, 60)  # documents of each third, to learn about others like them


class Held(NamedTuple):
    """How often one cell's interval holds, or one ratio's."""

    share: float
    where: str


Results = dict[str, dict[str, list[Held]]]  # by a table's row and column


def measure(
    replays: Replays,
    totals_of: Callable[[Random], Totals],
    count: int,
    is_share: bool,
    is_general: bool,
) -> tuple[list[tuple[bool, int, Held]], Array]:
    """Return each cell and ratio, with whether it is a ratio and its size, and each cell's width.

    Those with no mention in the corpus are left out, as are those that get no interval.
    """
    truth, types = replays.true_rates(is_share), replays.corpus.types
    cells = np.argwhere(truth > 0).tolist()
    pairs = [
        ((one, column), (other, column))
        for one, other in replays.pairs()
        for column in np.flatnonzero(truth[one] * truth[other]).tolist()
    ]
    wanted = np.append(truth[truth > 0], [truth[one] / truth[other] for one, other in pairs])
    rng, given, held, widths = np.random.default_rng(0), 0, 0, 0
    for totals in (totals_of(rng) for _ in range(count)):
        _, low, high = totals.rates(totals.in_similar() if is_general else totals.in_corpus())
        _, lowest, highest = totals.ratios(pairs, is_general).T
        lows, highs = np.append(low[truth > 0], lowest), np.append(high[truth > 0], highest)
        given += ~np.isnan(lows)
        held += (lows <= wanted * (1 + 1e-9)) & (wanted * (1 - 1e-9) <= highs)
        widths += (high - low) / count
    places = [*cells, *(one for one, _ in pairs)]
    return [
        (n >= len(cells), replays.sizes[g], Held(held[n] / given[n], f"{types[c]}, group {g}"))
        for n, (g, c) in enumerate(places)
        if given[n]
    ], widths


def corpora(options: argparse.Namespace, name: str) -> Iterator[PartlyRead]:
    paths = [options.keep and options.keep / f"{name}-{options.part}-{s}.npz" for s in SHARES]
    if options.keep and paths[-1].exists():
        yield from (PartlyRead(**np.load(path)) for path in paths)
        return
    for path, corpus in zip(paths, partly_read(options.shared, name, options.part, 0), strict=True):
        if path:
            np.savez(path, **corpus._asdict())
        yield corpus


def in_corpus(options: argparse.Namespace, results: Results) -> None:
    """Print each corpus's widths, in the thirds' counts of each type."""
    print_heading("Corpus", "Read, %", "Half a width, %", "At random, %", "Width over that")
    for name in options.names:
        for share, corpus in zip(SHARES, corpora(options, name), strict=True):
            replays = Replays(corpus, [*PARTS.values()])
            draws = {
                "Counts, by sentences": partial(replays.of_sentences, size=options.sample),
                "Counts, by documents": partial(replays.of_documents, size=options.documents),
                "Shares": partial(replays.of_shares, size=options.documents),
            }
            widths = []
            for title, totals_of in list(draws.items())[: 3 if options.documents else 1]:
                found, width = measure(
                    replays, totals_of, options.replays, title == "Shares", False
                )
                widths.append(width)
                for is_ratio, size, (held, where) in found:
                    row = results[title + ": ratios" * is_ratio]
                    row[[*PARTS][size]].append(Held(held, f"{name}, {share:.0%} read, {where}"))
            rates = replays.true_rates(False)
            is_shown = (rates > 0) & (replays.sizes == 1)[:, None]
            is_shown[:, -1] = False
            here, at_random = (
                50 * np.mean(w[is_shown] / rates[is_shown])
                for w in (widths[0], replays.random_width(options.sample))
            )
            print_row(name, round(100 * share), here, at_random, f"{here / at_random:.2f}")


def in_similar(options: argparse.Namespace, results: Results) -> None:
    for name in options.names:
        least_read, *_ = corpora(options, name)
        replays = Replays(least_read, [PARTS["Thirds"]])
        studies = {
            "Rates": partial(replays.of_study, is_share=False),
            "Rates, partly read": partial(replays.of_study, is_share=False, sample=options.sample),
            "Shares": partial(replays.of_study, is_share=True),
        }
        for title, study in studies.items():
            for size in IN_STUDY[-2:] if "partly" in title else IN_STUDY:
                totals_of = partial(study, size=size)
                found, _ = measure(replays, totals_of, options.replays, title == "Shares", True)
                for is_ratio, _, (held, where) in found:
                    row = results[title + ": ratios" * is_ratio]
                    row[f"{size} documents"].append(Held(held, f"{name}, {where}"))


def print_coverage(title: str, results: Results) -> None:
    columns = list(dict.fromkeys(column for row in results.values() for column in row))
    print_heading(title, *columns, "Cells", "Under 90%", "The worst")
    for name, row in results.items():
        shares = ([100 * held.share for held in row.get(column, ())] for column in columns)
        figures = [f"{np.mean(s):.1f} ({min(s):.1f})" if s else "-" for s in shares]
        cells = [held for column in row.values() for held in column]
        print_row(name, *figures, len(cells), sum(c.share < 0.9 for c in cells), min(cells).where)


def main() -> None:
    questions = {"corpus": in_corpus, "similar": in_similar}
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("shared", type=Path, help="the folder that holds corpora, documents and layers")
    add("--names", nargs="+", default=NAMES)
    add("--questions", nargs="+", choices=questions, default=questions)
    add("--replays", type=int, default=1_000)
    add("--sample", type=int, default=300, help="in sentences")
    add("--documents", type=int, default=50, help="in a sample of them, or 0 for none")
    add("--part", choices=["all", "train"], default="all", help="train: to tune")
    add("--keep", type=Path, help="a folder for the predictions, to use them again")
    options = parser.parse_args()
    for question in options.questions:
        results: Results = defaultdict(lambda: defaultdict(list))
        questions[question](options, results)
        print_coverage(f"Per cent that hold in {question}, mean (worst)", results)


if __name__ == "__main__":
    main()
