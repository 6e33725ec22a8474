"""Cutting a run of non-blank characters into tokens, and marking where a sentence may end.

A run is cut with no regard to its neighbours, so each distinct one is cut once and remembered.
"""

import re

import regex

from pal import limits
from pal.text.segmentation.languages import Language
from pal.text.sentences import CHARACTERS_IN_PART, SPACE, in_parts

# These marks are blank characters, so no token can hold one.
END = "\x1c"  # a sentence ends here
LIKELY_END = "\x1d"  # it does unless a number or a word in lower case follows
DOT = "\x1e"  # stands for the tab and full stop after an abbreviation or an ordinal

# The memo is emptied at this size, about 25 MB. A smaller one cuts common runs again more often.
_RUNS_REMEMBERED = 150_000
_LONGEST_REMEMBERED = 40  # longer runs seldom come twice

# An unknown word of up to so many letters may be an abbreviation: pt., Staph. Higher figures
# part fewer names, and join more sentences in text that is written without capitals.
_SHORT, _SHORT_WITH_CAPITAL = 4, 5
_LONGEST_ABBREVIATION = 12  # longer words are not looked up

_LETTER = r"\p{WB=ALetter}\p{WB=Hebrew_Letter}"
_ATTACHED = r"\p{WB=Extend}\p{WB=Format}\p{WB=ZWJ}"  # accents, soft hyphens and the like
_IN_WORD = rf"{_LETTER}\p{{Nd}}\p{{Pc}}"
_CLOSER = r"""\p{Pe}\p{Pf}\p{Pi}"'>*_"""
# Most runs are plain words, and passing over those is quicker than looking them up.
_NO_PLAIN_WORD = re.compile(r"( (?![A-Za-zÀ-ÖØ-öø-ɏά-ώЀ-ҁ]{1,40} )[^ ]*)")

# A stop in mid-run that is treated as if a space came after it.
_LACKS_SPACE = r"""
    \. (?=\p{Lu}) (?:
        (?<= \p{L}{2}\p{Ll} \.) (?=. [\p{L}.])       # Dra.C., but not Ph.D.
      | (?<= \p{L}{2} \. | [\d)\]] \.) (?=. \p{Ll})  # Dr.Li, 2014.The
      | (?<= \p{Lu} \.) (?=. \p{Ll}{2})              # J.Smith, but not B.Sc.
    )
  | [?!] (?=\p{Lu}\p{Ll} | \p{Lo})
  | ．(?!\d)
  | [\p{Sentence_Terminal}--[.．?!]] [\p{Sentence_Terminal}\p{Pe}\p{Pf}\p{M}]*+  # as in Chinese
"""
_CITATION = "|".join(
    [
        r"(?:\[\d[\d,;–-]*\])+",
        r"[⁰¹²³⁴-⁹][⁰¹²³⁴-⁹,⁻–-]*",
        r"(?<=\p{Ll}{4}\.)\d{1,3}(?:[,–-]\d{1,3})*",  # a superscript that has been flattened
    ]
)


def _token_pattern(language: Language) -> str:
    """Build a pattern for Unicode's words (UAX #29), but for colons, elision and units."""
    apostrophes = "" if language.elides else "'’"
    joints = [
        rf"(?<=[{_LETTER}{_ATTACHED}])[.·{apostrophes}](?=[{_LETTER}])",
        r"(?<=\p{Nd})[.,'’٫٬](?=\p{Nd})",
        r'(?<=\p{Hebrew})"(?=\p{Hebrew})',
    ]
    if language.inflects_with_colon:
        joints.append(r":(?=\p{Ll}{1,2}\b)|(?<=\p{Lu}):(?=\p{Ll}{3,4}\b)")
    part = rf"[{_IN_WORD}][{_IN_WORD}{_ATTACHED}]*+"
    elided = r"(?:['’](?=\p{L}))?" if language.elides else ""
    return "|".join(
        [
            r"\p{Ll}\p{L}{0,3}+(?:/\p{L}{1,3}+\d?\b)+",  # mg/kg, mmol/L, c/o
            r"\p{Lu}?\p{Ll}{5,}+(?=\d)",  # a word with a number glued to it, unlike p53 or BRCA1
            rf"{part}(?:(?:{'|'.join(joints)}){part})*+{elided}",
            rf"[\p{{WB=Katakana}}][\p{{WB=Katakana}}{_ATTACHED}]*+",
            rf"\p{{WB=Regional_Indicator}}{{2}}[{_ATTACHED}]*+",  # \X is slow on rows of flags
            r"\X",
        ]
    )


class Runs(dict[str, str]):
    """Maps a space and a run to its tokens, which each follow a tab and may end in a mark."""

    def __init__(self, language: Language) -> None:
        self._language = language
        self._tokens = regex.compile(_token_pattern(language)).findall
        self._has_suffix = regex.compile(language.suffix or "(?!)").search
        self._suffix = regex.compile(rf"(?<=\p{{L}})(?:{language.suffix})(?![^\t])")
        stop = rf"\p{{Sentence_Terminal}}…{language.stops}"
        self._has_stop = regex.compile(rf"[{stop}]").search
        self._lacks_space = regex.compile(_LACKS_SPACE, regex.VERBOSE | regex.V1)
        self._ending = regex.compile(
            rf"(?<stops>[{stop}]++)(?<closers>[{_CLOSER}]*)(?<citation>{_CITATION})?",
            regex.REVERSE,
        ).match

    def cut_line(self, line: str) -> str:
        """Cut a line into tokens. It must hold a run, and no blanks but white space."""
        if len(line) <= CHARACTERS_IN_PART:
            return self._cut_part(line)
        return "\t".join(filter(None, map(self._cut_part, in_parts(line, SPACE))))

    def _cut_part(self, text: str) -> str:
        pieces = _NO_PLAIN_WORD.split(f" {text} ")
        pieces[1::2] = map(self.__getitem__, pieces[1::2])
        return "".join(pieces)[1:].replace(" ", "\t")

    def __missing__(self, spaced: str) -> str:
        tokens = "".join(["\t" + self._tokens_of(run) for run in spaced.split()])
        if len(spaced) <= _LONGEST_REMEMBERED:
            if len(self) >= _RUNS_REMEMBERED:
                self.clear()
            self[spaced] = tokens
        return tokens

    def _tokens_of(self, run: str) -> str:
        if len(run) > _LONGEST_REMEMBERED:
            size = limits.CHARACTERS_IN_TOKEN
            return "\t".join(self._cut(run[at : at + size]) for at in range(0, len(run), size))
        if _is_plain(run):
            return run
        if run[-1] == "," and _is_plain(word := run[:-1]):
            return word + "\t,"
        if run[-1] == "." and _is_plain(word := run[:-1]):
            return word + self._full_stop(word)
        return self._cut(run)

    def _cut(self, run: str) -> str:
        if not self._has_stop(run):
            return self._words(run)
        if "@" in run or "://" in run or "www." in run:
            return self._with_ending(run)
        return "\t".join(map(self._with_ending, self._lacks_space.sub(r"\g<0> ", run).split()))

    def _words(self, run: str) -> str:
        tokens = "\t".join(self._tokens(run))
        return self._suffix.sub(r"\t\g<0>", tokens) if self._has_suffix(tokens) else tokens

    def _with_ending(self, run: str) -> str:
        tokens, ending = self._words(run), self._ending(run)
        if not ending:
            return tokens
        if ending[0] == "." and tokens.endswith("\t."):
            before = tokens[:-2]
            rest, _, word = before.rpartition("\t")
            if word == "/" and len(rest.rpartition("\t")[2]) == 1:  # C/. abbreviates as C. does
                return tokens
            if rest.endswith(("/", "°")):  # U/L. and °C. end in a unit, not an initial
                return tokens + LIKELY_END
            return before + self._full_stop(word)
        if ending["citation"]:
            word = tokens.rpartition("\t.")[0].rpartition("\t")[2]
            return tokens if self._is_abbreviation(word) else tokens + LIKELY_END
        is_sure = not ending["closers"] and ending["stops"][-1] not in ".…!"
        return tokens + (END if is_sure else LIKELY_END)

    def _full_stop(self, word: str) -> str:
        """Return what to write for a full stop that follows the token and ends the run."""
        if word[0].isdigit():
            return DOT if len(word) <= 2 and word.isdecimal() else "\t." + END
        if self._is_abbreviation(word):
            return DOT
        is_short = len(word) <= (_SHORT_WITH_CAPITAL if word.istitle() else _SHORT)
        return "\t." + (LIKELY_END if is_short and _has_case(word) else END)

    def _is_abbreviation(self, word: str) -> bool:
        if len(word) > _LONGEST_ABBREVIATION or not word[:1].isalpha():
            return False
        if "." in word:  # i.v and t.ex are, but example.org is not
            return max(map(len, word.split("."))) <= _SHORT
        return (len(word) == 1 and _has_case(word)) or self._language.abbreviates(word)


def _has_case(word: str) -> bool:
    return word.lower() != word.upper()


def _is_plain(word: str) -> bool:
    """Whether a word is all Latin, Greek or Cyrillic letters, which no rule parts."""
    return word.isalpha() and (word.isascii() or max(word) < "\u0530")
