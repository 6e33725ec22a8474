"""Documents and batches as a program gets them, and the annotations that it hands back."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import structs

from pal.actions.export import ExportedDocument
from pal.annotation import records
from pal.annotation.layers import NESTED
from pal.api import display
from pal.api.marks import (
    Mention,
    Relation,
    as_mark,
    as_mention,
    as_records,
    mentions_of,
    relations_of,
)
from pal.errors import PalError, counted, listed, quote
from pal.formats.readers.stretches import Stretches
from pal.formats.sources import Source
from pal.formats.standoff.marks import Mark
from pal.workflow.batches.reading import Line, OpenBatch

__all__ = ["Batch", "BatchSentence", "Document", "Marked", "Mention", "Relation"]

HANDED_IN = Path("python")  # stands for a file's name in messages
Span = Mention | tuple[int, int, str]
_SHOWN_SENTENCES = 100


class _Annotated:
    """A text with its mentions and relations."""

    def __init__(
        self, source: Source, marks: Sequence[Mark], relations: Sequence[records.Relation]
    ) -> None:
        self._source, self._marks, self._relations = source, marks, relations

    @property
    def text(self) -> str:
        return self._source.text or ""

    @cached_property
    def _mentions(self) -> tuple[Mention, ...]:
        return mentions_of(self._marks, self.text)

    @property
    def mentions(self) -> tuple[Mention, ...]:
        return self._mentions

    @property
    def relations(self) -> tuple[Relation, ...]:
        return relations_of(self._relations)

    def _repr_html_(self) -> str:
        return display.text_html(self.text, self.mentions, self.relations, self._source.unchecked)


@dataclass(frozen=True)
class Marked:
    """What a person says of a text. Nothing is saved until `project.hand_in` has it."""

    original: "Document | BatchSentence" = field(repr=False)
    mentions: tuple[Mention, ...]
    relations: tuple[Relation, ...]
    source: Source = field(repr=False)

    def _repr_html_(self) -> str:
        text, unread = self.original.text, self.source.unchecked
        return display.text_html(text, self.mentions, self.relations, unread)


class BatchSentence(_Annotated):
    """A sentence of a batch. Its text is its tokens, with a space between them."""

    def __init__(self, batch: "Batch", stamp: str, number: int, line: Line) -> None:
        source = Source(f"sentence {number}", "", HANDED_IN, line.text, batch=stamp)
        super().__init__(source, line.marks, line.relations)
        self.batch, self.number, self._id = batch, number, line.id
        self.tokens, self.document = line.tokens, line.document

    def __repr__(self) -> str:
        return f"<Sentence {quote(self.text)} with {counted(len(self._marks), 'mention')}>"

    def marked(
        self,
        mentions: Iterable[Span],
        relations: Iterable[Relation] | None = None,
        *,
        checked: bool = False,
    ) -> Marked:
        """Say that these are all its mentions. To keep a predicted one, add `checked=True`."""
        return _marked(self, self._source, mentions, relations, checked)


class Batch(Sequence[BatchSentence]):
    """Sentences that are out to be annotated. `files` has them for the annotation tool too."""

    def __init__(self, root: Path, *parts: OpenBatch) -> None:
        """Join a batch's parts. An audit has a second for labelled sentences that lack a layer."""
        self.root, self.stamp, self.purpose = root, parts[0].stamp, parts[0].purpose
        self.files = [file for part in parts for file in part.files]
        lines = enumerate((part.stamp, line) for part in parts for line in part.lines)
        self._sentences = [BatchSentence(self, stamp, n, line) for n, (stamp, line) in lines]

    def __len__(self) -> int:
        return len(self._sentences)

    def __getitem__(self, number: Any) -> Any:
        return self._sentences[number]

    def __repr__(self) -> str:
        return f"<Batch {self.stamp} of {counted(len(self), 'sentence')}, for {self.purpose}>"

    def _repr_html_(self) -> str:
        shown = [sentence._repr_html_() for sentence in self._sentences[:_SHOWN_SENTENCES]]
        return display.list_html(repr(self)[1:-1], shown, len(self) - len(shown))


class Document(_Annotated, dict[str, Any]):
    """A line of `pal export --format documents`, which also has its marks as `mentions`."""

    def __init__(self, root: Path, exported: ExportedDocument) -> None:
        row = exported.row
        dict.__init__(self, row)
        source = Source(row["id"], "", HANDED_IN, row["text"], exported_at=exported.exported_at)
        source = structs.replace(source, annotator=exported.annotator)
        _Annotated.__init__(self, source, exported.marks, exported.relations)
        self.root, self._disputed = root, exported.disputed
        self._stretches = {key: row.get(key, ()) for key in _STRETCHES}

    def _as_read(self) -> Source:
        """Return the document with what is known to be unread or unchecked in it."""
        checked, types, layers = (self._stretches[key] for key in _STRETCHES)
        return structs.replace(
            self._source,
            unchecked=list(Stretches([(start, end) for start, end in checked]).gaps(self.text)),
            unknown=[((start, end), tuple(names)) for start, end, names in types],
            unknown_layers=[((start, end), tuple(names)) for start, end, names in layers],
        )

    def _repr_html_(self) -> str:
        marks = self.mentions, self.relations, self._as_read().unchecked
        return display.text_html(self.text, *marks, title=self._source.name)

    def marked(
        self,
        mentions: Iterable[Span],
        relations: Iterable[Relation] | None = None,
        *,
        checked: bool = False,
    ) -> Marked:
        """Say that these are all its mentions. That corrects the sentences that are checked.

        With `checked=True`, the unread ones become checked too, and predicted mentions may stay.
        """
        source = (
            structs.replace(self._source, unchecked=self._disputed) if checked else self._as_read()
        )
        if not (checked or self._stretches["checked"]):
            raise PalError(
                f"No sentence of {source.name} is checked yet. If you have read it all, add "
                "checked=True."
            )
        marked = _marked(self, source, mentions, relations, checked)
        unread, known = Stretches(source.unchecked), [m for m in self.mentions if m.by_person]
        for mention in marked.mentions:
            if unread.touch((mention.start, mention.end)) and mention not in known:
                why = (
                    "in dispute. Settle that first, with: pal annotate --mode adjudicate"
                    if Stretches(self._disputed).touch((mention.start, mention.end))
                    else "unread. If you have read the whole document, add checked=True."
                )
                raise PalError(
                    f"{source.name}: {quote(mention.text)} is in a sentence that is {why}"
                )
        return marked


_STRETCHES = ("checked", "unchecked_types", "unchecked_layers")


def _marked(
    original: Document | BatchSentence,
    source: Source,
    spans: Iterable[Span],
    given_relations: Iterable[Relation] | None,
    checked: bool,
) -> Marked:
    text = original.text
    mentions = [_with_details(span, original) for span in spans]
    relations = _relations_among(mentions, original, given_relations, checked)
    guesses = [quote(text[m.start : m.end]) for m in mentions if not m.by_person]
    guesses += [relation.type for relation in relations if relation.predicted]
    if guesses and not checked:
        raise PalError(
            f"A model has predicted {listed(guesses, 3)} in {source.name}, or details there, and a "
            "prediction is no label. If you have read the whole text and agree, add checked=True."
        )
    named = {end for relation in relations for end in relation.ends}
    marks = [as_mark(mention, text, source.name, mention.id in named) for mention in mentions]
    source = structs.replace(
        source,
        kind="text marked in Python",
        marks=marks,
        relations=as_records(relations),
        checked=True,
        layers=_labelled_layers(original),
    )
    return Marked(
        original,
        tuple(
            replace(mention, predicted=False, guessed=False, confidence=None, text=mark.text)
            for mention, mark in zip(mentions, marks, strict=True)
        ),
        tuple(replace(relation, predicted=False, confidence=None) for relation in relations),
        source,
    )


def _with_details(span: Span, original: _Annotated) -> Mention:
    """Return a span's mention: the very one, with its details, if a person has marked it."""
    mention = as_mention(span, original.text)
    if isinstance(span, Mention):
        return mention
    place = mention.fragments, mention.type
    same = (m for m in original.mentions if (m.fragments, m.type) == place and m.by_person)
    return next(same, mention)


def _relations_among(
    mentions: Sequence[Mention],
    original: _Annotated,
    given: Iterable[Relation] | None,
    checked: bool,
) -> list[Relation]:
    """Return the relations that are given, or else those that the text has among the mentions."""
    ids = Counter(mention.id for mention in mentions if mention.id)
    if repeated := [id_ for id_, times in ids.items() if times > 1]:
        raise PalError(f"Two mentions have the id {repeated[0]}. Give one of them id=''.")
    if given is None:
        kept = records.whole(original._relations, ids)
        return [r for r in relations_of(kept) if checked or not r.predicted]
    relations = list(given)
    if not all(isinstance(relation, Relation) for relation in relations):
        raise PalError("Each relation is a pal.Relation(type, source, target).")
    ids.update(relation._origin.id for relation in relations if relation._origin)
    for relation in relations:
        if unknown := [end for end in relation.ends if end not in ids]:
            raise PalError(f"{relation.type} names {unknown[0]!r}, which is no mention's id.")
    return relations


def _labelled_layers(original: _Annotated) -> frozenset[str]:
    """Return the layers in which people have marked the text, so that a value can be taken away."""
    marks = [m._origin for m in original.mentions if m._origin and m.by_person]
    relations = [relation for relation in original._relations if relation.confidence is None]
    layers = structs.replace(original._source, marks=marks, relations=relations).named_layers
    return frozenset(layers | {NESTED for mark in marks if mark.is_inner})


def sources_of(marked: Iterable[Marked], root: Path, partial: bool) -> list[Source]:
    """Return what is handed in, once it is known to be this project's, with no text twice."""
    answers: dict[tuple[str, str], Marked] = {}
    batches: set[Batch] = set()
    for answer in marked:
        if not isinstance(answer, Marked):
            raise PalError(
                "hand_in takes what sentence.marked(mentions) or document.marked(mentions) "
                f"returns, and not a {type(answer).__name__}, which nobody may have read."
            )
        text, source = answer.original, answer.source
        if isinstance(text, BatchSentence):
            origin, key = text.batch.root, (source.batch, text._id)
            batches.add(text.batch)
        else:
            origin, key = text.root, (source.name, text.text)
        if origin != root:
            raise PalError(f"{source.name} is from the project in {origin}, and not this one.")
        if answers.setdefault(key, answer).source != source:
            raise PalError(f"{source.name} is marked twice, differently. Hand in one version.")
    if not answers:
        raise PalError("There is nothing to hand in.")
    for batch in () if partial else batches:
        if left := [str(s.number) for s in batch if (s._source.batch, s._id) not in answers]:
            raise PalError(
                f"Batch {batch.stamp} lacks {counted(len(left), 'sentence')} ({listed(left)}). One "
                "with no mentions needs marked([]). To leave them unread, add partial=True."
            )
    ordered = sorted(answers.values(), key=lambda answer: getattr(answer.original, "number", 0))
    return [answer.source for answer in ordered]
