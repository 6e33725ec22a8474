"""Features from word vectors that the user supplies: the vectors, and clusters of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from pal.learning.features.design import Matrix
from pal.learning.features.vocabulary import Vocabulary
from pal.text.corpus import Array

_CLUSTER_RADIUS = 0.8


def unit_rows(rows: Array) -> Array:
    """Scale each row to length 1. A row of zeros stays as it is."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    scaled: Array = rows / np.maximum(lengths, 1e-12)
    return scaled


@dataclass(frozen=True, eq=False)
class WordVectors:
    """A word's vector, or that of its lower-case form, or else zeros."""

    rows: Vocabulary = field(repr=False)
    vectors: Array

    @property
    def width(self) -> int:
        return int(self.vectors.shape[1])

    def describe(self, words: Sequence[str]) -> Array:
        rows = np.array([self.rows.get(w, self.rows.get(w.lower(), -1)) for w in words], np.intp)
        return np.where(rows[:, None] < 0, 0, self.vectors[rows]).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Clusters:
    """One-hot DBSCAN cluster of a word's vector. A new word joins the nearest centroid."""

    vectors: WordVectors
    members: Vocabulary = field(repr=False)
    centroids: Array

    @classmethod
    def fit(cls, vectors: WordVectors, words: Sequence[str]) -> "Clusters":
        from sklearn.cluster import DBSCAN

        points = unit_rows(vectors.describe(words))
        known = np.flatnonzero(points.any(axis=1)).tolist()
        if not known:
            return cls(vectors, {}, points[known])
        labels = DBSCAN(eps=_CLUSTER_RADIUS, min_samples=1).fit_predict(points[known])
        sums = np.zeros((labels.max() + 1, vectors.width), np.float32)
        np.add.at(sums, labels, points[known])
        members = {words[n]: int(label) for n, label in zip(known, labels, strict=True)}
        return cls(vectors, members, sums / np.bincount(labels)[:, None].astype(np.float32))

    @property
    def width(self) -> int:
        return len(self.centroids)

    def describe(self, words: Sequence[str]) -> Matrix:
        from sklearn.metrics import pairwise_distances_argmin

        points = unit_rows(self.vectors.describe(words))
        known = np.flatnonzero(points.any(axis=1) & (self.width > 0)).tolist()
        nearest = pairwise_distances_argmin(points[known], self.centroids) if known else []
        labels = [self.members.get(words[n], near) for n, near in zip(known, nearest, strict=True)]
        ones = np.ones(len(known), np.float32)
        return sparse.csr_matrix((ones, (known, labels)), (len(words), self.width))
