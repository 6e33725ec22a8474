"""Sentences as the page shows them: in their documents, and as they stand just now."""

from dataclasses import dataclass, replace
from functools import lru_cache
from secrets import token_hex
from typing import Literal, NamedTuple

import numpy as np
from msgspec import structs

from pal.annotation.flattening import flattened
from pal.annotation.layers import RELATION
from pal.annotation.records import Annotation, Mention, without_loose_ends
from pal.learning.passages import ShortForms
from pal.project import ids
from pal.project.cases import respelt
from pal.project.contents import Contents
from pal.project.documents import Document
from pal.project.events import Judgement, Ref
from pal.project.ledger import Batch, State
from pal.project.opinions import details_key
from pal.project.overlap import Overlap
from pal.project.recutting import annotation_on
from pal.text import segmentation
from pal.text.corpus import Array
from pal.text.sentences import Sentence, Span
from pal.workflow.batches.menus import menus
from pal.workflow.page.history import History
from pal.workflow.page.marks import Marks, as_marks, named
from pal.workflow.page.people import Person

_SALT = token_hex(8)
_TEXTS_KEPT = 64  # a novel takes a fifth of a second to lay out, and five megabytes to keep


@dataclass(frozen=True)
class Line:
    ref: Ref
    state: State | Literal["taken"]  # by someone else, whose answer is not to be seen
    marks: tuple[Span, ...]  # its labels or, if it is unread, the phrases marked in it
    judgement: Judgement | None
    batch: Batch | None  # that it is out in
    is_held: bool  # out of training, for the sake of the test set
    is_test: bool
    is_whole: bool  # the user supplied its tokens, so no mark may cut them
    row: int | None  # in the register, if it has neighbours
    is_second: bool = False  # the files have another's answer, so one here goes beside it

    @property
    def is_sample(self) -> bool:
        """Whether a model is measured on it, so that no suggestion may tilt it."""
        return self.is_test or bool(self.batch and self.batch.purpose == "audit")

    @property
    def id(self) -> str:
        return self.ref.id

    @property
    def width(self) -> int:
        return len(ids.characters(self.ref.tokens))

    @property
    def is_unread(self) -> bool:
        return self.state in ("pool", "out")

    @property
    def is_locked(self) -> bool:
        """Whether the sentence is deleted or another's, or in a batch that may be a test set."""
        is_lost = bool(self.batch and self.batch.purpose == "unknown")
        return is_lost or self.state in ("dropped", "taken")

    @property
    def version(self) -> str:
        """A digest of all that an annotator must have seen before changing the sentence."""
        state = "unread" if self.is_unread else self.state
        facts = state, self.ref.tokens, self.marks, self.is_sample
        label = self.judgement
        details = (label.mentions, label.relations, label.layers) if label else ()
        return ids.key_of(repr((facts, details)))[:10]

    def may_join(self, following: "Line") -> bool:
        """Whether a mark may cross from it to the next, which makes them one sentence."""
        return (
            self.row is not None
            and following.row == self.row + 1
            and ids.adjoins(self.id, following.id)
            and (self.is_test, self.is_held) == (following.is_test, following.is_held)
            and self.is_second == following.is_second
            and not any(part.is_locked or part.ref.edges for part in (self, following))
        )


class Spacing(NamedTuple):
    lead: str  # before the sentence: nothing, a space, a line break or two
    spaced: list[bool]  # whether a blank stands before each token; never the first


class _Text(NamedTuple):
    document: Document
    sentences: list[str]  # with tabs between the tokens
    positions: Array  # in the raw text, of each character that an id counts


class Lines:
    """Reads what a project held when `contents` was read, and what its ledger has learnt since.

    It gives each sentence as `viewer` may see it, so no screen can show more than that. It is out
    of date once sentences are joined or parted.
    """

    def __init__(
        self, contents: Contents, overlap: Overlap, history: History, viewer: Person
    ) -> None:
        self.contents = contents
        self.history = history
        self.schema = menus(contents.view)  # what the page offers
        self.overlap = overlap
        self.viewer = viewer
        self.ledger = contents.ledger
        self.library = contents.library
        self.register = contents.register
        self._text = lru_cache(_TEXTS_KEPT)(self._read_text)
        self.short_forms = lru_cache(_TEXTS_KEPT)(self._find_short_forms)
        self._out: tuple[int, dict[str, Batch]] = (-1, {})

    def judgements(self, id_: str) -> list[Judgement]:
        """Return a sentence's skip, if it has one, and then its label."""
        skip = self.ledger.standing.get((id_, ""))
        return [*filter(None, [skip]), *self.ledger.labels(id_)]

    # Single sentences

    def find(self, id_: str) -> Line | None:
        """Return a sentence's line, or None if the project no longer has it as it was cut."""
        if not ids.is_valid(id_):
            return None
        if judgements := self.judgements(id_):
            return self.line(judgements[-1].ref)
        if batch := self._batches().get(id_):
            return self.line(next(offer.ref for offer in batch.offers if offer.id == id_))
        if not ids.is_bare(id_):
            row = self._row(id_)
            return None if row is None else self.at(row)
        if known := self.ledger.bare.get(ids.stem(id_)):
            return self.line(Ref(id_, known.tokens))
        pool, fingerprint = self.contents.pool, int(ids.stem(id_), 16)
        copies = pool.bare_copies(np.array([fingerprint], np.uint64)).get(fingerprint)
        return self.line(Ref(id_, pool.corpus[copies[0]])) if copies else None

    def nearest(self, id_: str) -> Line | None:
        """Return the sentence, or the one that it has become part of."""
        if (line := self.find(id_)) or not ids.is_valid(id_) or not self.library.has(id_):
            return line
        rows = self.register.overlapping(id_)
        return self.at(rows[0]) if rows else None

    def at(self, row: int) -> Line:
        id_ = self.register.id_of(row)
        known = self.ledger.placed.get(id_)
        return self._line(known.ref if known else self.as_first_cut(id_) or Ref(id_, ()), row)

    def line(self, ref: Ref) -> Line:
        return self._line(ref, self._row(ref.id))

    def in_corpus(self, ref: Ref) -> Line:
        """Return a sentence's line as the files have it, whoever is looking."""
        return self._in_corpus(ref, self._row(ref.id))

    def _line(self, ref: Ref, row: int | None) -> Line:
        line, (name, is_confined) = self._in_corpus(ref, row), self.viewer
        if not (label := line.judgement):
            return replace(line, marks=()) if line.marks and self.is_unprompted(line) else line
        if not label.file or (label.annotator == name and not label.settles):
            return line
        others, person = self.ledger.opinions.on(line.id), self.ledger.people.as_stated
        opinions = [opinion for opinion in others if opinion.annotator == name]
        if not opinions and person(label.annotator) == name and not label.settles:
            return line
        opinions = opinions or [opinion for opinion in others if person(opinion.annotator) == name]
        if opinions and (is_confined or opinions[0].key not in label.settles):
            return self._as_annotated(line, opinions)
        if line.id in self.overlap and not opinions:
            has_skipped = any(a.annotator == name for a in self.history.answers_to(line.id))
            return replace(self.beside(line), state="skipped" if has_skipped else "pool")
        return replace(self.beside(line), state="taken", is_second=False) if is_confined else line

    def beside(self, line: Line) -> Line:
        """Return a labelled line as it is put to a further annotator: unread, and with no cuts."""
        ref = (
            line.ref if line.is_whole else self.as_first_cut(line.id) or self.library.uncut(line.id)
        )
        return replace(line, ref=ref, state="pool", marks=(), judgement=None, is_second=True)

    def is_only_others(self, id_: str) -> bool:
        """Whether the sentence is labelled, and the viewer has had no part in that."""
        labels, name = self.ledger.labels(id_), self.viewer.name
        names = {label.annotator for label in labels} | self.ledger.authors(id_)
        return bool(labels) and name not in {*names, *map(self.ledger.people.as_stated, names)}

    def _as_annotated(self, line: Line, opinions: list[Judgement]) -> Line:
        """Return the line with the viewer's opinions, which may cut the text differently."""
        opinions, ref = (
            (opinions[:1], opinions[0].ref) if opinions[0].id == line.id else (opinions, line.ref)
        )
        marks = respelt(annotation_on(ref, opinions), self.contents.listed.spelt).chunks
        return replace(line, ref=ref, marks=marks, judgement=opinions[0], is_second=True)

    def annotation(self, line: Line) -> Annotation:
        """Return all that is marked in a line, as far as the viewer may see it."""
        said = self._as_recorded(line)
        gone = set(filter(self._is_unmarked, said.outside_ends))
        return (
            structs.replace(said, relations=without_loose_ends(said.relations, gone))
            if gone
            else said
        )

    def _is_unmarked(self, id_: str) -> bool:
        """Whether a relation's far end was in a sentence that is now labelled without it."""
        lines = list(map(self.nearest, self.ledger.mention_index.homes(id_)))
        return bool(lines) and all(
            line and line.state == "labelled" and id_ not in self._as_recorded(line).by_id()
            for line in lines
        )

    def _as_recorded(self, line: Line) -> Annotation:
        if not (label := line.judgement) or line.state != "labelled":
            return self._drafted(line) or Annotation.of_chunks(line.marks)
        others = self.ledger.opinions.on(line.id)
        if line.is_second:
            versions = [opinion for opinion in others if opinion.annotator == label.annotator]
            labels = [label] if label.id == line.id else versions
            return respelt(annotation_on(line.ref, labels), self.contents.listed.spelt)
        if others and not self.viewer.is_confined:
            case = self.contents.view.case(label)
            return case.filed.annotation if case.is_open else case.settled
        if label.mentions:
            return respelt(label.annotation, self.contents.listed.spelt)
        return Annotation(Annotation.of_chunks(line.marks).mentions, (), frozenset(label.layers))

    def _drafted(self, line: Line) -> Annotation | None:
        """Return what a file has said of an unread line, if that is more than chunks."""
        if not self.ledger.drafts or line.id in self.ledger.labelled or self.is_unprompted(line):
            return None
        if not (drafts := self.contents.view.drafts(line.ref)):
            return None
        drafts = flattened(line.ref.tokens, drafts, self.contents.listed.types)[1]
        return drafts if details_key(drafts) else None

    def marks(self, line: Line) -> Marks:
        return as_marks(self.annotation(line), self.schema, line.state == "labelled")

    def relations_to(self, mention: Mention) -> set[str]:
        """Return the layers of the relations that other sentences have to this mention."""
        names = {mention.id, *mention.aliases} - {""}
        homes = (home for id_ in names for home in self.ledger.mention_index.pointers(id_))
        said = (self.annotation(line) for line in map(self.find, homes) if line)
        relations = (relation for annotation in said for relation in annotation.relations)
        return {RELATION + r.type for r in relations if not names.isdisjoint(r.ends)}

    def as_label(self, annotation: Annotation) -> Marks:
        return as_marks(respelt(annotation, self.contents.listed.spelt), self.schema)

    def suggested(self, ref: Ref, guess: Annotation | Sentence) -> Marks:
        """Return a pre-annotation as marks. A mention in the same place always gets the same id."""
        annotation = Annotation.of_sentence(guess) if isinstance(guess, Sentence) else guess
        return as_marks(named(annotation, _SALT + ref.id), self.schema, is_label=False)

    def is_unprompted(self, line: Line) -> bool:
        """Whether an unread line is to be shown with no mark at all."""
        return line.is_sample or self.is_blind(line)

    def is_audited(self, id_: str) -> bool:
        """Whether an audit has drawn the sentence, even if it has been labelled since."""
        drawn = (b for b in self.ledger.batches.values() if b.sent.draw and not b.is_undone)
        places = ids.Places(offer.id for batch in drawn for offer in batch.offers)
        return bool(places.overlapping(id_))

    def is_blind(self, line: Line) -> bool:
        """Whether a line is in a document that two people are to annotate with no suggestions."""
        settings = self.contents.project.settings
        return not settings.overlap_preannotation and self.overlap.has_document(line.id)

    def _in_corpus(self, ref: Ref, row: int | None) -> Line:
        contents, judgement = self.contents, next(reversed(self.judgements(ref.id)), None)
        state, batch = self.ledger.state(ref.id), None
        is_test = is_held = row is not None and bool(self.register.held[row])
        if judgement:
            ref = judgement.ref
            marks = ref.as_marks(contents.listed.respell(judgement.sentence).spans)
            path = contents.filing.paths.get(judgement.slot)
            is_test |= bool(path and path.parent == contents.project.evaluation_dir)
        else:
            marks = phrases.marks if (phrases := self.ledger.phrases.get(ref.id)) else ()
            batch = self._batches()[ref.id] if state == "out" else None
            is_test |= bool(batch and batch.purpose == "evaluation")
            is_test &= not (batch and batch.purpose in ("audit", "training"))  # no even samples
        is_whole = bool(ref.edges) or not self.library.is_raw(ref.id)
        if row is not None and self.library.texts[self.library.numbers[ids.stem(ref.id)]][1].loose:
            row = None
        return Line(ref, state, marks, judgement, batch, is_held, is_test, is_whole, row)

    def _batches(self) -> dict[str, Batch]:
        """Return the batch that each sentence is out in."""
        ledger = self.ledger
        if self._out[0] != len(ledger.events):
            sent = (batch for batch in ledger.batches.values() if batch.purpose != "review")
            self._out = (
                len(ledger.events),
                {o.id: b for b in sent for o in ledger.remaining(b) if not o.is_second},
            )
        return self._out[1]

    def is_in_pool(self, ref: Ref) -> bool:
        if self.ledger.state(ref.id) != "pool":
            return False
        if not ids.is_bare(ref.id):
            return self.register.may_be_offered(ref.id)
        if not self.contents.pool_file or self.contents.pool.has_bare(ref.id):
            return True
        return ref.id in self.ledger.unsettled()  # taken back, and not in the file again yet

    # Documents

    def document(self, key: str) -> Document:
        return self._text(key).document

    def rows(self, key: str) -> range:
        return self.register.overlapping(ids.in_text(key, 0, (1 << 31) - 1))

    def around(self, line: Line, reach: int) -> list[Line]:
        """Return the line among its neighbours."""
        if line.row is None:
            return [line]
        rows = self.rows(ids.stem(line.id))
        near = range(max(rows.start, line.row - reach), min(rows.stop, line.row + reach + 1))
        return [line if row == line.row else self.at(row) for row in near]

    def _row(self, id_: str) -> int | None:
        rows = self.register.overlapping(id_) if self.library.has(id_) else ()
        return next((row for row in rows if self.register.id_of(row) == id_), None)

    def as_first_cut(self, id_: str) -> Ref | None:
        """Return the sentence with its document's own tokens, or None if it has no such one."""
        if not self.library.has(id_):
            return None
        key, ends = ids.stem(id_), self.library.ends
        starts, stops = self.library.places([ids.in_text(key, 0, 0), id_])
        first, row = np.searchsorted(ends, starts, "right").tolist()
        if row == len(ends) or ends[row] != stops[1]:
            return None
        if starts[1] != (ends[row - 1] if row > first else starts[0]):
            return None
        return Ref(id_, tuple(self._text(key).sentences[row - first].split("\t")))

    def spacing(self, line: Line) -> Spacing:
        """Return a line's spacing in its document. Tokens with no text stand a space apart."""
        tokens = line.ref.tokens
        if line.is_whole:
            return Spacing(" ", [number > 0 for number in range(len(tokens))])
        document, _, positions = self._text(ids.stem(line.id))
        start = ids.stretch(line.id)[0]
        offsets = np.minimum(start + np.array(line.ref.offsets()[:-1]), len(positions) - 1)
        ends, begins = (positions[offsets - 1] + 1).tolist(), positions[offsets].tolist()
        text = document.text or ""
        gaps = [text[a:b].strip("\ufeff\u200b") for a, b in zip(ends, begins, strict=True)]
        breaks = len(f"{gaps[0]}.".splitlines()) - 1
        lead = "\n" * min(breaks, 2) or " " * bool(gaps[0])
        return Spacing(lead, [False, *map(bool, gaps[1:])])

    def _find_short_forms(self, key: str) -> ShortForms:
        if not self.schema.vocabularies or key not in self.library.numbers:
            return {}
        from pal.learning.layers.codes.short_forms import short_forms_in  # slow to import

        return short_forms_in([self.document(key).sentences()])[0]

    def _read_text(self, key: str) -> _Text:
        document = self.library.document(self.library.first_document(key))
        positions = np.array(segmentation.positions(document.text or ""), np.int32)
        return _Text(document, document.tokens.split("\n"), positions)
