"""What every writer of a corpus is given."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pal.formats.standoff import brat
from pal.formats.standoff.marks import Mark
from pal.text.details import Relation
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

    @property
    def by_person(self) -> bool:
        return self.standing in ("checked", "test", "held_out")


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
    # Spans that are more than a chunk, on the text that `laid_out` gives. They are written in
    # place of the chunks that are `replaced`: each a start, an end and a type.
    extras: Sequence[Mark] = ()
    replaced: Collection[tuple[int, int, str]] = ()
    relations: Sequence[Relation] = ()
    original: str = ""  # its text or tokens as they came, if the project has another Unicode form

    def as_it_came(self) -> "Text":
        """The text in the Unicode form that it came in."""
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
        replaced = [(*move((start, end)), type_) for start, end, type_ in self.replaced]
        return replace(new, extras=[mark.moved(move) for mark in self.extras], replaced=replaced)

    @property
    def split(self) -> Split:
        """Only a text whose checked sentences may all be trained on is "train"."""
        standings = {entry.standing for entry in self.entries}
        tested = self.held or "test" in standings
        if "checked" in standings:
            return "mixed" if tested or "held_out" in standings else "train"
        return "test" if tested else "unlabelled"

    def laid_out(self) -> tuple[str, list[tuple[Entry, Placed]]]:
        """The text, made up if there is none, and each entry with its place in it."""
        if self.text is None:
            text, placed = brat.lay_out([entry.sentence for entry in self.entries])
        else:
            text, placed = self.text, [entry.placed for entry in self.entries if entry.placed]
        return text, list(zip(self.entries, placed, strict=True))

    def chunks(self, pairs: Iterable[tuple[Entry, Placed]]) -> Iterator[Chunk]:
        """The chunks of these entries, as `laid_out` gives them, less those that are replaced."""
        replaced = set(self.replaced)
        for entry, placed in pairs:
            if entry.standing != "unchecked":
                for span, confidence in zip_longest(entry.sentence.spans, entry.confidences):
                    if (*placed.extent(span), span.type) not in replaced:
                        yield Chunk(*placed.extent(span), span.type, confidence)

    def whole_relations(self) -> list[Relation]:
        """The relations that have arguments, all of which are there."""
        relations = [relation for relation in self.relations if relation.arguments]
        spans = {mark.id for mark in self.extras}
        while True:
            known = spans.union(relation.id for relation in relations) - {""}
            kept = [r for r in relations if all(id_ in known for _, id_ in r.arguments)]
            if len(kept) == len(relations):
                return kept
            relations = kept


def _respelt(entry: Entry, spellings: Mapping[str, str]) -> Entry:
    tokens = tuple(spellings.get(composed(token), token) for token in entry.sentence.tokens)
    return replace(entry, sentence=replace(entry.sentence, tokens=tokens))


def _moved(entry: Entry, text: str, move: Callable[[Extent], Extent]) -> Entry:
    """The entry on another form of its text. A token that a hand has respelt stays so."""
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


def whole(placed: Placed) -> Extent:
    """From a sentence's first character to its end."""
    return placed.extents[0][0], placed.extents[-1][1]
