"""Learning the attributes of given mentions, such as negation, from the words around them."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from pal.annotation.schema import Attribute
from pal.learning.layers.classifier import Classifier, Examples, Labels, train_classifier
from pal.learning.layers.context import Bag, Context, fact, fading
from pal.learning.layers.mentions import Mentions
from pal.learning.layers.shared import Shared
from pal.text.corpus import Array

THRESHOLD = 0.4  # F1 is best at about half of the F1 that can be reached
_MOST_FOR_RARITY = 4


class AttributeModel(Struct, frozen=True, eq=False):
    """Values are numbered: 0 is absent, and k is the kth value, or 1 a flag that is set."""

    attribute: Attribute
    classifier: Classifier
    counts: Array  # how many mentions of each value it was trained on

    def chances(self, mentions: Mentions, shared: Shared) -> Array:
        """Return (mentions, 1 + values) chances. A type that cannot have it surely has none."""
        return attribute_chances([self], mentions, shared)[0]

    def decide(self, chances: Array, is_suggested: Array | bool = False) -> Array:
        """Choose each mention's value. One need not be likelier than none, since that serves F1.

        One that has never been labelled is given only where it `is_suggested`.
        """
        of_values = (chances * ((self.counts > 0) | is_suggested))[:, 1:]
        is_likely = of_values.max(axis=1) > THRESHOLD * (of_values.max(axis=1) + chances[:, 0])
        return np.where(is_likely, 1 + of_values.argmax(axis=1), 0)

    def doubts(self, chances: Array) -> Array:
        """Return each mention's expected errors, where one about a rare value counts for more.

        Nothing shows where a value that was never seen may be, so all mentions share its doubt.
        """
        counts, of_values = self.counts[1:], chances[:, 1:]
        rarities = np.clip(np.sqrt(self.counts.max() / (counts + 1)), 1, _MOST_FOR_RARITY)
        of_unseen = (of_values > 0) / (self.counts.sum() + len(self.counts))
        errors = np.where(counts > 0, np.minimum(of_values, 1 - of_values), of_unseen)
        doubts: Array = errors @ rarities
        return doubts


def attribute_chances(
    models: Sequence[AttributeModel], mentions: Mentions, shared: Shared
) -> list[Array]:
    """Return each model's `chances`. The features are computed once for all."""
    applies = [mentions.is_of(model.attribute.types) for model in models]
    chances = [np.eye(1, len(m.counts), dtype=np.float32).repeat(len(mentions), 0) for m in models]
    is_wanted = mentions.is_of(type_ for model in models for type_ in model.attribute.types)
    for context in Context.blocks(mentions, np.unique(mentions.sentences[is_wanted]), shared):
        bags = _describe(context)
        for model, can_have, of_model in zip(models, applies, chances, strict=True):
            allowed = can_have[context.numbers, None] | (np.arange(len(model.counts)) == 0)
            of_model[context.numbers] = model.classifier.chances(bags, allowed)
    return chances


def train_attributes(
    attributes: Sequence[Attribute],
    mentions: Mentions,
    values: Sequence[Array],
    groups: Array,
    shared: Shared,
    seed: int,
) -> list[AttributeModel]:
    """Train a model for each attribute, on features that are computed once.

    For each attribute, `values` has each mention's value, or -1 if it is unchecked. `groups` has
    each sentence's group.
    """
    known = [
        np.where(mentions.is_of(attribute.types), of_attribute, -1).astype(int)
        for attribute, of_attribute in zip(attributes, values, strict=True)
    ]
    is_checked = (np.reshape(known, (len(known), len(mentions))) >= 0).any(axis=0)
    context = Context.of(mentions, np.unique(mentions.sentences[is_checked]), shared)
    examples = Examples.of(_describe(context)) if is_checked.any() else None
    of_examples = groups[mentions.sentences[context.numbers]]
    return [
        _train(attribute, examples, of_attribute[context.numbers], of_examples, seed)
        for attribute, of_attribute in zip(attributes, known, strict=True)
    ]


def _train(
    attribute: Attribute, examples: Examples | None, values: Array, groups: Array, seed: int
) -> AttributeModel:
    outcomes = 1 + max(len(attribute.values), 1)
    counts = np.bincount(values[values >= 0], minlength=outcomes)
    if examples is None:
        return AttributeModel(attribute, Classifier.untrained(outcomes), counts)
    fitting = (values[:, None] == np.arange(outcomes)) | (values[:, None] < 0)
    boosts = 1 / (counts[values] + 1)  # so that a rare value teaches as much as a common one
    boosts *= counts.sum() / (boosts[values >= 0].sum() or 1)
    labels = Labels(np.ones_like(fitting), fitting, np.ones(len(values)), boosts, groups)
    classifier = train_classifier(examples, labels, np.eye(outcomes), seed)
    return AttributeModel(attribute, classifier, counts)


def _describe(context: Context) -> list[Bag]:
    """Build the bags, on which a saved model depends. Their scales fit held-out training text."""
    starts, ends = context.starts, context.ends
    before, after = (starts, context.openings), (ends, context.closings)
    sentence = context.openings, context.closings
    bags = [
        fact(5, np.zeros(len(starts))),
        fact(1, context.types),
        fact(1, np.searchsorted([1, 2, 4, 8, 16], context.stems.count(*after))),
        context.tokens.bag(starts, ends, fading(2.5, 0.5, 4)),
        context.outline.bag(*before, fading(3, 0.5, 4)),
        context.stems.bag(*before, fading(4.5, 0.95, 40)).capped(4.5),
        context.stems.bag(*before, fading(2, 0.95, 40), 0.5),
        context.stems.bag(*after, fading(3, 0.9, 20), 0.5),
        context.tokens.bag(*sentence, fading(2.7, 1, 60), 0.5),
    ]
    if (words := context.word_vectors) and (phrases := context.phrase_vectors):
        bags += [
            phrases.bag(starts, ends, fading(0.8, 1, 8), 1),
            words.bag(*sentence, fading(0.9, 1, 60), 0.5),
        ]
    if vectors := context.token_vectors:
        bags += [
            vectors.bag(starts, ends, fading(0.2, 0.5, 4), 0.5),
            vectors.bag(*before, fading(0.9, 0.5, 4)),
            vectors.bag(*before, fading(0.85, 0.95, 40), 0.5),
            vectors.bag(*after, fading(0.18, 0.8, 12)),
            vectors.bag(*sentence, fading(1.45, 1, 60), 1),
        ]
    return bags
