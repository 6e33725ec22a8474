import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pal.learning.features import pretraining
from pal.learning.features.pretraining import Sample, learn_vectors
from pal.learning.features.subwords import LONGEST, SHORTEST, subword_counts
from pal.project.access import snapshot
from pal.project.folders import locate
from pal.project.store import vector_cache
from pal.text.corpus import Corpus
from pal.workflow.training.resources import train_model
from tests.helpers import clinic, latest, make_project, tokens

TEXT = [sentence.tokens for sentence in clinic(600)]


@pytest.fixture
def shared_models():
    """Each test here fills a cache of its own."""


@given(st.lists(tokens, max_size=5))
def test_subwords_fall_where_gensim_puts_them(words):
    fasttext = pytest.importorskip("gensim.models.fasttext")
    for word, row in zip(words, subword_counts(words, 997).toarray(), strict=True):
        expected = fasttext.ft_ngram_hashes(word, SHORTEST, LONGEST, 997)
        assert row.tolist() == np.bincount(expected, minlength=997).tolist()


def test_the_sample_is_bounded_and_does_not_depend_on_where_sentences_stand(monkeypatch):
    monkeypatch.setattr(pretraining, "MOST_TOKENS", 500)
    sample = Sample([Corpus.of(TEXT)], seed=1).text()
    moved = [Corpus.of(TEXT[100:][::-1]), Corpus.of([]), Corpus.of(TEXT[:150])]
    assert 480 < len(sample.ids) <= 500
    assert list(Sample(moved, seed=1).text()) == list(sample)
    assert list(Sample(moved, seed=2).text()) != list(sample)


def test_a_tiny_text_gives_no_vectors():
    assert learn_vectors(Corpus.of(TEXT[:100]), seed=1) is None


def test_an_unseen_word_lands_near_words_that_are_spelt_like_it():
    vectors = learn_vectors(Corpus.of(TEXT), seed=1)
    new, drug, disorder, edge = vectors.describe(["zzcillin", "amocillin", "amoitis", ""])
    assert new[:50] @ drug[:50] > new[:50] @ disorder[:50]
    assert not edge.any()


@pytest.fixture
def learnt(monkeypatch):
    calls = []
    monkeypatch.setattr(
        vector_cache, "learn_vectors", lambda *a: calls.append(a) or learn_vectors(*a)
    )
    return calls


def test_rounds_do_not_learn_the_vectors_again_but_new_text_does(tmp_path, pal, learnt):
    root = make_project(tmp_path, pool=TEXT[25:])
    pal("select", root)
    pal("select", root)
    pal("import", root, "--annotated", latest(root))
    pal("select", root)
    assert len(learnt) == 1
    with (root / "unlabelled/unlabelled.csv").open("a") as pool:
        pool.write("typed\nby\nhand\n")
    pal("select", root)
    assert len(learnt) == 2


def test_a_damaged_or_deleted_cache_changes_no_weight(tmp_path, learnt):
    project = locate(str(make_project(tmp_path, pool=TEXT[25:])))
    expected = train_model(snapshot(project)).weights
    (path,) = tmp_path.glob(".pal/cache/resources/*.npz")
    good = path.read_bytes()
    flipped = good[:500_000] + bytes([good[500_000] ^ 1]) + good[500_001:]
    for content in (good, flipped, good[:1000], None):
        path.write_bytes(content) if content else path.unlink()
        assert np.array_equal(train_model(snapshot(project)).weights, expected)
    assert len(learnt) == 4
