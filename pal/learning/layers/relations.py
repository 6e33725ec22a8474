"""Learning the relations between given mentions of one sentence.

A pair is classified once, in the order of the text. It has a slot for each type from its earlier
mention to its later one, and then a slot for each type the other way; an undirected type uses only
the first. An outcome is a set of filled slots: none, any one, or several that people gave one pair.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from pal.annotation.schema import RelationType
from pal.learning.layers.classifier import Classifier, Examples, Labels, train_classifier
from pal.learning.layers.context import Context
from pal.learning.layers.mentions import Mentions
from pal.learning.layers.pair_features import describe_pairs
from pal.learning.layers.pairs import candidates, out_of_reach, permitted
from pal.learning.layers.shared import Shared
from pal.text.corpus import Array

THRESHOLD = 0.35  # F1 is best at about half of the F1 that can be reached
_UNRELATED_IN_SENTENCE = 60  # of more unrelated pairs than this, training takes a sample


class Pairs(NamedTuple):
    """Ordered pairs of mentions, by sentence. An undirected type has the earlier mention first."""

    first: Array
    second: Array
    chances: Array  # (pairs, types); 0 where the schema does not allow the type
    decided: Array  # the same shape: whether the relation is predicted

    @property
    def links(self) -> Array:
        """The predicted relations, as rows of first mention, second mention and type."""
        rows, types = np.nonzero(self.decided)
        return np.column_stack([self.first[rows], self.second[rows], types])

    @property
    def confidences(self) -> Array:
        """The chance of each of the `links`."""
        confidences: Array = self.chances[self.decided]
        return confidences


class RelationModel(Struct, frozen=True, eq=False):
    types: tuple[RelationType, ...]
    outcomes: Array  # (outcomes, slots)
    classifier: Classifier
    counts: Array  # how many relations of each type it was trained on

    def chances(self, mentions: Mentions, shared: Shared) -> Pairs:
        numbers, rows = np.zeros(0, np.int64), np.zeros((0, len(self.types)), np.float32)
        blocks = [Pairs(numbers, numbers, rows, rows.astype(bool))]
        sentences = _sentences_with_pairs(self.types, mentions)
        blocks += map(self._predict, Context.blocks(mentions, sentences, shared))
        return Pairs(*map(np.concatenate, zip(*blocks, strict=True)))

    def doubts(self, pairs: Pairs, mentions: Mentions) -> Array:
        """Return each sentence's expected errors. A miss counts for more, as in the decision."""
        misses, false_alarms = pairs.chances * (1 - THRESHOLD), (1 - pairs.chances) * THRESHOLD
        errors = 2 * np.minimum(misses, false_alarms).sum(axis=1)
        return np.bincount(mentions.sentences[pairs.first], errors, len(mentions.corpus))

    def _predict(self, context: Context) -> Pairs:
        lefts, rights = candidates(self.types, context.mentions)
        is_open = _open_slots(self.types, context.mentions, lefts, rights)
        bags = describe_pairs(context, lefts, rights, _crowds(context, lefts))
        of_outcomes = self.classifier.chances(bags, _lack(self.outcomes, ~is_open))
        of_slots = np.minimum(of_outcomes @ self.outcomes.astype(np.float32), 1)
        decided = (of_slots > THRESHOLD) & np.tile(self.counts > 0, 2)
        shape = (2 * len(lefts), len(self.types))  # each pair forwards, then backwards
        is_kept = is_open.reshape(shape).any(axis=1)
        ends = context.numbers[np.column_stack([lefts, rights])]
        columns = ends.ravel(), ends[:, ::-1].ravel(), of_slots.reshape(shape)
        return Pairs(*(column[is_kept] for column in (*columns, decided.reshape(shape))))


def train_relations(
    types: Sequence[RelationType],
    mentions: Mentions,
    links: Array,
    checked: Array,
    groups: Array,
    shared: Shared,
    seed: int,
) -> RelationModel:
    """Train on `links`, rows of first mention, second mention and type. `groups` is by sentence.

    `checked` is (mentions, types). A pair without a link is evidence against a type only if both of
    its ends are checked for it. A link counts in any case, unless it is `out_of_reach`.
    """
    links = np.asarray(links, np.int64).reshape(-1, 3)
    links = links[~out_of_reach(types, mentions, links)]
    has_evidence = checked.sum(axis=1) > 0
    has_evidence[links[:, 0]] = True
    sentences = np.intersect1d(
        _sentences_with_pairs(types, mentions), mentions.sentences[has_evidence]
    )
    context = Context.of(mentions, sentences, shared)
    pairs = np.array(candidates(types, context.mentions))
    is_filled = _filled_slots(types, links, *context.numbers[pairs])
    crowds = _crowds(context, pairs[0])
    rows, weights = _sample(crowds, is_filled, seed)
    pairs, is_filled = pairs[:, rows], is_filled[rows]
    lefts, rights = context.numbers[pairs]
    is_open = _open_slots(types, mentions, lefts, rights)
    is_empty = np.tile(checked[lefts] & checked[rights], 2) & ~is_filled
    slots = 2 * len(types)
    several = np.unique(is_filled[is_filled.sum(axis=1) > 1], axis=0)
    outcomes = np.vstack([np.eye(1 + slots, slots, -1, bool), several])
    classifier = Classifier.untrained(len(outcomes))
    if len(lefts):
        allowed = _lack(outcomes, ~is_open)
        fitting = allowed & _lack(outcomes, is_empty) & _lack(~outcomes, is_filled)
        of_pairs = groups[mentions.sentences[lefts]]
        labels = Labels(allowed, fitting, weights, np.ones(len(lefts)), of_pairs)
        examples = Examples.of(describe_pairs(context, pairs[0], pairs[1], crowds[rows]))
        classifier = train_classifier(examples, labels, _traits(outcomes), seed)
    counts = np.bincount(links[:, 2], minlength=len(types))
    return RelationModel(tuple(types), outcomes, classifier, counts)


def _crowds(context: Context, lefts: Array) -> Array:
    """Return how many pairs the sentence of each pair has."""
    sentences = context.mentions.sentences[lefts]
    return np.bincount(sentences)[sentences]


def _sample(crowds: Array, is_filled: Array, seed: int) -> tuple[Array, Array]:
    """Return the pairs to train on, and their weights, which make up for those left out.

    A pair of a crowded sentence weighs less, since the pairs of a list repeat each other.
    """
    multiples = np.where(is_filled.any(axis=1), 1, np.maximum(crowds / _UNRELATED_IN_SENTENCE, 1))
    rows = np.flatnonzero(np.random.default_rng(seed).random(len(crowds)) * multiples < 1)
    return rows, (3 * multiples * crowds**-0.8)[rows]


def _sentences_with_pairs(types: Sequence[RelationType], mentions: Mentions) -> Array:
    """Find the sentences that have both ends of some type. No others need to be encoded."""
    has_pair = np.zeros(len(mentions.corpus), bool)
    for type_ in types:
        sources, targets, ends = (
            np.bincount(mentions.sentences[mentions.is_of(names)], minlength=len(has_pair))
            for names in (type_.sources, type_.targets, type_.sources + type_.targets)
        )
        has_pair |= (sources > 0) & (targets > 0) & (ends > 1)
    return np.flatnonzero(has_pair)


def _open_slots(
    types: Sequence[RelationType], mentions: Mentions, lefts: Array, rights: Array
) -> Array:
    """Return which slots the schema allows: (pairs, slots)."""
    table, kinds = permitted(types, mentions), mentions.kinds
    is_directed = np.array([type_.is_directed for type_ in types], bool)
    backwards = table[kinds[rights], kinds[lefts]] & is_directed
    return np.hstack([table[kinds[lefts], kinds[rights]], backwards])


def _filled_slots(
    types: Sequence[RelationType], links: Array, lefts: Array, rights: Array
) -> Array:
    """Return which slots have a link: (pairs, slots)."""
    is_filled = np.zeros((len(lefts), 2, len(types)), bool)
    for number, type_ in enumerate(types):
        firsts, seconds, _ = links[links[:, 2] == number].T
        given = firsts << 32 | seconds
        is_filled[:, 0, number] = np.isin(lefts << 32 | rights, given)
        is_filled[:, int(type_.is_directed), number] |= np.isin(rights << 32 | lefts, given)
    return is_filled.reshape(len(lefts), 2 * len(types))


def _lack(outcomes: Array, slots: Array) -> Array:
    """Return whether each outcome has none of each pair's `slots`: (pairs, outcomes)."""
    lacks: Array = slots.astype(np.float32) @ outcomes.T.astype(np.float32) == 0
    return lacks


def _traits(outcomes: Array) -> Array:
    """Return what outcomes share: being a relation at all, their types, and their slots."""
    forwards, backwards = np.hsplit(outcomes, 2)
    return np.column_stack([outcomes.any(axis=1), forwards | backwards, outcomes])
