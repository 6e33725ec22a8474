"""Take back the latest round, import, addition of text or change of types.

It refuses if that would discard an annotator's edits. Run it again to go further back.
"""

from argparse import ArgumentParser, Namespace

from pal.cli.common import open_project
from pal.cli.output import say, say_json, say_notes
from pal.errors import counted

EXAMPLE = "pal undo --project data/example_project"


def add_arguments(parser: ArgumentParser) -> None:
    """`pal undo` takes only the options that every command has."""


def run(options: Namespace) -> None:
    from pal.actions.undo import undo

    project = open_project(options)
    result = undo(project)
    if options.json:
        say_json(result, project.notes)
        return
    say(f"Undid the {result.kind} of {result.time.replace('T', ' ')}.")
    for verb, paths in (("Restored", result.restored), ("Removed", result.removed)):
        for path in paths:
            say(f"  {verb} {path}")
    for moved, where in ((result.into_pool, "back into"), (result.out_of_pool, "out of")):
        if moved:
            say(f"  Moved {counted(moved, 'sentence')} {where} the pool")
    if result.kept_in.exists():
        say(f"The files as they were are kept in {result.kept_in}.")
    say_notes(project.notes)
