"""Relations between the spans of tokens, as the datasets for relation extraction list them."""

from collections.abc import Iterator, Sequence
from typing import Any

from pal.annotation.records import Relation
from pal.formats.readers.relations import between
from pal.formats.readers.rows import as_name
from pal.formats.readers.span_lists import unpacked, whole_number

KEYS = ("relations", "relation", "rels", "relation_mentions")
_ENDS = (("head", "tail"), ("from", "to"), ("source", "target"), ("from_id", "to_id"))
_TYPES = ("type", "label", "relation", "relation_type", "relation_text")


def listed_in(values: dict[str, Any]) -> tuple[str, list[tuple[str, Any, Any]]]:
    """Return the key with a row's relations, and each one's type and ends. Empty if it has none.

    An end is the number or id of a span, or its start and end.
    """
    for key in KEYS:
        if isinstance(entries := unpacked(values.get(key)), list):
            relations = list(filter(None, map(_parts, entries)))
            if len(relations) == len(entries):
                return key, relations
    return "", []


def _parts(entry: Any) -> tuple[str, Any, Any] | None:
    match [*map(_numeric, entry[:-1]), *entry[-1:]] if isinstance(entry, list) else entry:
        case [int(a), int(b), int(c), int(d), str(type_), *_]:
            return type_, (a, b), (c, d)
        case [int(head), int(tail), str(type_)]:
            return type_, head, tail
        case dict():
            type_ = next((as_name(entry[key]) for key in _TYPES if key in entry), "")
            if isinstance(pair := entry.get("arguments"), list) and len(pair) == 2:  # OneIE's
                entry = dict(zip(_ENDS[0], pair, strict=True))
            for keys in _ENDS:
                head, tail = (end_of(entry.get(key)) for key in keys)
                if head is not None and tail is not None:
                    return type_, head, tail
    return None


def _numeric(value: Any) -> Any:
    """Return a value with any 3.0 or "3" in it as 3."""
    if isinstance(value, list):
        return list(map(_numeric, value))
    if isinstance(value, dict):
        return {key: _numeric(item) for key, item in value.items()}
    return value if (number := whole_number(value)) is None else number


def end_of(value: Any) -> Any:
    match _numeric(value):
        case int() | str() as name:
            return name
        case [int(start), int(end)] | {"start": int(start), "end": int(end)}:
            return start, end
        case {"position": inner} | {"entity_id": inner}:  # GLiREL's and OneIE's
            return end_of(inner)
    return None


def joining(
    listed: Sequence[tuple[str, Any, Any]], ids: dict[Any, str], first: int
) -> Iterator[Relation]:
    """Yield relations numbered from `first`. `ids` has each mark's id under all its names."""
    for number, (type_, head, tail) in enumerate(listed, first):
        yield between(f"R{number}", type_, ids.get(head, ""), ids.get(tail, ""))
