"""Keys that look like annotation, and that the file's reader does not read."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from pal.errors import PalError
from pal.formats.readers import structure
from pal.formats.readers.input_file import InputFile
from pal.formats.readers.quoted import json_in, quotes_in
from pal.formats.readers.span_lists import listed_spans, looks_annotated, type_name, unpacked
from pal.formats.tables.lines import Row

ONLY_TEXT = "To read only the text, add --read-as table."
_NAME = re.compile(
    r"(?i)(?:.*[\W_])?(?:entit(?:y|ies)|ents|ner|mentions?|spans?|annotations?|extractions?|rels?|"
    r"relations|relationships|triple(?:t?s)?|spo|events|clusters|coref\w*|concepts|denotations|"
    r"subj_type)"
    r"(?:[\W_]?(?:list|mentions|spans|tags|labels|json))?"
)
_PHRASE_KEYS = {"text", "word", "mention", "phrase", "span", "entity", "name", "value", "quote"}
_REPLIES = ("```", "<think")
_OPENING = re.compile(r"[\[{`< \t\r\n]|O[ ,]|[BI]-")  # of a list, an object or a run of tags
_JOINED_OPENING = re.compile(f"\0(?:{_OPENING.pattern})")
_BEFORE_TYPE = re.compile(r" <> | ?\| ?|\t| \(")
_TYPE_KEYS = {"type", "label", "tag", "class", "category", "entity_type", "entity_group"}


def name_keys(
    file: InputFile,
    values: Mapping[str, Any],
    read: Container[object] = (),
    are_kept: bool = False,
    text: str = "",
) -> None:
    """Note each such key once for the file, less those that are `read`. Some are kept as fields."""
    for key, given in () if file.options.ignore_labels else values.items():
        if key in read or (_is_plain(given) and not _is_named(key)):
            continue
        value = (
            json_in(given)
            if isinstance(given, str) and given.startswith(_REPLIES)
            else unpacked(given)
        )  # an LLM's reply
        is_named = _is_named(key) and any(_parts(value))
        if is_named or _quotes(value, text) or _has_types(value) or looks_annotated(value):
            fate = "is kept only as a field" if are_kept else "is not read"
            file.note(f"{key!r} looks like annotation, and {fate}.")


def name_phrases(file: InputFile, fields: Mapping[str, Any], text: str) -> None:
    """Note the fields that quote the text under a type's name, or that repeat it with tags."""
    types = {type_.casefold() for type_ in file.options.types}
    for key, value in () if file.options.ignore_labels else fields.items():
        if not isinstance(value, str):
            continue
        is_typed = type_name(key).casefold() in types and _quotes(re.split("[,;]", value)[:1], text)
        if is_typed or any(tag["words"] in text for tag in structure.tags_in(value)[1]):
            file.note(f"{key!r} looks like annotation, and is kept only as a field.")


def refuse_annotations(row: Row, fields: Mapping[str, Any]) -> None:
    """Raise if a row that is about to be taken as not annotated has spans, tags or phrases."""
    for name, value in fields.items():
        if _is_plain(value):
            continue
        if looks_annotated(value) or _has_phrases(row, name, unpacked(value)):
            remedy = (
                "Add --read-as spans to read them."
                if listed_spans(value)
                else "Add --read-as quotes to read them."
                if quotes_in(unpacked(value))
                else "PAL reads a list of [start, end, type] or of [phrase, type], or 'tokens' "
                "with 'ner_tags'."
            )
            raise PalError(f"{row.where}: {name!r} seems to hold annotations. {remedy} {ONLY_TEXT}")


def are_plain(fields: Mapping[str, Any]) -> bool:
    """Whether there is nothing to refuse or to name in a row, as in most."""
    for key, value in fields.items():  # noqa: SIM110 (a generator takes twice as long)
        if not _is_plain(value) or _is_named(key):
            return False
    return True


def are_plain_columns(columns: Mapping[str, Sequence[str]]) -> bool:
    """Whether `are_plain` holds for each of their rows."""
    joined = "\0".join(["", *map("\0".join, columns.values())])
    return not (_JOINED_OPENING.search(joined) or any(map(_is_named, columns)))


def _is_plain(value: Any) -> bool:
    return not _OPENING.match(value) if isinstance(value, str) else isinstance(value, int | float)


@lru_cache(maxsize=1_000)
def _is_named(key: str) -> bool:
    return bool(_NAME.fullmatch(key))


def _quotes(value: Any, text: str) -> bool:
    """Whether a value lists phrases of the text, perhaps before their types, or has such lists."""
    if isinstance(value, dict):
        return any(
            _quotes(item, text) or (_is_places(item) and _quotes([key], text))
            for key, item in value.items()
        )
    if not (value and isinstance(value, list) and all(type(item) is str for item in value)):
        return False
    phrases = (_BEFORE_TYPE.split(item)[0] for item in value)
    return all(phrase[1:] and phrase in text for phrase in phrases)


def _is_places(value: Any) -> bool:
    """Whether a value lists starts and ends, as CLUENER has under each phrase."""
    match value:
        case [[int(), int()], *_]:
            return True
    return False


def _has_types(value: Any) -> bool:
    """Whether a value is a phrase with a type, or a list of such."""
    first: Any = value[0] if isinstance(value, list) and value else value
    keys = {str(key).casefold() for key in first} if isinstance(first, dict) else set()
    has_place = "pos" in keys and isinstance(first.get("pos"), list)  # as for OpenNRE
    return bool(keys & _PHRASE_KEYS and (keys & _TYPE_KEYS or has_place))


def _has_phrases(row: Row, name: str, value: Any) -> bool:
    """Whether two of three signs show: the name, objects with a type, and words of the text."""
    if not value or not isinstance(value, list | dict):
        return False
    signs = _is_named(name) + _has_types(value)
    if signs != 1:
        return signs > 1
    text = max(
        (v for k, v in row.values.items() if isinstance(v, str) and k != name), key=len, default=""
    )
    return any(isinstance(part, str) and len(part) > 1 and part in text for part in _parts(value))


def _parts(value: Any, depth: int = 5) -> Iterator[Any]:
    """Yield the strings in a value, and True for each number in a list or object."""
    if isinstance(value, str):
        yield value.strip()
    elif depth and isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from [True] if type(item) is int else _parts(item, depth - 1)
