"""Finding quoted phrases in the text that they are from, as an LLM gives them: with no offsets."""

import unicodedata
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import takewhile

import regex

from pal.text.placed import Extent

_Chain = tuple[int, Extent, "_Chain | None"]  # a quote's number, its place, and those before it

# With more places to choose among than this, each quote simply takes its next free one.
_MOST_FOR_ORDER = 2_000_000
_LEAST_FOR_SLIP = 6  # letters of a word that may be spelt another way
_LEAST_IN_WORD = 4  # letters of a quote that is only the start of a word
# What two spellings have where they differ. Other changes make other words, as in adduction.
_SLIP = regex.compile(r"\p{L}?:|:\p{L}|[aeiouy]:[aeiouy]|[sz]:[sz]|(\p{L})(\p{L}):\2\1")
_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")
_PLAIN = str.maketrans("‘’‚′`´“”„«»‐‑‒–—−", "'" * 6 + '"' * 5 + "-" * 6)
_UNSEEN = regex.compile(r"[\s\p{Cf}\p{Cc}]|(?<=[\p{Latin}\p{Greek}\p{Cyrillic}])\p{Mn}+")
_SPACED = r"[\p{L}--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Line_Break=SA}]]"
_IN_WORD = regex.compile(rf"(?V1)\p{{M}}|(?<=\d|{_SPACED}\p{{M}}*)(?:\d|{_SPACED})")
_AT_SEAM = regex.compile(r"(?<=\p{L})\d|(?<=\d)\p{L}|(?<=\p{Ll})\p{Lu}")  # as in HbA1c


def place_quotes(
    text: str, quotes: Sequence[str], taken: Iterable[Extent] = ()
) -> list[Extent | None]:
    """Return where each quote stands, or None if it is not in the text.

    A phrase that occurs several times goes where the order of the quotes puts it, and takes a
    further place each time that it is quoted. Quotes overlap each other, or take a place that is
    `taken`, only if they have nowhere else to go.
    """
    passage, times = Passage(text), Counter(quotes)
    likeliest = {quote: passage.likeliest(quote, count) for quote, count in times.items()}
    if spoken_for := set(taken):
        likeliest = {q: [e for e in at if e not in spoken_for] or at for q, at in likeliest.items()}
    choices = [likeliest[quote] for quote in quotes]
    is_few = sum(map(len, choices)) <= _MOST_FOR_ORDER
    places = _in_order(choices if is_few else [()] * len(quotes))
    if None not in places:
        return places
    is_taken, used = bytearray(len(text)), set[Extent]()
    unvisited = {quote: iter(extents) for quote, extents in likeliest.items()}

    def is_free(extent: Extent) -> bool:
        return not any(is_taken[extent[0] : extent[1]])

    held = set(places)
    for number in sorted(range(len(quotes)), key=lambda n: (-len(quotes[n]), not places[n])):
        quote, place = quotes[number], places[number]
        if not (place and is_free(place)):
            free = (e for e in unvisited[quote] if is_free(e) and (e not in held or e == place))
            inner = (extent for extent in choices[number] if extent not in used)
            others = filter(is_free, passage.whole(quote))
            place = next(free, None) or next(others, None) or place or next(inner, None)
        if place := place or next(iter(choices[number]), None):
            is_taken[place[0] : place[1]] = b"\1" * (place[1] - place[0])
            used.add(place)
        places[number] = place
    return places


def _in_order(choices: Sequence[Sequence[Extent]]) -> list[Extent | None]:
    """Return the most places that follow each other as the quotes do. Of equals, the earliest."""
    ends: list[int] = []  # of the best chain of each length
    chains: list[_Chain] = []
    for number, extents in enumerate(choices):
        for extent in reversed(extents):
            length = bisect_right(ends, extent[0])
            if length == len(ends) or extent[1] < ends[length]:
                chain = number, extent, chains[length - 1] if length else None
                ends[length : length + 1], chains[length : length + 1] = [extent[1]], [chain]
    places: list[Extent | None] = [None] * len(choices)
    link = chains[-1] if chains else None
    while link:
        number, places[number], link = link
    return places


@lru_cache(maxsize=100_000)
def _folded(letters: str) -> str:
    return str(_UNSEEN.sub("", unicodedata.normalize("NFKD", letters.translate(_PLAIN).casefold())))


class Passage:
    """A text to search. Folded, it has no case, accents, spaces or special quotes and dashes."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._whole: dict[str, list[Extent]] = {}

    def exact(self, quote: str) -> list[Extent]:
        """Return the places of a phrase as whole words, spelt just so."""
        quote = quote.strip()
        extents = ((at, at + len(quote)) for at in _starts(self.text, quote))
        return [extent for extent in extents if not any(map(self._cuts_word, extent))]

    def whole(self, quote: str) -> list[Extent]:
        """Return a quote's places as whole words, however their case, accents and spaces differ."""
        if quote not in self._whole:
            places = self._places(_fold(quote)[0])
            self._whole[quote] = [e for e in places if not any(map(self._cuts_word, e))]
        return self._whole[quote]

    def likeliest(self, quote: str, wanted: int) -> list[Extent]:
        """Return the places that match best, and worse ones as far as more are `wanted`."""
        places: set[Extent] = set()
        for search in (self.exact, self.whole, self._in_words, self._misspelt):
            if len(places) < wanted and not (places and search == self._misspelt):
                places.update(search(quote))
        return sorted(places)

    def _in_words(self, quote: str) -> list[Extent]:
        """Return where it is glued to others, or begins a word. A number is never cut."""
        folded = _fold(quote)[0]

        def fits(extent: Extent) -> bool:
            cuts = [
                at for at in extent if self._cuts_word(at) and not _AT_SEAM.match(self.text, at)
            ]
            is_long = len(folded) >= _LEAST_IN_WORD
            return not cuts or (is_long and cuts == [extent[1]] and self.text[cuts[0]].isalpha())

        return list(filter(fits, self._places(folded)))

    def _misspelt(self, quote: str) -> list[Extent]:
        """Return where its words stand with other punctuation, or with a slip in a long one."""
        wanted, (words, by_initial) = list(map(_folded, _WORD.findall(quote))), self._words
        firsts = by_initial.get(wanted[0][:1], ()) if wanted else ()
        runs = (words[first : first + len(wanted)] for first in firsts)
        return [
            (run[0][1][0], run[-1][1][1])
            for run in runs
            if len(run) == len(wanted) and all(map(_is_alike, (word for word, _ in run), wanted))
        ]

    @cached_property
    def _words(self) -> tuple[list[tuple[str, Extent]], dict[str, list[int]]]:
        """Each word, folded, with its place, and the numbers of those with each first letter."""
        words = [(_folded(word[0]), word.span()) for word in _WORD.finditer(self.text)]
        by_initial: dict[str, list[int]] = {}
        for number, (word, _) in enumerate(words):
            by_initial.setdefault(word[:1], []).append(number)
        return words, by_initial

    def _places(self, folded: str) -> Iterator[Extent]:
        return (self._extent(at, at + len(folded)) for at in _starts(self._folded[0], folded))

    def _extent(self, start: int, end: int) -> Extent:
        _, starts, ends = self._folded
        return starts[start], ends[end - 1]

    @cached_property
    def _folded(self) -> tuple[str, list[int], list[int]]:
        return _fold(self.text)

    def _cuts_word(self, at: int) -> bool:
        return bool(_IN_WORD.match(self.text, at))


def _fold(text: str) -> tuple[str, list[int], list[int]]:
    """Return the folded text, and where each of its characters starts and ends in the text."""
    parts: list[str] = []
    starts: list[int] = []
    ends: list[int] = []
    for letter in regex.finditer(r"\S\p{M}*", text):
        parts.append(folded := _folded(letter[0]))
        starts += [letter.start()] * len(folded)
        ends += [letter.end()] * len(folded)
    return "".join(parts), starts, ends


def _starts(text: str, phrase: str) -> Iterator[int]:
    at = -1
    while phrase and (at := text.find(phrase, at + 1)) >= 0:
        yield at


def _is_alike(one: str, other: str) -> bool:
    """Whether two words are the same but for a slip, which is never in the first letter."""
    if one == other or min(len(one), len(other)) < _LEAST_FOR_SLIP or one[0] != other[0]:
        return one == other
    start = _shared_length(one, other)
    end = _shared_length(one[start:][::-1], other[start:][::-1])
    return bool(_SLIP.fullmatch(f"{one[start : len(one) - end]}:{other[start : len(other) - end]}"))


def _shared_length(one: str, other: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other)))
