"""The trust-region subproblem, for a diagonal Hessian."""

import jax
import numpy as np
from pytest import approx

from lab.optimizers.trust_region.model import TrustRegionModel


@jax.jit
def solve_subproblem(gradient, eigenvalues, radius):
    model = TrustRegionModel(gradient, eigenvalues, np.eye(2), np.ones(2))
    return model.solve_subproblem(radius)


def test_interior_solution_is_the_newton_step():
    step = solve_subproblem(np.array([1.0, 2.0]), np.array([2.0, 8.0]), 1.0)
    assert np.asarray(step.z) == approx([-0.5, -0.25])


def test_boundary_solution_satisfies_the_optimality_conditions():
    gradient, eigenvalues = np.array([1.0, 2.0]), np.array([-2.0, 8.0])
    z, damped = map(np.asarray, solve_subproblem(gradient, eigenvalues, 0.3))
    assert np.linalg.norm(z) == approx(0.3, rel=0.01)
    assert damped * z == approx(-gradient)
    assert np.ptp(damped - eigenvalues) == approx(0)
    assert damped.min() >= 0


def test_hard_case_follows_negative_curvature_to_the_boundary():
    step = solve_subproblem(np.array([0.0, 6.0]), np.array([-2.0, 8.0]), 1.0)
    assert np.abs(step.z) == approx([0.8, 0.6])
