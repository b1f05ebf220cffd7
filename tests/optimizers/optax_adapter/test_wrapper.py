"""The settings of an `Optax` that wraps a factory."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
from optimizer_cases import START, compute_loss, run_optax_loop

import lab
import objectives

STEP_COUNT = 7


def make_warmup_sgd(learning_rate):
    return optax.sgd(optax.warmup_cosine_decay_schedule(0, learning_rate, 5, 30))


def test_setting_may_have_the_name_of_a_method():
    def make_sgd(step=0.1, init=1.0, name=1.0):
        return optax.sgd(step * init * name)

    run = lab.minimize(jnp.square, lab.Optax(make_sgd, step=0.25, init=1, name=1), 1.0, steps=1)
    grid = lab.sweep(jnp.square, make_sgd, {"step": [0.25, 0.5]}, start=1.0, steps=1)
    assert (run.label, run.x, grid.best().hyperparameters["step"]) == ("make_sgd", 0.5, 0.5)


def test_factory_that_branches_on_a_setting_can_be_swept():
    rates, starts = [0, 0.02, 0.1], [START, jax.tree.map(np.negative, START)]
    options = {"steps": STEP_COUNT, "grad_tol": 0, "record": True}
    data = lab.sweep(
        compute_loss, make_warmup_sgd, {"learning_rate": rates}, starts=starts, **options
    ).data
    expected = [
        [compute_loss(run_optax_loop(make_warmup_sgd(r), STEP_COUNT, x)[0]) for x in starts]
        for r in rates
    ]
    np.testing.assert_allclose(data["value"], expected, rtol=1e-6)  # The schedule is in float32.
    np.testing.assert_allclose(data["trajectory_value"][..., -1], expected, rtol=1e-6)


def test_factory_that_branches_on_its_learning_rate_is_tuned():
    study = lab.compare(objectives.bowl(), [make_warmup_sgd], trials=8, steps=30)
    (row,) = study.table.to_dict("records")
    assert row["value"] < 1e-6 and 0.1 < row["learning_rate"] < 2
