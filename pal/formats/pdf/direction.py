"""From the order in which a PDF shows Hebrew, Arabic and the like, to that in which it is read.

This undoes Unicode's bidirectional algorithm, which may show two texts alike.
"""

import re
from bisect import bisect
from collections.abc import Callable
from functools import cache, cached_property
from typing import NamedTuple
from unicodedata import bidirectional, category, combining, normalize

_LETTERS = "\u0590-\u08ff\ufb1d-\ufdcf\ufdf0-\ufdff\ufe70-\ufefc"
RIGHT_TO_LEFT = re.compile(f"[{_LETTERS}]")
_SHAPED = re.compile("[\ufb1d-\ufdcf\ufdf0-\ufdf9\ufe70-\ufefc]")  # a letter's form in a word
_LAM_ALEF = re.compile("[آأإا]ل|ل[آأإا]")
_ALLAH = re.compile(r"ا?لل\W*ه")
_UNIT = re.compile(
    r"(?i)(?:[kmcdnµμ]?(?:g|l|m|mol|eq)|mcg|mmhg|i?u|cc|bpm|kcal|gy|[km]?hz|h|min|sec)\b"
)
_OPENING, _CLOSING = "([{«‹", ")]}»›"
_MIRRORED = dict(zip("<>≤≥", "><≥≤", strict=True))
_LATIN = re.compile(rf"[^\W{_LETTERS}]+")
_BOTH_WAYS = 0.15  # how near to half of its words a page has, if it is in two languages
STRETCH = "\ufe73"  # stands for a stroke that only fills out an Arabic line
_UNDER_MARK = 0.08  # of the size: PDFium may give the width of a mark for that of its letter
_TOUCHING = 0.005  # of the size
# Patterns are on a letter for each glyph: L, R, N for a digit, and ( for any bracket.
_CLASSES = {"L": "L", "R": "R", "AL": "R", "EN": "N", "AN": "N", "ES": "-", "ET": "%", "WS": " "}
_SIGNS = dict.fromkeys(".,:،", ".") | dict.fromkeys(";?!؛؟", ";") | {"/": "/", "٫": "/", "٬": "/"}
_SIGNS |= dict.fromkeys(_OPENING + _CLOSING, "(")
_NUMBER = {False: r"%*N+(?:[-./]N+)*%*", True: r"N+(?:[./]N+)*%*"}  # by whether it is in Arabic
_INSIDE = r"[^R(]*[LN]%*|[^R(]*\([^R(]*[LN][^R(]*\("
_RIGHTWARD = {
    is_arabic: re.compile(rf"(?:{number}[ -]?)?L(?:{_INSIDE})*|{number}")
    for is_arabic, number in _NUMBER.items()
}
_LAST_NUMBER = re.compile(r"(?<=[L%])( [.;]*)%*N+(?:[-./]N+)*%*$")
_LEFTWARD = re.compile(r"R(?:[^L]*R)?")
# Punctuation follows its word, and so shows which way a line runs.
_RUNS_LEFT, _RUNS_RIGHT = re.compile(r"^[.;][LRN(%]|L [.;]R"), re.compile(r"[LR][.;]$|L[.;] R")


class Glyph(NamedTuple):
    text: str
    left: float
    right: float
    y: float
    size: float
    place: int  # among the page's characters


@cache
def _ligatures() -> set[str]:
    return {normalize("NFKC", chr(code)) for code in range(0xFC00, 0xFDFC)}


def _class_of(text: str) -> str:
    first = next(filter(str.isprintable, text), "\ufffd")
    return _SIGNS.get(first) or _CLASSES.get(bidirectional(first), "x")


class Direction:
    """Orders the lines of one page, and gathers what cannot be known from it."""

    def __init__(self, text: str, points_left: Callable[[int], bool | None]) -> None:
        self._text, self._points_left = text, points_left
        self._reversed_ligatures = 0  # less those that are not
        self.doubts: list[str] = []
        self.has_marks_between = False  # two letters, with none that shows which they belong to

    @cached_property
    def _share(self) -> float:
        """How many of the page's words are read from the right."""
        if self._text.isascii() or not RIGHT_TO_LEFT.search(self._text):
            return 0
        words = [word for word in self._text.split() if any(map(str.isalpha, word))]
        return sum(bool(RIGHT_TO_LEFT.search(word)) for word in words) / max(len(words), 1)

    @property
    def is_leftward(self) -> bool:
        return self._share >= 0.5

    def as_seen(self, lines: list[list[Glyph]]) -> list[list[Glyph]]:
        """Return each line's glyphs from left to right, each with all its letters and marks."""
        parted = list(map(_letters_and_marks, lines))
        texts = (glyph.text for letters, _ in parted for glyph in letters if glyph.text[1:])
        self._reversed_ligatures = sum(map(_reversal, texts))
        sides = [_side(mark, letters) for letters, marks in parted for mark in marks]
        self.has_marks_between = set(sides) == {0}
        return [self._marked(*line, sides.count(-1) > sides.count(1)) for line in parted]

    def _marked(self, letters: list[Glyph], marks: list[Glyph], are_late: bool) -> list[Glyph]:
        """Put each mark on its letter. Unshaped marks may be drawn late, and so on the next one."""
        glyphs = [glyph._replace(text=self._ordered(glyph.text)) for glyph in letters]
        bases = [number for number, glyph in enumerate(glyphs) if not glyph.text.isspace()]
        lefts = [glyphs[number].left for number in bases]
        for mark in sorted(marks, key=lambda mark: -combining(mark.text)) if bases else ():
            is_late = are_late and _side(mark, letters) in (-1, 0)
            x = mark.left - _UNDER_MARK * mark.size if is_late else (mark.left + mark.right) / 2
            number = bases[max(bisect(lefts, x) - 1, 0)]
            text, left, right, y, size, place = glyphs[number]
            right += _UNDER_MARK * size * (not combining(text[-1]))
            # The ligature of Allah has the vowel of its case last, and other marks on the lam.
            at = text.index("ه") + (mark.text in "\u064f\u0650") if _ALLAH.match(text) else 1
            glyphs[number] = Glyph(text[:at] + mark.text + text[at:], left, right, y, size, place)
        # A mark may have lifted its letter, which is no superscript for that.
        level = sorted(glyph.y for glyph in glyphs)[len(glyphs) // 2] if glyphs else 0
        return [g._replace(y=level) if RIGHT_TO_LEFT.match(g.text) else g for g in glyphs]

    def _ordered(self, letters: str) -> str:
        """Return a ligature's letters in order.

        PDFium reverses them or not, depending on the file.
        """
        if len(set(RIGHT_TO_LEFT.findall(letters))) > 1:
            if _LAM_ALEF.fullmatch(letters):
                return letters if letters[0] == "ل" else letters[::-1]
            if not self._reversed_ligatures:
                self.doubts.append(f"the order of the letters in {letters!r}")
            letters = letters[::-1] if self._reversed_ligatures > 0 else letters
        return _SHAPED.sub(lambda form: normalize("NFKC", form[0]), letters)

    def read(self, glyphs: list[Glyph]) -> str:
        """Return the text of some glyphs that stand from left to right."""
        classes = "".join(_class_of(glyph.text) for glyph in glyphs)
        cue = bool(_RUNS_LEFT.search(classes)) - bool(_RUNS_RIGHT.search(classes))
        if "R" not in classes and not (self.is_leftward and cue > 0):
            return "".join(glyph.text for glyph in glyphs)
        texts = [self._sign(glyph) if glyph.text in _MIRRORED else glyph.text for glyph in glyphs]
        letters = re.sub("[^LR]", "", classes)
        if not cue and letters[0] == letters[-1] == "R":
            cue = 1
        elif not cue and abs(self._share - 0.5) < _BOTH_WAYS:
            word = max(_LATIN.findall("".join(texts)), key=len, default="")
            self.doubts.append(f"which way the line with {word!r} runs")
        if cue > 0 or "L" not in classes or (cue == 0 and self.is_leftward):
            if re.match("[N./-]*N- ", classes):
                self.doubts.append("whether a hyphen at a line's end is a minus sign")
            return _with_brackets("".join(self._leftward(texts, classes)))
        for run in _LEFTWARD.finditer(classes):
            start, end = run.span()
            texts[start:end] = self._leftward(texts[start:end], run[0])
            if classes[:start].endswith("N "):
                self.doubts.append(f"which side of {''.join(texts[start:end])!r} a number is on")
        return _with_brackets("".join(texts))

    def _leftward(self, shown: list[str], classes: str) -> list[str]:
        """Return the texts from right to left, but for the runs of numbers and Latin letters."""
        texts = [_MIRRORED.get(text, text) for text in shown]
        is_arabic = any(bidirectional(text[0]) == "AL" for text in texts)
        for run in _RIGHTWARD[is_arabic].finditer(classes):
            start, end = run.span()
            parts = [slice(start, end)]
            if last := _LAST_NUMBER.search(run[0]):
                phrase = "".join(shown[start:end])
                if last[1] != " " or (" " not in run[0][: last.start()] and _UNIT.match(phrase)):
                    parts = [slice(start, start + last.start()), slice(start + last.end(1), end)]
                else:
                    self.doubts.append(f"whether the number comes first or last in {phrase!r}")
            for part in parts:
                texts[part] = shown[part][::-1]
        return texts[::-1]

    def _sign(self, glyph: Glyph) -> str:
        """Return a sign such as < by its shape. The file, PDFium or both may have mirrored it."""
        if (points_left := self._points_left(glyph.place)) is None:
            self.doubts.append(f"which way a {glyph.text} points")
            return glyph.text
        return glyph.text if points_left == (glyph.text in "<≤") else _MIRRORED[glyph.text]


def _letters_and_marks(characters: list[Glyph]) -> tuple[list[Glyph], list[Glyph]]:
    """Return the glyphs from left to right, and the marks on them. A glyph has one origin."""
    together: dict[tuple[float, float, bool], list[Glyph]] = {}
    for each in characters:
        if not each.text.isspace() or each.right > each.left:  # or else PDFium has put it in
            together.setdefault((each.left, each.y, each.text.isspace()), []).append(each)
    glyphs, marks = [], list[Glyph]()
    for group in together.values():
        letters = "".join(each.text for each in group if category(each.text) != "Mn")
        glyph = group[0]._replace(text=letters, right=max(each.right for each in group))
        if letters:
            right = max(each.right for each in group if category(each.text) != "Mn")
            glyphs.append(glyph._replace(right=right))
        marks += (glyph._replace(text=each.text) for each in group if category(each.text) == "Mn")
    return sorted(glyphs, key=lambda glyph: glyph.left + glyph.right), marks


def _side(mark: Glyph, letters: list[Glyph]) -> int | None:
    """Return -1 for a mark just where a word ends on the right, 1 on the left and 0 inside it."""
    offset = min(
        (abs(each.left - mark.left) for each in letters if each.right > mark.left + 1), default=0
    )
    if offset > _TOUCHING * mark.size:  # it has been fitted to its letter
        return None
    near = [each for each in letters if RIGHT_TO_LEFT.match(each.text) and each.y == mark.y]
    begins = any(abs(each.left - mark.left) < _TOUCHING * mark.size for each in near)
    ends = any(abs(each.right - mark.left) < _UNDER_MARK * mark.size for each in near)
    return begins - ends if begins or ends else None


def _reversal(letters: str) -> int:
    """Return 1 if only the reverse of the letters is a known ligature, and -1 if only they are."""
    if _LAM_ALEF.fullmatch(letters):
        return -1 if letters[0] == "ل" else 1
    return (letters[::-1] in _ligatures()) - (letters in _ligatures())


def _with_brackets(text: str) -> str:
    """Turn each bracket as its place asks, since it may have been mirrored any number of times."""
    characters, depth = list(f" {text.replace(STRETCH, '')} "), 0
    for number, character in enumerate(characters):
        if (kind := (_OPENING + _CLOSING).find(character)) >= 0:
            starts = characters[number - 1] in " " + _OPENING
            ends = _class_of(characters[number + 1]) in " .;"
            opens = starts if starts != ends else not depth
            characters[number] = (_OPENING if opens else _CLOSING)[kind % len(_OPENING)]
            depth = max(depth + (1 if opens else -1), 0)
    return "".join(characters[1:-1])
