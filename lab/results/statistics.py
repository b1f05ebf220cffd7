"""Confidence intervals and significance tests. A failed run has an infinite score."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from lab.problem import HostArray
from lab.results.lazy_imports import stats

SIGNIFICANCE_LEVEL = 0.05
_RESAMPLE_COUNT = 2000
_MAX_BATCH_ELEMENTS = 2**22  # Bounds the memory that resampling uses.


def compute_median_interval(scores: HostArray) -> HostArray:
    """Return [low, high], the 95% percentile bootstrap interval of the last axis's median."""
    # scipy interpolates between resampled medians, which gives NaN and a warning if one is
    # infinite. So take the nearest order statistics from its distribution.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        medians = stats.bootstrap(
            (scores,),
            np.median,
            n_resamples=_RESAMPLE_COUNT,
            batch=max(1, _MAX_BATCH_ELEMENTS // scores.size),
            axis=-1,
            method="percentile",
            rng=0,
        ).bootstrap_distribution
    levels = [SIGNIFICANCE_LEVEL / 2, 1 - SIGNIFICANCE_LEVEL / 2]
    return np.asarray(np.quantile(medians, levels, axis=-1, method="nearest"))


def compute_sign_p_value(win_count: ArrayLike, sample_size: ArrayLike) -> HostArray:
    """Return the p-values of two-sided sign tests, or 1 where the wins are not a majority."""
    upper_tail = stats.binom.sf(np.asarray(win_count) - 1, np.asarray(sample_size), 0.5)
    return np.asarray(np.minimum(2 * upper_tail, 1))


def has_significant_majority(outcomes: HostArray) -> HostArray:
    """Whether positive `outcomes` outnumber negative ones along the last axis, by a sign test."""
    p_values = compute_sign_p_value(np.sum(outcomes > 0, axis=-1), np.sum(outcomes != 0, axis=-1))
    return p_values < SIGNIFICANCE_LEVEL


def compute_holm_threshold(p_values: HostArray) -> float:
    """Return the p-value below which Holm's (1979) procedure rejects, at a family-wise 5%."""
    thresholds = SIGNIFICANCE_LEVEL / np.arange(len(p_values), 0, -1)
    return float(np.min(thresholds[np.sort(p_values) >= thresholds], initial=SIGNIFICANCE_LEVEL))


def compute_min_sample_size(test_count: int, loss_count: int = 0) -> int:
    """The fewest paired samples at which a sign test can pass the first step of Holm's procedure.

    The family has `test_count` tests, and `loss_count` of the samples are losses.
    """
    size = loss_count + 1
    while test_count * compute_sign_p_value(size - loss_count, size) >= SIGNIFICANCE_LEVEL:
        size += 1
    return size
