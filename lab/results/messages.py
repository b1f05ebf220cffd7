"""The messages of runs, which give the outcome and a remedy, and the status counts of summaries."""

import numpy as np
from numpy.typing import ArrayLike

from lab.core import STATUSES, Status, TerminationReason
from lab.execution import Outcome
from lab.results.context import OptimizerInfo

_STATUS_PHRASES = {
    Status.MINIMUM: "reached a minimum",
    Status.SADDLE: "ended at a saddle point",
    Status.MAXIMUM: "ended at a maximum",
    Status.FLAT: "ended at a flat stationary point",
    Status.TARGET: "reached the target value",
    Status.STALLED: "stalled",
    Status.DIVERGED: "diverged",
    Status.BUDGET: "reached the step limit",
}
_SADDLE_ADVICE = "Try another start, or TrustRegion, which follows negative curvature."
_STATIONARY_DETAILS = {
    Status.SADDLE: f"the Hessian has a negative eigenvalue. {_SADDLE_ADVICE}",
    Status.MAXIMUM: f"the Hessian is negative definite. {_SADDLE_ADVICE}",
    Status.FLAT: "the second-order test is inconclusive, as at an inflection point, a plateau or a "
    "non-isolated minimum. Check that f depends on every parameter, or try other starts.",
}
_STALL_CAUSES = {
    TerminationReason.NO_ACCEPTABLE_STEP: "no step decreased f. Try another start or solver.",
    TerminationReason.GRAD_TOL: "grad_tol was met. Reduce grad_tol, or omit it.",
    TerminationReason.VALUE_TOL: "an update changed f by less than value_tol. Change the learning "
    "rate, or reduce or omit value_tol.",
}


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_status_counts(status_codes: ArrayLike) -> str:
    """Return a sentence such as "2 runs diverged, and 1 reached the step limit."."""
    clauses: list[str] = []
    for code, count in zip(*np.unique(status_codes, return_counts=True), strict=True):
        subject = f"{count:,}" if clauses else format_count(int(count), "run")
        clauses.append(f"{subject} {_STATUS_PHRASES[STATUSES[code]]}")
    *leading, last = clauses
    return ", ".join([*leading, f"and {last}."]) if leading else f"{last}."


def format_run_message(outcome: Outcome, optimizer: OptimizerInfo, is_stochastic: bool) -> str:
    """Describe one run. `is_stochastic` selects the advice for minibatches."""
    status, advice = STATUSES[int(outcome.status)], optimizer.advice
    if is_stochastic:
        alternative = "a smaller learning rate" if optimizer.has_rate else "the full batch"
        advice = f"Try a larger batch_size, or {alternative}."
    step_count = format_count(int(outcome.steps), "step")
    prefix = f"{_STATUS_PHRASES[status].capitalize()} after {step_count}"
    if status is Status.MINIMUM:
        return f"{prefix}{_format_error_estimate(outcome)}."
    if status in _STATIONARY_DETAILS:
        return f"{prefix}: {_STATIONARY_DETAILS[status]}"
    if status is Status.DIVERGED:
        return f"{prefix}: {_explain_divergence(outcome, advice)}"
    if status is Status.STALLED:
        return f"{prefix} {_explain_stall(outcome, optimizer)}"
    if status is not Status.BUDGET:
        return f"{prefix}."
    remedy = "Increase steps" + (", or try another learning rate." if optimizer.has_rate else ".")
    if is_stochastic:
        remedy = "Minibatch noise keeps x moving: increase steps, or decay the learning rate."
    if outcome.value > outcome.start_value:
        remedy = f"f is higher than at the start. {advice}"
    return f"{prefix}, at a non-stationary point (gradient norm {outcome.grad_norm:.2g}). {remedy}"


def format_root_message(outcome: Outcome, optimizer: OptimizerInfo) -> str:
    """Describe one run of `find_root`, whose value is ½‖r‖² for the residual r."""
    status, step_count = STATUSES[int(outcome.status)], format_count(int(outcome.steps), "step")
    if status is Status.MINIMUM:
        return f"Found a root after {step_count}{_format_error_estimate(outcome)}."
    if status not in (Status.FLAT, Status.STALLED, Status.BUDGET):
        return format_run_message(outcome, optimizer, is_stochastic=False)
    progress = f"after {step_count} (residual norm {np.sqrt(2 * outcome.value):.2g})"
    singularity = "the Jacobian is singular" if outcome.x.size > 1 else "the derivative is zero"
    if status is Status.FLAT:
        cases = "at a multiple root, at a non-isolated root, or on an asymptote"
        return f"Ended {progress} where {singularity}: {cases}."
    met_tolerance = outcome.ending in (TerminationReason.GRAD_TOL, TerminationReason.VALUE_TOL)
    if status is Status.BUDGET or met_tolerance:
        return f"Found no root {progress}. The function may have none. {optimizer.advice}"
    return (
        f"Found no root {progress}. The search stalled, probably at a local minimum of the "
        f"residual norm, where {singularity}, or where it is not finite. Try another start."
    )


def _explain_stall(outcome: Outcome, optimizer: OptimizerInfo) -> str:
    reason = TerminationReason(int(outcome.ending))
    gradient = f"gradient norm {outcome.grad_norm:.2g}"
    if reason is TerminationReason.NONSMOOTH:
        return "at a kink, where the gradient is discontinuous. The point may be a minimum or not."
    if reason is TerminationReason.DOMAIN_BOUNDARY:
        return (
            f"at the edge of the domain where f is finite ({gradient}). Restrict x to the domain, "
            "for example by writing a positive parameter as exp(u)."
        )
    alternative = "a larger learning rate" if optimizer.has_rate else "another start"
    default_cause = f"the updates no longer changed x. Try {alternative} or another optimizer."
    return f"at a non-stationary point ({gradient}): {_STALL_CAUSES.get(reason, default_cause)}"


def _explain_divergence(outcome: Outcome, advice: str) -> str:
    if not np.isfinite(outcome.start_value):
        return (
            f"f is {outcome.start_value} at the start. Start where f is finite, and check the "
            "data for missing values."
        )
    if np.isnan(outcome.grad_norm):
        return (
            "the gradient is NaN at x. Common causes are a square root or a norm at zero, and a "
            "NaN in the unselected branch of jnp.where. Fix f there, or try another start."
        )
    if outcome.ending == TerminationReason.NOT_FINITE:
        return f"the next update made x or f non-finite, so x is the last finite iterate. {advice}"
    if outcome.value < outcome.start_value:
        advice = "f may have no minimum in that direction. Try another start."
    return f"x is far from the start, with f = {outcome.value:.2g}. {advice}"


def _format_error_estimate(outcome: Outcome) -> str:
    return f", to within about {outcome.distance:.0e}" if outcome.distance else ""
