"""Executables are reused for new numbers, and never for new code."""

import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from pytest import approx

import lab
import objectives


def test_first_minimize_compiles_two_executables_and_new_values_none(compilations):
    def f(x, scale, center, power):
        return scale * jnp.sum(jnp.cosh(x - center)) + 0.125 * x[0] ** power

    with compilations() as first:
        lab.minimize(f, lab.Adam(0.1), [1, 2], args=(1.0, np.zeros(2), 2), steps=3)
    with compilations() as later:
        lab.minimize(f, lab.Adam(0.3, b1=0.5), [0, 5], args=(np.float64(2), [1.0, 3.0], 4))
        run = lab.minimize(f, lab.Adam(0.2), [4, 4], args=(3.0, np.array([0.0, 1.0]), 2), seed=7)
    assert (len(first), len(later)) == (2, 0)
    assert (run.status, run.x) == ("minimum", approx([0, 1], abs=1e-8))


@pytest.mark.parametrize(
    "optimizer", [lab.Adam, lab.Newton, lambda rate: lab.Optax(optax.adam, learning_rate=rate)]
)
def test_new_numbers_do_not_compile(optimizer, compilations):
    with compilations() as first:
        lab.minimize(objectives.beale(), optimizer(0.1), steps=3)
    with compilations() as later:
        lab.minimize(objectives.beale(), optimizer(1), [2, 0], steps=2000)
        lab.minimize(objectives.beale(), optimizer(np.float32(0.5)), np.array([3, 0.4]), steps=7)
        lab.race(objectives.beale(), [optimizer(0.2), optimizer(np.array(0.3))])
    assert first
    assert not later


@pytest.mark.parametrize("optimizer", [lab.Adam(), optax.adam])
def test_new_grid_does_not_compile(optimizer, compilations):
    f = objectives.booth()
    lab.sweep(f, optimizer, {"learning_rate": [0.1, 0.2]}, grad_tol=1e-3, steps=5)
    with compilations() as compiled:
        rates = {"learning_rate": np.geomspace(1e-3, 1, 300)}
        lab.sweep(f, optimizer, rates, starts=np.ones((20, 2)), grad_tol=1e-6)
    assert not compiled


def test_new_data_takes_effect_without_compiling(compilations):
    center = np.array([1.0, 2.0])

    def f(x):
        return jnp.sum((x - center) ** 2)

    lab.minimize(f, lab.GD(0.3), [0, 0])
    center[:] = 5, 6
    with compilations() as compiled:
        assert lab.minimize(f, lab.GD(0.3), [0, 0]).x == approx([5, 6])
    assert not compiled


def test_custom_rule_and_custom_derivative_are_cached(compilations):
    class CustomRule(lab.GD):
        pass

    def minimize_once(rate):
        lab.minimize(lambda x: jnp.sum(jax.nn.relu(x) ** 2), CustomRule(rate), [1, 2])

    minimize_once(0.1)
    with compilations() as compiled:
        minimize_once(0.2)
    assert not compiled


def test_changed_globals_of_schedules_rules_and_derivatives_take_effect():
    def schedule(count):
        return rate

    class CustomRule(lab.Rule):
        def rule(self, g, memory, x, t):
            return -np.array(rate) * g, memory

    def factory(learning_rate):
        return optax.sgd(learning_rate * rate)

    @jax.custom_vjp
    def scaled(x):
        return x @ x

    scaled.defvjp(lambda x: (scaled(x), x), lambda x, g: (2 * rate * g * x,))
    rate = 1.0
    optimizers = [
        lab.GD(schedule),
        optax.sgd(schedule),
        CustomRule(),
        lab.Optax(factory, learning_rate=1),
    ]
    for rate in (0.1, 0.4):
        runs = [*lab.race(lambda x: x @ x, optimizers, [1], steps=1).values()]
        runs.append(lab.minimize(scaled, lab.GD(1), [1], steps=1))
        assert [run.x[0] for run in runs] == approx([1 - 2 * rate] * 5)
        assert lab.crosscheck(CustomRule(), lab.GD(rate), steps=2).agrees


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits memory maps")
def test_executables_are_evicted_before_memory_maps_run_out(tmp_path):
    script = """
import mmap, lab, numpy as np
from pathlib import Path
def count_maps():
    return len(Path("/proc/self/maps").read_text().splitlines())
def minimize_once(n):
    indices = np.arange(n) // 2  # A gather makes a program of many kernels.
    f = lambda x: x[indices] @ x + 3 * x @ x
    assert lab.minimize(f, lab.GD(0.1), np.ones(n)).status == "minimum"
minimize_once(3)
reserved_maps = [mmap.mmap(-1, 1) for _ in range(65_530 - 1000 - count_maps())]
for n in range(4, 10):
    minimize_once(n)
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=tmp_path)
