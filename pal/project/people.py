"""Which versions of a sentence are known to be by different people.

Every version is kept, and can be in dispute. Agreement and majorities count people, though, and
one person's work may be on record under two names.
"""

import re
from collections.abc import Collection, Container, Iterable, Mapping
from itertools import permutations, product

from pal.project import ids
from pal.project.annotators import UNNAMED, as_known
from pal.project.events import Added, Event, Imported, Judgement, Sent

OTHER_CLONE = "(another clone)"  # follows the name of a revision or ruling that a merge displaced
_NUMBERED = re.compile(r"(.+) \(\d+\)")
_USER_NUMBER = re.compile(r"user \d+")  # as Label Studio's exports name most annotators
FIRST_USERS = "user 1", "admin"  # who anyone is in their own copy of Label Studio or doccano


def is_impersonal(name: str) -> bool:
    """Whether a name is one that each copy of a tool gives out anew, such as a user's number."""
    return name in FIRST_USERS or bool(_USER_NUMBER.fullmatch(name))


def numbered_name(annotator: str, taken: Container[str]) -> str:
    """Return a name for a further label by one annotator, so that neither hides the other."""
    name, number = annotator, 1
    while name in taken:
        name = f"{annotator or UNNAMED} ({(number := number + 1)})"
    return name


class People:
    """A name that the user has given stands for a person. Any other may be a second name.

    Work that has no name, or just the login name of whoever imported it, is unsigned. It may be by
    any claimant of a later import, or by the person under whose name the very same files come
    again. The latter holds too for a batch that was only presumed to be its recipient's. A tool's
    user may be the person that their work was once filed under.
    """

    def __init__(self, on_record: Collection[str], stated: Mapping[str, str]) -> None:
        """Take the names on record, which may grow, and the person that settings give to some."""
        self._on_record = on_record
        self._stated = {"" if name == UNNAMED else name: person for name, person in stated.items()}
        self._batches: dict[str, Sent] = {}
        self._named: set[str] = set()  # by the user or a file, in an import
        self._unsigned: dict[str, set[str]] = {"": set()}  # the files of each name's such work
        self._aliases: set[tuple[str, str]] = set()
        # By labelled file: the import that presumed its author, and its names in later ones
        self._presumed: dict[str, tuple[Event, set[str]]] = {}
        self._from_files: list[Event] = []
        self._digests: set[str] = set()  # of their sources
        self._alike: set[tuple[str, str]] = set()  # a name, and another that may be its author's

    def apply(self, event: Event) -> None:
        """Take note of an event, before its names are on record."""
        if isinstance(event, Sent):
            self._batches[event.stamp] = event
        if not isinstance(event, Added | Imported):
            return
        parts = event.parts if isinstance(event, Imported) else ()
        batches = list(filter(None, (self._batches.get(part.batch or "") for part in parts)))
        self._named.update(sent.annotator for sent in batches)
        self._named.update(part.annotator for part in parts if part.is_named)
        for name in self._named.intersection(self._unsigned) - {""}:  # it is given after all
            del self._unsigned[name]
            self._alike = {pair for pair in self._alike if pair[0] != name}
        claimants = event.all_claimants
        if not any(offer.is_second for sent in batches for offer in sent.offers):
            self._alike.update(product(self._unsigned, claimants))
        # To import a user's work beside that user's, under a new name, says that it is another's.
        declared = {part.annotator for part in parts if part.is_own_version}.difference(claimants)
        self._aliases.update(aliases := event.aliases.items())
        self._alike.update(
            (user, name)
            for user, name in aliases
            if name not in declared or user not in self._on_record
        )
        self._follow_sources(event)
        for part in parts:
            self._presumed.pop(part.target, None)
            if part.batch and not part.is_own_version:
                self._presumed[part.target] = event, set()
        for part in (part for part in parts if part.annotator not in self._named):
            self._unsigned.setdefault(part.annotator, set()).add(part.target)

    def _follow_sources(self, event: Event) -> None:
        """Take note of files that come again under another name. A few may be alike by chance."""
        known = sum(map(self._digests.__contains__, event.sources.values()))
        if 2 * known > len(event.sources):
            sources, names = _sources_of(event), _names_in(event)

            def is_repeated(earlier: Event) -> bool:
                repeated = _sources_of(earlier) & sources
                return 2 * len(repeated) > min(len(earlier.sources), len(event.sources))

            for earlier in self._from_files:
                vague = _names_in(earlier) & (self._unsigned.keys() | event.aliases.keys())
                if vague and is_repeated(earlier):
                    self._alike.update(product(vague, names))
            for earlier, later_names in self._presumed.values():
                if is_repeated(earlier):
                    later_names.update(names)
        self._from_files.append(event)
        self._digests.update(event.sources.values())

    def meet(self, labels: Iterable[Judgement]) -> None:
        """Take note of the labels of one sentence that were made apart, as in two clones."""
        for pair in permutations({label.annotator for label in labels}, 2):
            if not pair[0] or pair in self._aliases:
                self._alike.add((pair[0], pair[1]))

    def behind(self, versions: Collection[Judgement]) -> dict[str, str | None]:
        """Return the person behind each name on a sentence, or None if it may be any other's."""
        firsts = {version.annotator: self._first_name(version.annotator) for version in versions}
        people: dict[str, str | None] = {}
        for version in versions:
            name, first = version.annotator, firsts[version.annotator]
            is_signed = first and version.file not in self._unsigned.get(first, [version.file])
            others = set(firsts.values()) - {first}
            alike = [other for other in others if (first, other) in self._alike]
            presumed = self._presumed.get(version.file)
            if name in self._stated or first in self._stated:
                people[name] = self.as_stated(name if name in self._stated else first or "")
            elif presumed and presumed[1] & others:
                people[name] = None
            elif is_signed or not alike:
                people[name] = first
            else:  # a user who has had work filed under one name here is that person
                is_filed_so = len(alike) == 1 and (first, alike[0]) in self._aliases
                people[name] = alike[0] if is_filed_so else None
        return people

    def as_stated(self, name: str) -> str:
        """Return the person that the settings give for a name, or else the name."""
        return as_known(self._stated[name], self._on_record) if name in self._stated else name

    def is_stated(self, name: str) -> bool:
        """Whether the settings have a name, on either side."""
        return name in self._stated or name in map(self.as_stated, self._stated)

    def filed_as(self, user: str) -> set[str]:
        """Return the other names under which a tool's user has had work filed."""
        return {name for known, name in self._aliases if known == user}

    def is_vague(self, name: str) -> bool:
        """Whether nobody has said who is behind a name."""
        return not self.is_stated(name) and (name in self._unsigned or is_impersonal(name))

    def _first_name(self, name: str) -> str | None:
        """Return the name that PAL has made this one from, or None for a displaced revision."""
        if not name.endswith(")"):
            return name
        if name.endswith(OTHER_CLONE):
            return None
        first = numbered[1] if (numbered := _NUMBERED.fullmatch(name)) else name
        return first if first in self._on_record else "" if first == UNNAMED else name


def _names_in(event: Event) -> set[str]:
    return {judgement.annotator for judgement in (*event.judgements, *event.opinions)}


def _sources_of(event: Event) -> set[tuple[str, str]]:
    """Return an event's files with their digests. The paths are as `remove` leaves them."""
    return {(ids.anonymous_path(path), digest) for path, digest in event.sources.items()}
