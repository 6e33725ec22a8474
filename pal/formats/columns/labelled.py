"""Labelled column files: a token and its label on each line, an empty line after a sentence.

Each distinct line is interpreted and checked once. The file is then a list of their numbers.
"""

import re
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from pal import limits
from pal.errors import PalError, error_at, quote
from pal.formats.columns.boundaries import DOCUMENT_MARK as DOCUMENT_MARK
from pal.formats.columns.boundaries import is_comment, is_document_mark
from pal.formats.files import Opener, decode, decode_line, line_blocks, numbered_lines
from pal.text.sentences import Sentence, Span
from pal.text.tags import BARE, TagStyle

if TYPE_CHECKING:
    from pal.text.corpus import Array

TOKEN_HEADINGS = {"token", "tokens", "word", "words", "text", "form"}
_LABEL_HEADINGS = {"label", "labels", "tag", "tags", "ner", "ner_tag", "ner_tags", "bio", "iob"}
_SPACED_FIELD = re.compile(r"[^ \t\r\n]+")
_TABBED_FIELD = re.compile(r"[^ \t\r\n]+(?: +[^ \t\r\n]+)*")

_IGNORED, _EMPTY, _MARK, _FIRST_ROW = range(4)  # the numbers of lines; rows count on from the last
# A file's shape has a character for each line: one of these, or else one that stands for its tag.
_NO_TOKEN = "# |"  # in the order of the numbers above
_OUTSIDE = "O"
_FIRST_TAG = 128
_SENTENCE = re.compile("[^# |][^ |]*")
_SENTENCE_OR_MARK = re.compile(rf"{_SENTENCE.pattern}|\|")
_TAGGED_RUN = re.compile("[^O]+")
_Value = TypeVar("_Value")
Split = Callable[[str], list[str] | None]  # from a line to its fields, or to None for a comment


@dataclass(frozen=True, eq=False)
class ColumnFile:
    path: Path
    sentences: list[Sentence]
    shape: str = ""  # a character for each line
    label_column: int = 1
    # For each sentence, how many document marks precede it. Empty if the file has none.
    documents: list[int] = field(default_factory=list)

    @cached_property
    def _extents(self) -> list[tuple[int, int]]:
        return [match.span() for match in _SENTENCE.finditer(self.shape)]

    @cached_property
    def lines(self) -> list[int]:
        """Where each sentence starts, counted from 1."""
        return [first + 1 for first, _ in self._extents]

    @cached_property
    def token_lines(self) -> list[list[int]]:
        """The line of each token, for each sentence."""
        return list(map(self._lines_of, range(len(self.sentences))))

    def _lines_of(self, sentence: int) -> list[int]:
        return [n + 1 for n in range(*self._extents[sentence]) if self.shape[n] not in _NO_TOKEN]

    def edited(self, changes: Mapping[int, Sentence | None], style: TagStyle) -> bytes:
        """Return the file with some sentences relabelled or dropped, and all else as it is."""
        data, lines = self.path.read_bytes(), dict[int, str]()
        starts = _line_starts(data)

        def line_at(number: int) -> str:
            return decode(data[starts[number] : starts[number + 1]], self.path)

        for number, sentence in changes.items():
            places = self._lines_of(number)
            if sentence is None:
                for at in range(places[0] - 1, min(places[-1] + 1, len(starts) - 1)):
                    if not is_document_mark(line_at(at).lstrip("\ufeff").rstrip("\r\n")):
                        lines[at] = ""
                continue
            for line, tag in zip(places, style.tags(sentence), strict=True):
                text = line_at(line - 1)
                fields = _TABBED_FIELD if "\t" in text.rstrip() else _SPACED_FIELD
                label = list(fields.finditer(text))[self.label_column]
                lines[line - 1] = text[: label.start()] + tag + text[label.end() :]
        parts, end, whole = list[bytes | memoryview](), 0, memoryview(data)
        for at in sorted(lines):
            parts += [whole[end : starts[at]], lines[at].encode()]
            end = starts[at + 1]
        return b"".join([*parts, whole[end:]])


def _line_starts(data: bytes) -> "Array":
    """Return where each line starts and the last ends, without making a string of each."""
    import numpy as np

    codes = np.frombuffer(data, np.uint8)
    is_start = np.append(True, codes == ord("\n"))
    if b"\r" in data:
        is_start[1:] |= (codes == ord("\r")) & ~np.append(is_start[2:], False)
    is_start[-1] = True
    return np.flatnonzero(is_start)


class _Row(NamedTuple):
    line: str
    fields: list[str]


def split_fields(line: str) -> list[str]:
    """Split a line at tabs if it has one, so that a token may hold a space, or else at spaces."""
    line = line.rstrip(" \t")
    if "\t" not in line:
        return [field for field in line.split(" ") if field]
    token, *others = [f.strip(" ") for f in line.split("\t")] if " " in line else line.split("\t")
    return [token, *filter(None, others)]


def write_columns(sentences: Iterable[Sentence], style: TagStyle) -> str:
    outside, parts = f"\t{style.outside}\n", []
    for sentence in sentences:
        tokens, at = sentence.tokens, 0
        for start, end, type_ in sentence.spans:
            parts.append(outside.join(tokens[at : start + 1]) + f"\t{style.beginning}{type_}\n")
            parts += [f"{token}\t{style.inside}{type_}\n" for token in tokens[start + 1 : end]]
            at = end
        parts.append(outside.join((*tokens[at:], "\n")))
    return "".join(parts)


def as_written(
    path: Path, content: bytes, sentences: list[Sentence], style: TagStyle
) -> ColumnFile | None:
    """Return the file if it is just what these sentences give, which is quicker than parsing."""
    if content.rstrip(b"\n") != write_columns(sentences, style).encode().rstrip(b"\n"):
        return None
    return ColumnFile(path, sentences, " ".join([_OUTSIDE * len(s.tokens) for s in sentences]))


def read_columns(
    path: Path,
    style: TagStyle,
    types: Collection[str] = (),
    split: Split = split_fields,
    opener: Opener | None = None,
) -> ColumnFile:
    """Read every label in the file. `types` only helps to tell which column holds them."""
    labels = _Labels(style, {name.casefold() for name in types})
    lines = _Lines(path, split, opener)
    lines.drop_header(labels)
    if not lines.rows:
        return ColumnFile(path, [])
    token_column, label_column = _checked_columns(lines, labels)

    tokens = [""] * (max(lines.rows) + 1)
    shapes = [*_NO_TOKEN, *tokens[_FIRST_ROW:]]
    tags = _Tags(style)
    for number, (_, fields) in lines.rows.items():
        tokens[number] = sys.intern(fields[token_column])
        shapes[number] = tags[fields[label_column]]
    shape = "".join([shapes[number] for number in lines.numbers])
    words = filter(None, [tokens[number] for number in lines.numbers])

    sentences, documents, marks = [], [], 0
    for match in _SENTENCE_OR_MARK.finditer(shape):
        if match[0] == _NO_TOKEN[_MARK]:
            marks += 1
            continue
        stray = match[0].replace(_NO_TOKEN[_IGNORED], "")
        if len(stray) > limits.TOKENS_IN_SENTENCE:
            raise error_at(path, match.start() + 1, limits.LONG_SENTENCE)
        sentences.append(Sentence(tuple(islice(words, len(stray))), tags.spans(stray)))
        documents.append(marks)
    return ColumnFile(path, sentences, shape, label_column, documents if marks else [])


@dataclass(frozen=True)
class _Labels:
    style: TagStyle
    types: set[str]

    def listed(self, value: str) -> bool:
        return self.style.parse(value)[1].casefold() in self.types

    def plausible(self, value: str) -> bool:
        return self.style.parse(value)[0] != BARE or self.listed(value)


class _Distinct(dict[bytes, int]):
    """Maps a line to its number, working each new line out on first sight."""

    def __init__(self, path: Path, split: Split) -> None:
        self.path = path
        self.split = split
        self.rows: dict[int, _Row] = {}

    def __missing__(self, raw: bytes) -> int:
        line = decode_line(raw, self.path, 0)
        if is_document_mark(line):
            number = _MARK
        elif is_comment(line) or (fields := self.split(line)) is None:
            number = _IGNORED
        elif fields:
            number = _FIRST_ROW + len(self.rows)
            self.rows[number] = _Row(line, fields)
        else:
            number = _EMPTY
        self[raw] = number
        return number


class _Lines:
    """A file as a number for each line, with the row that each stands for."""

    def __init__(self, path: Path, split: Split, opener: Opener | None) -> None:
        self.path = path
        self.numbers: list[int] = []
        distinct = _Distinct(path, split)
        try:
            for block in line_blocks(path, opener):
                self.numbers += map(distinct.__getitem__, block.splitlines())
        except PalError:
            for _ in numbered_lines(path, opener):  # again, to say where
                pass
            raise
        self.rows = distinct.rows

    @cached_property
    def _counts(self) -> Counter[int]:
        return Counter(self.numbers)

    def drop_header(self, labels: _Labels) -> None:
        """Drop the first row if it has no label, and names its columns as headers do."""
        first = self.rows[_FIRST_ROW].fields if self.rows else []
        if len(first) < 2 or any(map(labels.plausible, first[1:])):
            return
        rest = dict(self.rows)
        if self.numbers.count(_FIRST_ROW) == 1:
            del rest[_FIRST_ROW]
        names = {field.casefold() for field in first}
        others = {row.fields[-1] for row in rest.values()}
        unlike_the_rest = len(first[-1]) > 2 and others and all(map(labels.plausible, others))
        named = names & (TOKEN_HEADINGS | _LABEL_HEADINGS) and first[-1] not in others
        if named or unlike_the_rest:  # and so it occurs only once
            self.numbers[self.numbers.index(_FIRST_ROW)] = _IGNORED
            self.rows = rest

    def tally(self, values: Iterable[_Value]) -> Counter[_Value]:
        """Count the lines that have each value, given one value for each row."""
        tally: Counter[_Value] = Counter()
        for number, value in zip(self.rows, values, strict=True):
            tally[value] += self._counts[number]
        return tally

    def error(self, number: int, cause: str) -> PalError:
        """Make an error at the first line that has this row."""
        return error_at(self.path, self.numbers.index(number) + 1, cause)


class _Tags(dict[str, str]):
    """Maps a tag to the character that stands for it in a file's shape."""

    def __init__(self, style: TagStyle) -> None:
        self._style = style
        self._spelling: dict[str, str] = {}
        self._runs: dict[tuple[int, str], tuple[Span, ...]] = {}

    def __missing__(self, tag: str) -> str:
        self[tag] = _OUTSIDE if self._style.parse(tag)[0] == "O" else chr(_FIRST_TAG + len(self))
        self._spelling[self[tag]] = tag
        return self[tag]

    def spans(self, shape: str) -> tuple[Span, ...]:
        """Decode a sentence's spans. Each run of tags is decoded once for each position."""
        spans: list[Span] = []
        for match in _TAGGED_RUN.finditer(shape):
            at, run = key = match.start(), match[0]
            if key not in self._runs:
                decoded = self._style.spans(map(self._spelling.__getitem__, run))
                self._runs[key] = tuple(Span(at + a, at + b, type_) for a, b, type_ in decoded)
            spans += self._runs[key]
        return tuple(spans)


def _checked_columns(lines: _Lines, labels: _Labels) -> tuple[int, int]:
    """Return the columns of the tokens and of the labels, and check that every row has both."""
    rows = lines.rows.values()
    widths = [len(row.fields) for row in rows]
    width = widths[0] if len(set(widths)) == 1 else lines.tally(widths).most_common(1)[0][0]
    # A first column of numbers counts the tokens or the sentences.
    token_column = int(width > 2 and all(row.fields[0].isdecimal() for row in rows))
    label_column = _label_column(lines, range(token_column + 1, width), labels)
    for number, row in lines.rows.items():
        if fault := _fault(row, width, token_column, label_column, labels):
            raise lines.error(number, fault)
    return token_column, label_column


def _label_column(lines: _Lines, candidates: range, labels: _Labels) -> int:
    """Find the one column with the project's types, or else the last that looks like tags."""
    if len(candidates) < 2:
        return candidates.start
    values = {
        c: lines.tally(row.fields[c] if c < len(row.fields) else "" for row in lines.rows.values())
        for c in candidates
    }
    for counts in values.values():
        del counts[""]  # rows that are too short
    tag_like = [
        column
        for column, counts in values.items()
        if 2 * sum(n for value, n in counts.items() if labels.plausible(value)) > counts.total()
    ]
    listed = [column for column in tag_like if any(map(labels.listed, values[column]))]
    for number, row in lines.rows.items() if len(listed) > 1 else ():
        if len({row.fields[c] for c in listed if c < len(row.fields)}) > 1:
            columns = " and ".join(str(column + 1) for column in listed)
            cause = f"columns {columns} both hold labels, and they differ here. Keep one of them."
            raise lines.error(number, cause)
    if not tag_like:
        number, row = next(iter(lines.rows.items()))
        cause = f"no column holds labels such as O and B-type: {quote(row.line)}."
        raise lines.error(number, cause)
    # A column of zeros, such as a flag, only looks like tags.
    lettered = [column for column in tag_like if not all(map(str.isdecimal, values[column]))]
    return (listed or lettered or tag_like)[-1]


def _fault(row: _Row, width: int, token_column: int, label_column: int, labels: _Labels) -> str:
    fields = row.fields
    if len(fields) <= label_column:
        if width == 1 and re.search("[,;|]", row.line[1:]):
            return (
                f"{quote(row.line)} has no tab or space between token and label. Commas and "
                "semicolons are part of tokens, so save the file with tabs between the columns."
            )
        return f"{quote(row.line)} has no label. Give each token a tab and a label."
    token, label = fields[token_column], fields[label_column]
    if not token:
        return "there is a label but no token."
    if len(token) > limits.CHARACTERS_IN_TOKEN:
        return limits.LONG_TOKEN
    if label.startswith('"'):
        return f"the label {label} is in quotation marks. Save the file without quoting."
    if len(label.split()) != 1:
        return f"the label {quote(label)} has a space in it."
    if len(fields) != width and (
        not labels.plausible(label) or any(map(labels.plausible, fields[width:]))
    ):
        return (
            f"{quote(row.line)} has {len(fields)} columns where most lines have {width}, so its "
            "label is unclear. If the token has a space in it, put a tab before the label."
        )
    return ""
