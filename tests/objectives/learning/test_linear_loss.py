"""The loss and the minimum of `objectives.linear_regression`."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import lab
import objectives


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("row_count", [2, 50, 30_000])
def test_loss_is_half_the_mean_squared_residual(row_count, intercept):
    rng = np.random.default_rng(row_count)
    X, y = rng.normal(size=(row_count, 3)), rng.normal(size=row_count)
    design_matrix = np.column_stack([np.ones(row_count), X]) if intercept else X
    theta = rng.normal(size=design_matrix.shape[1])
    for target in (y, y[:, None], y.tolist()):
        f = objectives.linear_regression(X, target, intercept)
        assert f(theta) == approx(np.mean((design_matrix @ theta - y) ** 2) / 2, rel=1e-12)
    expected_minima = [approx(np.linalg.lstsq(design_matrix, y)[0])] if row_count > 3 else []
    assert f.minima == expected_minima


def test_newton_recovers_the_coefficients_of_badly_scaled_columns():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "income": rng.normal(5e4, 2e4, 200),
            "age": rng.normal(40, 10, 200),
            "rate": rng.normal(0.05, 0.01, 200),
            "year": rng.normal(2015, 3, 200),
        }
    )
    f = objectives.linear_regression(X, X @ [0.3, 200, -9e4, 50] - 1e5)
    run = lab.minimize(f, lab.Newton())
    assert run.status == "minimum"
    assert run.x == approx([-1e5, 0.3, 200, -9e4, 50], rel=1e-7)
    assert f.parameter_names == ["intercept", *X.columns]


def test_collinear_columns_have_no_unique_minimum():
    x = np.linspace(0, 1, 20)
    f = objectives.linear_regression(np.column_stack([x, 2 * x]), 1 + x**2)
    assert not f.minima
    assert lab.minimize(f, lab.GD(0.5)).status == "flat"
