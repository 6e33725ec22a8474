"""Learning pool vectors from a bounded sample of a project's text."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from pal import progress
from pal.learning.features import subwords
from pal.learning.features.pool_vectors import PoolVectors
from pal.learning.features.word_vectors import unit_rows
from pal.text.corpus import Array, Corpus, scramble, starts_of

FEWEST_TOKENS = 5_000  # vectors from less text than this are noise
MOST_TOKENS = 400_000
_TOKENS_TO_TRAIN_ON = 1_600_000  # over all epochs
_MOST_EPOCHS = 15
_BUCKETS = 100_000
_MEANING_SIZE, _SYNTAX_SIZE = 50, 100
_NEIGHBOURS = {-2: 0.5, -1: 1.0, 1: 1.0, 2: 0.5}  # offset and weight


class Sample:
    """Distinct sentences in a seeded order, up to MOST_TOKENS.

    Only the sentences themselves decide it, not where they stand, so the sample stays the same
    when a round moves some of them from the pool to the labelled data.
    """

    def __init__(self, texts: Sequence[Corpus], seed: int) -> None:
        keys = scramble(np.concatenate([text.fingerprints for text in texts]) ^ np.uint64(seed))
        lengths = np.concatenate([text.lengths for text in texts])
        order = np.unique(keys, return_index=True)[1]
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
    lower = Corpus.of([word.lower() for word in tokens] for tokens in sample)
    with threadpool_limits(1):
        meaning, buckets, centre = _fasttext(lower, seed)
        syntax = _neighbour_vectors(lower, seed)
    return PoolVectors(list(lower.words), meaning, buckets, centre, syntax, _usage(sample, lower))


def _fasttext(text: Corpus, seed: int) -> tuple[Array, Array, Array]:
    from gensim.models import FastText
    from gensim.models.callbacks import CallbackAny2Vec

    epochs = min(_TOKENS_TO_TRAIN_ON // len(text.ids), _MOST_EPOCHS)

    class Reporter(CallbackAny2Vec):  # type: ignore[misc]
        done = 0

        def on_epoch_begin(self, model: object) -> None:
            progress.report("Learning word vectors from the pool, once", self.done, epochs)
            self.done += 1

    model = FastText(
        list(text),
        sg=1,
        vector_size=_MEANING_SIZE,
        window=4,
        alpha=0.075,
        epochs=epochs,
        min_count=min(2, np.bincount(text.ids).max()),
        min_n=subwords.SHORTEST,
        max_n=subwords.LONGEST,
        bucket=_BUCKETS,
        seed=seed,
        workers=1,  # more would make the result depend on timing
        callbacks=[Reporter()],
    ).wv
    meaning = np.zeros((len(text.words) + 1, _MEANING_SIZE), np.float32)
    for row, word in enumerate(text.words):
        if word in model.key_to_index:
            meaning[row] = model[word]
    return meaning, model.vectors_ngrams, model.vectors.mean(axis=0)


def _neighbour_vectors(text: Corpus, seed: int) -> Array:
    """The main directions in how often each word has each neighbour at each offset."""
    from sklearn.utils.extmath import randomized_svd

    shape = (len(text.words) + 1,) * 2
    counts = [
        sparse.csr_matrix((np.full(len(ids), weight, np.float32), (text.ids, ids)), shape)
        for ids, weight in zip(text.neighbours(_NEIGHBOURS), _NEIGHBOURS.values(), strict=True)
    ]
    matrix = sparse.hstack(counts, format="csr").sqrt()
    of_rows, of_columns = (np.asarray(matrix.sum(axis=axis)).ravel() for axis in (1, 0))
    matrix = sparse.diags((of_rows + 1) ** -0.5) @ matrix @ sparse.diags((of_columns + 5) ** -0.25)
    directions, strengths, _ = randomized_svd(matrix, _SYNTAX_SIZE, n_iter=4, random_state=seed)
    vectors = unit_rows(directions * np.sqrt(strengths)).astype(np.float32)
    vectors[-1] = 0
    return vectors


def _usage(sample: Corpus, lower: Corpus) -> Array:
    """A capital says nothing at the start of a sentence, a quotation or a line of dialogue."""
    capital = np.array([word[0].isupper() for word in sample.words])[sample.ids]
    opens = np.array([word in '.:!?"“-–—' for word in sample.words] + [True])
    inside = ~opens[next(sample.neighbours([-1]))]
    selections = (lower.ids, lower.ids[inside], lower.ids[inside & capital])
    return np.stack(
        [np.bincount(ids, minlength=len(lower.words) + 1) for ids in selections], axis=1
    )
