"""Files of numpy arrays, read without pickle."""

import zipfile
import zlib
from io import BytesIO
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


def read_arrays(source: Path | bytes) -> dict[str, Array]:
    """A damaged file fails its checksums, and raises one of UNREADABLE."""
    file = source.open("rb") if isinstance(source, Path) else BytesIO(source)
    with file, np.load(file, allow_pickle=False) as archive:
        return dict(archive)
