"""`minimize` inside `jax.jit`, `jax.vmap` and `jax.grad`."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from pytest import approx

import lab
import objectives


def compute_value(x, center=3.0):
    return jnp.sum((x - center) ** 2)


def test_jit_returns_a_pytree_that_matches_the_host_run():
    f, options = objectives.rosenbrock(), {"steps": 60, "record": 2}
    expected = lab.minimize(f, lab.BFGS(), **options)
    run = jax.jit(lambda x: lab.minimize(f, lab.BFGS(), [x, 1], **options))(-1.2)
    assert (run.status, run.status_code) == (expected.status, expected.status_code)
    assert (run.steps, run.evaluations) == (expected.steps, expected.evaluations)
    np.testing.assert_allclose(run.x, expected.x, rtol=1e-10)
    log, row_count = run.trajectory, expected.steps // 2 + 1
    np.testing.assert_allclose(log.x[:row_count], expected.trajectory.x[:row_count], atol=1e-8)
    assert len(log.step) == 31 and np.isnan(log.value[row_count:]).all()


def test_vmap_over_starts_rates_tolerances_and_seeds():
    f = lab.Objective.from_data(lambda w, rows: jnp.mean((w - rows) ** 2), np.arange(7.0))

    def solve(start, rate, target, seed):
        options = {"batch_size": 3, "steps": 30, "target_value": target, "seed": seed}
        return lab.minimize(f, lab.GD(rate), start, **options)

    inputs = np.array([0.0, 9.0]), np.array([0.1, 0.02]), np.array([4.5, 0.0]), np.array([1, 2])
    runs = jax.vmap(solve)(*inputs)
    assert runs.status.tolist() == ["target", "budget"]
    for index, row in enumerate(zip(*inputs, strict=True)):
        expected = solve(*row)
        assert (runs.x[index], runs.steps[index]) == (approx(expected.x), expected.steps)


@pytest.mark.parametrize(
    "make_optimizer",
    [lab.GD, optax.sgd, lambda rate: lab.GD(lambda step: rate)],
    ids=["rule", "optax", "schedule"],
)
def test_unrolled_derivatives_match_the_closed_form(make_optimizer):
    def solve(rate, start, center):
        options = {"steps": 50, "grad_tol": 0, "args": (center,), "differentiate": "unrolled"}
        return lab.minimize(compute_value, make_optimizer(rate), start, **options).x

    def solve_exactly(rate, start, center):
        return center + (start - center) * (1 - 2 * rate) ** 50

    actual, expected = (
        jax.jit(jax.grad(g, (0, 1, 2)))(0.01, 1.0, 3.0) for g in (solve, solve_exactly)
    )
    np.testing.assert_allclose(actual, expected, rtol=1e-12)


def test_unrolled_derivative_of_a_log_matches_finite_differences():
    @jax.jit
    def compute_area(rate):
        options = {"steps": 20, "grad_tol": 0, "record": True, "differentiate": "unrolled"}
        return lab.minimize(objectives.booth(), lab.Adam(rate), **options).trajectory.value.sum()

    difference = float(compute_area(0.1 + 1e-6) - compute_area(0.1 - 1e-6)) / 2e-6
    assert jax.grad(compute_area)(0.1) == approx(difference, rel=1e-6)


@pytest.mark.parametrize(("center", "options"), [(2.0, {"grad_tol": 1e-9}), (0.0, {})])
def test_unrolled_derivative_after_early_termination_and_from_the_minimum(center, options):
    def solve(center):
        return minimize_from(
            0.0, lab.GD(0.5), args=(center,), differentiate="unrolled", **options
        ).x

    assert jax.jit(jax.grad(solve))(center) == 1


def test_changed_global_of_a_schedule_takes_effect():
    optimizer = lab.GD(lambda step: rate)
    for rate in (0.1, 0.2):
        x = jax.vmap(lambda start: lab.minimize(compute_value, optimizer, start, steps=1).x)(
            np.zeros(1)
        )
        assert x == approx([6 * rate])


def minimize_from(start=0.0, optimizer=None, **options):
    return lab.minimize(compute_value, optimizer or lab.GD(0.1), start, **options)


INVALID_CALLS = {
    'start needs differentiate="unrolled"': lambda a: minimize_from(a).x,
    "hyperparameter of GD needs": lambda a: minimize_from(optimizer=lab.GD(a)).x,
    "a hyperparameter of GD": lambda a: minimize_from(optimizer=lab.GD(lambda step: a)).x,
    "hyperparameter of optax": lambda a: minimize_from(optimizer=optax.sgd(a)).x,
    "cannot pass through BFGS": lambda a: minimize_from(a, lab.BFGS(), differentiate="unrolled").x,
    "steps must be a concrete number": lambda a: minimize_from(steps=a).x,
    "trajectory needs record=True": lambda a: minimize_from(args=(a,)).trajectory,
    "run.message is not available": lambda a: minimize_from(args=(a,)).message,
    "run.plot is not available": lambda a: minimize_from(args=(a,)).plot(),
    "A log of 2,000,000,001 rows": lambda a: minimize_from(np.ones(999), steps=2e9, record=True),
    "lab.race cannot run inside": lambda a: lab.race(compute_value, [lab.GD()], a),
    "lab.sweep cannot run inside": lambda a: lab.sweep(compute_value, lab.GD(), starts=[a]),
    "lab.compare cannot run inside": lambda a: lab.compare(compute_value, [lab.GD], start=a),
    "lab.explain cannot run inside": lambda a: lab.explain(compute_value, lab.GD(), a),
    "lab.crosscheck cannot run inside": lambda a: lab.crosscheck(lab.GD(a)),
}


@pytest.mark.parametrize("message", INVALID_CALLS)
@pytest.mark.parametrize(
    "transform", [jax.grad, lambda f: jax.jacfwd(jax.jit(f))], ids=["grad", "jacfwd_of_jit"]
)
def test_invalid_use_is_named(transform, message):
    with pytest.raises(lab.InputError, match=message):
        jax.eval_shape(transform(INVALID_CALLS[message]), 0.1)


def test_traced_status_names_status_code():
    with pytest.raises(lab.InputError, match=r"Use run\.status_code"):
        jax.eval_shape(lambda a: minimize_from(a).status, 0.1)


def test_warm_start_is_allowed_with_stop_gradient():
    def solve(center):
        return minimize_from(jax.lax.stop_gradient(center) + 1, args=(center,)).x

    assert jax.jit(jax.grad(solve))(2.0) == approx(1)
