"""Make a project from raw text and a list of types.

It reads text files, tables and column files, and the annotations of BRAT, doccano, Label Studio,
Prodigy, INCEpTION, PubTator and Hugging Face.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pal.cli.add import say_added
from pal.cli.common import add_input_arguments, language_for, names, reader_for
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
    reader = reader_for(options, TagStyle(), options.types)
    project, added = create_project(root, reader, options.text, language_for(options, "en"))
    say(f"Made {root / 'settings.py'}, with the types {', '.join(project.settings.types)}.")
    say_added(project, added)
