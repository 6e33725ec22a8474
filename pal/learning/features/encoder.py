"""A pretrained encoder's token vectors as features. Each sentence is encoded once."""

import sqlite3
import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pal import progress
from pal.errors import PalError
from pal.learning.features.word_vectors import unit_rows
from pal.text.corpus import Array, Corpus
from pal.text.sentences import Tokens

if TYPE_CHECKING:
    from pal.learning.features.transformer import Transformer

_SCALE = 10.0  # far above the other features', since these vectors generalise far better
_SENTENCES_AT_ONCE = 1_000
_ONE_AT_A_TIME = threading.Lock()


@cache
def _load(name: str) -> "Transformer":
    progress.report(f"Loading {name}")
    try:
        from pal.learning.features.transformer import Transformer
    except ModuleNotFoundError as error:
        raise PalError(
            f"The encoder setting needs {error.name}. In PAL's folder, run: pip install "
            "'.[encoder]'"
        ) from None
    return Transformer(name)


@dataclass(frozen=True)
class Encoder:
    name: str  # on the Hugging Face hub, or a folder
    cache_dir: Path | None = None
    runtime: str | None = None  # fixes exactly how the vectors are computed; None: choose

    def resolved(self) -> "Encoder":
        """The same encoder, with its runtime chosen."""
        return replace(self, runtime=self.runtime or "torch")

    def vectors(self, corpus: Corpus) -> Array:
        """(tokens, width)"""
        sentences = list(corpus)
        with _ONE_AT_A_TIME:
            transformer = _load(self.name)
            store = _Store(self.cache_dir and self.cache_dir / f"encoder-{transformer.identity}.db")
            known = store.get(sentences)
            missing = sorted(set(sentences) - set(known), key=len)
            for start in range(0, len(missing), _SENTENCES_AT_ONCE):
                progress.report(f"Encoding {len(missing):,} sentences", start, len(missing))
                some = missing[start : start + _SENTENCES_AT_ONCE]
                new = dict(zip(some, transformer.encode(some), strict=True))
                store.put(new)
                known |= new
        return np.concatenate([known[tokens] for tokens in sentences], dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Encoded:
    """The vectors, standardised as in the labelled data and scaled to one length."""

    encoder: Encoder
    mean: Array
    deviation: Array

    @classmethod
    def fit(cls, encoder: Encoder, corpus: Corpus) -> "Encoded":
        encoder = encoder.resolved()
        vectors = encoder.vectors(corpus)
        return cls(encoder, vectors.mean(axis=0), vectors.std(axis=0) + np.float32(1e-4))

    @property
    def width(self) -> int:
        return len(self.mean)

    def describe(self, corpus: Corpus) -> Array:
        vectors = self.encoder.vectors(corpus)
        lengths = vectors.any(axis=1, keepdims=True) * np.float32(_SCALE)
        vectors -= self.mean
        vectors /= self.deviation
        described: Array = unit_rows(vectors) * lengths
        return described


class _Store:
    """The cache. A row that fails its checksum counts as missing, and a broken file is removed."""

    def __init__(self, path: Path | None) -> None:
        self.path = path

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self.path or ":memory:", timeout=30)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS vectors (key PRIMARY KEY, checksum, data)")
            yield database

    def get(self, sentences: Sequence[Tokens]) -> dict[Tokens, Array]:
        found = {}
        try:
            with self._open() as database:
                for tokens in sentences:
                    query = "SELECT checksum, data FROM vectors WHERE key = ?"
                    checksum, data = database.execute(query, [_key(tokens)]).fetchone() or (0, None)
                    if isinstance(data, bytes) and checksum == zlib.crc32(data):
                        found[tokens] = np.frombuffer(data, "<f2").reshape(len(tokens), -1)
        except sqlite3.OperationalError:  # busy or out of reach, but not damaged
            pass
        except sqlite3.DatabaseError:
            if self.path:
                self.path.unlink(missing_ok=True)
        return found

    def put(self, vectors: dict[Tokens, Array]) -> None:
        blobs = {_key(tokens): rows.astype("<f2").tobytes() for tokens, rows in vectors.items()}
        with suppress(sqlite3.Error), self._open() as database:
            rows = [(key, zlib.crc32(data), data) for key, data in blobs.items()]
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)


def _key(tokens: Tokens) -> bytes:
    return sha256("\n".join(tokens).encode()).digest()
