"""Basin hopping, particle swarm optimization and the genetic algorithm."""

import jax.numpy as jnp
import numpy as np
import optax
import pytest
from pytest import approx

import lab
import objectives
from objectives import formula

METHODS = [lab.BasinHopping(), lab.ParticleSwarm(), lab.Genetic()]
DOUBLE_WELL = formula("(x^2 - 1)^2 + 0.3*x")
DOUBLE_WELL_MINIMIZER = -1.0356


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)
def test_finds_global_minimum_and_depends_only_on_seed(method, compilations):
    f = objectives.rastrigin()
    data = lab.sweep(f, method, seeds=8, record=True).data
    error, is_minimum = abs(data["x"]).max("parameter"), data["status"] == "minimum"
    # Genetic converges slowly, and `minimum` needs six digits of the distance from the start.
    assert is_minimum.all() or method.name == "Genetic"
    assert (error[is_minimum] < 1e-5).all() and is_minimum[error < 1e-6].all()
    assert is_minimum.any() and (data["status"][~is_minimum] == "budget").all()
    np.testing.assert_allclose(data["x"], 0, atol=1e-3)
    assert (data["trajectory_value"].diff("step") <= 1e-12).all()

    values = lab.minimize(f, method, seed=3, steps=5).trajectory.value
    assert values == approx(data["trajectory_value"].sel(seed=3).values[:6])
    with compilations() as events:
        assert lab.minimize(f, method, seed=4, steps=5).trajectory.value != approx(values)
    assert events == []


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)
def test_float32_pytree_with_nan_region(method):
    def f(p):
        return p["a"] - jnp.log(p["a"]) + jnp.sum((p["b"] - 2) ** 2)

    run = lab.minimize(f, method, {"a": 0.1, "b": np.zeros(2)}, steps=300, dtype="float32")
    assert run.x["a"].dtype == np.float32
    assert [run.x["a"], *run.x["b"]] == approx([1, 2, 2], abs=5e-3)


def test_basin_hopping_reaches_the_lower_minimum():
    run = lab.minimize(DOUBLE_WELL, lab.BasinHopping(), 3)
    assert (run.status, run.x) == ("minimum", approx(DOUBLE_WELL_MINIMIZER, abs=1e-4))


def test_basin_hopping_returns_best_point_when_local_search_is_truncated():
    method = lab.BasinHopping(lab.GD(0.01), step_size=2, temperature=100, local_steps=1)
    data = lab.sweep(DOUBLE_WELL, method, start=3, seeds=20, record=True).data
    assert (data["value"] <= data["trajectory_value"].min("step") + 1e-15).all()
    assert (data["value"] < -0.3).all()


@pytest.mark.parametrize("local", ["TrustRegion", lab.Adam(0.05), optax.sgd(0.05)])
def test_basin_hopping_accepts_any_local_optimizer(local):
    run = lab.minimize(DOUBLE_WELL, lab.BasinHopping(local, step_size=2), 1.5, steps=60)
    assert run.x == approx(DOUBLE_WELL_MINIMIZER, abs=1e-3)


@pytest.mark.parametrize("local", ["bfgs", lab.BFGS])
def test_basin_hopping_converts_a_name_or_class_to_an_optimizer(local):
    assert lab.BasinHopping(local).local == lab.BFGS()


def test_basin_hopping_solves_linear_regression(coursera):
    f = objectives.linear_regression(*coursera("ex1data1.txt"))
    run = lab.minimize(f, lab.BasinHopping(lab.LBFGS(), step_size=0.1), [1, 1], steps=500)
    assert (run.status, run.x) == ("minimum", approx([-3.89578088, 1.19303364], abs=1e-6))


def test_nonsmooth_global_minimum_is_reported_as_a_kink():
    run = lab.minimize(objectives.ackley(), lab.ParticleSwarm())
    assert (run.status, run.value) == ("stalled", approx(0, abs=1e-9))
    assert "kink" in run.message
