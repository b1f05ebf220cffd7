"""Optimizers that are constructed inside `jax.jit`, `jax.vmap` and `jax.grad`."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from optimizer_cases import RULES, START, compute_loss, parametrize_optimizers, run_solver
from pytest import approx

import lab
from lab.optimizers import as_optimizer

CONSTRUCTORS = {
    "rule": lab.GD,
    "schedule": lambda rate: lab.Adam(lab.CosineDecay(rate, 100)),
    "schedule length": lambda rate: lab.GD(lab.CosineDecay(0.1, 100 * rate, warmup=2)),
    "factory": lambda rate: lab.Optax(optax.adam, learning_rate=rate),
    "factory with a schedule": lambda rate: lab.Optax(
        optax.sgd, learning_rate=lab.StepDecay(rate, 2)
    ),
    "built": lambda rate: as_optimizer(optax.sgd(rate)),
    "built with a schedule": lambda rate: as_optimizer(optax.adam(lambda t: rate / (1 + t))),
}
RELATIVE_STEP = 1e-5
# A rate and the two rates of its central difference.
RATE_FACTORS = np.array([1, 1 - RELATIVE_STEP, 1 + RELATIVE_STEP])


def compute_central_difference(values, rate):
    _, lower, upper = values.tolist()
    return (upper - lower) / (2 * RELATIVE_STEP * rate)


def make_warmup_sgd(learning_rate, momentum=0.5):
    return optax.sgd(optax.warmup_cosine_decay_schedule(0, learning_rate, 5, 30), momentum)


@pytest.mark.parametrize("name", CONSTRUCTORS)
def test_traced_rate_works_under_jit_vmap_and_grad(name):
    def compute_final_value(rate):
        optimizer = CONSTRUCTORS[name](rate)
        assert optimizer.name == CONSTRUCTORS[name](0.1).name
        assert optimizer.name in repr(optimizer)
        return run_solver(optimizer, 4, np.array([1.0, 2.0]))[0].value

    @jax.jit
    def compute_all(rates):
        return jax.vmap(jax.value_and_grad(compute_final_value))(rates), compute_final_value(0.1)

    with jax.checking_leaks():
        (values, gradients), expected = compute_all(0.1 * RATE_FACTORS)
    assert float(values[0]) == approx(float(expected), rel=1e-12)
    assert float(gradients[0]) == approx(compute_central_difference(values, 0.1), rel=1e-6)


@pytest.mark.parametrize("name", CONSTRUCTORS)
def test_traced_rate_keeps_a_float32_run_in_float32(name):
    point, _ = jax.eval_shape(
        lambda rate: run_solver(CONSTRUCTORS[name](rate), 2, np.ones(2, np.float32)), np.float64(1)
    )
    assert point.x.dtype == point.value.dtype == np.float32


def test_grad_without_jit_matches_the_closed_form():
    def compute_final_x(rate):
        return run_solver(lab.Optax(optax.sgd, learning_rate=rate), 3, 1.0, jnp.square)[0].x

    assert float(jax.grad(compute_final_x)(0.1)) == approx(-6 * 0.8**2)  # x₃ = (1 − 2η)³


@pytest.mark.parametrize("name", CONSTRUCTORS)
def test_concrete_array_is_validated_inside_jit(name):
    rate = jnp.asarray(0.1)

    def trace_run():
        optimizer = CONSTRUCTORS[name](rate)
        assert optimizer.name == CONSTRUCTORS[name](0.1).name
        return run_solver(optimizer, 2)[0].value

    assert jax.eval_shape(trace_run).shape == ()


@pytest.mark.parametrize("name", ["rule", "schedule", "factory"])
def test_concrete_array_out_of_range_is_rejected_inside_jit(name):
    rate = jnp.asarray(-0.1)
    with pytest.raises(lab.InputError, match="learning_rate must be at least 0"):
        jax.eval_shape(lambda: CONSTRUCTORS[name](rate))


@pytest.mark.parametrize("rate", [np.float64(0.1), np.int32(1)])
def test_cast_settings_casts_tracers_and_keeps_the_rest_on_the_host(rate):
    def check_leaves(rate):
        optimizer = lab.Momentum(rate).cast_settings(np.float32)
        assert isinstance(optimizer.learning_rate, jax.core.Tracer)
        assert isinstance(optimizer.momentum, np.ndarray)
        assert optimizer.learning_rate.dtype == optimizer.momentum.dtype == np.float32

    jax.eval_shape(check_leaves, rate)


INVALID_TRACERS = {
    "ns_steps is static": lambda x: lab.Muon(ns_steps=x.astype(int)),
    "average is static": lambda x: lab.Momentum(average=x > 0),
    "learning_rate must be a scalar": lambda x: lab.GD(x * jnp.ones(2)),
    "nesterov is static": lambda x: lab.Optax(optax.sgd, learning_rate=0.1, nesterov=x > 0),
    "memory_size is static": lambda x: lab.Optax(optax.lbfgs, memory_size=x.astype(int)),
    "betas is not a number": lambda x: lab.Optax(optax.contrib.prodigy, betas=(x, 0.9)),
    "Python number for learning_rate,": lambda x: lab.Optax(
        make_warmup_sgd, momentum=x, learning_rate=x
    ),
    "Python number for rate,": lambda x: lab.Optax(lambda rate: optax.sgd(float(rate)), rate=x),
}


@pytest.mark.parametrize("message", INVALID_TRACERS)
def test_invalid_tracer_raises_an_error_that_names_the_setting(message):
    with pytest.raises(lab.InputError, match=message):
        jax.eval_shape(INVALID_TRACERS[message], np.float64(0.5))


def test_factory_that_branches_is_rejected_under_grad_without_jit():
    with pytest.raises(lab.InputError, match="Python number for learning_rate"):
        jax.grad(lambda rate: lab.Optax(make_warmup_sgd, learning_rate=rate))(0.1)


def test_factory_may_branch_on_a_concrete_setting_while_another_is_traced():
    def trace_run(momentum):
        optimizer = lab.Optax(make_warmup_sgd, learning_rate=0.1, momentum=momentum)
        assert optimizer.has_static_settings
        return run_solver(optimizer, 2)[0].value

    assert jax.eval_shape(trace_run, 0.5).shape == ()


@parametrize_optimizers(
    "rule",
    [
        *RULES,
        lab.Adagrad(0.5, initial_accumulator_value=0, eps=0),
        lab.RMSProp(0.01, eps_in_sqrt=False),
        lab.SOAP(0.05, precondition_frequency=3),
    ],
)
def test_rate_gradient_matches_a_central_difference(rule):
    # "constant" has a gradient of 0 in every step, and "zero" starts with a norm of 0.
    start = {"w": START["w"], "constant": np.full((2, 2), 0.5), "zero": np.zeros(3)}

    def compute_objective(x):
        return compute_loss(x) + jnp.sum(x["w"] ** 4) / 20

    def compute_final_value(rate, warmup):
        optimizer = rule.replace(learning_rate=lab.CosineDecay(rate, 20, warmup))
        return run_solver(optimizer, 7, start, compute_objective)[0].value

    differentiate = jax.jit(jax.vmap(jax.value_and_grad(compute_final_value), (0, None)))
    for warmup in (0.0, 2.0):  # With a warmup, the first rate is 0.
        values, gradients = differentiate(rule.learning_rate * RATE_FACTORS, warmup)
        expected = compute_central_difference(values, rule.learning_rate)
        assert float(gradients[0]) == approx(expected, rel=1e-4, abs=1e-8)


@parametrize_optimizers("rule", [lab.Polyak(), lab.Prodigy(), lab.LAMB()])
def test_rate_gradient_is_zero_at_a_minimum(rule):
    def compute_final_x(rate):
        return run_solver(rule.replace(learning_rate=rate), 2, 0.5)[0].x

    assert jax.jit(jax.grad(compute_final_x))(0.1) == 0
