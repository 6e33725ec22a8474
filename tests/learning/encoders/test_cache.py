import os
import shutil

import numpy as np
import pytest

from pal import progress
from pal.errors import PalError
from pal.learning.encoders import cache, loading
from pal.learning.encoders.cache import Cache
from pal.learning.encoders.source import Source
from pal.learning.features.encoder import Encoder
from pal.text.corpus import Corpus
from tests.encoders import TEXT, make_model, make_weights, save_weights


@pytest.fixture
def encoder(tmp_path):
    (tmp_path / "cache").mkdir()
    return Encoder(Source(str(make_model(tmp_path / "model"))), tmp_path / "cache")


def test_each_sentence_is_encoded_once_and_a_damaged_cache_is_harmless(encoder, encoded):
    expected = encoder.vectors(Corpus.of(TEXT * 2))
    assert np.array_equal(encoder.vectors(Corpus.of(TEXT * 2)), expected)
    assert sorted(encoded) == sorted(TEXT)
    (path,) = encoder.cache_dir.iterdir()
    good = path.read_bytes()
    holes = [good[:at] + bytes(300) + good[at + 300 :] for at in range(0, len(good), 1024)]
    for content in (*holes, good[:20_000], b"junk" * 999):
        path.write_bytes(content)
        assert np.array_equal(encoder.vectors(Corpus.of(TEXT * 2)), expected)


def test_other_weights_or_another_runtime_get_vectors_of_their_own(encoder, tmp_path):
    text = Corpus.of(TEXT)
    first = encoder.vectors(text)
    assert not np.allclose(
        Encoder(encoder.source, encoder.cache_dir, "int8-1").vectors(text), first
    )
    save_weights(tmp_path / "model/model.safetensors", make_weights("bert", seed=1), "F16")
    assert not np.allclose(encoder.vectors(text), first)


def test_weights_of_the_same_size_and_date_get_vectors_of_their_own(encoder, tmp_path):
    text, path = Corpus.of(TEXT), tmp_path / "model/model.safetensors"
    first, facts = encoder.vectors(text), path.stat()
    save_weights(path, make_weights("bert", seed=1))
    os.utime(path, ns=(facts.st_atime_ns, facts.st_mtime_ns))
    assert path.stat().st_size == facts.st_size
    assert not np.allclose(encoder.vectors(text), first)


def test_nothing_is_encoded_again_when_the_folder_moves(encoder, encoded, tmp_path):
    encoder.vectors(Corpus.of(TEXT))
    moved = (tmp_path / "model").rename(tmp_path / "moved")
    Encoder(Source(str(moved)), encoder.cache_dir).vectors(Corpus.of(TEXT))
    assert sorted(encoded) == sorted(TEXT)


def test_weights_that_change_while_they_load_leave_no_vectors(encoder, encoded, monkeypatch):
    start = loading._start

    def start_after_a_change(folder, runtime):
        save_weights(folder / "model.safetensors", make_weights("bert", seed=1), "F16")
        return start(folder, runtime)

    monkeypatch.setattr(loading, "_start", start_after_a_change)
    with pytest.raises(PalError, match="changed while they were read"):
        encoder.vectors(Corpus.of(TEXT))
    assert not encoded


def test_progress_comes_in_steps_and_an_interruption_keeps_them(encoder, encoded, monkeypatch):
    text, shares = [(*tokens, str(n)) for n in range(10) for tokens in TEXT], []

    def report(activity, done=0, total=0):
        if total:
            shares.append(done / total)
            if len(shares) == 5:
                raise KeyboardInterrupt

    monkeypatch.setattr(progress, "report", report)
    with pytest.raises(KeyboardInterrupt):
        encoder.vectors(Corpus.of(text))
    assert 0 < len(encoded) < len(text) / 2
    encoder.vectors(Corpus.of(text))
    assert sorted(encoded) == sorted(text)
    assert shares[-1] == 1 and max(np.diff(shares)) < 0.2


def store(folder, identity, names):
    (store := Cache(folder, identity)).get([])
    for name in names:
        store.put({(name,): np.ones((1, 5_000), np.float16)})


def test_the_bound_holds_over_all_models_and_the_longest_unused_go_first(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 1_000_000)
    (tmp_path / "encoder-0123456789abcdef.db").write_bytes(bytes(900_000))
    store(tmp_path, "old", ["used", "unused"])
    for number in range(30):
        store(tmp_path, "new", [f"{number} {n}" for n in range(10)])
        assert list(Cache(tmp_path, "old").get([("used",)])) == [("used",)]
        assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 1_000_000
    assert not Cache(tmp_path, "old").get([("unused",)])
    kept = Cache(tmp_path, "new").get([(f"{number} 0",) for number in range(30)])
    assert list(kept) == [(f"{number} 0",) for number in range(30 - len(kept), 30)]
    assert len(kept) >= 7


@pytest.mark.parametrize("is_in_use_again", [False, True])
def test_work_that_began_before_the_caches_were_cleared_is_not_stored(tmp_path, is_in_use_again):
    (folder := tmp_path / "cache").mkdir()
    (under_way := Cache(folder, "model")).get([("withdrawn",)])
    shutil.rmtree(folder)
    folder.mkdir()
    if is_in_use_again:
        store(folder, "model", ["other"])
    under_way.put({("withdrawn",): np.ones((1, 4), np.float16)})
    assert not Cache(folder, "model").get([("withdrawn",)])
