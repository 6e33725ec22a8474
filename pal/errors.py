"""Mistakes that a user can put right. The command line shows them without a traceback."""

from collections.abc import Sequence
from pathlib import Path

# These begin the notes that a user must not miss.
REMOVED = "Removed from the annotation"
NOT_TAKEN = "Left as the project has them"
NOT_A_SAMPLE = "The checked sentences are not a random sample"


class PalError(Exception):
    """An error whose message names the cause and, where there is one, the remedy."""


class Overtaken(PalError):
    """Other work has changed the project meanwhile, so trying again may succeed."""


class PalWarning(UserWarning):
    """A note that a program which calls PAL must not miss."""


def error_at(path: Path, line: int, message: str) -> PalError:
    return PalError(f"{path}, line {line}: {message}")


def error_list(heading: str, problems: Sequence[str], remedy: str = "") -> PalError:
    lines = [heading, *(f"  {problem}" for problem in problems), remedy]
    return PalError("\n".join(lines).rstrip())


def quote(text: str, width: int = 60) -> str:
    """A user's text, short enough for a message and with invisible characters spelt out."""
    return repr(text if len(text) <= width else text[:width] + "…")


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(names: Sequence[str], most: int = 10) -> str:
    """The first few of some names, and how many more there are."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
