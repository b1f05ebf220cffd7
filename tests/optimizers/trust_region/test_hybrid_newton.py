import jax
import jax.numpy as jnp
import numpy as np
import pytest
from pytest import approx

import lab
from lab.optimizers.trust_region import HybridNewton
from lab.problem import trace_objective


def solve(residuals, start, **options):
    return lab.minimize(lab.Objective.from_residuals(residuals), HybridNewton(), start, **options)


def make_polynomial(coefficients):
    """Return a cubic whose coefficients are an array, so that all cubics compile once."""
    coefficients = np.array(coefficients, float)
    return lambda x: jnp.polyval(coefficients, x)


@jax.jit
def take_first_step(f, x):
    solver, start = HybridNewton(), f.evaluate_point(x)
    return solver.step(f, start, solver.init(start, 0))


def test_full_steps_are_the_textbook_iterates():
    run = solve(make_polynomial([0, 1, 2, -3]), -4.8)
    assert run.trajectory.x[1:4] == approx([-3.426315789, -3.037452906, -3.000344234], abs=1e-9)
    assert run.x == approx(-3, abs=1e-12)


def test_full_step_costs_one_point_and_one_jacobian():
    run = solve(make_polynomial([0, 1, 2, -3]), -4.8, steps=3)
    assert (run.function_evaluations, run.hessian_evaluations) == (4, 3)


def test_double_root_with_singular_jacobian():
    run = solve(lambda p: ((p[0] - 4) ** 2, (p[1] + 3) ** 2), [6, -3])
    assert run.x == approx([4, -3], abs=1e-8)


@pytest.mark.parametrize("start", [5, 30, -200, 100])
def test_trust_region_crosses_a_plateau_where_the_full_step_overflows(start):
    def compute_current(u):
        return 9.5 * (1 - jnp.exp(14 * (u / 62 - 1))) - 5.1 * (1 - jnp.exp(19 * (u / 82 - 1)))

    assert solve(compute_current, start).x == approx(58.6140816, abs=1e-7)


@pytest.mark.parametrize("start", [1.5, -1e4])
def test_converges_where_newton_raphson_diverges(start):
    run = solve(jnp.arctan, start)
    assert run.x == approx(0, abs=1e-12)
    assert np.all(np.diff(run.trajectory.value) < 0)


@pytest.mark.parametrize("scales", [(1e9, 1), (1, 1e9), (1e-12, 1e-12), (1e30, 1), (1e-30, 1)])
def test_iterates_are_invariant_to_equation_scaling(scales):
    def solve_scaled(scales):
        scales = np.array(scales, float)
        return solve(lambda p: scales * jnp.stack([p["x"] ** 2 - 2, p["y"] ** 3 - p["x"]]), start)

    start = {"x": 3, "y": 100}
    actual, expected = solve_scaled(scales), solve_scaled((1, 1))
    assert actual.x == approx({"x": 2 ** (1 / 2), "y": 2 ** (1 / 6)}, rel=1e-9)
    assert actual.trajectory.x["y"][:14] == approx(expected.trajectory.x["y"][:14])


@pytest.mark.parametrize("A", [[[1, 2], [3, 6]], [[0.1, 0.7], [0.3, 2.1]], [[0, 0], [1, 2]]])
def test_singular_jacobian_gives_minimum_norm_least_squares_step(A):
    A, b, start = np.array(A, float), np.array([1.0, -2.0]), np.array([3.0, 1.0])
    run = solve(lambda x: A @ x - b, start, steps=1)
    assert run.x == approx(start + np.linalg.lstsq(A, b - A @ start)[0])


@pytest.mark.parametrize(
    ("coefficients", "x"),
    [([0, 1, 0, -4], 2), ([0, 1, 0, 0], 0), ([0, 1, 0, -2], 2**0.5), ([0, 1, 0, 1], 0)],
    ids=["simple root", "double root", "rounded root", "nonzero minimum"],
)
def test_step_fails_without_moving_at_a_stationary_point(coefficients, x):
    x = np.float64(x)
    result = take_first_step(
        trace_objective(make_polynomial(coefficients), x, returns_residuals=True), x
    )
    assert result.step_failed
    assert result.point.x == x


def test_step_fails_without_moving_where_the_jacobian_is_infinite():
    x = np.float64(0)
    result = take_first_step(
        trace_objective(lambda x: jnp.sqrt(x) - 1, x, returns_residuals=True), x
    )
    assert result.step_failed
    assert result.point.x == x


def test_run_ends_at_a_nonzero_local_minimum_of_the_norm():
    """Newton–Raphson cycles between 0 and 1 on x³ − 2x + 2."""
    run = solve(make_polynomial([1, 0, -2, 2]), 0)
    assert run.x == approx((2 / 3) ** 0.5)
    assert run.steps < 100


def test_non_square_system_is_rejected():
    with pytest.raises(lab.InputError, match="as many equations as unknowns, not 1 and 2"):
        solve(jnp.sum, [3, 1])
