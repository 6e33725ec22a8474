"""The files that are named after withdrawn documents, and the names that they get instead.

An import of a whole document is filed under the document's name, and the ledger repeats that.
"""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import TypeVar

from msgspec.structs import replace

from pal.project import events, ids
from pal.project.events import Event, Judgement, Part, Slot
from pal.project.folders import STAMP
from pal.project.ids import anonymous
from pal.project.ledger import Ledger
from pal.project.removals import Removals, name_key

E = TypeVar("E", bound=Event)

_BACKUP = re.compile(r"(.+?)(_[0-9a-f]{8})?(_[0-9]+)?")  # as replaced/ and undone/ name their files


class FileNames:
    """Names here have no folder and no suffix. `texts` are the keys of those that are erased."""

    def __init__(self, ledger: Ledger, removals: Removals, texts: set[str]) -> None:
        self._removals = removals
        keys: dict[str, set[str]] = {}  # of the texts that have been filed under each name
        for event in ledger.events:
            for name, id_ in _filed(event):
                keys.setdefault(name, set()).add(ids.stem(id_))
        keys = {name: filed for name, filed in keys.items() if not STAMP.search(name)}
        self.emptied = {name for name, filed in keys.items() if filed <= texts}
        touched = texts | removals.shared_texts
        self._theirs = self.emptied | {
            name
            for name, filed in keys.items()
            if removals.has_name(name.partition("_by_")[0])
            or (not filed.isdisjoint(touched) and self._begins_with_theirs(name))
        }

    def _begins_with_theirs(self, name: str) -> bool:
        ends = [*(match.start() for match in re.finditer("_", name)), len(name)]
        return any(name_key(name[:end], "file") in self._removals.names for end in ends)

    def name(self, name: str) -> str:
        return anonymous(name) if name in self._theirs else name

    def backup(self, name: str) -> str:
        """Return the new name of an older version of a file."""
        is_copy = (match := _BACKUP.fullmatch(name)) and match[1] in self._theirs
        return anonymous(name) if is_copy else self.name(name)

    def _path(self, path: str) -> str:
        if not path or (stem := PurePosixPath(path).stem) not in self._theirs:
            return path
        return PurePosixPath(path).with_stem(anonymous(stem)).as_posix()

    def _slots(self, slots: tuple[Slot, ...]) -> tuple[Slot, ...]:
        return tuple((id_, self._path(file)) for id_, file in slots)

    def _judgements(self, judgements: tuple[Judgement, ...]) -> tuple[Judgement, ...]:
        return tuple(replace(old, file=self._path(old.file)) for old in judgements)

    def _part(self, part: Part) -> Part:
        if part.name not in self._theirs and part.version_of not in self._theirs:
            return part
        first = part.version_of and anonymous(part.version_of)
        target = self._path(part.target)
        return replace(part, name=self.name(part.name), target=target, version_of=first)

    def event(self, event: E) -> E:
        """Return the event with the new names."""
        if not self._theirs:
            return event
        fields: dict[str, object] = {
            "judgements": self._judgements(event.judgements),
            "opinions": self._judgements(event.opinions),
            "withdrawn": self._slots(event.withdrawn),
            "old_layers": tuple(replace(old, name=self.name(old.name)) for old in event.old_layers),
        }
        if isinstance(event, events.Imported):
            parts = (part for part in event.parts if part.name not in self.emptied)
            fields["parts"] = kept = tuple(map(self._part, parts))
            if len(kept) < len(event.parts):
                fields["claimants"] = event.all_claimants
        elif isinstance(event, events.Sent):
            offers = (replace(old, revises=self._slots(old.revises)) for old in event.offers)
            fields["offers"] = tuple(offers)
        return replace(event, **fields)


def _filed(event: Event) -> Iterator[tuple[str, str]]:
    """Yield each name that the event files a sentence under, with the sentence's id."""
    slots = (*event.withdrawn, *(old.slot for old in (*event.judgements, *event.opinions)))
    stems = {file: PurePosixPath(file).stem for file in {file for _, file in slots} if file}
    yield from ((stems[file], id_) for id_, file in slots if file)
    if isinstance(event, events.Imported):
        yield from (
            (layer.name, id_) for layer in event.old_layers for id_ in layer.sentences if id_
        )
