"""Write an HTML report on the corpus, its annotators and the model, with a methods paragraph."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pal.cli.common import open_project
from pal.cli.count import add_question_arguments, question_in
from pal.cli.output import say, say_json
from pal.errors import counted

EXAMPLE = "pal report --output progress.html"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--output", type=Path, metavar="FILE", help="default: report.html in evaluation_output_dir")
    add("--figures", type=Path, metavar="DIR", help="also write its tables as CSV, and its plots")
    add("--json", action="store_true", help="also print its findings, paragraph and tables as JSON")
    add_question_arguments(parser)


def run(options: Namespace) -> None:
    from pal.actions.report import write_report

    project = open_project(options)
    report = write_report(project, options.output, options.figures, question_in(options))
    if options.json:
        say_json(report, project.notes)
        return
    say(f"Wrote {report.output}")
    if options.figures:
        say(f"Wrote {counted(len(report.figures), 'file')} in {options.figures}")
