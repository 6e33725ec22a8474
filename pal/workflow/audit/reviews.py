"""What the sample's labelled sentences show of the guesses in a late layer."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

import numpy as np

from pal.annotation.records import Annotation
from pal.evaluation.bounds import Evidence, Sampled, chances_of
from pal.evaluation.claims import Claims, count, is_layer
from pal.project.predictions import Late
from pal.workflow.audit.answers import Answers, SampleReading, blank_runs
from pal.workflow.audit.late import Alike
from pal.workflow.audit.pairs import Measures, Pair, Scope, errors_of, of_claims, total_errors
from pal.workflow.audit.state import Audit, clusters_of
from pal.workflow.batches.reviews import as_shown
from pal.workflow.output.unchecked import likeness


class Reviews:
    def __init__(
        self, audit: Audit, answers: Answers, late: Late, groups: dict[int, Alike], scope: Scope
    ) -> None:
        """Pair each review with its guesses. `groups` are the sentences that get guesses now."""
        self._audit, self._answers, self.stored, self._scope = audit, answers, late, scope
        self._exported = {row: a for key, a in groups.items() if (row := late.row(key)) >= 0}
        left = np.zeros(len(late.copies), int)
        left[list(self._exported)] = [alike.copies for alike in self._exported.values()]
        chances = chances_of(late.weights.astype(float), audit.draw.time)
        self.sampled = Sampled(
            late.copies, left, chances, audit.late_rows, clusters_of(audit.reviews)
        )
        self._before = [o.shown or Annotation.of_sentence(o.sentence) for o in audit.reviews]
        self._pairs = [
            reading and self._pair(offer.row, before, reading)
            for offer, before, reading in zip(
                audit.reviews, self._before, answers.reviews, strict=True
            )
        ]

    def _pair(self, row: int, before: Annotation, reading: SampleReading) -> Pair:
        """Pair both sides as a batch shows them, so that what it cannot show is no error."""
        before, *versions = (as_shown(said) or said for said in (before, *reading.versions))
        written = self.stored.guesses.put_into(before, row)
        return self._scope.pair(written, (), reading._replace(versions=versions))

    @cached_property
    def blank(self) -> int:
        """The sentences that came back in a run with no change, and are taken for unread."""
        is_blank = [
            bool(pair and not pair.unchecked and pair.versions == [self._scope.claims(before)])
            for pair, before in zip(self._pairs, self._before, strict=True)
        ]
        surest = list(map(self.stored.guesses.surest, self.sampled.rows.tolist()))
        blank, first = 0, 0
        for batch in (batch for batch in self._audit.batches if batch.purpose == "review"):
            places = range(first, first := first + len(batch.offers))
            blank += len(list(blank_runs(places, is_blank, surest)))
        return blank

    @cached_property
    def _reviewed_since(self) -> dict[int, Pair]:
        """The guesses that a later review has replaced, by row."""
        pairs, rows, sampled = {}, self._audit.contents.view.rows, self.sampled
        for old in self._audit.revised_since():
            row = self.stored.row(likeness(old.tokens, old.annotation, self._scope.schema))
            if row >= 0 and sampled.undrawn[row] and not sampled.left[row] and old.id in rows:
                reading = self._answers.of_label(rows[old.id].label)
                pairs[row] = self._pair(row, old.annotation, reading)
        return pairs

    @cached_property
    def _claims(self) -> list[tuple[int, Claims, Claims]]:
        """Each row that is still exported, as labelled and with its guesses."""
        claims, put_into = self._scope.claims, self.stored.guesses.put_into
        return [
            (row, claims(alike.annotation), claims(put_into(alike.annotation, row)))
            for row, alike in self._exported.items()
        ]

    def with_guesses_in(self, layers: Collection[str]) -> Sampled | None:
        """Return the sentences that got guesses in any of these layers, if there are any."""
        columns, whole = np.isin(self._scope.schema.layers, list(layers)), self.sampled
        if not (is_asked := self.stored.is_open[:, columns].any(axis=1)).any():
            return None
        return replace(whole, copies=whole.copies * is_asked, left=whole.left * is_asked)

    def evidence(self, part: Sampled, measures: Measures, most: int) -> Evidence:
        """Return the evidence on what guesses add to labels. A sentence may miss `most`."""
        given, written = np.zeros((2, len(part.copies)), int)
        for row, labelled, completed in self._claims:
            given[row], written[row] = count(labelled, measures), count(completed, measures)
        worst = np.stack([np.maximum(most, written), written], axis=1)
        errors = errors_of(self._pairs, worst[part.rows], measures, of_claims)
        since = ((int(part.copies[row]), pair) for row, pair in self._reviewed_since.items())
        corrected = total_errors(since, measures, of_claims)
        evidence = part.evidence(errors, worst, corrected, is_layer(measures))
        return evidence.plus(Evidence.of_read(-int(part.left @ given)))
