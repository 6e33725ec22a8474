"""Settling, by what follows them, the marks that `runs` leaves where a sentence may end."""

import re

import regex

from pal.text.segmentation.languages import Language
from pal.text.segmentation.runs import DOT, END, LIKELY_END

# No sentence ends inside brackets that close within about so many characters. A higher figure
# keeps longer asides whole, and lets a stray bracket join more sentences.
_ASIDE = 150

# A number, a word in lower case (which mRNA is not), or the Japanese particle after a quotation.
_CONTINUATION = r"\d|\p{Ll}++(?!\w)|と"
_END_BEFORE_NO_WORD = re.compile(rf"{END}\t[^A-Za-z0-9]")


class Stops:
    def __init__(self, language: Language) -> None:
        self._language = language
        self._dot = regex.compile(rf"{DOT}(?=(?:\t(?=({_CONTINUATION})?)([^\t\n{END}-{DOT}]+))?)")
        item_number = r"\d{1,2}\t\.\t\p{Lu}"
        self._likely = regex.compile(rf"{LIKELY_END}(?=\t(?!{item_number})(?:{_CONTINUATION}))")
        self._aside = re.compile(rf"\([^()\n{END}]{{0,{_ASIDE}}}{END}[^()\n]{{0,{_ASIDE}}}\)")
        closer = rf"[)\]}}{language.spaced_quote}]"
        self._closers = regex.compile(rf"{END}((?:\t{closer})++)(?:(?=\t\p{{Ll}})|(?=(\t)))")
        # Punctuation that begins no sentence, or a few symbols that are all the line has left.
        self._leftover = regex.compile(rf"{END}(?=\t(?:[.,;:?!]|[^\w\n]{{1,8}}+(?![^\n])))")

    def settle(self, marked: str) -> str:
        """Return the same tokens, with a line feed for each mark that ends a sentence."""
        marked = self._dot.sub(self._settle_dot, marked)
        marked = self._likely.sub("", marked).replace(LIKELY_END, END)
        marked = self._aside.sub(_without_ends, marked)
        if _END_BEFORE_NO_WORD.search(marked):  # which is rare, and quick to rule out
            marked = self._leftover.sub("", self._closers.sub(_end_after_closers, marked))
        return marked.replace(END + "\t", "\n").replace(END, "")

    def _settle_dot(self, match: "regex.Match[str]") -> str:
        """Keep a full stop with its abbreviation in mid-sentence, and else make it a token."""
        continues, following = match.groups()
        if not following:
            return "\t."
        marked, end = match.string, match.start()
        start = end
        while start and marked[start - 1] not in "\t\n":
            start -= 1
        word = marked[start:end]
        if word.isdecimal():
            opens = not start or marked[start - 1] == "\n" or marked[start - 2] in (END, LIKELY_END)
            goes_on = continues or opens or self._language.goes_on(word, following)
            return "\t." if goes_on else "\t." + END
        if continues and len(word) == 1 and word.isupper() and following[0].isdigit():
            return "\t."  # the letter is no initial
        if continues or following in ",;:)" or self._language.goes_on(word, following):
            return "."
        return "\t." + END


def _without_ends(match: re.Match[str]) -> str:
    return match[0].replace(END, "")


def _end_after_closers(match: "regex.Match[str]") -> str:
    closers: str = match[1]
    return closers + END if match[2] else closers
