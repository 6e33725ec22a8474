"""Lists of spans in a row's fields, in the spellings that tools and scripts give them."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from pal.annotation.records import Details, Link
from pal.errors import PalError, quote
from pal.formats.readers.input_file import InputFile
from pal.formats.readers.rows import as_name, name_of
from pal.formats.standoff.marks import Mark
from pal.formats.tables.lines import Row

_STARTS = ("start", "start_offset", "begin", "start_char", "startOffset", "start_idx", "start_pos")
_ENDS = ("end", "end_offset", "end_char", "endOffset", "end_idx", "end_pos", "stop")
_TYPES = ("label", "labels", "type", "tag", "entity_type", "entity_group", "entity", "category")
_TEXTS = ("text", "word", "mention")
# What tools keep for themselves in a span, which says nothing about it
_BOOKKEEPING = ("id", "token_start", "token_end", "input_hash", "user", "created_at", "updated_at")
_KNOWN = {*_STARTS, *_ENDS, *_TYPES, *_TEXTS, *_BOOKKEEPING, "kb_id"}
_GUESSED = re.compile(r"(?i)predict|(?<![a-z])preds?(?![a-z])")
_TAG = re.compile(r"[BI]-\w")
_TAGS = re.compile(r"(?:O[ ,]+)*[BI]-\w[^\s,]*(?:[ ,]+(?:O|[BIESLU]-[^\s,]+))+\s*")
_NUMBERED_TYPES = (
    "Name them with --tag-names, as in 3=PER,4=LOC, or export from doccano as JSONL (Text-Labels)."
)


def unpacked(value: Any) -> Any:
    """Return what a cell holds. Spans that Hugging Face stores as columns become objects."""
    if isinstance(value := _parsed(value), dict) and not value.keys().isdisjoint(_TYPES):
        sizes = {len(column) if isinstance(column, list) else -1 for column in value.values()}
        if len(sizes) == 1 and -1 not in sizes and value.keys() & {*_STARTS, "text", "head"}:
            return [dict(zip(value, s, strict=True)) for s in zip(*value.values(), strict=True)]
    return value


def _parsed(value: Any) -> Any:
    """Parse a cell's list or object, as JSON or as pandas writes one, or else return the cell."""
    if not isinstance(value, str) or not value[:20].lstrip().startswith(("[", "{")):
        return value
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                # NumPy writes no commas, so Python would take its strings for a single one.
                return ast.literal_eval(
                    re.sub(r"(?<=[^\s,\[(]')\s+(?='[^,\]])", ", ", value.strip())
                )
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return value


def whole_number(value: Any) -> int | None:
    """Read a whole number, also as a spreadsheet or pandas writes it: 3.0 or "3"."""
    if type(value) is int:
        return value
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, str) and re.fullmatch(r"\s*-?[0-9]{1,12}(\.0*)?\s*", value):
        return int(float(value))
    return None


def type_name(name: str) -> str:
    """Replace a name's spaces with underscores, since a column file's labels have none."""
    return "_".join(name.split())


def _first(span: Mapping[str, Any], keys: Iterable[str]) -> Any:
    return next((span[key] for key in keys if key in span), None)


def is_span(value: Any) -> bool:
    """Whether a value has a start, an end and a type."""
    if isinstance(value, dict):
        return (
            whole_number(_first(value, _STARTS)) is not None
            and _first(value, _ENDS) is not None
            and any(key in value for key in _TYPES)
        )
    return (
        isinstance(value, list | tuple)
        and len(value) == 3
        and isinstance(value[2], str)
        and None not in map(whole_number, value[:2])
    )


def listed_spans(value: Any) -> list[Any] | None:
    """Return a field's list of spans, perhaps empty, or None if it holds anything else."""
    value = unpacked(value)
    if isinstance(value, dict):
        value = value.get("entities")
    if isinstance(value, list) and (not value or any(map(is_span, value[:5]))):
        return value
    return None


def looks_annotated(value: Any, depth: int = 5) -> bool:
    """Whether a field holds spans or tags in any shape, even one that PAL cannot read."""
    if isinstance(value, str):
        if value.startswith(("O ", "O,", "B-", "I-")):
            return bool(_TAGS.fullmatch(value))
        value = unpacked(value)
    if not depth or not value or not isinstance(value, list | tuple | dict):
        return False
    if isinstance(value, dict):
        inner = [v[0] if isinstance(v, list) and v else v for v in value.values()]
        placed = "offsets" in value or any(
            isinstance(v, dict) and not v.keys().isdisjoint(_STARTS) for v in inner
        )
        return (
            is_span(value)
            or (placed and any(key in value for key in (*_TYPES, "obj")))  # PubAnnotation's
            or any(looks_annotated(item, depth - 1) for item in value.values())
        )
    if all(isinstance(item, str) for item in value):
        return any(map(_TAG.match, value)) and ("O" in value or all(map(_TAG.match, value)))
    if isinstance(first := value[0], list | tuple) and 3 <= len(first) <= 5:
        kinds = [type(part) for part in first]
        if kinds.count(int) >= 2 and str in kinds:
            return True
    return looks_annotated(first, depth - 1)


def has_span_columns(values: Mapping[str, Any]) -> bool:
    """Whether the row itself is one span of its text."""
    return is_span(values) and whole_number(_first(values, _ENDS)) is not None


def marks_of(file: InputFile, where: str, spans: Iterable[Any]) -> list[Mark]:
    """Turn the spans into marks, with their offsets as the file counts them."""
    marks = []
    for span in spans:
        if isinstance(span, dict):
            start, end, types = (_first(span, keys) for keys in (_STARTS, _ENDS, _TYPES))
            quoted = _first(span, _TEXTS)
            text = quoted if isinstance(quoted, str) else ""
            id_, details = as_name(span.get("id")), _details(span)
        elif isinstance(span, list | tuple) and len(span) == 3:
            start, end, types = span
            text, id_, details = "", "", Details()
        else:
            start = end = None
        start, end = whole_number(start), whole_number(end)
        if start is None or end is None:
            shown = quote(json.dumps(span, ensure_ascii=False, default=str))
            raise PalError(f"{where}: {shown} is not in the form of a span: start, end and type.")
        for number, type_ in enumerate(types if isinstance(types, list) and types else [types]):
            if type(type_) is int:
                type_ = file.name_of_number(type_, where, _NUMBERED_TYPES)
            if not isinstance(type_, str) or not type_.strip():
                file.options.findings.conflict(f"{where}: a span has no type", "left out")
                continue
            mark_id = f"{id_}_{number + 1}" if id_ and number else id_
            marks.append(Mark(where, type_name(type_), ((start, end),), text, mark_id, details))
    return marks


def _details(span: Mapping[str, Any]) -> Details:
    if span.keys() <= _KNOWN and "kb_id" not in span:
        return Details()
    others = [(key, value) for key, value in span.items() if key not in _KNOWN and as_name(value)]
    return Details(
        tuple((key, value if isinstance(value, bool) else as_name(value)) for key, value in others),
        (Link("", link),) if (link := as_name(span.get("kb_id"))) else (),
    )


def withholds_guesses(file: InputFile, row: Row, keys: Iterable[str]) -> bool:
    """Whether the fields with a row's spans are named as a model's, and are not to be taken."""
    return any(map(_GUESSED.search, keys)) and not file.takes_guesses("row", name_of(file, row))
