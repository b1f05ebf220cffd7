"""Each built-in optimizer matches its optax equivalent, except for optax's known bugs."""

import contextlib
import io
import json

import jax
import numpy as np
import optax
import pytest

import lab
from lab.cli import main
from lab.studies.crosscheck import NAMES_WITH_REFERENCE

COSINE = optax.cosine_decay_schedule(0.1, 500)
TOLERANCES = {"float64": 1e-12, "float32": 1e-4}
KNOWN_DIFFERENCES = {"Rprop", "Prodigy"}


@pytest.fixture(scope="module")
def check_output():
    """The JSON output of `lab check`, which checks each optimizer's defaults in each dtype."""
    with contextlib.redirect_stdout(io.StringIO()) as stdout:
        exit_status = main(["check", "--json"])
    return json.loads(stdout.getvalue()) | {"exit_status": exit_status}


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("name", NAMES_WITH_REFERENCE)
def test_defaults_match_optax(check_output, name, dtype):
    (row,) = (r for r in check_output["checks"] if (r["optimizer"], r["dtype"]) == (name, dtype))
    is_known = name in KNOWN_DIFFERENCES
    assert row["verdict"] == ("known difference" if is_known else "agrees"), row["cause"]
    assert (row["gap"] is not None and row["gap"] <= TOLERANCES[dtype]) != is_known


def test_check_command_covers_every_reference(check_output):
    rows = check_output["checks"]
    assert (check_output["exit_status"], check_output["passes"]) == (0, True)
    assert {row["optimizer"] for row in rows if row["verdict"] != "agrees"} == KNOWN_DIFFERENCES
    assert len(rows) == len(TOLERANCES) * (
        len(NAMES_WITH_REFERENCE) + 1
    )  # With Momentum(average=True).


def test_optimizer_can_be_given_by_name():
    assert lab.crosscheck("Adam").agrees


@pytest.mark.parametrize(
    "optimizer",
    [
        lab.GD(COSINE),
        lab.Momentum(0.01, 0.99),
        lab.Momentum(0.01, 0.5, average=True),
        lab.Nesterov(0.01, 0.8),
        lab.Adagrad(0.3, initial_accumulator_value=0, eps=1e-3),
        lab.AdaDelta(0.5, rho=0.95),
        lab.RMSProp(0.01, decay=0.99, initial_scale=1, eps_in_sqrt=False),
        lab.Adam(0.01, b1=0.5, b2=0.9, eps=1e-3, eps_root=1e-6),
        lab.AdamW(COSINE, weight_decay=0.1),
        lab.Nadam(0.01, 0.5, 0.9, eps_root=1e-6),
        lab.AMSGrad(0.01, 0.5, 0.9),
        lab.Adamax(0.01, 0.5, 0.9, 1e-3),
        lab.RAdam(0.01, 0.5, 0.9, threshold=7),
        lab.AdaBelief(0.01, 0.5, 0.9, 1e-3, 1e-6),
        lab.LAMB(0.01, 0.5, 0.9, weight_decay=0.1),
        lab.Lion(COSINE, 0.5, 0.9, 0.1),
        lab.Polyak(COSINE, f_min=25, eps=1e-3),
        lab.Muon(0.02, 0.8, ns_steps=3, weight_decay=0.1, adam_b1=0.5),
        lab.ScheduleFreeAdamW(0.1, 0.5, 0.9, weight_decay=0.1),
    ],
    ids=lambda optimizer: optimizer.name,
)
def test_nondefault_hyperparameters_match_optax(optimizer):
    check = lab.crosscheck(optimizer, steps=10_000)
    assert check.agrees, check.explanation


@pytest.mark.parametrize(
    ("optimizer", "reason"),
    [
        (lab.Rprop(0.1, 0.3, 1.5, 1e-3, 2), "lag"),
        (lab.Prodigy(COSINE, 0.5, 0.9, estim_lr_coef=2, weight_decay=0.1), "NaN"),
        (lab.ScheduleFreeAdamW(optax.linear_schedule(0, 0.1, 50)), "next step's rate"),
    ],
)
def test_known_difference_is_reported_with_its_reason(optimizer, reason):
    check = lab.crosscheck(optimizer)
    assert (check.agrees, bool(check)) == (False, True)
    assert reason in check.explanation


def test_known_difference_does_not_mask_another_difference():
    class ScaledRprop(lab.Rprop):
        def rule(self, *arguments):
            update, memory = super().rule(*arguments)
            return 1.001 * update, memory

    check = lab.crosscheck(ScaledRprop())
    assert not check
    assert "1.001 times" in check.explanation


def compute_first_update(optimizer, g=2.0, **extra_args):
    def compute_update(g, x):
        return optimizer.update(g, optimizer.init(x), x, **extra_args)[0]

    return jax.jit(compute_update)(np.full(1, g), np.ones(1)).item()


def test_documented_deviations_from_the_papers_hold_for_optax_and_the_lab():
    assert compute_first_update(optax.adadelta()) == pytest.approx(
        -compute_first_update(lab.AdaDelta())
    )
    assert compute_first_update(lab.AdaDelta()) < 0
    assert (compute_first_update(optax.rprop(0.1)), compute_first_update(lab.Rprop(0.1))) == (
        0,
        -0.1,
    )
    assert (
        compute_first_update(optax.polyak_sgd(), value=-1)
        > 0
        == compute_first_update(lab.Polyak(), value=-1)
    )
    assert np.isnan(compute_first_update(optax.contrib.prodigy(), g=0))
    assert compute_first_update(lab.Prodigy(), g=0) == 0
    for pair, g, expected in [
        ((lab.Adagrad(1), optax.adagrad(1)), 2, -2 / np.sqrt(0.1 + 4 + 1e-7)),
        ((lab.RMSProp(1), optax.rmsprop(1)), 1e-4, -1e-4 / np.sqrt(1e-9 + 1e-8)),
        ((lab.AdamW(1), optax.adamw(1)), 0, -1e-4),
        ((lab.Lion(1), optax.lion(1)), 0, -1e-3),
        ((lab.Muon(1), optax.contrib.muon(1)), 2, compute_first_update(optax.nadam(1))),
    ]:
        assert [compute_first_update(side, float(g)) for side in pair] == pytest.approx(
            2 * [expected]
        )
    assert not lab.crosscheck(lab.AMSGrad(max_before_correction=True), lab.AMSGrad())
