"""Bring more text into a project.

Annotated text becomes labelled data, and the rest goes to the pool. No document is added twice,
but a table that comes again, or one with ids and no text, updates its documents' fields.
With --suggestions it takes another tagger's output, which pre-annotates but is never a label.
"""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from pal.cli.common import (
    PATHS,
    add_input_arguments,
    command_line,
    language_for,
    names,
    open_project,
    reader_for,
    source_name,
)
from pal.cli.output import chunk_counts, say, say_json, say_notes
from pal.errors import PalError, counted, listed
from pal.text.sentences import count_chunks

if TYPE_CHECKING:
    from pal.actions.add import Addition
    from pal.actions.add_suggestions import Taken
    from pal.project.folders import Project

EXAMPLE = "pal add --text letters/ visits.csv --column note"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="files and folders")
    parser.add_argument("--text", **PATHS, metavar="PATH", help="the same")
    parser.add_argument("--test", action="store_true", help="take it as a ready test set")
    add = parser.add_argument
    add("--annotator", metavar="NAME", help="whose work its labels are")
    add(
        "--again",
        action="append",
        default=[],
        metavar="NAME",
        help="take in this document or group, although it has been removed",
    )
    add(
        "--suggestions",
        **PATHS,
        metavar="FILE",
        help="the output of an LLM, a model or rules; each file or folder is one source",
    )
    add("--source", type=source_name, metavar="NAME", help="of the suggestions (default: FILE's)")
    add(
        "--map",
        type=_pairs,
        default={},
        metavar="THEIRS=OURS,…",
        help="the project's type for each type of the suggestions that is named differently",
    )
    add_input_arguments(parser, labels=True)


def _pairs(text: str) -> dict[str, str]:
    pairs = [["_".join(side.split()) for side in pair.split("=")] for pair in names(text)]
    if not all(len(pair) == 2 and all(pair) for pair in pairs):
        raise ArgumentTypeError(f"must be pairs as in Chemical=drug,Disease=disorder, not {text!r}")
    return dict(map(tuple, pairs))  # type: ignore[arg-type]


def run(options: Namespace) -> None:
    from pal.actions.add import add_text
    from pal.actions.add_suggestions import add_suggestions

    paths = options.paths + options.text
    if options.suggestions and (paths or options.test or options.ignore_labels or options.again):
        raise PalError(
            "--suggestions goes with no other text, --test, --again or --ignore-labels. Add the "
            "text first."
        )
    if not options.suggestions and (options.source or options.map):
        raise PalError(
            "--source and --map describe suggestions. Name their file: --suggestions FILE"
        )
    if options.suggestions and options.annotator:
        raise PalError("Suggestions are nobody's labels. Name their source with --source.")
    if not paths and not options.suggestions:
        raise PalError("Name the text to add, as in: pal add --text letters/")
    project = open_project(options)
    settings = project.settings
    reader = reader_for(options, settings.style, settings.types)
    language = language_for(options, settings.language)
    if paths:
        how = options.test, options.annotator, options.again
        taken, added = list["Taken"](), add_text(project, reader, paths, language, *how)
    else:
        taken, added = add_suggestions(
            project, reader, options.suggestions, language, options.source, options.map
        )
    if options.json:
        say_json(added.as_json() | {"suggestions": [t.as_json() for t in taken]}, project.notes)
        return
    for addition in taken:
        _say_taken(addition)
    if paths or added.kinds:
        say_added(project, added)
    else:
        say_notes(project.notes)


def _say_taken(taken: "Taken") -> None:
    size = counted(len(taken.sentences), "sentence")
    say(f"Suggestions from {taken.name}: {size} with {chunk_counts(taken.chunks)}.")
    if taken.replaced:
        say(f"  They replace its earlier ones for {counted(taken.replaced, 'sentence')}.")
    pairs = taken.counterparts.items()
    if renamed := [f"{theirs} as {ours}" for theirs, ours in pairs if ours and ours != theirs]:
        say(f"  Taken: {', '.join(renamed)}")


def _plural(kind: str) -> str:
    """Return the plural of a kind of file, as in "files of tokens"."""
    return re.sub(r"(?= of | with |$)", "s", kind, count=1)


def say_added(project: "Project", added: "Addition") -> None:
    kinds = ", ".join(counted(count, kind, _plural(kind)) for kind, count in added.kinds.items())
    say(f"Added {kinds or 'no text'}.")
    if added.revised:
        columns = [f"{column} ({count:,})" for column, count in added.revised_columns.items()]
        say(f"  Updated in {counted(added.revised, 'document')}: {listed(columns)}")
    if added.pool_sentences:
        tokens = counted(added.pool_tokens, "token")
        say(f"  To the pool: {counted(added.pool_sentences, 'sentence')} ({tokens})")
    for place, sentences in (("labelled data", added.labelled), ("test set", added.tested)):
        if sentences:
            chunks = chunk_counts(count_chunks(sentences))
            say(f"  To the {place}: {counted(len(sentences), 'sentence')} with {chunks}")
    say_notes(project.notes)
    if added.pool_sentences:
        say("Next, annotate in the browser, or select a batch for another tool:")
        say(f"  {command_line(project, 'annotate')}\n  {command_line(project, 'select')}")
