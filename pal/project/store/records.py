"""Reading and writing PAL's own records: typed JSON with a format version."""

from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from pal.errors import PalError, error_at
from pal.formats.files import byte_blocks, refuse_conflict_marker

FORMAT = 3

# Files as a change that is not on disk yet will leave them. None stands for a deleted file.
Overlay = dict[Path, bytes | None]


class _Versioned(msgspec.Struct):
    format: int


def encode(record: object) -> bytes:
    """Encode a record as one line. Characters that may be taken for a line end are escaped."""
    line = msgspec.json.encode(record)
    for character in "" if line.isascii() else "\x85\u2028\u2029":
        line = line.replace(character.encode(), b"\\u%04x" % ord(character))
    return line + b"\n"


def decode(line: bytes, kind: Any, path: Path, number: int = 1) -> Any:
    """Return the record of type `kind` that stands on this line of the file."""
    line = line.removeprefix(b"\xef\xbb\xbf")
    with suppress(ValueError):
        if (record := msgspec.json.decode(line, type=kind)).format <= FORMAT:
            return record
    refuse_conflict_marker(line[:200].decode(errors="replace").rstrip(), path, number)
    with suppress(ValueError):
        if msgspec.json.decode(line, type=_Versioned).format > FORMAT:
            raise PalError(f"{path} was written by a newer PAL. Upgrade PAL to use this project.")
    raise error_at(path, number, "this record is damaged. Restore it from git or from a backup.")


def open_file(path: Path, overlay: Overlay) -> BinaryIO:
    return path.open("rb") if (content := overlay.get(path)) is None else BytesIO(content)


def read_lines(path: Path, kind: Any, overlay: Overlay | None = None) -> Iterator[Any]:
    with open_file(path, overlay or {}) as file:
        for number, line in enumerate(file, 1):
            if not line.isspace():
                yield decode(line, kind, path, number)


def listing(folder: Path, pattern: str, overlay: Overlay) -> list[Path]:
    """Return the files in a folder that match, in order of name."""
    paths = {*folder.glob(pattern), *(p for p in overlay if p.parent == folder)}
    return sorted(p for p in paths if p.name[0] != "." and overlay.get(p, b"") is not None)


def digest_of(path: Path) -> str | None:
    """Return the SHA-256 of a file, or None if there is no such file."""
    if not path.is_file():
        return None
    digest = sha256()
    for block in byte_blocks(path):
        digest.update(block)
    return digest.hexdigest()
