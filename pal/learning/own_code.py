"""A classifier or a function from settings.py, and the line to blame for a mistake in it."""

import pickle
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pal.errors import PalError, error_at


@dataclass(frozen=True)
class OwnCode:
    name: str  # of the classifier's class, or of the function
    value: Any = field(compare=False)
    path: Path = field(compare=False)
    line: int = field(compare=False)  # on which the setting gets its value

    def __str__(self) -> str:
        return self.name

    def holding(self, value: object) -> "OwnCode":
        """Return something that this code has made, for which the same line is to blame."""
        return replace(self, value=value)

    def fault(self, message: str) -> PalError:
        return error_at(self.path, self.line, f"{self.name} {message}")

    @contextmanager
    def running(self) -> Iterator[None]:
        """Report an exception with the last line of the user's own files that it has passed."""
        try:
            yield
        except (PalError, MemoryError):
            raise
        except (Exception, SystemExit) as error:
            folder, path, line = self.path.absolute().parent, self.path, self.line
            for frame in traceback.extract_tb(error.__traceback__):
                if (file := Path(frame.filename)) == self.path or file.parent == folder:
                    path, line = file, frame.lineno or line
            cause = f"{type(error).__name__}: {str(error).rstrip('.')}"
            raise error_at(path, line, f"{self.name} failed with {cause}.") from error

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the code itself, since another process cannot import it from settings.py."""
        import cloudpickle

        try:
            content = cloudpickle.dumps(self.value)
        except Exception as error:
            raise self.fault(
                f"cannot be sent to another process ({error}). Open files and connections inside "
                "the function or method that uses them."
            ) from error
        return _received, (self.name, content, self.path, self.line)


def _received(name: str, content: bytes, path: Path, line: int) -> OwnCode:
    return OwnCode(name, pickle.loads(content), path, line)
