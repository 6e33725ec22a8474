"""Annotators' names."""

import getpass
import re
import unicodedata
from collections.abc import Collection, Iterable

from pal.errors import PalError, listed
from pal.project import ids
from pal.text.forms import composed

UNNAMED = "unnamed"  # stands for the empty name, which labels from a hand or a bare file have
LONGEST = 100


def clean(text: str) -> str:
    name = composed(" ".join(text.split()))
    if not name or any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise PalError("Give the annotator a name, with no control characters in it.")
    if len(name) > LONGEST:
        raise PalError(f"An annotator's name may have at most {LONGEST} characters.")
    return name


def as_known(text: str, known: Iterable[str]) -> str:
    """Return a name as it was spelt before, so that a slip of case makes no second person."""
    name, names = clean(text), list(known)
    alike = (candidate for candidate in names if candidate.casefold() == name.casefold())
    return name if name in names else next(alike, name)


def among(text: str, known: Collection[str]) -> str:
    """Return the name on record that the user means, or raise if there is none."""
    name = as_known(text, known)
    name = "" if name == UNNAMED and name not in known else name
    if name not in known:
        names = listed([candidate or UNNAMED for candidate in known]) or "none"
        raise PalError(f"Nobody is on record as {text}. The annotators are: {names}.")
    return name


def login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container may run as a user with no name
        return "annotator"


def in_file_name(name: str) -> str:
    """Return a form of the name that any file system takes, and that no other name has."""
    safe = re.sub(r"[^A-Za-z0-9-]", "_", name)[:30]
    return safe if safe == name else f"{safe}_{ids.key_of(name)[:6]}"
