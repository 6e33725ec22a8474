import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pal.project.pool import among
from pal.text.corpus import Corpus, first_of_each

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


@given(st.lists(st.lists(st.sampled_from("abc"), min_size=1).map(tuple)), st.booleans(), st.data())
def test_without_some_sentences_the_others_are_left(sentences, in_place, data):
    gone = [n for n in range(len(sentences)) if data.draw(st.booleans())]
    rest = Corpus.of(sentences).without(np.array(gone, int), in_place)
    assert list(rest) == [tokens for n, tokens in enumerate(sentences) if n not in gone]
    assert len(rest.ids) == rest.starts[-1]


@given(*[st.lists(st.sampled_from([0, 1, 2**16, 2**63 + 1, 2**64 - 1]))] * 2)
def test_the_quick_searches_agree_with_numpy(numbers, others):
    values, wanted = np.array(numbers, np.uint64), np.array(others, np.uint64)
    assert first_of_each(values).tolist() == np.unique(values, return_index=True)[1].tolist()
    assert among(values, wanted).tolist() == [number in others for number in numbers]
