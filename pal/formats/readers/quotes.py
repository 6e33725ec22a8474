"""A table with a text and its mentions on each row, as phrases with no offsets."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from typing import Any

from pal.errors import PalError, quote
from pal.formats.readers import rows
from pal.formats.readers.input_file import InputFile
from pal.formats.readers.quoted import (
    RELATION_KEYS,
    Placing,
    Quote,
    counts_in,
    further_places,
    json_in,
    paired,
    placed,
    quotes_in,
)
from pal.formats.readers.span_lists import listed_spans, type_name, unpacked, withholds_guesses
from pal.formats.sources import Source
from pal.formats.tables.lines import Row

_KIND = "table row with quotes"
_LATER_ROWS = 5
_ENVELOPE = ("body", "choices", "message", "content", "response")  # of a server's reply
_ONLY_MENTIONS = re.compile(r"(?i)entit|mention|(\b|_)ner(\b|_)")
# Other fields, such as a paper's keywords, can have the same shape.
_USUAL_KEY = re.compile(
    rf"{_ONLY_MENTIONS.pattern}|annot|label|span|extract|predict|output|response|reply|result"
)


def recognises(file: InputFile) -> bool:
    return bool(_quote_keys(file) or _type_keys(file))


def _type_keys(file: InputFile) -> list[str]:
    """Return the fields that are named as the project's types, if any lists phrases of the text."""
    types = {type_.casefold() for type_ in file.options.types}
    keys = dict.fromkeys(
        k for r in file.sample for k in r.values if type_name(k).casefold() in types
    )
    quotes = ((row, quotes_in(_by_type(row, keys)) or ()) for row in file.sample if keys)
    has_any = any(
        each.text.casefold() in _text_of(file, row) for row, listed in quotes for each in listed
    )
    return list(keys) * has_any


def _by_type(row: Row, keys: Iterable[str]) -> dict[str, Any] | None:
    return {key: unpacked(row.values[key]) or None for key in keys if key in row.values} or None


def _text_of(file: InputFile, row: Row) -> str:
    return str(row.values.get(file.table.key(file.options.column or "text"))).casefold()


def _value(cell: Any) -> Any:
    """Return what a cell holds, which may be JSON within an LLM's reply."""
    value = unpacked(cell)
    while isinstance(value, dict) and not quotes_in(value):
        if not (key := next(filter(value.get, _ENVELOPE), None)):
            break
        value = value[key][0] if isinstance(value[key], list) else value[key]
    return json_in(value) if isinstance(value, str) else value


def _listed(file: InputFile, row: Row, key: str) -> Any:
    """Return a field's mentions. Only a name can tell {"drug": "zinc"} from other facts."""
    value = _value(row.values.get(key))
    names = [key, *value] if isinstance(value, dict) else [key]
    if quotes_in(value) is None and any(_ONLY_MENTIONS.search(str(name)) for name in names):
        return paired(value, _text_of(file, row))
    return value


def _quote_keys(file: InputFile) -> list[str]:
    """Return the fields with phrases of the text, in the first rows or the first that has any."""
    sample = file.sample
    empty = [
        key
        for key in (sample[0].values if sample else ())
        if _USUAL_KEY.search(key)
        and all(quotes_in(_value(r.values.get(key))) == [] for r in sample)
    ]
    later = (
        r for r in file.table.rows() if any(quotes_in(_value(r.values.get(k))) != [] for k in empty)
    )
    judged = [*sample, *islice(later, _LATER_ROWS if empty else 0)]
    return list(
        dict.fromkeys(key for row in judged for key in row.values if _has_quotes(file, row, key))
    )


def _has_quotes(file: InputFile, row: Row, key: str) -> bool:
    is_asked_for = file.options.form == "quotes"  # and then wrong offsets are ignored
    if not (is_asked_for or _USUAL_KEY.search(key)) or key == (file.options.column or "text"):
        return False
    value, text = _listed(file, row, key), _text_of(file, row)
    quotes = (is_asked_for or not listed_spans(value)) and quotes_in(value)
    return any(part.casefold() in text for each in quotes or () for part in each[:2])


def read(file: InputFile) -> Iterator[Source]:
    key, keys = rows.text_key(file), _quote_keys(file)
    by_type = [] if keys else _type_keys(file)
    if len(keys) != 1 and not by_type and not file.options.ignore_labels:
        problem = f"phrases in both {keys[0]!r} and {keys[1]!r}" if keys else "no quoted phrases"
        raise PalError(
            f"{file.path} has {problem}. PAL reads one field with a list such as "
            '[{"text": "aspirin", "type": "drug"}]. To read only the text, add --ignore-labels.'
        )
    keys = keys or by_type
    is_swapped = not file.options.ignore_labels and _has_types_first(file, key, keys[0])

    def quotes_of(row: Row) -> list[Quote] | None:
        value = _by_type(row, by_type) if by_type else _listed(file, row, keys[0])
        if is_swapped and isinstance(value, list):
            value = [pair[::-1] if isinstance(pair, list | tuple) else pair for pair in value]
        return quotes_in(value)

    @cache
    def lists_each_place() -> bool:
        return any(
            len({each.text for each in listed if each.start is None}) < len(listed)
            for listed in filter(None, map(quotes_of, file.table.rows()))
        )

    judged = () if file.options.ignore_labels else file.sample
    counts = counts_in((rows.text_of(file, row, key), quotes_of(row) or ()) for row in judged)
    for row in file.table.rows():
        text, used = rows.text_of(file, row, key), [*keys, *RELATION_KEYS]
        if file.options.ignore_labels or not text.strip() or withholds_guesses(file, row, keys):
            yield rows.source_of(file, row, _KIND, key, used)
            continue
        name, quotes = rows.name_of(file, row), quotes_of(row)
        if quotes is None:
            heading = (
                f"Taken as not yet annotated, for having no list of phrases in {keys[0]!r}, {{}}"
            )
            file.tally.add(heading, "row", name)
            yield rows.source_of(file, row, _KIND, key)
            continue
        placing = placed(row.where, text, quotes, _relations(row, keys[0]), counts=counts)
        if (more := list(further_places(text, placing.marks))) and not lists_each_place():
            file.note("it lists no phrase twice for a text, so each is marked wherever it stands.")
            placing.marks += more
        note_losses(file, name, placing)
        if not file.options.suggestions:
            file.note(
                "its phrases are taken as labels. For an LLM's, undo this and use --suggestions."
            )
        checked = file.is_checked(bool(placing.marks), "row", name)
        parts = {"marks": placing.marks, "relations": placing.relations, "checked": checked}
        yield rows.source_of(file, row, _KIND, key, used, **parts)


def note_losses(file: InputFile, name: str, placing: Placing) -> None:
    for phrase in placing.absent:
        file.tally.add(
            "Left out, for not being in the text, {}", "quote", f"{quote(phrase)} in {name}"
        )
    for phrase in placing.doubtful:
        heading = "Placed by their order, for having a position that is wrong or unclear, {}"
        file.tally.add(heading, "repeated quote", f"{quote(phrase)} in {name}")
    for _ in range(placing.loose):
        file.tally.add("Left out, for not joining two mentions, {}", "relation", f"in {name}")


def _has_types_first(file: InputFile, key: str, field: str) -> bool:
    """Whether the first rows' pairs have their phrase second."""
    balance = 0
    for row in file.sample:
        text, value = rows.text_of(file, row, key), _value(row.values.get(field))
        for pair in value if isinstance(value, list) and quotes_in(value) else ():
            if not isinstance(pair, dict):
                balance += (pair[1] in text) - (str(pair[0]) in text)
    return balance > 0


def _relations(row: Row, field: str) -> list[Any]:
    """List the relations that stand beside the mentions, in the row or in the reply."""
    reply = _value(row.values.get(field))
    values = row.values | (reply if isinstance(reply, dict) else {})
    lists = (unpacked(values[key]) for key in RELATION_KEYS if rows.as_name(values.get(key)))
    return [
        entry for listed in lists for entry in (listed if isinstance(listed, list) else [listed])
    ]
