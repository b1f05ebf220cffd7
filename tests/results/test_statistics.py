"""The sign test, Holm's procedure and the bootstrap interval."""

import math

import numpy as np
import pytest
from scipy import stats

from lab.results import statistics


@pytest.mark.parametrize(
    ("win_count", "loss_count"),
    [(5, 0), (6, 0), (8, 2), (9, 1), (1, 9), (33, 17), (32, 18), (1050, 950), (1040, 960)],
)
def test_sign_test_ignores_ties_and_matches_the_binomial_test(win_count, loss_count):
    p_value = stats.binomtest(win_count, win_count + loss_count).pvalue
    outcomes = np.repeat([1, 0, -1], [win_count, 7, loss_count])
    expected = win_count > loss_count and p_value < 0.05
    assert statistics.has_significant_majority(outcomes) == expected


def test_sign_p_values_match_the_binomial_sum():
    expected = [min(1, sum(math.comb(10, k) for k in range(i, 11)) / 2**9) for i in range(11)]
    np.testing.assert_allclose(statistics.compute_sign_p_value(np.arange(11), 10), expected)


def test_all_ties_are_not_significant():
    assert not statistics.has_significant_majority(np.zeros(20))


def test_holm_threshold_stops_at_the_first_p_value_that_is_too_large():
    p_values = np.array([0.04, 0.012, 0.03, 0.016])  # Limits: 0.05/4, 0.05/3, 0.05/2 and 0.05.
    assert list(p_values < statistics.compute_holm_threshold(p_values)) == [0, 1, 0, 1]
    assert statistics.compute_holm_threshold(np.array([0.02, 0.049])) == 0.05


def test_median_interval_has_about_95_percent_coverage():
    low, high = statistics.compute_median_interval(np.random.default_rng(0).normal(size=(200, 25)))
    assert 0.9 <= np.mean((low < 0) & (high > 0)) <= 0.99


def test_median_interval_accepts_infinite_and_constant_scores():
    scores = np.array([[3.0] * 9, [np.inf] * 9, [1.0] * 5 + [np.inf] * 4])
    low, high = statistics.compute_median_interval(scores)
    assert (low.tolist(), high.tolist()) == ([3, np.inf, 1], [3, np.inf, np.inf])


def test_median_interval_of_a_row_is_independent_of_the_other_rows():
    scores = np.random.default_rng(0).normal(size=(300, 11))  # Enough for several batches.
    np.testing.assert_array_equal(
        statistics.compute_median_interval(scores)[:, 0],
        statistics.compute_median_interval(scores[0]),
    )
