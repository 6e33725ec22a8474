"""A trained finder of inner mentions: it scores every run of tokens in a chunk, for each type."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from scipy.special import expit

from pal.learning.features.design import Features
from pal.learning.layers.mentions import Mentions
from pal.learning.layers.nested.candidates import LONGEST, ROLES, Candidates, placement_width
from pal.learning.layers.nested.examples import located, mentions_at
from pal.learning.models.model import CELLS_IN_BLOCK, Model
from pal.text.corpus import Array, Corpus, ranges, runs_of, starts_of

# A suggestion raises F1 if its chance is above half of F1, which is about 0.6 where it matters.
WORTH_SUGGESTING = 0.3


class Suggested(NamedTuple):
    """The mentions that are likely enough to be shown."""

    mentions: Mentions  # in the order of their starts
    chances: Array  # that each is a mention, with just that start, end and type
    doubts: Array  # for each sentence of the corpus, the wrong and missed inner mentions to expect


class Scored(NamedTuple):
    """The candidates of a block of chunks. Their regions are the chunks' numbers."""

    runs: Candidates
    odds: Array  # (runs, types), as logarithms; minus infinity for what cannot be suggested
    looks: Array  # the part of the odds that comes from the tokens, whatever the chunk


class Scaling(Struct, frozen=True):
    """A chance is ceiling * expit(slope * log odds + offset).

    Annotators often leave an inner mention unmarked, so even the clearest is far from certain.
    """

    ceiling: float
    slope: float
    offset: float

    def __call__(self, odds: Array) -> Array:
        chances: Array = self.ceiling * expit(self.slope * odds + self.offset)
        return chances


class NestedModel(Struct, frozen=True, eq=False):
    """A model of inner mentions, which reads the features of the chain it was trained with.

    With no types, it has seen no inner mention, and has neither suggestions nor doubts. A saved
    model holds these fields by name, so do not rename them.
    """

    types: tuple[str, ...]
    token_weights: Array  # (the chain model's features, ROLES * types)
    placement_weights: Array  # (columns of `Candidates.placements`, types)
    shares_phrases: bool  # whether it has seen a phrase with several types
    in_given: Scaling
    blend: Array  # weighs the evidence that `revise` gathers
    in_predicted: Scaling  # of the blend, for a mention that `revise` puts inside another

    def fits(self, outer: Model) -> bool:
        """Return whether the weights have the shapes that go with this chain model."""
        count = len(self.types)
        shapes = (sum(outer.features.widths), ROLES * count), (placement_width(count), count)
        return (self.token_weights.shape, self.placement_weights.shape) == shapes

    def find(self, outer: Model, chunks: Mentions) -> Suggested:
        """Return the mentions inside these chunks, which count as right and must not overlap."""
        chunks = chunks.pick(chunks.ends - chunks.starts > (0 if self.shares_phrases else 1))
        doubts = np.zeros(len(chunks.corpus))
        rows, kept = [np.zeros((3, 0), np.int64)], [np.zeros(0)]
        for runs, odds, _ in self.score(outer.features, chunks):
            chances = self.in_given(odds)
            likely, kinds = np.nonzero(chances > WORTH_SUGGESTING)
            starts, ends = runs.starts[likely], runs.ends[likely]
            chosen = self.suggest(starts, ends, chances[likely, kinds])
            cells = likely[chosen], kinds[chosen]
            kept.append(chances[cells])
            chances[cells] = 1 - kept[-1]
            np.add.at(doubts, chunks.sentences[runs.regions], chances.sum(axis=1))
            rows.append(np.stack([starts, ends, kinds])[:, chosen])
        starts, ends, kinds = np.hstack(rows)
        mentions = mentions_at(chunks.corpus, starts, ends, kinds, self.types)
        return Suggested(mentions, np.concatenate(kept), doubts)

    def suggest(self, starts: Array, ends: Array, chances: Array) -> Array:
        """Return the numbers of the likely runs, less those that clash with a likelier one.

        The runs must be in the order of their starts.
        """
        chosen = np.flatnonzero(chances > WORTH_SUGGESTING)
        starts, ends, chances = starts[chosen], ends[chosen], chances[chosen]
        after = np.arange(1, len(chosen) + 1)
        counts = np.searchsorted(starts, ends) - after  # later ones that start within each
        first, second = np.repeat(after - 1, counts), ranges(after, counts)
        clashes = (starts[first] < starts[second]) & (ends[first] < ends[second])
        if not self.shares_phrases:
            clashes |= (starts[first] == starts[second]) & (ends[first] == ends[second])
        return np.delete(chosen, np.where(chances[first] < chances[second], first, second)[clashes])

    def score(self, features: Features, chunks: Mentions) -> Iterator[Scored]:
        """Yield every run in the chunks, block by block. Only their sentences are read."""
        if not (self.types and len(chunks)):
            return
        starts, ends, kinds = located(chunks, self.types)
        numbers = np.argsort(starts, kind="stable")
        scorer = _TokenScorer(features, self.token_weights, chunks, numbers)
        for block in scorer.blocks(len(self.types)):
            in_block = numbers[block]
            bounds = starts_of(ends[in_block] - starts[in_block])
            runs = Candidates.within(bounds[:-1], bounds[1:])
            looks = runs.pooling(bounds[-1]) @ scorer.scores(block).reshape(-1, len(self.types))
            placed = runs.placements(bounds[:-1], bounds[1:], kinds[in_block], len(self.types))
            odds = looks + placed @ self.placement_weights
            whole = np.flatnonzero(runs.fill(bounds[:-1], bounds[1:]))
            is_taken = kinds[in_block][runs.regions[whole], None] == np.arange(len(self.types))
            odds[whole] = np.where(is_taken | (not self.shares_phrases), -np.inf, odds[whole])
            shifts = (starts[in_block] - bounds[:-1])[runs.regions]
            runs = Candidates(in_block[runs.regions], runs.starts + shifts, runs.ends + shifts)
            yield Scored(runs, odds, looks)


class _TokenScorer:
    """A scorer of chunks' tokens as in their sentences, which describes only the words nearby."""

    def __init__(
        self, features: Features, weights: Array, chunks: Mentions, numbers: Array
    ) -> None:
        self._corpus = corpus = chunks.corpus
        self._sentences, self._starts = chunks.sentences[numbers], chunks.starts[numbers]
        self._lengths = chunks.ends[numbers] - self._starts
        self._of_words = replace(features, of_tokens=())
        parts = features.split(weights)[len(features.of_words) :]
        self._of_tokens = list(zip(features.of_tokens, parts, strict=True))
        self._word_weights = weights[: sum(self._of_words.widths)]
        self._before = np.minimum(self._starts, max(-features.offsets[0], 0))
        after = np.minimum(
            corpus.lengths[self._sentences] - chunks.ends[numbers], features.offsets[-1]
        )
        sizes = self._before + self._lengths + after
        firsts = corpus.starts[self._sentences] + self._starts - self._before
        windows = Corpus(corpus.words, corpus.ids[ranges(firsts, sizes)], starts_of(sizes))
        self._windows = windows.take(np.arange(len(windows)))
        self._word_scores = self._of_words.word_scores(self._windows.words, self._word_weights)

    def blocks(self, types: int) -> list[slice]:
        """Return stretches of the chunks, each of which takes a bounded amount of memory."""
        cells = self._lengths * np.minimum(self._lengths, LONGEST) * (types + LONGEST // 2)
        is_first = np.diff(self._sentences, prepend=-1) > 0
        width = sum(feature.width for feature, _ in self._of_tokens)
        cells += is_first * self._corpus.lengths[self._sentences] * (width // 32)
        return [slice(*run) for run in runs_of(starts_of(cells), CELLS_IN_BLOCK)]

    def scores(self, block: slice) -> Array:
        """Return the scores of these chunks' tokens: (tokens, ROLES * types)."""
        windows, lengths = self._windows.section(block.start, block.stop), self._lengths[block]
        scores = self._of_words.token_scores(windows, self._word_scores, self._word_weights)
        scores = scores[ranges(windows.starts[:-1] + self._before[block], lengths)]
        if self._of_tokens:
            distinct, numbers = np.unique(self._sentences[block], return_inverse=True)
            sentences = self._corpus.pick(distinct)
            tokens = ranges(sentences.starts[numbers] + self._starts[block], lengths)
            for feature, weights in self._of_tokens:
                scores += (feature.describe(sentences) @ weights)[tokens]
        return scores
