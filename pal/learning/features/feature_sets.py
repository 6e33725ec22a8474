"""Which features each kind of model gets."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

from pal.formats.record_cache import key_of
from pal.learning.features.design import Features, TokenFeature, Windowed
from pal.learning.features.encoder import Encoded, Encoder
from pal.learning.features.lexicons import Lexicons
from pal.learning.features.patterns import Patterns
from pal.learning.features.pool_vectors import PoolVectors
from pal.learning.features.spelling import OneHot, counted_vocabulary, values_of, with_edge
from pal.learning.features.suggestions import Suggestions
from pal.learning.features.word_vectors import Clusters, WordVectors
from pal.learning.options import Options
from pal.text.corpus import Corpus

_SPELLING = ["shape", "kinds", *(f"{end}{n}" for end in ("prefix", "suffix") for n in range(1, 5))]
# The larger a feature's value, the less its weights are held back.
_WORD_SCALE = 1.8
_CONTEXT_SCALE = 0.7


@dataclass(frozen=True, eq=False)
class Resources:
    """What a model can use besides the labelled sentences."""

    current_words: Sequence[str] | None = None  # in place of the frequency cut-offs
    context_words: Sequence[str] | None = None
    word_vectors: WordVectors | None = None
    pool_vectors: PoolVectors | None = None
    lexicons: Lexicons | None = None
    patterns: Patterns | None = None
    encoder: Encoder | None = None
    suggestions: Sequence[Suggestions] = ()

    @cached_property
    def key(self) -> str:
        """A digest of all but the suggestions, which no weight depends on."""
        parts = {part.name: getattr(self, part.name) for part in fields(self)}
        parts["patterns"] = self.patterns and list(self.patterns.expressions.items())
        parts["encoder"] = self.encoder and self.encoder.identity()
        return key_of(parts | {"suggestions": None})


def paper_features(corpus: Corpus, options: Options, resources: Resources) -> Features:
    """Build the paper's features: a constant, the window's words, and the user's vectors."""
    current, context = _vocabularies(corpus, options, resources)
    return Features(
        (
            Windowed(OneHot.of({"bias": [""], "word": current}), (0,)),
            *_around(OneHot.of({"word": with_edge(context)}), options.window),
            *_vector_features(corpus, options, resources),
        ),
        _token_features(corpus, resources),
    )


def crf_features(corpus: Corpus, options: Options, resources: Resources) -> Features:
    """Build the paper's features with the context's case folded, plus spelling and pool vectors."""
    current, context = _vocabularies(corpus, options, resources)
    of_word = {"bias": [""], "word": current}
    if options.use_current_word_as_feature:
        of_word |= values_of(_SPELLING, corpus.words)
    next_to = [offset for offset in options.window if abs(offset) == 1]
    near = tuple(sorted(next_to + [0] * options.use_current_word_as_feature))
    pool_vectors = resources.pool_vectors
    return Features(
        (
            Windowed(OneHot.of(of_word), (0,)),
            Windowed(OneHot.fit(["lower"], current, _WORD_SCALE), (0,)),
            *_around(OneHot.fit(["lower"], with_edge(context), _CONTEXT_SCALE), options.window),
            *_around(OneHot.fit(["shape"], corpus.words), next_to),
            *([Windowed(pool_vectors, near)] if pool_vectors and near else []),
            *_vector_features(corpus, options, resources),
        ),
        _token_features(corpus, resources),
    )


def _around(feature: OneHot, window: Sequence[int]) -> list[Windowed]:
    offsets = tuple(offset for offset in window if offset)
    return [Windowed(feature, offsets)] if offsets else []


def _vocabularies(
    corpus: Corpus, options: Options, resources: Resources
) -> tuple[list[str], list[str]]:
    current = resources.current_words
    context = resources.context_words
    if not options.use_current_word_as_feature:
        current = []
    if current is None:
        current = counted_vocabulary(corpus, options.min_df_current, options.max_df_current)
    if context is None:
        context = counted_vocabulary(corpus, options.min_df_context, options.max_df_context)
    return list(current), list(context)


def _vector_features(corpus: Corpus, options: Options, resources: Resources) -> list[Windowed]:
    vectors = resources.word_vectors
    features = []
    if vectors and options.whether_to_use_word2vec:
        features.append(Windowed(vectors, options.window))
    if vectors and options.whether_to_use_clustering:
        clusters = Clusters.fit(vectors, corpus.words)
        features += [Windowed(clusters, options.window)] if clusters.width else []
    return features


def _token_features(corpus: Corpus, resources: Resources) -> tuple[TokenFeature, ...]:
    encoded = Encoded.fit(resources.encoder, corpus) if resources.encoder else None
    return tuple(
        feature for feature in (resources.lexicons, resources.patterns, encoded) if feature
    )
