"""Pre-annotation and active learning for marking chunks in text."""

from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pal.tagger import Tagger

__version__ = "3.0.0.dev0"  # the first number is that of the records' format


def load(path: str | PathLike[str]) -> "Tagger":
    """A model that `pal tag --save-model` has saved."""
    from pal.tagger import Tagger

    return Tagger.load(path)
