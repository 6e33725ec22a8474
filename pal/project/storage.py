"""PAL's own records: JSON with a format version."""

import json
from hashlib import sha256
from pathlib import Path
from typing import Any

from pal.errors import PalError
from pal.formats.files import read_text

FORMAT = 1


def dump(record: dict[str, Any]) -> str:
    return json.dumps({"format": FORMAT, **record}, ensure_ascii=False) + "\n"


def parse(text: str, path: Path) -> dict[str, Any]:
    try:
        record = dict(json.loads(text))
        newer = record.pop("format") > FORMAT
    except (ValueError, TypeError, KeyError):
        raise damaged(path) from None
    if newer:
        raise PalError(f"{path} was written by a newer PAL. Upgrade PAL to use this project.")
    return record


def load(path: Path) -> dict[str, Any]:
    return parse(read_text(path), path)


def damaged(path: Path) -> PalError:
    return PalError(f"{path} is damaged. Restore it from a backup, or move it out of the project.")


def digest_of(path: Path) -> str | None:
    """The SHA-256 of a file, or None if there is no such file."""
    if not path.is_file():
        return None
    digest = sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
