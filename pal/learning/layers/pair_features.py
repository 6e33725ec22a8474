"""The features of a pair of mentions in one sentence."""

import numpy as np

from pal.learning.layers.context import Bag, Context, fact, fading, joined
from pal.text.corpus import Array


def describe_pairs(context: Context, lefts: Array, rights: Array, crowds: Array) -> list[Bag]:
    """Build the pairs' bags. `crowds` has how many pairs of each one's sentence may be related.

    The scales were fitted to held-out training text. A saved model depends on these bags.
    """
    starts, ends = context.starts, context.ends
    left, right = (starts[lefts], ends[lefts]), (starts[rights], ends[rights])
    sentence = context.openings[lefts], context.closings[lefts]
    before = left[0], sentence[0]
    gap = np.minimum(left[1], right[0]), right[0]
    gap_backwards = gap[1], gap[0]
    outline, stems, constant = context.outline, context.stems, np.zeros(len(lefts))
    last_stem, words_in_gap = stems.nearest(*gap_backwards), stems.count(*gap)
    bags = [
        fact(3.5, constant),
        fact(0.33 * np.log(crowds), constant),
        fact(0.2 * np.log1p(outline.count(*gap)), constant),
        *_placing(context, lefts, rights),
        fact(0.47, outline.nearest(*gap), outline.nearest(*gap_backwards)),
        fact(0.45, np.minimum(words_in_gap, 3), last_stem * (words_in_gap < 3)),
        context.tokens.bag(*left, fading(0.2, 1, 10), 0.5),
        context.tokens.bag(*right, fading(0.2, 1, 10), 0.5),
        context.skeleton.bag(*gap, fading(0.25, 1, 30)).capped(0.25),
        stems.bag(*gap, fading(0.6, 1, 30), 0.5),
        stems.bag(*sentence, fading(0.58, 1, 60), 0.5),
        outline.bag(*gap, fading(0.4, 0.6, 5)),
        outline.bag(*before, fading(0.3, 0.6, 5)),
        outline.bigrams().bag(*gap, fading(0.46, 1, 30), 0.5),
    ]
    if (words := context.word_vectors) and (phrases := context.phrase_vectors):
        bags += [
            phrases.bag(*left, fading(0.18, 1, 10), 1),
            phrases.bag(*right, fading(0.17, 1, 10), 1),
            words.bag(*gap_backwards, fading(0.2, 0.6, 5)),
            words.bag(*sentence, fading(0.34, 1, 60), 0.5),
        ]
    if vectors := context.token_vectors:
        bags += [
            vectors.bag(*left, fading(0.08, 1, 10), 1),
            vectors.bag(*right, fading(0.06, 1, 10), 1),
            vectors.bag(*gap, fading(0.22, 1, 30), 1),
            vectors.bag(*gap_backwards, fading(0.06, 0.5, 3)),
            vectors.bag(*before, fading(0.05, 0.6, 5)),
            vectors.bag(*sentence, fading(0.44, 1, 60), 1),
        ]
    return bags


def _placing(context: Context, lefts: Array, rights: Array) -> list[Bag]:
    """Describe how the two mentions stand to each other and to the rest in their sentence."""
    mentions, types, phrases = context.mentions, context.types, context.phrases
    ranks = np.argsort(np.lexsort((types, -context.ends, context.starts)))  # in the text's order
    distances = ranks[rights] - ranks[lefts]
    order = np.lexsort((ranks, joined(phrases, mentions.sentences)))
    is_same = phrases[order[1:]] == phrases[order[:-1]]
    earlier, later = order[:-1][is_same], order[1:][is_same]
    to_next, to_previous = np.full((2, len(phrases)), len(phrases))  # with the same words
    to_next[earlier] = to_previous[later] = abs(ranks[later] - ranks[earlier])
    overlaps = context.starts[rights] < context.ends[lefts]
    return [
        fact(0.2, types[lefts], types[rights]),
        fact(1, overlaps, overlaps & (context.ends[rights] == context.ends[lefts])),
        fact(2.5, phrases[lefts] == phrases[rights]),
        fact(1, to_next[lefts] < distances, to_previous[rights] < distances),
        fact(0.15, _magnitude(distances)),
        fact(0.27, _magnitude(np.diff(mentions.firsts)[mentions.sentences[lefts]])),
    ]


def _magnitude(counts: Array) -> Array:
    magnitudes: Array = np.searchsorted([1, 2, 4, 6, 10, 16, 25], counts)
    return magnitudes
