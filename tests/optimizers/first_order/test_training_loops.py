"""The rules inside the training loops of Flax and Equinox, and in half precision."""

import copy
import functools
import pickle
from typing import NamedTuple

import equinox as eqx
import flax.linen as linen
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx, serialization
from flax.training.train_state import TrainState
from sklearn.datasets import load_digits

import lab
from lab.optimizers import OPTIMIZERS
from lab.studies.crosscheck.references import find_reference

STEP_COUNT = 12  # Past RAdam's threshold and SOAP's first change of basis.
INPUTS = np.random.default_rng(0).normal(size=(16, 4))
TARGETS = np.sin(INPUTS[:, :2])


class TwoMoments(lab.Rule):
    """A user's rule, whose memory has a structure that depends on the parameter's rank."""

    def memory(self, x):
        return {"mean": 0.0, "rows": jnp.zeros(len(x))} if x.ndim == 2 else (0.0,)

    def rule(self, g, memory, x, t):
        if g.ndim != 2:
            (previous,) = memory
            return -self.learning_rate * (g + previous), (g,)
        mean, rows = 0.5 * memory["mean"] + g, memory["rows"] + jnp.sum(g**2, axis=1)
        update = -self.learning_rate * mean / jnp.sqrt(1 + rows[:, None])
        return update, {"mean": mean, "rows": rows}


class TrainingResult(NamedTuple):
    """The parameters of one dense layer, as [bias, weights], before and after training."""

    initial: list
    final: list


RULES = [cls(0.01) for cls in (*OPTIMIZERS.values(), TwoMoments) if issubclass(cls, lab.Rule)]
parametrize_rules = pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)


def make_reference(rule):
    """Return optax's equivalent of `rule`, or `rule` itself if there is none."""
    if isinstance(rule, lab.Shampoo | lab.SOAP | TwoMoments):
        return rule
    references = find_reference(rule)
    return references.patched or references.optimizer


def compute_loss(predictions):
    return jnp.mean((predictions - TARGETS) ** 2)


@functools.partial(jax.jit, static_argnames="reference")
def train_reference(reference, params):
    """Train on a plain list, [bias, weights]. Equinox stores the transposed weights."""

    def compute_layer_loss(params):
        bias, weights = params
        return compute_loss(INPUTS @ (weights if len(weights) == 4 else weights.T) + bias)

    def step(carry, _):
        params, state = carry
        value, grads = jax.value_and_grad(compute_layer_loss)(params)
        updates, state = reference.update(grads, state, params, value=value)
        return (optax.apply_updates(params, updates), state), None

    (params, _), _ = jax.lax.scan(step, (params, reference.init(params)), length=STEP_COUNT)
    return params


def train_nnx(rule):
    model = nnx.Linear(4, 2, param_dtype=float, rngs=nnx.Rngs(0))
    optimizer = nnx.Optimizer(model, rule, wrt=nnx.Param)
    initial = jax.tree.leaves(nnx.state(model))

    @nnx.jit
    def step(model, optimizer):
        value, grads = nnx.value_and_grad(lambda model: compute_loss(model(INPUTS)))(model)
        optimizer.update(model, grads, value=value)

    for _ in range(STEP_COUNT):
        step(model, optimizer)
    return TrainingResult(initial, jax.tree.leaves(nnx.state(model)))


def train_linen(rule):
    model = linen.Dense(2, param_dtype=float)
    params = model.init(jax.random.key(0), INPUTS)
    state = TrainState.create(apply_fn=model.apply, params=params, tx=rule)

    @jax.jit
    def step(state):
        differentiate = jax.value_and_grad(lambda p: compute_loss(model.apply(p, INPUTS)))
        value, grads = differentiate(state.params)
        updates, opt_state = state.tx.update(grads, state.opt_state, state.params, value=value)
        return state.replace(params=optax.apply_updates(state.params, updates), opt_state=opt_state)

    for index in range(STEP_COUNT):
        state = step(state)
        if index == 3:
            state = serialization.from_bytes(state, serialization.to_bytes(state))
    return TrainingResult(jax.tree.leaves(params), jax.tree.leaves(state.params))


def train_equinox(rule):
    model = eqx.nn.MLP(4, 2, 1, depth=0, key=jax.random.key(0))
    state = rule.init(eqx.filter(model, eqx.is_array))
    initial = [np.array(model.layers[0].bias), np.array(model.layers[0].weight)]

    @eqx.filter_jit(donate="all")
    def step(model, state):
        value, grads = eqx.filter_value_and_grad(lambda m: compute_loss(jax.vmap(m)(INPUTS)))(model)
        # A rule accepts the unfiltered module, whose leaves include functions.
        updates, state = rule.update(grads, state, model, value=value)
        return eqx.apply_updates(model, updates), state

    for _ in range(STEP_COUNT):
        model, state = step(model, state)
    return TrainingResult(initial, [model.layers[0].bias, model.layers[0].weight])


@parametrize_rules
@pytest.mark.parametrize("train", [train_nnx, train_linen, train_equinox])
def test_rule_trains_like_its_reference(train, rule):
    result = train(rule)
    expected_params = train_reference(make_reference(rule), result.initial)
    for actual, expected in zip(result.final, expected_params, strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-9, atol=1e-12)


def test_adamw_trains_an_nnx_digit_classifier():
    X, y = load_digits(return_X_y=True)
    X, rngs = (X / 16).astype(np.float32), nnx.Rngs(0)
    model = nnx.Sequential(nnx.Linear(64, 32, rngs=rngs), nnx.relu, nnx.Linear(32, 10, rngs=rngs))
    optimizer = nnx.Optimizer(model, lab.AdamW(0.01), wrt=nnx.Param)

    @nnx.jit
    def step(model, optimizer):
        loss = optax.softmax_cross_entropy_with_integer_labels
        optimizer.update(model, nnx.grad(lambda model: loss(model(X), y).mean())(model))

    for _ in range(100):
        step(model, optimizer)
    assert np.mean(model(X).argmax(axis=1) == y) > 0.98


@functools.partial(jax.jit, static_argnames="rule")
def compute_updates(rule, gradients):
    params = jnp.zeros_like(gradients[0])

    def step(state, grads):
        updates, state = rule.update(grads, state, params, value=1.0)
        return state, updates

    _, updates = jax.lax.scan(step, rule.init(params), gradients)
    return updates


@parametrize_rules
@pytest.mark.parametrize("dtype", [jnp.float16, jnp.bfloat16])
def test_half_precision_updates_are_the_rounded_float32_updates(dtype, rule):
    gradients = jnp.array([np.zeros((2, 2)), *[[[0, 1e-5], [1, 300]]] * 3], dtype)
    updates = compute_updates(rule, gradients)
    expected = compute_updates(rule, gradients.astype(jnp.float32))
    assert updates.dtype == dtype and jnp.isfinite(updates).all()
    np.testing.assert_array_equal(updates, expected.astype(dtype))
    assert not updates[0].any()


@parametrize_rules
def test_rule_is_an_optax_transformation(rule):
    assert isinstance(rule, optax.GradientTransformationExtraArgs)
    assert tuple(rule) == (rule[0], rule[1]) == (rule.init, rule.update)
    assert rule == pickle.loads(pickle.dumps(rule)) == copy.deepcopy(rule)
    assert rule != rule.replace(learning_rate=0.5)


def test_partitioned_equinox_module_is_a_valid_start():
    params, static = eqx.partition(eqx.nn.MLP(4, 2, 1, 0, key=jax.random.key(0)), eqx.is_array)
    f = lab.Objective(lambda p: compute_loss(jax.vmap(eqx.combine(p, static))(INPUTS)), params)
    grid = lab.sweep(f, lab.GD(), {"learning_rate": [0.1, 0.2]}, seeds=2)
    expected_weights = np.linalg.lstsq(np.column_stack([INPUTS, np.ones(16)]), TARGETS)[0][:4]
    np.testing.assert_allclose(grid.best().x.layers[0].weight, expected_weights.T, atol=1e-6)
