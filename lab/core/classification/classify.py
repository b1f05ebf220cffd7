"""Assigns a status, from the optimality conditions and the reason for termination."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from lab.core.classification.dense import MAX_DENSE_DIMENSION, classify_dense, should_form_hessian
from lab.core.classification.matrix_free import classify_matrix_free, may_be_stationary
from lab.core.classification.nonsmooth import NonsmoothFlags, detect_kink_or_boundary
from lab.core.classification.roots import classify_root
from lab.core.classification.tolerances import NOT_STATIONARY, FinalPoint, Stationarity
from lab.core.norms import compute_scaled_norm
from lab.core.status import Status, TerminationReason
from lab.core.termination import MIN_STAGNATION_STEPS, InitialIterate, has_diverged
from lab.problem import TracedObjective, equilibrate_hessian

# The growth of ‖x‖₁ at which a final point that is not stationary counts as diverged.
_GROWTH_LIMIT_IF_F_ROSE, _GROWTH_LIMIT_IF_F_FELL = 1e2, 1e6


class RunEnd(NamedTuple):
    """Where and why a run terminated, with flat parameters."""

    initial: InitialIterate
    x: Array
    max_displacement: Array
    reason: Array
    steps: Array
    counts: Array  # `EvaluationCounts` as a vector.
    is_global_search: ArrayLike


class Classification(NamedTuple):
    value: Array
    grad_norm: Array
    status_code: Array
    reason: Array  # The run's `TerminationReason`, or a more specific one.
    newton_step_norm: Array  # The length of the Newton step. NaN unless the point is stationary.
    held_out_value: Array


def classify_point(
    f: TracedObjective,
    end: RunEnd,
    is_root_search: bool = False,
    held_out: TracedObjective | None = None,
) -> Classification:
    """Evaluate `f` and `held_out` at a run's final point, and return the status of that point."""
    initial, point = end.initial, f.evaluate_point(f.layout.unflatten(end.x))
    value, gradient = point.value, f.layout.flatten(point.grad)
    # With minibatches, the last batch may have been finite although f is not.
    reason = jnp.where(jnp.isfinite(value), end.reason, TerminationReason.NOT_FINITE)
    # A global search takes all its steps, even if its best point has long converged.
    is_global_end = (reason == TerminationReason.STEP_LIMIT) & end.is_global_search
    final = FinalPoint(
        x=end.x,
        value=value,
        initial_value=initial.value,
        net_displacement=jnp.abs(end.x - initial.x),
        max_displacement=end.max_displacement,
        reason=jnp.where(is_global_end, TerminationReason.CONVERGED, reason),
    )

    skips_test = (reason == TerminationReason.TARGET) | _is_divergent(reason)
    # The step from a stationary point can be 0/0, as Newton's is where the Hessian is singular.
    is_step_undefined = (reason == TerminationReason.NOT_FINITE) & jnp.isfinite(value)
    is_step_undefined &= value <= initial.value
    is_tested = ~skips_test | is_step_undefined
    if not is_root_search:
        is_tested &= may_be_stationary(f, final, gradient)
    nan = jnp.array(jnp.nan, value.dtype)
    stationarity = lax.cond(
        is_tested,
        lambda: _test_stationarity(f, final, gradient, is_root_search),
        lambda: Stationarity(jnp.int32(NOT_STATIONARY), nan, jnp.array(False)),
    )

    # At the tip of √x the Newton step is small, but the gradient is unbounded. There Σ|g|·d, for
    # displacements d, exceeds both the change in f and what the initial gradient predicts.
    total_displacement = end.max_displacement.sum()
    observed_change = jnp.abs(initial.value - value) + initial.grad_norm * total_displacement
    is_gradient_unbounded = jnp.sum(jnp.abs(gradient) * end.max_displacement) > observed_change
    is_flat = (stationarity.code == Status.FLAT.code) & ~is_gradient_unbounded
    is_stationary = is_flat | ((stationarity.code >= 0) & (stationarity.code < Status.FLAT.code))
    has_diverged_at_end = has_diverged(
        initial, jnp.abs(end.x).sum(), value, _GROWTH_LIMIT_IF_F_ROSE, _GROWTH_LIMIT_IF_F_FELL
    )
    never_moved = (total_displacement == 0) & (end.steps >= MIN_STAGNATION_STEPS)
    is_unbounded = ~skips_test & (is_flat | ~is_stationary) & has_diverged_at_end
    has_stagnated = (reason == TerminationReason.STEP_LIMIT) & never_moved & ~is_stationary
    reason = _select_first(
        reason,
        (is_unbounded, TerminationReason.DIVERGED),
        (is_step_undefined & is_stationary & ~has_diverged_at_end, TerminationReason.CONVERGED),
        (has_stagnated, TerminationReason.STAGNATED),
    )
    code = _select_first(
        jnp.int32(Status.STALLED.code),
        (_is_divergent(reason), Status.DIVERGED.code),
        (reason == TerminationReason.TARGET, Status.TARGET.code),
        (is_stationary, stationarity.code),
        (reason == TerminationReason.STEP_LIMIT, Status.BUDGET.code),
    )

    if not is_root_search:
        may_be_nonsmooth = (code == Status.STALLED.code) | (code == Status.FLAT.code)
        may_be_nonsmooth |= is_global_end & (code == Status.BUDGET.code)
        flags = lax.cond(
            may_be_nonsmooth,
            lambda: detect_kink_or_boundary(f, final, gradient),
            lambda: NonsmoothFlags(jnp.array(False), jnp.array(False)),
        )
        has_descent = stationarity.has_nonsmooth_descent & (code == Status.MINIMUM.code)
        is_nonsmooth = flags.is_kink | has_descent
        step_failed = reason == TerminationReason.NO_ACCEPTABLE_STEP
        code = jnp.where(is_nonsmooth, Status.STALLED.code, code)
        reason = _select_first(
            reason,
            (is_nonsmooth, TerminationReason.NONSMOOTH),
            (flags.is_domain_boundary & step_failed, TerminationReason.DOMAIN_BOUNDARY),
        )
    newton_step_norm = jnp.where(code <= Status.FLAT.code, stationarity.newton_step_norm, jnp.nan)
    held_out_value = held_out(point.x) if held_out else jnp.nan * value
    grad_norm = compute_scaled_norm(gradient)
    return Classification(value, grad_norm, code, reason, newton_step_norm, held_out_value)


def _test_stationarity(
    f: TracedObjective, final: FinalPoint, gradient: Array, is_root_search: bool
) -> Stationarity:
    if is_root_search:
        return classify_root(f, final)
    size, no_scaling = f.layout.size, jnp.ones_like(gradient)
    if size <= MAX_DENSE_DIMENSION:
        return classify_dense(f, final)
    if not should_form_hessian(f):
        scaling = equilibrate_hessian(f, final.x, no_scaling).scaling
        return classify_matrix_free(f, final, gradient, scaling)
    # Products that cost less than the Hessian often suffice to show a minimum.
    first = classify_matrix_free(f, final, gradient, no_scaling, size // 3)
    is_minimum = first.code == Status.MINIMUM.code
    return Stationarity(*lax.cond(is_minimum, lambda: first, lambda: classify_dense(f, final)))


def _is_divergent(reason: Array) -> Array:
    return (reason == TerminationReason.DIVERGED) | (reason == TerminationReason.NOT_FINITE)


def _select_first(default: Array, *cases: tuple[Array, Array | int]) -> Array:
    """Return the code of the first (condition, code) pair whose condition holds, or `default`."""
    for condition, code in reversed(cases):
        default = jnp.where(condition, jnp.int32(code), default)
    return default
