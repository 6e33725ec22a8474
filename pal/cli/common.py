"""What the commands have in common."""

import os
import shlex
import subprocess
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pal.formats.readers.names import FORMS, OFFSET_UNITS

if TYPE_CHECKING:
    from pal.formats.readers.registry import Reader
    from pal.project.folders import Project
    from pal.text.tags import TagStyle


def open_project(options: Namespace) -> "Project":
    from pal.project.store import lock

    project = lock.open_project(options.project, options.data_directory)
    options.notes = project.notes
    return project


def optional_project(options: Namespace) -> "Project | None":
    """Open the project if there is one, for a command that also works without."""
    named = options.project != "." or (options.data_directory / "settings.py").exists()
    return open_project(options) if named else None


def command_line(project: "Project", command: str, *arguments: str) -> str:
    """Return a command that the user can paste."""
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


def per_cent(text: str) -> float:
    """Return a share, which may be written as one or in per cent."""
    value = float(text.removesuffix("%"))
    value /= 100 if text.endswith("%") or value > 1 else 1
    if not 0 < value <= 1:
        raise ArgumentTypeError(f"must be a share such as 0.95 or 95%, not {text!r}")
    return value


def source_name(text: str) -> str:
    if not text.strip() or not text.isprintable():
        raise ArgumentTypeError(f"must be a name on one line, not {text!r}")
    return text.strip()


def names(text: str) -> list[str]:
    return list(dict.fromkeys(name.strip() for name in text.split(",") if name.strip()))


# The keywords of `add_argument` for an option that lists names, and for one that lists paths
NAMES: dict[str, Any] = {"type": names, "default": [], "metavar": "A,B"}
PATHS: dict[str, Any] = {"type": Path, "nargs": "+", "action": "extend", "default": []}


def names_from(allowed: Sequence[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        if not names(text) or set(names(text)) - set(allowed):
            raise ArgumentTypeError(f"must be among {', '.join(allowed)}, not {text!r}")
        return names(text)

    return parse


def _format_name(text: str) -> str:
    name = text.lower().replace("_", "-")
    return {"labelstudio": "label-studio", "jsonl": "sentences", "docbin": "spacy"}.get(name, name)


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


def add_output_arguments(
    parser: ArgumentParser, default_format: str, default_name: str, more: Sequence[str] = ()
) -> None:
    add = parser.add_argument
    formats = ["conll", "huggingface", "sentences", "documents", "brat", "spacy", *more]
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
        help=f"a file or, where each document gets one, a folder (default: {default_name})",
    )
    add("--boundaries", action="store_true", help="in CoNLL, put -DOCSTART- before each document")
    add("--overwrite", action="store_true", help="replace files that exist")


def add_reading_arguments(parser: ArgumentParser) -> None:
    """Add the options of any command that reads annotated files."""
    add = parser.add_argument
    add("--column", metavar="NAME", help="the column or field that holds the text (default: text)")
    add(
        "--read-as",
        type=lambda text: text.lower().replace("_", "-"),
        choices=["auto", *FORMS],
        default="auto",
        metavar="FORMAT",
        help=f"if a file's format is misjudged: {', '.join(FORMS)}",
    )
    add("--encoding", metavar="NAME", help="of text files that are not UTF-8, such as cp1252")
    add("--offsets", choices=OFFSET_UNITS, help="what a file's offsets count, if that is unclear")
    add(
        "--tag-names",
        type=lambda text: text.split(","),
        metavar="O,B-X,…",
        help="what numbers stand for as labels, from 0, or as in 7=PER",
    )
    add("--resolve", action="store_true", help="settle what is in conflict, and say how")
    add(
        "--checked-for",
        type=names,
        default=[],
        metavar="LAYER,…",
        help="attributes, relation types, codes or nested: looked for, even in files with none",
    )
    parser.set_defaults(ignore_labels=False, group=None, id=None, checked=False, language=None)


def add_input_arguments(parser: ArgumentParser, labels: bool) -> None:
    add_reading_arguments(parser)
    add = parser.add_argument
    add("--language", metavar="CODE", help="to split sentences by, such as en or sv")
    add("--id", metavar="COLUMN", help="names the documents of a table (default: an obvious one)")
    if labels:
        add("--group", metavar="COLUMN", help="keeps rows together in a split, as by patient")
        add("--ignore-labels", action="store_true", help="put annotated text in the pool too")
        add(
            "--checked",
            action="store_true",
            help="someone has read it all: a text with no spans has none, and a model's are right",
        )
    else:
        parser.set_defaults(ignore_labels=True)


def language_for(options: Namespace, default: str) -> str:
    from pal.project.settings.values import valid_language

    return valid_language(options.language or default)


def reader_for(options: Namespace, style: "TagStyle", types: Sequence[str]) -> "Reader":
    from pal.formats.readers.registry import Reader
    from pal.formats.standoff.marks import Findings

    return Reader(
        style,
        types,
        Findings(options.resolve),
        column=options.column,
        form=options.read_as,
        ignore_labels=options.ignore_labels,
        group=options.group,
        id_column=options.id,
        guesses_are_checked=options.checked,
        empty_is_checked=options.checked,
        checked_for=options.checked_for,
        tag_names=options.tag_names,
        offsets=options.offsets,
        encoding=options.encoding,
    )
