"""Reading the marks of a corrected text onto the sentences that it was made from."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from pal import limits
from pal.annotation.facts import facts_of
from pal.annotation.layers import CODES
from pal.annotation.records import Annotation
from pal.errors import PalError, counted
from pal.formats import inputs
from pal.formats.columns.boundaries import DOCUMENT_MARK
from pal.formats.exports.names import safe_name
from pal.formats.inputs import grid_of_tokens, on_grid, prepare
from pal.formats.sources import Source
from pal.formats.standoff.alignment import Aligned, Grid
from pal.formats.standoff.marks import Findings, Mark
from pal.project import documents, ids
from pal.project.claims import Claims
from pal.project.contents import Contents
from pal.project.events import Offer, Ref
from pal.project.ledger import Batch
from pal.text.forms import composed
from pal.text.placed import Placed, as_line, counted_positions
from pal.text.segmentation import cut, positions
from pal.text.sentences import Sentence, Span, Tokens, from_text
from pal.workflow.batches.covers import without_versions
from pal.workflow.corrections.codes import CodeChecker
from pal.workflow.corrections.restoring import allows_overlap, restored
from pal.workflow.intake.fitting import Fitter, with_present_names
from pal.workflow.intake.withdrawn import Withdrawn

_LINE = re.compile(r"[^ \t\r\n\ufeff](?:[^\r\n]*[^ \t\r\n])?")
_TOKEN = re.compile(r"[^ \t\ufeff]+")
# In tokenised text no word has a comma or a line's last stop on it, and all spaces are plain.
_UNTOKENISED = re.compile(r"\w[.!?] *\r?$|\w,\s|[^\S \t\r\n]", re.MULTILINE)


class Item(NamedTuple):
    """A corrected sentence."""

    sentence: Sentence
    was: tuple[Tokens, ...]  # the sentences that it is made of, before marks cut or joined them
    offers: tuple[Offer, ...]  # of those, if a round sent them out
    ref: Ref | None  # if it is known without a search
    annotation: Annotation  # with no mentions if its sentence has them all
    is_checked: bool = True
    unknown: Collection[str] = ()  # the types that its file says it is not checked for
    unknown_layers: Collection[str] = ()
    sent: Annotation | None = None  # as far as its tool showed it, if that is more than chunks
    declared: frozenset[str] = frozenset()  # the layers that its own task says were on show

    @property
    def said(self) -> Annotation:
        mentions = self.annotation.mentions or Annotation.of_sentence(self.sentence).mentions
        return Annotation(mentions, self.annotation.relations, self.annotation.layers)

    @property
    def is_as_sent(self) -> bool:
        if not self.offers or not (self.annotation.mentions or self.sent):
            return bool(self.offers) and self.sentence == self.suggested
        sent = self.sent or Annotation.of_sentence(self.suggested)
        return set(facts_of(sent, with_notes=True)) == set(facts_of(self.said, with_notes=True))

    @property
    def suggested(self) -> Sentence:
        """The sentence as it was sent out."""
        starts = accumulate(map(len, self.was), initial=0)
        spans = (
            Span(start + span.start, start + span.end, span.type)
            for offer, start in zip(self.offers, starts, strict=False)
            for span in offer.spans
        )
        return Sentence(tuple(token for tokens in self.was for token in tokens), tuple(spans))


@dataclass(frozen=True)
class Correction:
    source: Path
    name: str  # of the labelled file to be
    batch: Batch | None
    findings: Findings
    needs_naming: bool  # its format cannot say that someone has read it and changed nothing
    items: list[Item] = field(default_factory=list)
    layers: set[str] = field(default_factory=set)  # that it has or declares
    collection: Path = Path()  # these three as its sources have them
    exported_at: str | None = None
    kind: str = ""
    has_marked_stretches: bool = False  # that are unchecked, or not for training
    annotator: str = ""
    is_named: bool = False  # by the user or the file
    is_own_version: bool = False  # where others have labelled its sentences, theirs stand too
    version_of: str = ""  # its name, before the annotator's was added to it

    @property
    def sentences(self) -> list[Sentence]:
        return [item.sentence for item in self.items]

    @property
    def types(self) -> list[str]:
        return list(dict.fromkeys(m.type for item in self.items for m in item.said.mentions))

    @cached_property
    def declares_layers(self) -> bool:
        return any(item.declared for item in self.items)

    @property
    def is_brat(self) -> bool:
        return self.source.suffix.lower() == ".ann"


def lines_of(source: Source) -> list[str]:
    """Return a source's lines, spelt as a batch has its sentences."""
    if source.text is None:
        return [as_line(sentence.tokens).strip(" ") for sentence in source.sentences]
    return _LINE.findall(source.text)


class Interpreter:
    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        self.library = contents.library
        self.settings = contents.project.settings
        self.withdrawn = Withdrawn(contents)
        self._fitter, self._codes = Fitter(contents, self.withdrawn), CodeChecker(contents)

    def fitted(self, sources: Sequence[Source], batch: Batch | None) -> list[Source]:
        """Return the sources as the project spells them, less the removed documents."""
        if batch:
            lines = (as_line(offer.tokens).strip(" ") for offer in batch.offers)
            spellings = {composed(line): line for line in lines if not line.isascii()}
            sources = [with_present_names(s, self.contents, batch.retypings) for s in sources]
            if batch.sent.cover:
                sources = [
                    structs.replace(s, marks=list(map(without_versions, s.marks))) for s in sources
                ]
            return [_with_lines(source, spellings) if spellings else source for source in sources]
        return [s for s in map(self._fitter.fit, sources) if not self._is_withdrawn(s)]

    def _is_withdrawn(self, source: Source) -> bool:
        if not self.withdrawn.may_apply:
            return False
        tokens = prepare(source.unannotated(), self.settings.language, ()).tokens
        record = documents.document(source.name, source.text, tokens, group=source.group)
        if (record.name, record.key) in self.library.identities:
            return False
        # A twin's text stays, and is the twin's unless it comes under the removed name.
        is_named = not source.table and self.withdrawn.had(record.name)
        if record.key in self.library.numbers and not is_named:
            return False
        return self.withdrawn.leaves_out(record, is_numbered=bool(source.table))

    def read(
        self,
        path: Path,
        name: str,
        sources: Sequence[Source],
        batch: Batch | None,
        findings: Findings,
    ) -> Correction:
        # A name from inside a file must not lead out of the labelled folder.
        name = batch.name if batch else re.sub(r"[/\\:\0]|^[.~]", "_", name)
        needs_naming = "Label Studio" not in sources[0].kind
        first = sources[0]
        result = Correction(path, name, batch, findings, needs_naming, annotator=first.annotator)
        result = replace(
            result,
            collection=path if batch else first.collection,
            exported_at=first.exported_at,
            kind=first.kind,
            has_marked_stretches=any(
                not s.checked or s.unchecked or s.test or s.held_out for s in sources
            ),
        )
        sent_out: dict[str, deque[Offer]] = defaultdict(deque)
        for offer in batch.offers if batch else ():
            sent_out[as_line(offer.tokens).strip(" ")].append(offer)
        has_tasks = bool(batch and first.kind.startswith(("Label Studio", "doccano")))
        has_overlap = has_tasks and allows_overlap(sources)
        asks_for_codes = (
            batch and CODES in batch.sent.shown_layers and (result.is_brat or has_tasks)
        )
        for source in sources:
            offers: list[Offer | None] = []
            if batch:
                offers = [
                    waiting.popleft() if (waiting := sent_out[line]) else None
                    for line in lines_of(source)
                ]
            if has_tasks and len(offers) == 1 and offers[0]:
                source = restored(source, offers[0], self.contents.view, has_overlap)
            is_asked = bool(asks_for_codes) or (has_tasks and CODES in source.layers)
            source = self._codes.checked(source, is_asked, findings)
            key = "" if batch else self._key_of(source)
            grid, marks = self._grid(source, offers, batch, key)
            document, aligned = on_grid(source, grid, marks, self.settings.types, findings)
            result.items.extend(_items(document, grid, aligned, offers, key))
            result.layers.update(document.layers)
        # A copy of a batch that another tool has kept still has the lines of removed documents.
        result.items[:] = [
            item
            for item in result.items
            if item.ref or not batch or not self.withdrawn.leaves_out_sentence(item.sentence.tokens)
        ]
        if batch and (new := sum(not item.offers for item in result.items)):
            if new == len(result.items):
                raise PalError(f"{path} is named as {batch.name}, but has none of its text.")
            lines = counted(new, "line")
            findings.notes.append(f"{path}: {lines} not as the round wrote, split at spaces.")
        return result

    def _key_of(self, source: Source) -> str:
        """Return the key of the project's text that a source has. Names tell twins apart."""
        twins = self.library.twins(documents.text_key(source.text or ""))
        if len(twins) > 1:
            named = (
                key
                for name, key in self.library.records
                if key in twins and safe_name(name) == safe_name(source.name)
            )
            return next(named, twins[0])
        return twins[0] if twins[0] in self.library.numbers else ""

    def _grid(
        self, source: Source, offers: list[Offer | None], batch: Batch | None, key: str
    ) -> tuple[Grid, list[Mark]]:
        if source.text is None:
            return grid_of_tokens(source)
        if not batch:
            return self._grid_of_text(source, source.text, key), source.marks
        placed = [
            Placed.in_line(offer.tokens, line.start() - as_line(offer.tokens).index(line[0]))
            if offer
            else _split(source, line)
            for offer, line in zip(offers, _LINE.finditer(source.text), strict=True)
        ]
        whole = {n for n, offer in enumerate(offers) if not offer or not self._may_cut(offer)}
        apart = {
            n
            for n, (before, offer) in enumerate(zip([None, *offers], offers, strict=False))
            if whole & {n - 1, n} or not (before and offer and _may_join(before, offer, batch))
        }
        tokens = [sentence.tokens for sentence in placed]
        return Grid(
            source.text, tokens, counted_positions(placed), whole, apart, False
        ), source.marks

    def _may_cut(self, offer: Offer) -> bool:
        """Whether PAL made its tokens, and those of all copies that it stands for."""
        named = (offer.id, *(id_ for id_, _ in offer.revises))
        return not offer.edges and all(map(self.library.is_raw, named))

    def _grid_of_text(self, source: Source, text: str, key: str) -> Grid:
        """Cut a text from no round as the project has it, or else as it comes."""
        if key and source.exported_at is not None:  # with its sentences as they are cut now
            register, at = self.contents.register, positions(text)
            rows = map(register.id_of, register.overlapping(ids.in_text(key, 0, len(at))))
            edges = sorted({0, len(at)}.union(*map(ids.stretch, rows)))
            return Grid(
                text, [self.library.uncut(ids.in_text(key, *e)).tokens for e in pairwise(edges)], at
            )
        if key:
            return Grid(text, list(self.library.text(key).sentences()), positions(text))
        spaced = [tuple(_TOKEN.findall(line)) for line in lines_of(source)]
        is_tokenised = source.path.suffix.lower() == ".ann" and not _UNTOKENISED.search(text)
        if is_tokenised or all(map(Claims(self.contents.pool, spaced).has, spaced)):
            placed = [_split(source, line) for line in _LINE.finditer(text)]
            every = range(len(placed))
            return Grid(text, spaced, counted_positions(placed), every, every, False)
        return Grid(text, list(from_text(cut(text, self.settings.language))), positions(text))


def _items(
    document: inputs.Prepared, grid: Grid, aligned: Aligned, offers: list[Offer | None], key: str
) -> Iterator[Item]:
    refs = documents.laid_end_to_end(key, (s.tokens for s in aligned.sentences)) if key else []
    ends = [*aligned.origins[1:], len(grid.sentences)]
    for number, (sentence, a, b) in enumerate(
        zip(aligned.sentences, aligned.origins, ends, strict=True)
    ):
        sent = tuple(filter(None, offers[a:b]))
        yield Item(
            sentence,
            tuple(grid.sentences[a:b]),
            sent,
            _joined(sent, sentence.tokens) if sent else refs[number] if refs else None,
            document.annotations.get(number, Annotation()),
            number in document.checked,
            document.unknown.get(number, ()),
            document.unknown_layers.get(number, ()),
            sent[0].shown if sent else None,
            document.source.layers,
        )


def _with_lines(source: Source, spellings: Mapping[str, str]) -> Source:
    """Respell each line as the batch has it, since a tool may change the Unicode form."""
    if source.text is None:
        return source
    text = _LINE.sub(lambda line: spellings.get(composed(line[0]), line[0]), source.text)
    return source if text == source.text else source.respelt(text)


def _may_join(one: Offer, other: Offer, batch: Batch) -> bool:
    """Whether a mark may join two lines: only neighbours in a document, and not in a review."""
    if batch.purpose == "review" or one.id in batch.answers or other.id in batch.answers:
        return False
    return ids.adjoins(one.id, other.id)


def _joined(offers: Sequence[Offer], tokens: Tokens) -> Ref:
    first, last = offers[0].id, offers[-1].id
    if first == last:
        return Ref(first, tokens, offers[0].edges)
    return Ref(ids.in_text(ids.stem(first), ids.stretch(first)[0], ids.stretch(last)[1]), tokens)


def _split(source: Source, line: re.Match[str]) -> Placed:
    text = line.string
    matches = list(_TOKEN.finditer(text, *line.span()))
    tokens: Tokens = tuple(match[0] for match in matches)
    if len(tokens) > limits.TOKENS_IN_SENTENCE:
        fault = f"more than {limits.TOKENS_IN_SENTENCE:,} tokens. Bring raw text in with pal add."
    elif max(map(len, tokens)) > limits.CHARACTERS_IN_TOKEN:
        fault = f"a token of more than {limits.CHARACTERS_IN_TOKEN:,} characters."
    elif DOCUMENT_MARK in tokens:
        fault = f"{DOCUMENT_MARK}, which a column file cannot hold as a token."
    else:
        return Placed(tokens, tuple(match.span() for match in matches))
    number = text.count("\n", 0, line.start()) + 1
    raise PalError(f"Line {number} of the text of {source.path} has {fault}")


def on_characters(sentence: Sentence) -> Iterator[Span]:
    """Yield a sentence's spans in characters, which are the same however it is cut."""
    edges = list(accumulate(map(len, sentence.tokens), initial=0)) if sentence.spans else []
    return (Span(edges[start], edges[end], type_) for start, end, type_ in sentence.spans)


def compare(before: Sequence[Sentence], after: Sequence[Sentence]) -> Counter[str]:
    """Count the pre-annotations that were kept, changed and removed, and the chunks added."""
    counts = Counter(dict.fromkeys(("kept", "changed", "removed", "added"), 0))
    for suggested, sentence in zip(before, after, strict=True):
        old, present = set(on_characters(suggested)), list(on_characters(sentence))
        new = [span for span in present if span not in old]
        counts["kept"] += len(present) - len(new)
        for span in sorted(old.difference(present)):
            successor = next((other for other in new if other.overlaps(span)), None)
            counts["changed" if successor else "removed"] += 1
            if successor:
                new.remove(successor)
        counts["added"] += len(new)
    return counts
