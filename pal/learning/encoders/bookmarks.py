"""This machine's record of where the encoder folders of saved models lie.

A saved model holds no absolute path, so these lead it to a folder that is nowhere near it.
"""

import os
from contextlib import suppress
from pathlib import Path

from pal.learning.encoders import hub
from pal.learning.encoders.fingerprint import Fingerprint


def read(fingerprint: Fingerprint) -> list[Path]:
    """Return the folders that have held these files. They may hold others by now."""
    try:
        lines = _path(fingerprint).read_bytes().splitlines()
    except OSError:
        return []
    return [Path(os.fsdecode(line)) for line in lines if line]


def add(fingerprint: Fingerprint, folder: Path) -> None:
    """Note the folder, unless the cache is read-only."""
    if folder not in read(fingerprint):
        with suppress(OSError):
            (path := _path(fingerprint)).parent.mkdir(parents=True, exist_ok=True)
            with path.open("ab") as file:
                file.write(os.fsencode(folder) + b"\n")


def _path(fingerprint: Fingerprint) -> Path:
    return hub.assets_dir() / "pal" / f"{fingerprint.key}.txt"
