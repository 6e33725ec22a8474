"""A pretrained encoder's token vectors as features. Each sentence is encoded once."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pal import progress
from pal.errors import PalError, counted
from pal.learning.encoders import hub, loading
from pal.learning.encoders.cache import Cache
from pal.learning.encoders.folder import stamp
from pal.learning.encoders.runtime import encode
from pal.learning.features.word_vectors import unit_rows
from pal.text.corpus import Array, Corpus

_SCALE = 10.0  # far above the other features', since these vectors generalise far better


@dataclass(frozen=True)
class Encoder:
    name: str  # on the Hugging Face hub, or a folder
    cache_dir: Path | None = None
    runtime: str | None = None  # fixes exactly how the vectors are computed; None: choose

    def resolved(self) -> "Encoder":
        """The same encoder, with its runtime chosen. It is downloaded if it is not here."""
        return replace(self, runtime=loading.provide(self.name, self.runtime))

    def vectors(self, corpus: Corpus) -> Array:
        """(tokens, width). With a runtime, as in a saved model, nothing is downloaded."""
        runtime = self.runtime or loading.provide(self.name)
        if not (folder := hub.find(self.name)):
            raise hub.absent(self.name)
        sentences = list(corpus)
        cache = Cache(self.cache_dir, f"{runtime} {stamp(folder)}")
        known = cache.get(distinct := dict.fromkeys(sentences))
        if missing := [tokens for tokens in distinct if tokens not in known]:
            activity = f"Encoding {counted(len(missing), 'sentence')}"
            done, total = 0, sum(map(len, missing))
            with loading.blaming(self.name):
                for new in encode(loading.load(self.name, folder, runtime), missing):
                    cache.put(new)
                    known |= new
                    progress.report(activity, done := done + sum(map(len, new)), total)
        return np.concatenate([known[tokens] for tokens in sentences], dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Encoded:
    """The vectors, standardised as in the labelled data and scaled to one length."""

    encoder: Encoder
    mean: Array
    deviation: Array

    @classmethod
    def fit(cls, encoder: Encoder, corpus: Corpus) -> "Encoded":
        encoder = encoder.resolved()
        vectors = encoder.vectors(corpus)
        return cls(encoder, vectors.mean(axis=0), vectors.std(axis=0) + np.float32(1e-4))

    @property
    def width(self) -> int:
        return len(self.mean)

    def describe(self, corpus: Corpus) -> Array:
        vectors = self.encoder.vectors(corpus)
        if vectors.shape[1] != self.width:
            raise PalError(f"{self.encoder.name} is not the encoder that the model was trained on.")
        lengths = vectors.any(axis=1, keepdims=True) * np.float32(_SCALE)
        vectors -= self.mean
        vectors /= self.deviation
        described: Array = unit_rows(vectors) * lengths
        return described
