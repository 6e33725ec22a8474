import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pal.text.corpus import Corpus

texts = st.lists(st.lists(st.sampled_from("abc"), min_size=1, max_size=4).map(tuple), max_size=12)


@given(texts, st.integers(1, 9))
def test_blocks_and_selections_hold_the_same_sentences(sentences, size):
    corpus = Corpus.of(sentences)
    assert [s for block in corpus.blocks(size) for s in block] == sentences
    assert list(corpus.take(range(len(sentences))[::-2])) == sentences[::-2]


@given(texts, texts)
def test_fingerprints_are_equal_just_where_sentences_are(first, second):
    for a, print_a in zip(first, Corpus.of(first).fingerprints, strict=True):
        for b, print_b in zip(second, Corpus.of(second).fingerprints, strict=True):
            assert (a == b) == (print_a == print_b)


@given(texts, texts, st.sets(st.integers(0, 11)))
def test_sentences_can_be_taken_out_and_put_on(first, second, positions):
    gone = np.array([position for position in positions if position < len(first)], int)
    corpus = Corpus.of(first).without(gone).plus(Corpus.of(second))
    assert list(corpus) == [s for n, s in enumerate(first) if n not in positions] + second
