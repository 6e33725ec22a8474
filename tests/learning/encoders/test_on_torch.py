import io
import json
from dataclasses import replace

import numpy as np
import pytest

from pal.errors import PalError
from pal.learning.encoders.pieces import Pieces
from pal.learning.encoders.source import Source
from pal.learning.features import encoder as features
from pal.learning.features.encoder import Encoded, Encoder
from pal.text.corpus import Corpus
from tests.encoders import TEXT, WIDTH, make_model

transformers = pytest.importorskip("transformers", reason="the encoder extra is not installed")
from pal.learning.encoders import torch_pieces  # noqa: E402

TEXTS = Corpus.of(TEXT[:3])


def byte_level(folder, tokenizer_class):
    """ModernBERT's tokenizer is of the generic class, and RoBERTa's has one of its own."""
    make_model(folder, "roberta")
    options = {"tokenizer_class": tokenizer_class, "pad_token": "<pad>"}
    (folder / "tokenizer_config.json").write_text(json.dumps(options))
    return folder


def as_saved(folder, runtime):
    return Encoder(Source(str(folder)).opened(()), runtime=runtime)


def make_deberta_v3(folder):
    """It has SentencePiece's file in place of a tokenizer.json."""
    sentencepiece = pytest.importorskip(
        "sentencepiece", reason="the encoder extra is not installed"
    )
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=map(" ".join, TEXT),
        model_writer=(vocabulary := io.BytesIO()),
        vocab_size=60,
        minloglevel=2,
        **{"pad_id": 0, "bos_id": 1, "eos_id": 2, "unk_id": 3},
        **{"pad_piece": "[PAD]", "bos_piece": "[CLS]", "eos_piece": "[SEP]", "unk_piece": "[UNK]"},
    )
    sizes = {"hidden_size": WIDTH, "intermediate_size": WIDTH, "num_hidden_layers": 2}
    config = transformers.DebertaV2Config(
        vocab_size=64, num_attention_heads=4, relative_attention=True, position_buckets=16, **sizes
    )
    transformers.DebertaV2Model(config).save_pretrained(folder)
    (folder / "spm.model").write_bytes(vocabulary.getvalue())
    (folder / "tokenizer_config.json").write_text('{"do_lower_case": false, "vocab_type": "spm"}')
    return folder


def test_the_recipe_is_the_mean_of_the_upper_third_of_the_layers(tmp_path):
    folder, tokens = make_model(tmp_path), ("a", "b", "c")
    pieces = transformers.AutoTokenizer.from_pretrained(folder)("a b c", return_tensors="pt")
    layers = transformers.AutoModel.from_pretrained(folder)(**pieces, output_hidden_states=True)
    upper = np.array([layer[0, 1:-1].detach().numpy() for layer in layers.hidden_states[2:]])
    expected = (upper / np.linalg.norm(upper, axis=2, keepdims=True)).mean(axis=0)
    found = Encoder(Source(str(folder)), runtime="torch").vectors(Corpus.of([tokens]))
    assert found == pytest.approx(expected, abs=0.02)  # some processors run it in bfloat16


def test_another_architecture_runs_on_it_whatever_the_length_or_company(tmp_path):
    folder = make_model(tmp_path, model_type="electra", embedding_size=WIDTH)
    encoder = Encoder(Source(str(folder))).resolved()
    assert encoder.runtime.startswith("torch-")
    long = ("\u200b", *("hydroxychloroquine", "helps") * 40)
    together = encoder.vectors(Corpus.of([long, *TEXT]))
    assert np.flatnonzero(~together.any(axis=1)).tolist() == [0]
    assert np.array_equal(together[-len(TEXT[-1]) :], encoder.vectors(Corpus.of(TEXT[-1:])))


@pytest.mark.parametrize("tokenizer_class", ["PreTrainedTokenizerFast", "RobertaTokenizer"])
def test_words_keep_their_marks_and_a_mark_of_the_model_is_text(tmp_path, tokenizer_class):
    folder, tokens = byte_level(tmp_path, tokenizer_class), ("a", "dose", "</s>", "in")
    (window,) = torch_pieces.TorchPieces(folder).windows([tokens], 64)
    assert [window[1:]] == list(Pieces(folder).windows(tokens, 64))


def test_a_model_is_refused_where_words_are_cut_otherwise(tmp_path):
    folder = byte_level(tmp_path / "one", "PreTrainedTokenizerFast")
    trained = Encoder(Source(str(folder)), runtime="torch").resolved()
    assert np.array_equal(as_saved(folder, trained.runtime).vectors(TEXTS), trained.vectors(TEXTS))
    with pytest.raises(PalError, match="cuts words into other pieces"):
        as_saved(make_model(tmp_path / "other"), trained.runtime).vectors(TEXTS)


def test_an_older_model_runs_as_it_did(tmp_path):
    folder, tokens = byte_level(tmp_path / "own class", "RobertaTokenizer"), ["a", "</s>", "dose"]
    theirs = transformers.AutoTokenizer.from_pretrained(folder, add_prefix_space=True)
    (window,) = torch_pieces.TorchPieces(folder, is_recorded=False).windows([tokens], 64)
    assert window.ids == theirs(tokens, is_split_into_words=True)["input_ids"]
    assert as_saved(folder, "torch").vectors(TEXTS).any()


def test_an_older_models_mean_shows_which_version_of_transformers_it_was_trained_with(tmp_path):
    folder, text = byte_level(tmp_path, "PreTrainedTokenizerFast"), Corpus.of(TEXT)
    ways = [Encoded.fit(as_saved(folder, f"torch-{way}"), text) for way in ("unmarked", "marked")]
    assert not np.allclose(*(way.describe(TEXTS) for way in ways), atol=0.1)
    for trained in ways:
        older = replace(trained, encoder=as_saved(folder, "torch"))
        assert np.array_equal(older.describe(TEXTS), trained.describe(TEXTS))
    usual = Corpus.of(tuple(sentence.split()) for sentence in features._USUAL_TEXT)
    means = [way.encoder.vectors(usual).mean(axis=0) for way in ways]
    with pytest.raises(PalError, match=r"transformers 4 and 5.*Train it again"):
        replace(older, mean=np.average(means, axis=0, weights=[5, 3])).describe(TEXTS)


def test_deberta_v3_runs(tmp_path):
    found = Encoder(Source(str(make_deberta_v3(tmp_path)))).vectors(TEXTS)
    assert found.shape == (len(TEXTS.ids), WIDTH) and found.any(axis=1).all()


def test_a_vocabulary_of_sentencepiece_names_the_packages_that_it_needs(tmp_path, monkeypatch):
    (make_model(tmp_path, model_type="deberta-v2") / "tokenizer.json").rename(
        tmp_path / "spm.model"
    )
    monkeypatch.setattr(torch_pieces, "find_spec", lambda name: None)
    with pytest.raises(PalError, match=r"needs sentencepiece and protobuf.*\[encoder\]"):
        Encoder(Source(str(tmp_path))).resolved()
