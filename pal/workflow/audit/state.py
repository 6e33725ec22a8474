"""A project's latest audit, and whether it is still about the corpus."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from typing import get_args

import numpy as np
from msgspec import structs

from pal.annotation.layers import CODES
from pal.annotation.schema import Schema, Vocabulary
from pal.errors import PalError, counted
from pal.project import events, ids
from pal.project.contents import Contents
from pal.project.events import Judgement, Offer, Unit
from pal.project.ledger import Batch, Ledger
from pal.project.predictions import Predictions
from pal.project.store.records import digest_of
from pal.text.corpus import Array, Corpus


@dataclass(frozen=True, eq=False)
class Audit:
    contents: Contents
    batches: list[Batch]  # the first sample, and those that have been added to it

    @property
    def draw(self) -> events.Draw:
        assert self.batches[-1].sent.draw
        return self.batches[-1].sent.draw

    @property
    def offers(self) -> list[Offer]:
        """The sample's sentences that were unread."""
        return [offer for batch in self.batches for offer in batch.offers if not offer.revises]

    @property
    def reviews(self) -> list[Offer]:
        """The sample's sentences that were labelled, but not in every layer."""
        return [offer for batch in self.batches for offer in batch.offers if offer.revises]

    @property
    def is_of_pupil(self) -> bool:
        """Whether the audit's predictions are those of a taught model."""
        return bool((method := self.batches[0].sent.method) and method.is_taught)

    @property
    def size(self) -> int:
        return sum(len(batch.offers) for batch in self.batches)

    @property
    def units(self) -> list[int]:
        """The documents or groups of the sample, if it took them whole."""
        return sorted({n for b in self.batches if b.sent.draw for n in b.sent.draw.units})

    @property
    def unit_count(self) -> int:
        """How many sentences, documents or groups were drawn."""
        return len(self.units) or self.size

    @property
    def sample_in_words(self) -> str:
        return counted(self.unit_count, self.draw.unit)

    @property
    def clusters(self) -> Array:
        """A number for each of the `offers` and `reviews`, which those drawn together share."""
        return clusters_of([*self.offers, *self.reviews]) if self.units else np.arange(self.size)

    @cached_property
    def predictions(self) -> Predictions | None:
        """The audited predictions less outdated layers, or None if the audit has lapsed."""
        if self.lapse or self._stored is None:
            return None
        return replace(self._stored, layers=None) if self.layer_lapse else self._stored

    @cached_property
    def _stored(self) -> Predictions | None:
        return Predictions.read(self.contents.project.audit_path(self.batches[0].stamp))

    @cached_property
    def _later(self) -> list[events.Event]:
        return self.contents.ledger.since(self.batches[0].sent.key) or []

    @cached_property
    def lapse(self) -> str:
        """Why it says nothing about the corpus any more, if that is so."""
        if any(isinstance(event, events.Removed) for event in self._later):
            return "documents have been removed since"
        if self.draw.half == "first":
            return "the second of its sample's two batches has been taken back"
        if (stored := self._stored) is None:
            return "the file with its predictions is missing or damaged"
        is_retyped = any(isinstance(e, events.Retyped) and not e.is_layer for e in self._later)
        if is_retyped or set(stored.types.tolist()) != self.contents.listed.types:
            return "the types have changed since"
        fingerprints, copies = self.contents.repeats.unread
        rows = stored.rows(fingerprints)
        if (rows < 0).any() or (copies > stored.copies[rows]).any():
            return "there is unread text now that it did not cover"
        return ""

    @cached_property
    def layer_lapse(self) -> str:
        """Why it says nothing about the layers besides chunks, if that is so."""
        if self._stored is None or not (layers := self._stored.layers):
            return "it was drawn before any layer was learnt" * bool(self.contents.view.schema)
        declared = declared_now(self.contents)
        is_renamed = any(isinstance(event, events.Retyped) for event in self._later)
        if is_renamed or declared.only(CODES.__ne__) != layers.declared.only(CODES.__ne__):
            return "the layers have changed since"
        return "a vocabulary has changed since" * (declared != layers.declared)

    @property
    def late_rows(self) -> Array:
        """The rows of the sample's labelled sentences, in the predictions."""
        return np.array([offer.row for offer in self.reviews], int)

    @cached_property
    def rows(self) -> Array:
        """The rows of the sample's unread sentences, in the predictions."""
        assert self.predictions is not None
        return self.predictions.rows(Corpus.of(offer.tokens for offer in self.offers).fingerprints)

    @cached_property
    def unread(self) -> Array:
        """The copies that are still exported with each row of the predictions."""
        assert self.predictions is not None
        fingerprints, copies = self.contents.repeats.unread
        counts = np.zeros(len(self.predictions), int)
        counts[self.predictions.rows(fingerprints)] = copies
        return counts

    @property
    def waiting(self) -> int:
        """The sampled sentences that nobody has answered yet."""
        return sum(len(self.contents.ledger.remaining(batch)) for batch in self.batches)

    @property
    def open_batches(self) -> str:
        return " and ".join(b.name for b in self.batches if self.contents.ledger.remaining(b))

    def revised_since(self) -> list[Judgement]:
        """Return the labels that later work has replaced, as they were at the draw."""
        ledger, first = self.contents.ledger, self.batches[0].sent.key
        slots = {label.slot for event in self._later for label in event.judgements}
        before = takewhile(lambda event: event.key != first, ledger.events)
        labels = (j for e in before if e.key not in ledger.undone for j in e.judgements)
        return list({label.slot: label for label in labels if label.slot in slots}.values())

    @cached_property
    def labelled_since(self) -> int:
        """How many sentences have been labelled since the draw, besides the sample's."""
        ledger, sampled = self.contents.ledger, {offer.id for offer in self.offers}
        joined = [id_ for id_ in sampled if ledger.is_recut(id_)]
        sampled.update(id_ for offer in self.reviews for id_, _ in offer.revises)
        later = {
            j.id for e in self._later for j in e.judgements if j.id in ledger.labelled
        } - sampled
        return sum(ids.is_bare(a) or not any(ids.overlap(a, b) for b in joined) for a in later)

    @property
    def can_grow(self) -> bool:
        """Whether a further sample is to be added to it, and not to replace it."""
        if self.lapse or self.layer_lapse or self.labelled_since or self.draw.time is None:
            return False
        is_reviewing = self.contents.view.schema and self.contents.ledger.waiting("review")
        return not (
            is_reviewing or self.contents.ledger.waiting("training", "evaluation", "unknown")
        )


def clusters_of(offers: list[Offer]) -> Array:
    """Return the document or group of each, or nothing if they were drawn one by one."""
    return np.array([offer.cluster for offer in offers if offer.cluster >= 0], int)


def declared_now(contents: Contents) -> Schema:
    """Return the settings' schema, with each vocabulary's digest in place of its path."""
    project, vocabularies = contents.project, []
    for types, path in map(structs.astuple, project.settings.declared.vocabularies):
        with suppress(PalError):  # a table that is missing differs from any that was there
            path = path and digest_of(project.find("vocabularies", path))
        vocabularies.append(Vocabulary(types, path))
    return structs.replace(project.settings.declared, vocabularies=tuple(vocabularies))


def latest_audit(contents: Contents, units: Collection[str] = get_args(Unit)) -> Audit | None:
    """Return the latest that drew one of these units."""
    batches = contents.ledger.batches
    draws = ((s, b.sent.draw) for s, b in reversed(batches.items()) if not b.is_undone)
    stamp = next((stamp for stamp, draw in draws if draw and draw.unit in units), "")
    chain: list[Batch] = []
    while (batch := batches.get(stamp)) and batch.sent.draw:
        chain.insert(0, batch)
        stamp = batch.sent.draw.adds_to
    return Audit(contents, chain) if chain and not chain[0].is_undone else None


def looks(ledger: Ledger) -> int:
    """Count the samples so far, with those that were taken back after any answer to them."""
    answered = {e.batch for e in ledger.events if isinstance(e, events.Answer)}
    answered |= {p.batch for e in ledger.events if isinstance(e, events.Imported) for p in e.parts}
    kept = (b for b in ledger.batches.values() if not b.is_undone or b.stamp in answered)
    draws = ((batch.stamp, batch.sent.draw) for batch in kept if batch.sent.draw)
    return len({draw.adds_to if draw.half == "second" else stamp for stamp, draw in draws})
