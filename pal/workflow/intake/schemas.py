"""The schema that some annotated files suggest, for a new project's settings."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from pal.annotation.facts import values_in
from pal.annotation.layers import ATTRIBUTE, CODES, short_name
from pal.annotation.records import Mention
from pal.annotation.schema import Attribute, RelationType, Schema, Vocabulary
from pal.formats.inputs import Prepared

_MOST_VALUES = 20  # an attribute with more holds free text, such as a date, and is not learnt
_SURENESS = re.compile(
    r"(?i)(?:\w*confidence|conf|(?:log)?prob|probability)_?(?:score|level)?|score"
)


def schema_in(documents: Iterable[Prepared], types: Sequence[str]) -> Schema:
    """Return the layers of some documents, each for the types that have it, less events."""
    spellings = {type_.casefold(): type_ for type_ in types}
    holders: dict[str, set[str]] = defaultdict(set)  # by layer
    values: dict[str, Counter[str | bool]] = defaultdict(Counter)
    ends: dict[str, set[tuple[str, str, bool]]] = defaultdict(set)  # by type of relation
    is_nested = False
    for document in documents:
        annotations = document.annotations.values()
        mentions: list[Mention] = [m for annotation in annotations for m in annotation.mentions]
        listed = [(m, type_) for m in mentions if (type_ := spellings.get(m.type.casefold()))]
        is_nested |= any(mention.is_inner and not mention.is_part for mention, _ in listed)
        for mention, type_ in listed:
            for layer, value in values_in(mention.details):
                holders[layer].add(type_)
                values[layer][value] += 1
            for name, _ in mention.details.attributes:  # a flag may be false wherever it is
                holders[ATTRIBUTE + name].add(type_)
        by_id = {mention.id: type_ for mention, type_ in listed}
        for relation in (r for annotation in annotations for r in annotation.relations):
            pair = [by_id.get(end, "") for end in relation.ends]
            if relation.kind != "event" and len(pair) == 2 and all(pair):
                ends[relation.type].add((pair[0], pair[1], relation.kind == "relation"))

    def in_order(some_types: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted(set(some_types), key=types.index))

    attributes = (
        Attribute(short_name(layer), in_order(holders[layer]), choices)
        for layer in sorted(holders)
        if layer.startswith(ATTRIBUTE) and _is_word(short_name(layer))
        if not _is_sureness(short_name(layer), values[layer])
        if (choices := _choices(values[layer])) is not None
    )
    relations = (
        RelationType(name, in_order(sources), in_order(targets), any(directed))
        for name in sorted(filter(_is_word, ends))
        for sources, targets, directed in [zip(*ends[name], strict=True)]
    )
    coded = (Vocabulary(in_order(holders[CODES])),) if CODES in holders else ()
    return Schema(is_nested, tuple(attributes), coded, tuple(relations))


def _is_word(name: str) -> bool:
    return name.isprintable() and name.split() == [name]


def _is_sureness(name: str, values: Iterable[str | bool]) -> bool:
    """Whether an attribute says how sure a tagger was. A pain_score of 3 is about the text."""
    is_share = "score" in name.casefold() and any(str(value).startswith("0.") for value in values)
    return is_share or bool(_SURENESS.fullmatch(name))


def _choices(counts: Counter[str | bool]) -> tuple[str, ...] | None:
    """Return an attribute's values, none for a flag, or None if it cannot be learnt."""
    texts = sorted(value for value in counts if isinstance(value, str))
    is_choice = len(texts) <= _MOST_VALUES and all(t.strip() and t.isprintable() for t in texts)
    is_mixed = texts and (True in counts or {"true", "false"} & {text.lower() for text in texts})
    return tuple(texts) if is_choice and not is_mixed else None
