"""A project's documents, with all their sentences as arrays. A text is read when it is needed."""

from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from pal.errors import PalError
from pal.project import ids
from pal.project.documents import Document
from pal.project.events import Hold, Ref
from pal.project.folders import Project
from pal.project.index import Head, Spooled, read_index
from pal.project.store import records
from pal.text.corpus import Array, starts_of
from pal.text.placed import Extent

_SHIFT = 32  # a place is a text's number in the high bits, and a character's in the low ones
_LOW = (1 << _SHIFT) - 1

Identity = tuple[str, str]  # of a document: its name, and the key of its text


class Library:
    """Documents with the same text share one row of sentences, cut as the first of them is.

    `starts` and `ends` are places, which put the sentences of all texts in one order.
    """

    def __init__(
        self,
        project: Project,
        overlay: records.Overlay,
        more: Iterable[Path] = (),
        spooled: Mapping[Path, Spooled] = {},
    ) -> None:
        self.overlay, self._spooled = overlay, spooled
        self.heads: list[tuple[Path, Head]] = []
        self.texts: list[tuple[Path, Head]] = []
        self.numbers: dict[str, int] = {}  # of each text, by its key
        self._offsets: dict[Path, dict[Head, int]] = {}
        self._latest: tuple[int, dict[str, Ref]] = (-1, {})
        ends, prints = [np.zeros(0, np.int64)], [np.zeros(0, np.uint64)]
        paths = sorted([*records.listing(project.documents_dir, "*.jsonl", overlay), *spooled])
        for path in (*paths, *more):
            if path in spooled:
                index, offsets = spooled[path].index, spooled[path].offsets
            else:
                index = read_index(project, path, overlay)
                offsets = starts_of([head.size for head in index.heads])
            self._offsets[path] = dict(zip(index.heads, offsets.tolist(), strict=False))
            text_rows = np.array([self._take(path, head) for head in index.heads], np.int64)
            text_rows = np.repeat(text_rows, [head.sentences for head in index.heads])
            ends.append((text_rows << _SHIFT | index.ends)[text_rows >= 0])
            prints.append(index.fingerprints[text_rows >= 0])
        self.ends: Array = np.concatenate(ends)
        self.fingerprints: Array = np.concatenate(prints)

    @property
    def starts(self) -> Array:
        """The place where each sentence starts. It is worked out each time, to spare the memory."""
        starts: Array = np.maximum(np.append(0, self.ends)[:-1], self.ends & ~_LOW)
        return starts

    def _take(self, path: Path, head: Head) -> int:
        """Return the number of the document's text, or -1 if an earlier document has that text."""
        self.heads.append(record := (path, head))
        if head.key in self.numbers:
            return -1
        self.texts.append(record)
        return self.numbers.setdefault(head.key, len(self.numbers))

    # Documents

    def read(self, path: Path, head: Head) -> Document:
        offset = self._offsets[path][head]
        if spooled := self._spooled.get(path):
            return spooled.document_at(offset, head.size)
        with suppress(OSError, ValueError), records.open_file(path, self.overlay) as file:
            file.seek(offset)
            document = msgspec.json.decode(
                file.read(head.size).lstrip(b"\xef\xbb\xbf"), type=Document
            )
            if (document.name, document.key) == (head.name, head.key):
                return document
        raise PalError(f"{path} was changed while PAL was working. Run the command again.")

    def text(self, key: str) -> Document:
        return self.read(*self.texts[self.numbers[key]])

    @cached_property
    def records(self) -> dict[Identity, list[tuple[Path, Head]]]:
        """The records of each document, in order: its first, and those that revise it."""
        every: list[list[tuple[Path, Head]]] = []
        by_identity: dict[Identity, list[tuple[Path, Head]]] = {}
        for path, head in self.heads:
            identity = head.name, head.key
            if not (
                parts := by_identity.get(identity) or by_identity.get((head.former_name, head.key))
            ):
                every.append(parts := [])
            parts.append((path, head))
            by_identity[identity] = parts
        return {(_latest_name(parts), parts[0][1].key): parts for parts in every}

    @cached_property
    def identities(self) -> dict[Identity, Identity]:
        """The present identity of each document, by every name that it has had."""
        heads = ((head, now) for now, parts in self.records.items() for _, head in parts)
        return {
            (head.name, key): now for head, now in heads for key in (head.key, head.twin_of) if key
        }

    @cached_property
    def _twins(self) -> dict[str, list[str]]:
        twins: dict[str, list[str]] = {}
        for _, head in (pair for pair in self.texts if pair[1].twin_of):
            original = [head.twin_of] * (head.twin_of in self.numbers)
            twins[head.key] = twins.setdefault(head.twin_of, original)
            twins[head.key].append(head.key)
        return twins

    def twins(self, key: str) -> list[str]:
        """Return the keys of all the texts that read as this one does, each with its own labels."""
        return self._twins.get(key, [key])

    def content_key(self, key: str) -> str:
        """Return the key that follows from a text's content alone."""
        return self.texts[self.numbers[key]][1].twin_of or key

    def group_of(self, identity: Identity) -> str:
        return next((head.group for _, head in reversed(self.records[identity]) if head.group), "")

    def document(self, identity: Identity) -> Document:
        """Return a document with its revisions. Clones' revisions of different fields add up."""
        document, *revisions = (self.read(*record) for record in self.records[identity])
        for later in revisions:
            group, fields = later.group or document.group, document.fields | later.fields
            document = replace(document, name=identity[0], group=group, fields=fields)
        return document

    def documents(self, keys: Container[str] | None = None) -> Iterator[Document]:
        """Yield all documents, or those with these texts, in order."""
        wanted = ((name, key) for name, key in self.records if keys is None or key in keys)
        return map(self.document, wanted)

    def first_document(self, key: str) -> Identity:
        """Return the first document that has this text."""
        return self._firsts[key]

    @cached_property
    def _firsts(self) -> dict[str, Identity]:
        return {identity[1]: identity for identity in reversed(self.records)}

    def unit(self, key: str) -> str:
        """Return the key of what a split keeps with this text, or "" if its sentences are loose."""
        if key not in self.numbers:
            return key
        return self._groups.get(key) or (
            "" if self.texts[self.numbers[key]][1].loose else self.twins(key)[0]
        )

    @cached_property
    def _groups(self) -> dict[str, str]:
        """The group of each text that has one: that which its first document was given last."""
        if not any(head.group for _, head in self.heads):
            return {}
        groups = ((identity[1], self.group_of(identity)) for identity in reversed(self.records))
        return {key: group_key(group) for key, group in groups if group}

    # Sentences

    def places(self, sentence_ids: Iterable[str]) -> tuple[Array, Array]:
        """Return where these sentences start and end. Their texts must be in the library."""
        rows = [(self.numbers[ids.stem(id_)], *ids.stretch(id_)) for id_ in sentence_ids]
        texts, starts, ends = np.array(rows, np.int64).reshape(-1, 3).T
        return texts << _SHIFT | starts, texts << _SHIFT | ends

    def has(self, id_: str) -> bool:
        return not ids.is_bare(id_) and ids.stem(id_) in self.numbers

    def is_raw(self, id_: str) -> bool:
        """Whether PAL made a sentence's tokens, and so may cut them further."""
        return self.has(id_) and self.texts[self.numbers[ids.stem(id_)]][1].is_raw

    def id_at(self, start: int, end: int) -> str:
        return ids.in_text(self.texts[start >> _SHIFT][1].key, start & _LOW, end & _LOW)

    def ref(self, id_: str) -> Ref:
        """Return a sentence as its document is cut. Asking in order reads each text once."""
        if (number := self.numbers[ids.stem(id_)]) != self._latest[0]:
            self._latest = number, {ref.id: ref for ref in self.text(ids.stem(id_)).refs()}
        return self._latest[1][id_]

    def uncut(self, id_: str) -> Ref:
        """Return a stretch with its document's tokens, even if it is not one of its sentences."""
        start, end = ids.stretch(id_)
        with suppress(KeyError):
            return self.ref(id_)
        near = (ref for ref in self._latest[1].values() if ids.overlap(ref.id, id_))
        placed = (pair for ref in near for pair in zip(ref.tokens, ref.stretches(), strict=True))
        parts = (token[max(start - a, 0) : max(end - a, 0)] for token, (a, _) in placed)
        return Ref(id_, tuple(filter(None, parts)))

    @cached_property
    def _members(self) -> dict[str, list[str]]:
        """The texts of each group."""
        members: dict[str, list[str]] = {}
        for _, head in self.heads:
            if head.group:
                members.setdefault(group_key(head.group), []).append(head.key)
        return members

    def held(self, holds: Iterable[Hold]) -> tuple[Array, Array]:
        """Return the places where each stretch that is held out starts and ends.

        A whole document takes its group with it, even if it was given that one only later.
        """
        wanted: dict[tuple[str, Extent | None], None] = {}
        for hold in dict.fromkeys(holds):
            members = () if hold.stretch else self._members.get(hold.unit, [hold.unit])
            units = (hold.unit, *(self._groups[key] for key in members if key in self._groups))
            wanted |= dict.fromkeys((unit, hold.stretch) for unit in units)
        return self.places(
            ids.in_text(key, *(stretch or (0, _LOW)))
            for unit, stretch in wanted
            for member in self._members.get(unit, [unit])
            for key in self.twins(member)
            if key in self.numbers
        )


def _latest_name(parts: list[tuple[Path, Head]]) -> str:
    names = [head.name for _, head in parts[1:] if head.former_name]
    return names[-1] if names else parts[0][1].name


def group_key(group: str) -> str:
    """Return the hash that stands for a group in the ledger, as its name may identify someone."""
    return ids.key_of("\n" + group)


def text_numbers(places: Array) -> Array:
    numbers: Array = places >> _SHIFT
    return numbers


def overlapping(starts: Array, ends: Array, others: tuple[Array, Array]) -> Array:
    """Return for each stretch whether it shares a character with any of the others."""
    begun = np.searchsorted(np.sort(others[0]), ends, "left")
    overlaps: Array = begun > np.searchsorted(np.sort(others[1]), starts, "right")
    return overlaps
