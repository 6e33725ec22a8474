"""Choosing the first sentences, when there is no model to ask.

The pool is cut into as many clusters as the batch has sentences. From each comes the sentence that
brings the most new topic words, and words that a first pass marks, for its length.
"""

import warnings
from collections.abc import Iterator

import numpy as np

from pal import progress
from pal.learning.features.design import Matrix
from pal.learning.features.first_pass import FirstPass
from pal.learning.selection.batch import Budget
from pal.learning.selection.cost_aware import Pricing
from pal.processes import on_one_thread
from pal.text.corpus import Array, Corpus, ranges, starts_of

_SAMPLE = 20_000  # sentences to cluster
_DIMENSIONS = 64
_MOST_CLUSTERS = 200
_WORTH_OF_TERM = 6.0  # beside at most 2 for any other word


def select_seed_set(
    pool: Corpus,
    positions: Array,
    budget: Budget,
    rng: np.random.Generator,
    first_pass: FirstPass | None = None,
) -> list[int]:
    """Choose a varied first batch from among `positions`."""
    progress.report("Choosing varied sentences")
    positions = np.sort(rng.permutation(positions)[:_SAMPLE])
    if not len(positions):
        return []
    sample = pool.take(positions)
    wanted = min(budget.sentences, budget.tokens / sample.lengths.mean(), _MOST_CLUSTERS)
    clusters = _cluster(sample, max(int(wanted), 1), int(rng.integers(2**32)))
    offers = _from_each_cluster(sample, clusters, _word_worths(sample), first_pass)
    chosen: list[int] = positions[budget.fill(sample, offers)].tolist()
    return chosen


def _cluster(sample: Corpus, count: int, seed: int) -> Array:
    """Cluster sentences by k-means on the main directions of their TF-IDF vectors."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    counter = TfidfVectorizer(analyzer=lambda tokens: map(str.lower, tokens), sublinear_tf=True)
    matrix: Matrix = counter.fit_transform(list(sample))
    with on_one_thread(), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # fewer distinct points than clusters
        directions, strengths, _ = randomized_svd(matrix, _DIMENSIONS, random_state=seed)
        means = KMeans(min(count, len(sample)), n_init=1, max_iter=20, random_state=seed)
        clusters: Array = means.fit_predict(normalize(directions * strengths))
    return clusters


def _word_worths(sample: Corpus) -> Array:
    """Return each word's worth: most if it recurs but is not common, and twice that for a name."""
    counts = sample.word_counts()
    order = np.argsort(-counts, kind="stable")
    is_common = np.empty(len(counts), bool)  # among those that make up half of the text
    is_common[order] = np.cumsum(counts[order]) < counts.sum() / 2
    is_word, has_capital = np.array([(w[0].isalpha(), w[0].isupper()) for w in sample.words]).T
    inside = np.bincount(sample.ids[sample.places > 0], minlength=len(counts)) / counts
    worths: Array = (is_word & ~is_common) * np.sqrt(np.minimum(counts / 20, 1))
    worths *= 1 + has_capital * inside
    return worths


def _from_each_cluster(
    sample: Corpus, clusters: Array, worths: Array, first_pass: FirstPass | None
) -> Iterator[int]:
    """Yield each cluster's best in turn, largest first. A word once taken is worth nothing."""
    if first_pass:
        in_term = first_pass.marked_tokens(sample)
        worths = (
            worths
            + _WORTH_OF_TERM
            * np.bincount(sample.ids[in_term], minlength=len(worths))
            / sample.word_counts()
        )
    factors = Pricing(sample, sample.common_words()).factors(sample)
    members = [
        np.flatnonzero(clusters == c) for c in np.argsort(-np.bincount(clusters), kind="stable")
    ]
    while members := [cluster for cluster in members if len(cluster)]:
        for number, in_cluster in enumerate(members):
            ids = sample.ids[ranges(sample.starts[in_cluster], sample.lengths[in_cluster])]
            gains = (
                np.add.reduceat(worths[ids], starts_of(sample.lengths[in_cluster])[:-1])
                * factors[in_cluster]
            )
            best = int(in_cluster[gains.argmax()])
            members[number] = in_cluster[in_cluster != best]
            worths[sample.section(best, best + 1).ids] = 0
            yield best
