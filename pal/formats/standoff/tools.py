"""The annotation tools that a round can go out to. To add one, add a line to TOOLS."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from pal.formats.standoff import brat, brat_config, doccano, label_studio
from pal.text.sentences import Sentence


class Tool(NamedTuple):
    title: str
    # From sentences, types and a time stamp to the content of files, by name.
    write: Callable[[Sequence[Sentence], Sequence[str], str], dict[str, str]]
    configuration: Callable[[Sequence[str]], dict[str, str]] = lambda types: {}


TOOLS = {
    "brat": Tool("BRAT", brat.write_batch, brat_config.configuration),
    "label-studio": Tool("Label Studio", label_studio.write_batch, label_studio.configuration),
    "doccano": Tool("doccano", doccano.write_batch),
}
