"""Joined letters that a PDF's font gives as one odd character, as in "pa5ent" or "+e dose"."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from unicodedata import normalize

from pal.formats.pdf.vocabulary import WORD, Vocabulary

_LIGATURES = "fi", "fl", "ff", "ffi", "ffl", "ft", "fj", "ti", "tt", "tti", "tf", "Th"
_NAMED = re.compile("[ﬀ-ﬆ]")
_NO_LETTER = "\0-\x08\x0e-\x1f\ue000-\uf8ff\ufffd"
_UNNAMED = re.compile(f"[{_NO_LETTER}]")
_ODD = rf"[{_NO_LETTER}!-&*+0-9;-@\\^-`|~\u0180-\u024f]"
_ODD_BEFORE_LETTER = re.compile(rf"{_ODD}(?=[a-z])")
_ODD_WORD = re.compile(rf"(?<![^\s(\[/‘“-])([A-Za-z]*)({_ODD})([a-z]*)(?![^\W¹²³⁰-₉]|{_ODD}[a-z])")
_WITHOUT_T = re.compile(r"(?:(?<=[.?!] )|(?<=\n)|^)(?=h(?:e|is|at|ey|ere|ese|en|ose|eir|us)\b)")
_LONG_TEXT = 2_000  # letters, among which English nearly always has an fi or fl
_FEWEST_WORDS, _LEAST_SHARE = 3, 0.6  # of those with one character, that a ligature must complete

_Halves = tuple[str, str]


def with_ligatures(text: str) -> tuple[str, bool]:
    """Put in the letters that make words of those with an odd character, and tell if any did."""
    text = text if text.isascii() else _NAMED.sub(lambda s: normalize("NFKC", s[0]), text)
    lacks_some = len(text) > _LONG_TEXT and not ("fi" in text or "fl" in text)
    if lacks_some and (completed := _with_first_letters(text)) != text:
        return completed, True
    odds = Counter(_ODD_BEFORE_LETTER.findall(text))
    if not any(count >= _FEWEST_WORDS or _UNNAMED.match(odd) for odd, count in odds.items()):
        return text, False
    places = defaultdict[str, set[_Halves]](set)
    for start, odd, end in _ODD_WORD.findall(text):
        if end or (start and _UNNAMED.match(odd)):
            places[odd].add((start, end))
    vocabulary, meant = Vocabulary(text), dict[tuple[str, ...], str]()
    for odd, halves in places.items():
        if len(halves) >= _FEWEST_WORDS or _UNNAMED.match(odd):
            meant |= {(a, odd, b): letters for (a, b), letters in _meant(odd, halves, vocabulary)}
    if not meant:
        return text, False
    return _ODD_WORD.sub(lambda s: s[1] + meant.get(s.groups(), s[2]) + s[3], text), True


def _meant(odd: str, halves: set[_Halves], words: Vocabulary) -> Iterator[tuple[_Halves, str]]:
    """Yield the letters that an odd character stands for between each pair of halves, if clear."""
    fits = {
        letters: {(a, b) for a, b in halves if words.has(f"{a}{letters}{b}".lower())}
        for letters in _LIGATURES
    }
    long = {(a, b) for a, b in halves if len(a + b) > 2}  # 2n is no fin
    for pair in long if _UNNAMED.match(odd) else ():
        fitting = [letters for letters in fits if pair in fits[letters]]
        yield from [(pair, fitting[0])] if len(fitting) == 1 else ()
    if odd == "\ufffd" or odd < " ":  # which may be several glyphs
        return
    letters, rival = sorted(fits, key=lambda letters: -len(fits[letters] & long))[:2]
    found = len(fits[letters] & long)
    if _UNNAMED.match(odd):  # which is one glyph, also in the words that no list has
        if found > max(2 * len(fits[rival] & long), len(long) / 10):
            yield from ((pair, letters) for pair in long | fits[letters])
    elif found >= max(_FEWEST_WORDS, _LEAST_SHARE * len(long)):
        # A true digit or sign may have the same code, but hardly in the middle of a word.
        inner = {(a, b) for a, b in long if a[-1:].islower() and b}
        whole = {(a, b) for a, b in fits[letters] if len(a + b) > odd.isdecimal()}
        yield from ((pair, letters) for pair in whole | inner)


def _with_first_letters(text: str) -> str:
    """Complete the words of a text in which each ligature is named as its last letter alone."""
    words = Vocabulary(text)

    def whole(word: str) -> str:
        places = [n for n, letter in enumerate(word) if letter in "il" and word not in words.listed]
        longer = {f"{word[:n]}{start}{word[n:]}" for n in places for start in ("f", "ff")}
        return next(iter(fits)) if len(fits := set(filter(words.has, longer))) == 1 else word

    wholes = {word: whole(word) for word in words.counts if len(word) > 3 and words.listed}
    if sum(word != each for word, each in wholes.items()) < _FEWEST_WORDS:
        return text
    text = text if "Th" in text else _WITHOUT_T.sub("T", text)
    return WORD.sub(lambda word: wholes.get(word[0], word[0]), text)
