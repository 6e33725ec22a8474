"""The chain arithmetic against a list of all paths."""

import re
from itertools import pairwise, product

import numpy as np
import pytest
from scipy.special import logsumexp

from pal.learning.chain import Lattice, Packing, Sums
from pal.learning.states import States
from tests.helpers import sentence


def legal_paths(states, length):
    """Every path that spells out whole chunks, going by the layout that States describes."""
    names = ["O ", *(f"{role}{n} " for n in range(len(states.types)) for role in states.roles)]
    chunk = r"S\d+ |B(\d+) (I\2 )*E\2 " if "E" in states.roles else r"B(\d+) (I\2 )*"
    tagging = re.compile(f"(O |{chunk})*")
    for path in product(range(len(states)), repeat=length):
        if tagging.fullmatch("".join(names[state] for state in path)):
            yield path


@pytest.mark.parametrize(
    "states", [States(("a", "b")), States(("a",), "BIES")], ids=["bio", "bioes"]
)
@pytest.mark.parametrize(("seed", "spread"), [(0, 1), (1, 1), (2, 30), (3, 0)])
def test_everything_matches_enumeration(states, seed, spread):
    rng = np.random.default_rng(seed)
    lengths = np.array([3, 1, 4, 2, 4, 1])
    scores = spread * rng.normal(size=(lengths.sum(), len(states)))
    transitions = min(spread, 3) * rng.normal(size=(len(states), len(states)))
    lattice = Lattice(scores, transitions, states.moves, Packing(lengths))
    marginals, pair_counts = np.zeros_like(scores), np.zeros_like(transitions)
    for number, (start, end) in enumerate(pairwise(lattice.packing.starts)):
        totals = {
            path: scores[range(start, end), path].sum() + transitions[path[:-1], path[1:]].sum()
            for path in legal_paths(states, end - start)
        }
        second, best = sorted(totals.values())[-2:]
        paths = [tuple(path[start:end]) for path in (lattice.best_path, lattice.second_path())]
        assert paths[0] != paths[1]
        assert [totals[path] for path in paths] == pytest.approx([best, second])
        assert lattice.best_score[number] == pytest.approx(best)
        assert lattice.second_score[number] == pytest.approx(second)
        log_partition = logsumexp(list(totals.values()))
        assert lattice.log_partition[number] == pytest.approx(log_partition)
        for path, total in totals.items():
            marginals[range(start, end), path] += np.exp(total - log_partition)
            for pair in pairwise(path):
                pair_counts[pair] += np.exp(total - log_partition)
    assert lattice.marginals == pytest.approx(marginals)
    for dtype in (np.float64, np.float32) if spread < 30 else (np.float64,):
        packed = scores[lattice.packing.tokens].T.astype(dtype)
        sums = Sums(packed, transitions, states.moves, lattice.packing)
        assert sums.expected_transitions() == pytest.approx(pair_counts, rel=1e-5)


@pytest.mark.parametrize(
    ("roles", "path"), [("BI", [3, 4, 4, 0, 1, 1, 2]), ("BIES", [5, 6, 7, 0, 4, 1, 3])]
)
def test_states_spell_out_chunks(roles, path):
    states, tagged = States(("a", "b"), roles), sentence("[b t u v] w [a x] [a y z]")
    assert states.encode([tagged]).tolist() == path
    assert states.decode(np.array(path)) == tagged.spans


def test_many_sentences_at_once_give_what_each_gives_alone():
    rng, states = np.random.default_rng(0), States(("a", "b"), "BIES")
    lengths = rng.integers(1, 9, 900)
    scores, transitions = rng.normal(size=(lengths.sum(), 9)), rng.normal(size=(9, 9))
    together = Lattice(scores, transitions, states.moves, Packing(lengths))
    for number, (a, b) in list(enumerate(pairwise(together.packing.starts)))[::30]:
        alone = Lattice(scores[a:b], transitions, states.moves, Packing(np.array([b - a])))
        assert list(alone.best_path) == list(together.best_path[a:b])
        assert alone.second_score[0] == together.second_score[number]


def test_a_very_long_and_very_sure_sentence_does_not_overflow():
    states = States(("a",), "BIES")
    scores = np.tile([0.0, 0, 900, 0, 0], (3000, 1))
    lattice = Lattice(scores, np.zeros((5, 5)), states.moves, Packing(np.array([3000])))
    assert np.isfinite(lattice.log_partition).all()
    assert lattice.marginals.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("roles", ["BI", "BIES"])
@pytest.mark.parametrize("types", [2, 20])
@pytest.mark.parametrize("lead", [0, 8, 30])
def test_a_large_lattice_has_the_best_scores_of_the_plain_recurrence(roles, types, lead):
    rng, states = np.random.default_rng(0), States(tuple(map(str, range(types))), roles)
    scores = 2 * rng.normal(size=(500, 4, len(states)))
    scores[:, :, 0] += lead * rng.random((500, 4))
    transitions, moves = rng.normal(size=(len(states), len(states))), states.moves
    best = scores[:, 0] + moves.first
    for place in range(1, 4):
        best = (best[:, :, None] + transitions + moves.step).max(axis=1) + scores[:, place]
    lattice = Lattice(scores.reshape(2_000, -1), transitions, moves, Packing(np.full(500, 4)))
    assert lattice.best_score == pytest.approx((best + moves.last).max(axis=1))
    paths = lattice.second_path().reshape(500, 4)
    totals = np.take_along_axis(scores, paths[:, :, None], 2).sum(axis=(1, 2))
    totals += transitions[paths[:, :-1], paths[:, 1:]].sum(axis=1)
    assert lattice.second_score == pytest.approx(totals)
