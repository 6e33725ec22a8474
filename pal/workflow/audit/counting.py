"""From an audit's answers to the evidence about the corpus."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from pal.annotation.facts import MENTION
from pal.annotation.layers import NESTED
from pal.evaluation.bounds import Errors, Evidence, Sampled, chances_of
from pal.evaluation.claims import (
    Claims,
    Measure,
    count,
    counts_in,
    is_layer,
    layer_claims,
    mention_claims,
)
from pal.evaluation.targets import Unread
from pal.learning.suspects import Prediction
from pal.project.events import Ref
from pal.project.predictions import Late, Predictions
from pal.project.tally import tally
from pal.text.corpus import Array
from pal.workflow.audit.answers import Answers, SampleReading
from pal.workflow.audit.codes import ListedCodes
from pal.workflow.audit.late import as_labelled, late_sentences
from pal.workflow.audit.pairs import (
    Compare,
    Measures,
    Pair,
    Scope,
    errors_of,
    of_claims,
    total_errors,
)
from pal.workflow.audit.reviews import Reviews
from pal.workflow.audit.state import Audit, clusters_of
from pal.workflow.output.unchecked import likeness


class Findings:
    """A sentence that ought to have been read and was not counts as the worst that it could be.

    All that is predicted in it is then wrong, and it misses as much as any read sentence has.
    """

    def __init__(self, audit: Audit) -> None:
        assert audit.predictions is not None
        self.audit, self.predictions, self._view = audit, audit.predictions, audit.contents.view
        layers = self.predictions.layers
        self.schema = self.predictions.schema
        self.answers = answers = Answers(audit, self.schema)
        groups = late_sentences(audit.contents, self.schema)
        # By layer, the labelled sentences whose guesses in it are not among the audited ones
        self.unaudited = Counter[str]()
        for key, alike in groups.items():
            if layers and (more := alike.copies - layers.late.copies_of(key)) > 0:
                self.unaudited.update(dict.fromkeys(alike.layers, more))
        readings = filter(None, (*answers.readings, *answers.reviews))
        self.unchecked = {layer for reading in readings for layer in reading.unchecked}
        self._scope = scope = Scope(
            self.schema, self._has_all_depths(), ListedCodes(audit.contents)
        )
        self.at_any_depth = scope.at_any_depth
        self._pairs = [
            reading and self._pair(guess, reading)
            for guess, reading in zip(answers.guesses, answers.readings, strict=True)
        ]
        chances = chances_of(self.predictions.weights.astype(float), audit.draw.time)
        clusters = clusters_of(audit.offers)
        self.unread = Sampled(self.predictions.copies, audit.unread, chances, audit.rows, clusters)
        self.reviews = Reviews(audit, answers, layers.late, groups, scope) if layers else None

    def _has_all_depths(self) -> bool:
        """Whether the sample was checked for nested mentions, and so can count missed ones."""
        is_outdated = self.audit.layer_lapse and self._view.schema.nested
        if is_outdated or NESTED in self.unchecked or self.unaudited[NESTED]:
            return False
        is_deep = all(reading.has_all_depths for reading in filter(None, self.answers.readings))
        return is_deep or NESTED not in self._view.usage.layers

    def _pair(self, guess: Prediction, reading: SampleReading) -> Pair:
        written = guess.whole
        suspects = Ref("", guess.sentence.tokens).as_marks(guess.suspects)
        return self._scope.pair(written, written.chunks + suspects, reading)

    def evidence(self, measures: Measures, compare: Compare = of_claims) -> Evidence:
        """Gather evidence on one layer. A redaction has no guesses in labelled sentences."""
        guessed = self._guessed(measures) if compare is of_claims else set()
        evidence = self._of_unread(measures, compare, guessed)
        evidence = evidence.plus(self._of_labelled(measures, compare, guessed))
        if self.reviews and (part := self.reviews.with_guesses_in(guessed)):
            return evidence.plus(self.reviews.evidence(part, measures, self._most(measures)))
        return evidence

    def to_plan(self, measures: Measures) -> tuple[Unread, Unread]:
        """Return the sentences of the sample, in the order of the evidence, and those left."""
        parts: list[tuple[Predictions | Late, Sampled]] = [(self.predictions, self.unread)]
        if self.reviews and (part := self.reviews.with_guesses_in(self._guessed(measures))):
            parts.append((self.reviews.stored, part))
        sample = [(s.doubts[p.rows], s.lengths[p.rows], p.copies[p.rows]) for s, p in parts]
        left = [(s.doubts[p.left > 0], s.lengths[p.left > 0], p.left[p.left > 0]) for s, p in parts]
        return _joined(sample), _joined(left)

    def _guessed(self, measures: Measures) -> set[str]:
        """Return the predicted layers that bear on these measures."""
        layers = {NESTED, *(m.layer for m in measures)} if self.at_any_depth else set()
        return layers.intersection(self.schema.layers)

    # Labelled sentences, and their repeats

    @cached_property
    def _marked(self) -> Counter[Measure]:
        """The mentions that people have marked and agree on, as often as they are written."""
        view, counts = self._view, Counter[Measure]()
        for type_, number in tally(view, view.gold).mentions.items() if self.at_any_depth else ():
            counts[Measure(MENTION, type_)] = number
        for label, annotation, times, is_repeat in as_labelled(self.audit.contents):
            if is_repeat or label.id in view.disputes or not self.at_any_depth:
                for measure, _ in mention_claims(annotation, self.at_any_depth).elements():
                    counts[measure] += times
        return counts

    @cached_property
    def _described(self) -> tuple[Counter[Measure], Counter[Measure]]:
        """The counts of people's claims in the other layers, and the most that any sentence has."""
        counts, most = Counter[Measure](), Counter[Measure]()
        for _, annotation, times, _ in as_labelled(self.audit.contents):
            here = Counter(m for m, _ in layer_claims(annotation, self.schema).elements())
            for measure, number in here.items():
                counts[measure] += times * number
                most[measure] = max(most[measure], number)
        return counts, most

    @cached_property
    def _densest(self) -> list[Counter[str]]:
        kinds = {tuple(sorted(row.label.marked_types)) for row in self._view.rows.values()}
        return [Counter(map(self._view.listed.spelt, types)) for types in kinds]

    def _most(self, measures: Measures) -> int:
        if is_layer(measures):
            return max(1, sum(self._described[1][measure] for measure in measures))
        return max([1, *(sum(counts[str(m.value)] for m in measures) for counts in self._densest)])

    @cached_property
    def _disputes(self) -> list[tuple[int, Claims, Pair]]:
        """Each dispute, with what all agree on. A redaction masks what any version of it has."""
        disputes = []
        for id_, case in self._view.disputes.items():
            reading, written = self.answers.of_label(case.judgement), case.shared
            if layers := self.predictions.layers:
                row = layers.late.row(likeness(case.judgement.tokens, written, self.schema))
                written = layers.late.guesses.put_into(written, row)
            pair = self._scope.pair(written, reading.identifiers, reading)
            disputes.append((self._view.times(id_), self._scope.claims(case.shared), pair))
        return disputes

    def _of_labelled(self, measures: Measures, compare: Compare, guessed: set[str]) -> Evidence:
        counts = self._described[0] if is_layer(measures) else self._marked
        chunks, errors = sum(counts[measure] for measure in measures), np.zeros(2)
        for times, shared, pair in self._disputes:
            written = count(pair.written, measures)
            chunks += times * (written - count(shared, measures))
            if pair.unchecked & guessed:
                errors += times * np.array([max(self._most(measures), written), written])
            else:
                errors += times * np.array(compare(pair, measures))
        return Evidence.of_read(chunks, Errors(*errors.tolist()))

    # Unread sentences

    @cached_property
    def _read_since(self) -> list[tuple[int, Pair]]:
        """The predictions that later reading has replaced, each with its copies."""
        audit, stored, pairs = self.audit, self.predictions, []
        for row in np.flatnonzero(self.unread.undrawn & (audit.unread == 0)).tolist():
            copy = audit.contents.repeats.copy(int(stored.fingerprints[row]))
            if copy and len(copy.label.tokens) == stored.lengths[row]:
                pair = self._pair(
                    stored.at(row, copy.label.tokens), self.answers.of_label(copy.label)
                )
                pairs.append((int(stored.copies[row]), pair))
        return pairs

    def _worst(self, measures: Measures) -> Array:
        """Return (rows, 2): the most that each prediction can miss, and how many it has."""
        stored, most = self.predictions, self._most(measures)
        if stored.layers and self._guessed(measures):
            predicted = counts_in(stored.layers.guesses, len(stored), measures, self.schema)
            return np.stack([np.maximum(most, predicted), predicted], axis=1)
        is_wanted = np.isin(stored.types, [str(m.value) for m in measures])[stored.chunks[:, 3]]
        predicted = np.bincount(stored.chunks[is_wanted, 0], minlength=len(stored))
        return np.stack([np.clip(most, predicted, stored.lengths), predicted], axis=1)

    def _of_unread(self, measures: Measures, compare: Compare, guessed: set[str]) -> Evidence:
        unread, worst = self.unread, self._worst(measures)
        errors = errors_of(self._pairs, worst[unread.rows], measures, compare)
        since = ((n, pair) for n, pair in self._read_since if not pair.unchecked & guessed)
        corrected = total_errors(since, measures, compare)
        evidence = unread.evidence(errors, worst, corrected, is_layer(measures))
        blank = unread.rows[sorted(self.answers.blank)]  # which are exported with no chunk at all
        missed = (unread.copies - unread.left)[blank] @ worst[blank, 0]
        return evidence.plus(Evidence.of_read(0, Errors(float(missed))))


def _joined(parts: Iterable[tuple[Array, Array, Array]]) -> Unread:
    doubts, lengths, copies = map(np.concatenate, zip(*parts, strict=True))
    return Unread(doubts.astype(float), lengths, copies)
