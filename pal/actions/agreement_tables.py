"""The figures of agreement as text, the same for the terminal and the report."""

from collections.abc import Mapping

from pal.actions.agreement import PROMPTS, Facts
from pal.errors import counted

Table = list[list[str]]
_CONFUSIONS = 10
_ON_TOKENS = {"kappa": "Kappa", "alpha": "Alpha"}


def written(facts: Facts, name: str) -> str:
    """A figure with its interval: F1 in per cent, and the others as fractions."""
    scale, digits = (100, 1) if name.endswith("f1") else (1, 3)
    if facts.get(name) is None:
        return "-"
    bounds = " to ".join(f"{scale * own:.{digits}f}" for own in facts[f"{name}_interval"] or ())
    return f"{scale * facts[name]:.{digits}f}" + (f" ({bounds})" if bounds else "")


def summary(facts: Facts) -> Table:
    names = {
        "f1": "Chunk F1, exact",
        "overlapping_f1": "Chunk F1, overlapping",
        "kappa": "Cohen's kappa on tokens",
        "alpha": "Krippendorff's alpha on tokens",
    }
    return [
        ["Agreement", "Figure (95% interval)"],
        *([t, written(facts, n)] for n, t in names.items()),
    ]


def _table(title: str, rows: Mapping[str, Facts], more: Mapping[str, str] = {}) -> Table:
    def cells(own: Facts) -> list[str]:
        figures = (written(own, n) if f"{n}_interval" in own else f"{own[n]:,}" for n in more)
        scores = written(own, "f1"), written(own, "overlapping_f1")
        return [f"{own['comparisons']:,}", f"{own['chunks']:,}", *scores, *figures]

    heading = [title, "Compared", "Chunks of both", "Exact F1", "Overlapping F1", *more.values()]
    return [heading, *([name, *cells(own)] for name, own in rows.items())]


def details(facts: Facts) -> list[Table]:
    """Those that add something to the summary."""
    pairs = {" and ".join(own["annotators"]): own for own in facts["pairs"]}
    tables = [
        _table("Pair", pairs, {"kappa": "Kappa"}),
        _table("Type", facts["types"], {"missed": "Missed", "other_edges": "Other edges"}),
    ]
    if list(facts["preannotation"]) != [PROMPTS[0]]:
        tables.append(_table("Began from", facts["preannotation"], _ON_TOKENS))
    if len(facts["parts"]) > 1:
        tables.append(_table("Part", facts["parts"], _ON_TOKENS))
    if confusions := facts["confusions"][:_CONFUSIONS]:
        rows = ([" or ".join(own["types"]), f"{own['count']:,}"] for own in confusions)
        tables.append([["Types most confused", "Times"], *rows])
    if len(facts["trend"]) > 1:
        runs = {
            f"{number}. {own['to'][:16].replace('T', ' ')}": own
            for number, own in enumerate(facts["trend"], 1)
        }
        tables.append(_table("Trend, until", runs))
    return tables


def open_work(counts: Facts) -> list[str]:
    """What a team has yet to do, from `team_counts`."""
    lines = []
    if count := counts["awaiting_second"]:
        lines.append(f"A second annotator is awaited for {counted(count, 'sentence')}.")
    if count := counts["disputed"]:
        majority = f", of which {counts['with_majority']:,} with a majority"
        lines.append(
            f"In dispute: {counted(count, 'sentence')}{majority * bool(counts['with_majority'])}. "
            "Settle them with: pal annotate --mode adjudicate"
        )
    return lines
