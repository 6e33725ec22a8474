"""What the annotators have made of an audit's sample."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from math import prod
from typing import NamedTuple

from pal.annotation.layers import NESTED
from pal.annotation.moving import shifted
from pal.annotation.records import Annotation
from pal.annotation.schema import Schema
from pal.project import ids
from pal.project.events import Judgement, Ref
from pal.text.sentences import Span
from pal.workflow.audit.state import Audit
from pal.workflow.output.unchecked import open_layers

# A file that comes back cannot say how far it was read. A run of sentences with no mark is taken
# for unread if the model, trusted only so far, gives it less than these chances.
_TRUST = 0.8
_AT_THE_END = 1e-3
_ELSEWHERE = 1e-5


class SampleReading(NamedTuple):
    """What was marked in a sentence, counted in its `offsets`."""

    versions: list[Annotation]  # several if it is in dispute
    identifiers: set[Span]  # all that a redaction would mask there
    is_from_file: bool
    has_all_depths: bool  # it was checked for nested mentions
    unchecked: set[str]  # the predicted layers that it was not checked for


class Answers:
    def __init__(self, audit: Audit, schema: Schema) -> None:
        """Collect the sample's guesses and readings. `schema` has the predicted layers."""
        assert audit.predictions is not None
        self._schema = schema
        self._view, repeats = audit.contents.view, audit.contents.repeats
        pairs = list(zip(audit.rows.tolist(), audit.offers, strict=True))
        self.guesses = [audit.predictions.at(row, offer.tokens) for row, offer in pairs]
        self.readings: list[SampleReading | None] = []  # None for a sentence that was not read
        for row, offer in pairs:
            copy = repeats.copy(int(audit.predictions.fingerprints[row]))
            self.readings.append(self._of_offer(offer) or (copy and self.of_label(copy.label)))
        self.reviews = list(map(self._of_offer, audit.reviews))
        self.blank: set[int] = set()  # the places of those that came back unread
        is_blank = [bool(r and r.is_from_file and not r.identifiers) for r in self.readings]
        surest, first = [max(guess.confidences, default=0) for guess in self.guesses], 0
        clusters = audit.clusters.tolist()
        for batch in (batch for batch in audit.batches if batch.purpose == "audit"):
            places = range(first, first := first + len(batch.offers))
            answered = [n for n in places if self.readings[n]]
            self.blank.update(blank_runs(answered, is_blank, surest, clusters))
        for place in self.blank:
            self.readings[place] = None

    def of_label(self, label: Judgement) -> SampleReading:
        return self._reading([(label, 0)], label.offsets()[-1])

    def _of_offer(self, ref: Ref) -> SampleReading | None:
        """Return how a sampled sentence was read, even if it has since been joined or split."""
        rows, register, width = self._view.rows, self._view.register, ref.offsets()[-1]
        if ref.id in rows:
            return self._reading([(rows[ref.id].label, 0)], width)
        near = (
            list(map(register.id_of, register.overlapping(ref.id)))
            if register.library.has(ref.id)
            else []
        )
        if not near or not all(id_ in rows for id_ in near):
            return None
        base = ids.stretch(ref.id)[0]
        return self._reading([(rows[id_].label, ids.stretch(id_)[0] - base) for id_ in near], width)

    def _reading(self, labels: Sequence[tuple[Judgement, int]], width: int) -> SampleReading:
        """Join labels, each at its offset. A mention belongs to the sentence that it begins in."""
        view, versions, identifiers, has_all_depths = self._view, [Annotation()], set[Span](), True
        unchecked = set[str]()
        for label, shift in labels:
            case = view.disputes.get(label.id)
            said = (
                [vote.annotation for vote in case.alternatives]
                if case
                else [view.annotation(label)]
            )
            has_all_depths &= all(NESTED in annotation.layers for annotation in said)
            unchecked.update(*(open_layers(annotation, self._schema) for annotation in said))
            here = [
                ([m for m in shifted(a, shift).mentions if 0 <= m.extent[0] < width], a.relations)
                for a in said
            ]
            versions = [
                Annotation((*earlier.mentions, *mentions), (*earlier.relations, *relations))
                for earlier in versions
                for mentions, relations in here
            ]
            for start, end, type_ in view.marked_in(label):
                if start + shift < width and end + shift > 0:
                    identifiers.add(Span(max(start + shift, 0), min(end + shift, width), type_))
        is_from_file = all(label.source == "import" for label, _ in labels)
        return SampleReading(versions, identifiers, is_from_file, has_all_depths, unchecked)


def blank_runs(
    places: Sequence[int],
    is_blank: Sequence[bool],
    surest: Sequence[float],
    clusters: Sequence[int] = (),
) -> Iterator[int]:
    """Yield those of a file's sentences that look unread. `surest` has the model's confidences.

    A model may repeat one mistake all through a document. So within a file, a document that was
    drawn whole, and is one of the `clusters`, counts as its surest sentence.
    """
    for blank, group in groupby(places, is_blank.__getitem__):
        run = list(group)
        is_last = run[-1] == places[-1]
        alike = groupby(run, clusters.__getitem__ if clusters and not is_last else None)
        chance = prod(1 - _TRUST * max(surest[place] for place in same) for _, same in alike)
        if blank and chance < (_AT_THE_END if is_last else _ELSEWHERE):
            yield from run
