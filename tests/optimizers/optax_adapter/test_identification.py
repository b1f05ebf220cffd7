"""The names and settings that are recovered from built optax transformations."""

import warnings

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from optimizer_cases import OPTAX_FACTORIES

import lab
import objectives


@pytest.mark.parametrize("name", OPTAX_FACTORIES)
def test_built_optimizer_reports_its_true_learning_rate_or_none(name):
    with warnings.catch_warnings(action="ignore"):
        optimizer = lab.Optax(OPTAX_FACTORIES[name](0.01))
    assert optimizer.name.rpartition(".")[2] == name
    assert optimizer.hyperparameters.get("learning_rate", 0.01) == 0.01


def test_built_optimizer_reports_the_settings_of_its_factory():
    optimizer = lab.Optax(optax.chain(optax.clip(1.0), optax.adamw(0.3, b1=0.5, weight_decay=0.2)))
    expected = {"learning_rate": 0.3, "b1": 0.5, "b2": 0.999, "eps": 1e-8, "weight_decay": 0.2}
    assert (optimizer.name, optimizer.hyperparameters) == ("optax(clip + adamw)", expected)


def test_race_labels_built_optimizers_by_factory():
    clipped = optax.chain(optax.clip(1.0), optax.sgd(0.1))
    optimizers = [optax.adam(0.1), optax.adam(0.01), optax.nadam(0.1), optax.adagrad(0.1), clipped]
    assert list(lab.race(objectives.bowl(), optimizers, steps=1)) == [
        "optax.adam(learning_rate=0.1)",
        "optax.adam(learning_rate=0.01)",
        "optax.nadam",
        "optax.adagrad",
        "optax(clip + sgd)",
    ]


def test_settings_follow_a_variable_that_a_schedule_reads():
    rate = 0.1
    transformation = optax.sgd(lambda count: rate)
    optimizer = lab.Optax(transformation)
    assert optimizer.hyperparameters["learning_rate"](0) == 0.1
    rate = 0.4
    run = lab.minimize(jnp.square, optimizer, 1.0, steps=1)
    assert run.x == pytest.approx(0.2)
    assert run.hyperparameters["learning_rate"].startswith("a schedule: 0.4 at step 0")
    assert lab.Optax(transformation).hyperparameters["learning_rate"](0) == 0.4


def test_reading_the_settings_does_not_trace_the_transformation():
    calls = []
    optimizer = lab.Optax(optax.sgd(lambda count: calls.append(count) or 0.1))
    calls.clear()
    assert optimizer.has_rate and list(optimizer.hyperparameters) == ["learning_rate"]
    assert not calls


def test_wrappers_of_one_transformation_are_equal_pytrees():
    transformation = optax.adam(optax.linear_schedule(0.1, 0, 10))
    first, second = lab.Optax(transformation), lab.Optax(transformation)
    assert first == second and hash(first) == hash(second)
    assert jax.tree.structure(first) == jax.tree.structure(second)


@pytest.mark.parametrize("rate", [0.1, np.float64(0.1)], ids=["weak", "strong"])
def test_traced_setting_is_omitted(rate):
    def check_settings(rate):
        optimizer = lab.Optax(optax.adam(rate, b1=0.5))
        assert optimizer.name == "optax.adam"
        assert optimizer.hyperparameters.items() <= {"b1": 0.5, "b2": 0.999, "eps": 1e-8}.items()

    jax.eval_shape(check_settings, rate)
