"""Numbers for words. A saved model knows its words by their hashes alone."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from hashlib import blake2b

import numpy as np

from pal.text.corpus import Array

_DIGEST_SIZE = 8


def _digest(word: str, salt: bytes) -> int:
    data = word.encode(errors="surrogatepass")
    return int.from_bytes(blake2b(data, digest_size=_DIGEST_SIZE, salt=salt).digest(), "little")


@dataclass(frozen=True, eq=False)
class Sealed:
    """Gives the number of a word that it is asked about, but cannot list its words."""

    salt: bytes = field(repr=False)
    numbers: dict[int, int] = field(repr=False)  # by digest

    def __len__(self) -> int:
        return len(self.numbers)

    def get(self, word: str, default: int, /) -> int:
        return self.numbers.get(_digest(word, self.salt), default)


Vocabulary = Mapping[str, int] | Sealed


def numbered(words: Iterable[str]) -> dict[str, int]:
    return {word: number for number, word in enumerate(dict.fromkeys(words))}


def seal(vocabulary: Vocabulary, salt: bytes) -> tuple[bytes, Array, Array]:
    """Return the salt, the sorted digests and their numbers. A sealed one keeps its salt."""
    if not isinstance(vocabulary, Sealed):
        vocabulary = Sealed(salt, {_digest(w, salt): number for w, number in vocabulary.items()})
    digests = np.fromiter(vocabulary.numbers, np.uint64, len(vocabulary))
    order = np.argsort(digests)
    numbers = np.fromiter(vocabulary.numbers.values(), np.int64, len(vocabulary))
    return vocabulary.salt, digests[order], numbers[order]
