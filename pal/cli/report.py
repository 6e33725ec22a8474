"""Write an HTML report on the model and the annotation so far."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pal.cli.common import open_project
from pal.cli.output import say
from pal.errors import PalError

EXAMPLE = "pal report --output progress.html"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--output", type=Path, metavar="FILE", help="default: report.html in evaluation_output_dir"
    )


def run(options: Namespace) -> None:
    from pal.actions.outputs import check_output, write_output
    from pal.actions.report import render_report
    from pal.project.access import snapshot

    project = open_project(options)
    output = options.output or project.output_dir / "report.html"
    if output.exists() and output.suffix.lower() not in (".html", ".htm"):
        raise PalError(f"{output} exists, and is not an earlier report. Choose another --output.")
    check_output(project, output, overwrite=True)
    write_output([(output, render_report(snapshot(project)))], output, overwrite=True)
    say(f"Wrote {output}")
