"""The words that a document uses, and for an English one also a list of that language's words."""

import re
from collections import Counter
from collections.abc import Container
from functools import cache, cached_property

LETTER = r"[^\W\d_¹²³⁰-₉]"
WORD = re.compile(f"{LETTER}+")


class Vocabulary:
    def __init__(self, text: str) -> None:
        self.text = text.casefold()

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(WORD.findall(self.text))

    @cached_property
    def listed(self) -> Container[str]:
        is_english = self.counts["the"] + self.counts["and"] > self.counts.total() / 100
        return _english_words() if is_english else ()

    def has(self, word: str) -> bool:
        """Whether a word is used or listed. A short one never counts, as nearly any is listed."""
        return len(word) > 2 and (word in self.counts or word in self.listed)


@cache
def _english_words() -> Container[str]:
    from spellchecker import SpellChecker

    return SpellChecker("en").word_frequency.dictionary
