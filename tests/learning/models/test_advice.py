"""Suggestions in a model: trusted as far as the labels bear them out."""

import random
from dataclasses import replace
from itertools import accumulate

import numpy as np
import pytest

from pal.evaluation import stopping
from pal.learning.features.feature_sets import Resources
from pal.learning.features.suggestions import Suggestions, namesake
from pal.learning.models.training import KINDS, Trainer
from pal.learning.options import Options
from pal.text import characters
from pal.text.corpus import Corpus
from pal.text.sentences import Sentence, Span, count_chunks
from tests.helpers import TYPES, clinic
from tests.learning.models.test_models import f1, unchecked

SAME = {type_: type_ for type_ in TYPES}


def opaque(count, seed):
    """Sentences whose chunks nothing but a suggestion gives away."""
    rng = random.Random(seed)
    words = (tuple("".join(rng.choices("abcdefgh", k=6)) for _ in range(8)) for _ in range(count))
    return [
        Sentence(tokens, (Span(at := rng.randrange(7), at + rng.randint(1, 2), rng.choice(TYPES)),))
        for tokens in words
    ]


def source(sentences, named=SAME, name="first"):
    hashes = characters.measure(Corpus.of(s.tokens for s in sentences))[0].tolist()
    edges = [[0, *accumulate(map(len, s.tokens))] for s in sentences]
    chunks = (
        [(e[a], e[b], t) for a, b, t in s.spans] for s, e in zip(sentences, edges, strict=True)
    )
    return Suggestions.of(name, dict(zip(hashes, chunks, strict=True)), named)


def noise(sentences):
    rng = random.Random(0)
    return [s.with_spans([Span(at := rng.randrange(len(s)), at + 1, "drug")]) for s in sentences]


def train(labelled, *sources, kind="ChainCRF"):
    options = Options(kind, max_iterations=60)
    return Trainer(TYPES, options, Resources(suggestions=sources)).train(labelled)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("size", [1, 5, 40])
def test_a_good_source_is_followed_from_the_first_sentence(kind, size):
    data = opaque(100, 0)
    assert f1(train(data[:size], source(data), kind=kind), data[40:]) > 0.75 + 0.2 * (size > 1)
    assert f1(train(data[:size], kind=kind), data[40:]) < 0.3


def test_a_source_is_not_drowned_by_a_model_that_was_right_only_where_nothing_is():
    data = opaque(100, 0)
    empty = [
        Sentence(sum((sentence.tokens for sentence in opaque(10, seed)), ())) for seed in (1, 2, 3)
    ]
    assert f1(train([data[0], *empty], source([*data, *empty])), data[40:]) > 0.95


def test_models_that_only_repeat_a_source_have_not_settled():
    data = opaque(400, 0)
    pool = Corpus.of(sentence.tokens for sentence in data[100:])
    models = {size: train(data[:size], source(data)) for size in (60, 100)}
    checks = [stopping.check(model, pool, size, TYPES) for size, model in models.items()]
    assert checks[0].chunks == checks[1].chunks
    assert not stopping.advise(checks, count_chunks(data[:100])).stop


def test_noise_changes_nothing_and_does_not_spoil_a_good_source():
    data = clinic(160)
    texts = [s.tokens for s in data[60:]]
    assert train(data[:60], source(noise(data))).tag(texts) == train(data[:60]).tag(texts)
    data = opaque(100, 1)
    assert f1(train(data[:40], source(noise(data)), source(data, name="second")), data[40:]) > 0.95


def test_the_labels_show_what_other_names_stand_for():
    data, names = opaque(80, 2), {"drug": "Chemical", "disorder": "Disease"}
    theirs = [s.with_spans(c._replace(type=names[c.type]) for c in s.spans) for s in data]
    assert source(theirs, {}).counterparts(data[:10]) == {b: a for a, b in names.items()}
    assert f1(train(data[:10], source(theirs, {})), data[10:]) > 0.95


def test_a_source_may_be_good_at_one_type_only():
    data = clinic(260)
    pairs = zip(data, noise(data), strict=True)
    theirs = [good.only(["disorder"]).plus(bad.spans) for good, bad in pairs]
    assert f1(train(data[:60], source(theirs)), data[60:], ["drug"]) > 0.95


@pytest.mark.parametrize("kind", KINDS)
def test_text_without_suggestions_is_tagged_as_if_there_were_none(kind):
    data = clinic(120)
    advised, plain = train(data[:30], source(data[:60]), kind=kind), train(data[:30], kind=kind)
    rest = Corpus.of(s.tokens for s in data[60:])
    assert advised.tag_with_confidence(rest) == plain.tag_with_confidence(rest)
    assert advised.alone().tag_with_confidence(rest) == plain.tag_with_confidence(rest)


def test_a_type_with_no_label_yet_is_taken_from_the_source_alone():
    data = clinic(160)
    model = train(unchecked(data[:60], "drug"), source(data[:110]))
    assert f1(model, data[60:110], ["drug"]) > 0.9
    assert f1(model, data[110:], ["drug"]) == 0
    assert model.alone().states.types == ("disorder",)
    assert model.alone().transitions.shape == (5, 5)


def test_a_source_is_believed_until_a_sentence_of_its_is_labelled():
    data = opaque(60, 3)
    assert f1(train(data[:5], source(data[5:])), data[5:]) > 0.75


def test_a_chunk_within_a_token_takes_the_whole_token():
    theirs = source([Sentence(("anti", "-", "TNF", "drugs"), (Span(2, 3, "drug"),))])
    corpus = Corpus.of([("Other",), ("anti-TNF", "drugs"), ("anti", "-", "T", "NF", "drugs")])
    assert [guess and guess.spans for guess in theirs.tag(corpus)] == [
        None,
        ((0, 1, "drug"),),
        ((2, 4, "drug"),),
    ]


@pytest.mark.parametrize(
    ("name", "expected"),
    [("DRUG", "drug"), ("PER", "person"), ("Drugs", "drug"), ("drug_dose", None), ("DIS", None)],
)
def test_a_namesake_is_the_same_word_or_its_abbreviation(name, expected):
    assert namesake(name, ["drug", "person", "disorder", "disease"]) == expected


def test_folds_in_threads_are_those_without(monkeypatch):
    data = clinic(60)
    trainer = Trainer(TYPES, Options(nr_of_cross_validation_splits=4))
    trainer = replace(trainer, resources=Resources(suggestions=[source(data)]))
    alone = list(trainer.folds(data))
    monkeypatch.setattr("pal.learning.models.training._CELLS_WORTH_THREADS", 0)
    monkeypatch.setattr("pal.learning.models.training.WORKERS", 3)
    for (one, these), (other, those) in zip(alone, trainer.folds(data), strict=True):
        assert these == those
        assert np.array_equal(one.weights, other.weights)
        assert np.array_equal(one.advice.tables[0], other.advice.tables[0])


def test_confidences_are_calibrated_with_the_suggestions_and_without():
    data = opaque(260, 3)
    trainer = Trainer(TYPES, Options(), Resources(suggestions=[source(data)]))
    model, rest = trainer.train_calibrated(data[:160]), data[160:]
    assert model.calibration != model.advice.calibration
    tagged = model.tag_with_confidence(Corpus.of(s.tokens for s in rest))
    assert (
        f1(model, rest) > 0.95
        and np.mean([c for _, confidences in tagged for c in confidences]) > 0.9
    )
