"""What the commands have in common."""

import os
import shlex
import subprocess
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pal.errors import PalError

if TYPE_CHECKING:
    from pal.formats.inputs import Reader
    from pal.project.folders import Project
    from pal.text.tags import TagStyle


def open_project(options: Namespace) -> "Project":
    from pal.project.folders import locate

    return locate(options.project, options.data_directory)


def optional_project(options: Namespace) -> "Project | None":
    """For commands that also work outside a project."""
    named = options.project != "." or (options.data_directory / "settings.py").exists()
    return open_project(options) if named else None


def command_line(project: "Project", command: str, *arguments: str) -> str:
    """A command that the user can paste."""
    where = [] if project.root == Path() else [f"--project={project.root}"]
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join(["pal", command, *where, *arguments])


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"must be a whole number from 1 up, not {text!r}")
    return int(text)


def share(text: str) -> float:
    if not 0 < float(text) <= 1:
        raise ArgumentTypeError(f"must be a share above 0 and at most 1, not {text!r}")
    return float(text)


def names(text: str) -> list[str]:
    return list(dict.fromkeys(name.strip() for name in text.split(",") if name.strip()))


def names_from(allowed: Sequence[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        if not names(text) or set(names(text)) - set(allowed):
            raise ArgumentTypeError(f"must be among {', '.join(allowed)}, not {text!r}")
        return names(text)

    return parse


def _format_name(text: str) -> str:
    name = text.lower().replace("_", "-")
    return {"labelstudio": "label-studio", "jsonl": "sentences"}.get(name, name)


def add_tool_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--format",
        type=_format_name,
        choices=["brat", "label-studio", "doccano"],
        default="brat",
        help="the tool that the batch is for (default: brat)",
    )


def add_scheduler_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="of a Dask cluster, which is sent the text to score"
    )


def add_output_arguments(parser: ArgumentParser, default_format: str, default_name: str) -> None:
    add = parser.add_argument
    formats = ["conll", "huggingface", "sentences", "documents", "brat"]
    add(
        "--format",
        type=_format_name,
        choices=formats,
        default=default_format,
        help=f"default: {default_format}",
    )
    add(
        "--output",
        type=Path,
        metavar="PATH",
        help=f"a file, or a folder for BRAT (default: {default_name})",
    )
    add("--boundaries", action="store_true", help="in CoNLL, put -DOCSTART- before each document")
    add("--overwrite", action="store_true", help="replace files that exist")


def add_input_arguments(parser: ArgumentParser, labels: bool) -> None:
    add = parser.add_argument
    add("--language", metavar="CODE", help="to split sentences by, such as en or sv")
    add("--column", metavar="NAME", help="the column or field that holds the text (default: text)")
    forms = ["auto", "text", "table", "columns"]
    add("--read-as", choices=forms, default="auto", help="if a file's form is misjudged")
    if labels:
        add("--group", metavar="COLUMN", help="keeps rows together in a split, as by patient")
        add("--ignore-labels", action="store_true", help="put annotated text in the pool too")
        add("--resolve", action="store_true", help="keep the longest of clashing spans")
    else:
        parser.set_defaults(ignore_labels=True, resolve=False, group=None)


def reader_for(
    options: Namespace, style: "TagStyle", types: Sequence[str], language: str
) -> "Reader":
    from pal.formats.inputs import Reader
    from pal.formats.standoff.marks import Findings
    from pal.project.settings.values import fault_in

    if fault := fault_in("language", language := options.language or language):
        raise PalError(fault)
    findings = Findings(options.resolve)
    return Reader(
        style,
        types,
        language,
        findings,
        options.column,
        options.read_as,
        options.ignore_labels,
        options.group,
    )
