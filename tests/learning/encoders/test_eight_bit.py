"""The runtime of the plain install: its vectors, and the checkpoints that it reads."""

import json
import subprocess
import sys
from collections import OrderedDict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pal.errors import PalError
from pal.learning.encoders import loading
from pal.learning.encoders.pieces import Pieces
from pal.learning.encoders.source import Source
from pal.learning.features.encoder import Encoder
from pal.text.corpus import Corpus
from tests.encoders import FAMILIES, TEXT, WIDTH, make_model, make_tokenizer, make_weights
from tests.encoders import save_weights as save

NO_EXTRA = "the encoder extra is not installed"


def vectors(folder, sentences=TEXT):
    return Encoder(Source(str(folder))).vectors(Corpus.of(sentences))


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return {family: make_model(tmp_path_factory.mktemp(family), family) for family in FAMILIES}


def from_transformers(folder, sentences, depth):
    transformers = pytest.importorskip("transformers", reason=NO_EXTRA)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, add_prefix_space=True)
    model, rows = transformers.AutoModel.from_pretrained(folder).eval(), []
    for tokens in sentences:
        pieces = tokenizer(list(tokens), is_split_into_words=True, return_tensors="pt")
        states = model(**pieces, output_hidden_states=True).hidden_states[depth][0].detach().numpy()
        owners = np.array(pieces.word_ids())
        rows += [states[owners == token].mean(axis=0) for token in range(len(tokens))]
    return np.array(rows)


def error(found, expected):
    """As a share of how much tokens differ from each other."""
    return np.linalg.norm(found - expected) / np.linalg.norm(expected - expected.mean(axis=0))


@pytest.mark.parametrize("family", FAMILIES)
def test_the_vectors_are_those_of_transformers(models, family):
    short = [tokens[:7] for tokens in TEXT]
    assert Encoder(Source(str(models[family]))).resolved().runtime == "int8-3"
    assert error(vectors(models[family], short), from_transformers(models[family], short, 3)) < 0.08


def test_a_huge_dimension_does_not_drown_the_others(tmp_path):
    weights, short = make_weights("bert"), [tokens[:7] for tokens in TEXT]
    for name, numbers in weights.items():
        if name.endswith("LayerNorm.bias"):
            numbers[5] = 40
        elif name.endswith("output.dense.bias"):
            numbers[5] = -40
        elif name.endswith(("query.weight", "key.weight", "value.weight", "mediate.dense.weight")):
            numbers[:, 5] = 0
    folder = make_model(tmp_path, weights=weights)
    assert error(vectors(folder, short), from_transformers(folder, short, 3)) < 0.04


@pytest.mark.parametrize("family", FAMILIES)
def test_a_sentence_has_the_same_vectors_in_any_company(models, family):
    alone = np.concatenate([vectors(models[family], [tokens]) for tokens in TEXT])
    assert np.array_equal(vectors(models[family]), alone)


def test_every_token_of_a_long_sentence_gets_a_vector_unless_it_has_no_piece(models):
    tokens = ("\u200b", *("hydroxychloroquine", "helps") * 400, "\u00ad", "x" * 1500, "end")
    found = vectors(models["bert"], [tokens, ("\u200b",)])
    assert found.shape == (len(tokens) + 1, WIDTH)
    assert np.flatnonzero(~found.any(axis=1)).tolist() == [0, 801, len(tokens)]


@given(st.lists(st.text(st.characters(exclude_characters="\n"), min_size=1), min_size=1))
def test_any_tokens_get_finite_vectors(models, tokens):
    for folder in models.values():
        found = vectors(folder, [(*tokens, "\ud800", " ", "end")])
        assert found.shape == (len(tokens) + 3, WIDTH)
        assert np.isfinite(found).all() and found[-1].any()


@given(st.integers(0, 200), st.sampled_from([8, 16, 64]))
def test_windows_fit_and_cover_every_piece(models, count, longest):
    windows = list(Pieces(models["bert"]).windows(("a",) * count, longest))
    assert max(len(ids) for ids, _ in windows) <= longest
    assert {token for _, owners in windows for token in owners} == {None, *range(count)}


@pytest.mark.parametrize(("family", "mark"), [("bert", "[SEP]"), ("roberta", "</s>")])
def test_a_mark_of_the_model_in_a_text_is_text(models, family, mark):
    pieces = Pieces(models[family])
    ((ids, _),) = pieces.windows(("a", mark, "b"), 64)
    assert ids.count(pieces.last) == 1


def old_names(folder, weights):
    names = {"LayerNorm.weight": "LayerNorm.gamma", "LayerNorm.bias": "LayerNorm.beta"}
    for new, old in names.items():
        weights = {name.replace(new, old): array for name, array in weights.items()}
    renamed = {f"bert.{name}": array for name, array in weights.items()}
    save(folder / "model.safetensors", renamed | {"cls.predictions.bias": np.ones(3, np.float32)})


def shards(folder, weights):
    (folder / "model.safetensors").unlink()
    (folder / "model.safetensors.index.json").write_text("{}")
    for n in (1, 2):
        save(
            folder / f"model-0000{n}-of-00002.safetensors", dict(list(weights.items())[n - 1 :: 2])
        )


def pickled(is_zipped, dtype="float32"):
    def change(folder, weights):
        torch = pytest.importorskip("torch", reason=NO_EXTRA)
        state = OrderedDict({"embeddings.position_ids": torch.arange(9).expand(1, -1)})
        for name, array in weights.items():
            # Transposed in storage and not at its start, as in checkpoints from TensorFlow.
            stored = torch.tensor(np.concatenate([array.T, array.T])).to(getattr(torch, dtype))
            state[name] = stored.contiguous()[len(array.T) :].t()
        state._metadata = {"": {"version": 1}}
        (folder / "model.safetensors").unlink()
        torch.save(state, folder / "pytorch_model.bin", _use_new_zipfile_serialization=is_zipped)

    return change


def truncating(folder, weights):
    tokenizer = make_tokenizer("bert")
    tokenizer.enable_truncation(4)
    tokenizer.enable_padding(length=50)
    tokenizer.save(str(folder / "tokenizer.json"))


def from_windows(folder, weights):
    make_tokenizer("bert").model.save(str(folder))
    (folder / "tokenizer.json").unlink()
    for path in (*folder.glob("*.json"), folder / "vocab.txt"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))


VARIANTS = {
    "prefixed, with gamma and beta": old_names,
    "float16": lambda folder, weights: save(folder / "model.safetensors", weights, "F16"),
    "bfloat16": lambda folder, weights: save(folder / "model.safetensors", weights, "BF16"),
    "shards": shards,
    "pytorch_model.bin": pickled(True),
    "pytorch_model.bin in bfloat16": pickled(True, "bfloat16"),
    "pytorch_model.bin before torch 1.6": pickled(False),
    "a tokenizer that truncates and pads": truncating,
    "byte order marks and CRLF": from_windows,
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_way_to_save_a_model_gives_the_same_vectors(tmp_path, models, variant):
    VARIANTS[variant](make_model(tmp_path), make_weights("bert"))
    assert np.array_equal(vectors(tmp_path), vectors(models["bert"]))


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_vocabulary_files_serve_in_place_of_a_tokenizer(tmp_path, models, family):
    (make_model(tmp_path, family) / "tokenizer.json").unlink()
    make_tokenizer(family).model.save(str(tmp_path))
    assert np.array_equal(vectors(tmp_path), vectors(models[family]))


@pytest.mark.parametrize(
    ("words", "options", "expected"),
    [
        (["paris", "Paris"], {}, "Paris"),
        (["paris"], {}, "paris"),
        (["paris", "Paris"], {"do_lower_case": True}, "paris"),
    ],
)
def test_case_is_kept_if_the_model_or_else_its_vocabulary_says_so(
    tmp_path, words, options, expected
):
    rows = ["[UNK]", "[CLS]", "[SEP]", "\u2028", *words]
    (tmp_path / "vocab.txt").write_text("\n".join(rows), encoding="utf-8")
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(options))
    assert next(Pieces(tmp_path).windows(("Paris",), 8))[0] == [1, rows.index(expected), 2]


def writing(name, content, instead_of=None):
    def damage(folder):
        (folder / (instead_of or name)).unlink()
        if content is not None:
            (folder / name).write_bytes(content)

    return damage


def cut_short(folder):
    path = folder / "model.safetensors"
    path.write_bytes(path.read_bytes()[:60_000])


def cut_pickle_short(folder):
    pickled(False)(folder, make_weights("bert"))
    path = folder / "pytorch_model.bin"
    path.write_bytes(path.read_bytes()[:60_000])


def with_weights(change, kind="F32"):
    changed = {name: change(name, array) for name, array in make_weights("bert").items()}
    kept = {name: array for name, array in changed.items() if array is not None}
    return lambda folder: save(folder / "model.safetensors", kept, kind)


DAMAGE = {
    "has no config.json": writing("config.json", None),
    "has no tokenizer.json or vocabulary file": writing("tokenizer.json", None),
    "has no model.safetensors or pytorch_model.bin": writing("model.safetensors", None),
    "config.json is not JSON": writing("config.json", b"<html>"),
    "tokenizer cannot be read": writing("tokenizer.json", b"{}"),
    "vocab.txt has no .UNK.": writing("vocab.txt", b"a 1\nb 2\n", "tokenizer.json"),
    "only a Git LFS pointer": writing("model.safetensors", b"version https://git-lfs.github.com"),
    "model.safetensors is damaged": writing("model.safetensors", b""),
    "more than weights .it names builtins.print": writing(
        "pytorch_model.bin", b"cbuiltins\nprint\n(S'ran'\ntR.", "model.safetensors"
    ),
    "model.safetensors is damaged or cut short .*Copy it again": cut_short,
    "pytorch_model.bin is cut short": cut_pickle_short,
    "weights lack encoder.layer.2": with_weights(lambda name, w: None if ".2." in name else w),
    "of the type I8": with_weights(lambda name, w: w, "I8"),
    "are not numbers": with_weights(lambda name, w: w * np.nan if "word" in name else w),
    "more word pieces than": with_weights(lambda name, w: w[:20] if "word" in name else w),
    "at odds with config.json": lambda folder: make_model(folder, hidden_size=64),
    "config.json has no num_hidden_layers": lambda folder: make_model(
        folder, num_hidden_layers=None
    ),
    "needs torch, since it is of the type 'electra'": lambda f: make_model(f, model_type="electra"),
    "needs torch, since its hidden_act is relu": lambda folder: make_model(
        folder, hidden_act="relu"
    ),
    "needs torch, since it has no tokenizer.json, no vocab.txt": writing(
        "sentencepiece.bpe.model", b"", "tokenizer.json"
    ),
    "no tokenizer.json for its BertJapaneseTokenizer": lambda folder: writing(
        "vocab.txt", b"[UNK]", "tokenizer.json"
    )(make_model(folder, tokenizer_class="BertJapaneseTokenizer")),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_model_that_cannot_run_gets_a_message_that_names_the_cause(tmp_path, monkeypatch, cause):
    monkeypatch.setattr(loading, "find_spec", lambda name: None)
    DAMAGE[cause](make_model(tmp_path))
    with pytest.raises(PalError, match=cause):
        vectors(tmp_path)


def test_it_loads_no_torch_and_works_in_a_forked_process(models):
    code = f"""if True:
        import os, signal, sys
        from pal.learning.features.encoder import Corpus, Encoder, Source
        run = lambda: Encoder(Source({str(models["bert"])!r})).vectors(Corpus.of([("a",)]))
        first = run()
        assert "torch" not in sys.modules
        if hasattr(os, "fork") and not os.fork():
            signal.alarm(30)
            os._exit(int((run() != first).any()))
        sys.exit(hasattr(os, "fork") and os.wait()[1] != 0)
    """
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
