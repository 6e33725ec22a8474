"""A corpus as a table with a row for each mention. Offsets count code points of its document."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any

from pal.annotation.records import Details, merged
from pal.formats.exports.json_fields import rounded
from pal.formats.exports.layer_columns import GAP, LayerColumns, Links
from pal.formats.exports.names import free_column
from pal.formats.exports.texts import Entry, Files, Target, Text, whole
from pal.formats.standoff.marks import Mark
from pal.formats.tables.csv_writing import csv_lines
from pal.text.placed import Extent, Placed

_FIRST = ("document", "start", "end", "type", "text", "context_before", "context_after")
_LAST = ("confidence", "checked", "standing")
_NO_DETAILS = Details()
_CONTEXT = 300  # characters on each side at most, since a list can be one endless sentence


class MentionTable:
    def __init__(self, target: Target) -> None:
        self._target = target
        last = [*_LAST, *["group"] * target.has_groups]
        self._layers = LayerColumns(target, {*_FIRST, *last})
        self.columns = [*_FIRST, *self._layers.names, *last]
        for name in target.fields:
            self.columns.append(free_column(name, "_field", self.columns, target.fields))

    def rows(self, texts: Iterable[Text]) -> Iterator[list[Any]]:
        """Yield the mentions of the checked and predicted sentences, in the order of each text."""
        for text in texts:
            if text.mentions or any(entry.sentence.spans for entry in text.entries):
                yield from self.rows_of(text)

    def rows_of(self, text: Text, only: Container[int] | None = None) -> Iterator[list[Any]]:
        """Yield a text's rows: given `only`, the mentions with those numbers, checked or not."""
        content, pairs = text.laid_out()
        of_document = [text.group or None] * self._target.has_groups
        of_document += map(text.fields.get, self._target.fields)
        links = Links(text, content)
        for mark, entry, (first, last) in _mentions(text, pairs, only):
            runs = mark.fragments if len(mark.fragments) == 1 else merged(mark.fragments)
            start, end = runs[0][0], runs[-1][1]
            yield [
                text.name,
                start,
                end,
                mark.type or None,
                content[start:end] if len(runs) == 1 else GAP.join(content[a:b] for a, b in runs),
                content[max(first, start - _CONTEXT) : start],
                content[end : min(last, end + _CONTEXT)],
                *self._layers.cells(mark, entry, links),
                _confidence(mark, entry),
                entry.by_person,
                "repeated" if entry.is_repeat else entry.standing,
                *of_document,
            ]


def write_mentions(texts: Iterable[Text], target: Target) -> Files:
    table = MentionTable(target)
    lines = csv_lines(table.columns, table.rows(texts), target.verbatim)
    return ((target.output, line) for line in lines)


def _confidence(mark: Mark, entry: Entry) -> float | None:
    if mark.confidence is not None:
        return rounded(mark.confidence)
    return 1.0 if entry.by_person and mark.type else None


def _mentions(
    text: Text, pairs: Sequence[tuple[Entry, Placed]], only: Container[int] | None
) -> Iterator[tuple[Mark, Entry, Extent]]:
    """Yield each mention with its entry, and the stretch of the sentences that it is in.

    By default it leaves out what people have marked in a sentence that nobody has read through.
    """
    described = defaultdict(list)
    sentences = [whole(placed) for _, placed in pairs] if text.mentions else []
    starts = [start for start, _ in sentences]
    marks = text.mentions if only is None else (m for n, m in enumerate(text.mentions) if n in only)
    for mark in sorted(marks, key=lambda m: (min(m.fragments)[0], -max(m.fragments)[1])):
        edges = min(mark.fragments)[0], max(mark.fragments)[1] - 1
        first, last = (max(bisect_right(starts, edge) - 1, 0) for edge in edges)
        homes = (n for n in (first, last) if mark.confidence is not None or pairs[n][0].by_person)
        home = next(homes, None) if only is None else first
        described[home].append((mark, (starts[first], sentences[last][1])))
    for number, (entry, placed) in enumerate(pairs):
        for mark, around in described.get(number, ()):
            yield mark, entry, around
        if entry.sentence.spans and not entry.annotation:
            around = whole(placed)
            for span, confidence in entry.chunks:
                fragments = (placed.extent(span),)
                yield (
                    Mark("", span.type, fragments, "", "", _NO_DETAILS, (), confidence),
                    entry,
                    around,
                )
