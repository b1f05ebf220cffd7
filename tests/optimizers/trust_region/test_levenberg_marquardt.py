import jax.numpy as jnp
import numpy as np
import pytest
from pytest import approx

import lab
from objectives import MGH


def test_iterates_are_invariant_to_parameter_scaling():
    t = np.linspace(0, 4, 20)

    def compute_iterates(scales):
        def compute_residuals(p):
            amplitude, rate = p / scales
            return amplitude * jnp.exp(-rate * t) - 3 * np.exp(-t / 2)

        f = lab.Objective.from_residuals(compute_residuals)
        return lab.minimize(f, start=5 * scales, steps=6).trajectory.x / scales

    actual, expected = compute_iterates(np.array([1e9, 1e-7])), compute_iterates(np.ones(2))
    np.testing.assert_allclose(actual, expected, rtol=1e-9)


@pytest.mark.parametrize("condition_number", [10, 1e9], ids=["Cholesky", "SVD"])
def test_fits_30_parameters(condition_number):
    rng = np.random.default_rng(0)
    u, _, vt = np.linalg.svd(rng.standard_normal((60, 30)), full_matrices=False)
    A, expected = u * np.geomspace(1, 1 / condition_number, 30) @ vt, rng.uniform(-1, 1, 30)
    f = lab.Objective.from_residuals(lambda x: A @ (jnp.sinh(x) - np.sinh(expected)))
    run = lab.minimize(f, lab.LevenbergMarquardt(), np.full(30, 0.5))
    assert run.x == approx(expected, abs=1e-7)
    assert run.steps < 30


@pytest.mark.parametrize("name", ["brown_dennis", "meyer", "jennrich_sampson"])
def test_default_solver_fits_large_residual_problems(name):
    f = MGH[name]()
    run = lab.minimize(f)
    assert (run.status, run.value) == ("minimum", approx(f.minimum_values[0], rel=1e-5))
