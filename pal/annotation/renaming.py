"""Giving types, attributes and relation types new names, or dropping them."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from pal.annotation.layers import ATTRIBUTE, RELATION, Usage, short_name
from pal.annotation.patching import as_one, without_repeats
from pal.annotation.records import Annotation, Details, Mention, Relation
from pal.annotation.schema import Schema

Names = Mapping[str, str]  # the new name of each type or layer that changes; empty to drop it


def renamed(annotation: Annotation, names: Names) -> Annotation:
    """Rename types and layers. Mentions that a merge of their types makes equal become one."""
    mentions: list[Mention] = []
    first_types: dict[object, tuple[int, str]] = {}
    for old in annotation.mentions:
        if not (type_ := names.get(old.type, old.type)):
            continue
        details = renamed_details(old.details, names)
        unchecked = renamed_layers(old.unchecked, names)
        new = replace(old, type=type_, details=details, unchecked=unchecked)
        number, first_type = first_types.setdefault(new.place, (len(mentions), old.type))
        if first_type == old.type:
            mentions.append(new)
        else:  # where their values differ, those of the type that stays count
            pair = (mentions[number], new) if old.type == type_ else (new, mentions[number])
            mentions[number] = as_one(*pair)
    relations = renamed_relations(annotation.relations, names)
    result = Annotation(
        tuple(mentions), relations, frozenset(renamed_layers(annotation.layers, names))
    )
    is_merged = len(mentions) < len(annotation.mentions) or relations != annotation.relations
    return (without_repeats(result) if is_merged else result).less_loose_ends(annotation)


def renamed_layers(layers: Iterable[str], names: Names) -> tuple[str, ...]:
    """Rename layers. A type that is named like a layer, such as codes, does not affect it."""
    new = (names.get(layer, layer) if ":" in layer else layer for layer in layers)
    return tuple(sorted(set(new) - {""}))


def renamed_details(details: Details, names: Names) -> Details:
    """Rename attributes. Where two become one, the value of the one that stays counts."""
    staying = [(name, value) for name, value in details.attributes if ATTRIBUTE + name not in names]
    if len(staying) == len(details.attributes):
        return details
    moving = ((names.get(ATTRIBUTE + name), value) for name, value in details.attributes)
    attributes = {short_name(layer): value for layer, value in moving if layer} | dict(staying)
    return replace(details, attributes=tuple(attributes.items()))


def renamed_relations(relations: Iterable[Relation], names: Names) -> tuple[Relation, ...]:
    return tuple(
        replace(old, type=layer.removeprefix(RELATION), details=renamed_details(old.details, names))
        for old in relations
        if (layer := names.get(RELATION + old.type, RELATION + old.type))
    )


def renamed_schema(schema: Schema, names: Names) -> Schema:
    """Rename within a schema. Two entries that a merge gives one name both stay."""

    def types(old: Iterable[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, (names.get(type_, type_) for type_ in old))))

    return Schema(
        schema.nested,
        tuple(
            replace(old, name=short_name(layer), types=types(old.types))
            for old in schema.attributes
            for layer in renamed_layers([old.layer], names)
        ),
        tuple(replace(old, types=types(old.types)) for old in schema.vocabularies),
        tuple(
            replace(
                old, name=short_name(layer), sources=types(old.sources), targets=types(old.targets)
            )
            for old in schema.relations
            for layer in renamed_layers([old.layer], names)
        ),
    )


def renamed_usage(usage: Usage, names: Names) -> Usage:
    new = Usage(set(renamed_layers(usage.layers, names)), sources=usage.sources)
    for name, values in usage.attributes.items():
        for layer in renamed_layers([ATTRIBUTE + name], names):
            new.attributes[short_name(layer)] |= values
    for type_, roles in usage.roles.items():
        for layer in renamed_layers([RELATION + type_], names):
            new.roles[short_name(layer)] |= roles
    return new
