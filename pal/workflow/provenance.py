"""How labels came about, as far as the ledger shows. Every caveat on that is drawn from here."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from pal.project import ids
from pal.project.cases import Version
from pal.project.contents import Contents
from pal.project.events import (
    Answer,
    Edited,
    Event,
    Imported,
    Method,
    Offer,
    Purpose,
    Sent,
    VersionKey,
)
from pal.project.ledger import Ledger

_MODES_FROM_POOL = ("choose", "correct", "plain", "overlap")


class Route(NamedTuple):
    """How a sentence came to be read."""

    # "pool": PAL took it from there. "reader": an annotator opened it or its document on the page.
    kind: Literal["files", "reader", "pool", "evaluation", "audit", "unknown"]
    method: Method | None = None  # None if it is not on record
    is_active: bool = False  # on record as chosen for being hard

    @property
    def is_selected(self) -> bool:
        """Whether PAL favoured it over others, as an audit's sample does with doubtful ones."""
        method = self.method
        is_even = method and method.strategy == "random" and not method.prefers_chunks
        return self.kind in ("pool", "audit") and not is_even


class SentenceSet:
    """A set of sentence ids, with those that they have since been joined or split into."""

    def __init__(self, ledger: Ledger, sentence_ids: Iterable[str]) -> None:
        self._ids = set(sentence_ids)
        self._recut = defaultdict(list)
        for id_ in filter(ledger.is_recut, self._ids):
            self._recut[ids.stem(id_)].append(id_)

    def __contains__(self, id_: str) -> bool:
        earlier = self._recut.get(ids.stem(id_), ())
        return id_ in self._ids or any(ids.overlap(old, id_) for old in earlier)


class Provenance:
    def __init__(self, contents: Contents) -> None:
        self._ledger = contents.ledger
        self._settings = contents.project.settings
        # A review shows labels that stand already, so it is the origin of none.
        self._rounds = [
            batch.sent
            for batch in self._ledger.batches.values()
            if batch.purpose != "review" and (batch.is_imported or not batch.is_undone)
        ]

    # Sentences

    @cached_property
    def selected(self) -> SentenceSet:
        """The sentences that a model chose for being hard."""
        rounds = filter(self._is_active, self._rounds)
        offered = [offer.id for sent in rounds for offer in sent.offers if not offer.is_second]
        return SentenceSet(self._ledger, [*offered, *self._selected_on_page()])

    def _is_active(self, sent: Sent) -> bool:
        """Whether a batch was actively selected. If its record does not say, the settings do."""
        if sent.is_active is not None:
            return sent.is_active
        had_model = bool(sent.model) or (sent.found and _is_preannotated(sent))
        return had_model and self._settings.selects_actively

    def _selected_on_page(self) -> Iterator[str]:
        had_model = False
        for event in self._ledger.in_force(Event):
            if isinstance(event, Answer) and _takes_from_pool(event):
                is_active = event.is_active
                if is_active is None:
                    is_ranked = had_model and self._settings.selects_actively
                    is_active = is_ranked or event.mode == "choose"
                if is_active:
                    yield from (event.sentence, event.subject)
            had_model = had_model or any(label.spans for label in event.judgements)

    def route(self, id_: str) -> Route:
        """Return how a labelled sentence, or one that it was made of, first came to be read."""
        if route := self._routes.get(id_):
            return route
        return next(map(self._routes.__getitem__, self._routed.overlapping(id_)), Route("files"))

    @cached_property
    def _routes(self) -> dict[str, Route]:
        routes: dict[str, Route] = {}
        rounds, undone = {sent.key for sent in self._rounds}, self._ledger.undone
        for event in self._ledger.events:
            if isinstance(event, Sent) and event.key in rounds:
                taken = (offer.id for offer in event.offers if not offer.is_second)
                routes |= dict.fromkeys(taken, _route_of_batch(event))
            elif isinstance(event, Answer) and event.key not in undone:
                is_first = event.mode in (*_MODES_FROM_POOL, "document") and not event.batch
                if is_first and any(label.file for label in event.judgements):
                    routes.setdefault(event.sentence, _route_of_answer(event))
        return routes

    @cached_property
    def _routed(self) -> ids.Places:
        return ids.Places(filter(self._ledger.is_recut, self._routes))

    def sent_for(self, *purposes: Purpose) -> SentenceSet:
        """Return the sentences that batches of these kinds took from the pool."""
        offers = (offer for sent, offer in self._offers() if sent.purpose in purposes)
        return SentenceSet(self._ledger, (offer.id for offer in offers if not offer.is_second))

    def _offers(self) -> Iterator[tuple[Sent, Offer]]:
        return ((sent, offer) for sent in self._rounds for offer in sent.offers)

    # An annotator's version of a sentence

    def origin(self, id_: str, version: Version) -> Event:
        """Return the event that first recorded a version, or an edit if a merge has renamed it."""
        keys: list[VersionKey | str] = [(id_, version.annotator), *version.keys]
        origin = next(filter(None, map(self._origins.get, keys)), None)
        latest = self._ledger.events[-1]
        return origin or Edited(time=latest.time, number=latest.number)

    @cached_property
    def _origins(self) -> dict[VersionKey | str, Event]:
        origins: dict[VersionKey | str, Event] = {}
        for event in self._ledger.in_force(Event):
            labels = (label for label in event.judgements if label.file and not label.settles)
            for label in (*labels, *event.opinions):
                origins.setdefault(label.version_key, event)
                origins.setdefault(label.key or label.version_key, event)
        return origins

    def is_from_elsewhere(self, id_: str, version: Version) -> bool:
        """Whether neither the page nor a batch put the sentence before its annotator."""
        origin = self.origin(id_, version)
        if isinstance(origin, Answer) or id_ in self._in_batches:
            return False
        return not (isinstance(origin, Edited) and id_ in self._on_page)

    @cached_property
    def _on_page(self) -> SentenceSet:
        answers = self._ledger.in_force(Answer)
        first_looks = (answer for answer in answers if answer.mode not in ("revise", "adjudicate"))
        return SentenceSet(self._ledger, (answer.subject for answer in first_looks))

    @cached_property
    def _in_batches(self) -> SentenceSet:
        return SentenceSet(self._ledger, (offer.id for _, offer in self._offers()))

    def is_prompted(self, id_: str, version: Version) -> bool:
        """Whether a version began from a pre-annotation, even one with no chunk here."""
        origin = self.origin(id_, version)
        if isinstance(origin, Imported) and version.annotator:  # its flag is for a whole batch
            return version.prompted and id_ in self._preannotated
        if not isinstance(origin, Answer):  # labels that were migrated or typed in have no flag
            return version.prompted or (not version.annotator and id_ in self._preannotated)
        if origin.mode == "correct" and origin.batch in self._unmarked_rounds:
            return bool(origin.suggested)  # whatever the flag of an older record says
        return version.prompted or origin.mode in ("choose", "correct")

    @cached_property
    def _unmarked_rounds(self) -> set[str]:
        return {sent.stamp for sent in self._rounds if not _is_preannotated(sent)}

    @cached_property
    def _preannotated(self) -> SentenceSet:
        """The sentences that have gone out in a batch with a tagging."""
        is_shared = self._settings.overlap_preannotation
        tagged = (
            offer.id
            for sent, offer in self._offers()
            if sent.stamp not in self._unmarked_rounds
            if offer.spans or not (offer.is_second or (offer.plan == "twice" and not is_shared))
        )
        return SentenceSet(self._ledger, tagged)


def _route_of_batch(sent: Sent) -> Route:
    if sent.purpose == "training":
        return Route("pool", sent.method, bool(sent.is_active))
    return Route("unknown" if sent.purpose == "review" else sent.purpose, sent.method)


def _route_of_answer(answer: Answer) -> Route:
    if answer.method or answer.is_active or answer.mode == "choose":
        return Route("pool", answer.method, bool(answer.is_active) or answer.mode == "choose")
    if answer.mode == "document" or (answer.version and answer.is_active is False):
        return Route("reader")
    return Route("unknown" if answer.mode == "plain" else "pool")


def _is_preannotated(sent: Sent) -> bool:
    return any(offer.spans for offer in sent.offers)


def _takes_from_pool(answer: Answer) -> bool:
    """Whether an answer took a sentence from the pool, which a second annotator's does not."""
    is_dealt = answer.mode in _MODES_FROM_POOL and not answer.batch
    return is_dealt and answer.status == "labelled" and bool(answer.judgements)
