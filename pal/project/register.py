"""Every sentence of the project's documents with its one state, as arrays."""

from collections import Counter
from functools import cached_property
from typing import get_args

import numpy as np

from pal.project import ids
from pal.project.events import Ref
from pal.project.ledger import Ledger, State
from pal.project.library import Library, overlapping
from pal.text.corpus import Array, Corpus

POOL, OUT, LABELLED, SKIPPED, DROPPED, HELD = range(6)
_CODES = {state: code for code, state in enumerate(get_args(State))}


class Register:
    """A row for each sentence, in the order of the texts.

    Sentences that the ledger names take the place of those that they overlap, since someone may
    have split or joined them. `held` is true of all that lies in held-out text, labelled or not.
    """

    def __init__(self, library: Library, ledger: Ledger) -> None:
        self.library = library
        self.ledger = ledger
        named = [
            id_
            for id_ in (*(ledger.dropped - ledger.placed.keys()), *ledger.placed)
            if library.has(id_)
        ]
        starts, ends = library.places(named)
        states = np.array([_CODES[ledger.state(id_)] for id_ in named], np.int8)
        prints = self._fingerprints(named, starts, ends, states)
        is_free = np.isin(states, (POOL, DROPPED))
        kept = ~is_free | ~overlapping(starts, ends, (starts[~is_free], ends[~is_free]))
        kept[_outdated(starts, ends, np.flatnonzero(kept & is_free))] = False
        unnamed = ~overlapping(library.starts, library.ends, (starts, ends))
        # Rows that are gone may still stand in a pool file from before they were replaced.
        self.replaced: Array = np.append(prints[~kept], library.fingerprints[~unnamed])

        def joined(starts: Array, others: Array) -> Array:
            return np.concatenate([starts[unnamed], others[kept]])

        order = np.argsort(places := joined(library.starts, starts), kind="stable")
        self.starts: Array = places[order]
        self.ends: Array = joined(library.ends, ends)[order]
        self.fingerprints: Array = joined(library.fingerprints, prints)[order]
        self.states: Array = joined(np.full(len(unnamed), POOL, np.int8), states)[order]
        self.held = overlapping(self.starts, self.ends, library.held(ledger.holds))
        self.states[self.held & (self.states == POOL)] = HELD

    def _fingerprints(self, named: list[str], starts: Array, ends: Array, states: Array) -> Array:
        """Return the named sentences' fingerprints, from the library where they are unchanged."""
        library, placed = self.library, self.ledger.placed
        rows = np.searchsorted(library.starts, starts, "right") - 1
        prints: Array = library.fingerprints[rows]
        differs = (library.starts[rows] != starts) | (library.ends[rows] != ends)
        doubtful = np.flatnonzero(differs | (states != LABELLED)).tolist()
        moved = self.ledger.unsettled() | self.ledger.repooled
        doubtful += [n for n, id_ in enumerate(named) if id_ in moved]
        doubtful = [n for n in doubtful if named[n] in placed]
        prints[doubtful] = Corpus.of(placed[named[n]].tokens for n in doubtful).fingerprints
        return prints

    def overlapping(self, id_: str) -> range:
        """Return the rows that share a character with a stretch of a document."""
        (start,), (end,) = self.library.places([id_])
        first = int(np.searchsorted(self.ends, start, "right"))
        return range(first, int(np.searchsorted(self.starts, end)))

    def id_of(self, row: int) -> str:
        return self.library.id_at(int(self.starts[row]), int(self.ends[row]))

    def ref(self, row: int) -> Ref:
        named = self.ledger.placed.get(id_ := self.id_of(row))
        return named.ref if named else self.library.ref(id_)

    def is_labelled(self, id_: str) -> bool:
        """Whether any of a sentence is, even if it was cut differently then."""
        if not self.library.has(id_):
            return id_ in self.ledger.labelled
        return bool((self.states[self.overlapping(id_)] == LABELLED).any())

    def may_be_offered(self, id_: str) -> bool:
        """Whether a sentence is a row that is not held out. The ledger has its present state."""
        if not self.library.has(id_):
            return False
        (start,), (end,) = self.library.places([id_])
        row = min(int(np.searchsorted(self.starts, start)), len(self.starts) - 1)
        return bool((self.starts[row], self.ends[row]) == (start, end) and not self.held[row])

    def count(self, state: int) -> int:
        return int(np.count_nonzero(self.states == state))

    @cached_property
    def held_ids(self) -> set[str]:
        """The labelled sentences that lie in held-out text."""
        return set(map(self.id_of, np.flatnonzero(self.held & (self.states == LABELLED)).tolist()))

    @cached_property
    def bare_away(self) -> Counter[str]:
        """How many copies of each sentence of no document are out of the pool, by fingerprint."""
        ledger = self.ledger
        away = {*ledger.labelled, *ledger.out, *ledger.dropped, *(j.id for j in ledger.skipped)}
        return Counter(ids.stem(id_) for id_ in away if ids.is_bare(id_))


def _outdated(starts: Array, ends: Array, free: Array) -> list[int]:
    """Return those of the free sentences that overlap a later one, as when a cut is taken back."""
    order = free[np.argsort(starts[free], kind="stable")]
    reach = np.maximum.accumulate(ends[order])
    later = order[1:][starts[order[1:]] < reach[:-1]]
    involved = free[overlapping(starts[free], ends[free], (starts[later], ends[later]))].tolist()
    kept: list[int] = []
    for number in reversed(involved):
        if all(ends[other] <= starts[number] or ends[number] <= starts[other] for other in kept):
            kept.append(number)
    return sorted(set(involved).difference(kept))
