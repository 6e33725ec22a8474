"""Samples of a partly read corpus, and the totals that `pal count` would make of them."""

from itertools import combinations, pairwise

import numpy as np
from counts_corpora import PartlyRead
from scipy.sparse import csr_array
from scipy.special import ndtri

from pal.evaluation.bounds import chances_of, draw, weights_of
from pal.evaluation.counts.clumps import mention_clumps
from pal.evaluation.counts.correction import Sample, correct, hazards_of
from pal.evaluation.counts.totals import RISK, Totals
from pal.evaluation.counts.variation import Variation
from pal.text.corpus import Array
from pal.workflow.counts.census import table_of

Random = np.random.Generator
MOST_GROUPS = 10  # of one size


class Replays:
    """Groups are runs of documents, of several sizes at once: the corpus in so many `parts`."""

    def __init__(self, corpus: PartlyRead, parts: list[int]) -> None:
        self.corpus, rows, documents = corpus, corpus.rows, corpus.documents
        count = documents.max() + 1
        members = [
            (size, np.arange(count) * min(n, count) // count == group)
            for size, n in enumerate(parts)
            for group in np.arange(min(n, MOST_GROUPS)) * min(n, count) // min(n, MOST_GROUPS)
        ]
        self.sizes = np.array([size for size, _ in members])  # each group's place in `parts`
        self.grouping = csr_array(np.array([is_in for _, is_in in members], float))
        self.joining = table_of(documents, np.arange(len(rows)), (count, len(rows)))
        self.copies = table_of(documents, rows, (count, len(corpus.doubts)))
        self.row_truth = np.zeros_like(corpus.predicted)
        self.row_truth[rows[rows >= 0]] = corpus.truth[rows >= 0]
        self.in_read = self.joining @ (corpus.truth * (rows < 0)[:, None])
        self.words, self.truth = self.joining @ corpus.words, self.joining @ corpus.truth
        self.guessed = self.in_read + self.copies @ corpus.predicted
        self.hazards = hazards_of(corpus.doubts, corpus.lengths)
        self.by_group = csr_array((self.grouping @ self.copies).T)
        self.weights = weights_of(corpus.doubts, self.copies.sum(axis=0))
        self.having = (self.copies > 0).sum(axis=0).astype(float)  # the documents with each row
        self.is_open = 1.0 * (self.copies.sum(axis=1) > 0)
        self.in_sentence = self.clumps(corpus.by_type[rows >= 0])
        self.in_document = self.clumps(self.joining @ corpus.by_type)

    def clumps(self, by_type: Array) -> Array:
        """The columns are types or, if there is one type, its values."""
        clumps = mention_clumps(csr_array(by_type), [*range(by_type.shape[1])])
        return np.resize(clumps, self.truth.shape[1])

    def pairs(self) -> list[tuple[int, int]]:
        """Return the groups to compare: all of three, or else some neighbours of one size."""
        by_size = (np.flatnonzero(self.sizes == size).tolist() for size in np.unique(self.sizes))
        return [
            pair
            for groups in by_size
            for pair in (combinations(groups, 2) if len(groups) <= 3 else [*pairwise(groups)][::2])
        ]

    def of_sentences(self, rng: Random, size: int) -> Totals:
        rows, time = draw(self.weights, rng.random(len(self.weights)), size)
        return self._mentions(self.weights, time, rows, np.arange(len(rows)), self.in_sentence)

    def of_documents(self, rng: Random, size: int) -> Totals:
        drawn, time = draw(self.is_open, rng.random(len(self.is_open)), size)
        members = self.copies[drawn].tocoo()
        rows, firsts = np.unique(members.col, return_index=True)
        return self._mentions(self.having, time, rows, members.row[firsts], self.in_document)

    def _mentions(
        self, weights: Array, time: float | None, rows: Array, clusters: Array, clumps: Array
    ) -> Totals:
        sample = Sample(weights, chances_of(weights, time), self.hazards, rows, clusters)
        errors = self.row_truth[rows] - self.corpus.predicted[rows]
        drawn = self.by_group[rows].T
        counted = self.grouping @ self.guessed + drawn @ errors
        marked = self.grouping @ self.in_read + drawn @ self.row_truth[rows]
        correction = correct(sample, self.by_group, csr_array(errors.astype(float)), clumps)
        sizes, none = self.grouping @ self.words, 0 * counted
        is_sampled = (self.by_group.T @ sample.undrawn > 0)[:, None]
        return Totals(counted, marked, none + np.inf, (none, none), sizes, correction, is_sampled)

    def of_shares(self, rng: Random, size: int) -> Totals:
        weights = self.is_open
        drawn, time = draw(weights, rng.random(len(weights)), size)
        sample = Sample(weights, chances_of(weights, time), weights, drawn, np.arange(len(drawn)))
        guessed, sure, true = (1.0 * (n > 0) for n in (self.guessed, self.in_read, self.truth))
        errors, ones = csr_array((true - guessed)[drawn]), np.ones(true.shape[1])
        correction = correct(sample, csr_array(self.grouping.T), errors, ones)
        guessed[drawn] = sure[drawn] = true[drawn]
        sizes, least = self.grouping.sum(axis=1), self.grouping @ sure
        most, slack = sizes[:, None] + 0 * least, (0 * least, 0 * least)
        return Totals(self.grouping @ guessed, least, most, slack, sizes, correction)

    def of_study(self, rng: Random, size: int, is_share: bool, sample: int = 0) -> Totals:
        """Take so many documents of each group, with replacement, and read them.

        With a `sample`, only so many of their unread sentences are read.
        """
        count = len(self.sizes)
        drawn = np.concatenate([rng.choice(row, size) for row in self.grouping.tolil().rows])
        groups, (counts, sizes) = np.arange(count).repeat(size), self.units(is_share)
        counts, by_type = counts[drawn], self.truth[drawn, :-1]
        if by_type.shape[1] != self.corpus.by_type.shape[1]:
            by_type = self.truth[drawn, -1:]
        grouping = table_of(groups, np.arange(len(drawn)), (count, len(drawn)))
        least, most, correction = grouping @ counts, grouping @ counts, None
        if sample:
            members = self.copies[drawn].tocoo()  # each has rows of its own
            shape = len(drawn), members.nnz
            copies = table_of(members.row, np.arange(members.nnz), shape, members.data)
            weights = weights_of(self.corpus.doubts[members.col], members.data)
            rows, time = draw(weights, rng.random(len(weights)), sample)
            facts = chances_of(weights, time), self.hazards[members.col], rows, np.arange(len(rows))
            errors = (self.row_truth - self.corpus.predicted)[members.col[rows]].astype(float)
            by_group = csr_array((grouping @ copies).T)
            correction = correct(
                Sample(weights, *facts), by_group, csr_array(errors), self.in_sentence
            )
            counts = self.guessed[drawn] + copies[:, rows] @ errors
            by_type = (self.joining @ self.corpus.by_type)[drawn]
            least, most = grouping @ self.in_read[drawn], most + np.inf
        clumps = None if is_share else self.clumps(by_type)
        variation = Variation.of(
            np.arange(len(drawn)), groups, sizes[drawn], csr_array(counts), count, clumps
        )
        facts = grouping @ counts, least, most, (0 * least, 0 * least), grouping @ sizes[drawn]
        return Totals(*facts, correction, variation=variation)

    def units(self, is_share: bool) -> tuple[Array, Array]:
        """Return what each document truly counts for, and its size."""
        if is_share:
            return 1.0 * (self.truth > 0), np.ones(len(self.words))
        return self.truth, self.words

    def true_rates(self, is_share: bool) -> Array:
        counts, sizes = self.units(is_share)
        return self.grouping @ counts / (self.grouping @ sizes)[:, None]

    def random_width(self, size: int) -> Array:
        """Return each cell's width if the reading and a sample of this size were one random sample.

        It is the textbook interval of a rate, at the true variance and with the correction for a
        finite corpus.
        """
        corpus, widths = self.corpus, []
        share = min((np.count_nonzero(corpus.rows < 0) + size) / len(corpus.rows), 1)
        for members, rates in zip(self.grouping.toarray(), self.true_rates(False), strict=True):
            is_in = members[corpus.documents] > 0
            deviations = corpus.truth[is_in] - np.outer(corpus.words[is_in], rates)
            error = np.sqrt((1 / share - 1) * (deviations**2).sum(axis=0))
            widths.append(-2 * ndtri(RISK / 2) * error / corpus.words[is_in].sum())
        return np.array(widths)
