"""Which mentions of a sentence are asked about together. Their number grows linearly."""

from collections.abc import Sequence

import numpy as np

from pal.annotation.schema import RelationType
from pal.learning.layers.mentions import Mentions
from pal.text.corpus import Array, ranges

# A mention is paired with so many on each side of it. Those that can have no relation do not count.
PARTNERS = 30


def permitted(types: Sequence[RelationType], mentions: Mentions) -> Array:
    """Return what the schema allows: (kind of the first end, kind of the second, types)."""
    table = np.zeros((len(mentions.types), len(mentions.types), len(types)), bool)
    for number, type_ in enumerate(types):
        is_source, is_target = (
            np.array([name in names for name in mentions.types], bool)
            for names in (type_.sources, type_.targets)
        )
        fits = np.outer(is_source, is_target)
        table[:, :, number] = fits if type_.is_directed else fits | fits.T
    return table


def _in_text_order(types: Sequence[RelationType], mentions: Mentions) -> Array:
    """Sort the mentions that can have a relation, each outer one before those inside it."""
    names = [name for type_ in types for name in (*type_.sources, *type_.targets)]
    name_ranks = np.argsort(np.argsort(mentions.types))[mentions.kinds]
    order = np.lexsort((name_ranks, -mentions.ends, mentions.starts, mentions.sentences))
    numbers: Array = order[mentions.is_of(names)[order]]
    return numbers


def candidates(types: Sequence[RelationType], mentions: Mentions) -> tuple[Array, Array]:
    """Return the earlier and the later mention of each pair that may be related either way."""
    order = _in_text_order(types, mentions)
    sentences, nexts = mentions.sentences[order], np.arange(len(order)) + 1
    counts = np.minimum(np.searchsorted(sentences, sentences, "right") - nexts, PARTNERS)
    lefts, rights = order.repeat(counts), order[ranges(nexts, counts)]
    fits = permitted(types, mentions).sum(axis=2) > 0
    is_candidate = (fits | fits.T)[mentions.kinds[lefts], mentions.kinds[rights]]
    return lefts[is_candidate], rights[is_candidate]


def out_of_reach(types: Sequence[RelationType], mentions: Mentions, links: Array) -> Array:
    """Whether each link is one that is neither learnt nor predicted.

    Its ends are in two sentences, too far apart, the same mention, or of types that do not fit.
    """
    firsts, seconds, numbers = np.asarray(links, np.int64).reshape(-1, 3).T
    order, ranks = _in_text_order(types, mentions), np.zeros(len(mentions), np.int64)
    ranks[order] = np.arange(len(order))
    is_within: Array = (
        permitted(types, mentions)[mentions.kinds[firsts], mentions.kinds[seconds], numbers]
        & (mentions.sentences[firsts] == mentions.sentences[seconds])
        & (abs(ranks[firsts] - ranks[seconds]) <= PARTNERS)
        & (firsts != seconds)
    )
    return ~is_within
