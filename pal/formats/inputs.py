"""Whatever a user brings: raw text, tables of text, BRAT documents and column files."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, groupby
from pathlib import Path
from statistics import median, mode
from typing import Any

from pal import limits
from pal.errors import PalError, counted, listed
from pal.formats.columns.boundaries import document_ids, is_comment, is_document_mark
from pal.formats.columns.labelled import read_columns, split_fields
from pal.formats.columns.pool import read_pool
from pal.formats.files import read_document, read_text
from pal.formats.standoff import brat
from pal.formats.standoff.alignment import align
from pal.formats.standoff.brat_config import COVERS, HELD_OUT, TEST, UNCHECKED
from pal.formats.standoff.marks import Findings, Mark
from pal.formats.tables import rows as tables
from pal.text.placed import Extent, Placed
from pal.text.segmentation import segment
from pal.text.sentences import Sentence, count_chunks
from pal.text.tags import BARE, TagStyle

_TABLES, _JSON = (".csv", ".tsv"), (".jsonl", ".ndjson", ".json")
_SUFFIXES = (".txt", ".text", ".md", ".conll", ".iob", ".bio", *_TABLES, *_JSON)
_ROW = "table row"


@dataclass(frozen=True)
class Document:
    name: str
    kind: str  # what it was read as, for the summary
    text: str | None  # None if it came as tokens
    sentences: list[Sentence]
    extents: list[tuple[Extent, ...]]  # of each sentence's tokens in the text
    checked: set[int] = field(default_factory=set)  # the sentences whose labels are real
    group: str = ""
    fields: dict[str, Any] = field(default_factory=dict)  # a table row's other columns
    loose: bool = False  # a column file with no document marks, so perhaps no one document
    source: Path = Path()  # the file with its annotations, or else with its text
    # From PAL's BRAT export, the sentences that are not to be trained on. Those in `test` are in
    # `checked` too, and those in `held_out` may be.
    test: set[int] = field(default_factory=set)
    held_out: set[int] = field(default_factory=set)


@dataclass
class Reader:
    style: TagStyle
    types: Sequence[str]
    language: str
    findings: Findings
    column: str | None = None
    form: str = "auto"  # or text, table or columns
    ignore_labels: bool = False
    group: str | None = None  # the column or field that gives each row's group
    empty_is_checked: bool = False  # whether an empty .ann file says that there are no chunks

    def read(self, paths: Sequence[Path]) -> Iterator[Document]:
        """The documents that have text. Once all are read, notes name the rest and any repeats."""
        names: Counter[str] = Counter()
        empty_rows, empty_files, marked = [], [], []
        for given in paths:
            for path in self._files(given):
                name = (
                    path.relative_to(given).with_suffix("").as_posix()
                    if given.is_dir()
                    else path.stem
                )
                name = name.encode(errors="replace").decode()
                has_text = False
                for document in self._documents(path, name):
                    if document.sentences:
                        has_text = True
                        names[document.name] += 1
                        if document.test or document.held_out:
                            marked.append(document.name)
                        yield document
                    elif document.kind == _ROW:
                        empty_rows.append(f"{document.name} in {path}")
                if not has_text:
                    empty_files.append(str(path))
        repeated = [f"{name} ({count:,} times)" for name, count in names.items() if count > 1]
        self._note("Left out: {} with no text", "row", empty_rows)
        self._note("Left out: {} with no text", "file", empty_files)
        self._note("More than one document has the same id or name, for {}", "name", repeated)
        self._note("Sentences are marked as test or held out in {}", "document", marked)

    def _note(self, heading: str, noun: str, items: Sequence[str]) -> None:
        if items:
            self.findings.notes.append(
                f"{heading.format(counted(len(items), noun))}: {listed(items)}."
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
            for row in read(read_text(path), path, self.column or "text", self.group):
                document = self._raw(path, row.id or f"{name}_{row.line}", _ROW, row.text)
                yield replace(document, group=row.group, fields=row.fields)
        elif self.group:
            raise PalError(
                f"--group names a column of a table, but {path} is read as "
                f"{'a column file of tokens' if form == 'columns' else 'text'}. Add it on its own, "
                "without --group."
            )
        elif form == "columns":
            yield from self._tokenised(path, name)
        elif path.with_suffix(".ann").is_file() and not self.ignore_labels:
            yield self._annotated(path, name)
        else:
            yield self._raw(path, name, "text", read_document(path))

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

    def _raw(self, path: Path, name: str, kind: str, text: str) -> Document:
        placed = segment(text, self.language)
        sentences = [Sentence(p.tokens) for p in placed]
        return Document(name, kind, text, sentences, _extents(placed), source=path)

    def _tokenised(self, path: Path, name: str) -> Iterator[Document]:
        labelled = self._has_labels(_head(path)) and not self.ignore_labels
        if labelled:
            file = read_columns(path, self.style, self.types)
            sentences, numbers = file.sentences, file.documents
            labelled = bool(count_chunks(sentences))  # a column of nothing but O is a placeholder
        if not labelled:
            pool = read_pool(path)
            sentences, numbers = list(map(Sentence, pool.corpus)), pool.documents.tolist()
        kind = "labelled column file" if labelled else "file of tokens"
        parts = _by_document(path, name, sentences, numbers) if numbers else [(name, sentences)]
        for own_name, own in parts:
            checked = set(range(len(own))) if labelled else set()
            yield Document(own_name, kind, None, own, [], checked, loose=not numbers, source=path)

    def _annotated(self, path: Path, name: str) -> Document:
        (marked,) = brat.read_document(path.with_suffix(".ann"), self.types, self.findings.resolve)
        text = marked.text
        marks = [mark for mark in marked.marks if mark.type not in COVERS]
        keep = [extent for mark in marks for extent in mark.fragments]
        keep += [gap for mark in marks for gap in mark.bridges(text)]
        placed = segment(text, self.language, keep)
        sentences = align(text, placed, marks, marked.findings)
        self.findings.absorb(marked.findings)
        if max(map(len, sentences), default=0) > limits.TOKENS_IN_SENTENCE:
            raise PalError(
                f"{marked.source} has a span of over {limits.TOKENS_IN_SENTENCE:,} tokens."
            )
        if not marked.marks and not self.empty_is_checked:
            self.findings.notes.append(
                "A text with an empty .ann file is taken as not yet annotated."
            )
            return self._raw(path, name, "text", text)
        checked = set(range(len(placed))) - _covered(placed, marked.marks, UNCHECKED)
        in_test = _covered(placed, marked.marks, TEST)
        test = in_test & checked
        held_out = (in_test | _covered(placed, marked.marks, HELD_OUT)) - test
        return Document(
            name,
            "annotated text",
            text,
            sentences,
            _extents(placed),
            checked,
            source=marked.source,
            test=test,
            held_out=held_out,
        )


def _by_document(
    path: Path, name: str, sentences: list[Sentence], numbers: list[int]
) -> Iterator[tuple[str, list[Sentence]]]:
    """Each marked document's name and sentences. One with no id is numbered from 1."""
    ids = document_ids(path)
    runs = groupby(zip(numbers, sentences, strict=True), lambda pair: pair[0])
    for place, (number, pairs) in enumerate(runs, 1):
        yield ids.get(number, f"{name}_{place}"), [sentence for _, sentence in pairs]


def _covered(placed: Sequence[Placed], marks: Iterable[Mark], type_: str) -> set[int]:
    """The sentences that a mark of this type overlaps."""
    starts = [sentence.extents[0][0] for sentence in placed]
    ends = [sentence.extents[-1][1] for sentence in placed]
    changes = [0] * (len(placed) + 1)  # in how many marks lie over a sentence
    for start, end in (extent for mark in marks if mark.type == type_ for extent in mark.fragments):
        changes[bisect_right(ends, start)] += 1
        changes[bisect_left(starts, end)] -= 1
    return {number for number, depth in enumerate(accumulate(changes)) if depth > 0}


def _extents(placed: Sequence[Placed]) -> list[tuple[Extent, ...]]:
    return [sentence.extents for sentence in placed]


def _head(path: Path) -> str:
    """The first lines less marks, to judge a file's form by. Its reader checks the encoding."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = file.read(20_000).split("\n")
    return "\n".join(line for line in lines if not (is_comment(line) or is_document_mark(line)))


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
