"""From each sentence's mentions to the totals of each group: exact, estimated, or none."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, vstack

from pal.evaluation.bounds import chances_of
from pal.evaluation.counts.clumps import clump_of, mention_clumps
from pal.evaluation.counts.correction import Sample, correct
from pal.evaluation.counts.totals import Totals
from pal.evaluation.counts.variation import Variation
from pal.project.events import Unit
from pal.text.characters import look_up
from pal.text.corpus import Array
from pal.workflow.audit.state import Audit, looks
from pal.workflow.counts.census import Census, table_of
from pal.workflow.counts.question import Question
from pal.workflow.counts.sentences import Audited, Labels


class Counting:
    """The tables that counts are made from, each with a row for each document.

    A sentence that the audit could have drawn and did not counts as predicted, even if it has been
    read since. Later reading picks the doubtful ones, so the sample does not stand for the rest
    alone. Only a cell with nothing left to read goes by the labels.
    """

    def __init__(
        self, census: Census, question: Question, audit: Audit | None, at_any_depth: bool = True
    ) -> None:
        """Sort out what is read and what is guessed. An audit must be finished and current."""
        self.census, self.question, self.audit = census, question, audit
        self.labels = labels = Labels(census, question, at_any_depth)
        self.audited = audited = audit and Audited(census, question, labels, audit)
        self._is_unread = labels.items < 0
        self._is_guessed = np.zeros(len(labels.items), bool)
        if audited:
            sample, rows = audited.sample, audited.rows
            self._is_unread |= np.isin(rows, audited.drawn[~audited.is_answered])
            is_open = np.append(labels.lacks_nested | labels.lacks_layer[:, -1], True)[labels.items]
            is_undrawn = np.append(sample.undrawn, False)[rows]
            is_unreachable = np.append(sample.chances == 0, False)[rows]
            if not audited.came_back_blank:
                self._is_guessed = is_undrawn | is_unreachable & (is_open | self._is_unread)
        self._fewest, self._mean, self._most = labels.tables()

    @property
    def lacks_nested(self) -> bool:
        """Whether the nested mentions of any sentence are neither checked nor audited."""
        return bool(self._items(~self._is_guessed).sum(axis=0) @ self.labels.lacks_nested)

    def _items(self, is_wanted: Array) -> csr_array:
        sentences = np.flatnonzero(is_wanted & ~self._is_unread)
        width = len(self.labels.judgements)
        return self.census.by_document(sentences, self.labels.items[sentences], width)

    def _rows(self, is_wanted: Array) -> csr_array:
        assert self.audited
        sentences, width = np.flatnonzero(is_wanted), len(self.audited.chances)
        return self.census.by_document(sentences, self.audited.rows[sentences], width)

    def _number(self, is_wanted: Array) -> Array:
        census = self.census
        in_texts = np.bincount(census.texts, is_wanted, census.text_count)
        numbers: Array = in_texts[census.document_texts]
        return numbers

    def _in_all_values(self, by_type: Array) -> Array:
        return np.tile(by_type, len(self.question.values))

    def _left(self, is_wanted: Array) -> Array:
        """Return, by type, how many of these sentences are unread or lack a layer."""
        labels = self.labels
        lacking = self._items(is_wanted) @ (labels.lacks_layer | labels.lacks_nested[:, None])
        left: Array = lacking + self._number(is_wanted & self._is_unread)[:, None]
        return left

    @cached_property
    def _read(self) -> csr_array:
        return self._items(~self._is_unread)

    @cached_property
    def marked(self) -> csr_array:
        """The mentions that people have marked and agree on."""
        return self._read @ self._fewest

    @cached_property
    def _pending(self) -> Array:
        """The number of sentences for which the sample stands, by type."""
        return self._left(self._is_guessed)

    @cached_property
    def _unknown(self) -> Array:
        """The number of sentences for which neither labels nor the sample stand, by type."""
        unknown: Array = self._left(~self._is_guessed) + self._read @ self.labels.lacks_type
        return unknown

    @cached_property
    def _counted(self) -> csr_array:
        counted = self._items(~self._is_guessed) @ self._mean
        if self.audited:
            counted += self._rows(self._is_guessed) @ self.audited.predicted
        return counted

    @cached_property
    def _densest(self) -> Array:
        """The most that a sentence is taken to have in each column."""
        most = self._most.max(axis=0).toarray().ravel() if self._most.shape[0] else 0
        densest: Array = np.maximum(most, np.ones(self.question.column_count))
        return densest

    def _slack(self, with_others: bool) -> tuple[csr_array, csr_array]:
        """Return how much less and more there may be in sentences in dispute, or never answered.

        `with_others` adds the undrawn sentences that such a one of the sample stands for.
        """
        read = self._read + self._stood_for() if with_others and self.audited else self._read
        below, above = read @ (self._mean - self._fewest), read @ (self._most - self._mean)
        if audited := self.audited:
            times = (audited.sample.chances == 0).astype(float)
            skipped = audited.drawn[~audited.is_answered]
            times[skipped] = 1 / audited.chances[skipped] if with_others else 1
            rows = csr_array(self._rows(self._is_guessed).multiply(times))
            below += rows @ audited.predicted
            above += csr_array(rows.sum(axis=1)[:, None]) @ csr_array(self._densest[None])
        return below, above

    def _stood_for(self) -> csr_array:
        """Return, by document and item, how many undrawn sentences the sample's stand for."""
        assert self.audited
        sample, items = self.audited.sample, self.labels.items
        places = look_up(self.audited.rows, np.sort(sample.rows))
        sentences = np.flatnonzero(places >= 0)
        others = sample.stands_for[np.argsort(sample.rows)][places[sentences]]
        width = len(self.labels.judgements)
        return self.census.by_document(sentences, items[sentences], width, others)

    @cached_property
    def _grouping(self) -> csr_array:
        groups = self.question.document_groups
        return table_of(groups, np.arange(len(groups)), (len(self.question.groups), len(groups)))

    def by_group(self, table: csr_array) -> Array:
        sums: Array = (self._grouping @ table).toarray()
        return sums

    @cached_property
    def occurs(self) -> Array:
        """Whether anyone has marked, or the model predicted, a mention in each column."""
        occurs: Array = self.by_group(self._counted + self._read @ self._most).sum(axis=0) > 0
        return occurs

    def _clumps(self, unit: Unit) -> Array:
        """Return, by column, how many mentions of its type come together in such a unit.

        A filter is left aside, as a model that misses a value or a code shows none of its clumps.
        """
        labels = self.labels
        audited = self.audited
        is_predicted = self._is_guessed & self._is_unread
        if unit == "sentence" and audited:
            is_late = self._is_guessed & ~is_predicted
            by_type = vstack([audited.by_type, labels.by_type[labels.items[is_late]]])
        else:
            by_type = self._items(~is_predicted) @ labels.by_type
            if audited:
                by_type += self._rows(is_predicted) @ audited.by_type
            units = np.where(self.census.is_document, self.census.units(unit), -1)
            by_type = table_of(units, np.arange(len(units)), (len(units), len(units))) @ by_type
        wanted = [self.question.listed_types[type_] for type_ in self.question.types]
        return self._in_all_values(mention_clumps(csr_array(by_type), wanted))

    def mentions(self) -> Totals:
        census, by_group, audited = self.census, self.by_group, self.audited
        pending = self._in_all_values(self._grouping @ self._pending)
        counted = np.where(pending, by_group(self._counted), by_group(self._read @ self._mean))
        most = by_group(self._read @ self._most)
        correction = None
        if self.audit and audited and pending.any():
            copies = self._grouping @ (self._rows(audited.rows >= 0) + audited.recut_copies())
            clumps = self._clumps(self.audit.draw.unit)
            correction = correct(audited.sample, csr_array(copies.T), audited.errors, clumps)
            tokens = self._grouping @ self._rows(self._is_guessed) @ audited.stored.every("lengths")
            most += (pending > 0) * (counted + tokens[:, None])
        counted[self._in_all_values(self._grouping @ self._unknown) > 0] = np.nan
        words = census.facts.words[census.document_texts]
        groups = self.question.document_groups.copy()
        groups[np.isin(groups, groups[~census.is_document])] = -1  # their clusters are unknown
        clusters, group_count = census.units("group"), len(self.question.groups)
        parts = clusters, groups, words, self._best_guess, group_count
        below, above = map(by_group, self._slack(with_others=True))
        return Totals(
            counted,
            by_group(self.marked),
            most,
            (below, above),
            self._grouping @ words,
            correction,
            pending > 0,
            Variation.of(*parts, self._clumps("group")),
            looks(census.contents.ledger),
        )

    @cached_property
    def _best_guess(self) -> csr_array:
        """The counts from labels wherever there are any, and from predictions for the rest."""
        if not self.audited:
            return self._read @ self._mean
        is_open = np.append(self.labels.lacks_nested | self.labels.lacks_layer[:, -1], True)
        is_guessed = self._is_guessed & (self._is_unread | is_open[self.labels.items])
        guesses = self._rows(is_guessed) @ self.audited.predicted
        return self._items(~is_guessed) @ self._mean + guesses

    def sentences_left(self) -> Iterator[tuple[str, int]]:
        """Yield how many of the wanted documents' sentences are in each state."""
        is_kept, labels = self.question.document_groups >= 0, self.labels
        disputes = self.census.contents.view.disputes
        unaudited = is_kept @ self._items(~self._is_guessed)
        yield "all", int(is_kept @ self._number(np.ones(len(labels.items))))
        yield "unread", int(is_kept @ self._number(self._is_unread))
        is_repeat = labels.items >= len(self.census.labels)
        yield "repeated", int(is_kept @ self._number(is_repeat & ~self._is_guessed))
        yield "estimated", int(is_kept @ self._pending[:, -1])
        yield "disputed", int(is_kept @ self._read @ [j.id in disputes for j in labels.judgements])
        yield "lacking_types", int(is_kept @ self._read @ labels.lacks_type[:, -1])
        yield "lacking_layers", int(unaudited @ labels.lacks_layer[:, -1])
        is_out = self._is_guessed.copy()
        if self.audited:
            is_out &= np.append(self.audited.sample.chances == 0, False)[self.audited.rows]
        yield "unanswered", int(is_kept @ self._number(is_out))

    # Shares

    def shares(self, unit: Unit) -> Totals:
        """Count the documents or groups that have a mention. A group is one in each of its parts,
        as a patient is in each year.
        """
        census, count = self.census, len(self.question.groups)
        kept = np.flatnonzero((self.question.document_groups >= 0) & census.is_document)
        keys = census.units(unit)[kept] * count + self.question.document_groups[kept]
        keys, firsts, parts = np.unique(keys, return_index=True, return_inverse=True)
        joining = table_of(parts, kept, (len(keys), len(census.names)))
        grouping = table_of(keys % count, np.arange(len(keys)), (count, len(keys)))

        def having(mentions: csr_array) -> csr_array:
            return csr_array((joining @ mentions) > 1e-9, dtype=float)

        def number(table: csr_array) -> Array:
            sums: Array = (grouping @ table).toarray()
            return sums

        sure, possible = having(self.marked), having(self._read @ self._most)

        def unsettled(sentences: Array) -> Array:
            """Return how many have such sentences, and no mention that people have marked."""
            has_any, lines = joining @ sentences > 0, sure.tocoo()
            is_settled = has_any[lines.row, lines.col % self.question.width]
            settled = table_of(lines.row, lines.col, sure.shape, is_settled.astype(float))
            return self._in_all_values(grouping @ has_any) - number(settled)

        sample = self._sample_of(unit, kept[firsts], joining)
        is_covered = np.zeros(len(census.names), bool)
        if sample:
            is_covered = joining.T @ sample.chances > 0
        unknown = self._unknown + self._pending * ~is_covered[:, None]
        is_sampled, correction = unsettled(self._pending) > 0, None
        counted, times = having(self._read @ self._mean), np.ones((len(keys), 1))
        best = having(self._best_guess)
        totals = number(counted)
        if sample and self.audited and is_sampled.any():
            rows = self.audited.rows
            as_drawn = self._items(rows < 0) @ self._mean
            as_drawn += (
                self._rows(rows >= 0) + self.audited.recut_copies()
            ) @ self.audited.predicted
            guessed, is_undrawn = having(as_drawn), sample.undrawn[:, None]
            estimated = guessed.multiply(is_undrawn) + best.multiply(~is_undrawn)
            totals = np.where(is_sampled, number(csr_array(estimated)), totals)
            errors, shape = (best - guessed)[sample.rows], (len(census.names), count)
            clump = clump_of(table_of(sample.clusters, keys[sample.rows] % count, shape), None)
            correction = correct(sample, csr_array(grouping.T), errors, clump.repeat(best.shape[1]))
            times[sample.rows, 0] += sample.stands_for
        totals[unsettled(unknown) > 0] = np.nan
        below, above = self._slack(with_others=False)
        lowest = having(self._best_guess - below).maximum(sure)
        highest = having(self._best_guess + above)
        least, sizes = number(sure), grouping.sum(axis=1)
        clusters = census.units("group")[kept[firsts]]
        return Totals(
            totals,
            least,
            np.where(is_sampled, sizes[:, None], number(possible)),
            (
                number(csr_array((best - lowest).multiply(times))),
                number(csr_array((highest - best).multiply(times))),
            ),
            sizes,
            correction,
            is_sampled,
            Variation.of(clusters, keys % count, np.ones(len(keys)), best, count),
            looks(census.contents.ledger),
        )

    def _sample_of(self, unit: Unit, documents: Array, joining: csr_array) -> Sample | None:
        """Return the sample as one of parts, given a document of each, if it took them whole."""
        audit, audited = self.audit, self.audited
        if not (audit and audited) or audit.draw.unit not in (unit, "group"):
            return None
        keys = self.census.unit_keys(audit.draw.unit)[documents]
        units = look_up(keys, audited.stored.units)
        weights = (units >= 0).astype(float)
        hazards = weights * (joining @ self._number(audited.rows >= 0) > 0)
        rows = np.flatnonzero(np.isin(units, audit.units))
        return Sample(weights, chances_of(weights, audit.draw.time), hazards, rows, units[rows])
