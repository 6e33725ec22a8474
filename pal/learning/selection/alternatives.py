"""Questions with two taggings to choose between, at a difficulty that follows the annotator.

If "neither" is frequent, only sentences where the model is surer of its two best taggings are
asked. Among those that are sure enough, the most informative comes first.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

import numpy as np

from pal.annotation.records import Annotation
from pal.learning.chain import Lattice
from pal.learning.models.model import Model
from pal.learning.selection import cost_aware
from pal.text.corpus import Array, Corpus, first_of_each
from pal.text.sentences import Sentence

HIGHEST_LEVEL = 6.0
_BAND = 0.125  # of levels
_QUESTIONS_IN_BAND = 40
_GAIN = 0.15  # how far one answer moves the level


@dataclass(frozen=True)
class Question:
    position: int  # in the pool
    best: Sentence
    second: Sentence
    level: float  # -log10 of the model's probability that neither is right
    closeness: float = 0.0  # the chance of the second, over that of the best
    annotations: tuple[Annotation, Annotation] | None = None  # the two, if layers are learnt

    @property
    def agreed(self) -> Sentence:
        return self.best.with_spans(set(self.best.spans) & set(self.second.spans))

    @property
    def disputed(self) -> list[int]:
        """The tokens of the chunks that only one of the taggings has."""
        spans = set(self.best.spans) ^ set(self.second.spans)
        return sorted({token for span in spans for token in range(span.start, span.end)})

    @cached_property
    def words(self) -> set[str]:
        return {self.best.tokens[token].lower() for token in self.disputed}


def adapt(level: float, neither: bool, target: float) -> float:
    """Return the next level. Its steps cancel just when the share of "neither" is the target."""
    return min(max(level + _GAIN * (neither - target), 0.0), HIGHEST_LEVEL)


@dataclass
class Questions:
    """A bounded stock, most informative first, so that picking one takes no time."""

    ranked: Sequence[Question] = ()
    asked_words: set[str] = field(default_factory=set)

    def pick(self, level: float, is_free: Callable[[Question], bool]) -> Question | None:
        """Take the best free question at the level, preferring words not asked since training."""
        easy = [question for question in self.ranked if question.level >= level]
        fresh = (question for question in easy if self.asked_words.isdisjoint(question.words))
        easiest_first = sorted(self.ranked, key=lambda question: -question.level)
        question = next(filter(is_free, chain(fresh, easy, easiest_first)), None)
        if question:
            self.asked_words |= question.words
        return question


def prepare_questions(
    model: Model, pool: Corpus, positions: Array, first: Sequence[int] = ()
) -> Questions:
    """Ask about `first`, and then the most informative sentences in each band of levels."""
    if not len(positions):
        return Questions()
    candidates = pool.take(positions)
    certainty = cost_aware.certainty(model, candidates)

    def assess(block: Corpus, lattice: Lattice) -> Array:
        top = np.logaddexp(lattice.best_score, lattice.second_score) - lattice.log_partition
        neither = np.maximum(-np.expm1(top), 10**-HIGHEST_LEVEL)
        closeness = np.exp(lattice.second_score - lattice.best_score)
        return np.round([certainty(block, lattice), -np.log10(neither), closeness], 9)

    certainties, levels, closeness = model.measure(candidates, assess)
    distinct = first_of_each(candidates.fingerprints)
    order = distinct[np.argsort(certainties[distinct], kind="stable")]
    bands, kept = levels[order] // _BAND, np.zeros(len(order), bool)
    for band in np.unique(bands):
        kept[np.flatnonzero(bands == band)[:_QUESTIONS_IN_BAND]] = True
    worths = [
        sum(worth.values())
        for worth in cost_aware.word_worths(model, candidates, order[kept].tolist())
    ]
    chosen = order[kept][np.argsort(-np.round(worths, 9), kind="stable")]
    wanted = np.searchsorted(positions, first)
    chosen = np.append(wanted, chosen[~np.isin(chosen, wanted)])
    pairs = model.two_best(candidates.take(chosen))
    figures = np.column_stack([levels, closeness])[chosen].tolist()
    rows = zip(positions[chosen].tolist(), pairs, figures, strict=True)
    return Questions([Question(position, *pair, *more) for position, pair, more in rows])
