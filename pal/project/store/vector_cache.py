"""Saves the pool vectors from being learnt again in each round."""

import os
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from pal.formats.arrays import UNREADABLE, read_arrays
from pal.learning.features.pool_vectors import PoolVectors
from pal.learning.features.pretraining import RECIPE, Sample, learn_vectors
from pal.learning.features.vocabulary import Sealed, numbered
from pal.project.folders import Project
from pal.project.store.cache import cache_dir
from pal.text.corpus import Corpus

_VECTOR_FILES_KEPT = 2  # so that a simulation on other text does not push out the project's own


def pool_vectors(project: Project, texts: Sequence[Corpus]) -> PoolVectors | None:
    """The file is named after all that goes into it, and has checksums."""
    seed = project.settings.random_seed
    sample = Sample(texts, seed)
    if not (folder := cache_dir(project)):
        return learn_vectors(sample.text(), seed)
    key = sha256(f"{RECIPE} {seed}".encode() + sample.keys.tobytes()).hexdigest()[:32]
    path = folder / f"vectors-{key}.npz"
    with suppress(*UNREADABLE, OSError):
        tables: dict[str, Any] = read_arrays(path)
        cached = PoolVectors(numbered(tables.pop("words").tobytes().decode().split("\n")), **tables)
        path.touch()
        return cached
    if vectors := learn_vectors(sample.text(), seed):
        with suppress(OSError):
            older = sorted(path.parent.glob("vectors-*"), key=os.path.getmtime, reverse=True)
            for stale in older[_VECTOR_FILES_KEPT - 1 :]:
                stale.unlink()
            _write(vectors, path)
    return vectors


def _write(vectors: PoolVectors, path: Path) -> None:
    assert not isinstance(vectors.rows, Sealed)
    tables: dict[str, Any] = {
        name: table for name, table in vars(vectors).items() if isinstance(table, np.ndarray)
    }
    np.savez(path, words=np.frombuffer("\n".join(vectors.rows).encode(), np.uint8), **tables)
