"""Hashes of text that do not depend on how it is spaced or cut into tokens.

    hash(text) = sum over its characters, spaces aside, of scramble(code) * BASE ** position

All of it is modulo 2 ** 64, so the hash of a whole follows from those of its parts. Records hold
the results.
"""

from collections.abc import Iterable

import numpy as np

from pal.text.corpus import Array, Corpus, scramble, starts_of

_BASE = 0x9E3779B97F4A7C15
_INVERSE = pow(_BASE, -1, 2**64)
_TOKENS_IN_BLOCK = 1_000_000


def characters(tokens: Iterable[str]) -> str:
    """Return the tokens' text with no spaces, which is what offsets count."""
    return "".join(tokens).replace(" ", "")


def look_up(hashes: Array, known: Array) -> Array:
    """Return the place of each hash among the `known`, which are in rising order, or else -1."""
    if not len(known):
        return np.full(len(hashes), -1)
    places = np.minimum(np.searchsorted(known, hashes), len(known) - 1)
    return np.where(known[places] == hashes, places, -1)


def _powers(base: int, count: int) -> Array:
    powers = np.full(count + 1, base, np.uint64)
    powers[0] = 1
    return np.cumprod(powers)


class Stream:
    """Characters, with the hash of any stretch of them."""

    def __init__(self, text: str) -> None:
        self.text = text
        codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4").astype(np.uint64)
        terms = scramble(codes + np.uint64(1)) * _powers(_BASE, len(text))[:-1]
        self._sums = np.append(np.uint64(0), np.cumsum(terms))
        self._back = _powers(_INVERSE, len(text))

    def hashes(self, starts: Array, ends: Array) -> Array:
        hashes: Array = (self._sums[ends] - self._sums[starts]) * self._back[starts]
        return hashes


def measure(corpus: Corpus) -> tuple[Array, Array]:
    """Return the hash of each sentence, and where each token starts in the characters of all."""
    compact = corpus.take(np.arange(len(corpus)))
    words = [word.replace(" ", "") for word in compact.words]
    edges = starts_of([len(word) for word in words])
    of_tokens = Stream("".join(words)).hashes(edges[:-1], edges[1:])[compact.ids]
    starts = starts_of(np.diff(edges)[compact.ids])
    places = starts[:-1] - np.repeat(starts[compact.starts[:-1]], compact.lengths)
    terms = of_tokens * _powers(_BASE, int(places.max(initial=0)))[places]
    sums = np.append(np.uint64(0), np.cumsum(terms))
    return np.diff(sums[compact.starts]), starts


def hashes_of(corpus: Corpus) -> Array:
    """Return the hash of each sentence. Working a block at a time bounds the memory."""
    blocks = [measure(block)[0] for block in corpus.blocks(_TOKENS_IN_BLOCK)]
    return np.concatenate([np.zeros(0, np.uint64), *blocks])
