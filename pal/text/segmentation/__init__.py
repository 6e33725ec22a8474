"""Cutting raw text into sentences and tokens, without altering or moving a character.

`lines` joins wrapped lines, `runs` cuts each run of non-blank characters into tokens and marks
where a sentence may end, and `stops` settles those marks by what follows them.
"""

import re
from functools import lru_cache
from itertools import chain, islice

from pal import limits
from pal.text.forms import Respelling, composed
from pal.text.placed import Placed
from pal.text.segmentation.languages import has_rules, language_of
from pal.text.segmentation.lines import unwrap
from pal.text.segmentation.runs import Runs
from pal.text.segmentation.stops import Stops

__all__ = ["RUN", "cut", "has_rules", "place", "positions", "segment", "split_at_spaces"]

# Text with no full stops is cut into pieces of this size. More would part fewer spans, but would
# take longer to read than an annotator can be asked to spend on one task.
_TOKENS_IN_SENTENCE = 400
_LINES_AT_ONCE = 1_000  # it bounds the memory; no rule looks past the end of a line

# Stored projects count a text's non-blank characters, so the set of blanks must never change.
RUN = re.compile(r"[^\s\ufeff\u200b]+")
_TOKEN = re.compile(r"[^\t\n]+")
_LINE = re.compile(r"[^\r\n]+")
_FULL_SENTENCE = re.compile(rf"((?:[^\t]+\t){{{_TOKENS_IN_SENTENCE - 1}}}[^\t]+)\t|(.+)")


def cut(text: str, language: str) -> str:
    """Return the non-blank characters, with tabs between tokens and line feeds between sentences.

    A blank text gives "". A text is cut in the same places in every Unicode form.
    """
    if not text.isascii() and (normal := composed(text)) != text:
        tokens = _spelt_as(text, _cut(normal, language))
        if max(map(len, _TOKEN.findall(tokens)), default=0) <= limits.CHARACTERS_IN_TOKEN:
            return tokens
    return _cut(text, language)


def _spelt_as(text: str, tokens: str) -> str:
    """Return the tokens of another form of the text, in the text's own characters."""
    characters, lines = "".join(RUN.findall(text)), tokens.split("\n")
    respelling = Respelling("".join(_TOKEN.findall(tokens)), characters)
    sentences, offset, start = [], 0, 0
    for line in lines:
        pieces = []
        for token in line.split("\t"):
            end = respelling.end(offset := offset + len(token))
            pieces.append(characters[start:end])
            start = end
        sentences.append("\t".join(filter(None, pieces)))
    return "\n".join(filter(None, sentences))


def _cut(text: str, language: str) -> str:
    runs, stops = _rules(language)
    lines, parts = map(runs.cut_line, unwrap(text)), []
    while marked := "\n".join(islice(lines, _LINES_AT_ONCE)):
        sentences = (tokens := stops.settle(marked)).split("\n")
        is_short = max(map(len, sentences)) <= 2 * _TOKENS_IN_SENTENCE
        parts.append(tokens if is_short else "\n".join(map(_shorten, sentences)))
    return "\n".join(parts)


def positions(text: str) -> list[int]:
    """Return the offset of each non-blank character."""
    return list(chain.from_iterable(range(*run.span()) for run in RUN.finditer(text)))


def place(text: str, tokens: str) -> list[Placed]:
    """Find where each sentence stands in the text. `tokens` is what `cut` made of that text."""
    placed, end = [], 0
    for sentence in tokens.split("\n") if tokens else ():
        words, extents = tuple(sentence.split("\t")), []
        for token in words:
            start = text.index(token, end)
            end = start + len(token)
            extents.append((start, end))
        placed.append(Placed(words, tuple(extents)))
    return placed


def segment(text: str, language: str) -> list[Placed]:
    """Return the text's sentences, with where each token stands."""
    return place(text, cut(text, language))


def split_at_spaces(text: str) -> str:
    """Cut a text with each line as a sentence, and each run of non-blank characters as a token."""
    return "\n".join(filter(None, ("\t".join(RUN.findall(line)) for line in _LINE.findall(text))))


@lru_cache(maxsize=4)  # each remembers its own runs
def _rules(code: str) -> tuple[Runs, Stops]:
    language = language_of(code)
    return Runs(language), Stops(language)


def _shorten(sentence: str) -> str:
    if sentence.count("\t") < _TOKENS_IN_SENTENCE:
        return sentence
    return "\n".join(full or rest for full, rest in _FULL_SENTENCE.findall(sentence))
