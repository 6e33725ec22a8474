"""Write the corpus as CoNLL, Hugging Face JSON lines, or BRAT on the original documents.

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


def run(options: Namespace) -> None:
    from pal.actions.outputs import check_output, write_output
    from pal.formats.corpora import FORMATS
    from pal.project import exporting
    from pal.project.contents import snapshot
    from pal.project.resources import train_model

    project, form = open_project(options), FORMATS[options.format]
    output = options.output or project.root / "export" / f"corpus{form.suffix}"
    check_output(project, output, options.overwrite)
    contents = snapshot(project)
    checked = contents.labelled.with_all_labels + contents.evaluation.with_all_labels
    if not checked:
        raise PalError("There is nothing to export: no sentence has been labelled yet.")
    texts = exporting.gather(contents, unchecked=options.predictions)
    if options.predictions:
        texts = exporting.with_predictions(texts, train_model(contents))
    counts: Counter[str] = Counter()
    types = list(dict.fromkeys([*project.settings.types, *count_chunks(checked)]))
    pieces = form.write(exporting.tally(texts, counts), output, "checked", types)
    files = write_output(pieces, output, options.overwrite)
    parts = [
        f"{counts[kind]:,} {kind}" for kind in ("checked", "test", "predicted") if counts[kind]
    ]
    say(f"Exported sentences: {', '.join(parts)}.")
    if counts["unchecked"] and options.format == "brat":
        say(
            f"Unchecked spans cover the other {counted(counts['unchecked'], 'sentence')} of "
            "these documents."
        )
    say_files(files if form.suffix else [output])
    say_notes(project.notes)
