"""The description in a saved model. Its tags and field names are the format: do not change them.

The weights have a row for each column of each feature, in the order of the features. A word feature
has a row for each of its offsets, for its first column, then for its second, and so on. The weights
have a column for each state: outside, and then each role of each type.
"""

from typing import Literal

from msgspec import Struct

FORMAT = 3

ArrayName = str  # of another member of the file


class Words(Struct):
    """A set of words, as the first 8 bytes of their salted BLAKE2b hashes, in rising order."""

    salt: bytes
    hashes: ArrayName


class _Feature(Struct, tag_field="kind"):
    pass


class Spelling(_Feature, tag="spelling"):
    """A column for each value of each key, such as `lower` or `suffix3`."""

    values: dict[str, Words]
    scale: float


class Vectors(_Feature, tag="vectors"):
    words: Words
    vectors: ArrayName  # a row for each word


class Clusters(_Feature, tag="clusters"):
    of: Vectors
    members: Words
    clusters: ArrayName  # of each member
    centroids: ArrayName


class PoolVectors(_Feature, tag="pool_vectors"):
    words: Words
    meaning: ArrayName  # these three have a row for each word, and one for all others
    syntax: ArrayName
    usage: ArrayName
    subwords: ArrayName
    centre: ArrayName
    meaning_scale: float


class Lexicons(_Feature, tag="lexicons"):
    types: tuple[str, ...]
    keys: Words  # the terms, and the starts of terms
    rows: ArrayName  # each key's place in `kinds`
    kinds: list[tuple[int, ...]]  # sets of types, by their numbers
    normalises: bool


class Patterns(_Feature, tag="patterns"):
    expressions: dict[str, list[str]]  # by type


class Pin(Struct):
    """The files of the encoder that the model was trained on."""

    digests: dict[str, str]  # XXH3 at 128 bits, by the file's name
    revision: str | None  # the commit on Hugging Face
    is_folder: bool


class Encoder(_Feature, tag="encoder"):
    name: str  # on Hugging Face, or a relative path; in format 2, an absolute one
    runtime: str
    mean: ArrayName
    deviation: ArrayName
    pin: Pin | None = None  # format 2 has none


WordFeature = Spelling | Vectors | Clusters | PoolVectors
TokenFeature = Lexicons | Patterns | Encoder


class Windowed(Struct):
    feature: WordFeature
    offsets: tuple[int, ...]


class Calibration(Struct):
    """logit(confidence) = slope * logit(probability) + offset + by_type.get(type, 0)"""

    slope: float
    offset: float
    by_type: dict[str, float]


class Model(Struct):
    format: int
    language: str
    types: tuple[str, ...]
    roles: Literal["BI", "BIES"]
    per_token: bool  # the weights give each token's log odds
    chunks: dict[str, int]  # how many of each type it was trained on
    word_features: list[Windowed]
    token_features: list[TokenFeature]
    weights: ArrayName
    transitions: ArrayName  # (from, to)
    calibration: Calibration | None = None
