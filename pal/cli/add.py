"""Bring more text into a project.

Annotated text becomes labelled data, and the rest goes to the pool. No document is added twice.
"""

import re
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from pal.cli.common import add_input_arguments, command_line, language_for, open_project, reader_for
from pal.cli.output import chunk_counts, say, say_notes
from pal.errors import PalError, counted
from pal.text.sentences import count_chunks

if TYPE_CHECKING:
    from pal.actions.add import Addition
    from pal.project.folders import Project

EXAMPLE = "pal add --text letters/ visits.csv --column note"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="files and folders")
    parser.add_argument(
        "--text", nargs="+", action="extend", type=Path, default=[], metavar="PATH", help="the same"
    )
    parser.add_argument("--test", action="store_true", help="take it as a ready test set")
    add_input_arguments(parser, labels=True)


def run(options: Namespace) -> None:
    from pal.actions.add import add_text

    if not (paths := options.paths + options.text):
        raise PalError("Name the text to add, as in: pal add --text letters/")
    project = open_project(options)
    settings = project.settings
    reader = reader_for(options, settings.style, settings.types)
    language = language_for(options, settings.language)
    say_added(project, add_text(project, reader, paths, language, options.test))


def _plural(kind: str) -> str:
    """As in "files of tokens"."""
    return re.sub(r"(?= of | with |$)", "s", kind, count=1)


def say_added(project: "Project", added: "Addition") -> None:
    kinds = ", ".join(counted(count, kind, _plural(kind)) for kind, count in added.kinds.items())
    say(f"Added {kinds or 'no text'}.")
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
