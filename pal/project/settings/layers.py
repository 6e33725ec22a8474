"""The settings that declare layers: their forms, their faults, and the schema that they make."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pal.annotation.layers import ATTRIBUTE, RELATION
from pal.annotation.schema import Attribute, RelationType, Schema, Vocabulary

NAMES = ("attributes", "vocabularies", "relations")
_KEYS = {"attributes": ("types", "values"), "relations": ("from", "to", "directed")}
EXAMPLES = {
    "attributes": '{"negated": ["finding"], "severity": {"types": ["finding"], "values": '
    '["mild", "severe"]}}',
    "vocabularies": '{"finding": "icd.tsv"}',
    "relations": '{"treats": {"from": ["drug"], "to": ["finding"], "directed": True}}',
}
Declared = Mapping[str, Any] | None


def _names(value: Any, default: Sequence[str] = ()) -> tuple[Any, ...]:
    listed = default if value is None else value if isinstance(value, tuple) else [value]
    return tuple(listed)


def _entry(value: Any) -> Mapping[str, Any]:
    """Return an attribute's entry as a dictionary. Its types alone may stand for all of it."""
    return value if isinstance(value, dict) else {"types": value}


def schema_of(
    types: Sequence[str], attributes: Declared, vocabularies: Declared, relations: Declared
) -> Schema:
    """Return the schema that the settings declare. An entry that names no types is for all."""
    by_path: dict[str, list[str]] = {}
    for type_, path in (vocabularies or {}).items():
        by_path.setdefault(path or "", []).append(type_)
    return Schema(
        False,
        tuple(
            Attribute(name, _names(entry.get("types"), types), _names(entry.get("values")))
            for name, value in (attributes or {}).items()
            for entry in [_entry(value)]
        ),
        tuple(Vocabulary(tuple(coded), path) for path, coded in by_path.items()),
        tuple(
            RelationType(
                name,
                _names(entry.get("from"), types),
                _names(entry.get("to"), types),
                bool(entry.get("directed", True)),
            )
            for name, entry in (relations or {}).items()
        ),
    )


def as_settings(schema: Schema) -> dict[str, dict[str, Any]]:
    """Return the values that make this schema, by the names of their settings."""
    return {
        "attributes": {
            a.name: {"types": list(a.types), "values": list(a.values)}
            if a.values
            else list(a.types)
            for a in schema.attributes
        },
        "vocabularies": {t: v.path or None for v in schema.vocabularies for t in v.types},
        "relations": {
            r.name: {"from": list(r.sources), "to": list(r.targets), "directed": r.is_directed}
            for r in schema.relations
        },
    }


def as_source(value: Mapping[str, Any]) -> str:
    """Return one of those values as Python, with a line for each entry."""
    lines = (f"    {name!r}: {entry!r},\n" for name, entry in value.items())
    return "{\n" + "".join(lines) + "}" if value else "{}"


def faults_in(setting: str, declared: Declared, types: Sequence[str]) -> Iterator[str]:
    for name, value in (declared or {}).items():
        where = f"{setting}[{name!r}]"
        if not _is_name(name):
            yield f"{setting} has the name {name!r}. A name is text in quotes, with no spaces."
        elif setting == "vocabularies":
            yield from _faults_in_types(setting, name, types)
            if not (value is None or (isinstance(value, str) and value.isprintable() and value)):
                yield f"{where} must be the path of one table in quotes, or None, not {value!r}."
        elif setting == "relations" and not isinstance(value, dict):
            yield f"{where} must name the types at its ends, as in {EXAMPLES[setting]}."
        else:
            yield from _faults_in_entry(where, _entry(value), _KEYS[setting], types)


def _is_name(value: object) -> bool:
    return isinstance(value, str) and value.isprintable() and value.split() == [value]


def _faults_in_types(where: str, value: Any, types: Sequence[str]) -> Iterator[str]:
    if value == ():
        yield f"{where} names no type."
    for name in _names(value):
        if name not in types:
            yield f"{where} names {name!r}, but the types are {', '.join(types)}."


def _faults_in_entry(
    where: str, entry: Mapping[str, Any], keys: Sequence[str], types: Sequence[str]
) -> Iterator[str]:
    for key, value in entry.items():
        if key not in keys:
            yield f"{where} has {key!r}, but it may have only {', '.join(map(repr, keys))}."
        elif key == "directed":
            yield from [f"{where}: 'directed' must be True or False."] * (
                value not in (True, False)
            )
        elif key == "values":
            values = _names(value)
            are_texts = all(isinstance(v, str) and v.strip() and v.isprintable() for v in values)
            if not are_texts or len(set(values)) < len(values):
                yield f"{where}: 'values' must be a list of different texts in quotes."
            elif {text.lower() for text in values} & {"true", "false"}:
                yield f"{where}: true and false are not values. Leave 'values' out for a flag."
        else:
            yield from _faults_in_types(where, value, types)


def renamed(schema: Schema, names: Mapping[str, str]) -> Schema:
    """Return the schema after a change of types or layers. An entry left with no type goes."""

    def of(types: Sequence[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, (names.get(type_, type_) for type_ in types))))

    def staying_first(entry: Attribute | RelationType) -> bool:
        return entry.layer in names

    attributes: dict[str, Attribute] = {}
    for old in sorted(schema.attributes, key=staying_first):
        if (name := names.get(old.layer, old.layer).removeprefix(ATTRIBUTE)) and of(old.types):
            other = attributes.get(name, Attribute(name, ()))
            values = tuple(dict.fromkeys(other.values + old.values))
            attributes[name] = Attribute(name, of(other.types + old.types), values)
    relations: dict[str, RelationType] = {}
    for was in sorted(schema.relations, key=staying_first):
        name = names.get(was.layer, was.layer).removeprefix(RELATION)
        if name and of(was.sources) and of(was.targets):
            twin = relations.get(name, RelationType(name, (), (), was.is_directed))
            ends = of(twin.sources + was.sources), of(twin.targets + was.targets)
            relations[name] = RelationType(name, *ends, twin.is_directed)
    staying = set(schema.coded_types).difference(names)
    vocabularies = (
        Vocabulary(of([t for t in v.types if names.get(t) not in staying]), v.path)
        for v in schema.vocabularies
    )
    coded = tuple(vocabulary for vocabulary in vocabularies if vocabulary.types)
    return Schema(schema.nested, tuple(attributes.values()), coded, tuple(relations.values()))
