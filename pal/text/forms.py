"""Unicode's ways of writing the same text, such as é as one character or as two."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import accumulate

from pal.text.placed import Extent
from pal.text.sentences import Tokens


def composed(text: str) -> str:
    """Return the text in NFC, by which texts are compared."""
    return unicodedata.normalize("NFC", text)


def forms_of(text: str) -> list[str]:
    """Return the text as it is, and then in NFC and NFD where those differ from it."""
    if text.isascii():
        return [text]
    return list(dict.fromkeys([text, composed(text), unicodedata.normalize("NFD", text)]))


def in_all_forms(sentences: Iterable[Tokens]) -> list[Tokens]:
    """Return the sentences, each followed by its other forms."""
    listed = []
    for tokens in sentences:
        listed.append(tokens)
        listed += (tuple(form.split("\t")) for form in forms_of("\t".join(tokens))[1:])
    return listed


class Respelling:
    """Carries offsets from one form of a text to another."""

    def __init__(self, old: str, new: str) -> None:
        self._old, self._new = _decomposed_offsets(old), _decomposed_offsets(new)

    def extent(self, extent: Extent) -> Extent:
        """Map a stretch to the new form. If it has part of a composed character, it gets all."""
        start, end = extent[0], self.end(extent[1])
        return (bisect_right(self._new, self._old[start]) - 1 if start < extent[1] else end), end

    def end(self, offset: int) -> int:
        """Return where a stretch that ends at this offset ends in the new form."""
        return bisect_left(self._new, self._old[offset])


def _decomposed_offsets(text: str) -> list[int]:
    widths = {character: len(unicodedata.normalize("NFD", character)) for character in set(text)}
    return list(accumulate(map(widths.__getitem__, text), initial=0))
