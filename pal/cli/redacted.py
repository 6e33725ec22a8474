"""`pal export --format redacted`. What it prints may be logged or shared, and so quotes no text."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pal.cli import common
from pal.cli.output import say, say_files, say_json, say_notes
from pal.errors import PalError, counted, listed

if TYPE_CHECKING:
    from pal.workflow.output.redacting import Tally


def add_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("with --format redacted")
    add = group.add_argument
    add("--types", **common.NAMES, help="to mask (default: all)")
    add("--stand-ins", action="store_true", help="write [NAME-1], the same throughout a group")
    add("--key", type=Path, metavar="FILE", help="write a table of each file's document id there")
    add = group.add_mutually_exclusive_group().add_argument
    add("--numbered", action="store_true", help="name the files by number (the default)")
    add("--keep-names", action="store_true", help="name the files by id, which may identify")


def refuse_options(options: Namespace) -> None:
    """Refuse the options of a redaction, for an export in another format."""
    if any((options.types, options.stand_ins, options.key, options.numbered, options.keep_names)):
        raise PalError(
            "--types, --stand-ins, --key, --numbered and --keep-names go with --format redacted."
        )


def run(options: Namespace) -> None:
    from pal.actions.redact import redact

    if options.annotator:
        raise PalError("A redaction masks what any annotator has marked. Leave --annotator out.")
    project = common.open_project(options)
    result = redact(
        project,
        options.output,
        options.types,
        options.predictions,
        options.retrain,
        options.stand_ins,
        options.key,
        options.keep_names,
        options.overwrite,
        partial(common.command_line, project),
    )
    pointer = f"Other notes may quote the text. See: {common.command_line(project, 'status')}"
    notes = [pointer] if project.notes else []
    if options.json:
        say_json(result, notes)
        return
    _say_tally(result.tally)
    if options.key:
        say(f"The key has the documents' ids. Do not share it: {options.key}")
    elif result.tally.renamed or not options.keep_names:
        lookup = common.command_line(project, "export", "--format=documents")
        say(
            f"Until documents are added or removed, a file's number is its line in: {lookup}\n"
            "For a record that lasts, add --key FILE."
        )
    say(result.summary)
    say_notes(result.cautions)
    if result.unlearnt:
        types = listed(result.unlearnt, 100)
        say(f"No mention of {types} is labelled for training, so the model finds none.")
    say("Unmarked details can identify a person too. Read the files before you share them.")
    say_files([result.output])
    say_notes(notes)


def _say_tally(tally: "Tally") -> None:
    kinds = (("fully checked", tally.checked), ("with predictions", tally.predicted))
    sizes = ", ".join(f"{count:,} {kind}" for kind, count in kinds if count)
    masks = ", ".join(f"{type_} {count:,}" for type_, count in sorted(tally.masks.items()))
    say(f"Redacted documents: {sizes}. Masks: {masks or 'none'}.")
    if tally.left_out:
        say(f"Left out, as not fully checked: {counted(tally.left_out, 'document')}.")
    if tally.renamed:
        say(f"Named by number, as the id holds an identifier: {counted(tally.renamed, 'file')}.")
