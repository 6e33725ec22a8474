"""From a model to its description.

Words become hashes, and whatever has a row for each word is put in the order of the hashes. The
order in which the words were met, or that of the alphabet, would help to guess them.
"""

from hashlib import blake2b

import numpy as np
from msgspec import structs

from pal.learning.archive import schema
from pal.learning.features.design import Features, TokenFeature, WordFeature
from pal.learning.features.encoder import Encoded
from pal.learning.features.lexicons import Lexicons
from pal.learning.features.patterns import Patterns
from pal.learning.features.pool_vectors import PoolVectors
from pal.learning.features.spelling import OneHot
from pal.learning.features.vocabulary import Vocabulary, seal
from pal.learning.features.word_vectors import Clusters, WordVectors
from pal.learning.layers.nested import NestedModel
from pal.learning.models.model import Model
from pal.text.corpus import Array


def describe(model: Model, language: str) -> schema.Model:
    model.require_weights()
    writer = _writer_for(model)
    word_features, weights = writer.word_features(model.features, model.weights)
    description = schema.Model(
        format=schema.FORMAT,
        language=language,
        types=model.states.types,
        roles="BIES" if "E" in model.states.roles else "BI",
        per_token=model.per_token,
        chunks=model.chunks,
        word_features=word_features,
        token_features=list(map(writer.token_feature, model.features.of_tokens)),
        weights=weights,
        transitions=model.transitions,
    )
    if fitted := model.calibration:
        description.calibration = schema.Calibration(fitted.slope, fitted.offset, fitted.by_type)
    return description


def describe_nested(nested: NestedModel, outer: Model) -> NestedModel:
    """Return the nested model with its weights in the order of `outer`'s features once saved."""
    if not nested.types:
        return nested
    _, weights = _writer_for(outer).word_features(outer.features, nested.token_weights)
    return structs.replace(nested, token_weights=weights)


def _writer_for(model: Model) -> "_Writer":
    """Return a writer by which one model always gives the same file, and two share no hash."""
    return _Writer(blake2b(model.weights.tobytes(), digest_size=blake2b.SALT_SIZE).digest())


class _Writer:
    def __init__(self, salt: bytes) -> None:
        self.salt = salt
        self._vectors: dict[WordVectors, schema.Vectors] = {}  # which two features may share

    def words(self, vocabulary: Vocabulary) -> tuple[schema.Words, Array]:
        """Return the words' hashes, and the number that each word had."""
        salt, hashes, numbers = seal(vocabulary, self.salt)
        return schema.Words(salt, hashes), numbers

    def vectors(self, feature: WordVectors) -> schema.Vectors:
        if feature not in self._vectors:
            words, rows = self.words(feature.rows)
            self._vectors[feature] = schema.Vectors(words, feature.vectors[rows])
        return self._vectors[feature]

    def word_features(
        self, features: Features, weights: Array
    ) -> tuple[list[schema.Windowed], Array]:
        """Return the word features' descriptions, and all the weights in their saved order."""
        described, parts = [], features.split(weights)
        for number, windowed in enumerate(features.of_words):
            feature, columns = self.word_feature(windowed.feature)
            described.append(schema.Windowed(feature, windowed.offsets))
            parts[number] = parts[number][columns].reshape(-1, weights.shape[1])
        return described, np.concatenate(parts)

    def word_feature(self, feature: WordFeature) -> tuple[schema.WordFeature, Array]:
        """Return the feature's description, and which of its columns each saved one is."""
        unchanged = np.arange(feature.width)
        match feature:
            case OneHot():
                values, columns = {}, np.zeros(0, int)
                for key, vocabulary in feature.values.items():
                    values[key], numbers = self.words(vocabulary)
                    columns = np.append(columns, len(columns) + numbers)
                return schema.Spelling(values, feature.scale), columns
            case WordVectors():
                return self.vectors(feature), unchanged
            case Clusters():
                members, clusters = self.words(feature.members)
                # Clusters are numbered as the text met them. Any other order hides that.
                order = np.argsort(feature.centroids[:, 0], kind="stable")
                arrays = np.argsort(order)[clusters], feature.centroids[order]
                return schema.Clusters(self.vectors(feature.vectors), members, *arrays), order
            case PoolVectors():
                words, rows = self.words(feature.rows)
                rows = np.append(rows, -1)
                by_word = feature.meaning[rows], feature.syntax[rows], feature.usage[rows]
                shared = feature.subwords, feature.centre, feature.meaning_scale
                return schema.PoolVectors(words, *by_word, *shared), unchanged
        raise NotImplementedError(type(feature))

    def token_feature(self, feature: TokenFeature) -> schema.TokenFeature:
        match feature:
            case Lexicons():
                keys, rows = self.words(feature.keys)
                return schema.Lexicons(feature.types, keys, rows, feature.kinds, feature.normalises)
            case Patterns():
                return schema.Patterns(feature.expressions)
            case Encoded():
                source, runtime = feature.encoder.source.for_saving(), str(feature.encoder.runtime)
                saved = schema.Encoder(source.name, runtime, feature.mean, feature.deviation)
                if pin := source.pin:
                    saved.pin = schema.Pin(pin.fingerprint.digests, pin.revision, pin.is_folder)
                return saved
        raise NotImplementedError(type(feature))
