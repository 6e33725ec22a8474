"""Keeping a document's relations consistent with its marks."""

from collections.abc import Iterable
from itertools import filterfalse

from pal.annotation.records import Details, Relation, whole
from pal.formats.readers.input_file import InputFile
from pal.formats.readers.span_lists import type_name
from pal.formats.standoff.marks import Mark

UNNAMED = "related"  # the type of a relation that its file gives none


def connected(
    file: InputFile, where: str, marks: Iterable[Mark], relations: list[Relation]
) -> list[Relation]:
    """Return the relations whose arguments are all there. A note names the others."""
    if not relations:
        return []
    kept = whole(relations, (mark.id for mark in marks))
    for relation in filterfalse(set(kept).__contains__, relations):
        item = f"{relation.type} in {where}"
        file.tally.add("Left out: {} to a span that is not there", "relation", item)
    return list(kept)


def between(
    id_: str, type_: str, source: str, target: str, details: Details | None = None
) -> Relation:
    """Make a relation from one span to another, with the roles that BRAT gives them."""
    arguments = ("Arg1", source), ("Arg2", target)
    return Relation(id_, type_name(type_) or UNNAMED, arguments, details=details or Details())
