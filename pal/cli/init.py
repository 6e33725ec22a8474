"""Make a project from raw text and a list of types.

It reads .txt files and folders, BRAT documents, CSV, JSON lines and column files.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pal.cli.add import say_added
from pal.cli.common import add_input_arguments, names, reader_for
from pal.cli.output import say
from pal.text.tags import TagStyle

EXAMPLE = "pal init study --types drug,disorder --text notes/"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", nargs="?", metavar="DIR", help="where to make the project (default: --project)")
    add(
        "--types",
        type=names,
        default=[],
        metavar="A,B",
        help="default: those of the text's annotations",
    )
    add(
        "--text",
        nargs="+",
        action="extend",
        type=Path,
        default=[],
        metavar="PATH",
        help="files and folders",
    )
    add_input_arguments(parser, labels=True)


def run(options: Namespace) -> None:
    from pal.actions.init import create_project

    root = options.data_directory / Path(options.folder or options.project).expanduser()
    project, added = create_project(
        root, reader_for(options, TagStyle(), options.types, "en"), options.text
    )
    say(f"Made {root / 'settings.py'}, with the types {', '.join(project.settings.types)}.")
    say_added(project, added)
