"""Files of numpy arrays, read without pickle."""

import zipfile
import zlib
from io import BytesIO
from pathlib import Path
from tokenize import TokenError
from typing import Any, BinaryIO

import msgspec
import numpy as np

from pal.text.corpus import Array

UNREADABLE = (
    ValueError,
    KeyError,
    TypeError,
    EOFError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
    TokenError,
    SyntaxError,
)


def read_arrays(source: Path | bytes) -> dict[str, Array]:
    """Load a file's arrays. A damaged one fails its checksums, and raises one of UNREADABLE."""
    file = source.open("rb") if isinstance(source, Path) else BytesIO(source)
    with file, np.load(file, allow_pickle=False) as archive:
        return dict(archive)


def write_record(record: object, file: BinaryIO) -> None:
    """Write a Struct as its arrays, and a `description` in JSON that has their names."""
    arrays: dict[str, Any] = {}
    names: dict[int, str] = {}  # by the array's identity, so that a shared one is stored once

    def name_of(array: Array) -> str:
        arrays[name := names.setdefault(id(array), f"array{len(names)}")] = array
        return name

    description = msgspec.json.encode(record, enc_hook=name_of)
    np.savez(file, **arrays, description=np.frombuffer(description, np.uint8))


def decode_record(arrays: dict[str, Array], kind: Any) -> Any:
    description = arrays["description"].tobytes()
    return msgspec.json.decode(description, type=kind, dec_hook=lambda _, name: arrays[name])


def read_record(path: Path, kind: Any) -> Any:
    return decode_record(read_arrays(path), kind)
