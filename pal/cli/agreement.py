"""Compare two annotators' versions of the same sentences.

Each version is an annotated file of any format that pal add reads, or a folder of them. It needs no
project.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pal.cli.common import add_reading_arguments, optional_project, reader_for
from pal.cli.output import say, say_json, say_notes, say_table
from pal.errors import counted
from pal.text.tags import TagStyle

EXAMPLE = "pal agreement first_pass/ second_pass/"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("first", type=Path, metavar="A")
    parser.add_argument("second", type=Path, metavar="B")
    add_reading_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run(options: Namespace) -> None:
    from pal.evaluation.agreement import pair_up, read_versions
    from pal.evaluation.assessment import assess, differences

    project = optional_project(options)
    style, types = (project.settings.style, project.settings.types) if project else (TagStyle(), ())
    reader = reader_for(options, style, types)
    sides = [read_versions(reader, path) for path in (options.first, options.second)]
    pairs = pair_up(*sides)
    first, second = ([pair[side].sentence for pair in pairs] for side in (0, 1))
    result = assess(first, second, symmetric=True)
    only = [len(side) - len(pairs) for side in sides]
    disputes = [
        dict(
            zip(("where", "a", "b"), (pairs[found.number][0].where, *found.contexts()), strict=True)
        )
        for found in differences(first, second)
    ]
    if options.json:
        counts = {"sentences": len(pairs), "only_in_a": only[0], "only_in_b": only[1]}
        say_json(
            counts | result.as_json() | {"disagreements": disputes, "notes": reader.findings.notes}
        )
        return
    for dispute in disputes:
        say(f"{dispute['where']}\n  A: {dispute['a']}\n  B: {dispute['b']}\n")
    say(f"{counted(len(disputes), 'disagreement')} in {counted(len(pairs), 'shared sentence')}:")
    rows = [["Type", "In A", "In B", "In both", "F1"]]
    for name, estimate in (*result.by_type.items(), ("overall", result.overall)):
        score = estimate.score
        counts_ = [f"{count:,}" for count in (score.gold, score.predicted, score.correct)]
        rows.append(
            [name, *counts_, f"{100 * score.f1:.1f}" if score.gold + score.predicted else "-"]
        )
    say_table(rows)
    if any(only):
        say(f"Left out: {counted(only[0], 'sentence')} only in A, and {only[1]:,} only in B.")
    say_notes(reader.findings.notes)
