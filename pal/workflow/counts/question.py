"""What is to be counted: which documents and mentions, and in which groups."""

import json
import operator
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from math import isfinite
from typing import Any, NamedTuple

import numpy as np

from pal.annotation.facts import code_id, values_in
from pal.annotation.layers import ATTRIBUTE, CODES, layers_in_details, short_name
from pal.annotation.records import Annotation, Details, Mention
from pal.errors import PalError, listed, quote
from pal.formats.terminology import link_of
from pal.text.corpus import Array
from pal.workflow.audit.codes import ListedCodes
from pal.workflow.counts.census import Census

Value = str | None  # None for a document or a mention that has none
FIELD, GROUP, DOCUMENT = "field:", "group", "document"
_CONDITION = re.compile(r"(.+?)\s*(?:(!=|<=|>=|==?|<|>)\s*(.*))?", re.DOTALL)
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_TRUTHS = {"true": "true", "yes": "true", "false": "false", "no": "false"}


class Condition(NamedTuple):
    key: str  # a layer, FIELD and a field's name, GROUP or DOCUMENT
    holds: Callable[[Sequence[Value]], bool]  # for the values of one document or mention
    words: str


def is_layer(key: str) -> bool:
    return key == CODES or key.startswith(ATTRIBUTE)


def in_order(values: Iterable[Value]) -> list[Value]:
    """Sort values: numbers by size, then the others by alphabet, and None last."""
    return sorted(values, key=lambda v: (v is None, _number(v) is None, _number(v) or 0, v or ""))


class Question:
    """A cell's group is one of documents. Its column is a type, or all, with a value of `by`."""

    def __init__(
        self, census: Census, types: Sequence[str], by: str | None, where: Sequence[str]
    ) -> None:
        self._census, self._view, self.types = census, census.contents.view, list(types)
        self._codes = ListedCodes(census.contents)
        self.listed_types = {t: n for n, t in enumerate(census.contents.project.settings.types)}
        self.width = len(types) + 1  # the columns of one value
        is_plain = by is None or (by == "type" and by not in census.facts.fields)
        self.by = "" if is_plain else self._key_of(str(by))
        self.conditions = list(map(self._condition, where))
        keys = [self.by, *(condition.key for condition in self.conditions)]
        self.layers = sorted(set(filter(is_layer, keys)))
        self.groups, self.document_groups = self._grouped()
        self.values: dict[Value, int] = {}  # of mentions, numbered as they are met
        self.code_names: dict[Value, str] = {}
        for value in self._declared(self.by) if is_layer(self.by) else [None]:
            self.values[value] = len(self.values)
        self._columns: dict[tuple[str, Details], list[int]] = {}

    @property
    def column_count(self) -> int:
        return len(self.values) * self.width

    def columns(self, type_: str, details: Details) -> list[int]:
        """Return the columns in which a mention counts."""
        if not self.layers:
            details = Details()
        if (type_, details) not in self._columns:
            self._columns[type_, details] = self._find_columns(type_, details)
        return self._columns[type_, details]

    def _find_columns(self, type_: str, details: Details) -> list[int]:
        if CODES in self.layers:
            details = self._codes.details(type_, details)
        on_mentions = (condition for condition in self.conditions if is_layer(condition.key))
        if (type_ := self._view.listed.spelt(type_)) not in self.types or not all(
            condition.holds(self._values_in(details, condition.key)) for condition in on_mentions
        ):
            return []
        if self.by == CODES:
            self.code_names.update((code_id(k), k.name) for k in details.links if k.name)
        values = self._values_in(details, self.by) if is_layer(self.by) else [None]
        firsts = (self.values.setdefault(value, len(self.values)) * self.width for value in values)
        return [first + n for first in firsts for n in (self.types.index(type_), self.width - 1)]

    def is_open(self, mention: Mention, annotation: Annotation) -> bool:
        """Whether nobody has checked a mention in a layer that decides where it counts."""
        schema, type_ = self._view.schema, self._view.listed.spelt(mention.type)
        return any(
            (layer not in annotation.layers or layer in mention.unchecked)
            and layer not in layers_in_details(mention.details)
            and (layer not in schema.layers or layer in schema.asked_of(type_))
            for layer in self.layers
        )

    def is_expected(self, value: Value, type_: str) -> bool:
        """Whether a column is to have a row even if no mention is in it."""
        is_asked = self.by in self._view.schema.asked_of(type_) and value is not None
        return not is_layer(self.by) or (is_asked and value in self._declared(self.by))

    # Names and values

    def _key_of(self, name: str) -> str:
        fields, usage = self._census.facts.fields, self._view.usage
        keys = [FIELD + field for field in fields] + [ATTRIBUTE + a for a in usage.attributes]
        fitting = [key for key in keys if name in (key, key.partition(":")[2])]
        fitting += [CODES] * (name in ("code", CODES) and CODES in usage.layers)
        if len(fitting) > 1:
            raise PalError(f"{quote(name)} has two meanings here. Write {' or '.join(fitting)}.")
        has_groups = any(self._census.groups)
        if has_groups and name in (GROUP, *self._view.ledger.table_columns()[1]):
            fitting.append(GROUP)
        if fitting or name == DOCUMENT:
            return fitting[0] if fitting else DOCUMENT
        names = [key.partition(":")[2] for key in keys] + [DOCUMENT]
        names += [GROUP] * has_groups + ["code"] * (CODES in usage.layers)
        raise PalError(
            f"No document or mention has {quote(name)}. There are: {listed(names, 30)}. A table's "
            "other columns become fields when it is added, and --group names the group's."
        )

    def _is_flag(self, key: str) -> bool:
        values = self._view.usage.attributes[short_name(key)] if key.startswith(ATTRIBUTE) else ()
        return bool(values) and all(str(value).lower() in ("true", "false") for value in values)

    def _declared(self, layer: str) -> list[Value]:
        if self._is_flag(layer):
            return ["true", "false"]
        values = () if layer == CODES else self._view.usage.attributes[short_name(layer)]
        return in_order({*map(_as_text, values), None})

    def _values_in(self, details: Details, layer: str) -> list[Value]:
        values = dict.fromkeys(_as_text(v) for k, v in values_in(details) if k == layer)
        return list(values) or ["false" if self._is_flag(layer) else None]

    def _document_values(self, key: str) -> list[Value]:
        census = self._census
        if key in (GROUP, DOCUMENT):
            return list(map(_as_text, census.groups if key == GROUP else census.names))
        values = census.facts.fields[key.removeprefix(FIELD)]
        return [_as_text(values.get(number)) for number in range(len(census.names))]

    def meant(self, key: str, text: str, known: Collection[Value]) -> Value:
        """Return the value that a user has typed. A slip must not count as finding nothing."""
        if (value := text or None) in known:
            return value
        folded = _TRUTHS.get(text.lower()) if self._is_flag(key) else text.casefold()
        alike = [v for v in known if v and folded in (v.casefold(), _bare_code(key, v))]
        if len(alike) != 1:
            names = [quote(value, 30) for value in in_order(known) if value is not None]
            raise PalError(f"{title_of(key)} is never {quote(text)}. It is: {listed(names, 20)}.")
        return alike[0]

    def _condition(self, text: str) -> Condition:
        if not (match := _CONDITION.fullmatch(text.strip())):
            raise PalError("A condition is empty. Write one such as negated=false or year>=2000.")
        key, sign, written = self._key_of(match[1]), match[2], match[3]
        if not sign:
            sign, written = ("=", "true") if self._is_flag(key) else ("!=", "")
        sign = sign.replace("==", "=")
        words = f"{title_of(key)}{sign}{written}"
        known = set(self._declared(key) if is_layer(key) else self._document_values(key))
        if sign in _ORDERS:
            return Condition(key, _comparing(_ORDERS[sign], written, known, words), words)
        parts = [written] if written in known else [part.strip() for part in written.split(",")]
        if key == CODES:  # any code may be in the text that nobody has read
            links = (self._codes.link(t, link_of(part)) for part in parts for t in self.types)
            wanted = {code.casefold() or None for code in (*parts, *map(code_id, links))}
        else:
            wanted = {self.meant(key, part, known | {None}) for part in parts}

        def holds(values: Sequence[Value]) -> bool:
            if key == CODES:
                values = [w for v in values for w in (v and v.casefold(), v and _bare_code(key, v))]
            return wanted.isdisjoint(values) == (sign == "!=")

        return Condition(key, holds, words)

    def _grouped(self) -> tuple[list[Value], Array]:
        """Return the groups, and each document's number among them, or -1 if it is left out."""
        census = self._census
        is_kept = np.bincount(census.texts, minlength=census.text_count)[census.document_texts] > 0
        for key, holds, words in (c for c in self.conditions if not is_layer(c.key)):
            is_kept &= [holds([value]) for value in self._document_values(key)]
            if not is_kept.any():
                raise PalError(f"No document is left by the condition {words}.")
        if not self.by or is_layer(self.by):
            return [None], is_kept - 1
        values = self._document_values(self.by)
        groups = in_order({values[number] for number in np.flatnonzero(is_kept).tolist()})
        numbers = {value: number for number, value in enumerate(groups)}
        return groups, np.where(is_kept, [numbers.get(value, -1) for value in values], -1)


def title_of(key: str) -> str:
    return "code" if key == CODES else key.partition(":")[2] or key


def _bare_code(key: str, value: str) -> str:
    """Return a code less its source, by which it is known too."""
    return (value.partition(":")[2] or value if key == CODES else value).casefold()


def _as_text(value: Any) -> Value:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, str) or value is None:
        return (value or "").strip() or None
    return json.dumps(value, ensure_ascii=False)


def _number(value: Value) -> float | None:
    with suppress(ValueError):
        if isfinite(number := float(value or "")):
            return number
    return None


def _comparing(
    order: Callable[[Any, Any], bool], limit: str, known: Collection[Value], words: str
) -> Callable[[Sequence[Value]], bool]:
    """Return a test against a limit: numbers by size, and others, such as dates, by alphabet."""
    if (number := _number(limit)) is None:
        return lambda values: any(value and order(value, limit) for value in values)
    if others := [value for value in in_order(known) if value and _number(value) is None]:
        raise PalError(
            f"{words} compares numbers, and {quote(others[0])} is none. Write a date in full, as "
            "in date>=2024-01-01, or list the values that you want, with commas."
        )
    return lambda values: any(
        v and _number(v) is not None and order(float(v), number) for v in values
    )
