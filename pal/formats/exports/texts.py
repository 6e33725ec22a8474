"""What every writer of a corpus is given."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, repeat
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pal.annotation.layers import NOTES
from pal.annotation.records import Annotation, Relation
from pal.annotation.schema import Schema
from pal.formats.standoff import brat
from pal.formats.standoff.marks import Mark
from pal.text.forms import Respelling, composed
from pal.text.placed import Extent, Placed
from pal.text.sentences import Sentence, Span

# A person has checked the first three, but only "checked" is training data. "held_out" is not in
# the test set either: it is a copy of a test sentence, or comes from a test document.
Standing = Literal["checked", "test", "held_out", "predicted", "unchecked"]
Split = Literal["train", "test", "mixed", "unlabelled"]
Files = Iterator[tuple[Path, str | bytes]]  # pieces; those for one path follow each other up


@dataclass(frozen=True)
class Entry:
    sentence: Sentence
    standing: Standing
    placed: Placed | None = None  # in its document's text
    confidences: Sequence[float] = ()  # of a prediction's chunks
    suspects: Sequence[Span] = ()  # of a prediction for redaction: what may be in a chunk
    id: str = field(default="", compare=False)  # in its project, if it has one
    is_repeat: bool = False  # its prediction is the labels of a checked copy
    annotation: Annotation | None = None  # if its chunks do not say all
    layers: frozenset[str] = frozenset()  # that it has been checked for
    drafts: Annotation | None = None  # what people have marked in it, although it is unchecked
    guessed: frozenset[str] = frozenset()  # layers that were unknown here, and a model filled in

    @property
    def by_person(self) -> bool:
        return self.standing in ("checked", "test", "held_out")

    @property
    def chunks(self) -> Iterator[tuple[Span, float | None]]:
        """Each chunk, with its confidence if it is predicted."""
        return zip(self.sentence.spans, chain(self.confidences, repeat(None)), strict=False)


class Chunk(NamedTuple):
    start: int  # in code points
    end: int
    type: str
    confidence: float | None  # of a prediction


@dataclass(frozen=True)
class Text:
    """A document or, if `text` is None, sentences that came as tokens."""

    name: str
    text: str | None
    entries: list[Entry]
    fields: Mapping[str, Any] = field(default_factory=dict)
    group: str = ""
    held: bool = False  # the document, or a stretch of it, is held out for testing
    continues: bool = False  # a further piece of the made-up Text before it
    # The entries' annotations and drafts on the text that `laid_out` gives, once `described`
    mentions: Sequence[Mark] = ()
    relations: Sequence[Relation] = ()
    original: str = ""  # its text or tokens as they came, if the project has another Unicode form

    def as_it_came(self) -> "Text":
        """Return the text in the Unicode form that it came in."""
        if not self.original:
            return self
        if self.text is None:
            spellings = {composed(token): token for token in self.original.split()}
            new = replace(self, entries=[_respelt(entry, spellings) for entry in self.entries])
            move = Respelling(self.laid_out()[0], new.laid_out()[0]).extent
        else:
            move = Respelling(self.text, self.original).extent
            entries = [_moved(entry, self.original, move) for entry in self.entries]
            new = replace(self, text=self.original, entries=entries)
        return replace(new, mentions=[mark.moved(move) for mark in self.mentions])

    @property
    def split(self) -> Split:
        """The text's split: "train" only if all its checked sentences may be trained on."""
        standings = {entry.standing for entry in self.entries}
        tested = self.held or "test" in standings
        if "checked" in standings:
            return "mixed" if tested or "held_out" in standings else "train"
        return "test" if tested else "unlabelled"

    def laid_out(self) -> tuple[str, list[tuple[Entry, Placed]]]:
        """Return the text, made up if there is none, and each entry with its place in it."""
        if self.text is None:
            text, placed = brat.lay_out([entry.sentence for entry in self.entries])
        else:
            text, placed = self.text, [entry.placed for entry in self.entries if entry.placed]
        return text, list(zip(self.entries, placed, strict=True))

    def chunks(self, pairs: Iterable[tuple[Entry, Placed]]) -> Iterator[Chunk]:
        """Yield those chunks of these entries, as `laid_out` gives them, that no mention is."""
        for entry, placed in pairs:
            if entry.standing != "unchecked" and not entry.annotation:
                drafts = entry.drafts and {(*m.fragments[0], m.type) for m in self.mentions}
                for span, confidence in entry.chunks:
                    if not drafts or (*placed.extent(span), span.type) not in drafts:
                        yield Chunk(*placed.extent(span), span.type, confidence)


def _respelt(entry: Entry, spellings: Mapping[str, str]) -> Entry:
    tokens = tuple(spellings.get(composed(token), token) for token in entry.sentence.tokens)
    return replace(entry, sentence=replace(entry.sentence, tokens=tokens))


def _moved(entry: Entry, text: str, move: Callable[[Extent], Extent]) -> Entry:
    """Move the entry to another form of its text. A token that a hand has respelt stays so."""
    assert entry.placed
    extents = tuple(map(move, entry.placed.extents))
    pairs = ((token, text[a:b]) for token, (a, b) in zip(entry.placed.tokens, extents, strict=True))
    tokens = tuple(new if composed(new) == composed(old) else old for old, new in pairs)
    sentence = replace(entry.sentence, tokens=tokens)
    return replace(entry, sentence=sentence, placed=Placed(tokens, extents))


class Target(NamedTuple):
    output: Path
    main: Standing  # the standing that goes to `output` itself, where each has a file
    types: Sequence[str]
    boundaries: bool = False  # whether CoNLL marks where each document begins
    layers: Sequence[str] = ()  # that the corpus uses
    exported_at: str = ""  # the key of the project's latest event
    annotator: str = ""  # if it is one person's own version
    # For a table, whose columns must be known before its first row
    schema: Schema = Schema()
    valued_attributes: Collection[str] = ()  # the others are flags
    fields: Sequence[str] = ()  # that any document has
    has_groups: bool = False
    verbatim: bool = False  # whether text that a spreadsheet would run is left as it is

    def unknown_layers(self, entry: Entry) -> list[str]:
        """Return the corpus's layers in which a tagged or checked sentence says nothing."""
        if not self.layers or entry.standing == "unchecked":
            return []
        return [layer for layer in self.layers if layer not in entry.layers and layer != NOTES]


def whole(placed: Placed) -> Extent:
    """Return the extent from a sentence's first character to its end."""
    return placed.extents[0][0], placed.extents[-1][1]
