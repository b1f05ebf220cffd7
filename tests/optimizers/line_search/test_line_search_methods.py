"""Convergence rates of the search directions, and the conditions that the line searches enforce."""

import jax
import numpy as np
import optax
import pytest
from pytest import approx

import lab
import objectives


def test_bfgs_converges_superlinearly():
    iterates = lab.minimize(objectives.rosenbrock(), lab.BFGS()).trajectory.x
    errors = np.linalg.norm(iterates - 1, axis=1)
    ratios = errors[1:] / errors[:-1]
    assert ratios[-3:].prod() < 1e-4 < ratios[-12:-9].prod()


@pytest.mark.parametrize("scale", [1e-20, 1e20])
def test_bfgs_converges_where_the_squared_gradient_is_outside_the_float32_range(scale):
    run = lab.minimize(lambda x, c: c * (x - 3) ** 2, lab.BFGS(), np.float32(0), args=(scale,))
    assert run.status == "minimum"
    assert run.x == approx(3)


def test_conjugate_gradient_solves_a_quadratic_in_n_steps():
    solver = lab.ConjugateGradient(line_search=lab.StrongWolfe(1e-9, 1e-8))
    values = lab.minimize(objectives.quadratic(5, 100, 30), solver, steps=5).trajectory.value
    assert values[5] < 1e-15 < 1e-3 < values[4]


@pytest.mark.parametrize(
    "solver",
    [
        lab.BFGS(line_search=lab.Backtracking()),
        lab.LBFGS(line_search=lab.Backtracking()),
        lab.NewtonCG(line_search=lab.Backtracking()),
        lab.ConjugateGradient(line_search=lab.Backtracking()),
        lab.GaussNewton(line_search=lab.StrongWolfe()),
    ],
    ids=lambda solver: solver.name,
)
def test_direction_works_with_non_default_line_search(solver):
    f = lab.Objective.from_residuals(lambda p: (p[0] ** 2 + p[1] - 11, p[0] + p[1] ** 2 - 7))
    run = lab.minimize(f, solver, [2, 2])
    assert (run.status, run.x) == ("minimum", approx([3, 2]))


def test_every_step_satisfies_the_strong_wolfe_conditions():
    f, c1, c2 = objectives.rosenbrock(), 0.2, 0.3
    trajectory = lab.minimize(f, lab.BFGS(line_search=lab.StrongWolfe(c1, c2)), steps=15).trajectory
    steps = np.diff(trajectory.x, axis=0)
    gradients = np.asarray(jax.jit(jax.vmap(f.grad))(trajectory.x))
    initial_slopes, final_slopes = np.vecdot(gradients[:-1], steps), np.vecdot(gradients[1:], steps)
    assert np.all(np.diff(trajectory.value) <= c1 * initial_slopes)
    assert np.all(np.abs(final_slopes) <= -c2 * initial_slopes)


def test_lbfgs_without_line_search_matches_optax():
    f = objectives.quadratic(30, condition=100, rotation=30)
    optimizers = [lab.LBFGS(0.5, None, memory_size=5), optax.lbfgs(0.5, 5, linesearch=None)]
    runs = lab.race(f, optimizers, steps=25).values()
    actual, expected = (np.diff(run.trajectory.x, axis=0) for run in runs)
    np.testing.assert_allclose(actual, expected, atol=1e-12)
