"""A sentence as it is exported beside how it was read, and the errors that this shows."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from pal.annotation.records import Annotation
from pal.annotation.schema import Schema
from pal.evaluation.bounds import Errors
from pal.evaluation.claims import Claims, Measure, count, errors_in, layer_claims, mention_claims
from pal.text.corpus import Array
from pal.text.sentences import Span
from pal.workflow.audit.answers import SampleReading
from pal.workflow.audit.codes import ListedCodes

Measures = Collection[Measure]


class Pair(NamedTuple):
    """A sentence as exported and as read, both counted in its `offsets`."""

    written: Claims
    masks: tuple[Span, ...]
    versions: list[Claims]
    identifiers: set[Span]
    unchecked: set[str]  # the predicted layers in which it was not read


class Scope(NamedTuple):
    """What an audit counts."""

    schema: Schema  # the layers that were predicted
    at_any_depth: bool
    codes: ListedCodes | None = None  # without these, codes are compared as they are written

    def claims(self, annotation: Annotation) -> Claims:
        if self.codes and self.schema.vocabularies:
            annotation = self.codes.annotation(annotation)
        return mention_claims(annotation, self.at_any_depth) + layer_claims(annotation, self.schema)

    def pair(self, written: Annotation, masks: Iterable[Span], reading: SampleReading) -> Pair:
        versions = list(map(self.claims, reading.versions))
        return Pair(
            self.claims(written), (*masks,), versions, reading.identifiers, reading.unchecked
        )


Compare = Callable[[Pair, Measures], Errors]


def of_claims(pair: Pair, measures: Measures) -> Errors:
    return errors_in(pair.written, pair.versions, measures)


def of_masks(pair: Pair, measures: Measures) -> Errors:
    """Count as missed what is not wholly masked, and as spurious the written less the masked."""
    types = {measure.value for measure in measures}
    covered = {
        place for start, end, type_ in pair.masks if type_ in types for place in range(start, end)
    }
    wanted = [range(a, b) for a, b, type_ in pair.identifiers if type_ in types]
    masked = sum(map(covered.issuperset, wanted))
    return Errors(len(wanted) - masked, count(pair.written, measures) - masked)


def errors_of(
    pairs: Sequence[Pair | None], worst: Array, measures: Measures, compare: Compare
) -> Array:
    """Return each pair's errors, or its worst if it was not read."""
    errors = worst.astype(float)
    for place, pair in enumerate(pairs):
        if pair:
            errors[place] = compare(pair, measures)
    return errors


def total_errors(pairs: Iterable[tuple[int, Pair]], measures: Measures, compare: Compare) -> Errors:
    """Return the sum of the pairs' errors, each times its copies."""
    each = (copies * np.array(compare(pair, measures)) for copies, pair in pairs)
    return Errors(*sum(each, np.zeros(2)).tolist())
