"""Signs by which a batch's plain files are known under any name, and that no reader trips on.

They must stay what the original PAL and BRAT read, which leaves no room for a comment.
"""

import os
import re
from pathlib import Path

_LAST_START = re.compile(r"(?s)(?:.*\n)?T[0-9]+\t\S+ ")
_PADDED_START = re.compile(rb"(?m)^T[0-9]+\t\S+ 000[0-9]")
_EMPTY_LINES = 7  # at the end of a column file


def signed_ann(ann: str) -> str:
    """Give the last span's start leading zeros, which BRAT drops when someone saves a change."""
    return ann if not (at := _LAST_START.match(ann)) else f"{at[0]}000{ann[at.end() :]}"


def signed_columns(columns: str) -> str:
    return columns + "\n" * (_EMPTY_LINES - 1)


def is_signed(path: Path) -> bool:
    if path.suffix.lower() == ".ann":
        return bool(_PADDED_START.search(path.read_bytes()))
    with path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 4 * _EMPTY_LINES, 0))
        ending = file.read().replace(b"\r", b"")
    return len(ending) - len(ending.rstrip(b"\n")) == _EMPTY_LINES + 1
