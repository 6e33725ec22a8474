"""What a sentence is worth for the layers: their doubt about it, against the cost of reading it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pal.learning.layers.describer import Describer, LayerTrainer
from pal.learning.layers.examples import Example
from pal.learning.passages import Passages
from pal.learning.selection.cost_aware import Pricing
from pal.text.corpus import Array

# Describing takes longer than tagging, so in a big pool the layers are asked only about the
# sentences with most doubt in their chunks, and about a random sample of the others.
_MOST_DOUBTFUL, _SAMPLED = 2_000, 8_000
_WEIGHT = 2.0  # of an expected error in a layer, beside one in a token's state
# Marked text is skimmed, so the work lies in taking up a sentence and in judging each mention.
_DECISION = 32  # what each of those costs, in skimmed tokens


class Layers(NamedTuple):
    """What a round needs in order to weigh the layers too."""

    trainer: LayerTrainer
    examples: Sequence[Example]
    passages: Callable[[Array], Passages]  # of these positions in the pool


def layer_worths(
    describer: Describer,
    passages: Callable[[Array], Passages],
    certainty: Array,
    rng: np.random.Generator,
) -> Array:
    """Return each candidate's worth, given its chunks' `certainty`. Only some are looked at."""
    ranking, worths = np.argsort(certainty, kind="stable"), np.zeros(len(certainty))
    sample = rng.permutation(ranking[_MOST_DOUBTFUL:])[:_SAMPLED]
    asked = passages(numbers := np.sort(np.append(ranking[:_MOST_DOUBTFUL], sample)))
    factors = Pricing(asked.corpus, describer.model.common_words).factors(asked.corpus)
    worths[numbers] = _WEIGHT * describer.doubts(asked) * factors
    return worths


def by_worth(examples: Sequence[Example], doubts: Array, rng: np.random.Generator) -> list[int]:
    """Return the order in which to check labelled sentences for layers. Copies come last.

    Without doubts, as when a layer has no label yet, chance decides.
    """
    sentences = [example.sentence.tokens for example in examples]
    decisions = np.array([len(example.annotation.mentions) + 1 for example in examples])
    worths = doubts / (np.array(list(map(len, sentences))) + _DECISION * decisions)
    shuffled = rng.permutation(len(sentences))
    ranking = shuffled[np.argsort(-worths[shuffled], kind="stable")].tolist()
    firsts = {sentences[number]: number for number in reversed(ranking)}
    return sorted(ranking, key=lambda number: firsts[sentences[number]] != number)
