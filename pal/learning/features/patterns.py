"""Regular expressions for each type. A model learns from the labels how far to trust them.

A model sees tokens, not how they were spaced. So each sentence is spelt out in three ways, and a
match in any of them counts if it begins and ends where tokens do.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import regex

from pal.errors import PalError
from pal.learning.features import marks
from pal.learning.features.design import Matrix
from pal.text.corpus import Array, Corpus, starts_of
from pal.text.sentences import Sentence

SECONDS_FOR_SENTENCE = 2.0
_LETTER, _DIGIT, _JOINS, _STOP, _CLOSES, _OPENS, _OTHER = range(7)
_SIGNS = {_JOINS: "-‐–/\\@_'’=", _STOP: ".:", _CLOSES: ",;!?)]}%”»", _OPENS: "([{#“«¿¡$£"}
_KINDS = {sign: kind for kind, signs in _SIGNS.items() for sign in signs}
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}]")


def _kind(character: str) -> int:
    if character.isdigit():
        return _DIGIT
    if _UNSPACED.match(character):
        return _JOINS
    return _LETTER if character.isalpha() else _KINDS.get(character, _OTHER)


# From the kinds of each token's first and last character, to whether a space follows the token.


def _everywhere(first: Array, last: Array) -> Array:
    return np.ones(len(first), bool)


def _as_in_print(first: Array, last: Array) -> Array:
    following = np.roll(first, -1)
    in_number = (last == _STOP) & (following == _DIGIT) & (np.roll(last, 1) == _DIGIT)
    clings = np.isin(following, [_JOINS, _STOP, _CLOSES]) | np.isin(last, [_JOINS, _OPENS])
    spaced: Array = ~(clings | in_number)
    return spaced


def _only_where_needed(first: Array, last: Array) -> Array:
    spaced: Array = (last == np.roll(first, -1)) & (last <= _DIGIT)
    return spaced


_SPACINGS: list[Callable[[Array, Array], Array]] = [_everywhere, _as_in_print, _only_where_needed]


@dataclass(frozen=True, eq=False)
class Patterns:
    expressions: dict[str, list[str]] = field(repr=False)  # by type

    @property
    def width(self) -> int:
        return marks.ROLES * len(self.expressions)

    def matches(self, corpus: Corpus) -> Iterator[marks.Mark]:
        """Yield each type's matches, the longest where they overlap."""
        compact = corpus.take(np.arange(len(corpus)))
        layouts = [_Layout(compact, spacing) for spacing in _SPACINGS]
        for number, (type_, expressions) in enumerate(self.expressions.items()):
            try:
                matched = [s for e in expressions for layout in layouts for s in layout.find(e)]
            except TimeoutError:
                raise PalError(
                    f"A pattern for {type_} takes over {SECONDS_FOR_SENTENCE:g} seconds on one "
                    "sentence. Repetition within repetition, as in (a+)+, is the usual cause."
                ) from None
            yield from marks.apart((start, end, number) for start, end in matched)

    def describe(self, corpus: Corpus) -> Matrix:
        return marks.as_features(self.matches(corpus), corpus, len(self.expressions))

    def tag(self, corpus: Corpus) -> Sequence[Sentence]:
        return marks.as_chunks(self.matches(corpus), corpus, list(self.expressions))


class _Layout:
    """Sentences as text, one on each line."""

    def __init__(self, corpus: Corpus, spacing: Callable[[Array, Array], Array]) -> None:
        facts = [(_kind(word[0]), _kind(word[-1]), len(word)) for word in corpus.words]
        first, last, widths = np.array(facts, int).reshape(-1, 3)[corpus.ids].T
        gaps = spacing(first, last).astype(int)
        gaps[corpus.starts[1:] - 1] = 2
        written = np.array([[word, word + " ", word + "\n"] for word in corpus.words], object)
        self.text = "".join(written.reshape(-1, 3)[corpus.ids, gaps])
        self.starts = starts_of(widths + (gaps > 0))[:-1]
        self.ends = self.starts + widths
        self.lines = np.stack([self.starts[corpus.starts[:-1]], self.ends[corpus.starts[1:] - 1]])

    def find(self, expression: str) -> Iterator[tuple[int, int]]:
        """Yield each match's first and end token, leaving out spaces at its ends."""
        search = regex.compile(expression, regex.MULTILINE).finditer
        for start, end in self.lines.T.tolist():
            for match in search(self.text, start, end, timeout=SECONDS_FOR_SENTENCE):
                if text := match[0].strip():
                    begins = match.end() - len(match[0].lstrip())
                    first = int(self.starts.searchsorted(begins, "right")) - 1
                    last = int(self.ends.searchsorted(begins + len(text)))
                    if (self.starts[first], self.ends[last]) == (begins, begins + len(text)):
                        yield first, last + 1
