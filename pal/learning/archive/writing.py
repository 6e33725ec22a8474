"""From a model to its description and arrays.

Words become hashes, and whatever has a row for each word is put in the order of the hashes. The
order in which the words were met, or that of the alphabet, would help to guess them.
"""

from hashlib import blake2b

import numpy as np

from pal.learning.archive import schema
from pal.learning.features.design import TokenFeature, WordFeature
from pal.learning.features.encoder import Encoded
from pal.learning.features.lexicons import Lexicons
from pal.learning.features.patterns import Patterns
from pal.learning.features.pool_vectors import PoolVectors
from pal.learning.features.spelling import OneHot
from pal.learning.features.vocabulary import Vocabulary, seal
from pal.learning.features.word_vectors import Clusters, WordVectors
from pal.learning.models.model import Model
from pal.text.corpus import Array


def describe(model: Model, language: str) -> tuple[schema.Model, dict[str, Array]]:
    # The same model gives the same file, and two models share no hash.
    writer = _Writer(blake2b(model.weights.tobytes(), digest_size=blake2b.SALT_SIZE).digest())
    word_features, parts = [], model.features.split(model.weights)
    for number, windowed in enumerate(model.features.of_words):
        feature, columns = writer.word_feature(windowed.feature)
        word_features.append(schema.Windowed(feature, windowed.offsets))
        parts[number] = parts[number][columns].reshape(-1, len(model.states))
    description = schema.Model(
        format=schema.FORMAT,
        language=language,
        types=model.states.types,
        roles="BIES" if "E" in model.states.roles else "BI",
        per_token=model.per_token,
        chunks=model.chunks,
        word_features=word_features,
        token_features=list(map(writer.token_feature, model.features.of_tokens)),
        weights=writer.array(np.concatenate(parts)),
        transitions=writer.array(model.transitions),
    )
    if own := model.calibration:
        description.calibration = schema.Calibration(own.slope, own.offset, dict(own.by_type))
    return description, writer.arrays


class _Writer:
    def __init__(self, salt: bytes) -> None:
        self.salt = salt
        self.arrays: dict[str, Array] = {}
        self._vectors: dict[WordVectors, schema.Vectors] = {}  # which two features may share

    def array(self, array: Array) -> schema.ArrayName:
        self.arrays[name := f"array{len(self.arrays)}"] = array
        return name

    def words(self, vocabulary: Vocabulary) -> tuple[schema.Words, Array]:
        """The hashes, and the number that each had."""
        salt, hashes, numbers = seal(vocabulary, self.salt)
        return schema.Words(salt, self.array(hashes)), numbers

    def vectors(self, own: WordVectors) -> schema.Vectors:
        if own not in self._vectors:
            words, rows = self.words(own.rows)
            self._vectors[own] = schema.Vectors(words, self.array(own.vectors[rows]))
        return self._vectors[own]

    def word_feature(self, own: WordFeature) -> tuple[schema.WordFeature, Array]:
        """Its description, and which of its columns each saved one is."""
        unchanged = np.arange(own.width)
        match own:
            case OneHot():
                values, columns = {}, np.zeros(0, int)
                for key, vocabulary in own.values.items():
                    values[key], numbers = self.words(vocabulary)
                    columns = np.append(columns, len(columns) + numbers)
                return schema.Spelling(values, own.scale), columns
            case WordVectors():
                return self.vectors(own), unchanged
            case Clusters():
                members, clusters = self.words(own.members)
                # Clusters are numbered as the text met them. Any other order hides that.
                order = np.argsort(own.centroids[:, 0], kind="stable")
                arrays = map(self.array, (np.argsort(order)[clusters], own.centroids[order]))
                return schema.Clusters(self.vectors(own.vectors), members, *arrays), order
            case PoolVectors():
                words, rows = self.words(own.rows)
                tables = [t[np.append(rows, -1)] for t in (own.meaning, own.syntax, own.usage)]
                meaning, syntax, usage, subwords, centre = map(
                    self.array, (*tables, own.subwords, own.centre)
                )
                return schema.PoolVectors(
                    words, meaning, syntax, usage, subwords, centre, own.meaning_scale
                ), unchanged
        raise NotImplementedError(type(own))

    def token_feature(self, feature: TokenFeature) -> schema.TokenFeature:
        match feature:
            case Lexicons():
                keys, rows = self.words(feature.keys)
                return schema.Lexicons(
                    feature.types, keys, self.array(rows), feature.kinds, feature.normalises
                )
            case Patterns():
                return schema.Patterns(feature.expressions)
            case Encoded():
                mean, deviation = map(self.array, (feature.mean, feature.deviation))
                source = feature.encoder.source.for_saving()
                saved = schema.Encoder(source.name, str(feature.encoder.runtime), mean, deviation)
                if pin := source.pin:
                    saved.pin = schema.Pin(pin.fingerprint.digests, pin.revision, pin.is_folder)
                return saved
        raise NotImplementedError(type(feature))
