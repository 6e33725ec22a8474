"""The pool file's sentences, and which sentences of the project they are.

The file has no ids in it. The first copy of a text in the file is the first sentence with that text
that the register expects in the pool, and so on. What is left over belongs to no document.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pal.project import ids
from pal.project.events import Ref
from pal.project.register import DROPPED, POOL, Register
from pal.text.corpus import Array, Corpus
from pal.text.sentences import Tokens


@dataclass
class Difference:
    """How a pool file departs from the ledger."""

    stale: list[int] = field(default_factory=list)  # positions of sentences that have left it
    missing: list[int] = field(default_factory=list)  # rows of the register
    missing_bare: list[Ref] = field(default_factory=list)
    found: list[Ref] = field(default_factory=list)  # further copies of sentences on record


class Pool:
    def __init__(self, corpus: Corpus, register: Register) -> None:
        self.corpus = corpus
        self.register = register
        self.expected = np.flatnonzero(register.states == POOL).astype(np.int32)
        pairs = _pair(corpus.fingerprints, register.fingerprints[self.expected])
        self.rows: Array = np.append(self.expected, np.int32(-1))[pairs]  # -1 for a bare sentence

    @property
    def bare(self) -> Array:
        """The positions of the sentences that are in no document."""
        return np.flatnonzero(self.rows < 0)

    def on_record(self) -> Array:
        """Return the fingerprints of every sentence that the project has, or has had."""
        register = self.register
        bare = np.array([int(stem, 16) for stem in register.ledger.bare], np.uint64)
        parts = [self.corpus.fingerprints, register.fingerprints, register.replaced, bare]
        return np.concatenate(parts)

    def has_bare(self, id_: str) -> bool:
        """Whether the file has a copy of this sentence that is in no document."""
        wanted = np.array([int(ids.stem(id_), 16)], np.uint64)
        place = int(np.searchsorted(self._bare_prints, wanted)[0])
        return bool((self._bare_prints[place : place + 1] == wanted).any())

    @cached_property
    def _bare_prints(self) -> Array:
        return np.sort(self.corpus.fingerprints[self.bare])

    def bare_copies(self, fingerprints: Array) -> dict[int, list[int]]:
        """Return the positions of the bare sentences with these fingerprints."""
        bare = self.bare
        positions = bare[among(self.corpus.fingerprints[bare], fingerprints)]
        copies = defaultdict(list)
        for position in positions.tolist():
            copies[int(self.corpus.fingerprints[position])].append(position)
        return copies

    def bare_ids(self, fingerprint: int, copies: int) -> list[str]:
        """Return the ids of the bare copies of a sentence that are in the pool, last first.

        The last leaves first, so that the highest number on record says how many there are.
        """
        ledger, stem = self.register.ledger, ids.stem(ids.bare(fingerprint, 0))
        last = ids.copy_number(ledger.bare[stem].id) if stem in ledger.bare else copies
        every = (ids.bare(fingerprint, number) for number in range(last, 0, -1))
        return [id_ for id_ in every if ledger.state(id_) == "pool"]

    def refs(self, positions: Sequence[int]) -> list[Ref]:
        """Return the sentences at these positions, which must have different texts."""
        prints = self.corpus.fingerprints[list(positions)]
        copies, refs = self.bare_copies(prints), []
        for position, fingerprint in zip(positions, prints.tolist(), strict=True):
            if (row := self.rows[position]) < 0:
                id_ = self.bare_ids(fingerprint, len(copies[fingerprint]))[0]
            else:
                id_ = self.register.id_of(row)
            named = self.register.ledger.placed.get(id_)
            refs.append(named.ref if named else Ref(id_, self.corpus[position]))
        return refs

    def positions(self, refs: Sequence[Ref]) -> list[int | None]:
        """Return where each of these sentences is, or None if it has left the pool."""
        register, prints = self.register, Corpus.of(ref.tokens for ref in refs).fingerprints
        present = np.flatnonzero(
            among(self.corpus.fingerprints, prints) & (self.rows >= 0)
        ).tolist()
        placed = {register.id_of(self.rows[position]): position for position in present}
        copies = self.bare_copies(prints)
        return [
            copies[fingerprint][0]
            if ids.is_bare(ref.id)
            and copies[fingerprint]
            and register.ledger.state(ref.id) == "pool"
            else placed.get(ref.id)
            for ref, fingerprint in zip(refs, prints.tolist(), strict=True)
        ]

    def difference(self, trusted: Collection[str] | None, gone: Iterable[int] = ()) -> Difference:
        """Compare the file with the ledger.

        A spare copy of a document's sentence is stale. A spare bare one is so only if a copy
        among the `trusted` ids has left the pool, and else it is new. None trusts all ids.
        """
        register, ledger = self.register, self.register.ledger
        result = Difference(missing=np.setdiff1d(self.expected, self.rows, True).tolist())
        known = {int(stem, 16): stem for stem in ledger.bare}
        leaving = Counter(gone)
        on_record = np.array([*known, *leaving], np.uint64)
        on_record = np.concatenate([on_record, register.fingerprints, register.replaced])
        copies = self.bare_copies(on_record)
        present = np.array(list(copies), np.uint64)
        dropped, due = defaultdict(list), Counter[int]()  # due: copies that have only just left
        for row in np.flatnonzero(
            (register.states != POOL) & among(register.fingerprints, present)
        ):
            if register.states[row] == DROPPED and trusted is not None:
                dropped[int(register.fingerprints[row])].append(int(row))
            else:
                leaving[int(register.fingerprints[row])] += 1
                if trusted and register.id_of(int(row)) in trusted:
                    due[int(register.fingerprints[row])] += 1
        leaving |= Counter(register.replaced[among(register.replaced, present)].tolist())
        away = register.bare_away
        if trusted is not None:
            moved = (id_ for id_ in trusted if ids.is_bare(id_) and ledger.state(id_) != "pool")
            away = Counter(map(ids.stem, moved))
        expected = (
            fingerprint
            for fingerprint, stem in known.items()
            if ids.copy_number(ledger.bare[stem].id) != register.bare_away[stem]
        )
        for fingerprint in dict.fromkeys([*expected, *copies]):
            stem, positions = known.get(fingerprint, ""), copies.get(fingerprint, [])
            last = ids.copy_number(ledger.bare[stem].id) if stem else 0
            spare = len(positions) - (last - register.bare_away[stem])
            if spare < 0:
                lacking = self.bare_ids(fingerprint, 0)[:-spare]
                result.missing_bare += [Ref(id_, ledger.bare[stem].tokens) for id_ in lacking]
            elif spare > 0:
                back = dropped[fingerprint][: max(spare - due[fingerprint], 0)]
                stale = min(spare - len(back), leaving[fingerprint] + away[stem])
                result.stale += positions[len(positions) - stale :]
                result.found += map(register.ref, back)
                numbers = range(last + 1, last + 1 + spare - len(back) - stale)
                tokens = self.corpus[positions[0]]
                result.found += (Ref(ids.bare(fingerprint, n), tokens) for n in numbers[-1:])
        return result

    def insertions(self, rows: Sequence[int], bare: Iterable[Ref]) -> dict[int, list[Tokens]]:
        """Return where sentences go back in: those of documents in order, and others last."""
        insert = defaultdict(list)
        before = np.searchsorted(np.maximum.accumulate(self.rows), rows) if len(rows) else ()
        for row, position in zip(rows, before, strict=True):
            insert[int(position)].append(self.register.ref(row).tokens)
        for ref in bare:
            insert[len(self.corpus)].append(ref.tokens)
        return dict(insert)


def among(values: Array, wanted: Array) -> Array:
    """Return what np.isin does, but without sorting `values`, of which there may be millions."""
    endings = np.zeros(1 << 16, bool)  # which rule most values out at once
    endings[wanted.astype(np.uint16)] = True
    is_among: Array = endings[values.astype(np.uint16)]
    wanted, rest = np.sort(wanted), values[is_among]
    is_among[is_among] = wanted[np.searchsorted(wanted, rest, "right") - 1] == rest
    return is_among


def _pair(values: Array, others: Array) -> Array:
    """Return for the n-th occurrence of each value the index of its n-th in `others`, or -1."""
    if np.array_equal(values, others):
        return np.arange(len(values))
    pairs = np.full(len(values), -1)
    if len(others):
        order, other_order = np.argsort(values, kind="stable"), np.argsort(others, kind="stable")
        ours, theirs = values[order], others[other_order]
        occurrence = np.arange(len(ours)) - np.searchsorted(ours, ours)
        match = np.searchsorted(theirs, ours) + occurrence
        fits = match < np.searchsorted(theirs, ours, "right")
        pairs[order[fits]] = other_order[match[fits]]
    return pairs
