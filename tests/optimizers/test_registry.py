"""Properties of every registered optimizer."""

import inspect

import jax
import numpy as np
from optimizer_cases import RULES, START, parametrize_optimizers

import lab
from lab.optimizers import OPTIMIZERS

SOLVERS = [cls() for cls in OPTIMIZERS.values() if not issubclass(cls, lab.Rule)]


def compute_residuals(x):
    return jax.tree.map(lambda leaf: leaf - 0.5, x)


def test_cases_cover_every_registered_optimizer():
    assert {type(optimizer) for optimizer in RULES + SOLVERS} == set(OPTIMIZERS.values())


def test_star_import_provides_every_registered_optimizer_and_no_module():
    namespace = {}
    exec("from lab import *", namespace)
    assert OPTIMIZERS.items() <= namespace.items()
    assert {"Rule", "Optax", "TracedRun", "minimize"} <= namespace.keys()
    assert not any(map(inspect.ismodule, namespace.values()))


@parametrize_optimizers("optimizer", RULES + SOLVERS)
def test_optimizer_minimizes_a_float32_pytree(optimizer):
    start = jax.tree.map(np.float32, START)
    f = lab.Objective.from_residuals(compute_residuals)
    run = lab.minimize(f, optimizer, start, steps=2000)
    assert run.value < 1e-3 * run.trajectory.value[0]
    assert jax.tree.map(np.shape, run.x) == jax.tree.map(np.shape, start)
    assert run.x["w"].dtype == np.float32
    assert run.trajectory.x["w"].shape == (run.steps + 1, 2, 2)
