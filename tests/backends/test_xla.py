"""A vectorized run computes what the same run computes on its own."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from jax import lax
from pytest import approx

import lab
import objectives
from lab.backends.batch_axes import get_state_axes
from lab.core import init_run, trace_step
from lab.studies.single_runs import build_problem

MATRIX = np.random.default_rng(0).normal(size=(300, 4))


FUNCTIONS = {
    "elementary": lambda x: jnp.sum(jnp.sin(x) ** 2 + jnp.exp(x / 9) / (1 + x[0] ** 2)),
    "product": lambda x: jnp.sum((MATRIX[:4] @ x - 1) ** 2),
    "data": lambda x: jnp.mean(jax.nn.softplus(MATRIX @ x) + jax.nn.relu(MATRIX @ x - 1)),
    "reshaped": lambda x: jnp.sum((x.reshape(2, 2).T @ x.reshape(2, 2) - np.eye(2)) ** 2),
    "gather": lambda x: jnp.sum((x[np.array([0, 2, 2, 1])] - 1) ** 2),
    "sort": lambda x: jnp.sum((jnp.sort(x) - np.arange(4)) ** 2) + jnp.max(x),
    "fft": lambda x: jnp.sum(jnp.abs(jnp.fft.fft(x) - 1) ** 2),
    "solve": lambda x: jnp.sum(jnp.linalg.solve(MATRIX[:4] + jnp.diag(x * x), x) ** 2),
    "scan": lambda x: lax.scan(lambda total, a: (total / 2 + (a - 1) ** 2, None), 0.0, x)[0],
    "branch": lambda x: lax.cond(x[0] > 0, lambda: x @ x, lambda: jnp.sum((x + 1) ** 2)),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_sweep_matches_plain_jax_loop(name, capfd):
    f, starts = FUNCTIONS[name], np.random.default_rng(1).uniform(-1, 1, (3, 4))
    grid = lab.sweep(f, lab.GD(0.01), starts=starts, steps=20, grad_tol=0)
    x, gradient = starts, jax.jit(jax.vmap(jax.grad(f)))
    for _ in range(20):
        x = x - 0.01 * gradient(x)
    np.testing.assert_allclose(grid.data["x"], x, rtol=1e-10)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(("size", "dtype"), [(16, "float32"), (30, "float64")])
def test_strided_slices_in_a_run(size, dtype):
    f = objectives.quadratic(size, condition=100, rotation=30)
    x = f.start
    for _ in range(3):
        x = x - 1e-3 * f.grad(x)
    np.testing.assert_allclose(lab.minimize(f, lab.GD(1e-3), steps=3, dtype=dtype).x, x, rtol=1e-5)


@pytest.mark.parametrize(("size", "dtype"), [(16, "float32"), (30, "float64")])
def test_transposed_reshape_in_a_sweep(size, dtype):
    def f(x):
        return jnp.sin(x.reshape(2, -1).T.ravel() * np.arange(size, dtype=dtype)) @ x

    starts = np.random.default_rng(0).random((40, size), dtype)
    gradient = jax.jit(jax.vmap(jax.grad(f)))
    x, tolerance = starts - 1e-3 * gradient(starts), 100 * np.finfo(dtype).eps
    data = lab.sweep(f, lab.GD(1e-3), starts=starts, steps=1).data
    np.testing.assert_allclose(data["x"], x, atol=tolerance)
    np.testing.assert_allclose(data["grad_norm"], np.linalg.norm(gradient(x), axis=1), tolerance)


def test_unused_constant_is_accepted():
    counts = np.arange(3)
    run = lab.minimize(
        lambda x: jnp.sum((x - 1 + 0 * jnp.asarray(counts)) ** 2), lab.GD(0.1), np.zeros(3)
    )
    assert run.status == "minimum"


@pytest.mark.parametrize("optimizer", [lab.Nesterov, lab.Newton, optax.adam])
def test_sweep_matches_single_runs(optimizer):
    f, rates = objectives.himmelblau(), [1e-3, 1e-2, 0.9]
    starts = np.random.default_rng(2).uniform(-4, 4, (1500, 2))
    options = {"steps": 400, "grad_tol": 1e-5}
    data = lab.sweep(f, optimizer, {"learning_rate": rates}, starts=starts, **options).data
    for rate in rates:
        for start in (0, 700, 1499):
            single = (
                lab.Optax(optimizer, learning_rate=rate)
                if optimizer is optax.adam
                else optimizer(rate)
            )
            run = lab.minimize(f, single, starts[start], **options)
            cell = data.sel(learning_rate=rate, start=start)
            assert (cell["status"], cell["steps"]) == (run.status, run.steps)
            np.testing.assert_allclose(cell["x"], run.x, rtol=1e-8)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize(
    "names",
    ["atan", "sin cos tan asin acos sinh cosh tanh asinh atanh exp expm1 log log1p sqrt cbrt"],
)
def test_vectorized_elementary_functions(names, dtype):
    def total(library, x):
        return sum(getattr(library, name)(x) for name in names.split())

    starts = np.linspace(0.05, 0.9, 300)
    grid = lab.sweep(
        lambda x: total(jnp, x),
        lab.GD(0),
        starts=starts,
        steps=2,
        dtype=dtype,
        grad_tol=0,
        record=True,
    )
    for values in (grid.data["value"], *grid.data["trajectory_value"].T):
        np.testing.assert_allclose(values, total(np, starts), rtol=1e-5, atol=1e-5)


def test_optax_line_search_in_a_sweep():
    starts = np.random.default_rng(3).uniform(-2, 2, (40, 2))
    data = lab.sweep(objectives.rosenbrock(), optax.lbfgs(), starts=starts).data
    assert (data["status"] == "minimum").all()
    np.testing.assert_allclose(data["x"], 1, rtol=1e-7)


def test_diverging_run_does_not_affect_its_chunk():
    f, starts = objectives.rosenbrock(), np.random.default_rng(4).uniform(-1, 1, (256, 2))
    options = {"steps": 10**9, "grad_tol": 1e-6}  # It would take hours to wait for the bad run.
    clean = lab.sweep(f, lab.Nesterov(5e-4), starts=starts, **options).data
    starts[100] = 1e80
    with_outlier = lab.sweep(f, lab.Nesterov(5e-4), starts=starts, **options).data
    assert with_outlier["status"][100] == "diverged"
    assert with_outlier.drop_sel(start=100).identical(clean.drop_sel(start=100))


def test_float32_start_with_float64_data():
    run = lab.minimize(FUNCTIONS["product"], optax.lbfgs(), np.zeros(4, np.float32))
    assert (run.x.dtype, run.status) == (np.float32, "minimum")
    assert run.x == approx(np.linalg.solve(MATRIX[:4], np.ones(4)), rel=1e-3)


def test_step_counters_are_shared_and_moments_are_not():
    spec = build_problem(objectives.booth(), None, {}).make_run_spec(lab.Adam())
    state = jax.eval_shape(init_run, spec, np.zeros(2))
    axes = get_state_axes(state, trace_step(spec)).iteration
    solver_axes = jax.tree.structure(state.iteration.solver_state).flatten_up_to(axes.solver_state)
    assert (axes.step, solver_axes) == (None, [None, 0, 0])
