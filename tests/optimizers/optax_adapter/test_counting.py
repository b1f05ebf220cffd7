"""Counts of the evaluations of f inside an optax update."""

import jax
import jax.numpy as jnp
import optax
import pytest
from optax import contrib
from optimizer_cases import run_jitted_solver

import lab
import objectives
from lab.optimizers import EvaluationCounts


def evaluate_in_scan(updates, state, params, *, value_fn):
    def step(total, scale):
        return total + value_fn(jax.tree.map(lambda x: scale * x, params)), None

    total, _ = jax.lax.scan(step, 0.0, jnp.arange(3.0))
    return jax.tree.map(lambda g: -g / total, updates), state


def make_sam(**settings):
    adversary = optax.chain(contrib.normalize(), optax.sgd(0.3))
    return contrib.sam(optax.sgd(0.05), adversary, **settings)


@pytest.mark.parametrize(
    ("transformation", "expected"),
    [
        (make_sam(), EvaluationCounts(10, 10)),
        (make_sam(sync_period=5, opaque_mode=True), EvaluationCounts(50, 50)),
        (contrib.sophia(0.01, update_interval=4), EvaluationCounts(10, 10, hvp=3)),
        (
            optax.conditionally_transform(contrib.sophia(0.01), lambda step: step > 99),
            EvaluationCounts(10, 10),
        ),
        (
            optax.GradientTransformationExtraArgs(lambda _: (), evaluate_in_scan),
            EvaluationCounts(40, 10),
        ),
    ],
)
def test_counts_of_ten_steps(transformation, expected):
    _, counts = run_jitted_solver(transformation, 10)
    assert counts == expected


def test_each_line_search_trial_is_counted():
    f, lbfgs = objectives.rosenbrock(), optax.lbfgs()

    @jax.jit
    def step(x, state):
        value, grad = jax.value_and_grad(f.function)(x)
        updates, state = lbfgs.update(grad, state, x, value=value, grad=grad, value_fn=f.function)
        return x + updates, state

    x, trial_count = jnp.asarray(f.start), 0
    state = lbfgs.init(x)
    for _ in range(20):
        x, state = step(x, state)
        trial_count += optax.tree.get(state, "num_linesearch_steps")
    run = lab.minimize(f, lbfgs, steps=20, grad_tol=0)
    assert run.function_evaluations == run.gradient_evaluations == 1 + trial_count > 21


def test_race_reports_line_search_evaluations():
    race = lab.race(objectives.rosenbrock(), {"L-BFGS": optax.lbfgs(), "GD": lab.GD()}, steps=60)
    assert race["L-BFGS"].status == "minimum"
    assert race["L-BFGS"].evaluations > race["L-BFGS"].steps + 2
    assert race["GD"].evaluations == 61
