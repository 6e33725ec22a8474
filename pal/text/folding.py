"""A text's letters and digits, in a form that does not depend on how they were typed or set."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, pairwise

import regex

Words = tuple[str, ...]

# What may stand inside a word without being part of its spelling: invisible characters,
# the Arabic stretching line, and apostrophes that Unicode counts as letters.
_SILENT = r"[\p{Default_Ignorable_Code_Point}\p{Cf}\u0640\u02b9-\u02bf]"
_MARK = rf"[[\p{{M}}\uff9e\uff9f]--{_SILENT}]"
# In scripts that have no spaces, any character may begin a name.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\u30fc\uff70\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_CAPITAL = r"[\p{Uppercase}\p{Lt}]"
_SMALL = rf"[[\p{{Alphabetic}}\p{{M}}]--{_CAPITAL}--{_UNSPACED}--{_SILENT}]"
_WORD = regex.compile(
    rf"\p{{N}}+|{_UNSPACED}{_MARK}*|{_CAPITAL}[{_CAPITAL}{_MARK}]*{_SMALL}*|{_SMALL}+", regex.V1
)
_HYPHEN = r"[\p{Dash}\xac\u2027\u2043'\u2019]"  # U+00AC is how OCR gives one at a line's end
_INVISIBLE = regex.compile(rf"{_SILENT}*+", regex.V1)
_JOINT = regex.compile(rf"{_SILENT}*+(?:(?:{_HYPHEN}|(?<=\xad))[\s{_SILENT}]*+)?", regex.V1)
_DROPPED = regex.compile(r"[\u0300-\u036f[\p{Mn}&&\p{Diacritic}]\s]", regex.V1)
_DIGIT = regex.compile(r"\d")
# Letters whose stroke or ligature Unicode does not take apart
_PLAIN = str.maketrans({"ı": "i", "ø": "o", "ł": "l", "đ": "d", "ħ": "h", "æ": "ae", "œ": "oe"})


@lru_cache(maxsize=100_000)
def _fold(word: str) -> str:
    letters = _DROPPED.sub("", unicodedata.normalize("NFKD", word).casefold()).translate(_PLAIN)
    return str(_DIGIT.sub(lambda digit: str(unicodedata.decimal(digit[0], digit[0])), letters))


def words_of(text: str) -> Words:
    """Return the runs of letters and of digits in a text, with no case, accents or special forms.

    A capital after a small letter begins a new word, as in `MaryJones`.
    """
    return tuple(filter(None, map(_fold, _WORD.findall(text))))


class FoldedText:
    """The words of a text, joined into `letters`. Positions are in those unless said otherwise."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._extents: list[tuple[int, int]] = []
        self.words: list[str] = []
        for match in _WORD.finditer(text):
            if word := _fold(match[0]):
                self.words.append(word)
                self._extents.append(match.span())
        self.letters = "".join(self.words)
        self.edges = list(accumulate(map(len, self.words), initial=0))  # where words meet

    def words_at(self, start: int, end: int) -> range:
        """Return the numbers of the words that have any of these letters."""
        return range(bisect_right(self.edges, start) - 1, bisect_left(self.edges, end))

    def extent(self, words: range) -> tuple[int, int]:
        """Return where these words start and end in the original text."""
        return self._extents[words[0]][0], self._extents[words[-1]][1]

    def is_capitalised(self, word: int) -> bool:
        return self._text[self._extents[word][0]].isupper()

    def gaps(self, words: range) -> Iterator[int]:
        """Yield the positions where these words are set apart, not just broken as by a hyphen."""
        for before, after in pairwise(words):
            between = self._text[self._extents[before][1] : self._extents[after][0]]
            are_numbers = self.words[before].isdigit() and self.words[after].isdigit()
            if not (_INVISIBLE if are_numbers else _JOINT).fullmatch(between):
                yield self.edges[after]
