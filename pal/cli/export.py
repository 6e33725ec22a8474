"""Write the corpus as CoNLL, Hugging Face JSON lines, whole documents in JSON lines, or BRAT.

It holds checked sentences only, unless you ask for predictions.
"""

from argparse import ArgumentParser, Namespace
from collections import Counter

from pal.cli.common import add_output_arguments, open_project
from pal.cli.output import say, say_files, say_notes
from pal.errors import PalError, counted
from pal.text.sentences import count_chunks

EXAMPLE = "pal export --format brat --output corpus/"


def add_arguments(parser: ArgumentParser) -> None:
    add_output_arguments(parser, default_format="conll", default_name="export/corpus")
    parser.add_argument(
        "--predictions", action="store_true", help="add the rest of the text, marked as predicted"
    )
    parser.add_argument(
        "--annotator", metavar="NAME", help="this person's own version, and not the settled corpus"
    )


def run(options: Namespace) -> None:
    from pal.actions import export
    from pal.actions.outputs import check_output, write_output
    from pal.formats.corpora import FORMATS, Target
    from pal.project import annotators
    from pal.project.access import snapshot
    from pal.project.resources import train_model

    project, form = open_project(options), FORMATS[options.format]
    if options.annotator and options.predictions:
        raise PalError("An annotator's own version has no predictions. Leave one option out.")
    whose = f"_{annotators.in_file_name(options.annotator)}" if options.annotator else ""
    output = options.output or project.root / "export" / f"corpus{whose}{form.suffix}"
    check_output(project, output, options.overwrite)
    contents = snapshot(project)
    parts = (contents.labelled, contents.held, contents.evaluation)
    name = annotators.among(options.annotator, contents.ledger.annotators) if whose else None
    labels = (label for part in parts for label in part.judgements)
    versions = (own for label in labels for own in export.versions_of(contents, label, name))
    checked = [contents.listed.respell(own.sentence) for own in versions]
    disputed = 0 if whose else len(contents.disputes)
    if not checked and options.format != "documents":
        why = (
            "every labelled sentence is in dispute"
            if disputed
            else "no sentence has been labelled yet"
        )
        raise PalError(f"There is nothing to export: {why}.")
    texts = export.gather(contents, options.predictions or options.format == "documents", name)
    if options.predictions:
        texts = export.with_predictions(texts, train_model(contents))
    counts: Counter[str] = Counter()
    types = list(dict.fromkeys([*project.settings.types, *count_chunks(checked)]))
    pieces = form.write(
        export.tally(texts, counts), Target(output, "checked", types, options.boundaries)
    )
    files = write_output(pieces, output, options.overwrite, project)
    kinds = ("checked", "test", "held_out", "predicted")
    sizes = [f"{counts[kind]:,} {kind.replace('_', ' ')}" for kind in kinds if counts[kind]]
    say(f"Exported sentences: {', '.join(sizes) or 'none checked'}.")
    if disputed:
        say(f"Not exported as checked, as annotators disagree: {counted(disputed, 'sentence')}.")
    if counts["unchecked"] and options.format == "brat":
        say(
            f"Unchecked spans cover the other {counted(counts['unchecked'], 'sentence')} of "
            "these documents."
        )
    if counts["extras"] and not form.keeps_extras:
        project.notes.append(
            f"{options.format} cannot hold {counts['extras']:,} nested or discontinuous spans, "
            "spans' details or relations. The formats documents and brat have them."
        )
    say_files(files if form.suffix else [output])
    say_notes(project.notes)
