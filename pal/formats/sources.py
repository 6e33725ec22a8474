"""A document as a file has it, before PAL has cut it into sentences."""

from collections.abc import Callable, Container
from dataclasses import replace
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct, structs

from pal.annotation.layers import RELATION, layers_in_details
from pal.annotation.records import Relation, whole
from pal.annotation.renaming import Names, renamed_details, renamed_layers, renamed_relations
from pal.formats.standoff.brat import lay_out
from pal.formats.standoff.marks import Mark
from pal.text.forms import Respelling
from pal.text.placed import Extent
from pal.text.sentences import Sentence, from_text

PARAGRAPH_BREAK = "\n\n"  # a single line break may be taken for a wrapped line


class Source(Struct, frozen=True):
    name: str
    kind: str  # what it was read as, for the summary
    path: Path  # the file with its annotations, or else with its text
    text: str | None = None  # None if it came as tokens
    sentences: list[Sentence] = []  # those tokens, with their chunks
    # In code points of the text. With tokens, these are further spans, on `brat.lay_out`'s text.
    marks: list[Mark] = []
    relations: list[Relation] = []
    checked: bool = False  # someone has annotated it, apart from the `unchecked` stretches
    unchecked: list[Extent] = []
    has_stray_guesses: bool = False  # some of those are mere spans, which stand for their sentences
    # From PAL's own exports: stretches not to train on, and types that nobody has looked for
    test: list[Extent] = []
    held_out: list[Extent] = []
    unknown: list[tuple[Extent, tuple[str, ...]]] = []
    unknown_layers: list[tuple[Extent, tuple[str, ...]]] = []
    layers: frozenset[str] = (
        frozenset()
    )  # that its file declares, or the user says it is checked for
    # If it is from an export: the key of the project's latest event then, or empty if unknown
    exported_at: str | None = None
    group: str = ""
    fields: dict[str, Any] = {}  # a table row's other columns
    loose: bool = False  # tokens with no document marks, so perhaps no one document
    batch: str = ""  # the stamp that PAL gave a task, if it is a sentence of a batch
    annotator: str = ""  # whose version it is, if the file says
    table: str = ""  # the name of its file, if it is a row or a numbered part of that
    id_column: str = ""  # that gave it its name
    folder: Path | None = (
        None  # if its file holds no other document, and shares a scheme with those
    )
    original: str = ""  # its text or tokens as they came, if it has been respelt

    @property
    def is_numbered(self) -> bool:
        """Whether the source's name says only where it stands in its file."""
        return bool(self.table) and not self.id_column

    @property
    def types(self) -> set[str]:
        """Every type that the source names, also as unchecked."""
        chunks = {span.type for sentence in self.sentences for span in sentence.spans}
        return chunks.union((mark.type for mark in self.marks), *(t for _, t in self.unknown))

    @property
    def stretches(self) -> list[Extent]:
        """Every stretch that it says anything about, so that a sentence has to end at its edges."""
        unknown = (extent for extent, _ in (*self.unknown, *self.unknown_layers))
        return [*self.unchecked, *self.test, *self.held_out, *unknown]

    @property
    def named_layers(self) -> set[str]:
        """The layers that it declares or has, but for nesting, which only alignment shows."""
        details = {item.details for items in (self.marks, self.relations) for item in items}
        relations = (RELATION + relation.type for relation in self.relations)
        return {*self.layers, *relations}.union(*map(layers_in_details, details))

    @property
    def collection(self) -> Path:
        """What was annotated with one scheme: its file, or the folder of a one-document file."""
        return self.folder or self.path

    def unannotated(self) -> "Source":
        sentences = [sentence.with_spans(()) for sentence in self.sentences]
        return structs.replace(self, sentences=sentences, marks=[], relations=[], checked=False)

    def renamed(self, names: Names) -> "Source":
        """Return the source with new names for some types and layers, or without those."""
        marks = [
            replace(
                mark,
                type=type_,
                details=renamed_details(mark.details, names),
                unchecked=renamed_layers(mark.unchecked, names),
            )
            for mark in self.marks
            if (type_ := names.get(mark.type, mark.type))
        ]
        return structs.replace(
            self,
            sentences=[sentence.retyped(names) for sentence in self.sentences],
            marks=marks,
            relations=list(renamed_relations(self.relations, names)),
            unknown=[(at, tuple(names.get(t, t) for t in types)) for at, types in self.unknown],
            unknown_layers=[(at, renamed_layers(old, names)) for at, old in self.unknown_layers],
            layers=frozenset(renamed_layers(self.layers, names)),
        )

    def respelt(self, content: str) -> "Source":
        """Return the source with `content`, its text or lines of tokens in another Unicode form."""
        if self.text is not None:
            return structs.replace(self._moved(Respelling(self.text, content).extent), text=content)
        pairs = zip(self.sentences, from_text(content), strict=True)
        sentences = [replace(sentence, tokens=tokens) for sentence, tokens in pairs]
        respelling = Respelling(lay_out(self.sentences)[0], lay_out(sentences)[0])
        return structs.replace(self._moved(respelling.extent), sentences=sentences)

    def without(self, numbers: Container[int]) -> "Source":
        """Drop some sentences, and the marks on them, from a source that came as tokens."""
        text, placed = lay_out(self.sentences)
        starts = [*(sentence.extents[0][0] for sentence in placed), len(text)]
        stays = (n not in numbers for n, (a, b) in enumerate(pairwise(starts)) for _ in range(a, b))
        offsets = list(accumulate(stays, initial=0))
        moved = self._moved(lambda extent: (offsets[extent[0]], offsets[extent[1]]))
        marks = [mark for mark in moved.marks if all(a < b for a, b in mark.fragments)]
        return structs.replace(
            moved,
            sentences=[sentence for n, sentence in enumerate(self.sentences) if n not in numbers],
            marks=marks,
            relations=list(whole(self.relations, (mark.id for mark in marks))),
        )

    def _moved(self, move: Callable[[Extent], Extent]) -> "Source":
        return structs.replace(
            self,
            marks=[mark.moved(move) for mark in self.marks],
            unchecked=list(map(move, self.unchecked)),
            test=list(map(move, self.test)),
            held_out=list(map(move, self.held_out)),
            unknown=[(move(extent), types) for extent, types in self.unknown],
            unknown_layers=[(move(extent), layers) for extent, layers in self.unknown_layers],
        )


class FieldRow(NamedTuple):
    """A row that has no text, but fields for the documents with its id."""

    where: str
    column: str  # of the id
    id: str
    fields: dict[str, Any]
    group: str
