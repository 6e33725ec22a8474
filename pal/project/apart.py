"""Dividing the work among annotators who each have a clone, with no word between them."""

from dataclasses import dataclass

import numpy as np

from pal.errors import PalError
from pal.project import annotators, ids
from pal.project.contents import Contents
from pal.project.library import text_numbers
from pal.project.settings.values import Settings
from pal.text.corpus import Array, scramble


@dataclass(frozen=True)
class Share:
    """One clone's. Hashes of the text decide, so every clone comes to the same division."""

    names: tuple[str, ...] = ()  # none if nobody works apart, and all work is this clone's
    name: str = ""

    @classmethod
    def of(cls, settings: Settings, annotator: str) -> "Share":
        names = tuple(sorted(map(annotators.clean, settings.annotators_apart)))
        if (name := annotators.as_known(annotator, names)) not in names and names:
            raise PalError(
                f"Whose clone is this? annotators_apart lists {', '.join(names)}, but not {name}. "
                "Add --annotator NAME."
            )
        return cls(names, name)

    def _is_own(self, hashes: Array) -> Array:
        owners = scramble(hashes) % np.uint64(len(self.names))
        is_in_share: Array = owners == self.names.index(self.name)
        return is_in_share

    def of_pool(self, contents: Contents) -> Array:
        """Return the positions in the pool of this clone's sentences."""
        pool = contents.pool
        if not self.names:
            return np.arange(len(pool.corpus))
        hashes = pool.corpus.fingerprints.copy()
        if contents.project.settings.overlap_unit == "document" and contents.library.texts:
            heads = [head for _, head in contents.library.texts]
            placed = np.flatnonzero(pool.rows >= 0)
            texts = text_numbers(contents.register.starts[pool.rows[placed]])
            is_document = np.array([not head.loose for head in heads])[texts]
            keys = np.array([int(head.key, 16) for head in heads], np.uint64)
            hashes[placed[is_document]] = keys[texts[is_document]]
        return np.flatnonzero(self._is_own(hashes))

    def has_document(self, key: str) -> bool:
        return not self.names or bool(self._is_own(np.array([int(key, 16)], np.uint64))[0])

    def is_second(self, id_: str, first: set[str], by_document: bool) -> bool:
        """Whether it falls to this clone to annotate what the `first` has."""
        if not (others := [name for name in self.names if name not in first]):
            return not self.names
        subject = ids.stem(id_) if by_document else id_
        return others[int(ids.key_of(subject), 16) % len(others)] == self.name
