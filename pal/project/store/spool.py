"""Records that wait on disk for a transaction, so that they need not wait in memory."""

import threading
import weakref
from pathlib import Path
from tempfile import SpooledTemporaryFile

BYTES_IN_MEMORY = 2_000_000


class Spool:
    """Its file has no name, so a crash leaves nothing behind.

    The file is on the disk of `near`, which need not exist yet. The system's temporary folder may
    be in memory, or less well guarded than the project.
    """

    def __init__(self, near: Path) -> None:
        folder = next(filter(Path.is_dir, (near := near.absolute(), *near.parents)))
        self._file = SpooledTemporaryFile(BYTES_IN_MEMORY, dir=str(folder))  # noqa: SIM115
        self._one_at_a_time = threading.Lock()
        weakref.finalize(self, self._file.close)

    def add(self, content: bytes) -> int:
        """Return the offset that the content gets."""
        offset = self._file.seek(0, 2)
        if offset + len(content) > BYTES_IN_MEMORY:
            self._file.rollover()  # before it would copy the content in memory
        self._file.write(content)
        return offset

    def read(self, offset: int, size: int) -> bytes:
        with self._one_at_a_time:  # a transaction may write two files from it at once
            self._file.seek(offset)
            return self._file.read(size)
