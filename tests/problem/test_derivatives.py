"""Jacobians and Hessians fit in memory, and work through custom derivatives."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import lab
from lab.problem import get_max_array_size, trace_objective


def test_the_default_solver_forms_no_jacobian_that_exceeds_the_memory():
    f = lab.Objective.from_residuals(lambda x: jnp.tile(x - 1, 10_000), np.zeros(900))
    run = lab.minimize(f, steps=0)
    assert (run.label, run.value) == ("LBFGS", 4_500_000)


def test_a_hessian_over_many_rows_is_computed_in_blocks():
    f = trace_objective(lambda x: jnp.sum(jnp.tile(x, 10**6) ** 4), np.ones(100))
    assert get_max_array_size(jax.make_jaxpr(f.compute_hessian)(np.ones(100))) == 10**8


def test_blockwise_derivatives_match_jax(monkeypatch):
    def residuals(x):
        return jnp.sin(jnp.outer(x, x[::-1] ** 2)).ravel()

    monkeypatch.setattr("lab.problem.traced_objective._MAX_BLOCK_SIZE", 50)  # Two columns of five.
    x = np.linspace(0.1, 1, 5)
    f = trace_objective(residuals, x, returns_residuals=True)
    np.testing.assert_allclose(f.linearize_residuals(x)[1], jax.jacfwd(residuals)(x), rtol=1e-13)
    np.testing.assert_allclose(f.compute_hessian(x), jax.hessian(f.evaluate_flat)(x), rtol=1e-13)


@jax.custom_vjp
def exp_with_custom_vjp(x):
    return jnp.exp(x)


exp_with_custom_vjp.defvjp(lambda x: (exp_with_custom_vjp(x),) * 2, lambda y, g: (g * y,))


def test_jacobian_and_hessian_pass_through_custom_vjp():
    x = np.array([0.5, -1.0])
    f = trace_objective(lambda x: exp_with_custom_vjp(x) - 2, x, returns_residuals=True)
    jacobian, hessian = jax.jit(lambda x: (f.linearize_residuals(x)[1], f.compute_hessian(x)))(x)
    np.testing.assert_allclose(jacobian, np.diag(np.exp(x)), rtol=1e-14)
    np.testing.assert_allclose(hessian, np.diag(2 * np.exp(2 * x) - 2 * np.exp(x)), rtol=1e-14)


@pytest.mark.parametrize(
    "solve", [lab.find_root, lambda r, x: lab.minimize(lab.Objective.from_residuals(r), start=x)]
)
def test_residuals_may_have_a_custom_vjp(solve):
    run = solve(lambda x: exp_with_custom_vjp(x) - 2, 0.0)
    assert (run.status, run.x) == ("minimum", pytest.approx(np.log(2)))


def test_callback_without_a_vmap_rule_is_swept_classified_and_plotted():
    def call_on_host(function, x):
        return jax.pure_callback(function, jax.ShapeDtypeStruct((), float), x)

    f = jax.custom_vjp(lambda x: call_on_host(np.square, x))
    f.defvjp(lambda x: (f(x), x), lambda x, g: (g * call_on_host(lambda x: 2 * x, x),))
    grid = lab.sweep(f, lab.GD(0.5), starts=[1.0, 2.0])
    assert grid.data["status"].values.tolist() == ["minimum", "minimum"]
    landscape = grid.context.get_landscape()
    np.testing.assert_allclose(landscape.values, landscape.axes[0] ** 2)
