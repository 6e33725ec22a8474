"""Saves the pool vectors from being learnt again in each round."""

import os
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from importlib.metadata import version

from pal import __version__
from pal.errors import PalError
from pal.learning import archive
from pal.learning.features.pool_vectors import PoolVectors
from pal.learning.features.pretraining import Sample, learn_vectors
from pal.project.folders import Project
from pal.project.store.cache import cache_dir
from pal.text.corpus import Corpus

_VECTOR_FILES_KEPT = 2  # so that a simulation on other text does not push out the project's own


def pool_vectors(project: Project, texts: Sequence[Corpus]) -> PoolVectors | None:
    """The file is named after all that goes into it, and the archive has checksums."""
    seed = project.settings.random_seed
    sample = Sample(texts, seed)
    if not (folder := cache_dir(project)):
        return learn_vectors(sample.text(), seed)
    recipe = f"{__version__} {version('gensim')} {seed}".encode()
    key = sha256(recipe + sample.keys.tobytes()).hexdigest()[:32]
    path = folder / f"vectors-{key}.npz"
    with suppress(PalError, OSError):
        cached = archive.from_file(path, PoolVectors)[0]
        path.touch()
        return cached
    if vectors := learn_vectors(sample.text(), seed):
        with suppress(OSError):
            older = sorted(path.parent.glob("vectors-*"), key=os.path.getmtime, reverse=True)
            for stale in older[_VECTOR_FILES_KEPT - 1 :]:
                stale.unlink()
            path.write_bytes(archive.to_bytes(vectors))
    return vectors
