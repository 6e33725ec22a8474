"""Keeping a document's relations consistent with its marks."""

from collections.abc import Iterable

from pal.formats.readers.input_file import InputFile
from pal.formats.readers.span_lists import type_name
from pal.formats.standoff.marks import Mark
from pal.text.details import Relation


def connected(
    file: InputFile, where: str, marks: Iterable[Mark], relations: list[Relation]
) -> list[Relation]:
    """The relations whose arguments are all there. A note names the others."""
    if not relations:
        return []
    spans = {mark.id for mark in marks if mark.id}
    while True:
        known = spans | {relation.id for relation in relations}
        loose = [r for r in relations if not all(id_ in known for _, id_ in r.arguments)]
        if not loose:
            return relations
        for relation in loose:
            item = f"{relation.type} in {where}"
            file.tally.add("Left out: {} to a span that is not there", "relation", item)
        left_out = set(loose)
        relations = [relation for relation in relations if relation not in left_out]


def between(id_: str, type_: str, source: str, target: str) -> Relation:
    """A relation from one span to another, with the roles that BRAT gives them."""
    return Relation(id_, type_name(type_) or "related", (("Arg1", source), ("Arg2", target)))
