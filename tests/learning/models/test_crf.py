"""The CRF's loss against a list of all taggings."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp

from pal.learning.features.design import Design
from pal.learning.features.feature_sets import Resources, crf_features
from pal.learning.models import crf, layout
from pal.learning.options import Options
from pal.learning.states import States
from pal.text.corpus import Corpus
from tests.helpers import sentence
from tests.learning.test_chain import legal_paths

TEXTS = {  # with the types that are unknown in each
    "[a x] y [b z]": "",
    "y x [a z x]": "b",
    "[b y] x z": "b",
    "z": "ab",
    "[a x y]": "",
    "x [b y] z": "ac",
    "y z": "c",
}
CHECKED = [sentence(text) for text in TEXTS]
PARTIAL = [replace(sentence(text), unknown=frozenset(types)) for text, types in TEXTS.items()]
STATES = [States(("a", "b"), "BIES"), States(("a", "b"), "BI")]
VARIANCE = 2.0  # with c = 0.5


def problem(labelled, states):
    corpus = Corpus.of(s.tokens for s in labelled)
    design = Design(crf_features(corpus, Options(), Resources()), corpus)
    gold, unknown = states.encode(labelled), states.unknown(labelled)
    return design, crf.Objective(design, gold, states, 0.5, unknown, np.float64)


def enumerated_loss(one, states, scores, transitions):
    gold, every, fitting = states.encode([one]), [], []
    for path in map(np.array, legal_paths(states, len(one))):
        score = scores[range(len(one)), path].sum() + transitions[path[:-1], path[1:]].sum()
        cost = sum(
            1 if got else 2
            for wanted, got in zip(gold, path, strict=True)
            if wanted not in (0, got)
        )
        every.append(score + cost)
        spans = set(states.decode(path))
        if spans >= set(one.spans) and {s.type for s in spans - set(one.spans)} <= one.unknown:
            assert cost == 0
            fitting.append(score)
    weight = crf.PARTIAL_WEIGHT if len(fitting) > 1 else 1
    return weight * (logsumexp(every) - logsumexp(fitting))


def prior(weights, transitions, states, narrow):
    """Minus the log density of the weights, by the covariance that related states have."""
    roles = {"O": "", "B": "bn", "I": "mn", "E": "me", "S": "be"}  # begins, ends, or does not
    named = [
        (type_, set(roles[role]))
        for type_, role in zip(states.type_of, states.role_of, strict=True)
    ]
    covariance = np.eye(len(states)) / 2 + [
        [(t == u) + len(a & b) / 4 for t, a in named] for u, b in named
    ]
    wide = weights[~narrow]
    assert not weights[narrow, 1:].any()
    squares = (wide @ np.linalg.inv(covariance) * wide).sum() + (transitions**2).sum()
    return (squares + ((weights[narrow, 0] / 1.6) ** 2).sum()) / 2 / VARIANCE


@pytest.mark.parametrize("states", STATES, ids=["bioes", "bio"])
@pytest.mark.parametrize("labelled", [CHECKED, PARTIAL], ids=["checked", "partial"])
@pytest.mark.parametrize("cells", [30, 1_000], ids=["many blocks", "one block"])
@pytest.mark.parametrize("is_large", [False, True], ids=["small", "large"])
def test_the_loss_matches_enumeration_and_the_gradient_is_its_slope(
    states, labelled, cells, is_large, monkeypatch
):
    monkeypatch.setattr(layout, "MANY_WEIGHTS", 0 if is_large else 10**9)
    monkeypatch.setattr(crf, "CELLS_IN_BLOCK", cells)
    design, objective = problem(labelled, states)
    rng = np.random.default_rng(0)
    point = rng.normal(size=objective.layout.size) / 2
    weights, transitions = objective.layout.unpack(point)
    scores = np.split(design.matrix() @ weights, np.cumsum(design.lengths)[:-1])
    in_chunks = design.matrix()[states.encode(labelled) > 0].getnnz(axis=0) > 0
    narrow = ~in_chunks & is_large
    assert narrow.any() == is_large
    expected = prior(weights, transitions, states, narrow) + sum(
        enumerated_loss(one, states, emissions, transitions)
        for one, emissions in zip(labelled, scores, strict=True)
    )
    loss, gradient = objective(point)
    assert loss == pytest.approx(expected)
    for index in [*range(len(states) ** 2), *rng.choice(objective.layout.size, 40)]:
        step = 1e-5 * (np.arange(objective.layout.size) == index)
        slope = (objective(point + step)[0] - objective(point - step)[0]) / 2e-5
        assert gradient[index] == pytest.approx(slope, abs=1e-5)


def test_only_sentences_where_a_type_of_the_model_is_unknown_need_a_second_lattice():
    _, objective = problem(PARTIAL, STATES[0])
    assert sum(len(block.tokens) for block in objective.partial) == 4 + 3 + 1 + 3


@pytest.mark.parametrize("states", STATES)
def test_a_taught_block_has_the_divergence_from_its_teacher_with_the_expected_costs(states):
    rng, count, tokens = np.random.default_rng(0), len(states), np.arange(3)
    theirs, ours = ((rng.normal(size=(3, count)), rng.normal(size=(count, count))) for _ in "ab")
    paths = np.array(list(legal_paths(states, 3)))

    def logs(scores, transitions):
        return scores[tokens, paths].sum(1) + transitions[paths[:, :-1], paths[:, 1:]].sum(1)

    chances = np.exp(logs(*theirs) - logsumexp(logs(*theirs)))
    costs = np.tensordot(chances, crf.costs_of(np.ones(len(states.types)), states)[paths], 1)
    block = crf.TaughtBlock(tokens, np.array([3]), *theirs, states)
    loss, *gradients = block.loss(*ours, None)
    divergence = chances @ (np.log(chances) - logs(*ours))
    assert loss == pytest.approx(divergence + logsumexp(logs(ours[0] + costs, ours[1])), 1e-5)
    step = [1e-5 * rng.normal(size=part.shape) for part in ours]
    rise = block.loss(*map(np.add, ours, step), None)[0] - loss
    assert rise == pytest.approx(sum(map(np.vdot, gradients, step)), 1e-2)
