"""Count mentions, and their rate per 1,000 words, by type and by group.

A corpus that is all read gets exact counts. One that is partly read needs an audit: its sample
corrects the model's predictions, and gives each count a 95% interval.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pal.cli import common
from pal.cli.output import say, say_files, say_json, say_notes, say_table

if TYPE_CHECKING:
    from pal.workflow.counts.results import Counts

EXAMPLE = "pal count --by ward --types finding --where negated=false --output counts.csv"


def add_question_arguments(parser: ArgumentParser) -> None:
    """Add the options that say what to count, which the report has too."""
    add = parser.add_argument_group("what to count").add_argument
    add(
        "--by",
        metavar="NAME",
        help="a field of the documents, an attribute, group, document or code",
    )
    add(
        "--where",
        action="append",
        default=[],
        metavar="CONDITION",
        help="such as negated=false, ward=A,B, code!=C2 or 'year>=2020'; may be repeated",
    )
    add("--types", **common.NAMES, help="default: all")
    add(
        "--compare",
        nargs=2,
        default=[],
        metavar=("A", "B"),
        help="two groups, for A's rate over B's",
    )
    add(
        "--share",
        nargs="?",
        const="documents",
        choices=["documents", "groups"],
        help="give the share of documents (the default) or groups with at least one such mention",
    )


def question_in(
    options: Namespace,
) -> tuple[str | None, list[str], list[str], list[str], Literal["documents", "groups"] | None]:
    return options.by, options.where, options.types, options.compare, options.share


def add_arguments(parser: ArgumentParser) -> None:
    add_question_arguments(parser)
    add = parser.add_argument
    add(
        "--width",
        type=common.per_cent,
        metavar="PERCENT",
        help="say what sample it takes for an interval of plus or minus this much, such as 10%%",
    )
    add("--output", type=Path, metavar="FILE", help="write the rows as CSV")
    add("--plot", type=Path, metavar="FILE", help="draw them, as .png, .svg or .pdf")
    add("--overwrite", action="store_true", help="replace files that exist")


def run(options: Namespace) -> None:
    from pal.actions.count import check_outputs, count, write_counts
    from pal.project.access import snapshot

    project = common.open_project(options)
    outputs = options.output, options.plot, options.overwrite
    check_outputs(project, *outputs)
    counts = count(snapshot(project), *question_in(options), options.width)
    files = write_counts(counts, project, *outputs)
    if options.json:
        say_json(counts, project.notes)
        return
    _say(counts)
    if files:
        say_files(files)
    say_notes([*counts.cautions, *project.notes])


def _say(counts: "Counts") -> None:
    say("\n".join(counts.summary))
    say_table(counts.table(), counts.text_columns)
    if counts.comparisons:
        say(f"\n{counts.comparison_title}")
        say_table(counts.comparison_table())
    for finding in counts.findings:
        say(finding)
