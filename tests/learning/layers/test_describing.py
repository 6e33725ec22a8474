"""The attribute and relation learners, on sentences in which `D:x` is a mention of type D."""

import pickle
from dataclasses import replace
from io import BytesIO

import msgspec
import numpy as np
import pytest

from pal.annotation.records import Annotation
from pal.annotation.schema import Attribute, RelationType
from pal.errors import PalError
from pal.learning.features.encoder import Encoded
from pal.learning.features.feature_sets import Resources
from pal.learning.features.pretraining import learn_vectors
from pal.learning.layers import context
from pal.learning.layers.attributes import attribute_chances, train_attributes
from pal.learning.layers.examples import Example
from pal.learning.layers.mentions import Mentions
from pal.learning.layers.pairs import PARTNERS, out_of_reach
from pal.learning.layers.relations import train_relations
from pal.learning.layers.shared import Shared
from pal.learning.models.training import Trainer
from pal.learning.selection.layer_doubts import by_worth
from pal.text.corpus import Corpus
from pal.text.sentences import Sentence, Span

PLAIN = Shared()
NEGATED = Attribute("negated", ("D",))
CERTAINTY = Attribute("certainty", ("D",), ("denied", "possible", "unused"))
TYPES = (
    RelationType("treats", ("M",), ("D",)),
    RelationType("causes", ("M", "D"), ("D",)),
    RelationType("with", ("M",), ("M",), is_directed=False),
)
FINDINGS = {"har D:x": 0, "utan D:x": 1, "kanske D:x": 2}
LINKS = {
    "M:x botar D:y": [(0, 1, 0)],
    "D:y lindras av M:x": [(1, 0, 0)],
    "D:x ger D:y": [(0, 1, 1)],
    "D:x efter D:y": [(1, 0, 1)],
    "M:x tillsammans M:y": [(1, 0, 2)],
    "M:x kluvet D:y": [(0, 1, 0), (0, 1, 1)],
    "M:x samt D:y": [],
    "D:x samt D:y": [],
    "M:x samt M:y": [],
}


def mentions_of(texts):
    sentences = [text.split() for text in texts]
    spans = [[Span(n, n + 1, t[0]) for n, t in enumerate(s) if ":" in t] for s in sentences]
    return Mentions.of(Corpus.of([t.split(":")[-1] for t in s] for s in sentences), spans)


def draw(patterns, count, seed=0):
    """Some of the patterns, and their mentions among words that mean nothing."""
    rng = np.random.default_rng(seed)
    drawn = rng.choice(list(patterns), count).tolist()
    texts = (f"{rng.integers(30)}a {pattern} {rng.integers(30)}b" for pattern in drawn)
    return drawn, mentions_of(texts)


def attribute_model(mentions, values, attribute=NEGATED, shared=PLAIN):
    groups = np.arange(len(mentions.corpus))
    return train_attributes([attribute], mentions, [np.array(values, int)], groups, shared, 0)[0]


def relation_model(mentions, links, checked=None, shared=PLAIN):
    checked = np.ones((len(mentions), len(TYPES)), bool) if checked is None else checked
    groups = np.arange(len(mentions.corpus))
    return train_relations(TYPES, mentions, np.array(links), checked, groups, shared, 0)


def links_of(drawn):
    return [(2 * n + a, 2 * n + b, t) for n, text in enumerate(drawn) for a, b, t in LINKS[text]]


@pytest.fixture(scope="module")
def certainty():
    drawn, mentions = draw(FINDINGS, 90)
    return attribute_model(mentions, [FINDINGS[text] for text in drawn], CERTAINTY)


@pytest.fixture(scope="module")
def relations():
    drawn, mentions = draw(LINKS, 200)
    return relation_model(mentions, links_of(drawn))


def test_a_cue_reaches_over_a_list_and_only_the_attributes_types(certainty):
    mentions = mentions_of(["utan M:m , D:a , D:b , D:c , D:d , D:e", "kanske D:z", "har D:z"])
    chances = certainty.chances(mentions, PLAIN)
    assert certainty.decide(chances).tolist() == [0, 1, 1, 1, 1, 1, 2, 0]
    assert chances[0].tolist() == [1, 0, 0, 0]
    assert certainty.doubts(chances)[0] == 0
    assert np.allclose(chances.sum(axis=1), 1)


def test_an_unknown_cue_is_doubted_most(certainty):
    chances = certainty.chances(mentions_of([*FINDINGS, "troligen D:x"]), PLAIN)
    assert certainty.doubts(chances).argmax() == 3


def test_unchecked_mentions_teach_nothing_and_attributes_do_not_mix():
    drawn, mentions = draw(FINDINGS, 120)
    values = np.array([FINDINGS[text] for text in drawn])
    negated = np.where(np.arange(120) < 25, values == 1, -1)
    both = train_attributes(
        [NEGATED, CERTAINTY], mentions, [negated, values], np.arange(120), PLAIN, 0
    )
    alone = attribute_model(mentions, negated).chances(mentions, PLAIN)
    assert np.allclose(attribute_chances(both, mentions, PLAIN)[0], alone, atol=0.01)
    assert (both[0].decide(alone) == (values == 1)).all()


def test_chances_follow_noisy_labels():
    drawn, mentions = draw(FINDINGS, 800)
    truth = np.array([(0.05, 0.8, 0.4)[FINDINGS[text]] for text in drawn])
    model = attribute_model(mentions, np.random.default_rng(1).random(800) < truth)
    drawn, unseen = draw(FINDINGS, 600, seed=2)
    chances = model.chances(unseen, PLAIN)[:, 1]
    means = [chances[np.array(drawn) == text].mean() for text in FINDINGS]
    assert np.allclose(means, [0.05, 0.8, 0.4], atol=0.12)


@pytest.mark.parametrize("values", [[-1, -1], [0, -1], [1, -1], [0, 0], [1, 1]])
def test_few_labels_give_no_certainty(values):
    mentions = mentions_of(["utan D:x", "har D:y"])
    model = attribute_model(mentions, values)
    chances = model.chances(mentions, PLAIN)
    assert chances.max() < 0.85
    assert model.decide(chances).any() == (1 in values)
    assert model.doubts(chances).min() > 0


def test_relations_have_a_direction_unless_undirected_and_may_share_a_pair(relations):
    drawn, mentions = draw(LINKS, 40, seed=1)
    pairs = relations.chances(mentions, PLAIN)
    wanted = {(*sorted((a, b)), t) if t == 2 else (a, b, t) for a, b, t in links_of(drawn)}
    assert set(map(tuple, pairs.links.tolist())) == wanted
    assert pairs.confidences.min() > 0.5


def test_only_what_the_schema_allows_has_a_chance(relations):
    mentions = mentions_of(["D:x botar M:y X:z", "X:x ger X:y", "D:x"])
    pairs = relations.chances(mentions, PLAIN)
    assert (pairs.first.tolist(), pairs.second.tolist()) == ([1], [0])
    assert (pairs.chances > 0).tolist() == [[True, True, False]]
    assert (relations.doubts(pairs, mentions) > 0).tolist() == [True, False, False]


def test_a_pair_is_no_evidence_unless_both_ends_are_checked():
    drawn, mentions = draw(LINKS, 300)
    links = [link for link in links_of(drawn) if link[0] < 120 or link[2] != 0]
    checked = np.ones((600, 3), bool)
    checked[120::2, 0] = False
    _, treats = draw(["M:x botar D:y"], 30, seed=1)
    assert (
        relation_model(mentions, links, checked).chances(treats, PLAIN).chances[:, 0].mean() > 0.7
    )
    assert relation_model(mentions, links).chances(treats, PLAIN).chances[:, 0].mean() < 0.5


def test_nested_mentions_are_related_in_whatever_order_they_are_given():
    corpus = Corpus.of([("a", "b", "c", "d")] * 20)
    spans = [Span(0, 2, "D"), Span(1, 2, "D"), Span(3, 4, "D")]
    links = [(3 * n + 1, 3 * n, 1) for n in range(20)]
    model = relation_model(Mentions.of(corpus, [spans] * 20), links)
    pairs = model.chances(Mentions.of(corpus.pick([0]), [spans[::-1]]), PLAIN)
    assert pairs.links.tolist() == [[1, 2, 1]]


def test_hundreds_of_mentions_give_few_pairs_and_the_rest_is_reported():
    mentions = mentions_of([" , ".join(f"M:m{n}" for n in range(300)), "M:x"])
    ends = [(0, PARTNERS, 2), (PARTNERS + 1, 0, 2), (299, 300, 2), (0, 1, 0), (3, 3, 2)]
    assert out_of_reach(TYPES, mentions, np.array(ends)).tolist() == [False, *[True] * 4]
    model = relation_model(mentions, ends)
    pairs = model.chances(mentions, PLAIN)
    assert model.counts.tolist() == [0, 0, 1]
    assert (pairs.second - pairs.first).max() == PARTNERS


@pytest.mark.parametrize("texts", [[], ["inget"], ["X:x X:y"], ["M:x botar D:y"]])
def test_without_labels_nothing_is_predicted(texts, certainty, relations):
    mentions, unseen = mentions_of(texts), mentions_of(LINKS)
    model = relation_model(mentions, [], np.zeros((len(mentions), 3), bool))
    pairs = model.chances(unseen, PLAIN)
    assert not len(pairs.links)
    assert model.doubts(pairs, unseen).min() > 0
    flag = attribute_model(mentions, [-1] * len(mentions))
    assert not flag.decide(flag.chances(unseen, PLAIN)).any()
    assert len(certainty.decide(certainty.chances(mentions, PLAIN))) == len(mentions)
    assert len(relations.doubts(relations.chances(mentions, PLAIN), mentions)) == len(texts)


def test_blocks_do_not_change_the_chances(monkeypatch, certainty, relations):
    _, mentions = draw(LINKS, 30)
    whole = certainty.chances(mentions, PLAIN), *relations.chances(mentions, PLAIN)
    monkeypatch.setattr(context, "_BLOCK", 50)
    in_blocks = certainty.chances(mentions, PLAIN), *relations.chances(mentions, PLAIN)
    assert all(np.allclose(a, b, atol=1e-5) for a, b in zip(whole, in_blocks, strict=True))


def stored(model):
    def as_bytes(array):
        np.save(buffer := BytesIO(), array, allow_pickle=False)
        return buffer.getvalue()

    return msgspec.msgpack.encode(model, enc_hook=as_bytes)


def test_models_are_repeatable_and_stored_without_words(certainty, relations):
    drawn, mentions = draw(LINKS, 200)
    assert stored(relation_model(mentions, links_of(drawn))) == stored(relations)
    for model in (certainty, relations):
        data = stored(model)
        assert not any(word in data for word in (b"kanske", b"botar"))
        loaded = msgspec.msgpack.decode(
            data, type=type(model), dec_hook=lambda _, array: np.load(BytesIO(array))
        )
        assert stored(pickle.loads(pickle.dumps(loaded))) == data


class LengthEncoder:
    """Its vectors tell short words from long ones, which no other feature does."""

    name, runtime = "lengths", None

    def __init__(self):
        self.asked = []

    def vectors(self, corpus):
        self.asked += corpus
        lengths = np.array([len(word) for word in corpus.words])[corpus.ids]
        return np.column_stack([lengths > 5, lengths <= 5]).astype(np.float32)


def test_the_encoder_is_used_and_is_asked_once_for_the_sentences_that_matter():
    encoder = LengthEncoder()
    shared = Shared(Encoded(encoder, np.zeros(2, np.float32), np.ones(2, np.float32)))
    mentions = mentions_of(f"M:m {n}{'x' * (1 + n % 2 * 8)} D:d" for n in range(40))
    flag = attribute_model(mentions, np.arange(80) // 2 % 2, shared=shared)
    model = relation_model(mentions, [(n, n + 1, 0) for n in range(2, 80, 4)], shared=shared)
    unseen = mentions_of(["M:m ny D:d", "M:m", "M:m nyskapad D:d"])
    encoder.asked.clear()
    assert flag.decide(attribute_chances([flag] * 2, unseen, shared)[1]).tolist() == [0, 0, 0, 0, 1]
    assert encoder.asked == [unseen.corpus[0], unseen.corpus[2]]
    assert model.chances(unseen, shared).links.tolist() == [[3, 4, 0]]
    with pytest.raises(PalError, match="other vectors"):
        flag.chances(unseen, replace(shared, encoded=None))


def test_the_pools_vectors_are_borrowed_from_a_chain_model():
    drawn, mentions = draw(FINDINGS, 1500)
    resources = Resources(pool_vectors=learn_vectors(mentions.corpus, 0))
    chain = Trainer(("D",), resources=resources).train([Sentence(("a", "x"), (Span(1, 2, "D"),))])
    shared = Shared.of(chain)
    assert shared.pool_vectors is Shared.fit(resources, mentions.corpus).pool_vectors
    values = np.array([FINDINGS[text] == 1 for text in drawn])
    model = attribute_model(mentions, np.where(np.arange(1500) < 60, values, -1), shared=shared)
    assert len(model.classifier.vector_weights)
    assert (model.decide(model.chances(mentions, shared)) == values).all()


def test_a_check_costs_mentions_more_than_words_and_copies_come_last():
    def example(word, length, mentions):
        spans = tuple(Span(n, n + 1, "D") for n in range(mentions))
        sentence = Sentence((word,) * length, spans)
        return Example(sentence, Annotation.of_sentence(sentence))

    examples = [example("a", 6, 5), example("b", 30, 1), *[example("c", 6, 1)] * 2]
    order = by_worth(examples, np.array([1, 1, 1, 0.99]), np.random.default_rng(0))
    assert order == [2, 1, 0, 3]


def test_crowded_sentences_do_not_outweigh_plain_ones():
    crowded = [" ".join(f"M:x botar D:y {n}a" for n in range(12))]
    mentions = mentions_of([f"{n}a M:x botar D:y" for n in range(12)] + crowded * 3)
    model = relation_model(mentions, [(2 * n, 2 * n + 1, 0) for n in range(12)])
    pairs = model.chances(mentions_of(["ny M:x botar D:y", *crowded]), PLAIN)
    assert pairs.links.tolist() == [[0, 1, 0]]
