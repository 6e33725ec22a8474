"""Labelled column files: a token and its label on each line, an empty line after a sentence."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from typing import NamedTuple

from pal import limits
from pal.errors import error_at, quote
from pal.formats.files import numbered_lines, read_exact
from pal.text.sentences import Sentence
from pal.text.tags import BARE, TagStyle

DOCUMENT_MARK = "-DOCSTART-"
TOKEN_HEADINGS = {"token", "tokens", "word", "words", "text", "form"}
_LABEL_HEADINGS = {"label", "labels", "tag", "tags", "ner", "ner_tag", "ner_tags", "bio", "iob"}
_SPACED_FIELD = re.compile(r"[^ \t\r\n]+")
_TABBED_FIELD = re.compile(r"[^ \t\r\n]+(?: +[^ \t\r\n]+)*")
_COMMENT = re.compile(r"# [\w.]+( id)? = ")  # as in CoNLL-U; a lone # is a token


@dataclass(frozen=True, eq=False)
class ColumnFile:
    path: Path
    sentences: list[Sentence]
    token_lines: list[list[int]]  # for each sentence, counted from 1
    label_column: int = 1

    @property
    def lines(self) -> list[int]:
        """Where each sentence starts."""
        return [numbers[0] for numbers in self.token_lines]

    def edited(self, changes: Mapping[int, Sentence | None], style: TagStyle) -> str:
        """The file with new labels for some sentences, or without them. All else stays as it is."""
        lines = list(StringIO(read_exact(self.path), newline=""))
        for number, sentence in changes.items():
            own = self.token_lines[number]
            if sentence is None:
                lines[own[0] - 1 : own[-1] + 1] = [""] * len(lines[own[0] - 1 : own[-1] + 1])
                continue
            for line, tag in zip(own, style.tags(sentence), strict=True):
                text = lines[line - 1]
                fields = _TABBED_FIELD if "\t" in text.rstrip() else _SPACED_FIELD
                label = list(fields.finditer(text))[self.label_column]
                lines[line - 1] = text[: label.start()] + tag + text[label.end() :]
        return "".join(lines)


class _Row(NamedTuple):
    number: int
    line: str
    fields: list[str]


def split_fields(line: str) -> list[str]:
    """Tabs separate the columns of a line that has one, so a token may hold a space."""
    line = line.rstrip(" \t")
    if "\t" not in line:
        return [field for field in line.split(" ") if field]
    token, *others = (field.strip(" ") for field in line.split("\t"))
    return [token, *filter(None, others)]


def write_columns(sentences: Iterable[Sentence], style: TagStyle) -> str:
    return "".join(
        "".join(f"{token}\t{tag}\n" for token, tag in zip(s.tokens, style.tags(s), strict=True))
        + "\n"
        for s in sentences
    )


def read_columns(path: Path, style: TagStyle, types: Collection[str] = ()) -> ColumnFile:
    """Read every label in the file. `types` only helps to tell which column holds them."""
    labels = _Labels(style, {name.casefold() for name in types})
    groups = _drop_header(_read_rows(path), labels)
    rows = [row for group in groups for row in group]
    if not rows:
        return ColumnFile(path, [], [])
    width = Counter(len(row.fields) for row in rows).most_common(1)[0][0]
    token_column = int(width > 2 and _is_numbered(groups))
    label_column = _label_column(path, rows, range(token_column + 1, width), labels)
    for row in rows:
        if fault := _fault(row, width, token_column, label_column, labels):
            raise error_at(path, row.number, fault)
    sentences = [
        Sentence(
            tuple(row.fields[token_column] for row in group),
            style.spans(row.fields[label_column] for row in group),
        )
        for group in groups
    ]
    return ColumnFile(
        path, sentences, [[row.number for row in group] for group in groups], label_column
    )


@dataclass(frozen=True)
class _Labels:
    style: TagStyle
    types: set[str]

    def listed(self, value: str) -> bool:
        return self.style.parse(value)[1].casefold() in self.types

    def plausible(self, value: str) -> bool:
        return self.style.parse(value)[0] != BARE or self.listed(value)


def _read_rows(path: Path) -> list[list[_Row]]:
    groups: list[list[_Row]] = [[]]
    for number, line in numbered_lines(path):
        fields = split_fields(line)
        if not fields or fields[0] == DOCUMENT_MARK:
            if groups[-1]:
                groups.append([])
        elif "\t" in line or not _COMMENT.match(line):
            groups[-1].append(_Row(number, line, fields))
            if len(groups[-1]) > limits.TOKENS_IN_SENTENCE:
                raise error_at(path, groups[-1][0].number, limits.LONG_SENTENCE)
    return [group for group in groups if group]


def _drop_header(groups: list[list[_Row]], labels: _Labels) -> list[list[_Row]]:
    """A first row is a header if it has no label, and names its columns as headers do."""
    if not groups:
        return groups
    first = groups[0][0].fields
    names = {field.casefold() for field in first}
    if len(first) < 2 or any(map(labels.plausible, first[1:])):
        return groups
    rest = [group for group in (groups[0][1:], *groups[1:]) if group]
    others = {row.fields[-1] for group in rest for row in group}
    unlike_the_rest = len(first[-1]) > 2 and others and all(map(labels.plausible, others))
    named = names & (TOKEN_HEADINGS | _LABEL_HEADINGS) and first[-1] not in others
    return rest if named or unlike_the_rest else groups


def _is_numbered(groups: list[list[_Row]]) -> bool:
    """Whether the first column counts the tokens or the sentences, and so holds no tokens."""
    return all(row.fields[0].isdecimal() for group in groups for row in group)


def _label_column(path: Path, rows: list[_Row], candidates: range, labels: _Labels) -> int:
    """The one column with the project's types in it, or else the last that looks like tags."""
    if len(candidates) < 2:
        return candidates.start
    values = {c: Counter(r.fields[c] for r in rows if c < len(r.fields)) for c in candidates}
    tag_like = [
        column
        for column, counts in values.items()
        if 2 * sum(n for value, n in counts.items() if labels.plausible(value)) > counts.total()
    ]
    listed = [column for column in tag_like if any(map(labels.listed, values[column]))]
    for row in rows if len(listed) > 1 else ():
        if len({row.fields[c] for c in listed if c < len(row.fields)}) > 1:
            columns = " and ".join(str(column + 1) for column in listed)
            cause = f"columns {columns} both hold labels, and they differ here. Keep one of them."
            raise error_at(path, row.number, cause)
    if not tag_like:
        cause = f"no column holds labels such as O and B-type: {quote(rows[0].line)}."
        raise error_at(path, rows[0].number, cause)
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
