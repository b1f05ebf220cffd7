"""The test problems of Moré, Garbow and Hillstrom."""

import economy
import nist
import numpy as np
import pytest
import scipy.optimize
from pytest import approx

import lab
from objectives import MGH


@pytest.mark.parametrize("name", MGH)
def test_scipy_reaches_a_published_value_from_the_published_start(name):
    f = MGH[name]()
    functions = nist.compile_derivatives(f)
    r, jacobian = functions.residuals, functions.jacobian
    tolerances = {"xtol": 1e-15, "ftol": 1e-15, "gtol": 1e-15}
    actual = scipy.optimize.least_squares(r, f.start, jacobian, **tolerances).cost
    expected = list(f.minimum_values)
    if name == "trigonometric":
        expected.append(2.79506e-5)  # A local minimum that the paper does not list.
    assert actual in [approx(value, rel=1e-5, abs=1e-16) for value in expected]
    for x in f.minima:
        assert np.sum(r(x) ** 2) / 2 == approx(f.minimum_values[0], rel=1e-14, abs=1e-20)


def test_all_35_problems_are_registered():
    assert len(MGH) == 35


def test_invalid_size_is_rejected():
    with pytest.raises(lab.InputError, match="multiple of 4"):
        MGH["extended_powell"](6)


def test_lbfgs_needs_no_more_evaluations_than_optax_or_scipy():
    counts = np.array([economy.count_evaluations(factory()) for factory in MGH.values()])
    solved_counts, means = np.isfinite(counts).sum(axis=0), economy.compute_geometric_means(counts)
    assert solved_counts[0] == solved_counts.max() >= 33
    assert means[0] == means.min()
