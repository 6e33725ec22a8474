"""What a model says of unread text: its tagging, its doubt, and what it may have missed."""

from typing import NamedTuple

import numpy as np

from pal.annotation.records import Annotation
from pal.learning.chain import Lattice
from pal.learning.models.model import Model
from pal.text.corpus import Corpus
from pal.text.sentences import Sentence, Span

# A token is a suspect if it has more than this chance of being in a chunk. Chosen on held-out
# training documents of MEDDOCAN.
SMALL_CHANCE = 0.007


class Prediction(NamedTuple):
    sentence: Sentence
    confidences: list[float]
    suspects: tuple[Span, ...] = ()  # runs of tokens; those of different types may overlap
    doubt: float = 0.0  # how many of its tokens the model expects to have tagged wrongly
    annotation: Annotation | None = None  # with every layer that is learnt, if any is
    layer_doubt: float = 0.0  # the errors to expect in those

    @property
    def whole(self) -> Annotation:
        """All that is predicted, which is only the chunks if no layer is learnt."""
        return self.annotation or Annotation.of_sentence(self.sentence)


def predict(model: Model, corpus: Corpus) -> list[Prediction]:
    def read(block: Corpus, lattice: Lattice) -> list[Prediction]:
        path = lattice.best_path
        wrong = np.maximum(1 - lattice.marginals[np.arange(len(path)), path], 0)
        facts = _suspects(model, block, lattice), lattice.packing.total(wrong).tolist()
        return [
            Prediction(*tagged, suspects, doubt)
            for tagged, suspects, doubt in zip(
                model.read_confidences(block, lattice), *facts, strict=True
            )
        ]

    return [tokens for block in model.scan(corpus, read) for tokens in block]


def _suspects(model: Model, block: Corpus, lattice: Lattice) -> list[tuple[Span, ...]]:
    """Find the stretches that may be chunks.

    Each counts for its likeliest type, and for each other that has a small chance alone.
    """
    types = model.states.types
    chances = lattice.marginals[:, 1:].reshape(len(block.ids), len(types), -1).sum(axis=2)
    is_suspect = chances > SMALL_CHANCE
    is_suspect[np.arange(len(chances)), chances.argmax(axis=1)] = chances.sum(axis=1) > SMALL_CHANCE
    goes_on = is_suspect & np.roll(is_suspect, 1, axis=0)
    goes_on[block.starts[:-1]] = False
    numbers, starts = np.nonzero((is_suspect & ~goes_on).T)
    ends = np.nonzero((is_suspect & ~np.roll(goes_on, -1, axis=0)).T)[1] + 1
    sums = np.vstack([np.zeros(len(types)), np.cumsum(chances, axis=0)])
    order = np.argsort(
        sums[starts, numbers] - sums[ends, numbers], kind="stable"
    )  # likeliest first
    sentences = np.searchsorted(block.starts, starts, "right") - 1
    first = block.starts[sentences]
    suspects: list[list[Span]] = [[] for _ in range(len(block))]
    rows = np.stack([sentences, starts - first, ends - first, numbers], axis=1)[order]
    for sentence, start, end, number in rows.tolist():
        suspects[sentence].append(Span(start, end, types[number]))
    return list(map(tuple, suspects))
