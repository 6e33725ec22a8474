"""Where systems differ: Windows has drives and locks open files, and network drives lack calls."""

import errno
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

WINDOWS = os.name == "nt"
# How file systems say that they do not offer a call. A full disk or a failed write says otherwise.
_UNSUPPORTED = {errno.EINVAL, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS, errno.EBADF}
_UNSUPPORTED |= {errno.EACCES, errno.EPERM, errno.EISDIR, errno.EROFS}


@contextmanager
def if_supported() -> Iterator[None]:
    """Ignore a file system's refusal of a call that PAL can do without, such as fsync."""
    try:
        yield
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise


def relative_path(path: Path, start: Path) -> str:
    """Return the way from `start` to `path` with forward slashes: on another drive, all of it."""
    try:
        name = os.path.relpath(path, start)
    except ValueError:
        name = os.path.abspath(path)  # noqa: PTH100, since Path.absolute leaves ".." in
    return name.replace(os.path.sep, "/")


def require_closed(paths: Iterable[Path]) -> None:
    """Raise PermissionError if Windows would not let one of these files be replaced or deleted."""
    if WINDOWS:
        for path in paths:
            if path.is_file():
                path.open("r+b").close()


def explain(error: OSError) -> str:
    """Say what went wrong and with which file. One that was being moved goes by its new name."""
    name = error.filename2 or error.filename or "A file"
    message = f"{name} cannot be used: {str(error.strerror or error).rstrip('.')}."
    if WINDOWS and isinstance(error, PermissionError):
        message += " If it is open in Excel or another program, close it."
    return message
