"""Records that are slow to work out, each in a file that is named after all that it depends on."""

import os
import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
from xxhash import xxh3_128, xxh3_128_hexdigest

from pal.formats.arrays import UNREADABLE, read_record, write_record

T = TypeVar("T")

MOST_BYTES = 1_000_000_000
_LIBRARIES = ("numpy", "scipy", "scikit-learn", "gensim")


def key_of(*inputs: object) -> str:
    """Return a digest of plain values, Structs, dataclasses and arrays, and of PAL's own code.

    The order of a set or a dict does not count.
    """
    content = msgspec.msgpack.encode([_code(), inputs], enc_hook=_plain, order="deterministic")
    return xxh3_128_hexdigest(content)


def _plain(value: Any) -> object:
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, xxh3_128_hexdigest(np.ravel(value).data)
    return value.item()


@cache
def _code() -> str:
    """Hash the libraries' versions and PAL's source, which can change under one version."""
    digest, root = xxh3_128(), Path(__file__).parent.parent
    for path in sorted(root.rglob("*.py")):
        digest.update(path.read_bytes())
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            digest.update(metadata.version(name).encode())
    return digest.hexdigest()


@dataclass(frozen=True)
class RecordCache:
    """A file that fails its checksums counts as missing. An empty key keeps nothing.

    If the folder is deleted, this object writes no more, even once another has made it again:
    `pal remove` may have withdrawn the text that its records are made from.
    """

    mark: Path | None = None  # a file in the folder, which no later folder will have

    @classmethod
    def at(cls, folder: Path) -> "RecordCache":
        with suppress(OSError):
            folder.mkdir(exist_ok=True)
            if not (mark := min(folder.glob("mark-*"), default=None)):
                (mark := folder / f"mark-{secrets.token_hex(8)}").touch()
            return cls(mark)
        return cls()

    def recall(self, key: str, kind: type[T], make: Callable[[], T]) -> T:
        if (record := self.get(key, kind)) is not None:
            return record
        self.put(key, record := make())
        return record

    def get(self, key: str, kind: type[T]) -> T | None:
        if self.mark and key:
            with suppress(*UNREADABLE, OSError):
                record: T = read_record(path := self.mark.with_name(f"{key}.npz"), kind)
                with suppress(OSError):
                    os.utime(path)
                return record
        return None

    def put(self, key: str, record: object) -> None:
        """Store a record, and make room by dropping those unused for longest."""
        if not (self.mark and key):
            return
        draft = self.mark.with_name(f"{secrets.token_hex(8)}.draft")
        with suppress(OSError):
            try:
                with draft.open("wb") as file:
                    write_record(record, file)
                if self.mark.exists() and draft.stat().st_size <= MOST_BYTES:
                    draft.replace(draft.with_name(f"{key}.npz"))
            finally:
                draft.unlink(missing_ok=True)
            _trim(draft.parent)


def _trim(folder: Path) -> None:
    files, total = [(path.stat(), path) for path in folder.glob("*.*")], 0
    for facts, path in sorted(files, key=lambda file: -file[0].st_mtime_ns):
        if (total := total + facts.st_size) > MOST_BYTES:
            path.unlink(missing_ok=True)
