"""Implicit derivatives match closed forms and finite differences."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from pytest import approx

import lab

RANDOM = np.random.default_rng(0)
A, B = RANDOM.normal(size=(12, 3)), RANDOM.normal(size=12)


def compute_ridge_loss(w, ridge, b):
    return jnp.sum((A @ w - b) ** 2) + ridge * w @ w


def solve_ridge(ridge, b):
    run = lab.minimize(compute_ridge_loss, start=np.zeros(3), args=(ridge, b))
    return run.x, run.value


def solve_ridge_exactly(ridge, b):
    w = jnp.linalg.solve(A.T @ A + ridge * np.eye(3), A.T @ b)
    return w, compute_ridge_loss(w, ridge, b)


def compute_cube_root(a):
    return lab.find_root(lambda x: x**3 - a, 1.0).x


def assert_trees_close(actual, expected, rtol):
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=rtol), actual, expected)


@pytest.mark.parametrize("differentiate", [jax.jacfwd, jax.jacrev])
def test_ridge_regression(differentiate):
    actual, expected = (
        jax.jit(differentiate(solve, (0, 1)))(0.7, B)
        for solve in (solve_ridge, solve_ridge_exactly)
    )
    assert_trees_close(actual, expected, rtol=1e-9)


def test_cube_root_to_second_order_under_vmap():
    a = np.array([0.5, 8.0, 1000.0])
    first, second = jax.jit(jax.vmap(jax.value_and_grad(jax.grad(compute_cube_root))))(a)
    assert_trees_close((first, second), (a ** (-2 / 3) / 3, -2 / 9 * a ** (-5 / 3)), rtol=1e-9)


def test_gradient_without_jit_and_gradient_of_jit():
    assert jax.grad(compute_cube_root)(8.0) == approx(1 / 12, rel=1e-9)
    assert jax.grad(jax.jit(compute_cube_root))(8.0) == approx(1 / 12, rel=1e-9)


def test_pytree_with_integer_arguments_and_held_out_data_matches_finite_differences():
    def loss(p, batch, scale, columns):
        features, labels = batch
        margins = labels * (features[:, columns] @ p["w"] + p["b"])
        return jnp.mean(jax.nn.softplus(-scale * margins))

    @jax.jit
    def compute_held_out_loss(theta):
        f = lab.Objective.from_data(
            loss,
            (A[:9] + theta[0] * A[:9] ** 2, np.sign(B[:9])),
            {"w": np.zeros(2), "b": 0},
            penalty=lambda p: theta[1] * p["w"] @ p["w"],
            held_out=(A[9:], np.sign(B[9:])),
        )
        return lab.minimize(f, lab.BFGS(), args=(theta[2], np.array([2, 0]))).held_out_value

    theta, h = np.array([0.1, 0.05, 1.5]), 1e-4
    differences = [
        compute_held_out_loss(theta + e) - compute_held_out_loss(theta - e) for e in h * np.eye(3)
    ]
    assert jax.grad(compute_held_out_loss)(theta) == approx(np.divide(differences, 2 * h), rel=1e-4)


def test_many_parameters_without_forming_the_hessian():
    curvatures = np.linspace(1, 9, 400)

    def solve(b):
        def f(x):
            return jnp.sum(curvatures * x**2 / 2 - b * x) + jnp.sum(jnp.diff(x) ** 2) / 2

        return jnp.sum(lab.minimize(f, lab.GD(0.1), np.zeros(400)).x ** 2)

    differences = np.diff(np.eye(400), axis=0)
    hessian, b = np.diag(curvatures) + differences.T @ differences, np.sin(np.arange(400))
    expected = 2 * np.linalg.solve(hessian, np.linalg.solve(hessian, b))
    np.testing.assert_allclose(jax.jit(jax.grad(solve))(b), expected, atol=1e-8)


def test_objective_with_a_custom_vjp():
    exp = jax.custom_vjp(lambda x: jnp.exp(x))
    exp.defvjp(lambda x: (exp(x),) * 2, lambda y, g: (g * y,))

    def solve(a):
        return lab.minimize(lambda x: exp(x) - a * x, lab.GD(0.3), 0.0).x

    assert jax.jit(jax.grad(solve))(2.0) == approx(0.5, rel=1e-8)


def test_derivative_is_nan_unless_the_status_is_minimum():
    def solve(center, curvature):
        run = lab.minimize(lambda x: curvature * (x - center) ** 2, lab.GD(0.25), 1.0, record=True)
        return run.x, run.status_code

    curvatures = np.array([1, 1e-6, -1, 0])
    derivatives, codes = jax.jit(jax.vmap(jax.grad(solve, has_aux=True), (None, 0)))(
        2.0, curvatures
    )
    assert [list(lab.Status)[code] for code in codes] == ["minimum", "budget", "diverged", "flat"]
    np.testing.assert_allclose(derivatives, [1, np.nan, np.nan, np.nan])


def test_implicit_derivative_of_the_trajectory_is_nan():
    def get_first_value(a):
        return lab.minimize(
            lambda x: (x - a) ** 2, lab.GD(0.25), 1.0, record=True
        ).trajectory.value[1]

    assert np.isnan(jax.jit(jax.grad(get_first_value))(2.0))


def test_objective_without_second_derivatives_is_refused():
    def call_on_host(function, x):
        return jax.pure_callback(function, jax.ShapeDtypeStruct((), float), x)

    f = jax.custom_vjp(lambda x: call_on_host(np.square, x))
    f.defvjp(lambda x: (f(x), x), lambda x, g: (g * call_on_host(lambda x: 2 * x, x),))
    with pytest.raises(lab.InputError, match="needs second derivatives"):
        jax.eval_shape(jax.grad(lambda a: lab.minimize(lambda x: f(x - a), lab.GD(0.1), 0).x), 1.0)
