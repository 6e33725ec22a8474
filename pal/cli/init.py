"""Make a project from raw text and a list of types.

It reads text files, tables and column files, and the annotations of BRAT, doccano, Label Studio,
Prodigy, INCEpTION, PubTator and Hugging Face.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pal.annotation.layers import short_name
from pal.cli.add import say_added
from pal.cli.common import NAMES, PATHS, add_input_arguments, language_for, reader_for
from pal.cli.output import say, say_json
from pal.cli.schema_options import add_schema_arguments, declared_by
from pal.errors import PalError
from pal.text.tags import TagStyle

EXAMPLE = "pal init study --types drug,disorder --text notes/"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", nargs="?", metavar="DIR", help="where to make the project (default: --project)")
    add("--types", **NAMES, help="default: those of the text's annotations")
    add("--text", **PATHS, metavar="PATH", help="files and folders")
    add(
        "--encoder",
        nargs="?",
        const=True,
        default=False,
        metavar="NAME",
        help="download and use a pretrained encoder: a Hugging Face name or a folder "
        "(default: one that suits the language)",
    )
    add_schema_arguments(parser)
    add_input_arguments(parser, labels=True)


def run(options: Namespace) -> None:
    from pal.actions.init import create_project, encoder_for

    if options.encoder not in (True, False) and not options.folder and options.project == ".":
        _refuse_a_folder_taken_for_a_name(options.encoder)
    root = options.data_directory / Path(options.folder or options.project).expanduser()
    reader = reader_for(options, TagStyle(), options.types)
    language = language_for(options, "en")
    suited = encoder_for(language)
    encoder = suited.name if options.encoder is True else options.encoder or None
    project, added = create_project(
        root, reader, options.text, language, encoder, declared_by(options)
    )
    settings = project.settings
    if options.json:
        facts = {"root": root, "types": settings.types, "layers": list(settings.declared.layers)}
        say_json(facts | {"encoder": settings.encoder or None} | added.as_json(), project.notes)
        return
    say(f"Made {root / 'settings.py'}, with the types {', '.join(project.settings.types)}.")
    if layers := project.settings.declared.layers:
        say(f"It also learns: {', '.join(map(short_name, layers))}.")
    if encoder:
        say(f"The encoder {project.settings.encoder} is ready.")
    else:
        say(
            "An encoder adds over 10 points of mean F1 in PAL's 200-sentence benchmark, for one "
            f"download of {suited.size}: see settings.py."
        )
    say_added(project, added)


def _refuse_a_folder_taken_for_a_name(name: str) -> None:
    """Refuse `pal init --encoder study`, whose last word is most likely meant as the project."""
    if "/" not in name and not Path(name, "config.json").exists():
        raise PalError(
            f"It is not clear whether {name} is the encoder or the project's folder. Put the "
            f"folder first: pal init {name} --encoder, or pal init . --encoder {name}"
        )
