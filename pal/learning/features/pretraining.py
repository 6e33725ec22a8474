"""Learning pool vectors from a bounded sample of a project's text."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from pal import progress
from pal.learning.features.design import Matrix
from pal.learning.features.pool_vectors import PoolVectors
from pal.learning.features.subwords import subword_counts
from pal.learning.features.word_vectors import unit_rows
from pal.processes import on_one_thread
from pal.text.corpus import Array, Corpus, first_of_each, scramble, starts_of

FEWEST_TOKENS = 5_000  # vectors from less text than this are noise
MOST_TOKENS = 400_000

# These were chosen on held-out training text of five corpora, where F1 varies little with them.
_BUCKETS = 100_000
_TOPIC_SIZE = 100
_ROLE_SIZE, _ROLE_SCALE = 40, 0.7  # of the syntax vector, which spelling thus carries to new words
_COMMON = 20  # occurrences, beyond which a word's vector is trusted no further
_MEANING_SIZE = 64
_SYNTAX_SIZE = 100
_WINDOW = {-3: 1 / 3, -2: 2 / 3, -1: 1.0, 1: 1.0, 2: 2 / 3, 3: 1 / 3}  # offset and weight
_NEIGHBOURS = {-2: 0.5, -1: 1.0, 1: 1.0, 2: 0.5}
_DAMPING = 3  # an n-gram counts as if so many more words had it, with a vector of zeros
_SPARE_DIRECTIONS = 10
_POWER_STEPS = 4


class Sample:
    """Distinct sentences in a seeded order, up to MOST_TOKENS.

    Only the sentences themselves decide it, not where they stand, so the sample stays the same
    when a round moves some of them from the pool to the labelled data.
    """

    def __init__(self, texts: Sequence[Corpus], seed: int) -> None:
        keys = scramble(np.concatenate([text.fingerprints for text in texts]) ^ np.uint64(seed))
        lengths = np.concatenate([text.lengths for text in texts])
        order = first_of_each(keys)
        self._texts, self._chosen = texts, order[np.cumsum(lengths[order]) <= MOST_TOKENS]
        self.keys = keys[self._chosen]  # equal just where samples are

    def text(self) -> Corpus:
        firsts = starts_of([len(text) for text in self._texts])
        owners = np.searchsorted(firsts, self._chosen, side="right") - 1
        places = zip(owners.tolist(), (self._chosen - firsts[owners]).tolist(), strict=True)
        return Corpus.of(self._texts[owner][position] for owner, position in places)


def learn_vectors(sample: Corpus, seed: int) -> PoolVectors | None:
    if len(sample.ids) < FEWEST_TOKENS:
        return None
    progress.report("Learning word vectors from the pool, once")
    lower = Corpus.of([word.lower() for word in tokens] for tokens in sample)
    rng = np.random.default_rng(seed)
    usage = _usage(sample, lower)
    with on_one_thread():
        by_offset = sparse.hstack(_neighbour_counts(lower, _NEIGHBOURS), format="csr")
        syntax = _main_directions(_damped(by_offset), _SYNTAX_SIZE, rng)
        in_window = sum(_neighbour_counts(lower, _WINDOW))
        topics = _main_directions(_beyond_chance(in_window), _TOPIC_SIZE, rng)
        roles = _ROLE_SCALE * _centred(syntax[:-1, :_ROLE_SIZE])
        weights = np.sqrt(np.minimum(usage[:-1, :1], _COMMON), dtype=np.float32)
        contexts = np.hstack([_centred(topics[:-1]), roles])
        contexts = (
            contexts @ np.linalg.eigh((contexts * weights).T @ contexts)[1][:, -_MEANING_SIZE:]
        )
    meaning, buckets = _through_subwords(lower.words, contexts, weights)
    rows = {word: row for row, word in enumerate(lower.words)}
    centre = meaning[:-1].mean(axis=0)
    return PoolVectors(rows, meaning, buckets, centre, syntax, usage)


def _neighbour_counts(text: Corpus, weights: dict[int, float]) -> list[Matrix]:
    """Count, for each offset, how often each word has each other there, times its weight."""
    shape = (len(text.words) + 1,) * 2
    return [
        sparse.csr_matrix((np.full(len(ids), weight, np.float32), (text.ids, ids)), shape)
        for ids, weight in zip(text.neighbours(weights), weights.values(), strict=True)
    ]


def _totals(counts: Matrix) -> tuple[Array, Array]:
    return np.asarray(counts.sum(axis=1)).ravel(), np.asarray(counts.sum(axis=0)).ravel()


def _damped(counts: Matrix) -> Matrix:
    matrix = counts.sqrt()
    of_rows, of_columns = _totals(matrix)
    return sparse.diags((of_rows + 1) ** -0.5) @ matrix @ sparse.diags((of_columns + 5) ** -0.25)


def _beyond_chance(counts: Matrix) -> Matrix:
    """Return log(1 + seen / expected), which is sparse and close to what skip-gram factorises."""
    of_rows, of_columns = (np.maximum(totals, 1e-3) for totals in _totals(counts))
    chances = of_columns**0.75 / (of_columns**0.75).sum()
    matrix = (sparse.diags(1 / of_rows) @ counts @ sparse.diags(1 / chances)).log1p()
    return sparse.diags((_totals(matrix.power(2))[0] + 1) ** -0.25) @ matrix


def _centred(vectors: Array) -> Array:
    return unit_rows(vectors - vectors.mean(axis=0))


def _main_directions(matrix: Matrix, size: int, rng: np.random.Generator) -> Array:
    """Return a unit vector for each row, by a randomised SVD (Halko et al. 2011).

    scikit-learn has one, but takes longer to load than this takes to run.
    """
    basis = matrix @ rng.standard_normal((matrix.shape[1], size + _SPARE_DIRECTIONS), np.float32)
    for _ in range(_POWER_STEPS):
        basis = matrix @ (matrix.T @ np.linalg.qr(basis)[0])
    basis = np.linalg.qr(basis)[0]
    projected = matrix.T @ basis
    squares, rotation = np.linalg.eigh(projected.T @ projected)
    vectors = unit_rows((basis @ rotation * np.maximum(squares, 0) ** 0.25)[:, : -size - 1 : -1])
    vectors[-1] = 0
    return vectors.astype(np.float32)


def _through_subwords(words: Sequence[str], contexts: Array, weights: Array) -> tuple[Array, Array]:
    """Give each character n-gram the mean of its words' vectors, and each word that of its n-grams.

    A rare word thus borrows from those that are spelt like it, as in FastText.
    """
    counts = subword_counts(words, _BUCKETS)
    buckets = counts.T @ (contexts * weights) / (counts.T @ weights + _DAMPING)
    meaning = counts @ buckets / np.maximum(np.diff(counts.indptr), 1).astype(np.float32)[:, None]
    return np.vstack([meaning, np.zeros_like(meaning[:1])]), buckets


def _usage(sample: Corpus, lower: Corpus) -> Array:
    """Count each word in all, inside a sentence, and capitalised there.

    A capital says nothing at the start of a sentence, a quotation or a line of dialogue.
    """
    capital = np.array([word[0].isupper() for word in sample.words])[sample.ids]
    opens = np.array([word in '.:!?"“-–—' for word in sample.words] + [True])
    inside = ~opens[next(sample.neighbours([-1]))]
    selections = (lower.ids, lower.ids[inside], lower.ids[inside & capital])
    return np.stack(
        [np.bincount(ids, minlength=len(lower.words) + 1) for ids in selections], axis=1
    )
