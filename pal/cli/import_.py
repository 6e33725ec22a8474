"""Take a corrected batch, or a corrected export, back as labelled data.

If anything in it cannot be taken as it stands, all problems are listed and nothing is written.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pal.cli.common import add_reading_arguments, command_line, open_project, reader_for
from pal.cli.output import chunk_counts, say, say_json, say_notes
from pal.errors import counted
from pal.text.sentences import count_chunks

EXAMPLE = "pal import --annotated tolabel/brat_tolabel_20260115_093000"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--annotated",
        required=True,
        type=Path,
        metavar="PATH",
        help="a BRAT document or a folder of them, or another tool's export",
    )
    add_reading_arguments(parser)
    parser.add_argument(
        "--annotator",
        metavar="NAME",
        help="whose work it is, to be kept beside others' (default: as the file or batch says)",
    )
    parser.add_argument(
        "--replace",
        action="store_true",
        help="take this annotator's newer correction, and keep the old file in replaced/",
    )
    parser.add_argument(
        "--checked",
        action="store_true",
        help="someone has read it all, even a folder's files with no spans and pal tag's guesses",
    )
    parser.add_argument(
        "--purpose",
        choices=["training", "evaluation"],
        help="for a batch that has lost its record, or a document from no round",
    )


def run(options: Namespace) -> None:
    from pal.actions.import_ import import_annotated
    from pal.project.annotators import login_name

    project = open_project(options)
    path = options.annotated.expanduser()
    if not path.parent.exists() and (project.root / path).parent.exists():
        path = project.root / path
    reader = reader_for(options, project.settings.style, project.settings.types)
    how = options.replace, options.purpose, options.annotator
    done = import_annotated(project, reader, path, *how)
    if options.json:
        say_json(done.as_json(), project.notes)
        return
    if done.corrected or done.newly_checked:
        say(
            f"Corrected {counted(done.corrected, 'labelled sentence')}, "
            f"and labelled {done.newly_checked:,} more."
        )
    results = done.files
    is_team = options.annotator or any(imported.beside for imported in results)
    for result in results:
        whose = f" by {result.annotator}" if is_team or result.annotator != login_name() else ""
        where = "" if 0 < result.beside == len(result.sentences) else f" into {result.target}"
        say(
            f"Imported {counted(len(result.sentences), 'sentence')} with "
            f"{chunk_counts(count_chunks(result.sentences))}{whose}{where}."
        )
        if result.beside:
            say(f"  Kept beside another's version: {counted(result.beside, 'sentence')}.")
        if result.edits is not None:
            say(
                "  Pre-annotations: "
                + ", ".join(f"{n:,} {w}" for w, n in result.edits.items())
                + "."
            )
    say_notes(project.notes)
    following = "audit" if any(imported.is_audit for imported in results) else "select"
    following = "agreement" if any(imported.beside for imported in results) else following
    say(f"Next, run:\n  {command_line(project, following)}")
