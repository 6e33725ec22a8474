"""Which versions of a sentence are known to be by different people.

Every version is kept, and can be in dispute. Agreement and majorities count people, though, and
one person's work may be on record under two names.
"""

import re
from collections.abc import Collection, Container, Iterable
from itertools import product

from pal.project import ids
from pal.project.annotators import UNNAMED
from pal.project.events import Added, Event, Imported, Judgement, Sent

OTHER_CLONE = "(another clone)"  # follows the name of a revision or ruling that a merge displaced
_NUMBERED = re.compile(r"(.+) \(\d+\)")


def free_name(annotator: str, taken: Container[str]) -> str:
    """Return a name for a further label by one annotator, so that neither hides the other."""
    name, number = annotator, 1
    while name in taken:
        name = f"{annotator or UNNAMED} ({(number := number + 1)})"
    return name


class People:
    """A name that the user has given stands for a person. Other work is unsigned.

    Unsigned work has no name, or just the login name of whoever imported it. It may be by any user
    of a team's export, or by the person under whose name the very same files come again.
    """

    def __init__(self, names: Container[str]) -> None:
        self._names = names
        self._batches: dict[str, Sent] = {}
        self._unsigned: dict[str, set[str]] = {"": set()}  # by name, the files that it went to
        self._sources: dict[
            tuple[str, str], str
        ] = {}  # that name, by path and digest, as `remove` leaves them
        self._alike: set[tuple[str, str]] = set()  # that name, and another that may be the author's

    def apply(self, event: Event) -> None:
        if isinstance(event, Sent):
            self._batches[event.stamp] = event
        if not isinstance(event, Added | Imported):
            return
        parts = event.parts if isinstance(event, Imported) else ()
        batches = list(filter(None, (self._batches.get(part.batch or "") for part in parts)))
        names = {j.annotator for j in (*event.judgements, *event.opinions)}
        team = event.users if isinstance(event, Imported) else event.team
        if not any(offer.is_second for sent in batches for offer in sent.offers):
            self._alike.update(product(self._unsigned, team))
        sources = {(ids.anonymous_path(path), digest) for path, digest in event.sources.items()}
        repeated = sources & self._sources.keys()
        if 2 * len(repeated) > len(sources):  # a few files are alike by chance
            self._alike.update(product({self._sources[source] for source in repeated}, names))
        for part in parts:
            if not part.is_named and all(part.annotator != sent.annotator for sent in batches):
                self._unsigned.setdefault(part.annotator, set()).add(part.target)
        for name in names.intersection(self._unsigned):
            self._sources |= dict.fromkeys(sources, name)

    def meet(self, labels: Iterable[Judgement]) -> None:
        """Take note of the labels of one sentence that were made apart, as in two clones."""
        names = {label.annotator for label in labels}
        self._alike.update(("", name) for name in names if "" in names)

    def behind(self, versions: Collection[Judgement]) -> dict[str, str | None]:
        """Return each name's person, or None if its version may be any of the others'."""
        people = {version.annotator: self._person(version.annotator) for version in versions}
        for version in versions if self._alike else ():
            person = people[version.annotator]
            if person == "" or version.file in self._unsigned.get(person or "", ()):
                others = set(people.values()) - {person}
                if any((person, other) in self._alike for other in others):
                    people[version.annotator] = None
        return people

    def _person(self, name: str) -> str | None:
        if not name.endswith(")"):
            return name
        if name.endswith(OTHER_CLONE):
            return None
        first = numbered[1] if (numbered := _NUMBERED.fullmatch(name)) else name
        return first if first in self._names else "" if first == UNNAMED else name
