"""How much a count would differ in other documents like these, where mentions come in clusters.

The clusters' spread around their group's rate gives the count's dispersion. Divided by that, it is
treated as a Poisson count, or a share as a binomial one (Korn and Graubard, 1998). Student's t
allows for few or unequal clusters. A count's upper end allows for one more cluster that is full of
such mentions (Fay and Feuer, 1997).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.special import betaincinv, gammaincinv, ndtri, stdtrit

from pal.evaluation.counts.correction import Cells
from pal.text.corpus import Array

_NONE = 1e-9  # for a count of 0, which the distributions do not take


@dataclass(frozen=True, eq=False)
class Variation:
    """Each array has an item for each part: what one cluster has in one group."""

    clusters: Array
    groups: Array
    sizes: Array  # in words or, for a share, in documents
    counts: csr_array  # by part and column
    group_count: int
    clumps: Array | None  # by column: the mentions that come together. None for a share.

    @classmethod
    def of(
        cls,
        clusters: Array,
        groups: Array,
        sizes: Array,
        counts: csr_array,
        group_count: int,
        clumps: Array | None = None,
    ) -> "Variation":
        """Join the documents of each part. One of no group has -1."""
        kept = np.flatnonzero((groups >= 0) & (sizes > 0))
        keys, parts = np.unique(clusters[kept] * group_count + groups[kept], return_inverse=True)
        joining = csr_array((np.ones(len(kept)), (parts, kept)), (len(keys), len(groups)))
        sums = joining @ sizes, joining @ counts
        return cls(keys // group_count, keys % group_count, *sums, group_count, clumps)

    @property
    def is_share(self) -> bool:
        return self.clumps is None

    def _sums(self, factors: Array, table: csr_array | None = None) -> Array:
        """Return the sum in each group, of the factors or of a table's rows times them."""
        if table is None:
            return np.bincount(self.groups, factors, self.group_count)[:, None]
        places = self.groups, np.arange(len(factors))
        adding = csr_array((factors, places), (self.group_count, len(factors)))
        sums: Array = (adding @ table).toarray()
        return sums

    @cached_property
    def _size(self) -> Array:
        size: Array = np.maximum(self._sums(self.sizes), 1)
        return size

    @cached_property
    def _total(self) -> Array:
        return self._sums(np.ones(len(self.sizes)), self.counts)

    @cached_property
    def _dispersion(self) -> Array:
        """A cell with few mentions says little of it, and so leans on its whole column's."""
        sizes, total, rate = self.sizes, self._total, self._total / self._size
        # A large cluster draws the rate towards itself, which hides some of its deviation.
        undrawing = 1 / np.maximum(1 - sizes / self._size[self.groups, 0], 1e-9)
        undrawing *= np.bincount(self.groups)[self.groups] > 1
        variance = (
            self._sums(undrawing, self.counts.power(2))
            - 2 * rate * self._sums(undrawing * sizes, self.counts)
            + rate**2 * self._sums(undrawing * sizes**2)
        )
        usual = total * (1 - rate * self.is_share) * (self._sums(undrawing) > 0)
        pooled = np.maximum(variance.sum(axis=0) / np.maximum(usual.sum(axis=0), 1e-9), 1)
        dispersion: Array = np.maximum((variance + pooled**2) / (usual + pooled), 1)
        return dispersion

    def margins(self, estimate: Array, risk: float) -> tuple[Array, Array]:
        """Return how far below and above it an interval reaches. NaN with a single cluster."""
        freedom = np.maximum(self._size**2 / np.maximum(self._sums(self.sizes**2), 1) - 1, 1)
        freedom[self._sums(np.ones(len(self.sizes))) < 2] = np.nan
        scale = self._dispersion * (stdtrit(freedom, risk / 2) / ndtri(risk / 2)) ** 2
        if self.clumps is None:
            have, lack = estimate / scale + _NONE, (self._size - estimate) / scale + _NONE
            low = self._size * betaincinv(have, lack + 1, risk / 2)
            high = self._size * betaincinv(have + 1, lack, 1 - risk / 2)
        else:
            # What the model has missed is taken to cluster as what it has found does.
            scale = scale * np.maximum((estimate + 1) / (self._total + 1), 1)
            low = scale * gammaincinv(estimate / scale + _NONE, risk / 2)
            unseen = np.maximum(scale, self.clumps)
            mean, variance = estimate + unseen, estimate * scale + unseen**2
            high = variance / mean * gammaincinv(mean**2 / variance, 1 - risk / 2)
        return np.maximum(estimate - low, 0), np.maximum(high - estimate, 0)

    def correlations(self, one: Cells, other: Cells) -> Array:
        """Correlate pairs of cells by the clusters that they share, such as patients seen twice."""
        first, second = self._deviations(one), self._deviations(other)
        a, b = self._dispersion[one], self._dispersion[other]
        spread = np.sqrt(((first**2).sum(axis=0) + a * a) * ((second**2).sum(axis=0) + b * b))
        correlations: Array = (first * second).sum(axis=0) / spread
        return correlations

    def _deviations(self, cells: Cells) -> Array:
        """Return each cluster's deviation in each of the cells."""
        groups, columns = cells
        expected = np.outer(self.sizes, self._total[cells] / self._size[groups, 0])
        by_part = (self.counts[:, columns].toarray() - expected) * (self.groups[:, None] == groups)
        deviations = np.zeros((self.clusters.max(initial=0) + 1, len(groups)))
        np.add.at(deviations, self.clusters, by_part)
        return deviations
