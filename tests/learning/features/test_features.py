from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from pal.learning.features.design import Design
from pal.learning.features.feature_sets import Resources, crf_features, paper_features
from pal.learning.features.spelling import counted_vocabulary
from pal.learning.features.word_vectors import Clusters, WordVectors
from pal.learning.options import Options
from pal.text.corpus import Corpus

CORPUS = Corpus.of([["I", "ran", ",", "I", "ran", "!"], ["i", "o_O"], ["I"]])
VECTORS = WordVectors(
    {"i": 0, "ran": 1, "o_O": 2, "walked": 3}, np.array([[1, 0], [0, 2], [0.1, 1], [-0.2, 3.0]])
)


def words(resources=None, **options):
    current, context = paper_features(CORPUS, Options(**options), resources or Resources()).of_words
    return list(current.feature.values["word"]), list(context.feature.values["word"])


def test_tokens_are_taken_whole_with_their_case():
    assert words() == (["!", ",", "I", "i", "o_O", "ran"], ["", "I", "ran"])


def test_cut_offs_count_tokens():
    assert words(min_df_current=2, max_df_current=0.3, min_df_context=3) == (["ran"], ["", "I"])
    assert words(min_df_current=50, min_df_context=50) == ([], [""])
    assert words(use_current_word_as_feature=False)[0] == []


def test_a_word_list_takes_the_place_of_the_cut_offs():
    assert words(Resources(["x"], ["!"]), min_df_context=9) == (["x"], ["", "!"])


def test_the_window_stops_at_the_ends_of_a_sentence():
    features = paper_features(
        CORPUS, Options(number_of_previous_words=2, number_of_following_words=1), Resources()
    )
    around = [
        [[*CORPUS.words, ""][n] for n in ids[-3:]] for ids in CORPUS.neighbours(features.offsets)
    ]
    assert around == [["", "", ""], ["", "i", ""], ["i", "o_O", "I"], ["o_O", "", ""]]


@pytest.mark.parametrize("make", [paper_features, crf_features])
@pytest.mark.parametrize("window", [0, 2])
def test_the_factors_and_the_sparse_matrix_are_the_same_map(make, window):
    options = Options(number_of_previous_words=window, number_of_following_words=window)
    options = replace(options, whether_to_use_word2vec=True, whether_to_use_clustering=True)
    features = make(CORPUS, options, Resources(word_vectors=VECTORS))
    design, rng = Design(features, CORPUS), np.random.default_rng(0)
    matrix = design.matrix()
    weights, residual = rng.normal(size=(design.width, 3)), rng.normal(size=(9, 3))
    assert sparse.issparse(matrix)
    assert design.scores(weights) == pytest.approx(matrix @ weights)
    assert design.gradient(residual) == pytest.approx(matrix.T @ residual)
    by_word = features.token_scores(CORPUS, features.word_scores(CORPUS.words, weights), weights)
    assert by_word == pytest.approx(matrix @ weights, abs=1e-4)


def test_the_matrix_has_a_one_for_the_bias_the_word_and_each_neighbour():
    options = Options(number_of_previous_words=1, number_of_following_words=1)
    features = paper_features(CORPUS, options, Resources(["I", "ran"], ["I"]))
    columns = ["bias", "I", "ran", "edge before", "edge after", "I before", "I after"]
    rows = Design(features, CORPUS).matrix().toarray()
    assert [[columns[n] for n in np.flatnonzero(row)] for row in rows[[0, 1, 2, 8]]] == [
        ["bias", "I", "edge before"],
        ["bias", "ran", "I before"],
        ["bias", "I after"],
        ["bias", "I", "edge before", "edge after"],
    ]


def test_an_unknown_word_has_a_vector_of_zeros():
    assert VECTORS.describe(["I", "never"]).tolist() == [[1, 0], [0, 0]]


def test_a_new_word_joins_the_nearest_cluster():
    clusters = Clusters.fit(VECTORS, CORPUS.words)
    rows = clusters.describe(["i", "ran", "o_O", "walked", "never"]).toarray().tolist()
    assert rows == [[1, 0], [0, 1], [0, 1], [0, 1], [0, 0]]


@pytest.mark.parametrize("least", [0, 1, 2, 0.2, 50])
@pytest.mark.parametrize("most", [1, 2, 0.3, 1.0])
def test_words_are_cut_off_just_as_count_vectorizer_does(least, most):
    counter = CountVectorizer(analyzer=lambda token: [token], min_df=least or 1, max_df=most)
    try:
        expected = sorted(counter.fit(token for tokens in CORPUS for token in tokens).vocabulary_)
    except ValueError:  # its way of saying that the cut-offs leave no word
        expected = []
    assert counted_vocabulary(CORPUS, least, most) == expected
