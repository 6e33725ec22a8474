"""Giving ids to sentences that turn up as mere tokens. Nothing else matches text to identity."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from pal.project import ids
from pal.project.events import FROM_POOL, Ref
from pal.project.pool import Pool, among
from pal.project.register import LABELLED, OUT
from pal.text.corpus import Corpus
from pal.text.sentences import Tokens


class Claims:
    """Hands out each id once, unless `taken`. `sentences` are all that it may be asked about."""

    def __init__(
        self, pool: Pool, sentences: Iterable[Tokens], taken: Collection[str] = ()
    ) -> None:
        self._pool = pool
        register = pool.register
        distinct = list(dict.fromkeys(sentences))
        prints = Corpus.of(distinct).fingerprints
        self._prints = dict(zip(distinct, prints.tolist(), strict=True))
        self._copies = pool.bare_copies(prints)
        self._last: dict[int, int] = {}  # the highest number that a bare copy has
        self._in_pool: dict[int, list[str]] = {}
        free = among(register.fingerprints, prints) & ~np.isin(register.states, (LABELLED, OUT))
        self._free = set(np.flatnonzero(free).tolist())
        self._free -= {row for row in self._free if taken and register.id_of(row) in taken}
        self._rows: dict[int, deque[int]] = defaultdict(deque)
        for row in sorted(self._free):
            self._rows[int(register.fingerprints[row])].append(row)
        self._out: dict[Tokens, deque[Ref]] = defaultdict(deque)
        for offer in register.ledger.waiting(*FROM_POOL):
            if offer.id not in taken:
                self._out[offer.tokens].append(offer.ref)
        self._previous = -2

    def has(self, tokens: Tokens) -> bool:
        """Whether the project has such a sentence that is not labelled."""
        fingerprint = self._prints[tokens]
        return bool(self._rows[fingerprint] or self._copies.get(fingerprint) or self._out[tokens])

    def take(self, sentences: Sequence[Tokens], from_pool: bool = False) -> list[Ref]:
        """Identify each sentence as one that is out, or else of a document, or else bare.

        A bare one is a further copy or, with `from_pool`, one that is in the pool.
        """
        return [
            self._out[tokens].popleft() if self._out.get(tokens) else self.new(tokens, from_pool)
            for tokens in sentences
        ]

    def new(self, tokens: Tokens, from_pool: bool = False) -> Ref:
        """Identify a sentence as `take` does, but never as one that is out in a batch."""
        fingerprint, register = self._prints[tokens], self._pool.register
        if (row := self._row(fingerprint)) is not None:
            named = register.ledger.placed.get(id_ := register.id_of(row))
            return named.ref if named and named.tokens == tokens else Ref(id_, tokens)
        copies = len(self._copies.get(fingerprint, ()))
        if from_pool and copies:
            if fingerprint not in self._in_pool:
                self._in_pool[fingerprint] = self._pool.bare_ids(fingerprint, copies)[::-1]
            if self._in_pool[fingerprint]:
                return Ref(self._in_pool[fingerprint].pop(), tokens)
        if fingerprint not in self._last:
            known = register.ledger.bare.get(ids.stem(ids.bare(fingerprint, 0)))
            self._last[fingerprint] = ids.copy_number(known.id) if known else copies
        self._last[fingerprint] += 1
        return Ref(ids.bare(fingerprint, self._last[fingerprint]), tokens)

    def _row(self, fingerprint: int) -> int | None:
        """Take a free row with this text. The next row goes first, to keep a document together."""
        row, rows = self._previous + 1, self._rows.get(fingerprint)
        if row not in self._free or self._pool.register.fingerprints[row] != fingerprint:
            while rows and rows[0] not in self._free:
                rows.popleft()
            if not rows:
                return None
            row = rows.popleft()
        self._free.remove(row)
        self._previous = row
        return row
