"""Hugging Face's JSON lines: a sentence on each row, as a list of tokens and a list of tags."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import groupby
from typing import Any

from msgspec import structs

from pal.errors import PalError
from pal.formats.readers import rows, token_relations, tokens
from pal.formats.readers.input_file import InputFile
from pal.formats.readers.span_lists import looks_annotated, unpacked
from pal.formats.readers.unread import name_keys, refuse_annotations
from pal.formats.sources import Source
from pal.formats.standoff.brat import lay_out
from pal.formats.tables.lines import Row

_KIND = "file of tagged sentences"
_TOKEN_KEYS = ("tokens", "words", "token", "sentence", "text")
_TAG_KEYS = ("ner_tags", "ner", "ner_labels", "tags", "labels", "label", "tag")
_GRAMMAR_KEYS = ("pos_tags", "chunk_tags")


def recognises(file: InputFile) -> bool:
    token_key, tag_key = _keys(file)
    if tag_key or not token_key:
        return bool(token_key)
    # Beside a text, tokens that have no tags are just one of its fields.
    first = file.sample[0].values
    text = first.get(file.options.column or "text")
    return isinstance(unpacked(first.get(token_key)), list) and not isinstance(unpacked(text), str)


def _as_list(value: Any) -> list[Any] | None:
    """Read a cell as a list, which in a CSV file may be words with spaces between them."""
    value = unpacked(value)
    return value.split() if isinstance(value, str) else value if isinstance(value, list) else None


def _keys(file: InputFile) -> tuple[str | None, str | None]:
    """Find the fields with the tokens and with their tags."""
    sample = [row.values for row in file.sample]
    names = {key.casefold(): key for values in sample for key in values}
    wanted = [file.options.column.casefold()] if file.options.column else _TOKEN_KEYS

    def lists(key: str) -> list[list[Any]]:
        return [_as_list(values.get(key)) or [] for values in sample]

    def is_listed(key: str) -> bool:
        return any(isinstance(unpacked(values.get(key)), list) for values in sample)

    def has_tags(key: str) -> bool:
        return any(looks_annotated(values.get(key)) for values in sample)

    def is_flat(key: str, kinds: tuple[type, ...]) -> bool:
        return any(lists(key)) and all(
            isinstance(v, kinds) for values in lists(key) for v in values[:1]
        )

    present = [names[name] for name in wanted if name in names and is_flat(names[name], (str,))]
    if not present:
        return None, None
    token_key = min(present, key=lambda key: not is_listed(key))
    lengths = list(map(len, lists(token_key)))
    if is_listed(token_key) and "ner_tags" in names and any(lists(names["ner_tags"])):
        return token_key, names["ner_tags"]
    others = [key for name, key in names.items() if name not in _GRAMMAR_KEYS + _TAG_KEYS]
    for key in [names[name] for name in _TAG_KEYS if name in names] + others:
        if key == token_key or not is_flat(key, (str, int, float)):
            continue
        if is_listed(token_key) and is_listed(key):
            fitting = sum(len(values) == n for values, n in zip(lists(key), lengths, strict=True))
            named = key.casefold() in _TAG_KEYS and 2 * fitting > len(sample)
            if named or has_tags(key):
                return token_key, key
        elif has_tags(key) and max(lengths) > 1:
            return token_key, key
    return token_key, None


def read(file: InputFile) -> Iterator[Source]:
    token_key, tag_key = _keys(file)
    token_key = token_key or file.options.column or "tokens"

    @cache
    def takes_guesses() -> bool:
        return file.takes_guesses("file", str(file.path))

    def document_of(row: Row) -> tuple[str, str, bool | None]:
        checked = None if file.options.suggestions else _said_checked(row)
        name = rows.as_name(row.values.get(file.options.id_column or "document"))
        return name, rows.group_of(file, row), takes_guesses() if checked is False else checked

    unjudged = []  # whether these are checked depends on the whole file
    for (name, group, checked), run in groupby(file.table.rows(), document_of):
        part = tokens.Part(name, group=group)
        for row in run:
            _add(file, part, row, token_key, tag_key if checked is not False else None)
        if checked is None:
            unjudged.append(part)
        elif part.sentences:
            yield _exported(file, part, checked and not file.options.ignore_labels)
    marked = any(part.name or part.group for part in unjudged)
    yield from tokens.sources_of(file, unjudged, _KIND, marked, bool(tag_key))


def _said_checked(row: Row) -> bool | None:
    """Whether PAL's export calls a row checked, also once pandas or a spreadsheet has saved it."""
    value = rows.as_name(row.values.get("checked")).casefold()
    return {"true": True, "1": True, "false": False, "0": False}.get(value)


def _add(file: InputFile, part: tokens.Part, row: Row, token_key: str, tag_key: str | None) -> None:
    if token_key not in row.values:
        raise file.table.missing(row, token_key, "--column")
    words = _as_list(row.values[token_key]) or []
    if not all(isinstance(word, str) for word in words):
        raise PalError(f"{row.where}: each of the {token_key!r} must be a string.")
    tags = []
    if tag_key and not file.options.ignore_labels:
        tags = _as_list(row.values.get(tag_key)) or []
        if len(tags) != len(words):
            raise PalError(f"{row.where}: {len(words)} tokens, but {len(tags)} in {tag_key!r}.")
    elif not file.options.ignore_labels and _said_checked(row) is not False:
        refuse_annotations(row, {key: v for key, v in row.values.items() if key != token_key})
    is_export = "unchecked_layers" in row.values
    if tags and unpacked(row.values.get("mentions")) and is_export:
        file.note(
            "only its outermost mentions are read. The formats documents and brat "
            "bring layers back."
        )
    before = len(part.sentences)
    spans = tokens.spans_of(file, row.where, tags)
    key, listed = token_relations.listed_in(row.values) if tags and not is_export else ("", [])
    if listed:  # their ends number the chunks
        marks = [tokens.TokenMark(span, f"T{row.number}_{n}") for n, span in enumerate(spans)]
        ids = {number: mark.id for number, mark in enumerate(marks)}
        part.relations += token_relations.joining(listed, ids, len(part.relations) + 1)
        part.add(row.where, words, (), marks)
    else:
        part.add(row.where, words, spans)
    if not is_export and _said_checked(row) is not False:
        name_keys(file, row.values, (token_key, tag_key, key))
    if len(part.sentences) == before:
        file.tally.add("Left out: {} with no text", "row", f"{row.number} in {file.path}")
    elif tags and (unknown := _as_list(row.values.get("unchecked_types"))):
        part.sentences[-1] = replace(part.sentences[-1], unknown=frozenset(map(str, unknown)))


def _exported(file: InputFile, part: tokens.Part, checked: bool) -> Source:
    """Return a part of PAL's export, where a file's name says if it must not be trained on."""
    loose = not part.name
    part.name = part.name or file.name
    source = tokens.source_of(file, part, _KIND, checked, loose)
    if not checked:
        return source
    _, placed = lay_out(part.sentences)
    extents = [(sentence.extents[0][0], sentence.extents[-1][1]) for sentence in placed]
    unknown = [
        (extent, tuple(sorted(sentence.unknown)))
        for extent, sentence in zip(extents, part.sentences, strict=True)
        if sentence.unknown
    ]
    return tokens.set_apart(structs.replace(source, unknown=unknown), tokens.standing_by_name(file))
