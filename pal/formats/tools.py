"""The annotation tools that a round can go out to. To add one, add a line to TOOLS."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from pal.annotation.layers import NESTED, NOTES, RELATION, Usage
from pal.annotation.schema import Schema
from pal.formats.exports import batches
from pal.formats.standoff import brat_config, label_studio
from pal.formats.standoff.tasks import Outgoing


class Tool(NamedTuple):
    title: str
    write: Callable[[Outgoing], dict[str, str]]  # the content of each file, by its name
    shows: Callable[[str], bool]  # whether it can show a layer, if it is set up for that
    configuration: Callable[[Sequence[str], Usage, Schema], dict[str, str]] = lambda *_: {}


TOOLS = {
    "brat": Tool("BRAT", batches.write_brat, lambda layer: True, brat_config.configuration),
    "label-studio": Tool(
        "Label Studio",
        batches.write_label_studio,
        lambda layer: layer != NOTES,
        label_studio.configuration,
    ),
    "doccano": Tool(
        "doccano",
        batches.write_doccano,
        lambda layer: layer == NESTED or layer.startswith(RELATION),
    ),
}
