"""Pre-annotation and active learning for marking chunks in text."""

from os import PathLike
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pal.api import Batch, Document, Mention, Project, Relation
    from pal.errors import PalError, PalWarning
    from pal.tagger import Tagger

__version__ = "3.0.0.dev0"  # the first number is that of the records' format
# `open` is left out, so that `from pal import *` does not hide Python's own.
__all__ = ["Batch", "Document", "Mention", "PalError", "PalWarning", "Project", "Relation", "load"]


def open(path: str | PathLike[str] = ".") -> "Project":
    """The project in this folder. `pal.Project.create` makes a new one."""
    from pal.api import Project

    return Project(path)


def load(path: str | PathLike[str]) -> "Tagger":
    """A model that `pal tag --save-model` has saved."""
    from pal.tagger import Tagger

    return Tagger.load(path)


def __getattr__(name: str) -> Any:
    """Import a class when it is first used, so that `import pal` loads no library."""
    if name not in __all__:
        raise AttributeError(f"module 'pal' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module("pal.errors" if name.startswith("Pal") else "pal.api"), name)
