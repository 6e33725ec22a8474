"""Measure precision, recall and F1, for mentions and for each layer that is learnt.

It tests on the files in separate_evaluation_data_dir if there are any, and else cross-validates.
"""

from argparse import ArgumentParser, Namespace

from pal.annotation.layers import short_name
from pal.cli.common import open_project
from pal.cli.output import say, say_json, say_notes, say_table
from pal.errors import counted

EXAMPLE = "pal evaluate --errors"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--errors", action="store_true", help="list each error in its context")


def run(options: Namespace) -> None:
    from pal.actions.evaluate import evaluate

    project = open_project(options)
    result = evaluate(project)
    errors = result.errors() if options.errors else []
    assessment = result.assessment
    if options.json:
        say_json(result.as_json() | ({"errors": errors} if options.errors else {}), project.notes)
        return
    for error in errors:
        layer = f" ({short_name(error['layer'])})" if "layer" in error else ""
        say(f"{error['file']}, line {error['line']}: {error['kind']}{layer}")
        if "context" in error:
            say(f"  in:        {error['context']}")
        say(f"  labelled:  {error['labelled']}\n  predicted: {error['predicted']}\n")
    size = counted(len(result.predicted), "sentence")
    if assessment.by_document:
        size += f" from {counted(assessment.units, 'document or group', 'documents or groups')}"
    if result.folds:
        say(f"{result.folds}-fold cross-validation on {size}:")
    else:
        say(f"Tested on {size} in {project.evaluation_dir}:")
    say_table(result.assessment.table())
    for table in result.layers.tables() if result.layers else ():
        say("")
        say_table(table)
    if result.sources:
        say("\nThe suggestions by themselves, on the sentences that each source has tagged:")
        say_table(result.sources.table())
    say_notes(project.notes)
