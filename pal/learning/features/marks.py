"""Stretches that a lexicon, a pattern or another tagger marks, as features or as chunks."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse

from pal.learning.features.design import Matrix
from pal.text.corpus import Corpus
from pal.text.sentences import Sentence, Span

Mark = tuple[int, int, int]  # start and end, counting through all tokens, and the type's number
ROLES = 4  # a mark's first, inner and last token, and a mark of one token
_SCALE = 1.5


def as_features(marks: Iterable[Mark], corpus: Corpus, types: int) -> Matrix:
    """Return each token's role in a mark of each type: (tokens, ROLES * types)."""
    tokens: list[int] = []
    columns: list[int] = []
    for start, end, type_ in marks:
        roles = [0, *[1] * (end - start - 2), 2] if end - start > 1 else [3]
        tokens += range(start, end)
        columns += [ROLES * type_ + role for role in roles]
    values = np.full(len(tokens), _SCALE, np.float32)
    return sparse.csr_matrix((values, (tokens, columns)), (len(corpus.ids), ROLES * types))


def apart(marks: Iterable[Mark]) -> list[Mark]:
    """Return the marks in order. Of two that overlap, the earlier and then the longer stays."""
    kept: list[Mark] = []
    for mark in sorted(marks, key=lambda mark: (mark[0], -mark[1])):
        if not kept or mark[0] >= kept[-1][1]:
            kept.append(mark)
    return kept


def as_chunks(marks: Iterable[Mark], corpus: Corpus, types: Sequence[str]) -> list[Sentence]:
    spans: list[list[Span]] = [[] for _ in range(len(corpus))]
    kept, firsts = apart(marks), corpus.starts.tolist()
    numbers = np.searchsorted(corpus.starts, [mark[0] for mark in kept], side="right") - 1
    for number, (start, end, type_) in zip(numbers.tolist(), kept, strict=True):
        spans[number].append(Span(start - firsts[number], end - firsts[number], types[type_]))
    return [
        Sentence(tokens, tuple(in_sentence))
        for tokens, in_sentence in zip(corpus, spans, strict=True)
    ]
