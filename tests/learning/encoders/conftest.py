import pytest

from pal.learning.encoders import hub
from pal.learning.features import encoder


@pytest.fixture(autouse=True)
def bookmarks_dir(tmp_path_factory, monkeypatch):
    """Keeps the tests' bookmarks out of the user's cache, and from each other."""
    folder = tmp_path_factory.mktemp("assets")
    monkeypatch.setattr(hub._client("constants"), "HF_ASSETS_CACHE", str(folder))
    return folder


@pytest.fixture
def encoded(monkeypatch):
    """The sentences that a runtime has finished."""
    seen, real = [], encoder.encode

    def encode(runtime, sentences):
        for finished in real(runtime, sentences):
            seen.extend(finished)
            yield finished

    monkeypatch.setattr(encoder, "encode", encode)
    return seen
