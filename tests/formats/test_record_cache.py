import os
import shutil

import numpy as np
import pytest

from pal.formats import record_cache
from pal.formats.record_cache import RecordCache, key_of
from pal.text.sentences import Sentence, Span


@pytest.fixture
def shared_models():
    """Each test here fills a cache of its own."""


@pytest.fixture
def cache(tmp_path):
    return RecordCache.at(tmp_path / "kept")


def test_a_key_tells_apart_all_that_a_model_could_learn_from():
    plain = Sentence(("a", "b"))
    inputs = [
        *(plain, Sentence(("ab",)), plain.with_spans([Span(0, 1, "x")])),
        *(
            Sentence(plain.tokens, unknown=frozenset("x")),
            Sentence(plain.tokens, disputed=((0, 1),)),
        ),
        *(np.zeros(4), np.zeros((2, 2)), np.zeros(8, np.float32), np.zeros(0), np.eye(4)[:, 0]),
        *(1, 1.0, "1", None),
    ]
    assert len(set(map(key_of, inputs))) == len(inputs)
    assert key_of({"a": 1, "b": {"x", "y"}}) == key_of({"b": {"y", "x"}, "a": np.int64(1)})


def test_a_damaged_record_is_made_again(cache):
    assert cache.recall("key", list[str], lambda: ["first"]) == ["first"]
    assert cache.recall("key", list[str], lambda: ["second"]) == ["first"]
    path = cache.mark.with_name("key.npz")
    path.write_bytes(path.read_bytes().replace(b"first", b"fifth"))
    assert cache.recall("key", list[str], lambda: ["third"]) == ["third"]


def test_no_pickle_is_opened(cache):
    np.savez(cache.mark.with_name("key.npz"), description=np.array([{}], object))
    assert cache.get("key", dict) is None


def test_what_has_gone_unused_for_longest_makes_room(cache, monkeypatch):
    monkeypatch.setattr(record_cache, "MOST_BYTES", 30_000)
    for age, key in enumerate("abc"):
        cache.put(key, np.zeros(1_000))
        os.utime(cache.mark.with_name(f"{key}.npz"), (age, age))
    cache.get("a", np.ndarray)
    cache.put("d", np.zeros(1_000))
    cache.put("huge", np.zeros(5_000))
    assert {path.stem for path in cache.mark.parent.glob("*.*")} == {"a", "c", "d"}


def test_work_that_began_before_the_folder_was_deleted_is_not_kept(cache):
    shutil.rmtree(folder := cache.mark.parent)
    cache.put("early", 1)
    later = RecordCache.at(folder)
    cache.put("late", 1)
    assert list(folder.iterdir()) == [later.mark]
