"""A pretrained encoder's token vectors as features. Each sentence is encoded once."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from pal import progress
from pal.errors import PalError, counted
from pal.learning.encoders import loading
from pal.learning.encoders.cache import Cache
from pal.learning.encoders.fingerprint import Fingerprint
from pal.learning.encoders.remedies import UnknownMarksError
from pal.learning.encoders.runtime import encode
from pal.learning.encoders.source import Source
from pal.learning.features.word_vectors import unit_rows
from pal.text.corpus import Array, Corpus
from pal.text.sentences import Tokens

_SCALE = 10.0  # far above the other features', since these vectors generalise far better
_USUAL_TEXT = (
    "She was admitted in March with a fever , and went home after two weeks .",
    "The company said that its profits in Europe had fallen by 12 % .",
    "These results suggest that the protein may bind to human cells .",
    "Nobody in the village knew where Peter had left the old boat .",
)
# On the way from that text's mean vector without marks (0) to its mean with them (1). In four
# corpora of three languages, ModernBERT's means lay below 0.2 without them, and above 0.55 with.
_UNMARKED_BELOW, _MARKED_ABOVE = 0.3, 0.45


@dataclass(frozen=True)
class Encoder:
    source: Source
    cache_dir: Path | None = None
    runtime: str | None = None  # fixes exactly how the vectors are computed; None: choose
    kept: dict[Tokens, Array] = field(default_factory=dict, init=False, compare=False, repr=False)

    @property
    def name(self) -> str:
        return self.source.name

    def resolved(self) -> "Encoder":
        """Return the encoder with its runtime and files fixed, downloading it if need be."""
        runtime = loading.provide(self.source.address, self.runtime)
        return replace(self, source=self.source.pinned(), runtime=runtime)

    def identity(self) -> tuple[str | None, str]:
        """Return what decides its vectors: the runtime, and a digest of the files."""
        encoder = self.resolved()
        return encoder.runtime, Fingerprint.of(encoder.source.locate()).key

    def vectors(self, corpus: Corpus) -> Array:
        """Return (tokens, width) vectors. With a runtime, as when saved, nothing is downloaded."""
        known = self._by_sentence(sentences := list(corpus))
        return np.concatenate([known[tokens] for tokens in sentences], dtype=np.float32)

    @contextmanager
    def keeping(self, corpus: Corpus) -> Iterator[None]:
        """Hold these sentences' vectors in memory, for several readers and no cache."""
        self.kept.update(vectors := self._by_sentence(list(corpus)))
        try:
            yield
        finally:
            for tokens in vectors:
                self.kept.pop(tokens, None)

    def _by_sentence(self, sentences: list[Tokens]) -> dict[Tokens, Array]:
        distinct = {tokens: self.kept.get(tokens) for tokens in sentences}
        known = {tokens: rows for tokens, rows in distinct.items() if rows is not None}
        runtime = self.runtime
        if not runtime or (runtime == loading.TORCH and not self.source.is_saved):
            runtime = loading.provide(self.source.address, runtime)
        key = Fingerprint.of(folder := self.source.locate()).key
        cache = Cache(self.cache_dir, f"{runtime} {key}")
        known |= cache.get(tokens for tokens in distinct if tokens not in known)
        if missing := [tokens for tokens in distinct if tokens not in known]:
            activity = f"Encoding {counted(len(missing), 'sentence')}"
            done, total = 0, sum(map(len, missing))
            with loading.blaming(self.name):
                for new in encode(loading.load(self.name, folder, runtime, key), missing):
                    cache.put(new)
                    known |= new
                    progress.report(activity, done := done + sum(map(len, new)), total)
        return known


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

    @cached_property
    def _as_trained(self) -> Encoder:
        """The mean of an older model's training vectors shows if its words had their marks."""
        if self.encoder.runtime != loading.TORCH:
            return self.encoder
        text = Corpus.of(tuple(sentence.split()) for sentence in _USUAL_TEXT)
        try:
            self.encoder.vectors(text)
        except UnknownMarksError:
            ways = [replace(self.encoder, runtime=runtime) for runtime in loading.OLDER_MARKS]
            unmarked, marked = (way.vectors(text).mean(axis=0) for way in ways)
            step, place = ((mean - unmarked) / self.deviation for mean in (marked, self.mean))
            if _UNMARKED_BELOW <= (share := place @ step / (step @ step)) <= _MARKED_ABOVE:
                raise
            return ways[int(share > _MARKED_ABOVE)]
        return self.encoder

    def describe(self, corpus: Corpus) -> Array:
        vectors = self._as_trained.vectors(corpus)
        if vectors.shape[1] != self.width:
            raise PalError(f"{self.encoder.name} is not the encoder that the model was trained on.")
        lengths = vectors.any(axis=1, keepdims=True) * np.float32(_SCALE)
        vectors -= self.mean
        vectors /= self.deviation
        described: Array = unit_rows(vectors) * lengths
        return described
