"""Measure chunk precision, recall and F1.

It tests on the files in separate_evaluation_data_dir if there are any, and else cross-validates.
"""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from pal.cli.common import open_project
from pal.cli.output import say, say_json, say_notes, say_table
from pal.errors import counted

if TYPE_CHECKING:
    from pal.project.evaluating import Evaluation

EXAMPLE = "pal evaluate --errors"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--errors", action="store_true", help="list each error in its context")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run(options: Namespace) -> None:
    from pal.project.contents import snapshot
    from pal.project.evaluating import CROSS_VALIDATION_CAVEAT, evaluate

    project = open_project(options)
    result = evaluate(snapshot(project))
    errors = _errors(result) if options.errors else []
    if result.folds:
        project.notes.append(CROSS_VALIDATION_CAVEAT)
    if options.json:
        method = "cross_validation" if result.folds else "separate_evaluation_data"
        say_json(
            {"method": method, "folds": result.folds, "sentences": len(result.predicted)}
            | result.assessment.as_json()
            | ({"errors": errors} if options.errors else {})
            | {"notes": project.notes}
        )
        return
    for error in errors:
        say(f"{error['file']}, line {error['line']}: {error['kind']}")
        say(f"  labelled:  {error['labelled']}\n  predicted: {error['predicted']}\n")
    size = counted(len(result.predicted), "sentence")
    if result.folds:
        say(f"{result.folds}-fold cross-validation on {size}:")
    else:
        say(f"Tested on {size} in {project.evaluation_dir}:")
    say_table(result.assessment.table())
    say_notes(project.notes)


def _errors(result: "Evaluation") -> list[dict[str, Any]]:
    from pal.evaluation.assessment import differences

    places, errors = result.gold.places, []
    for error in differences(result.gold.sentences, result.predicted):
        (path, line), (labelled, predicted) = places[error.number], error.contexts()
        where = {"file": str(path), "line": line + error.start, "kind": error.kind}
        errors.append(where | {"labelled": labelled, "predicted": predicted})
    return errors
