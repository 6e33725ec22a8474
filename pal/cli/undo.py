"""Take back the latest round, import or addition of text.

It refuses if that would discard an annotator's edits. Run it again to go further back.
"""

from argparse import ArgumentParser, Namespace

from pal.cli.common import open_project
from pal.cli.output import say, say_notes
from pal.errors import counted

EXAMPLE = "pal undo --project data/example_project"


def add_arguments(parser: ArgumentParser) -> None:
    """It has none of its own."""


def run(options: Namespace) -> None:
    from pal.project.undoing import undo

    project = open_project(options)
    record = undo(project)
    say(f"Undid the {record.kind} of {record.time.replace('T', ' ')}.")
    for name in record.written:
        say(f"  {'Restored' if name in record.older else 'Removed'} {project.root / name}")
    for moved, where in ((record.taken, "back into"), (record.added, "out of")):
        if moved:
            say(f"  Moved {counted(len(moved), 'sentence')} {where} the pool")
    say_notes(project.notes)
