"""The `Rule` base class: pytrees, schedules, precision, and the optax interface."""

import functools

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from optimizer_cases import (
    RULES,
    START,
    assert_trees_close,
    compute_loss,
    parametrize_optimizers,
    run_jitted_solver,
    run_solver,
)
from pytest import approx

import lab


@functools.partial(jax.jit, static_argnames="step_count")
def train_in_chain(rule, step_count):
    """Return the iterate after `step_count` updates by `rule` inside `optax.chain`."""
    chain = optax.chain(optax.identity(), rule)

    def step(carry, _):
        x, state = carry
        value, grads = jax.value_and_grad(compute_loss)(x)
        updates, state = chain.update(grads, state, x, value=value)
        return (optax.apply_updates(x, updates), state), None

    (x, (_, state)), _ = jax.lax.scan(step, (START, chain.init(START)), length=step_count)
    return rule.average(state, x) if isinstance(rule, lab.ScheduleFreeAdamW) else x


@parametrize_optimizers("rule", RULES)
def test_solver_matches_an_optax_chain_with_a_schedule(rule):
    rule = rule.replace(learning_rate=optax.linear_schedule(rule.learning_rate, 0, 40))
    point, counts = run_jitted_solver(rule, 20)
    assert_trees_close(point.x, train_in_chain(rule, 20))
    assert counts == (20, 20, 0, 0)


@parametrize_optimizers("rule", RULES)
def test_sweep_matches_a_loop_and_a_new_rate_does_not_recompile(rule, compilations):
    rates = rule.learning_rate * np.array([1, 0.5])
    grid = lab.sweep(compute_loss, rule, {"learning_rate": rates}, start=START, steps=3, grad_tol=0)
    first = train_in_chain(rule, 3)
    with compilations() as events:
        second = train_in_chain(rule.replace(learning_rate=rates[1]), 3)
    assert events == []
    assert grid.data["value"].values == approx(
        [float(compute_loss(x)) for x in (first, second)], rel=1e-9
    )


def test_solver_traces_a_rule_as_often_as_a_training_loop_does():
    calls = []

    class CountingGD(lab.GD):
        def rule(self, g, memory, x, t):
            calls.append(t)
            return super().rule(g, memory, x, t)

    jax.eval_shape(lambda: run_solver(CountingGD(), 1, np.ones(2)))
    assert len(calls) == 2  # Once in `init`, for the types of the memory, and once in `update`.


@pytest.mark.parametrize(("rule", "name"), [(lab.AdamW(), "params"), (lab.Polyak(), "value=")])
def test_update_names_its_missing_argument(rule, name):
    x = np.ones(2)
    with pytest.raises(lab.InputError, match=name):
        rule.update(x, rule.init(x))


def test_custom_rule_is_lifted_to_pytrees():
    class ScaledSign(lab.Rule):
        scale: lab.NonNegative = 1.0

        def rule(self, g, memory, x, t):
            return -self.learning_rate * self.scale * jnp.sign(g) / t, memory

    grid = lab.sweep(compute_loss, ScaledSign(0.1), {"scale": [1, 2]}, start=START, steps=2)
    assert grid.data["x"].sel(parameter="w[1, 1]").values == approx([2.85, 2.7])


def test_memory_may_start_as_integer_zeros():
    class IntegerMemory(lab.Rule):
        def memory(self, x):
            return 0, 0

        def rule(self, g, memory, x, t):
            v, _ = memory
            new_v = 0.9 * v + g
            return -self.learning_rate * new_v, (new_v, v)

    actual, expected = (run_jitted_solver(cls(), 1000)[0] for cls in (IntegerMemory, lab.Momentum))
    assert_trees_close(actual.x, expected.x)


def test_chain_passes_the_value_to_polyak():
    chain, x = optax.chain(optax.clip(1), lab.Polyak()), jnp.array([3.0, 0.0])
    updates, _ = chain.update(2 * x, chain.init(x), x, value=0.25)
    np.testing.assert_allclose(updates, [-0.25, 0])


@pytest.mark.parametrize("cls", [lab.Adam, lab.Prodigy])
def test_rule_works_in_optax_wrappers(cls):
    x = {"a": jnp.ones(2), "b": jnp.ones((2, 2))}
    labels = {"a": "used", "b": "used"}
    partitioned = optax.partition({"used": cls(0.1), "unused": cls(0.2)}, labels)
    injected = optax.inject_hyperparams(cls)(learning_rate=0.1)
    expected, _ = cls(0.1).update(x, cls(0.1).init(x), x)
    for wrapper in (partitioned, injected):
        updates, _ = jax.jit(wrapper.update)(x, wrapper.init(x), x)
        jax.tree.map(np.testing.assert_allclose, updates, expected)


@pytest.mark.parametrize("rule", [lab.AdamW(), lab.Prodigy()], ids=lambda rule: rule.name)
def test_leaves_without_a_gradient_are_ignored(rule):
    weights = jnp.array([1.0, 2.0])
    model = {"weights": weights, "dropout": eqx.nn.Dropout(), "indices": jnp.arange(3)}
    grads = eqx.filter(model, eqx.is_inexact_array)
    updates, _ = rule.update(grads, rule.init(eqx.filter(model, eqx.is_array)), model)
    expected, _ = rule.update(weights, rule.init(weights), weights)
    np.testing.assert_array_equal(jax.tree.leaves(updates), [expected])


def test_complex_parameters_require_split_real_and_imaginary():
    x = jnp.array([3 + 4j])
    with pytest.raises(lab.InputError, match="split_real_and_imaginary"):
        lab.Adam().init(x)
    split = optax.contrib.split_real_and_imaginary(lab.Adam(0.1))
    np.testing.assert_allclose(split.update(x, split.init(x))[0], -0.1 - 0.1j)


def test_subclass_without_a_rule_method_cannot_be_instantiated():
    with pytest.raises(TypeError, match="must define rule"):
        type("Incomplete", (lab.Rule,), {})()
