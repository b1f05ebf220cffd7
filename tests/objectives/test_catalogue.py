"""The values and stationary points of the test functions."""

import math

import jax
import numpy as np
import pytest
from pytest import approx

import objectives

EIGENVALUE_SIGNS = {"minimum": {1}, "maximum": {-1}, "saddle": {-1, 1}, "flat": {0}}


@pytest.mark.parametrize("name", objectives.CATALOGUE)
def test_listed_points_are_stationary_and_correctly_classified(name):
    f = objectives.CATALOGUE[name]()
    low, high = np.transpose(f.window)
    assert np.all((low < f.start) & (f.start < high))
    assert f.stationary_points
    compute_derivatives = jax.jit(lambda x: (f.grad(x), f.hessian(x)))
    for point in f.stationary_points:
        gradient, hessian = jax.device_get(compute_derivatives(point.x))
        assert np.abs(gradient).max() < 1e-6
        if name == "ackley":  # It is not differentiable at its minimum, so compare values.
            compute_value = jax.jit(f)
            assert float(compute_value(point.x)) == 0 < float(compute_value(point.x + 1e-9))
        else:
            signs = set(np.sign(np.linalg.eigvalsh(np.atleast_2d(hessian))))
            assert signs == EIGENVALUE_SIGNS[point.kind]


@pytest.mark.parametrize(
    ("f", "x", "expected"),
    [
        (objectives.rosenbrock(), [-1.2, 1], 24.2),
        (objectives.rosenbrock(4), [0, 0, 0, 0], 3),
        (objectives.beale(), [1, 1], 14.203125),
        (objectives.himmelblau(), [-0.270845, -0.923039], 181.617),
        (objectives.booth(), [0, 0], 74),
        (objectives.six_hump_camel(), [0.0898, -0.7126], -1.031628),
        (objectives.rastrigin(3), [0.5, 1, 2], 25.25),
        (objectives.ackley(), [1, 1], 20 - 20 * math.exp(-0.2)),
        (objectives.ackley(1), [0.5], 20 + math.e - 20 * math.exp(-0.1) - math.exp(-1)),
        (objectives.styblinski_tang(5), [-2.903534] * 5, -39.16617 * 5),
    ],
)
def test_value_matches_the_reference(f, x, expected):
    assert float(jax.jit(lambda: f(x))()) == approx(expected, rel=1e-5)
