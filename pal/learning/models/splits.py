"""The one set of folds, which serves scores, calibration, trust in suggestions and mistakes."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pal.learning.options import Options
from pal.text.sentences import Sentence

_ENOUGH_CHUNKS = 800  # held out, to fit a few figures such as a calibration


class Split(NamedTuple):
    number: int
    rest: list[Sentence]  # what its model is trained on, which has no copy of the fold's sentences
    positions: list[int]  # of the fold's sentences


def fold_numbers(labelled: Sequence[Sentence], options: Options) -> list[int]:
    """Return each sentence's fold, counting from 0. No fold is empty.

    A group stays together, and so do the copies of a sentence that has no group. If there is
    only one group, it is cut into a stretch for each fold.
    """
    count = options.nr_of_cross_validation_splits
    units: list[Hashable] = [sentence.group or sentence.tokens for sentence in labelled]
    grouped = [n for n, sentence in enumerate(labelled) if sentence.group]
    if len({units[n] for n in grouped}) == 1:
        for place, n in enumerate(grouped):
            units[n] = place * count // len(grouped)
    distinct = list(dict.fromkeys(units))
    shuffled = np.random.default_rng(options.random_seed).permutation(len(distinct))
    # Groups are dealt out first, so that lone sentences cannot leave them all in one fold.
    is_alone = np.array([isinstance(unit, tuple) for unit in distinct], bool)
    order = np.lexsort((shuffled, is_alone))
    fold_of = {distinct[n]: turn % count for turn, n in enumerate(order.tolist())}
    return [fold_of[unit] for unit in units]


def splits_of(labelled: Sequence[Sentence], options: Options) -> Iterator[Split]:
    numbers = fold_numbers(labelled, options)
    for fold in range(len(set(numbers))):
        positions = [n for n, assigned in enumerate(numbers) if assigned == fold]
        texts = {labelled[n].tokens for n in positions}
        yield Split(fold, [s for s in labelled if s.tokens not in texts], positions)


def first_enough(
    splits: Iterable[Split], labelled: Sequence[Sentence], sentences: float = np.inf
) -> Iterator[Split]:
    """Yield folds whose models see a chunk, until enough chunks or `sentences` are held out."""
    chunks = 0
    for split in splits:
        if split.positions and any(sentence.spans for sentence in split.rest):
            yield split
            chunks += sum(len(labelled[n].spans) for n in split.positions)
            if chunks >= _ENOUGH_CHUNKS or (sentences := sentences - len(split.positions)) <= 0:
                return
