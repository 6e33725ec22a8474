"""The strategy that aims at the most F1 for each annotated token.

A sentence's worth is the model's doubt about its words, divided by what it costs to read. Doubt
counts for more where it concerns a rare type or a word found all over the pool, and for nothing
once the batch has that word.
"""

import heapq
import re
from collections.abc import Callable, Collection, Iterator
from itertools import pairwise, repeat

import numpy as np

from pal.learning.chain import Lattice
from pal.learning.models.model import Model
from pal.text.corpus import Array, Corpus

OVERHEAD = 8  # what it costs to take in a new sentence, in tokens
_CANDIDATES = 2_000  # that are weighed against each other at a time
_NEAR_DUPLICATE = 0.7  # the share of their distinct words that two sentences have in common
_PASSAGE = 15  # sentences
_WIDESPREAD = 30  # passages; a word in more than so many is worth no more
_OF_USUAL_WORD = 4.0  # the factor that a word's spread gives its worth
_DIGITS = re.compile(r"\d+")


class Pricing:
    """What a unit of doubt in a sentence is worth for each token that it costs.

    A model is in great doubt about tables, rows of numbers and stray words, and learns little from
    them. They are told from prose by having few words, and none of the commonest.
    """

    def __init__(self, pool: Corpus, common_words: Collection[str]) -> None:
        words = pool.words
        common = set(common_words)
        self._is_word = np.array(list(map(_is_word, words)), np.int16)
        self._is_common = np.fromiter(
            map(common.__contains__, map(str.lower, words)), bool, len(words)
        )

    def factors(self, block: Corpus) -> Array:
        words = np.add.reduceat(self._is_word[block.ids], block.starts[:-1])
        prose = np.minimum(words / block.lengths / 0.6, 1) ** 4 * np.minimum(words / 4, 1) ** 2
        prose[~np.logical_or.reduceat(self._is_common[block.ids], block.starts[:-1])] *= 0.1
        factors: Array = (prose + 1e-3) / (block.lengths + OVERHEAD)
        return factors


def _is_word(token: str) -> bool:
    return token[0].isalpha() and not _DIGITS.search(token)


def _doubts(model: Model, lattice: Lattice) -> Array:
    """Return the chance that each token's likeliest state is wrong, weighted by its likely type."""
    counts = np.array([model.chunks.get(type_, 0) for type_ in model.states.types]) + 5.0
    rarity = np.append(np.sqrt(counts.max() / counts), 0)[model.states.type_of]
    chances = lattice.marginals.T
    weights = rarity @ chances / np.maximum(chances[1:].sum(axis=0), 1e-300)
    doubts: Array = np.maximum(1 - chances.max(axis=0), 0) * weights
    return doubts


def certainty(model: Model, pool: Corpus) -> Callable[[Corpus, Lattice], Array]:
    pricing = Pricing(pool, model.common_words)
    return lambda block, lattice: (
        -lattice.packing.total(_doubts(model, lattice)) * pricing.factors(block)
    )


def arrange(
    model: Model, pool: Corpus, ranking: Array, besides: Array | None = None
) -> Iterator[int]:
    """Yield the sentence that adds most to those before it, and near-duplicates last.

    `besides` is what each sentence of the pool is worth for other things than its words.
    """
    settled: set[str] = set()  # the doubtful words that the batch has
    taken: list[set[str]] = []
    waiting = []
    for start in range(0, len(ranking), _CANDIDATES):
        positions = ranking[start : start + _CANDIDATES].tolist()
        worths = word_worths(model, pool, positions)
        if besides is not None:
            for position, of_words in zip(positions, worths, strict=True):
                of_words[f" {position}"] = _OF_USUAL_WORD * float(besides[position])

        def entry(number: int, worths: list[dict[str, float]] = worths) -> tuple[float, int]:
            return -round(
                sum(v for key, v in worths[number].items() if key not in settled), 9
            ), number

        heapq.heapify(heap := list(map(entry, range(len(positions)))))
        while heap:
            # Worths only fall, so one that is still on top when brought up to date is the best.
            if (current := entry(heap[0][1])) != heap[0]:
                heapq.heapreplace(heap, current)
                continue
            number = heapq.heappop(heap)[1]
            words = set(map(_key, pool[positions[number]]))
            if any(len(words & seen) >= _NEAR_DUPLICATE * len(words | seen) for seen in taken):
                waiting.append(positions[number])
                continue
            taken.append(words)
            settled.update(worths[number])
            yield positions[number]
    yield from waiting


def _key(word: str) -> str:
    return _DIGITS.sub("0", word.lower())


def word_worths(model: Model, pool: Corpus, positions: list[int]) -> list[dict[str, float]]:
    """Return what each doubtful word is worth, for each of these sentences."""
    candidates = pool.take(positions)
    pricing = Pricing(candidates, model.common_words)

    def of_block(block: Corpus, lattice: Lattice) -> list[dict[str, float]]:
        doubts = _doubts(model, lattice)
        values = doubts * np.repeat(pricing.factors(block), block.lengths)
        worths = []
        for start, end in pairwise(block.starts.tolist()):
            tokens = start + np.flatnonzero(doubts[start:end] > 0.05)
            tokens = tokens[np.argsort(values[tokens], kind="stable")]  # a word keeps its highest
            worths.append({block.words[block.ids[t]].lower(): float(values[t]) for t in tokens})
        return worths

    worths = [tokens for block in model.scan(candidates, of_block) for tokens in block]
    passages = _count_passages(pool, set().union(*worths))
    return [
        {
            _key(word): value * min(passages[word], _WIDESPREAD) ** 0.6
            for word, value in worth.items()
        }
        for worth in worths
    ]


def _count_passages(pool: Corpus, words: set[str]) -> dict[str, int]:
    """Count the passages with each word. That foretells new text better than its frequency."""
    numbers = {word: number for number, word in enumerate(words)}
    word_numbers = map(numbers.get, map(str.lower, pool.words), repeat(-1))
    number_of = np.fromiter(word_numbers, np.int32, len(pool.words))
    counts = np.zeros(len(words), int)
    for first in range(0, len(pool), 1_000 * _PASSAGE):
        block = pool.section(first, first + 1_000 * _PASSAGE)
        hits = np.flatnonzero((in_block := number_of[block.ids]) >= 0)
        passage = (np.searchsorted(block.starts, hits, side="right") - 1) // _PASSAGE
        counts += np.bincount(
            np.unique(in_block[hits] * 1_000 + passage) // 1_000, minlength=len(words)
        )
        number_of[np.append(counts >= _WIDESPREAD, False)[number_of]] = -1
    return dict(zip(numbers, counts.tolist(), strict=True))
