"""What an annotation claims, sorted by the audit's figure that each claim counts in."""

from collections import Counter
from collections.abc import Container, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pal.annotation.facts import MENTION, values_in
from pal.annotation.layers import CODES
from pal.annotation.records import Annotation, Details, Mention
from pal.annotation.schema import Schema
from pal.evaluation.bounds import Errors
from pal.learning.layers.examples import ends_of
from pal.learning.layers.tables import GuessTables
from pal.text.corpus import Array


class Measure(NamedTuple):
    """What one figure is about: a type, an attribute's value, codes or a type of relation."""

    layer: str
    value: str | bool | None = None  # False stands for the mentions that lack a flag


Claims = Counter[tuple[Measure, Hashable]]


def type_measures(types: Sequence[str]) -> list[Measure]:
    return [Measure(MENTION, type_) for type_ in types]


def layer_measures(schema: Schema) -> list[Measure]:
    """Return the measures of every layer besides the mentions themselves."""
    return [
        *(
            Measure(a.layer, value)
            for a in schema.attributes
            for value in a.values or (True, False)
        ),
        *[Measure(CODES)] * bool(schema.vocabularies),
        *(Measure(relation.layer) for relation in schema.relations),
    ]


def is_layer(measures: Iterable[Measure]) -> bool:
    """Whether the measures are of a layer besides the mentions themselves."""
    return any(measure.layer != MENTION for measure in measures)


def mention_claims(annotation: Annotation, at_any_depth: bool = True) -> Claims:
    """Return the mentions that begin in a sentence, or else its chunks."""
    marked = annotation if at_any_depth else Annotation.of_chunks(annotation.chunks)
    return Counter((Measure(MENTION, m.type), m.runs) for m in marked.mentions if not m.is_rest)


def layer_claims(annotation: Annotation, schema: Schema) -> Claims:
    """Count an annotation's claims about attributes, codes and relations.

    A claim names its mentions by their places, so it is right only if they are. Events, and
    relations to other sentences, are left out.
    """
    claims = Claims()
    for mention in annotation.mentions if schema.attributes or schema.vocabularies else ():
        for measure, code in (
            () if mention.is_rest else described(mention.type, mention.details, schema)
        ):
            claims[measure, (mention.place, code)] += 1
    items = annotation.by_id() if annotation.relations else {}
    for type_ in schema.relations if items else ():
        for relation in (r for r in annotation.relations if r.type == type_.name):
            ends = map(items.get, ends_of(relation, type_) or ())
            places = [end.place for end in ends if isinstance(end, Mention) and not end.is_rest]
            if len(places) == 2:
                claims[
                    Measure(type_.layer), (*(places if type_.is_directed else sorted(places)),)
                ] += 1
    return claims


def described(type_: str, details: Details, schema: Schema) -> Iterator[tuple[Measure, str]]:
    """Yield the measures in which a mention with these details counts, each with any code."""
    values = list(values_in(details)) if details else []
    for attribute in schema.attributes:
        value = dict(values).get(attribute.layer, False)
        if value is not False or type_ in attribute.types:
            yield Measure(attribute.layer, value if attribute.values else value is not False), ""
    if schema.vocabularies:
        yield from ((Measure(CODES), str(code)) for layer, code in values if layer == CODES)


def count(claims: Claims, measures: Container[Measure]) -> int:
    return sum(times for (measure, _), times in claims.items() if measure in measures)


def counts_in(
    tables: GuessTables, size: int, measures: Container[Measure], schema: Schema
) -> Array:
    """Return the `count` of each of so many unread sentences, without making their annotations."""
    of_types = [Measure(MENTION, type_) in measures for type_ in tables.types]
    of_relations = [Measure(type_.layer) in measures for type_ in tables.relation_types]
    of_values = [
        [
            sum(m in measures and m.layer == layer for m, _ in described(type_, details, schema))
            for layer, details in tables.answers
        ]
        for type_ in tables.types
    ]
    by_answer = np.reshape(of_values, (len(tables.types), len(tables.answers)))
    weighted = (
        (tables.mentions, np.array(of_types)[tables.mentions.numbers[:, 2]]),
        (tables.values, by_answer[tables.values.numbers[:, 1], tables.values.numbers[:, 2]]),
        (tables.relations, np.array(of_relations)[tables.relations.numbers[:, 2]]),
    )
    counts: Array = np.sum([np.bincount(t.sentences, lines, size) for t, lines in weighted], axis=0)
    return counts.astype(int)


def errors_in(written: Claims, versions: Sequence[Claims], measures: Container[Measure]) -> Errors:
    """Count the missed and spurious claims, each by the version that finds most of them."""
    return Errors(
        max(count(version - written, measures) for version in versions),
        max(count(written - version, measures) for version in versions),
    )
