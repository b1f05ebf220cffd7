"""Linear regression, compared with NIST's certified values and with scikit-learn."""

import re

import numpy as np
import pytest
from model_datasets import DIABETES_X, DIABETES_Y
from sklearn import linear_model, preprocessing

import lab
import objectives

NIST_PROBLEMS = ["Filip", "Longley", "NoInt1", "NoInt2", "Norris", "Pontius"]
NIST_PROBLEMS += [f"Wampler{i}" for i in range(1, 6)]


@pytest.mark.parametrize("name", NIST_PROBLEMS)
def test_solution_matches_nist_to_five_digits(name, reference_file):
    text = reference_file(f"nist_linear/{name}.dat").read_text()
    expected = np.array(re.findall(r"^\s+B\d+\s+(\S+)\s+\S+\s*$", text, re.M), float)
    rows, intercept = np.loadtxt(text.splitlines()[60:]), not name.startswith("NoInt")
    degree = (len(expected) - intercept) // (rows.shape[1] - 1)
    model = objectives.linear_regression(rows[:, 1:], rows[:, 0], intercept, degree=degree)
    np.testing.assert_allclose(lab.minimize(model).x, expected, rtol=1e-5)
    np.testing.assert_allclose(model.minima[0], expected, rtol=1e-5)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("intercept", [False, True])
def test_polynomial_ridge_regression_matches_scikit_learn(standardize, intercept):
    X, y = DIABETES_X[:, 2:4], DIABETES_Y
    model = objectives.linear_regression(
        X, y, intercept, degree=2, ridge=3, standardize=standardize
    )
    terms = preprocessing.PolynomialFeatures(2, include_bias=False).fit_transform(X)
    reference = linear_model.Ridge(3 * len(y), fit_intercept=intercept, solver="svd").fit(terms, y)
    expected = [reference.intercept_, *reference.coef_] if intercept else reference.coef_
    coefficients = model.coefficients(lab.minimize(model).x)
    np.testing.assert_allclose(list(coefficients.values()), expected, rtol=1e-7)
    assert list(coefficients)[-5:] == ["x1", "x2", "x1^2", "x1*x2", "x2^2"]
    (x,) = model.minima
    np.testing.assert_allclose(model.predict(x, X[:5]), reference.predict(terms[:5]))
    assert model.scores(x) == {"training": pytest.approx(reference.score(terms, y))}
    # Full-batch runs evaluate the QR-reduced cost, and minibatch runs the row-wise cost.
    assert model(x) == pytest.approx(model.data(x).item(), rel=1e-10)


def test_tiled_qr_of_a_tall_matrix_matches_lstsq():
    X = np.random.default_rng(0).normal(size=(40_001, 3))
    y = np.sin(X).sum(axis=1)
    expected, *_ = np.linalg.lstsq(X, y)
    (actual,) = objectives.linear_regression(X, y, intercept=False).minima
    np.testing.assert_allclose(actual, expected, rtol=1e-12)
