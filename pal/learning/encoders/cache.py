"""A project's encoded sentences, from all of its encoders, in one file of bounded size."""

import secrets
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from hashlib import sha256
from pathlib import Path

import numpy as np

from pal.text.corpus import Array
from pal.text.sentences import Tokens

MOST_BYTES = 2_000_000_000
# The times have a table of their own, since an update rewrites a whole row.
_TABLES = """
    CREATE TABLE IF NOT EXISTS vectors (key PRIMARY KEY, checksum, data);
    CREATE TABLE IF NOT EXISTS uses (key PRIMARY KEY, time) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS oldest ON uses (time);
    CREATE TABLE IF NOT EXISTS file (id INTEGER PRIMARY KEY, mark);
"""


class Cache:
    """A row that fails its checksum counts as missing, and a broken file is removed.

    The file is open only during a call, so it can be deleted at any time. What was asked for
    before that is not stored after it, since `pal remove` may have withdrawn its text.
    """

    def __init__(self, folder: Path | None, identity: str) -> None:
        self._folder = folder
        self._identity = identity
        self._mark: bytes | None = None

    def get(self, sentences: Iterable[Tokens]) -> dict[Tokens, Array]:
        known = {}
        with suppress(sqlite3.Error, OSError), self._open() as database:
            database.executescript(_TABLES)
            query = "SELECT checksum, data FROM vectors WHERE key = ?"
            for tokens in sentences:
                row = database.execute(query, [self._key(tokens)]).fetchone()
                if row and isinstance(row[1], bytes) and row[0] == zlib.crc32(row[1]):
                    known[tokens] = np.frombuffer(row[1], "<f2").reshape(len(tokens), -1)
            database.execute("INSERT OR IGNORE INTO file VALUES (0, ?)", [secrets.token_bytes(8)])
            self._mark = _mark_of(database)
            _use(database, map(self._key, known))
        return known

    def put(self, vectors: dict[Tokens, Array]) -> None:
        """Store sentences' vectors, and make room by dropping those unused for longest."""
        if not (self._folder and self._mark):
            return
        blobs = {
            self._key(tokens): rows.astype("<f2").tobytes() for tokens, rows in vectors.items()
        }
        with suppress(sqlite3.Error, OSError), self._open() as database:
            if _mark_of(database) != self._mark:
                return
            for unread in self._folder.glob("encoder-*.db"):  # once there was one for each model
                unread.unlink(missing_ok=True)
            for key, data in blobs.items():
                if _make_room(database, len(data)):
                    row = (key, zlib.crc32(data), data)
                    database.execute("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", row)
                    _use(database, [key])

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        path = self._folder and self._folder / "encoder.db"
        try:
            with closing(sqlite3.connect(path or ":memory:", timeout=10)) as database, database:
                database.execute("PRAGMA synchronous = OFF")  # the checksums cover a power cut
                yield database
        except sqlite3.OperationalError:  # busy, full or out of reach, but not damaged
            raise
        except sqlite3.DatabaseError:
            if path:
                path.unlink(missing_ok=True)
            raise

    def _key(self, tokens: Tokens) -> bytes:
        return sha256("\n".join((self._identity, *tokens)).encode(errors="replace")).digest()


def _mark_of(database: sqlite3.Connection) -> bytes | None:
    mark: bytes | None = database.execute("SELECT max(mark) FROM file").fetchone()[0]
    return mark


def _use(database: sqlite3.Connection, keys: Iterable[bytes]) -> None:
    now = time.time_ns()
    database.executemany("INSERT OR REPLACE INTO uses VALUES (?, ?)", ((key, now) for key in keys))


def _make_room(database: sqlite3.Connection, size: int) -> bool:
    """Whether there is room now. Freed pages are used again, so the file stops growing."""

    def ask(pragma: str) -> int:
        return int(database.execute(f"PRAGMA {pragma}").fetchone()[0])

    # The last hundredth is left for the tables' own bookkeeping.
    while (ask("page_count") - ask("freelist_count")) * ask("page_size") + size > 0.99 * MOST_BYTES:
        if not (key := database.execute("SELECT key FROM uses ORDER BY time LIMIT 1").fetchone()):
            return False
        database.execute("DELETE FROM vectors WHERE key = ?", key)
        database.execute("DELETE FROM uses WHERE key = ?", key)
    return True
