"""Each logged row belongs to its step, and logging changes no result."""

import jax.numpy as jnp
import numpy as np
import pytest

import lab
import objectives


@pytest.mark.parametrize("size", [2, 300])
@pytest.mark.parametrize(
    "record", [True, 7, lab.Record(megabytes=0.02), lab.Record(3, megabytes=0.1)]
)
def test_logged_rows_match_their_steps(size, record):
    steps, start = {2: 28_001, 300: 2001}[size], np.arange(1.0, size + 1)
    run = lab.minimize(lambda x: x @ x, lab.GD(1e-5), start, steps=steps, record=record)
    log = run.trajectory
    assert (log.step[0], log.x_step[0], log.step[-1], log.x_step[-1]) == (0, 0, steps, steps)
    assert len(set(np.diff(log.step[:-1]))) == len(set(np.diff(log.x_step[:-1]))) == 1
    np.testing.assert_allclose(log.x, np.outer((1 - 2e-5) ** log.x_step, start), rtol=1e-10)
    np.testing.assert_allclose(
        log.value, (1 - 2e-5) ** (2 * log.step) * (start @ start), rtol=1e-10
    )
    np.testing.assert_allclose(log.grad_norm, 2 * np.sqrt(log.value), rtol=1e-10)
    if isinstance(record, lab.Record):
        assert 0.4 < log.x[:-1].nbytes / (1e6 * record.megabytes) <= 1


def test_sweep_log_matches_single_runs():
    f, rates = objectives.bowl(), [0.4, 0.1, 2.0]
    grid = lab.sweep(f, lab.GD(), {"learning_rate": rates}, grad_tol=1e-6, record=True)
    for rate in rates:
        log = lab.minimize(f, lab.GD(rate), grad_tol=1e-6).trajectory
        cell = grid.data.sel(learning_rate=rate).dropna("step")
        np.testing.assert_allclose(cell["trajectory_x"], log.x)
        np.testing.assert_allclose(cell["trajectory_value"], log.value)
    assert len(grid.best().trajectory.x) == grid.best().steps + 1


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize(
    "f",
    [
        lambda x: x**4,
        lambda x: jnp.cosh(x) + jnp.sin(x),
        lambda x: 3 * x - jnp.log(x),
        lambda x: x**12,
    ],
)
def test_termination_does_not_depend_on_logging(f, dtype):
    over, options = {"learning_rate": np.geomspace(1e-3, 1e3, 50)}, {"start": 1.3, "dtype": dtype}
    unlogged, logged = (
        lab.sweep(f, lab.GD(), over, steps=200, record=r, **options).data for r in (False, True)
    )
    diverged = (logged["status"] == "diverged").values
    assert (unlogged["status"] == logged["status"]).all() and np.isfinite(unlogged["value"]).all()
    assert diverged.any() and (unlogged["steps"] == logged["steps"])[diverged].all()


def test_infinite_barrier_ends_an_unlogged_run():
    barrier = np.array([0, np.inf])
    f = lambda x: (x + 5) ** 2 + jnp.where(x < 0, barrier, 0).sum()  # noqa: E731
    run = lab.minimize(f, lab.GD(0.001), 1.0, record=False)
    assert run.status == "diverged" and run.x > 0


def test_rule_receives_the_value_in_an_unlogged_run():
    paths = (
        lab.minimize(jnp.cosh, lab.Polyak(f_min=1), 2.0, steps=6, record=r).x for r in (False, True)
    )
    assert next(paths) == pytest.approx(next(paths), rel=1e-12)
