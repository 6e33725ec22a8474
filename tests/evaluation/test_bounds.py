import numpy as np
import pytest
from scipy import stats

from pal.evaluation.bounds import (
    Errors,
    Evidence,
    chances_of,
    draw,
    gamma_bound,
    risk_of,
    weights_of,
)


def evidence(missed, spurious, chance=0.1, chunks=1_000, predicted=500, **more):
    size = len(missed)
    sample = np.full(size, chance), np.ones(size), np.array(missed), np.array(spurious)
    return Evidence(chunks, predicted, *sample, 0 if chance == 1 else 1 / chance, **more)


def test_the_risks_of_any_number_of_looks_stay_within_five_per_cent():
    assert 0.0499 < sum(map(risk_of, range(1, 10_000))) <= 0.05


@pytest.mark.parametrize("count", [0, 1, 7])
def test_with_equal_weights_the_bound_is_the_exact_one_for_a_poisson_count(count):
    exact = stats.chi2.ppf(0.95, 2 * count + 2) / 2
    assert gamma_bound(10 * count, 100 * count, 10, 0.05) == pytest.approx(10 * exact)


def test_recorded_chances_make_sums_unbiased_over_two_draws():
    rng, weights = np.random.default_rng(0), np.array([0, *[0.2] * 30, *[1] * 25, 3, 5, 9, 40])
    sums = np.zeros(len(weights))
    for _ in range(4_000):
        first, time = draw(weights, rng.random(len(weights)), 10)
        rest = weights * ~np.isin(np.arange(len(weights)), first)
        second, more = draw(rest, rng.random(len(weights)), 10)
        drawn = np.union1d(first, second)
        assert len(drawn) == 20
        sums[drawn] += 1 / chances_of(weights, time + more)[drawn] / 4_000
    assert sums[0] == 0
    assert [sums[1:31].mean(), sums[31:56].mean(), *sums[56:]] == pytest.approx([1] * 6, abs=0.05)


def test_a_sample_of_everything_leaves_no_doubt():
    drawn, time = draw(np.array([1.0, 0, 2]), np.full(3, 0.5), 5)
    assert (drawn.tolist(), chances_of(np.array([1.0, 0, 2]), time).tolist()) == ([0, 2], [1, 0, 1])
    whole = evidence([1, 0], [0, 2], chance=1, predicted=0)
    assert whole.recall(0.05) == whole.precision(0.05) == (1, 1)


def test_a_sample_with_no_error_is_no_proof_of_none():
    clean = evidence([0] * 100, [0] * 100, chunks=100, predicted=0)
    assert clean.recall(0.05) == pytest.approx((1, 100 / (100 - 10 * np.log(0.05))))
    assert clean.precision(0.05) == (1, 1)  # nothing is predicted


def test_the_estimates_count_read_and_predicted_parts_together():
    found = evidence([1] * 10 + [0] * 90, [0] * 95 + [1] * 5)
    assert found.errors() == pytest.approx((90, 45))
    assert found.recall(0.05).estimate == pytest.approx(955 / 1_045)
    assert found.precision(0.05).estimate == pytest.approx(0.955)


def test_a_type_that_is_nowhere_has_no_figures_and_one_never_found_has_no_recall():
    absent = evidence([0] * 9, [0] * 9, chunks=0, predicted=0)
    assert absent.recall(0.05) is absent.precision(0.05) is None
    assert evidence([1] + [0] * 8, [0] * 9, chunks=0, predicted=0).recall(0.05) == (0, 0)


def test_corrections_help_but_never_beyond_a_sample_with_no_error():
    sample = [1] * 10 + [0] * 90, [0] * 100
    lows = [evidence(*sample, corrected=Errors(n)).recall(0.05).low for n in (0, 50, 5_000)]
    assert lows[0] < lows[1] < lows[2] == evidence([0] * 100, [0] * 100).recall(0.05).low


@pytest.mark.parametrize("rate", [0.002, 0.02, 0.3])
@pytest.mark.parametrize("is_misled", [False, True])
def test_the_bounds_hold_even_if_the_model_is_surest_where_it_is_wrong(rate, is_misled):
    rng, size = np.random.default_rng(1), 3_000
    doubts, copies = rng.exponential(1, size) ** 2, rng.choice([1, 1, 1, 1, 2, 9], size)
    odds = 1 / (doubts + 0.2) if is_misled else doubts
    missed = rng.poisson(rate * odds / odds.mean())
    spurious = rng.binomial(missed, 0.5) + rng.poisson(rate / 4, size)
    weights, holds = weights_of(doubts, copies), []
    for _ in range(300):
        drawn, time = draw(weights, rng.random(size), 300)
        chances, left = chances_of(weights, time), copies * ~np.isin(np.arange(size), drawn)
        sample = (column[drawn] for column in (chances, copies, missed, spurious))
        found = Evidence(12_000, 9_000, *sample, (left / chances).max())
        right = 12_000 - left @ spurious
        recall, precision = found.recall(risk_of(1)), found.precision(risk_of(1))
        holds.append(
            [recall.low <= right / (right + left @ missed), precision.low <= right / 12_000]
        )
    assert np.mean(holds, axis=0).min() >= 0.93


def test_the_bound_from_whole_documents_holds_though_a_few_have_most_misses():
    rng, holds = np.random.default_rng(0), []
    missed = rng.negative_binomial(0.08, 0.08 / (0.08 + 0.5), 400)
    for _ in range(600):
        drawn = rng.choice(400, 50, replace=False)
        found = evidence(missed[drawn], [0] * 50, 50 / 400, clusters=np.arange(50))
        holds.append(found.most(1, 0, risk_of(1)) >= missed.sum() - missed[drawn].sum())
    assert np.mean(holds) >= 0.93


def test_a_sample_with_more_right_than_was_predicted_still_gives_a_bound():
    found = evidence([0] * 100, [-1] * 50 + [0] * 50).recall(0.05)
    assert found == evidence([0] * 100, [0] * 100).recall(0.05)
