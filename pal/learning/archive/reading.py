"""From a saved description and its arrays to a model."""

from dataclasses import replace
from pathlib import Path

import msgspec

from pal.learning.archive import schema
from pal.learning.encoders.fingerprint import Fingerprint
from pal.learning.encoders.source import Pin, Source
from pal.learning.features.design import Features, TokenFeature, Windowed, WordFeature
from pal.learning.features.encoder import Encoded, Encoder
from pal.learning.features.lexicons import Lexicons
from pal.learning.features.patterns import Patterns
from pal.learning.features.pool_vectors import PoolVectors
from pal.learning.features.spelling import OneHot
from pal.learning.features.vocabulary import Sealed
from pal.learning.features.word_vectors import Clusters, WordVectors
from pal.learning.models.calibration import Calibration
from pal.learning.models.model import Model
from pal.learning.states import States
from pal.text.corpus import Array


def build(
    description: bytes, arrays: dict[str, Array], near: tuple[Path, ...]
) -> tuple[Model, str]:
    saved = msgspec.json.decode(description, type=schema.Model)

    def sealed(words: schema.Words, numbers: schema.ArrayName | None = None) -> Sealed:
        hashes = arrays[words.hashes].tolist()
        own = arrays[numbers].tolist() if numbers else range(len(hashes))
        return Sealed(words.salt, dict(zip(hashes, own, strict=True)))

    def vectors(own: schema.Vectors) -> WordVectors:
        return WordVectors(sealed(own.words), arrays[own.vectors])

    def of_words(own: schema.WordFeature) -> WordFeature:
        match own:
            case schema.Spelling():
                return OneHot({key: sealed(words) for key, words in own.values.items()}, own.scale)
            case schema.Vectors():
                return vectors(own)
            case schema.Clusters():
                members = sealed(own.members, own.clusters)
                return Clusters(vectors(own.of), members, arrays[own.centroids])
            case schema.PoolVectors():
                names = own.meaning, own.subwords, own.centre, own.syntax, own.usage
                meaning, subwords, centre, syntax, usage = (arrays[name] for name in names)
                words = sealed(own.words)
                return PoolVectors(
                    words, meaning, subwords, centre, syntax, usage, own.meaning_scale
                )

    def of_tokens(feature: schema.TokenFeature) -> TokenFeature:
        match feature:
            case schema.Lexicons():
                return Lexicons(
                    feature.types,
                    sealed(feature.keys, feature.rows),
                    feature.kinds,
                    feature.normalises,
                )
            case schema.Patterns():
                return Patterns(feature.expressions)
            case schema.Encoder():
                encoder = Encoder(
                    Source(feature.name, _pin(feature.pin)).opened(near), runtime=feature.runtime
                )
                return Encoded(encoder, arrays[feature.mean], arrays[feature.deviation])

    features = Features(
        tuple(Windowed(of_words(own.feature), own.offsets) for own in saved.word_features),
        tuple(map(of_tokens, saved.token_features)),
    )
    states = States(saved.types, saved.roles)
    weights, transitions = arrays[saved.weights], arrays[saved.transitions]
    model = Model(features, states, weights, transitions, saved.chunks, [], saved.per_token)
    if own := saved.calibration:
        model = replace(model, calibration=Calibration(own.slope, own.offset, own.by_type))
    return model, saved.language


def _pin(saved: schema.Pin | None) -> Pin | None:
    return Pin(Fingerprint(saved.digests), saved.revision, saved.is_folder) if saved else None
