"""Run messages and status counts, from constructed outcomes."""

import numpy as np
import pytest

import lab
from lab import Status
from lab.core import TerminationReason as Reason
from lab.execution import Outcome
from lab.results import OptimizerInfo
from lab.results.messages import format_root_message, format_run_message, format_status_counts

GD_INFO = OptimizerInfo.from_optimizer(lab.GD())


def create_outcome(status, reason, **overrides):
    fields = dict.fromkeys(Outcome._fields, 0) | {"status": status.code, "ending": reason}
    fields |= {"x": [0.0], "steps": 3, "value": 2.0, "start_value": 5.0, "grad_norm": 0.5}
    return Outcome(**{name: np.asarray(value) for name, value in (fields | overrides).items()})


@pytest.mark.parametrize(
    ("statuses", "expected"),
    [
        (["minimum"], "1 run reached a minimum."),
        (["budget", "diverged", "diverged"], "2 runs diverged, and 1 reached the step limit."),
        (
            ["stalled"] * 1000 + ["saddle", "minimum"],
            "1 run reached a minimum, 1 ended at a saddle point, and 1,000 stalled.",
        ),
    ],
)
def test_status_counts(statuses, expected):
    assert format_status_counts([Status(name).code for name in statuses]) == expected


@pytest.mark.parametrize(
    ("status", "reason", "overrides", "expected"),
    [
        (Status.MINIMUM, Reason.CONVERGED, {"distance": 2e-9}, "3 steps, to within about 2e-09."),
        (Status.SADDLE, Reason.CONVERGED, {}, "saddle point after 3 steps: the Hessian has a neg"),
        (Status.MAXIMUM, Reason.CONVERGED, {}, "the Hessian is negative definite"),
        (Status.FLAT, Reason.CONVERGED, {}, "the second-order test is inconclusive"),
        (Status.TARGET, Reason.TARGET, {"steps": 1}, "Reached the target value after 1 step."),
        (Status.BUDGET, Reason.STEP_LIMIT, {}, "(gradient norm 0.5). Increase steps"),
        (Status.BUDGET, Reason.STEP_LIMIT, {"value": 9.0}, "f is higher than at the start"),
        (Status.STALLED, Reason.NONSMOOTH, {}, "at a kink"),
        (Status.STALLED, Reason.DOMAIN_BOUNDARY, {}, "at the edge of the domain"),
        (Status.STALLED, Reason.GRAD_TOL, {}, "grad_tol was met"),
        (Status.STALLED, Reason.VALUE_TOL, {}, "less than value_tol"),
        (Status.STALLED, Reason.NO_ACCEPTABLE_STEP, {}, "no step decreased f"),
        (Status.STALLED, Reason.STAGNATED, {}, "a larger learning rate"),
        (Status.DIVERGED, Reason.NOT_FINITE, {"start_value": np.nan}, "f is nan at the start"),
        (Status.DIVERGED, Reason.NOT_FINITE, {"grad_norm": np.nan}, "the gradient is NaN"),
        (Status.DIVERGED, Reason.NOT_FINITE, {}, "x is the last finite iterate"),
        (Status.DIVERGED, Reason.DIVERGED, {}, "f may have no minimum"),
        (Status.DIVERGED, Reason.DIVERGED, {"value": 1e30}, f"f = 1e+30. {GD_INFO.advice}"),
    ],
)
def test_run_message_names_the_cause(status, reason, overrides, expected):
    outcome = create_outcome(status, reason, **overrides)
    assert expected in format_run_message(outcome, GD_INFO, is_stochastic=False)


@pytest.mark.parametrize(("value", "expected"), [(2.0, "decay"), (9.0, "larger batch_size")])
def test_stochastic_run_gets_minibatch_advice(value, expected):
    outcome = create_outcome(Status.BUDGET, Reason.STEP_LIMIT, value=value)
    assert expected in format_run_message(outcome, GD_INFO, is_stochastic=True)


@pytest.mark.parametrize(
    "reason", [Reason.NO_ACCEPTABLE_STEP, Reason.DOMAIN_BOUNDARY, Reason.CONVERGED]
)
@pytest.mark.parametrize(
    ("size", "singularity"), [(1, "the derivative is zero"), (2, "the Jacobian is singular")]
)
def test_stalled_root_search_names_the_likely_causes(reason, size, singularity):
    outcome = create_outcome(Status.STALLED, reason, x=np.zeros(size))
    message = format_root_message(outcome, GD_INFO)
    assert message.startswith("Found no root after 3 steps (residual norm 2).")
    assert f"local minimum of the residual norm, where {singularity}" in message
    assert "not finite" in message


@pytest.mark.parametrize(
    ("status", "reason"), [(Status.BUDGET, Reason.STEP_LIMIT), (Status.STALLED, Reason.GRAD_TOL)]
)
def test_root_search_ended_by_an_option_claims_no_local_minimum(status, reason):
    message = format_root_message(create_outcome(status, reason), GD_INFO)
    assert "no root" in message and "local minimum" not in message
