"""Saves the pool vectors from being learnt again in each round."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct

from pal.formats.record_cache import key_of
from pal.learning.features.pool_vectors import PoolVectors
from pal.learning.features.pretraining import Sample, learn_vectors
from pal.learning.features.vocabulary import Sealed, numbered
from pal.project.folders import Project
from pal.project.store.cache import record_cache
from pal.text.corpus import Array, Corpus


class _Kept(Struct):
    words: list[str]
    tables: dict[str, Array]


def pool_vectors(project: Project, texts: Sequence[Corpus]) -> PoolVectors | None:
    seed, cache = project.settings.random_seed, record_cache(project, "resources")
    sample = Sample(texts, seed)
    if kept := cache.get(key := key_of("pool vectors", seed, sample.keys), _Kept):
        tables: dict[str, Any] = kept.tables
        return PoolVectors(numbered(kept.words), **tables)
    if vectors := learn_vectors(sample.text(), seed):
        assert not isinstance(vectors.rows, Sealed)
        tables = {name: t for name, t in vars(vectors).items() if isinstance(t, np.ndarray)}
        cache.put(key, _Kept(list(vectors.rows), tables))
    return vectors
