"""The index of a file of documents: what each is, and its sentences as arrays."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from pal import __version__
from pal.formats.arrays import UNREADABLE, read_arrays
from pal.formats.columns.line_memory import LineMemory
from pal.project import ids
from pal.project.documents import Document
from pal.project.folders import Project
from pal.project.store import records
from pal.project.store.cache import cache_dir
from pal.project.store.spool import Spool
from pal.text.corpus import Array, fingerprints_of, starts_of, word_hashes
from pal.text.sentences import in_parts

SMALLEST_CACHED_BYTES = 300_000  # a smaller file is read in a few hundredths of a second
_CHARACTERS_AT_ONCE = 2_000_000
_BYTES_AT_ONCE = 250_000
_LINE_END = re.compile("\n")


class Head(NamedTuple):
    """What is known of a document without reading its text."""

    name: str
    key: str
    group: str
    loose: bool
    is_raw: bool  # PAL has cut it into tokens
    sentences: int
    size: int  # of its record, in bytes
    composed_key: str
    former_name: str
    twin_of: str


class Index(NamedTuple):
    heads: list[Head]
    ends: Array  # of each sentence's stretch
    fingerprints: Array


@dataclass(frozen=True)
class Spooled:
    """A file of documents that is yet to be written."""

    spool: Spool
    index: Index
    offsets: Array  # of each record in the spool

    def blocks(self) -> Iterator[bytes]:
        """Yield the file's content.

        Records that follow each other in the spool are read together.
        """
        starts, sizes = self.offsets, [head.size for head in self.index.heads]
        ends = starts + np.array(sizes)
        gaps = np.flatnonzero(starts[1:] != ends[:-1])
        for start, end in zip(starts[[0, *gaps + 1]], ends[[*gaps, -1]], strict=True):
            for offset in range(start, end, _BYTES_AT_ONCE):
                yield self.spool.read(offset, min(_BYTES_AT_ONCE, end - offset))

    def document(self, number: int) -> Document:
        return self.document_at(self.offsets[number], self.index.heads[number].size)

    def document_at(self, offset: int, size: int) -> Document:
        return msgspec.json.decode(self.spool.read(offset, size), type=Document)


def head_of(document: Document, size: int) -> Head:
    return Head(
        document.name,
        document.key,
        document.group,
        document.loose,
        document.text is not None,
        document.tokens.count("\n") + 1,
        size,
        document.composed_key,
        document.former_name,
        document.twin_of,
    )


def index_of(documents: Sequence[Document], sizes: Iterable[int]) -> Index:
    heads = list(map(head_of, documents, sizes))
    counts = [head.sentences for head in heads]
    text = "\n".join(document.tokens for document in documents)
    blocks = map(_measured, in_parts(text, _LINE_END))
    widths, fingerprints = map(np.concatenate, zip(*blocks, strict=True))
    edges = starts_of(widths)
    return Index(heads, edges[1:] - np.repeat(edges[starts_of(counts)[:-1]], counts), fingerprints)


def _measured(sentences: str) -> tuple[Array, Array]:
    """Return each sentence's width, as a stretch counts it, and its fingerprint."""
    text = (sentences + "\n").encode()
    codes = np.frombuffer(text, np.uint8)
    ends = np.flatnonzero((codes == ord("\t")) | (codes == ord("\n")))  # of the tokens
    starts = np.append(0, np.flatnonzero(codes[ends] == ord("\n")) + 1)
    # UTF-8 goes on with a character in the bytes from 0x80 to 0xBF.
    uncounted = np.flatnonzero((codes == ord(" ")) | (codes.view(np.int8) < -64))
    last = ends[starts[1:] - 1]
    widths = np.diff(last + 1 - starts[1:] - np.searchsorted(uncounted, last), prepend=0)
    return widths, fingerprints_of(_known_hashes().look_up(text, word_hashes, ends), starts)


@cache
def _known_hashes() -> LineMemory:
    return LineMemory(np.uint64)


def joined(indexes: Sequence[Index], kept: Sequence[bool] | None = None) -> Index:
    """Join indexes into one, with only the documents that are `kept`."""
    heads = [head for index in indexes for head in index.heads]
    ends = np.concatenate([np.zeros(0, np.int64), *(index.ends for index in indexes)])
    prints = np.concatenate([np.zeros(0, np.uint64), *(index.fingerprints for index in indexes)])
    if kept is None:
        return Index(heads, ends, prints)
    rows = np.repeat(np.array(kept, bool), [head.sentences for head in heads])
    return Index(
        [head for head, is_kept in zip(heads, kept, strict=True) if is_kept],
        ends[rows],
        prints[rows],
    )


def _read(path: Path, overlay: records.Overlay) -> Iterator[Index]:
    documents: list[Document] = []
    sizes: list[int] = []
    with records.open_file(path, overlay) as file:
        start = done = 0
        for number, line in enumerate(file, 1):
            if not line.isspace():  # an empty line counts with the record after it
                documents.append(records.decode(line, Document, path, number))
                sizes.append(file.tell() - start)
                start = file.tell()
            if start - done > _CHARACTERS_AT_ONCE:
                yield index_of(documents, sizes)
                documents, sizes, done = [], [], start
    if documents:
        yield index_of(documents, sizes)


def read_index(project: Project, path: Path, overlay: records.Overlay) -> Index:
    if path not in overlay and (place := _cache(project, path)):
        with suppress(OSError, *UNREADABLE):
            if (arrays := read_arrays(place[0]))["version"] == place[1]:
                heads = msgspec.json.decode(arrays["heads"].tobytes(), type=list[Head])
                return Index(heads, arrays["ends"], arrays["fingerprints"])
    index = joined(list(_read(path, overlay)))
    if path not in overlay:
        keep_index(project, path, index)
    return index


def keep_index(project: Project, path: Path, index: Index) -> None:
    if place := _cache(project, path):
        heads = np.frombuffer(msgspec.json.encode(index.heads), np.uint8)
        with suppress(OSError):
            np.savez(
                place[0],
                version=place[1],
                heads=heads,
                ends=index.ends,
                fingerprints=index.fingerprints,
            )


def _cache(project: Project, path: Path) -> tuple[Path, str] | None:
    """Return where a file's index is kept, and what tells whether it is still that file's."""
    facts = path.stat()
    if facts.st_size < SMALLEST_CACHED_BYTES or not (folder := cache_dir(project)):
        return None
    version = f"{__version__} {facts.st_size} {facts.st_mtime_ns} {facts.st_ctime_ns}"
    return folder / f"documents-{ids.key_of(project.relative(path))}.npz", version
