import numpy as np
import pytest

from pal.learning.encoders.source import Source
from pal.learning.features.encoder import Encoder
from pal.text.corpus import Corpus
from tests.encoders import TEXT, WIDTH, make_model

transformers = pytest.importorskip("transformers", reason="the encoder extra is not installed")


def test_the_recipe_is_the_mean_of_the_upper_third_of_the_layers(tmp_path):
    folder, tokens = make_model(tmp_path), ("a", "b", "c")
    pieces = transformers.AutoTokenizer.from_pretrained(folder)("a b c", return_tensors="pt")
    layers = transformers.AutoModel.from_pretrained(folder)(**pieces, output_hidden_states=True)
    upper = np.array([own[0, 1:-1].detach().numpy() for own in layers.hidden_states[2:]])
    expected = (upper / np.linalg.norm(upper, axis=2, keepdims=True)).mean(axis=0)
    found = Encoder(Source(str(folder)), runtime="torch").vectors(Corpus.of([tokens]))
    assert found == pytest.approx(expected, abs=0.02)  # some processors run it in bfloat16


def test_another_architecture_runs_on_it_whatever_the_length_or_company(tmp_path):
    folder = make_model(tmp_path, model_type="electra", embedding_size=WIDTH)
    encoder = Encoder(Source(str(folder))).resolved()
    assert encoder.runtime == "torch"
    long = ("\u200b", *("hydroxychloroquine", "helps") * 40)
    together = encoder.vectors(Corpus.of([long, *TEXT]))
    assert np.flatnonzero(~together.any(axis=1)).tolist() == [0]
    assert np.array_equal(together[-len(TEXT[-1]) :], encoder.vectors(Corpus.of(TEXT[-1:])))
