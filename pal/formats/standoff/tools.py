"""The annotation tools that a round can go out to. To add one, add a line to TOOLS."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from pal.errors import PalError
from pal.formats.standoff import brat, brat_config, doccano, label_studio
from pal.formats.standoff.marks import Marked
from pal.text.sentences import Sentence


class Tool(NamedTuple):
    title: str
    suffixes: tuple[str, ...]  # of the files that come back
    # From sentences, types and a time stamp to the content of files, by name.
    write: Callable[[Sequence[Sentence], Sequence[str], str], dict[str, str]]
    # From a file, the types and whether to resolve clashes, to documents.
    read: Callable[[Path, Sequence[str], bool], list[Marked]]
    configuration: Callable[[Sequence[str]], dict[str, str]] = lambda types: {}


TOOLS = {
    "brat": Tool(
        "BRAT", (".ann",), brat.write_batch, brat.read_document, brat_config.configuration
    ),
    "label-studio": Tool(
        "Label Studio",
        (".json",),
        label_studio.write_batch,
        label_studio.read_export,
        label_studio.configuration,
    ),
    "doccano": Tool("doccano", (".jsonl", ".zip"), doccano.write_batch, doccano.read_export),
}


def tool_for(path: Path) -> Tool | None:
    return next((tool for tool in TOOLS.values() if path.suffix.lower() in tool.suffixes), None)


def find_annotated(path: Path) -> list[Path]:
    """The files that `path` stands for. BRAT documents need no suffix, and can fill a folder."""
    if path.is_dir():
        found = [ann for ann in sorted(path.glob("*.ann")) if not ann.name.startswith(".")]
        if not found:
            raise PalError(f"There is no .ann file in {path}.")
        return found
    ann = path.with_suffix(".ann") if path.suffix == ".txt" else path.with_name(path.name + ".ann")
    for candidate in (path, ann):
        if tool_for(candidate) and candidate.is_file():
            return [candidate]
    raise PalError(
        f"There is no {path if tool_for(path) else ann}. Name a BRAT document, a folder of them, "
        "or a file exported from Label Studio or doccano."
    )
