"""`TrustRegion` follows long curved valleys within the default step limit."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from pytest import approx

import lab
from objectives import MGH


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("biggs_exp6", [1, 2, 1, 1, 1, 1]),
        # NIST's two starts for MGH10 and for MGH17.
        ("meyer", [2, 400_000, 25_000]),
        ("meyer", [0.02, 4000, 250]),
        ("osborne_1", [50, 150, -100, 1, 2]),
        ("osborne_1", [0.5, 1.5, -1, 0.01, 0.02]),
    ],
)
def test_default_solver_minimizes_a_scalar_sum_of_squares(name, start):
    f = MGH[name]()
    run = lab.minimize(lambda x: f(x), start=start)
    assert (run.label, run.status) == ("TrustRegion", "minimum")
    assert run.value == approx(f.minimum_values[0], rel=1e-5, abs=1e-20)


@pytest.mark.parametrize("stiffness", [1e2, 1e4, 1e6, 1e8])
def test_step_count_stays_small_in_a_narrow_parabolic_valley(stiffness):
    """Newton's method with straight steps needs a number proportional to the cube root."""
    weights = np.array([1, stiffness])

    def f(p):
        return weights @ jnp.stack([1 - p[0], p[1] - p[0] ** 2]) ** 2

    run = lab.minimize(f, lab.TrustRegion(), [-1.2, 1])
    assert (run.status, run.x) == ("minimum", approx([1, 1]))
    assert np.all(np.diff(run.trajectory.value) <= 0)
    assert run.steps < 100


def test_corrector_supports_custom_vjp():
    @jax.custom_vjp
    def square(x):
        return x * x

    square.defvjp(lambda x: (x * x, x), lambda x, cotangent: (2 * x * cotangent,))
    run = lab.minimize(lambda p: square(1 - p[0]) + 1e4 * square(p[1] - p[0] ** 2), start=[-1.2, 1])
    assert (run.label, run.status, run.x) == ("TrustRegion", "minimum", approx([1, 1]))
