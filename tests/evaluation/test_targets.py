import numpy as np
import pytest

from pal.evaluation.bounds import Evidence, chances_of, draw, risk_of, weights_of
from pal.evaluation.targets import Unread, plan_for

SIZE = 8_000


def audit(doubts, missed, rows, size, chunks, rng):
    """A sample of these rows: its evidence, its rows, and the rest."""
    weights = weights_of(doubts[rows], np.ones(len(rows)))
    drawn, time = draw(weights, rng.random(len(rows)), size)
    chances, missed_drawn = chances_of(weights, time), missed[rows[drawn]]
    sample = (
        chances[drawn],
        np.ones(len(missed_drawn)),
        missed_drawn,
        0 * missed_drawn,
        float((1 / chances).max()),
    )
    return Evidence(chunks + missed_drawn.sum(), 0, *sample), rows[drawn], np.delete(rows, drawn)


@pytest.mark.parametrize("target", [0.92, 0.97])
@pytest.mark.slow
def test_following_the_plan_mostly_shows_the_target_and_reads_little_more_than_it_must(target):
    rng = np.random.default_rng(0)
    doubts = rng.exponential(1, SIZE) ** 2
    missed, reached, margins = rng.poisson(0.06 * doubts + 0.02), [], []

    def unread(rows):
        return Unread(doubts[rows], np.full(len(rows), 20), np.ones(len(rows), int))

    for _ in range(10):
        first, drawn, rest = audit(doubts, missed, np.arange(SIZE), 600, 7_000, rng)
        plan = plan_for(target, first, unread(drawn), unread(rest), risk_of(2))
        assert plan.tokens == 20 * plan.sentences
        read, rest = np.split(rest[np.argsort(-doubts[rest])], [plan.sentences])
        second = audit(doubts, missed, rest, plan.sample, first.chunks + missed[read].sum(), rng)[0]
        reached.append((low := second.recall(risk_of(2)).low) >= target)
        margins.append(low - target)
    assert np.mean(reached) >= 0.6 and np.mean(margins) < 0.02
