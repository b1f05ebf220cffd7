"""The custom derivatives, against central differences."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from lab.optimizers.first_order.safe_math import compute_matrix_power, compute_q_factor, safe_sqrt

A, DIRECTION = np.random.default_rng(0).normal(size=(2, 3, 3))


def assert_jvp_matches_central_difference(function, x, dx):
    differentiate = jax.jit(lambda x: jax.jvp(function, (x,), (dx,)))
    (upper, _), (lower, _) = differentiate(x + 1e-6 * dx), differentiate(x - 1e-6 * dx)
    assert_allclose(differentiate(x)[1], (upper - lower) / 2e-6, atol=1e-7)


def test_sqrt_has_the_derivative_zero_at_zero():
    assert jax.vmap(jax.grad(safe_sqrt))(np.array([0.0, 4.0])).tolist() == [0, 0.25]


@pytest.mark.parametrize("H", [A @ A.T, np.eye(3)], ids=["distinct", "repeated"])
def test_matrix_power_is_differentiable_for_any_eigenvalues(H):
    def compute_power(t):
        return compute_matrix_power(H + t * (DIRECTION + DIRECTION.T), 0.1 + t, -0.25)

    assert_jvp_matches_central_difference(compute_power, 0.0, 1.0)


@pytest.mark.parametrize("mask", [[1, 1, 1], [1, 1, 0], [0, 0, 0]], ids=str)
def test_q_factor_is_differentiable_with_zero_columns(mask):
    assert_jvp_matches_central_difference(compute_q_factor, A * mask, DIRECTION * mask)
