"""With a real small model, which is downloaded the first time."""

import numpy as np
import pytest

import pal as library
from pal.learning.features import encoder
from pal.learning.features.encoder import Encoder
from pal.text.corpus import Corpus
from tests.helpers import clinic, make_project, sentence

pytest.importorskip("transformers", reason="the encoder extra is not installed")
MODEL = "sentence-transformers/all-MiniLM-L6-v2"
TEXT = [s.tokens for s in clinic(30)]


@pytest.fixture
def encoded(monkeypatch):
    """The sentences that reach the transformer."""
    transformer, seen = encoder._load(MODEL), []
    real = transformer.encode
    monkeypatch.setattr(transformer, "encode", lambda some: seen.extend(some) or real(some))
    return seen


def test_every_token_of_a_long_sentence_gets_a_vector_unless_it_has_no_piece():
    tokens = ("\u200b", *("hydroxychloroquine", "helps") * 400, "\u00ad", "x" * 1500, "end")
    vectors = Encoder(MODEL).vectors(Corpus.of([tokens, ("\u200b",)]))
    assert vectors.shape == (len(tokens) + 1, 384)
    assert np.flatnonzero(~vectors.any(axis=1)).tolist() == [0, 801, len(tokens)]


def test_a_sentence_has_the_same_vectors_in_any_company():
    alone = Encoder(MODEL).vectors(Corpus.of(TEXT[-1:]))
    assert np.array_equal(Encoder(MODEL).vectors(Corpus.of(TEXT))[-len(alone) :], alone)


def test_each_sentence_is_encoded_once_and_a_damaged_cache_is_harmless(tmp_path, encoded):
    cached = Encoder(MODEL, tmp_path)
    expected = cached.vectors(Corpus.of(TEXT * 2))
    assert np.array_equal(cached.vectors(Corpus.of(TEXT * 2)), expected)
    assert len(encoded) == len(TEXT)
    (path,) = tmp_path.iterdir()
    good = path.read_bytes()
    for content in (good[:50_000] + bytes(200) + good[50_200:], good[:20_000], b"junk" * 999):
        path.write_bytes(content)
        assert np.array_equal(cached.vectors(Corpus.of(TEXT * 2)), expected)


def test_only_a_shortlist_of_a_big_pool_is_encoded(tmp_path, pal, encoded):
    pool = [s.tokens for s in clinic(300)[25:]]
    root = make_project(
        tmp_path, pool=pool, settings=f"encoder = {MODEL!r}\nencoder_shortlist = 20"
    )
    pal("select", root)
    assert len(encoded) == 25 + 20


def test_it_finds_words_that_no_label_or_spelling_points_to(tmp_path, pal):
    drugs = ["aspirin", "morphine", "insulin", "penicillin", "codeine", "heparin"]
    things = ["tables", "gardens", "windows", "horses", "letters", "rivers", "cabin", "machine"]
    labelled = [sentence(f"about [drug {w}] .") for w in drugs] + [
        sentence(f"about {w} .") for w in things
    ]
    root = make_project(tmp_path, labelled, settings=f"encoder = {MODEL!r}")
    pal("tag", root, "--save-model")
    model = library.load(root / "saved_model/model.npz")
    assert [chunk.text for chunk in model.tag("about paracetamol .\n\nabout violin .")] == [
        "paracetamol"
    ]


def test_a_folder_that_holds_no_model_gives_a_message(tmp_path, pal):
    root = make_project(tmp_path, settings="encoder = 'labelled'")
    assert "cannot be loaded" in pal("select", root, fails=True).err
