"""Every record of the ledger. Paths are relative to the project's folder.

An event is never changed once it is written, except that `pal remove` takes text out of it.
"""

from collections.abc import Collection, Iterable
from itertools import pairwise
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from pal.annotation.flattening import flattened
from pal.annotation.records import Annotation, Mention, Relation
from pal.annotation.renaming import renamed, renamed_layers
from pal.project import ids
from pal.project.old_layers import OldLayer
from pal.text.placed import Extent, token_edges
from pal.text.sentences import Sentence, Span, Tokens, retyped

# A judgement is known by its sentence and the file that it was first written to. A later one with
# the same slot revises it. A sentence has two slots only until a merge has been tidied up.
Slot = tuple[str, str]

# An opinion is an annotator's own version of a sentence for which the files have someone else's.
# It is known by its sentence and its annotator.
VersionKey = tuple[str, str]

# How many people the overlap plan meant to annotate a sentence. Empty if there was no plan.
Plan = Literal["", "once", "twice"]

Origin = Literal["file", "hand", "import", "page", "review", "adjudication", "draft"]
# A review holds labelled sentences. A batch whose record was lost may be of unknown purpose.
Purpose = Literal["training", "evaluation", "audit", "review", "unknown"]
FROM_POOL: tuple[Purpose, ...] = ("training", "evaluation", "audit", "unknown")
Unit = Literal["sentence", "document", "group"]  # that an audit draws


class Ref(Struct, frozen=True, omit_defaults=True, gc=False):
    """A sentence of the project: which it is, and the tokens that it is seen as."""

    id: str
    tokens: Tokens
    edges: tuple[Extent, ...] = ()  # each token's stretch, if someone has respelt the tokens

    @property
    def ref(self) -> "Ref":
        return Ref(self.id, self.tokens, self.edges)

    def stretches(self) -> tuple[Extent, ...]:
        """Return where each token stands in the document, counted as ids count."""
        if self.edges:
            return self.edges
        return tuple(pairwise(token_edges(self.tokens, ids.stretch(self.id)[0])))

    def offsets(self) -> list[int]:
        """Return the tokens' edges, counted in the sentence's characters less spaces."""
        return token_edges(self.tokens)

    def as_marks(self, spans: Iterable[Span]) -> tuple[Span, ...]:
        """Convert spans of tokens to spans of characters, counted as `offsets` are."""
        offsets = self.offsets()
        return tuple(Span(offsets[start], offsets[end], type_) for start, end, type_ in spans)

    def as_spans(self, marks: Iterable[Span]) -> tuple[Span, ...]:
        """Convert spans of characters to spans of tokens. Those that cut a token are left out."""
        at = {offset: number for number, offset in enumerate(self.offsets())}
        return tuple(Span(at[a], at[b], type_) for a, b, type_ in marks if a in at and b in at)


class Judgement(Ref, frozen=True, gc=False):
    """Someone's annotation of a sentence. Its time is that of its event.

    `spans` are the outermost mentions, as the column file shows them.
    """

    file: str = ""  # empty for a sentence that was skipped
    spans: tuple[Span, ...] = ()  # on its tokens, which are cut wherever a mark begins or ends
    types: tuple[str, ...] = ()  # those that were looked for
    source: Origin = "file"
    annotator: str = ""
    prompted: bool = False  # it began from a pre-annotation
    plan: Plan = ""
    key: str = ""  # of an opinion
    # If it corrects others' work, it is nobody's own version. These opinions no longer contest it.
    settles: tuple[str, ...] = ()
    mentions: tuple[Mention, ...] = ()  # left out if its spans say all
    relations: tuple[Relation, ...] = ()
    layers: tuple[str, ...] = ()  # those that were looked for

    @property
    def chunks(self) -> tuple[Span, ...]:
        """The judgement's spans, counted in characters as `offsets` are."""
        return self.as_marks(self.spans) if self.spans else ()

    @property
    def annotation(self) -> Annotation:
        mentions = self.mentions or Annotation.of_chunks(self.chunks).mentions
        return Annotation(mentions, self.relations, frozenset(self.layers))

    @property
    def marked_types(self) -> list[str]:
        """The type of each of its mentions."""
        return [m.type for m in self.mentions] or [span.type for span in self.spans]

    @property
    def is_flat(self) -> bool:
        """Whether it says nothing in any layer, and covers none."""
        return not (self.mentions or self.layers)

    def saying(self, annotation: Annotation, types: Collection[str] | None = None) -> "Judgement":
        """Return it with this annotation. Given the listed `types`, its chunks are chosen anew."""
        if types is not None:
            sentence, annotation = flattened(self.tokens, annotation, types)
            return replace(self, tokens=sentence.tokens, spans=sentence.spans).saying(annotation)
        return replace(
            self,
            mentions=() if annotation.is_flat else annotation.mentions,
            relations=annotation.relations,
            layers=tuple(sorted(annotation.layers)),
        )

    def as_drafted(self) -> Annotation:
        """Return a draft's annotation. Its mentions are inner only since no file shows them."""
        return Annotation(tuple(replace(m, is_inner=False) for m in self.mentions), self.relations)

    def with_only(self, sentence: Sentence) -> "Judgement":
        """Return it as said by someone who sees only chunks, to be read as a patch."""
        flat = replace(self, mentions=(), relations=(), layers=())
        return replace(flat, tokens=sentence.tokens, spans=sentence.spans)

    @property
    def version_key(self) -> VersionKey:
        return self.id, self.annotator

    @property
    def slot(self) -> Slot:
        return self.id, self.file

    @property
    def sentence(self) -> Sentence:
        return Sentence(self.tokens, self.spans)


class Offer(Ref, frozen=True, gc=False):
    """A sentence of a batch."""

    spans: tuple[Span, ...] = ()  # as pre-annotated
    revises: tuple[Slot, ...] = ()  # if it was labelled already: each copy that an answer corrects
    before: tuple[Span, ...] = ()  # how those were labelled
    settles: tuple[str, ...] = ()  # if it is out for adjudication: the opinions that are shown
    plan: Plan = ""
    is_second: bool = False  # someone has annotated it, and this is for another to do so
    chance: float = 0.0  # in an audit, that it had of being drawn by then
    cluster: int = -1  # in an audit of whole documents or groups, the number of its own
    row: int = -1  # of its guesses in an audit's predictions, if it was labelled already
    shown: Annotation | None = None  # in a review, if its tool shows more than the spans
    details_key: str = ""  # in a review: of what the labels said besides their chunks

    @property
    def sentence(self) -> Sentence:
        return Sentence(self.tokens, self.spans)


class Phrases(Ref, frozen=True, gc=False):
    """Marks in a sentence that nobody has read, counted in its `offsets`."""

    marks: tuple[Span, ...] = ()
    unmarked: tuple[Span, ...] = ()  # earlier ones that go


class Hold(Struct, frozen=True, omit_defaults=True):
    """Text that is kept from training, for the sake of a test set."""

    unit: str  # the key of a text, or of a group
    stretch: Extent | None = None  # all of it by default


class Written(Struct, frozen=True, omit_defaults=True):
    """What undo needs to know about a file that an event changed."""

    digest: str | None  # None if the event deleted it
    older: str = ""  # where the file that it replaced is kept


class Event(
    Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="event", tag=str.lower
):
    """What any event can say. The ledger fills in the first nine fields as it records one."""

    format: int = 0
    version: str = ""  # of PAL; empty in older records
    key: str = ""  # unique
    number: int = 0  # above that of every event that its writer had seen
    saw: int = -1  # how many events that was, by which a merge shows
    time: str = ""
    types: tuple[str, ...] = ()  # that the settings listed
    follows: tuple[str, ...] = ()  # the keys of the events whose judgements it revises
    retypings: tuple[str, ...] = ()  # the keys of the changes of types that its writer knew of

    offered: dict[str, tuple[str, ...]] = {}  # if PAL made the menus: the types with each layer

    judgements: tuple[Judgement, ...] = ()
    withdrawn: tuple[Slot, ...] = ()  # judgements that no longer stand
    opinions: tuple[Judgement, ...] = ()  # which are in no column file
    retracted: tuple[VersionKey, ...] = ()  # opinions that no longer stand
    recut: tuple[str, ...] = ()  # sentences that were split, joined or respelt into others
    drafts: tuple[Judgement, ...] = ()  # what files have marked in sentences that are unchecked
    old_layers: tuple[OldLayer, ...] = field(default=(), name="layers")
    holds: tuple[Hold, ...] = ()
    aliases: dict[str, str] = {}  # the name that a tool's user was filed under, if it is another
    # Who may have made earlier work that has no name: the users of a team's export, or someone new
    # whose work was imported as a replacement
    claimants: tuple[str, ...] = ()
    gone: tuple[int, ...] = ()  # fingerprints of pool sentences whose documents left the project

    # For undo
    files: dict[str, Written] = {}
    sources: dict[str, str] = {}
    left_pool: tuple[int, ...] = ()  # positions
    left_bare: tuple[tuple[int, Tokens], ...] = ()  # those of them that were in no document

    @property
    def all_claimants(self) -> tuple[str, ...]:
        return self.claimants


class Added(Event, frozen=True, kw_only=True):
    """Documents came in."""

    pooled: bytes = b""  # the fingerprints of the sentences that it put in the pool, packed
    readmitted: tuple[str, ...] = ()  # keys of a removal, of what the user has asked for again
    id_columns: tuple[str, ...] = ()  # that named its tables' rows, for later tables to follow
    group_columns: tuple[str, ...] = ()  # likewise


SEED_SET = "seed_set"  # the strategy while there is no model


class Method(Struct, frozen=True, omit_defaults=True, gc=False):
    """How PAL chose sentences or, in an audit, what predicted them. Names are the settings'."""

    seed: int
    model: str = ""  # empty if none took part
    encoder: str = ""
    strategy: str = ""  # empty for a random sample
    is_inactive: bool = False  # the sentences that the model was surest of came first
    prefers_chunks: bool = False  # those with a predicted chunk came first
    resources: tuple[str, ...] = ()  # of "lexicons", "patterns" and "word vectors"
    is_taught: bool = False  # the model's pupil made the shortlist or, in an audit, the predictions


class ModelFigures(Struct, frozen=True):
    tokens: int
    uncertainty: float
    uncertain_words: list[str]


class Draw(Struct, frozen=True):
    """How an audit's sample was drawn. The predictions are in a file with its first batch's stamp.

    A sentence's chance was 1 - exp(-weight * time). With no time, all were drawn.
    """

    time: float | None
    adds_to: str = ""  # the stamp of the batch before it, if it is not the first
    # A sample of both unread and labelled sentences goes out as two batches, the second a review.
    half: Literal["", "first", "second"] = ""
    unit: Unit = "sentence"
    units: tuple[int, ...] = ()  # the documents or groups drawn, as the predictions number them


class Sent(Event, frozen=True, kw_only=True):
    """A batch went out."""

    stamp: str
    purpose: Purpose
    offers: tuple[Offer, ...]
    model: ModelFigures | None = None
    found: bool = False  # in the tolabel folder, as the original PAL leaves one: not to be undone
    done: bool = False  # and labelled by then
    annotator: str = ""  # that it is meant for, if anyone
    cover: str = ""  # in a review of disagreements, the type of the spans that show them
    draw: Draw | None = None
    is_active: bool | None = None  # a model chose them for being hard; None if not on record
    shown_layers: tuple[str, ...] = ()  # that BRAT's configuration had on its menus
    method: Method | None = None


class Part(Struct, frozen=True):
    """One batch, or one document from no round, of an import."""

    name: str
    batch: str | None  # its stamp
    target: str
    digest: str  # of its sentences and their spans
    text_digest: str
    edits: dict[str, int] | None  # what became of the pre-annotations
    annotator: str = ""
    is_named: bool = False  # by the user or the file, and not just by who was logged in
    is_own_version: bool = False  # it was brought in as that person's, to stand beside others'
    version_of: str = ""  # the batch's or document's name, if its own has the annotator's in it
    kind: str = ""  # what its file was read as
    layers: tuple[str, ...] = ()  # that its file, or an earlier one of that kind, had


class Imported(Event, frozen=True, kw_only=True):
    """Corrections came back from another tool."""

    parts: tuple[Part, ...]

    @property
    def all_claimants(self) -> tuple[str, ...]:
        """The claimants, who before format 3 show only as the annotators of several parts."""
        names = tuple(dict.fromkeys(part.annotator for part in self.parts))
        return self.claimants or (names if self.format < 3 and len(names) > 1 else ())


# "withdrawn" takes an answer back. "superseded" keeps one that came after someone else's.
Status = Literal["labelled", "skipped", "withdrawn", "superseded"]


class OnPage(Event, frozen=True, kw_only=True):
    """Something was done on the page. The events of one step are undone together."""

    annotator: str
    step: str = ""
    undoes: str = ""  # a step
    redoes: str = ""  # the step that was an undoing


class Answer(OnPage, frozen=True, kw_only=True):
    """A sentence was answered. A later one with the same id replaces an earlier one."""

    id: str
    mode: str  # choose, correct, plain, overlap, document, revise or adjudicate
    seconds: float
    status: Status
    choice: str | None  # the model's "first" or "second", a "version", the "majority" or "neither"
    level: float  # of difficulty, after this event
    sentence: str  # its id
    tokens: Tokens
    spans: tuple[Span, ...]
    suggested: tuple[Span, ...] | None  # where a pre-annotation was corrected
    batch: str | None  # its stamp
    # If it cut a token or joined sentences, or took that back: how the text was cut, and is now
    before: tuple[Ref, ...] = ()
    after: tuple[Ref, ...] = ()
    is_active: bool | None = None  # a model chose it for being hard; None if not on record
    method: Method | None = None  # by which the page chose it from the pool

    @property
    def stands(self) -> bool:
        return self.status in ("labelled", "skipped")

    @property
    def subject(self) -> str:
        """The id of its sentence, or of the one that a mark has joined that into."""
        return self.judgements[0].id if self.stands and len(self.judgements) == 1 else self.sentence


class Marked(OnPage, frozen=True, kw_only=True):
    """Phrases were marked in sentences that stay in the pool, since the rest of them is unread."""

    phrases: tuple[Phrases, ...]


class Flagged(OnPage, frozen=True, kw_only=True):
    """A sentence was flagged. It replaces the annotator's earlier flag there."""

    sentence: Ref
    note: str = ""
    clears: str | None = None  # or instead, this annotator's flag was taken away
    restores: str | None = None  # the annotator whose flag it is, if another has brought it back

    @property
    def place(self) -> VersionKey:
        """The sentence's id, and whose flag it concerns."""
        owners = (name for name in (self.clears, self.restores) if name is not None)
        return self.sentence.id, next(owners, self.annotator)


class Assigned(OnPage, frozen=True, kw_only=True):
    """Documents were given to annotators, in place of any earlier owners."""

    texts: tuple[str, ...]  # their keys
    owners: tuple[str, ...]  # none sets them free


class Edited(Event, frozen=True, kw_only=True):
    """The files were found changed, by hand or by a merge, or the pool was brought up to date."""

    pooled: tuple[Ref, ...] = ()  # found in the pool
    dropped: tuple[str, ...] = ()  # deleted, and so in no file


class Retyped(Event, frozen=True, kw_only=True):
    """A type or a layer was renamed, merged into another, or dropped."""

    old: tuple[str, ...]  # each spelling of it
    new: str | None
    needs: tuple[str, ...]  # the new one has been looked for where all of these have
    repeats: bool = False  # an earlier change, for labels that lack it; those that had it stay so
    is_layer: bool = False

    @property
    def names(self) -> dict[str, str]:
        return dict.fromkeys(self.old, self.new or "")

    def spans(self, spans: tuple[Span, ...]) -> tuple[Span, ...]:
        return retyped(spans, self.names)

    def annotation(self, old: Annotation) -> Annotation:
        new = renamed(old, self.names)
        if self.is_layer and not (self.repeats or old.layers.issuperset(self.needs)):
            return replace(new, layers=new.layers - {self.new})
        return new

    def judgement(self, old: Judgement) -> Judgement:
        new = replace(old, spans=self.spans(old.spans), types=self.coverage(old.types))
        if old.is_flat:
            return new
        # Format 2 left inner mentions hidden, and so do the files from that time.
        is_flattened = self.format > 2 and old.mentions and old.source != "draft"
        return new.saying(self.annotation(old.annotation), self.types if is_flattened else None)

    def offer(self, old: Offer) -> Offer:
        spans, before = self.spans(old.spans), self.spans(old.before)
        return replace(
            old, spans=spans, before=before, shown=old.shown and self.annotation(old.shown)
        )

    def phrases_of(self, old: Phrases) -> Phrases:
        return replace(old, marks=self.spans(old.marks), unmarked=self.spans(old.unmarked))

    def sent(self, old: Sent) -> Sent:
        offers = tuple(map(self.offer, old.offers))
        layers = renamed_layers(old.shown_layers, self.names)
        return replace(old, offers=offers, types=self.coverage(old.types), shown_layers=layers)

    def coverage(self, types: tuple[str, ...]) -> tuple[str, ...]:
        if self.is_layer:
            return types
        others = tuple(type_ for type_ in types if type_ not in (*self.old, self.new))
        looked = {type_.casefold() for type_ in self.needs} <= {type_.casefold() for type_ in types}
        looked |= self.repeats and self.new in types and set(types).isdisjoint(self.old)
        return (*others, self.new) if self.new and looked else others


class Adjudicated(Event, frozen=True, kw_only=True):
    """Disagreements were settled as the majority had them."""


class Undone(Event, frozen=True, kw_only=True):
    """An earlier event no longer counts. It stays in the ledger, with all its judgements."""

    target: str  # its key


class Removed(Event, frozen=True, kw_only=True):
    """Documents were withdrawn. It holds hashes only, by which other clones follow suit."""

    texts: tuple[str, ...]  # their keys
    sentences: tuple[str, ...]  # the keys of the characters of those that no other document has
    other_forms: tuple[str, ...] = ()  # the keys of the texts in NFC, with spaces and without
    names: tuple[str, ...] = ()  # the keys of the documents' names, and of the groups that went
    documents: tuple[str, ...] = ()  # keys of each text with its name, and a twin's with its fields
    columns: tuple[tuple[str, ...], ...] = ()  # of those fields
    shared_texts: tuple[str, ...] = ()  # the keys of those that stay for a twin


AnyEvent = (
    Added
    | Sent
    | Imported
    | Answer
    | Marked
    | Flagged
    | Assigned
    | Edited
    | Retyped
    | Adjudicated
    | Undone
    | Removed
)
