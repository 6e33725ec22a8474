"""Words that the end of a PDF's line breaks, and whether a hyphen there belongs to its word."""

import re
from collections import Counter
from functools import cached_property

from pal.formats.pdf.pieces import HYPHEN, WIDE_LETTERS
from pal.formats.pdf.vocabulary import LETTER, WORD, Vocabulary

_WRAPPED, _ALONE = "\ufdd1", "\ufdd2"  # no characters: they follow a line's last or only word
_COMPOUND = re.compile(rf"\b({LETTER}+)[-‐‑](?=({LETTER}+))")
_LETTER = rf"(?:{LETTER}|[\ue000-\uf8ff])"  # or perhaps a ligature with a private code
_HYPHENATED = re.compile(rf"(?<![0-9_])(?<!{_LETTER})({_LETTER}+){HYPHEN}({_LETTER}+)")
_LONG_WORD, _LONGEST_WORD, _SHORT_TEXT = 7, 30, 20_000  # letters
_WORDS_TO_COMPOUND = 200  # with a hyphen, in a text that has many
_PARTICLES = {"up", "in", "on", "by", "to"}  # as in check-up
_NO_WORDS = set("nrst")  # nor units
_BROKEN_ADDRESS = re.compile(r"(?:://|www\.)\S*[\w.] (?!www)[a-z0-9][\w-]*(?:[./]\w|-\w+\))")
# As in "pre- and postoperative"
_CONJUNCTIONS, _FOREIGN_CONJUNCTIONS = {"and", "or"}, {"und", "oder", "och", "og", "eller"}
# This takes long to compile, which is left until it is used. Korean has spaces.
_UNSPACED = rf"(?![\uac00-\ud7a3])[{WIDE_LETTERS}][\W{WIDE_LETTERS}]"


def gap_between(line: str, following: str) -> str:
    """Return what joins two wrapped lines, with a mark for `with_whole_words` if a word may."""
    last, first = line[-1], following[0]
    if last == HYPHEN or (last in "-‐‑–—/@" and line[-2:-1].strip() and first.isalnum()):
        return ""
    if last >= WIDE_LETTERS[0] and re.match(_UNSPACED, last + first):
        return ""
    before, _, word = line.rpartition(" ")
    if "." in word and _BROKEN_ADDRESS.search(f"{word} {following.partition(' ')[0]}"):
        return ""
    may_be_word = last.isalpha() and (first.islower() or (last + following[:2]).isupper())
    return f"{_WRAPPED if before else _ALONE} " if may_be_word else " "


def with_whole_words(text: str, is_typeset: bool) -> tuple[str, bool]:
    """Settle each break at a line's end, and tell if a hyphen was guessed at."""
    words, is_guessed = _Words(_HYPHENATED.sub("", text) if HYPHEN in text else text), False
    if HYPHEN in text:
        known = {parts: words.known_gap(*parts) for parts in _HYPHENATED.findall(text)}
        gaps = Counter(known.values())
        is_hyphenated = gaps[""] + is_typeset > gaps["-"] / 2
        is_guessed = is_hyphenated and gaps[None] > 0

        def mended(parts: re.Match[str]) -> str:
            if (gap := known[parts.groups()]) is None:
                gap = words.likelier_gap(*parts.groups()) if is_hyphenated else "-"
            return parts[1] + gap + parts[2]

        text = _HYPHENATED.sub(mended, text).replace(HYPHEN, "-")
    lines = text.replace(_ALONE, _ALONE + _WRAPPED).split(f"{_WRAPPED} ")
    halves = list(map(_halves, lines, lines[1:]))
    for number, pair in enumerate(halves):
        line, is_alone = lines[number].rstrip(_ALONE), lines[number][-1:] == _ALONE
        may_be_broken = is_alone or "".join(pair) in words.bare
        is_broken = may_be_broken and words.is_broken(pair, halves, is_alone)
        lines[number] = line if is_broken else line + " "
    return "".join(lines), is_guessed


def _halves(line: str, following: str) -> tuple[str, str]:
    """Return the letters on either side of a line's end."""
    before = WORD.match(line[:-_LONGEST_WORD:-1].lstrip(_ALONE))
    after = WORD.match(following)
    return (before[0][::-1].casefold(), after[0].casefold()) if before and after else ("", "")


class _Words(Vocabulary):
    """What a text's other words tell of two halves."""

    @cached_property
    def _compounds(self) -> Counter[tuple[str, str]]:
        return Counter(_COMPOUND.findall(self.text))

    @cached_property
    def _beginnings(self) -> set[str]:
        """How words begin, and the first part of each compound with its hyphen."""
        starts = {
            word[:n] for word in self.counts for n in range(5, min(len(word), _LONGEST_WORD) + 1)
        }
        return starts | {f"{first}-" for first, _ in self._compounds if len(first) > 2}

    @cached_property
    def bare(self) -> str:
        """The text with few words twice, to be searched before all are counted."""
        return self.text if len(self.text) < _SHORT_TEXT else " ".join(self.counts)

    def known_gap(self, start: str, end: str) -> str | None:
        """Return what stands between two halves elsewhere in the text, or clearly must."""
        first, second = start.casefold(), end.casefold()
        apart, joined = self._compounds[first, second], self.counts[first + second]
        if apart or joined:
            return "-" if apart >= joined else ""
        if first + second in self.listed and len(first) > 1:
            may_be_typed = self.has(second) or second in _PARTICLES  # as re-admitted may
            return None if may_be_typed else ""
        if end in (_CONJUNCTIONS if self.listed else _FOREIGN_CONJUNCTIONS):
            return "- "
        is_new_word = end[0].isupper() and not start.isupper()
        return "-" if is_new_word or min(len(start), len(end)) == 1 else None

    def likelier_gap(self, start: str, end: str) -> str:
        """Return a hyphen if the halves are likelier two words than one, and else nothing."""
        first, second = start.casefold(), end.casefold()
        is_hyphenated = start.isupper() or end.isupper() or f"{first}-" in self._beginnings
        if not self.listed:  # French has many hyphens, where German would write one word
            is_usual = self._compounds.total() > self.counts.total() / _WORDS_TO_COMPOUND
            return "-" * (is_hyphenated or (is_usual and self.has(first) and self.has(second)))
        if first + second in self.listed or first + second[:3] in self._beginnings:
            return ""
        are_words = self.has(second) and (self.has(first) or len(second) > 6)
        # Phyto-, immuno- and the like are joined, unless to a participle.
        are_words &= first[-1] != "o" or first in self.counts or end.endswith("ed")
        return "-" * (are_words or is_hyphenated)

    def is_broken(
        self, pair: tuple[str, str], pairs: list[tuple[str, str]], is_alone: bool
    ) -> bool:
        """Whether a word is broken with no hyphen, as in a link or a cell that is too narrow."""
        first, second = pair
        if is_alone and len(first) > _LONG_WORD and second in _NO_WORDS:
            return True
        if not (self.has(first + second) if is_alone else first + second in self.counts):
            return False
        are_used = [self.counts[half] > pairs.count(pair) for half in pair]
        is_word = are_used[1] or (len(second) > 1 and second in self.listed)
        if is_alone:
            return not ((are_used[0] or first in self.listed) and is_word)
        is_fragment = bool(self.listed) and first not in self.listed
        return not are_used[0] and (is_fragment or not is_word)
