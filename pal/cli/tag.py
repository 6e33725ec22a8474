"""Pre-annotate the rest of the pool, or new text, with a confidence for each mention.

It can also save the model, or use one that was saved. The project's data stays as it is.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from pal.cli import common
from pal.cli.output import say, say_files, say_json, say_notes, say_repeated, say_table
from pal.errors import PalError, counted
from pal.text.tags import TagStyle

if TYPE_CHECKING:
    from pal.project.contents import Contents
    from pal.project.folders import Project
    from pal.tagger import Tagger
    from pal.workflow.output.writing import Written

EXAMPLE = "pal tag --text new_letters/ --format brat --output tagged/"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--text", **common.PATHS, metavar="PATH", help="default: the project's unchecked text")
    common.add_output_arguments(parser, default_format="sentences", default_name="export/tagged")
    add(
        "--model",
        type=Path,
        metavar="FILE",
        help="use this saved model; with --text, no project is needed",
    )
    add(
        "--save-model",
        nargs="?",
        const="",
        metavar="FILE",
        help=(
            "save the model (default: model.npz in saved_model_dir); without --text or --output, "
            "only that"
        ),
    )
    add(
        "--distil",
        action="store_true",
        help="teach a fast model that needs no encoder and no suggestions, and use that",
    )
    common.add_input_arguments(parser, labels=False)
    common.add_scheduler_argument(parser)


def run(options: Namespace) -> None:
    from pal.actions.tag import model_path, save_model, train_tagger
    from pal.formats.corpora import FORMATS
    from pal.project.access import snapshot
    from pal.tagger import Tagger
    from pal.workflow.output.files import check_output
    from pal.workflow.training.resources import encoder_places

    if options.distil and options.model:
        raise PalError("--distil teaches a new model. Leave out --model.")
    alone = options.model and options.text
    project = common.optional_project(options) if alone else common.open_project(options)
    root, notes = (project.root, project.notes) if project else (Path(), [])
    saved = output = taught = None
    if options.save_model is None or options.text or options.output:
        output = options.output or root / "export" / f"tagged{FORMATS[options.format].suffix}"
        check_output(project, output, options.overwrite)
    if options.save_model is not None:
        given = Path(options.save_model) if options.save_model else None
        saved = model_path(project, given, options.overwrite)

    contents = snapshot(project) if project and not alone else None
    if contents and options.distil:
        from pal.workflow.distilling import distil

        tagger = (taught := distil(contents)).tagger
    elif contents and not options.model:
        tagger = train_tagger(contents, to_save=bool(saved))
    else:
        tagger = Tagger.load(options.model, encoder_places(project))
    written = _tag(options, tagger, project, contents, output, notes) if output else None
    if saved:
        save_model(tagger, saved, options.overwrite, project, notes)
    if options.json:
        say_json({"written": written, "model": saved, "taught": taught and taught.as_json()}, notes)
        return
    if taught:
        say(taught.summary)
    if taught and taught.scores:
        say(f"Tested on {counted(taught.tested, 'sentence')}:")
        say_table(taught.table(), text_columns=2)
    if written:
        sentences = counted(written.sentences["predicted"], "sentence")
        say(f"Tagged {sentences} with {counted(written.predicted_chunks, 'chunk')}.")
        say_repeated(written.repeated)
    say_files([*(written.files if written else ()), *filter(None, [saved])])
    say_notes(notes)


def _tag(
    options: Namespace,
    tagger: "Tagger",
    project: "Project | None",
    contents: "Contents | None",
    output: Path,
    notes: list[str],
) -> "Written":
    from pal.actions import tag
    from pal.formats.corpora import Target

    reader = common.reader_for(options, TagStyle(), tagger.types)
    if contents and not options.text:
        texts = tag.unfinished_texts(contents)
    else:
        texts = tag.new_texts(reader, options.text, common.language_for(options, tagger.language))
    layers = sorted(contents.view.usage.layers) if contents else ()
    written = tag.tag(
        tagger.describer,
        texts,
        options.format,
        Target(output, "predicted", tagger.types, options.boundaries, layers),
        options.overwrite,
        project,
        None if options.model else contents,
        options.scheduler,
    )
    notes += reader.findings.notes
    return written
