"""A project's record of the groupings that have been tried, so that none passes for the only one.

Each question leaves an empty file, named by two short hashes and the comparisons that it showed.
So the record holds no names or values, and those of two clones add up.
"""

import re
from contextlib import suppress
from typing import NamedTuple

from pal.project import ids
from pal.project.folders import Project

_NAME = re.compile(r"([0-9a-f]{8})_[0-9a-f]{8}_(\d+)")


class Tried(NamedTuple):
    groupings: int  # in the project
    comparisons: int  # that have been open to view in this one

    @property
    def tests(self) -> int:
        """The risk is shared out among the groupings, and then among each one's comparisons."""
        return self.groupings * self.comparisons


def note_grouping(
    project: Project, grouping: object, shown: object, comparisons: int, most: int
) -> Tried:
    """Record that a grouping was tried, and count the groupings and comparisons so far.

    `shown` are the groups and types that the question shows, and `most` all its comparisons.
    """
    folder, key = project.ledger_dir / "counts", ids.key_of(ascii(grouping))[:8]
    name = f"{key}_{ids.key_of(ascii(shown))[:8]}_{comparisons}"
    with suppress(OSError):  # a project may be read-only
        folder.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    names = {name, *(path.name for path in folder.glob("*"))}
    tried = [match.groups() for match in map(_NAME.fullmatch, names) if match]
    here = sum(int(number) for other, number in tried if other == key)
    return Tried(len({other for other, _ in tried}), min(here, most))
