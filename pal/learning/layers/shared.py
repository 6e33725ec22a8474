"""What the layers' learners borrow from the chain model, so that it is stored only once."""

from dataclasses import dataclass

from pal.learning.features.encoder import Encoded
from pal.learning.features.feature_sets import Resources
from pal.learning.features.pool_vectors import PoolVectors
from pal.learning.models.model import Model
from pal.text.corpus import Corpus


@dataclass(frozen=True, eq=False)
class Shared:
    """A learner must be given the same one when it predicts as when it was trained."""

    encoded: Encoded | None = None
    pool_vectors: PoolVectors | None = None

    @classmethod
    def of(cls, model: Model) -> "Shared":
        of_words = (windowed.feature for windowed in model.features.of_words)
        return cls(
            next((f for f in model.features.of_tokens if isinstance(f, Encoded)), None),
            next((f for f in of_words if isinstance(f, PoolVectors)), None),
        )

    @classmethod
    def fit(cls, resources: Resources, corpus: Corpus) -> "Shared":
        """Standardise the encoder's vectors on `corpus`, or leave them out if that is empty."""
        encoder = resources.encoder if len(corpus.ids) else None
        return cls(Encoded.fit(encoder, corpus) if encoder else None, resources.pool_vectors)
