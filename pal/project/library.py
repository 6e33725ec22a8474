"""A project's documents, with all their sentences as arrays. A text is read when it is needed."""

from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from pal import __version__
from pal.errors import PalError
from pal.formats.arrays import UNREADABLE, read_arrays
from pal.project import ids
from pal.project.documents import Document
from pal.project.events import Hold, Ref
from pal.project.folders import Project
from pal.project.store import records
from pal.project.store.cache import cache_dir
from pal.text.corpus import Array, Corpus
from pal.text.sentences import Tokens

SMALLEST_CACHED_BYTES = 300_000  # a smaller file is read in a few hundredths of a second
_SENTENCES_AT_ONCE = 50_000
_SHIFT = 32  # a place is a text's number in the high bits, and a character's in the low ones
_LOW = (1 << _SHIFT) - 1


class Head(NamedTuple):
    """What is known of a document without reading its text."""

    name: str
    key: str
    group: str
    loose: bool
    sentences: int
    offset: int  # of its record in its file


class _Index(NamedTuple):
    """Of one file of documents."""

    heads: list[Head]
    ends: Array  # of each sentence's stretch
    fingerprints: Array


class Library:
    """Documents with the same text share one row of sentences, cut as the first of them is.

    `starts` and `ends` are places, which put the sentences of all texts in one order.
    """

    def __init__(
        self, project: Project, overlay: records.Overlay, more: Iterable[Path] = ()
    ) -> None:
        self.overlay = overlay
        self.heads: list[tuple[Path, Head]] = []
        self.texts: list[tuple[Path, Head]] = []
        self.numbers: dict[str, int] = {}  # of each text, by its key
        self._latest: tuple[int, dict[str, Ref]] = (-1, {})
        ends, prints = [np.zeros(0, np.int64)], [np.zeros(0, np.uint64)]
        for path in (*records.listing(project.documents_dir, "*.jsonl", overlay), *more):
            index = _cached_index(project, path, overlay)
            own = np.array([self._take(path, head) for head in index.heads], np.int64)
            own = np.repeat(own, [head.sentences for head in index.heads])
            ends.append((own << _SHIFT | index.ends)[own >= 0])
            prints.append(index.fingerprints[own >= 0])
        self.ends: Array = np.concatenate(ends)
        self.fingerprints: Array = np.concatenate(prints)
        self.starts: Array = np.maximum(np.append(0, self.ends)[:-1], self.ends & ~_LOW)

    def _take(self, path: Path, head: Head) -> int:
        """The number of the document's text, or -1 if an earlier document has that text."""
        self.heads.append((path, head))
        if head.key in self.numbers:
            return -1
        self.texts.append((path, head))
        return self.numbers.setdefault(head.key, len(self.numbers))

    # Documents

    def read(self, path: Path, head: Head) -> Document:
        with suppress(OSError, ValueError), records.open_file(path, self.overlay) as file:
            file.seek(head.offset)
            document = msgspec.json.decode(file.readline().lstrip(b"\xef\xbb\xbf"), type=Document)
            if (document.name, document.key) == (head.name, head.key):
                return document
        raise PalError(f"{path} was changed while PAL was working. Run the command again.")

    def text(self, key: str) -> Document:
        return self.read(*self.texts[self.numbers[key]])

    def documents(self, keys: Container[str] | None = None) -> Iterator[Document]:
        """All, or those with these texts, in order. One that two clones both added comes once."""
        unique = {(head.name, head.key): (path, head) for path, head in self.heads}
        return (
            self.read(p, head) for p, head in unique.values() if keys is None or head.key in keys
        )

    def unit(self, key: str) -> str:
        """What a split keeps together with this text. Empty if its sentences stand alone."""
        if key not in self.numbers:
            return key
        return self._groups.get(key) or ("" if self.texts[self.numbers[key]][1].loose else key)

    @cached_property
    def _groups(self) -> dict[str, str]:
        """The first group of each text that has any."""
        return {head.key: group_key(head.group) for _, head in self.heads[::-1] if head.group}

    # Sentences

    def places(self, sentence_ids: Iterable[str]) -> tuple[Array, Array]:
        """Where each of these sentences starts and ends. Their texts must be in the library."""
        rows = [(self.numbers[ids.stem(id_)], *ids.stretch(id_)) for id_ in sentence_ids]
        texts, starts, ends = np.array(rows, np.int64).reshape(-1, 3).T
        return texts << _SHIFT | starts, texts << _SHIFT | ends

    def has(self, id_: str) -> bool:
        return not ids.is_bare(id_) and ids.stem(id_) in self.numbers

    def id_at(self, start: int, end: int) -> str:
        return ids.in_text(self.texts[start >> _SHIFT][1].key, start & _LOW, end & _LOW)

    def ref(self, id_: str) -> Ref:
        """A sentence as its document is cut. Asking in order reads each text once."""
        if (number := self.numbers[ids.stem(id_)]) != self._latest[0]:
            self._latest = number, {ref.id: ref for ref in self.text(ids.stem(id_)).refs()}
        return self._latest[1][id_]

    @cached_property
    def _members(self) -> dict[str, list[str]]:
        """The texts of each group."""
        members: dict[str, list[str]] = {}
        for _, head in self.heads:
            if head.group:
                members.setdefault(group_key(head.group), []).append(head.key)
        return members

    def held(self, holds: Iterable[Hold]) -> tuple[Array, Array]:
        """The places where each stretch that is held out starts and ends."""
        return self.places(
            ids.in_text(key, *(hold.stretch or (0, _LOW)))
            for hold in holds
            for key in self._members.get(hold.unit, [hold.unit])
            if key in self.numbers
        )


def group_key(group: str) -> str:
    """The ledger holds this, since a group's name may identify a person."""
    return ids.key_of("\n" + group)


def text_numbers(places: Array) -> Array:
    numbers: Array = places >> _SHIFT
    return numbers


def overlapping(starts: Array, ends: Array, others: tuple[Array, Array]) -> Array:
    """For each stretch, whether it shares a character with any of the others."""
    begun = np.searchsorted(np.sort(others[0]), ends, "left")
    found: Array = begun > np.searchsorted(np.sort(others[1]), starts, "right")
    return found


def _index(path: Path, overlay: records.Overlay) -> _Index:
    heads, ends, prints = [], [np.zeros(0, np.int64)], []
    waiting: list[Tokens] = []
    with records.open_file(path, overlay) as file:
        for number, line in enumerate(file, 1):
            if line.isspace():
                continue
            own: Document = records.decode(line, Document, path, number)
            sentences, offset = list(own.sentences()), file.tell() - len(line)
            heads.append(Head(own.name, own.key, own.group, own.loose, len(sentences), offset))
            ends.append(np.cumsum([len(ids.characters(tokens)) for tokens in sentences]))
            waiting += sentences
            if len(waiting) > _SENTENCES_AT_ONCE:
                prints.append(Corpus.of(waiting).fingerprints)
                waiting = []
    prints.append(Corpus.of(waiting).fingerprints)
    return _Index(heads, np.concatenate(ends), np.concatenate(prints))


def _cached_index(project: Project, path: Path, overlay: records.Overlay) -> _Index:
    if path in overlay or (facts := path.stat()).st_size < SMALLEST_CACHED_BYTES:
        return _index(path, overlay)
    if not (folder := cache_dir(project)):
        return _index(path, overlay)
    cache = folder / f"documents-{ids.key_of(project.relative(path))}.npz"
    version = f"{__version__} {facts.st_size} {facts.st_mtime_ns} {facts.st_ctime_ns}"
    with suppress(OSError, *UNREADABLE):
        if (arrays := read_arrays(cache))["version"] == version:
            heads = msgspec.json.decode(arrays["heads"].tobytes(), type=list[Head])
            return _Index(heads, arrays["ends"], arrays["fingerprints"])
    index = _index(path, overlay)
    encoded = np.frombuffer(msgspec.json.encode(index.heads), np.uint8)
    with suppress(OSError):
        np.savez(
            cache, version=version, heads=encoded, ends=index.ends, fingerprints=index.fingerprints
        )
    return index
