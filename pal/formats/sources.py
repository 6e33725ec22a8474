"""A document as a file has it, before PAL has cut it into sentences."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pal.formats.standoff.marks import Mark
from pal.text.details import Relation
from pal.text.placed import Extent
from pal.text.sentences import Sentence


@dataclass(frozen=True)
class Source:
    name: str
    kind: str  # what it was read as, for the summary
    path: Path  # the file with its annotations, or else with its text
    text: str | None = None  # None if it came as tokens
    sentences: list[Sentence] = field(default_factory=list)  # those tokens, with their chunks
    # In code points of the text. With tokens, these are further spans, on `brat.lay_out`'s text.
    marks: list[Mark] = field(default_factory=list)
    relations: list[Relation] = field(default_factory=list)
    checked: bool = False  # someone has annotated it, apart from the `unchecked` stretches
    unchecked: list[Extent] = field(default_factory=list)
    # From PAL's own exports: stretches not to train on, and types that nobody has looked for
    test: list[Extent] = field(default_factory=list)
    held_out: list[Extent] = field(default_factory=list)
    unknown: list[tuple[Extent, tuple[str, ...]]] = field(default_factory=list)
    group: str = ""
    fields: dict[str, Any] = field(default_factory=dict)  # a table row's other columns
    loose: bool = False  # tokens with no document marks, so perhaps no one document
    batch: str = ""  # the stamp that PAL gave a task, if it is a sentence of a batch
    annotator: str = ""  # whose version it is, if the file says
