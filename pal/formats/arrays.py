"""Files of numpy arrays, read without pickle."""

import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError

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


def read_arrays(path: Path) -> dict[str, Array]:
    """A damaged file fails its checksums, and raises one of UNREADABLE."""
    with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
        return dict(archive)
