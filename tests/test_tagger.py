"""Streaming texts through a saved model."""

from itertools import count, islice

import pytest

from pal import tagger
from pal.learning.layers.describer import Describer
from pal.learning.models.training import Trainer
from pal.tagger import Tagger
from tests.helpers import TYPES, clinic, marks_of, prose


@pytest.fixture(scope="module")
def model():
    return Tagger(Describer(Trainer(TYPES).train_calibrated(clinic(120))), "en")


@pytest.mark.parametrize("batch_size", [None, 1, 3])
def test_pipe_gives_each_texts_chunks_in_order(model, batch_size):
    notes = [[], clinic(3), [], [], clinic(9)[3:], clinic(1), []]
    texts = [" ".join(map(prose, note)) for note in notes]
    found = list(model.pipe(iter(texts), batch_size))
    assert [[list(chunk[:3]) for chunk in chunks] for chunks in found] == list(map(marks_of, notes))
    for text, chunks in zip(texts, found, strict=True):
        assert [c.text for c in chunks] == [text[c.start : c.end] for c in chunks]
        assert [c[4] for c in chunks] == pytest.approx([c.confidence for c in model.tag(text)])


def test_pipe_reads_only_a_batch_ahead(model, monkeypatch):
    monkeypatch.setattr(tagger, "_CHARACTERS_IN_BATCH", 100)
    numbers = count(10)
    endless = (f"No sign of fever was seen at visit {n}." for n in numbers)
    assert [chunks[0].text for chunks in islice(model.pipe(endless), 4)] == ["fever"] * 4
    assert next(numbers) == 16


def test_each_method_names_the_other_when_given_its_input(model):
    with pytest.raises(TypeError, match=r"model\.pipe\(texts\)"):
        model.tag(["She took amozole."])
    with pytest.raises(TypeError, match=r"model\.tag\(text\)"):
        model.pipe("She took amozole.")
    with pytest.raises(TypeError, match="tag_tokens"):
        list(model.pipe([["She", "took", "amozole"]]))
    with pytest.raises(ValueError, match="at least 1"):
        model.pipe([], 0)
