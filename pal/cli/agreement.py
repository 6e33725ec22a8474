"""Measure how well the project's annotators agree, or compare two annotated files.

A and B may have any format that pal add reads, or be folders of such files. They need no project.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pal.cli.common import (
    add_reading_arguments,
    command_line,
    open_project,
    optional_project,
    reader_for,
)
from pal.cli.output import say, say_files, say_json, say_notes, say_table
from pal.errors import PalError, counted, error_list
from pal.text.tags import TagStyle

EXAMPLE = "pal agreement --json"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("first", type=Path, nargs="?", metavar="A")
    parser.add_argument("second", type=Path, nargs="?", metavar="B")
    add_reading_arguments(parser)
    parser.add_argument(
        "--checked", action="store_true", help="a folder's files with no spans have been read"
    )
    add = parser.add_mutually_exclusive_group().add_argument
    add("--json", action="store_true", help="print the result as JSON")
    add("--batch", action="store_true", help="write the open disagreements as a batch for BRAT")
    add("--accept-majority", action="store_true", help="settle those that have a majority")
    parser.add_argument(
        "--annotator", metavar="NAME", help="who accepts (default: your login name)"
    )


def run(options: Namespace) -> None:
    settles = options.batch or options.accept_majority
    if options.first and (settles or not options.second):
        raise PalError("Give two files to compare, or none to work on the project's annotators.")
    if options.checked and not options.first:
        raise PalError("--checked is for A and B. For a project, give it to pal import.")
    (_compare if options.first else _settle if settles else _measure)(options)


def _measure(options: Namespace) -> None:
    from pal.actions.agreement import agreement
    from pal.actions.agreement_tables import details, open_work, summary
    from pal.project.access import snapshot

    project = open_project(options)
    facts = agreement(snapshot(project))
    if options.json:
        say_json(facts | {"notes": project.notes})
        return
    if facts["sentences"]:
        people = counted(len(facts["annotators"]), "annotator")
        say(f"Compared: {counted(facts['sentences'], 'sentence')}, by {people}.")
        for table in (summary(facts), *details(facts)):
            say()
            say_table(table)
        say()
    else:
        say(
            "No sentence has two annotators yet. Set overlap in settings.py, or bring in a second "
            "version with: pal import --annotator NAME"
        )
    say_notes([*facts["caveats"], *(own for own in project.notes if "pal agreement" not in own)])
    for line in open_work(facts):
        say(line)


def _settle(options: Namespace) -> None:
    from pal.actions.settling import accept_majorities, send_disputes
    from pal.project.annotators import clean, login_name

    project = open_project(options)
    if options.batch:
        sent = send_disputes(project, project.settings.nr_of_samples)
        say_files(sent.files)
        say(
            "Each disagreement is a DISPUTED span, with the versions in its note. Replace it with "
            "what is right, and run:"
        )
        (ann,) = (path for path in sent.files if path.suffix == ".ann")
        say(f"  {command_line(project, 'import', f'--annotated={ann}')}")
    else:
        settled, left = accept_majorities(project, clean(options.annotator or login_name()))
        say(f"Settled by majority: {counted(settled, 'sentence')}. Still in dispute: {left:,}.")
    say_notes([own for own in project.notes if "pal agreement" not in own])


def _compare(options: Namespace) -> None:
    from pal.evaluation.agreement import shared_sentences
    from pal.evaluation.assessment import assess, differences
    from pal.evaluation.passages import read_side

    project = optional_project(options)
    style, types = (project.settings.style, project.settings.types) if project else (TagStyle(), ())
    reader = reader_for(options, style, types)
    sides = [read_side(reader, path, options.checked) for path in (options.first, options.second)]
    shared, notes = shared_sentences(*sides), reader.findings.notes
    if not shared.first:
        raise error_list("The two have no sentence in common that both have read.", notes)
    if count := shared.paired_by_labels:
        notes.append(
            f"Paired so that they agree most: {counted(count, 'copy', 'copies')} of repeated "
            "text that no id or document tells apart. So the figures may be too high."
        )
    result, only = assess(shared.first, shared.second, symmetric=True), shared.only_in
    disputes = [
        {"where": shared.where(difference.number)}
        | dict(zip("ab", difference.contexts(), strict=True))
        for difference in differences(shared.first, shared.second)
    ]
    if options.json:
        say_json(
            {"sentences": len(shared.first), "only_in_a": only[0], "only_in_b": only[1]}
            | {"empty_in_a": list(map(str, sides[0].empty_files))}
            | {"empty_in_b": list(map(str, sides[1].empty_files))}
            | {"paired_by_labels": shared.paired_by_labels, "f1": result.overall.as_json()["f1"]}
            | result.as_json()
            | {"disagreements": disputes, "notes": notes}
        )
        return
    for dispute in disputes:
        say(f"{dispute['where']}\n  A: {dispute['a']}\n  B: {dispute['b']}\n")
    size = counted(len(shared.first), "shared sentence")
    say(f"{counted(len(disputes), 'disagreement')} in {size}:")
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
    say_notes(notes)
