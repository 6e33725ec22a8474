"""How the JSON formats write what is said of a mention, and a relation."""

from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any

from msgspec.structs import asdict

from pal.annotation.records import Details, Relation
from pal.formats.standoff.marks import Mark


def rounded(confidence: float) -> float:
    return round(float(confidence), 4)


def free_ids(items: Iterable[Mark | Relation]) -> Iterator[str]:
    """Yield ids for mentions that have none."""
    taken = {item.id for item in items}
    return (id_ for number in count(1) if (id_ := f"T{number}") not in taken)


def mention_fields(mark: Mark) -> dict[str, Any]:
    """Return a mention's details and a model's guesses about them, less what is empty."""
    fields = _details(mark.details)
    if mark.unchecked:
        fields["unchecked_layers"] = mark.unchecked
    if mark.guess and mark.guess.layers:
        fields["confidences"] = {layer: rounded(chance) for layer, chance in mark.guess.layers}
    if mark.guess and mark.guess.candidates:
        fields["candidates"] = [
            asdict(link) | {"confidence": rounded(chance)} for link, chance in mark.guess.candidates
        ]
    return fields


def relation_fields(relation: Relation) -> dict[str, Any]:
    fields: dict[str, Any] = {"id": relation.id, "type": relation.type, "kind": relation.kind}
    fields |= {"arguments": relation.arguments, **_details(relation.details)}
    if relation.confidence is not None:
        fields["confidence"] = rounded(relation.confidence)
    return fields


def _details(details: Details) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if details.attributes:
        fields["attributes"] = dict(details.attributes)
    if details.links:
        fields["links"] = list(map(asdict, details.links))
    if details.notes:
        fields["notes"] = details.notes
    return fields
