"""A table with a text and a list of its spans on each row, as doccano and many scripts write."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from pal.annotation.records import Relation
from pal.errors import PalError, quote
from pal.formats.readers import offsets, rows
from pal.formats.readers.input_file import InputFile
from pal.formats.readers.relations import between, connected
from pal.formats.readers.span_lists import listed_spans, marks_of, unpacked, withholds_guesses
from pal.formats.readers.units import Units, odd_edges
from pal.formats.readers.unread import refuse_annotations
from pal.formats.sources import Source
from pal.formats.standoff.marks import Findings, Mark
from pal.formats.standoff.tasks import BATCH_FIELD, RELATIONS_FIELD
from pal.formats.tables.lines import Row

_USUAL_KEYS = ("label", "labels", "entities", "spans", "annotations")
_MARKS_TO_JUDGE_BY = 20


def recognises(file: InputFile) -> bool:
    return bool(span_keys(file))


def span_keys(file: InputFile) -> list[str]:
    """List the first rows' fields that hold spans, or else that are named so and are empty."""
    text = file.options.column or "text"
    held: dict[str, list[list[Any] | None]] = {}
    for row in file.sample:
        for key, value in row.values.items():
            if key != text and rows.as_name(value):
                held.setdefault(key, []).append(listed_spans(value))
    return [key for key, lists in held.items() if any(lists)] or [
        key for key, lists in held.items() if key in _USUAL_KEYS and None not in lists
    ]


def read(file: InputFile) -> Iterator[Source]:
    # With no sign of who wrote it, the file is as likely to be a script's as doccano's.
    usual = (offsets.CODE_POINTS, offsets.UTF16)
    return read_rows(file, "table row with spans", rows.text_key(file), usual)


def read_rows(file: InputFile, kind: str, key: str, usual: Sequence[str]) -> Iterator[Source]:
    unseen = _handed_back(file.sample[0].values if file.sample else {})
    keys = [name for name in span_keys(file) if name not in unseen] or [
        name for name in ("label", "entities") if unseen and name not in unseen
    ]
    if len(keys) > 1 and not file.options.ignore_labels:
        if len(named := [name for name in keys if name in _USUAL_KEYS]) != 1:
            raise PalError(
                f"{file.path} has spans in both {keys[0]!r} and {keys[1]!r}. Remove one of the "
                "fields, or add --ignore-labels to read only the text."
            )
        others = ", ".join(repr(name) for name in keys if name not in named)
        file.note(f"the spans are those in {named[0]!r}. Kept only as fields: {others}.")
        keys, kept = named, keys
    else:
        kept = [*keys, *unseen]

    def spans_in(row: Row) -> tuple[list[str], list[Any]]:
        """Return the fields with the row's spans, and those. The first rows may have had none."""
        present = [name for name in keys if name in row.values]
        spans = [span for name in present for span in _spans(file, row, name)]
        if not spans:
            late = [n for n, v in row.values.items() if n not in (key, *kept) and listed_spans(v)]
            present += late
            spans = [span for name in late for span in _spans(file, row, name)]
        return present, spans

    def every_row() -> Iterator[tuple[str, list[Mark]]]:
        quiet = InputFile(
            file.path,
            file.name,
            replace(file.options, findings=Findings()),
            file.tally,
            file.stream,
        )
        for row in file.table.rows():
            yield rows.text_of(file, row, key), marks_of(quiet, row.where, spans_in(row)[1])

    units, edges = Units(file, usual, every_row), _Edges(file)
    for row in file.table.rows():
        text, where = rows.text_of(file, row, key), row.where
        with_spans, spans = spans_in(row)
        relations = None if "relations" in unseen else _relations(row)
        used = [*with_spans, *unseen, RELATIONS_FIELD]
        used += ["relations"] if relations is not None else []
        used += ["Comments"] if not row.values.get("Comments") else []
        # PAL's own export comes here if it was saved as CSV, or is read as something else.
        is_guess = "split" in row.values and any(
            unpacked(row.values.get(key)) for key in ("predicted", "predicted_layers")
        )
        is_guess = is_guess and not file.takes_guesses("row", rows.name_of(file, row))
        is_guess = is_guess or withholds_guesses(file, row, with_spans)
        if file.options.ignore_labels or is_guess or not (spans or text.strip()):
            yield rows.source_of(file, row, kind, key, used)
            continue
        given, problems = marks_of(file, where, spans), file.options.findings.problems
        before = len(problems)
        marks = offsets.verified(file, given, text, units.of(text)) if given else []
        if problems and not before and all(mark.text for mark in given):  # as an LLM's often are
            problems[0] += " To place the phrases by their words, add --read-as quotes."
        edges.count(marks, text)
        if not spans and file.options.form == "auto":
            refuse_annotations(row, {n: v for n, v in row.values.items() if n not in (key, *kept)})
        checked = bool(rows.as_name(row.values.get(BATCH_FIELD))) or file.is_checked(
            bool(spans), "row", rows.name_of(file, row)
        )
        joined = connected(file, where, marks, relations or [])
        yield rows.source_of(
            file, row, kind, key, used, marks=marks, relations=joined, checked=checked
        )


def _handed_back(values: dict[str, Any]) -> list[str]:
    """Return the fields with guesses that doccano never showed, given a batch in the wrong form."""
    if not {BATCH_FIELD, "label", "entities"} <= values.keys():
        return []
    return ["entities", "relations"] if RELATIONS_FIELD in values else ["label"]


def _spans(file: InputFile, row: Row, key: str) -> list[Any]:
    value = unpacked(row.values[key])
    if isinstance(value, dict) and "entities" in value:
        value = value["entities"]
    if isinstance(value, list):
        return value
    if rows.as_name(value) and not file.options.ignore_labels:
        raise PalError(
            f"{row.where}: {key!r} is not in the form of a list of spans: "
            f"{quote(rows.as_name(value))}."
        )
    return []


def _relations(row: Row) -> list[Relation] | None:
    """Read doccano's relations. None means that they have another shape, and stay a field."""
    listed = unpacked(row.values.get("relations"))
    if not isinstance(listed, list):
        return None
    if not all(
        isinstance(entry, dict) and {"from_id", "to_id"} <= entry.keys() for entry in listed
    ):
        return None
    parts = ([rows.as_name(e.get(key)) for key in ("type", "from_id", "to_id")] for e in listed)
    return [
        between(f"R{number}", type_, source, target)
        for number, (type_, source, target) in enumerate(parts, 1)
    ]


class _Edges:
    """Points out a file whose first spans mostly cut words, as when its offsets count tokens."""

    def __init__(self, file: InputFile) -> None:
        self.file = file
        self.cutting: list[bool] = []

    def count(self, marks: list[Mark], text: str) -> None:
        if len(self.cutting) < _MARKS_TO_JUDGE_BY:
            self.cutting += [odd_edges([mark], text) > 0 for mark in marks]
            if sum(self.cutting) > max(1, 0.7 * len(self.cutting)):
                self.file.note(
                    "most of its first spans start or end inside a word. Check that its offsets "
                    "count characters from 0, and that each end is one past the last character."
                )
