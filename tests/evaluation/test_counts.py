"""The statistics of counts, on made-up errors and against other libraries."""

import numpy as np
import pytest
from scipy import stats
from scipy.sparse import csr_array

from pal.evaluation.bounds import chances_of, draw
from pal.evaluation.counts.clumps import clump_of, mention_clumps
from pal.evaluation.counts.correction import Sample, correct
from pal.evaluation.counts.totals import Totals
from pal.evaluation.counts.variation import Variation

SIZE, SAMPLE = 3_000, 200
HALVES = np.eye(2)[np.arange(SIZE) % 2]


def made_up(error_rate):
    """Return each sentence's predicted count, and its true one."""
    rng = np.random.default_rng(0)
    predicted = rng.poisson(1.0, (SIZE, 1))
    errors = rng.choice([-1, 1, 1, 2], (SIZE, 1)) * (rng.random((SIZE, 1)) < error_rate)
    return predicted, np.maximum(predicted + errors, 0)


def sampled(predicted, true, groups, seed, weights=None, look=1, clump=1):
    weights = np.ones(SIZE) if weights is None else weights
    rows, time = draw(weights, np.random.default_rng(seed).random(SIZE), SAMPLE)
    sample = Sample(weights, chances_of(weights, time), np.ones(SIZE), rows, np.arange(SAMPLE))
    errors, clumps = (true - predicted)[rows].astype(float), np.full(1, clump)
    counted = groups.T @ predicted + groups[rows].T @ errors
    none, correction = 0 * counted, correct(sample, csr_array(groups), csr_array(errors), clumps)
    sizes = groups.sum(axis=0)
    return Totals(counted, none, none + np.inf, (none, none), sizes, correction, look=look)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_with_uniform_sampling_it_agrees_with_samplics():
    samplics = pytest.importorskip("samplics")
    predicted, true = made_up(0.4)
    totals = sampled(predicted, true, HALVES, seed=1)
    rows = totals.correction.sample.rows
    for half, (estimate, low, high) in enumerate(np.array(totals.in_corpus())[:, :, 0].T):
        errors = (true - predicted)[rows, 0] * HALVES[rows, half]
        survey = samplics.TaylorEstimator(samplics.PopParam.total)
        survey.estimate(errors, samp_weight=np.full(SAMPLE, SIZE / SAMPLE), fpc=1 - SAMPLE / SIZE)
        base = HALVES[:, half] @ predicted[:, 0]
        assert estimate == pytest.approx(base + survey.point_est, rel=1e-12)
        assert high - low == pytest.approx(survey.upper_ci - survey.lower_ci, rel=0.12)


@pytest.mark.parametrize("error_rate", [0.004, 0.2])
def test_intervals_hold_whether_errors_are_rare_or_common(error_rate):
    predicted, true = made_up(error_rate)
    truth, weights, held = HALVES.T @ true, 1 + np.arange(SIZE) % 3.0, []
    for seed in range(150):
        totals = sampled(predicted, true, HALVES, seed, weights)
        _, low, high = totals.in_corpus()
        ((_, lowest, highest),) = totals.ratios([((0, 0), (1, 0))], is_general=False)
        ratio = truth[0, 0] / truth[1, 0]
        held.append([*((low <= truth) & (truth <= high))[:, 0], lowest <= ratio <= highest])
    assert np.mean(held) >= 0.92


def test_a_sample_with_no_error_gives_the_rule_of_three_and_a_later_one_a_wider():
    predicted, whole = made_up(0)[0], np.ones((SIZE, 1))
    estimate, _, high = sampled(predicted, predicted, whole, seed=0).in_corpus()
    assert estimate == predicted.sum()
    assert high - estimate == pytest.approx(3 * SIZE / SAMPLE, rel=0.02)
    assert sampled(predicted, predicted, whole, seed=0, look=2).in_corpus().high > high + 15


def test_a_small_group_borrows_nothing_from_a_corpus_in_which_the_model_is_right():
    predicted, is_small = made_up(0)[0], np.arange(SIZE) < 40
    true, groups = predicted + (np.arange(SIZE) < 30)[:, None], np.eye(2)[1 * is_small]
    truth, held = groups.T @ true, []
    for seed in range(150):
        totals = sampled(predicted, true, groups, seed)
        ((_, lowest, highest),) = totals.ratios([((1, 0), (0, 0))], is_general=False)
        (_, low, high), (rest, small) = totals.in_corpus(), truth[:, 0] / totals.sizes
        held.append([low[1, 0] <= truth[1, 0] <= high[1, 0], lowest <= small / rest <= highest])
    assert np.mean(held, axis=0).min() >= 0.93


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("wrong", [1, 15, 30, 60])
def test_intervals_hold_if_all_errors_are_in_a_few_lists_or_documents(wrong, sign):
    predicted, whole = np.full((SIZE, 1), 10), np.ones((SIZE, 1))
    true = predicted + sign * 10 * (np.arange(SIZE) < wrong)[:, None]
    intervals = (sampled(predicted, true, whole, seed, clump=10).in_corpus() for seed in range(100))
    assert np.mean([low <= true.sum() <= high for _, low, high in intervals]) >= 0.9


def test_a_rare_type_is_taken_to_clump_as_the_others_do():
    by_type = csr_array(np.array([[4.0, 0, 2], [4, 1, 0], [0, 0, 0]]))
    assert mention_clumps(by_type, [0, 1]) == pytest.approx([4, 37 / 11, 41 / 9])


def test_a_ratio_covers_every_version_of_what_is_in_dispute():
    counted = np.array([[10.0], [20.0]])
    totals = Totals(counted, counted - 5, counted + 5, (0 * counted + 5,) * 2, np.ones(2))
    ratios = totals.ratios([((0, 0), (1, 0))], is_general=False)
    assert ratios[0] == pytest.approx([10 / 20, 5 / 25, 15 / 15])


def in_similar(counts, is_share=False):
    """Return the interval for the sum of so many documents' counts."""
    size, table = len(counts), csr_array(counts[:, None].astype(float))
    clumps = None if is_share else clump_of(table)
    variation = Variation.of(np.arange(size), np.zeros(size, int), np.ones(size), table, 1, clumps)
    below, above = variation.margins(table.sum(axis=0)[None], 0.05)
    return counts.sum() - below.item(), counts.sum() + above.item()


@pytest.mark.parametrize("documents", [3, 10, 40])
def test_intervals_for_other_documents_hold_though_a_few_have_most_mentions(documents):
    rng = np.random.default_rng(0)
    studies = rng.negative_binomial(0.7, 0.7 / (0.7 + 3), (200, documents))  # with a mean of 3
    assert np.mean([a <= 3 * documents <= b for a, b in map(in_similar, studies)]) >= 0.93


def test_a_share_of_many_other_documents_gets_the_interval_of_clopper_and_pearson():
    expected = stats.binomtest(30, 1_000).proportion_ci()
    interval = in_similar(np.arange(1_000) < 30, is_share=True)
    assert np.divide(interval, 1_000) == pytest.approx(expected, rel=0.01)


def test_mentions_that_cluster_say_less_about_other_documents():
    def width(counts):
        return np.ptp(in_similar(np.array(counts)))

    clustered = [0, 0, 0, 20] * 50
    low, high = stats.ttest_1samp(clustered, 0).confidence_interval()
    assert width(clustered) == pytest.approx(len(clustered) * (high - low), rel=0.05)
    assert width([5] * 200) == pytest.approx(2 * 1.96 * 1000**0.5, rel=0.06)
