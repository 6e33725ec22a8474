"""Telling which of the documents that come in are ones that the project has.

A document is known by its name and its text. But a row with no id is named by its line, which
changes when a table is refreshed, so there the text and the fields decide.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property

from pal.formats.readers.rows import as_name
from pal.project.documents import Document
from pal.project.library import Identity, Library
from pal.workflow.intake.reading import Intake

_NUMBERED = re.compile(r"(.+)_[0-9]+")
_MOST_COMPARED = 10_000  # pairs of rows with one text; beyond that, their order decides


class Recogniser:
    def __init__(self, library: Library, intake: Intake) -> None:
        self._library, self._arrivals = library, intake.arrivals
        self._arriving, self._heads = intake.documents, intake.documents.index.heads
        self._stored: Callable[[Identity], Document] = cache(library.document)
        self._free: dict[str, dict[Identity, None]] = defaultdict(dict)  # not yet matched, by text
        for identity in library.records:
            self._free[library.content_key(identity[1])][identity] = None
        self._copies = Counter({key: len(identities) for key, identities in self._free.items()})
        self._matches: dict[int, Identity] = {}
        self.renumbered: set[str] = set()  # the tables whose ids have turned out to count lines

    def matches(self) -> dict[int, Identity]:
        """Return the project's document for each arrival that is one, by the arrival's number."""
        tables: dict[str, list[int]] = defaultdict(list)
        for number, arrival in enumerate(self._arrivals if self._library.records else ()):
            tables[arrival.table].append(number)
        self.renumbered = {t for t, numbers in tables.items() if t and self._has_shifted(numbers)}
        for number in (number for numbers in tables.values() for number in numbers):
            known = self._library.identities.get(self._heads[number][:2])
            if known and not self.is_numbered(number):
                self._match(number, known)
        for table, numbers in tables.items():
            if table in self.renumbered:
                for arrivals, documents in self._candidates(numbers):
                    for number, identity, _ in self._paired(table, arrivals, documents):
                        self._match(number, identity)
            elif table:
                self._match_by_id_field(numbers)
                self._match_rows(table, [n for n in numbers if n not in self._matches])
        return self._matches

    @cached_property
    def _table_sizes(self) -> Counter[str]:
        return Counter(map(_table_of, self._library.records))

    @cached_property
    def _names(self) -> set[str]:
        return {name for name, _ in self._library.records}

    def is_numbered(self, number: int) -> bool:
        """Whether an arrival's name says only where it stands in its file."""
        arrival = self._arrivals[number]
        return arrival.is_numbered or arrival.table in self.renumbered

    def _has_shifted(self, numbers: Sequence[int]) -> bool:
        """Whether a table is mostly known, and its texts have moved on to other texts' ids."""
        heads = [self._heads[n] for n in numbers if self._arrivals[n].id_column]
        known = {head[:2] for head in heads if self._copies[head.key] == 1}
        if len(moved := known - self._library.identities.keys()) < 2:
            return False
        is_mostly_known = 2 * len(known) > min(len(heads), len(self._library.records))
        return is_mostly_known and 2 * sum(name in self._names for name, _ in moved) >= len(moved)

    def _match(self, number: int, identity: Identity) -> None:
        self._matches[number] = identity
        self._free[self._heads[number].key].pop(identity, None)

    def _candidates(self, numbers: Sequence[int]) -> Iterator[tuple[list[int], list[Identity]]]:
        """Yield for each text the unmatched arrivals that have it, and the unmatched documents."""
        by_text = defaultdict(list)
        for number in numbers:
            if number not in self._matches:
                by_text[self._heads[number].key].append(number)
        for key, arrivals in by_text.items():
            if self._free.get(key):
                yield arrivals, list(self._free[key])

    def _match_by_id_field(self, numbers: Sequence[int]) -> None:
        """Match rows by a field, as their table was added before its id column was known."""
        for arrivals, documents in self._candidates(numbers):
            for column in {self._arrivals[number].id_column for number in arrivals} - {""}:
                by_id = {as_name(self._stored(d).fields.get(column)): d for d in documents}
                for number in arrivals:
                    if identity := by_id.pop(self._heads[number].name, None):
                        self._match(number, identity)

    def _match_rows(self, table: str, numbers: Sequence[int]) -> None:
        """Match rows to earlier ones with their text, if this is a later version of that table."""

        def rows(arrivals: list[int], documents: list[Identity]) -> list[Identity]:
            """Return the documents that may be these rows.

            One with an id can only be this table's.
            """
            if self.is_numbered(arrivals[0]):
                return list(filter(_table_of, documents))
            return [identity for identity in documents if _table_of(identity) == table]

        pairs = [
            (number, identity, is_sure)
            for arrivals, documents in self._candidates(numbers)
            for number, identity, is_sure in self._paired(
                table, arrivals, rows(arrivals, documents)
            )
        ]
        evidence = Counter(_table_of(identity) for _, identity, is_sure in pairs if is_sure)
        refreshed = {
            earlier
            for earlier, count in evidence.items()
            if 2 * count > min(self._table_sizes[earlier], len(numbers))
            and (earlier == table or count > 1)
        }
        for number, identity, is_sure in pairs:
            is_in_place = is_sure and identity[0] == self._heads[number].name
            if is_in_place or _table_of(identity) in refreshed:
                self._match(number, identity)

    def _paired(
        self, table: str, arrivals: list[int], documents: list[Identity]
    ) -> Iterator[tuple[int, Identity, bool]]:
        """Pair rows of one text with documents, by their fields, and say which pairs are sure."""
        if len(arrivals) == len(documents) == self._copies[self._heads[arrivals[0]].key] == 1:
            yield arrivals[0], documents[0], True
            return
        fields = {number: self._arriving.document(number).fields for number in arrivals}
        stored = {identity: self._stored(identity).fields for identity in documents}
        columns = sorted(set(fields[arrivals[0]]).intersection(*stored.values()))
        alike = defaultdict(list)
        for identity in reversed(documents):
            alike[tuple(as_name(stored[identity][column]) for column in columns)].append(identity)
        rest = []
        for number in arrivals:
            if same := alike[tuple(as_name(fields[number].get(column)) for column in columns)]:
                del stored[identity := same.pop()]
                yield number, identity, _table_of(identity) == table
            else:
                rest.append(number)
        if len(rest) * len(stored) > _MOST_COMPARED:
            yield from ((n, identity, False) for n, identity in zip(rest, stored, strict=False))
            return
        # A new row is as likely on top as at the end, so those that share most values are paired.
        for identity, values in list(stored.items())[: len(rest)]:
            shared = [sum(fields[n].get(c) == values[c] for c in columns) for n in rest]
            yield rest.pop(shared.index(max(shared))), identity, False


def _table_of(identity: Identity) -> str:
    """Return the file that a document's name says it is a row of, if it looks like such a name."""
    numbered = _NUMBERED.fullmatch(identity[0])
    return numbered[1] if numbered else ""
