"""Mentions and relations that are given as quoted phrases, in the shapes that LLMs write them."""

import json
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

from pal.annotation.records import Details, Relation
from pal.formats.readers.relations import between
from pal.formats.readers.rows import as_name
from pal.formats.readers.span_lists import type_name, whole_number
from pal.formats.standoff.marks import Mark
from pal.text.placed import Extent
from pal.text.quotes import Passage, place_quotes

_TEXTS = (
    *("text", "mention", "phrase", "word", "span"),
    *("entity_text", "entity_name", "entity", "name", "value"),
)
_TYPES = ("type", "label", "entity_type", "entity_group", "category", "class", "tag", "entity")
_BOOKKEEPING = ("id", "start", "end", "score", "confidence", "attributes")
_PLACE = re.compile(
    r"(?i)(?:char|token)?_?(?:start|begin|end|offset|pos|position|span|occurrence)s?"
    r"_?(?:char|token|idx|index|pos|position|offset)?"
)
_WORDS = {"words": re.compile(r"\S+"), "tokens": re.compile(r"\w+|[^\w\s]")}
Count = tuple[str, int]  # what a quote's position counts, and the first number
_COUNTS = tuple(product(("characters", "occurrences", *_WORDS), (0, 1)))
_SHARE_FITTING = 0.9  # of the positions, for another count than characters from 0 to be taken
_LISTS = ("mentions", "entities")
_FAILURES = ("error", "refusal")
_RELATION_TYPES = ("type", "relation", "label", "predicate", "relation_type")
_ENDS = {"from": "to", "head": "tail", "source": "target", "subject": "object", "arg1": "arg2"}
# A server that does not part the reasoning from the answer leaves each model's own marks in.
_REASONING = re.compile(
    r"(?s)\A.*(?:</(?:think|thinking|reasoning)>|\[/THINK]|<channel\|>|assistantfinal"
    r"|<\|channel\|>final.*?<\|message\|>)"
)
_UNENDED = re.compile(r"<think|\[THINK]|<\|channel\|?>")
_FENCED = re.compile(r"(?s)```(.*?)```")
_COURTESY = re.compile(  # what may stand around an answer, and makes no refusal
    r"(?i)<\|?/?\w+\|?>|\b(?:json|sure|certainly|okay|here|there|is|are|s|the|no|in|this|text|"
    r"answer|output|results?|mentions|entities|found|extracted|requested|hope|helps)\b|\W"
)
RELATION_KEYS = ("relations", "rel", "relationships", "triples", "triplets")


class Quote(NamedTuple):
    text: str
    type: str
    details: Details = Details()
    id: str = ""
    start: int | None = None  # as the file gives it, in any of the `_COUNTS`, or wrong


def json_in(reply: str) -> Any:
    """Return the one JSON value in an LLM's reply, past any reasoning and prose. None if none.

    A value with no mentions counts only if no more is said, since a refusal may quote one.
    """
    whole = _REASONING.sub("", reply)
    if _UNENDED.search(whole):  # it never came to an answer
        return None
    blocks = _FENCED.findall(whole)
    answer = "".join(blocks) or whole
    if len(blocks) < 2 and (start := re.search(r"[{\[]", answer)):
        with suppress(ValueError, RecursionError):
            written = answer[start.start() : max(answer.rfind("}"), answer.rfind("]")) + 1]
            value = json.loads(written, strict=False)
            prose = _COURTESY.sub("", whole.replace(written, "", 1))
            return None if prose and quotes_in(value) == [] else value
    return None


def _mentions_of(value: Any) -> Any:
    """Return an object's list of mentions. An empty one is void beside an error or other list."""
    if not (isinstance(value, dict) and (lists := [value[key] for key in _LISTS if key in value])):
        return value
    is_void = any(v for k, v in value.items() if k in _FAILURES or isinstance(v, list))
    return next(filter(None, lists), None if is_void else lists[0])


def quotes_in(value: Any) -> list[Quote] | None:
    """Return the quotes in a list of objects, of pairs, or of lists by type, and else None."""
    value = _mentions_of(value)
    if isinstance(value, dict) and all(isinstance(v, list | None) for v in value.values()):
        value = [
            {"type": type_} | (item if isinstance(item, dict) else {"text": item})
            for type_, items in value.items()
            for item in items or ()
        ]
    if not isinstance(value, list):
        return None
    quotes = list(filter(None, map(_quote, value)))
    return quotes if len(quotes) == len(value) else None


def _quote(item: Any) -> Quote | None:
    if isinstance(item, list | tuple) and len(item) == 2:
        item = {"text": item[0], "type": item[1]}
    if not isinstance(item, dict):
        return None
    numbers = {
        key: _first_number(value)
        for key, value in item.items()
        if _PLACE.fullmatch(str(key)) and not (key in _TEXTS and isinstance(value, str | int))
    }
    places = {key: number for key, number in numbers.items() if number is not None}
    item = {key: value for key, value in item.items() if key not in places}
    type_key = next(filter(item.__contains__, _TYPES), "")
    text_key = next((key for key in _TEXTS if key in item and key != type_key), "")
    text, type_ = item.get(text_key), item.get(type_key)
    if not (type(text) in (str, int) and isinstance(type_, str) and type_.strip()):
        return None
    others = {k: v for k, v in item.items() if k not in (text_key, type_key, *_BOOKKEEPING)}
    listed = item.get("attributes") or {}
    if not isinstance(listed, dict):
        return None
    details, start = details_of(others | listed), min(places.values(), default=None)
    return Quote(str(text), type_name(type_), details, as_name(item.get("id")), start)


def _first_number(value: Any) -> int | None:
    while isinstance(value, list | tuple | dict) and value:
        value = value.get("start") if isinstance(value, dict) else value[0]
    return whole_number(value)


def paired(value: Any, text: str) -> Any:
    """Turn {"zinc": "drug"} or [{"drug": "zinc"}] into pairs, if the text shows the phrases."""
    listed = _mentions_of(value)
    if isinstance(listed, list) and all(isinstance(e, dict) and len(e) == 1 for e in listed):
        entries = [entry for each in listed for entry in each.items()]
    else:
        entries = list(listed.items()) if isinstance(listed, dict) else []
    pairs = [(k, v) for k, vs in entries for v in (vs if isinstance(vs, list) else [vs]) if v]
    if any(k in _TEXTS or not type(k) is type(v) is str for k, v in pairs):
        return value
    keys, values = (sum(pair[side].casefold() in text for pair in pairs) for side in (0, 1))
    if keys == values or 2 * max(keys, values) <= len(pairs):
        return value
    names = ("text", "type") if keys > values else ("type", "text")
    return [dict(zip(names, pair, strict=True)) for pair in pairs]


def details_of(values: Mapping[str, Any]) -> Details:
    """Return these as attributes, less the empty ones."""
    spelt = (
        (type_name(name), ", ".join(map(as_name, value)) if isinstance(value, list) else value)
        for name, value in values.items()
    )
    pairs = ((name, value if isinstance(value, bool) else as_name(value)) for name, value in spelt)
    return Details(tuple((name, value) for name, value in pairs if name and value != ""))


@dataclass
class Placing:
    marks: list[Mark] = field(default_factory=list)
    relations: list[Relation] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)  # the quotes that are not in the text
    loose: int = 0  # relations that do not join two of the marks
    doubtful: list[str] = field(default_factory=list)  # whose position picks none of their places


def _meanings(text: str, quotes: Sequence[Quote]) -> dict[Quote, dict[Count, Extent]]:
    """Return where each position puts its phrase, for every way of counting in which it does."""
    if not (numbered := [(quote, quote.start) for quote in quotes if quote.start is not None]):
        return {}
    passage, meanings = Passage(text), dict[Quote, dict[Count, Extent]]()
    words = {unit: [word.start() for word in _WORDS[unit].finditer(text)] for unit in _WORDS}
    for quote, position in numbered:
        for rank, place in enumerate(passage.whole(quote.text)):
            numbers = {unit: bisect_right(words[unit], place[0]) - 1 for unit in words}
            numbers |= {"characters": place[0], "occurrences": rank}
            fitting = (count for count in _COUNTS if numbers[count[0]] + count[1] == position)
            meanings.setdefault(quote, {}).update(dict.fromkeys(fitting, place))
        if position >= 0 and quote.text.strip() and text.startswith(quote.text, position):
            meanings.setdefault(quote, {})[_COUNTS[0]] = position, position + len(quote.text)
    return meanings


def counts_in(rows: Iterable[tuple[str, Sequence[Quote]]]) -> Sequence[Count]:
    """Return the ways of counting that best fit the positions of some texts' quotes."""
    meanings = [each for row in rows for each in _meanings(*row).values()]
    fits = Counter(count for each in meanings for count in each)
    least = max([*fits.values(), _SHARE_FITTING * len(meanings)])
    return [count for count in fits if fits[count] >= least] or _COUNTS[:1]


def placed(
    where: str,
    text: str,
    quotes: Sequence[Quote],
    relations: Sequence[Any] = (),
    taken: Iterable[Extent] = (),
    counts: Sequence[Count] = (),
) -> Placing:
    """Find the quotes in the text. A relation names its ends by id, phrase or number from 0."""
    result, by_place, of_quotes = Placing(), dict[object, Mark](), list[Mark | None]()
    stated, counts = dict[Quote, Extent](), counts or counts_in([(text, quotes)])
    for quote, meanings in _meanings(text, quotes).items():
        if len(places := {meanings[count] for count in counts if count in meanings}) == 1:
            stated[quote] = places.pop()
        elif len(Passage(text).whole(quote.text)) > sum(q.text == quote.text for q in quotes):
            result.doubtful.append(quote.text)
    sought = [quote.text for quote in quotes if quote not in stated]
    found = iter(place_quotes(text, sought, [*taken, *stated.values()]))
    for quote in quotes:
        if extent := stated.get(quote) or next(found):
            id_, phrase = f"T{len(by_place) + 1}" * bool(relations), text[extent[0] : extent[1]]
            mark = Mark(where, quote.type, (extent,), phrase, id_, quote.details)
            of_quotes.append(by_place.setdefault((extent, quote.type), mark))
        else:
            of_quotes.append(None)
            result.absent.append(quote.text)
    result.marks = list(by_place.values())
    names = _by_name(quotes, of_quotes) if relations else {}
    for type_, *ends in map(_triple, relations):
        candidates = (names.get(_name(end), ()) for end in ends)
        if pairs := [(a, b) for a, b in product(*candidates) if a is not b]:
            a, b = min(
                pairs, key=lambda pair: abs(pair[0].fragments[0][0] - pair[1].fragments[0][0])
            )
            result.relations.append(between(f"R{len(result.relations) + 1}", type_, a.id, b.id))
        else:
            result.loose += 1
    return result


def _name(end: Any) -> str:
    if isinstance(end, dict):
        end = next((end[key] for key in ("id", *_TEXTS) if key in end), None)
    return "".join(as_name(end).casefold().split())


def _by_name(quotes: Sequence[Quote], marks: Sequence[Mark | None]) -> dict[str, list[Mark]]:
    """Return the marks that an end may mean. A phrase goes before an id or a number."""
    names: dict[str, list[Mark]] = {}
    has_ids = any(quote.id for quote in quotes)
    keys = [quote.id if has_ids else str(number) for number, quote in enumerate(quotes)]
    for of_kind in (keys, [quote.text for quote in quotes]):
        by_key: dict[str, list[Mark]] = {}
        for key, mark in zip(of_kind, marks, strict=True):
            by_key.setdefault(_name(key), []).extend([mark] if mark and key else [])
        names |= by_key
    return names


def _triple(entry: Any) -> tuple[str, Any, Any]:
    if isinstance(entry, list | tuple) and len(entry) == 3:
        return as_name(entry[1]), entry[0], entry[2]
    for first, second in _ENDS.items() if isinstance(entry, dict) else ():
        if first in entry and second in entry:
            type_ = next((entry[key] for key in _RELATION_TYPES if key in entry), "")
            return as_name(type_), entry[first], entry[second]
    return "", None, None


def further_places(text: str, marks: Sequence[Mark]) -> Iterator[Mark]:
    """Yield each mark again wherever its phrase stands outside all the others."""
    passage, is_taken = Passage(text), bytearray(len(text))
    for ((start, end),) in (mark.fragments for mark in marks):
        is_taken[start:end] = b"\1" * (end - start)
    for mark in sorted(marks, key=lambda mark: -len(mark.text)):
        for start, end in passage.exact(mark.text):
            if is_taken.find(1, start, end) < 0:
                is_taken[start:end] = b"\1" * (end - start)
                yield Mark(mark.where, mark.type, ((start, end),), mark.text, "", mark.details)
