"""A small problem, and loops that run optimizers on it without the engine."""

import functools
import inspect

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import lab
from lab.optimizers import as_optimizer
from lab.problem import Point

START = {"w": np.array([[1.0, -2.0], [0.7, 3.0]]), "b": (np.array(2.0), np.array([1.0, 1.5]))}
RULES = [
    lab.GD(0.1),
    lab.Momentum(0.02),
    lab.Momentum(0.2, average=True),
    lab.Nesterov(0.02),
    lab.Adagrad(0.5),
    lab.AdaDelta(1.0, eps=1e-3),
    lab.RMSProp(0.01),
    *(cls(0.05) for cls in (lab.Adam, lab.AdamW, lab.Nadam, lab.AMSGrad, lab.Adamax, lab.RAdam)),
    *(cls(0.005) for cls in (lab.LAMB, lab.Lion, lab.SignGD, lab.Muon, lab.SOAP)),
    *(cls(0.1) for cls in (lab.AdaBelief, lab.Rprop, lab.ScheduleFreeAdamW)),
    lab.Shampoo(0.1, eps=0.1),  # At the default eps, one ulp in START changes the iterates by 1e-3.
    lab.Polyak(),
    lab.Prodigy(),
]
OPTAX_FACTORIES = {
    name: factory
    for module in (optax, optax.contrib)
    for name, factory in vars(module).items()
    if (inspect.isfunction(factory) or isinstance(factory, functools.partial))
    and not name.startswith(("scale_by", "_"))
    and {"learning_rate", "max_learning_rate"} & inspect.signature(factory).parameters.keys()
    and name not in ("dpsgd", "schedule_free")  # They have other required arguments.
}


def parametrize_optimizers(name, optimizers):
    return pytest.mark.parametrize(name, optimizers, ids=lambda optimizer: optimizer.name)


def compute_loss(params):
    return sum(jnp.sum((leaf - 0.5) ** 2) for leaf in jax.tree.leaves(params))


def assert_trees_close(actual, expected):
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-10), actual, expected)


class StubObjective:
    """The part of `TracedObjective` that a first-order solver uses."""

    def __init__(self, function):
        self.function = function

    def __call__(self, x):
        return self.function(x)

    def evaluate_point(self, x):
        return Point(x, *jax.value_and_grad(self.function)(x))


def run_solver(optimizer, step_count, start=START, function=compute_loss):
    """Return the last point and the `EvaluationCounts` of all steps, without the start's."""
    f, dtype = StubObjective(function), jnp.result_type(*jax.tree.leaves(start))
    solver = as_optimizer(optimizer).cast_settings(dtype).as_solver()

    def step(carry, _):
        result = solver.step(f, *carry)
        return (result.point, result.state), result.counts

    point = f.evaluate_point(start)
    initial = point, solver.init(point, jnp.uint32(0))
    (point, _), counts = jax.lax.scan(step, initial, length=step_count)
    return point, jax.tree.map(jnp.sum, counts)


def run_jitted_solver(optimizer, step_count, start=START, function=compute_loss):
    return jax.jit(lambda x: run_solver(optimizer, step_count, x, function))(start)


def run_optax_loop(transformation, step_count, params=START, extra_names=()):
    """Return the last parameters and state. The loop passes only the named extra arguments."""

    @jax.jit
    def step(params, state):
        value, grads = jax.value_and_grad(compute_loss)(getattr(params, "fast", params))
        available = {"value": value, "grad": grads, "value_fn": compute_loss}
        available |= {"obj_fn": compute_loss, "grad_fn": lambda x, _: jax.grad(compute_loss)(x)}
        extra_args = {name: available[name] for name in extra_names}
        updates, state = transformation.update(grads, state, params, **extra_args)
        return optax.apply_updates(params, updates), state

    params = jax.tree.map(jnp.asarray, params)
    state = transformation.init(params)
    for _ in range(step_count):
        params, state = step(params, state)
    return params, state
