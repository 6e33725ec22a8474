"""Whatever a user brings: raw text, tables of text, BRAT documents and column files."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from statistics import median, mode

from pal import limits
from pal.errors import PalError, counted
from pal.formats.columns.labelled import read_columns, split_fields
from pal.formats.columns.pool import read_pool
from pal.formats.files import read_document, read_text
from pal.formats.standoff import brat
from pal.formats.standoff.alignment import align
from pal.formats.standoff.brat_config import UNCHECKED
from pal.formats.standoff.marks import Findings
from pal.formats.tables import rows as tables
from pal.text.placed import Extent, Placed
from pal.text.segmentation import segment
from pal.text.sentences import Sentence, count_chunks
from pal.text.tags import BARE, TagStyle

_TABLES, _JSON = (".csv", ".tsv"), (".jsonl", ".ndjson", ".json")
_SUFFIXES = (".txt", ".text", ".md", ".conll", ".iob", ".bio", *_TABLES, *_JSON)


@dataclass(frozen=True)
class Document:
    name: str
    kind: str  # what it was read as, for the summary
    text: str | None  # None if it came as tokens
    sentences: list[Sentence]
    extents: list[tuple[Extent, ...]]  # of each sentence's tokens in the text
    checked: set[int] = field(default_factory=set)  # the sentences whose labels are real

    @property
    def digest(self) -> str:
        """The same however the text is spaced, wrapped or cut into tokens."""
        return sha256("".join(t for s in self.sentences for t in s.tokens).encode()).hexdigest()


@dataclass
class Reader:
    style: TagStyle
    types: Sequence[str]
    language: str
    findings: Findings
    column: str | None = None
    form: str = "auto"  # or text, table or columns
    ignore_labels: bool = False

    def read(self, paths: Sequence[Path]) -> Iterator[Document]:
        for given in paths:
            for path in self._files(given):
                name = (
                    path.relative_to(given).with_suffix("").as_posix()
                    if given.is_dir()
                    else path.stem
                )
                name = name.encode(errors="replace").decode()
                yield from (
                    document for document in self._documents(path, name) if document.sentences
                )

    def _files(self, path: Path) -> list[Path]:
        if not path.exists():
            raise PalError(f"There is no file or folder {path}.")
        if not path.is_dir():
            return [path.with_suffix(".txt") if path.suffix == ".ann" else path]
        visible = [
            file
            for file in sorted(path.rglob("*"))
            if file.is_file() and not any(part[0] == "." for part in file.relative_to(path).parts)
        ]
        known = (*_SUFFIXES, ".ann", ".conf")
        if others := [file.name for file in visible if file.suffix.lower() not in known]:
            files = counted(len(others), "file")
            self.findings.notes.append(
                f"Not read: {files} of other kinds in {path}, such as {others[0]}."
            )
        return [file for file in visible if file.suffix.lower() in _SUFFIXES]

    def _documents(self, path: Path, name: str) -> Iterator[Document]:
        form = self._judge(path) if self.form == "auto" else self.form
        if form == "table":
            read = tables.read_json_lines if path.suffix.lower() in _JSON else tables.read_csv
            for row, text in read(read_text(path), path, self.column or "text"):
                yield self._raw(f"{name}_{row}", "table row", text)
        elif form == "columns":
            yield self._tokenised(path, name)
        elif path.with_suffix(".ann").is_file() and not self.ignore_labels:
            yield self._annotated(path, name)
        else:
            yield self._raw(name, "text", read_document(path))

    def _judge(self, path: Path) -> str:
        suffix, head = path.suffix.lower(), _head(path)
        if suffix in _JSON or (suffix in _TABLES and self.column):
            return "table"
        if not path.with_suffix(".ann").is_file() and (
            self._has_labels(head) or _has_bare_tokens(head)
        ):
            return "columns"
        return "table" if suffix in _TABLES else "text"

    def _has_labels(self, head: str) -> bool:
        """Most lines have the same few one-word fields, and one column of them is tags."""
        rows = [split_fields(line) for line in head.splitlines() if line.strip()]
        width = mode(map(len, rows or [[]]))
        if (
            len(rows) < 2
            or width > 12
            or median(len(" ".join(row).split()) for row in rows) > width
        ):
            return False
        for column in range(1, width):
            values = [row[column] for row in rows if len(row) == width]
            tags = [value for value in values if self._is_tag(value)]
            if len(tags) > 0.6 * len(rows) and (set(tags) != {"0"} or len(rows) > 50):
                return True
        return False

    def _is_tag(self, value: str) -> bool:
        role, type_ = self.style.parse(value)
        return role != BARE or type_ in self.types

    def _raw(self, name: str, kind: str, text: str) -> Document:
        placed = segment(text, self.language)
        return Document(name, kind, text, [Sentence(p.tokens) for p in placed], _extents(placed))

    def _tokenised(self, path: Path, name: str) -> Document:
        if self._has_labels(_head(path)) and not self.ignore_labels:
            sentences = read_columns(path, self.style, self.types).sentences
            if count_chunks(sentences):  # a column of nothing but O is a placeholder
                return Document(
                    name, "labelled column file", None, sentences, [], set(range(len(sentences)))
                )
        return Document(
            name, "file of tokens", None, list(map(Sentence, read_pool(path).corpus)), []
        )

    def _annotated(self, path: Path, name: str) -> Document:
        (marked,) = brat.read_document(path.with_suffix(".ann"), self.types, self.findings.resolve)
        text, marks = marked.text, [mark for mark in marked.marks if mark.type != UNCHECKED]
        unchecked = [e for mark in marked.marks if mark.type == UNCHECKED for e in mark.fragments]
        keep = [extent for mark in marks for extent in mark.fragments]
        keep += [gap for mark in marks for gap in mark.bridges(text)]
        placed = segment(text, self.language, keep)
        sentences = align(text, placed, marks, marked.findings)
        self.findings.absorb(marked.findings)
        if max(map(len, sentences), default=0) > limits.TOKENS_IN_SENTENCE:
            raise PalError(
                f"{marked.source} has a span of over {limits.TOKENS_IN_SENTENCE:,} tokens."
            )
        if not marked.marks:
            self.findings.notes.append(
                "A text with an empty .ann file is taken as not yet annotated."
            )
            return self._raw(name, "text", text)
        checked = {
            number
            for number, own in enumerate(placed)
            if not any(a < own.extents[-1][1] and own.extents[0][0] < b for a, b in unchecked)
        }
        return Document(name, "annotated text", text, sentences, _extents(placed), checked)


def _extents(placed: Sequence[Placed]) -> list[tuple[Extent, ...]]:
    return [sentence.extents for sentence in placed]


def _head(path: Path) -> str:
    """The first lines, to judge a file's form by. Its reader checks the encoding."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(20_000)


def _has_bare_tokens(head: str) -> bool:
    """Many short lines with no spaces, in groups that are longer than a paragraph's lines."""
    lines = [line.strip() for line in head.splitlines() if line.strip()]
    single = sum(not re.search(r"\s|.[,;。].", line) for line in lines)
    groups = len(re.findall(r"\S[^\S\n]*\n\s*\n", head)) + 1
    return (
        len(lines) >= max(4, 2 * groups)
        and single > 0.9 * len(lines)
        and median(map(len, lines)) < 10
    )
