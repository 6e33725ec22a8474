"""Giving each sentence of a format-1 project an id."""

from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence

import numpy as np

from pal.project import ids
from pal.project.events import Ref
from pal.project.library import Library
from pal.project.migration.format1 import Move
from pal.project.pool import among
from pal.text.corpus import Corpus
from pal.text.sentences import Tokens


class Identities:
    """`away` has a sentence once for each copy that is labelled, skipped or in an open batch.

    `others` are those that records merely mention.
    """

    def __init__(
        self,
        library: Library,
        pool: Corpus,
        moves: Sequence[Move],
        away: Sequence[Tokens],
        others: Sequence[Tokens],
    ) -> None:
        distinct = list(dict.fromkeys([*away, *others, *(move.tokens for move in moves)]))
        prints = Corpus.of(distinct).fingerprints
        self._prints: Mapping[Tokens, int] = dict(zip(distinct, prints.tolist(), strict=True))
        self._in_texts: dict[int, deque[str]] = defaultdict(deque)
        self._in_text: dict[tuple[int, str], deque[str]] = defaultdict(deque)
        starts = library.starts
        for row in np.flatnonzero(among(library.fingerprints, prints)).tolist():
            id_ = library.id_at(int(starts[row]), int(library.ends[row]))
            self._in_texts[fingerprint := int(library.fingerprints[row])].append(id_)
            self._in_text[fingerprint, ids.stem(id_)].append(id_)
        self._first = {fingerprint: places[0] for fingerprint, places in self._in_texts.items()}
        self._taken: set[str] = set()
        # How many bare copies there are of each sentence, in the pool or not
        self._bare = Counter(pool.fingerprints[among(pool.fingerprints, prints)].tolist())
        for move in moves:
            self._bare[self._prints[move.tokens]] += -1 if move.leaves_pool else 1
        self._bare.subtract(
            {fingerprint: len(places) for fingerprint, places in self._in_texts.items()}
        )
        self._bare.update(self._prints[tokens] for tokens in away)
        self._highest = Counter(self._bare)

    def take(self, tokens: Tokens, text: str | None = None) -> Ref:
        """Take the first free sentence with these tokens: of that text, or any, or else bare."""
        fingerprint = self._prints[tokens]
        for waiting in (self._in_text[fingerprint, text or ""], self._in_texts[fingerprint]):
            while waiting:
                if (id_ := waiting.popleft()) not in self._taken:
                    self._taken.add(id_)
                    return Ref(id_, tokens)
        if self._bare[fingerprint] > 0:
            self._bare[fingerprint] -= 1
            return Ref(ids.bare(fingerprint, self._bare[fingerprint] + 1), tokens)
        self._highest[fingerprint] = max(self._highest[fingerprint], 0) + 1
        return Ref(ids.bare(fingerprint, self._highest[fingerprint]), tokens)

    def mention(self, tokens: Tokens) -> Ref:
        """Return a sentence with these tokens that is still in the pool, if there is one."""
        fingerprint = self._prints[tokens]
        free = (id_ for id_ in self._in_texts[fingerprint] if id_ not in self._taken)
        spare = self._first.get(fingerprint) or ids.bare(fingerprint, self._bare[fingerprint] or 1)
        return Ref(next(free, spare), tokens)
