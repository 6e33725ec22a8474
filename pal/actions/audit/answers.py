"""What the annotators have made of an audit's sample."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from math import prod
from typing import NamedTuple

from pal.actions.audit.state import Audit
from pal.actions.sightings import Sightings
from pal.learning.suspects import Prediction
from pal.project import ids
from pal.project.events import Judgement, Ref
from pal.text.sentences import Span

# A file that comes back cannot say how far it was read. A run of sentences with no mark is taken
# for unread if the model, trusted only so far, gives it less than these chances.
_TRUST = 0.8
_AT_THE_END = 1e-3
_ELSEWHERE = 1e-5


class Reading(NamedTuple):
    """Marks are counted in the sentence's `offsets`."""

    versions: list[set[Span]]  # several if it is in dispute
    identifiers: set[Span]  # all that a redaction would mask there
    is_from_file: bool = False


class Answers:
    def __init__(self, audit: Audit) -> None:
        assert audit.predictions
        self._contents, self._sightings = audit.contents, Sightings(audit.contents)
        pairs = list(zip(audit.rows.tolist(), audit.offers, strict=True))
        self.guesses = [audit.predictions.at(row, offer.tokens) for row, offer in pairs]
        self.readings: list[Reading | None] = []  # None for a sentence that was not read
        for row, offer in pairs:
            copy = audit.census.repeats.label(int(audit.predictions.fingerprints[row]))
            self.readings.append(self._own(offer) or (self.of_copy(copy) if copy else None))
        self.blank: set[int] = set()  # the places of those that came back unread
        first = 0
        for batch in audit.batches:
            self.blank.update(self._blank_runs(range(first, first := first + len(batch.offers))))
        for place in self.blank:
            self.readings[place] = None

    def of_copy(self, label: Judgement) -> Reading:
        return self._reading([(label, 0)], label.offsets()[-1])

    def _own(self, ref: Ref) -> Reading | None:
        """A mark may have joined it to its neighbours, and a hand may have split it."""
        ledger, register = self._contents.ledger, self._contents.register
        width = ref.offsets()[-1]
        if labels := ledger.labels(ref.id):
            return self._reading([(labels[0], 0)], width)
        if not register.library.has(ref.id):
            return None
        found = [ledger.labels(register.id_of(row)) for row in register.overlapping(ref.id)]
        if not found or not all(found):
            return None
        base = ids.stretch(ref.id)[0]
        return self._reading([(own[0], ids.stretch(own[0].id)[0] - base) for own in found], width)

    def _reading(self, labels: Sequence[tuple[Judgement, int]], width: int) -> Reading:
        """From labels, each with its offset. A chunk belongs to the sentence that it begins in."""
        contents, versions, identifiers = self._contents, [set[Span]()], set[Span]()
        for label, shift in labels:
            case = contents.cases.get(label.id) or contents.case(label)
            taggings = [
                {Span(a + shift, b + shift, t) for a, b, t in own if 0 <= a + shift < width}
                for own in case.taggings
            ]
            versions = [earlier | own for earlier in versions for own in taggings]
            for start, end, type_ in self._sightings.within(label):
                if start + shift < width and end + shift > 0:
                    identifiers.add(Span(max(start + shift, 0), min(end + shift, width), type_))
        return Reading(versions, identifiers, all(own.source == "import" for own, _ in labels))

    def _blank_runs(self, places: range) -> Iterator[int]:
        def is_blank(place: int) -> bool:
            own = self.readings[place]
            return bool(own and own.is_from_file and not own.identifiers)

        read = [place for place in places if self.readings[place]]
        for blank, group in groupby(read, is_blank):
            run = list(group)
            chance = prod(_chance_of_none(self.guesses[place]) for place in run)
            if blank and chance < (_AT_THE_END if run[-1] == read[-1] else _ELSEWHERE):
                yield from run


def _chance_of_none(guess: Prediction) -> float:
    return 1 - _TRUST * max(guess.confidences, default=0)
