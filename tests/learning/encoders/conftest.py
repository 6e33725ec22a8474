import pytest

from pal.learning.features import encoder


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
