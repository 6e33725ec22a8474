"""Tokens with spans that count them, as for GLiNER and SpERT, or SciERC's lists of sentences."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, chain, groupby
from typing import Any, NamedTuple

from pal.annotation.records import Relation
from pal.errors import PalError, quote
from pal.formats.readers import rows, token_relations, tokens, unread
from pal.formats.readers.input_file import InputFile
from pal.formats.readers.span_lists import is_span, looks_annotated, marks_of, unpacked
from pal.formats.readers.units import odd_edges
from pal.formats.sources import Source
from pal.formats.standoff.marks import Mark
from pal.formats.standoff.tasks import expecting
from pal.formats.tables.lines import Row
from pal.text.sentences import Span

_KIND = "file of tokens with spans"
_GLINER, _SCIERC = "tokenized_text", "sentences"
_TOKEN_KEYS = (_GLINER, "tokens", "words", "token", "sentence", _SCIERC)
_SPAN_KEYS = ("ner", "entities", "spans", "entity_mentions", "mentions", "labels", "label")
_DOCUMENT_KEYS = ("doc_key", "document", "doc_id", "document_id")
_GUESS = "predicted_"  # before a key, in the output of DyGIE++ and PURE
_SPANS_TO_JUDGE_BY = 20  # among which some would surely be one token long


class _Example(NamedTuple):
    row: Row
    sentences: list[list[str]]
    spans: list[Mark]  # with the file's own numbers
    values: dict[str, Any]  # the rest of the row


def _token_key(file: InputFile, values: dict[str, Any]) -> str:
    for key in [file.options.column] if file.options.column else _TOKEN_KEYS:
        match unpacked(values.get(key)):
            case [str(), *_] if key != _SCIERC:
                return key
            case [[str(), *_], *_]:
                return key
    return ""


def _opened(values: dict[str, Any], token_key: str) -> dict[str, Any]:
    """Return the row with its lists unpacked, and with those for each sentence joined."""
    opened = {key: unpacked(value) for key, value in values.items()}
    if isinstance(opened[token_key][0], list):
        for key, value in opened.items():
            is_listed = key.removeprefix(_GUESS) in (*_SPAN_KEYS, *token_relations.KEYS)
            if is_listed and isinstance(value, list) and all(isinstance(v, list) for v in value):
                opened[key] = list(chain.from_iterable(value))
    return opened


def _spans_in(value: Any) -> list[Any]:
    """Return a field's spans, less the scores that a model adds after the type."""
    spans = value if isinstance(value, list) else []
    return [span[:3] if isinstance(span, list | tuple) else span for span in spans]


def _keys(file: InputFile) -> tuple[str, str]:
    """Return the fields with the tokens and with the spans, if the first rows have both."""
    sample = [row.values for row in file.sample]
    token_key = next(filter(None, (_token_key(file, values) for values in sample)), "")
    opened = [
        _opened(v, token_key) for v in sample if token_key and _token_key(file, v) == token_key
    ]
    for key in (*_SPAN_KEYS, f"{_GUESS}ner"):
        if any(any(map(is_span, _spans_in(values.get(key)))) for values in opened):
            return token_key, key
    empty = (key for key in _SPAN_KEYS[:2] if opened and all(v.get(key) == [] for v in opened))
    return token_key, next(empty, "ner" if token_key in (_GLINER, _SCIERC) else "")


def recognises(file: InputFile) -> bool:
    token_key, span_key = _keys(file)
    if not span_key or "unchecked_layers" in file.sample[0].values:  # which is PAL's own export
        return False
    sample = [
        _opened(r.values, token_key) for r in file.sample if _token_key(file, r.values) == token_key
    ]
    has_tags = any(
        isinstance(value, list) and value and isinstance(value[0], str) and looks_annotated(value)
        for values in sample
        for value in values.values()
    )
    if has_tags and not any(token_relations.listed_in(values)[1] for values in sample):
        return False
    texts = [values for values in sample if isinstance(values.get("text"), str)]
    return not texts or _count_tokens(file, texts, token_key, span_key)


def _count_tokens(file: InputFile, sample: list[Any], token_key: str, span_key: str) -> bool:
    """Whether spans that have a text beside their tokens fit the tokens, and mostly cut words."""
    cutting = []
    for values in sample:
        for mark in marks_of(file, "", filter(is_span, _spans_in(values.get(span_key)))):
            if mark.fragments[0][1] > len(values[token_key]):
                return False
            cutting.append(odd_edges([mark], values["text"]) > 0)
    return 2 * sum(cutting) > len(cutting)


def read(file: InputFile) -> Iterator[Source]:
    token_key, span_key = _keys(file)
    if file.first_line and not span_key:
        raise PalError(f"{file.path} has no list of 'tokens' with a list of 'entities' or 'ner'.")
    has_guesses = any(f"{_GUESS}ner" in row.values for row in file.sample)
    prefix = _GUESS * (has_guesses and (file.options.suggestions or span_key.startswith(_GUESS)))
    is_taken = not file.options.ignore_labels and (
        not prefix or file.takes_guesses("file", str(file.path))
    )
    keys = token_key, (f"{prefix}ner" if prefix else span_key) if is_taken else ""
    examples = [_example(file, row, *keys, prefix) for row in file.table.rows()]
    shift, parts = int(_are_ends_inclusive(file, examples, token_key)), []

    def document_of(example: _Example) -> tuple[str, str, int]:
        values, column = example.row.values, file.options.id_column
        name = values.get(column or next(filter(values.__contains__, _DOCUMENT_KEYS), ""))
        number = example.row.number if token_key == _SCIERC else 0
        return rows.as_name(name), rows.group_of(file, example.row), number

    for (name, group, _), run in groupby(examples, document_of):
        parts.append(part := tokens.Part(name, group=group))
        for example in run:
            _add(file, part, example, shift, is_taken)
    marked = token_key == _SCIERC or any(part.name or part.group for part in parts)
    yield from tokens.sources_of(file, parts, _KIND, marked, is_taken)


def _example(file: InputFile, row: Row, token_key: str, span_key: str, prefix: str) -> _Example:
    if unpacked(row.values.get(token_key)) == []:
        file.tally.add("Left out: {} with no text", "row", f"{row.number} in {file.path}")
        return _Example(row, [], [], {})
    with expecting(row.where, f"{token_key!r} with a list of spans"):
        values = _opened(row.values, token_key)
        words = values.pop(token_key)
        sentences = words if isinstance(words[0], list) else [words]
        if not all(isinstance(s, list) and isinstance("".join(s), str) for s in sentences):
            raise TypeError
        spans = _spans_in(list(values.pop(span_key) or ())) if span_key else []
    if prefix:
        values["relations"] = values.pop(f"{prefix}relations", [])
    return _Example(row, sentences, marks_of(file, row.where, spans), values)


def _are_ends_inclusive(file: InputFile, examples: list[_Example], token_key: str) -> bool:
    """Whether a span ends at its last token, as the spans show, or else the format's keys."""
    signs: dict[bool, str] = {}
    count = 0
    for example in examples:
        words = list(chain.from_iterable(example.sentences)) if example.spans else []
        for mark in example.spans:
            (start, end), count = mark.fragments[0], count + 1
            quoted = "".join(mark.text.split())
            if start == end or (
                quoted and quoted == "".join(words[start : end + 1]) and end < len(words)
            ):
                signs.setdefault(True, example.row.where)
            elif end == len(words) or (quoted and quoted == "".join(words[start:end])):
                signs.setdefault(False, example.row.where)
    if len(signs) > 1:
        raise PalError(
            f"{signs[True]} has a span that ends at its last token, but {signs[False]} has one "
            "that ends after it. Write them all in one way."
        )
    if signs or not count or token_key in (_GLINER, _SCIERC):
        return next(iter(signs), True)
    if count < _SPANS_TO_JUDGE_BY and not any(
        isinstance(span, dict)
        for row in file.sample
        for key in _SPAN_KEYS
        for span in _spans_in(unpacked(row.values.get(key)))
    ):
        raise PalError(
            f"{file.path} does not show whether a span's end is its last token or the next. If it "
            f"is the last, rename {token_key!r} to {_GLINER!r}. If not, write each span as an "
            "object with start, end and type."
        )
    return False


def _add(file: InputFile, part: tokens.Part, example: _Example, shift: int, is_taken: bool) -> None:
    where, values = example.row.where, example.values
    starts = list(accumulate(map(len, example.sentences), initial=0))
    marks: list[list[tokens.TokenMark]] = [[] for _ in example.sentences]
    has_ids, ids = all(mark.id for mark in example.spans), dict[Any, str]()
    for number, mark in enumerate(example.spans):
        start, end = mark.fragments[0]
        place = bisect_right(starts, start) - 1
        if not (
            0 <= start < end + shift and place < len(marks) and end + shift <= starts[place + 1]
        ):
            raise PalError(
                f"{where}: the span {start} to {end} ({quote(mark.type)}) is not within the tokens "
                "of a sentence. Its offsets must count tokens from 0."
            )
        span = Span(start - starts[place], end + shift - starts[place], mark.type)
        id_ = f"T{example.row.number}_{number}"
        marks[place].append(tokens.TokenMark(span, id_, mark.details))
        ids.setdefault((start, end), id_)
        ids[int(mark.id) if has_ids and mark.id.isdecimal() else mark.id or number] = id_
    key, listed = token_relations.listed_in(values) if is_taken else ("", [])
    before = len(part.relations)
    part.relations += token_relations.joining(listed, ids, before + 1)
    match values.get("clusters") if is_taken else None:
        case [*clusters] if all(isinstance(cluster, list) for cluster in clusters):
            del values["clusters"]
            for cluster in filter(lambda cluster: len(cluster) > 1, clusters):
                members = [ids.get(token_relations.end_of(member), "") for member in cluster]
                arguments = tuple(("", member) for member in members)
                id_ = f"R{len(part.relations) + 1}"
                part.relations.append(Relation(id_, "coreference", arguments, "equivalence"))
    unread.name_keys(file, values, [key])
    for words, marked in zip(example.sentences, marks, strict=True):
        if len(part.relations) > before or any(mark.details for mark in marked):
            part.add(where, words, (), marked)
        else:
            part.add(where, words, [mark.span for mark in marked])
