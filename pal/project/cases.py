"""A labelled sentence with all its versions, and where they differ.

Marks count the sentence's characters, less spaces, so versions compare however they are cut.
"""

import dataclasses
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from pal.project import ids
from pal.project.annotators import UNNAMED
from pal.project.events import Judgement
from pal.project.ledger import Ledger
from pal.project.opinions import as_opinion, marks_on
from pal.text.sentences import Span

Marks = tuple[Span, ...]
Stretch = tuple[int, int]
Spelling = Callable[[str], str]


@dataclass(frozen=True)
class Version:
    """One annotator's own."""

    annotator: str
    marks: Marks
    types: frozenset[str]  # that were looked for
    prompted: bool
    keys: tuple[str, ...]  # of the opinions that it is made of; none if the files have it
    unread: tuple[Stretch, ...] = ()  # if the annotator had only a part of the sentence


@dataclass(frozen=True)
class Case:
    judgement: Judgement  # as the files have it
    marks: Marks  # likewise
    types: frozenset[str]
    versions: list[Version]

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(key for version in self.versions for key in version.keys)

    @cached_property
    def votes(self) -> list[Marks]:
        """The files' tagging, and each version that nobody has overruled."""
        settled = set(self.judgement.settles)
        rivals = (own for own in self.versions if not settled.issuperset(own.keys))
        return [self.marks, *map(self._completed, rivals)]

    def _completed(self, version: Version) -> Marks:
        """It says nothing against the files in types or text that only one of them has read."""
        types = self.types & version.types
        own = [mark for mark in version.marks if mark.type in types]
        rest = (m for m in self.marks if m.type not in types or _touches(m, version.unread))
        return tuple(sorted([*own, *(m for m in rest if not any(map(m.overlaps, own)))]))

    @property
    def taggings(self) -> list[Marks]:
        return list(dict.fromkeys(self.votes))

    @property
    def is_open(self) -> bool:
        return any(vote != self.marks for vote in self.votes)

    @cached_property
    def shared(self) -> Marks:
        return tuple(mark for mark in self.marks if all(mark in vote for vote in self.votes))

    @cached_property
    def differences(self) -> list[Stretch]:
        differing = {mark for vote in self.votes for mark in vote}.difference(self.shared)
        return _joined(mark[:2] for mark in differing)

    @property
    def disputed_tokens(self) -> tuple[Stretch, ...]:
        offsets = self.judgement.offsets()
        last = len(offsets) - 1
        return tuple(
            _joined(
                (max(bisect_right(offsets, start) - 1, 0), min(bisect_left(offsets, end), last))
                for start, end in self.differences
            )
        )

    @cached_property
    def majority(self) -> Marks | None:
        """The tagging that has, in each place of difference, what more than half have there.

        To join sentences is left to a person.
        """
        if self.judgement.settles:  # a correction is not one vote among others
            return None
        marks = list(self.shared)
        for stretch in self.differences:
            there = (tuple(m for m in vote if _touches(m, [stretch])) for vote in self.votes)
            ((chosen, count),) = Counter(there).most_common(1)
            if 2 * count <= len(self.votes):
                return None
            marks += chosen
        width = self.judgement.offsets()[-1]
        return None if any(m.start < 0 or m.end > width for m in marks) else tuple(sorted(marks))


def case_of(judgement: Judgement, ledger: Ledger, spelling: Spelling) -> Case:
    def spelt(own: Judgement) -> Marks:
        return tuple(m._replace(type=spelling(m.type)) for m in marks_on(judgement, own))

    def with_same_ties(version: Version) -> Version:
        """Where both have the same overlapping spans, it does not matter which became chunks."""
        if version.marks == marks:
            return version
        ours, theirs = (
            {mark._replace(type=spelling(mark.type)) for mark in ledger.displaced_spans(voice)}
            for voice in (judgement.voice, (judgement.id, version.annotator))
        )
        taken = theirs.intersection(marks).difference(version.marks)
        kept = [m for m in version.marks if m not in ours or not any(map(m.overlaps, taken))]
        taken = {mark for mark in taken if not any(map(mark.overlaps, kept))}
        kept = [m for m in version.marks if not any(map(m.overlaps, taken))]
        return dataclasses.replace(version, marks=tuple(sorted([*kept, *taken])))

    def version(parts: Sequence[Judgement]) -> Version:
        return Version(
            parts[0].annotator,
            tuple(sorted(mark for own in parts for mark in spelt(own))),
            frozenset.intersection(*(frozenset(map(spelling, own.types)) for own in parts)),
            any(own.prompted for own in parts),
            tuple(own.key for own in parts if own.key),
            _unread(judgement, parts),
        )

    by_name: dict[str, list[Judgement]] = defaultdict(list)
    if not judgement.settles:
        by_name[judgement.annotator].append(judgement)
    for own in (*ledger.opinions.on(judgement.id), *rival_labels(judgement, ledger)):
        parts = by_name[own.annotator]
        if not any(own.id == other.id or ids.overlap(own.id, other.id) for other in parts):
            parts.append(own)
    marks, types = spelt(judgement), frozenset(map(spelling, judgement.types))
    return Case(judgement, marks, types, [with_same_ties(version(p)) for p in by_name.values()])


def rival_labels(judgement: Judgement, ledger: Ledger) -> list[Judgement]:
    """The sentence's other judgements in the files, which a merge has brought, as opinions."""
    if ledger.labelled[judgement.id] < 2:
        return []
    found, names = [], {judgement.annotator}
    for own in ledger.labels(judgement.id):
        if own.slot != judgement.slot:
            # Two people may have one login name, and neither's work is to hide the other's.
            name, number = own.annotator, 1
            while name in names:
                name = f"{own.annotator or UNNAMED} ({(number := number + 1)})"
            names.add(name)
            found.append(as_opinion(replace(own, annotator=name)))
    return found


def _unread(sentence: Judgement, parts: Collection[Judgement]) -> tuple[Stretch, ...]:
    if any(own.id == sentence.id for own in parts):
        return ()
    (first, last), found = ids.stretch(sentence.id), []
    free = first
    for start, end in (*sorted(ids.stretch(own.id) for own in parts), (last, last)):
        if free < min(start, last):
            found.append((free - first, start - first))
        free = max(free, end)
    return tuple(found)


def _touches(mark: Span, stretches: Iterable[Stretch]) -> bool:
    return any(mark.start < end and start < mark.end for start, end in stretches)


def _joined(stretches: Iterable[Stretch]) -> list[Stretch]:
    found: list[Stretch] = []
    for start, end in sorted(stretches):
        if found and start < found[-1][1]:
            found[-1] = found[-1][0], max(found[-1][1], end)
        else:
            found.append((start, end))
    return found
