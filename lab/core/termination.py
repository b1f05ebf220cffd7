"""The conditions that end a run. docs/statuses.md defines them for users.

Each `check_…` function maps termination reasons to whether they hold, in order of precedence.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from lab.core.norms import compute_norm, compute_squared_norm, tree_map_sum
from lab.core.status import TerminationReason
from lab.optimizers import StepResult
from lab.problem import Point, PyTree

GROWTH_LIMIT = 1e12  # Of ‖x‖₁ over its initial value.
NEGLIGIBLE_FRACTION = 1e-10  # Of a parameter's displacement.
MIN_STAGNATION_STEPS = 20

type Conditions = dict[TerminationReason, Array]


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class TerminationCriteria:
    """The user's options. A tolerance that is None is left out of the compiled program."""

    steps: int
    grad_tol: float | None = None
    value_tol: float | None = None
    target_value: float | None = None
    use_default_rule: bool = field(default=False, metadata={"static": True})

    @property
    def has_tolerance(self) -> bool:
        tolerances = (self.grad_tol, self.value_tol, self.target_value)
        return any(tolerance is not None for tolerance in tolerances)

    @property
    def has_only_step_limit(self) -> bool:
        return not (self.has_tolerance or self.use_default_rule)


class InitialIterate(NamedTuple):
    """The start. Displacements and reductions of f are measured from it."""

    x: PyTree
    value: Array
    grad_norm: Array
    divergence_scale: (
        Array  # ‖x‖₁, but at least the number of parameters, so that it is never zero.
    )
    held_out_value: Array

    @classmethod
    def from_point(cls, start: Point, held_out_value: Array) -> "InitialIterate":
        parameter_count = sum(leaf.size for leaf in jax.tree.leaves(start.x))
        l1_norm = jnp.maximum(tree_map_sum(jnp.abs, start.x), parameter_count)
        return cls(start.x, start.value, compute_norm(start.grad), l1_norm, held_out_value)


class SolverFlags(NamedTuple):
    """Describes the last step of a solver that reports step failures."""

    step_failed: Array
    is_gradient_changing: Array  # Whether each component changed by over 0.1% of its new size.

    @classmethod
    def from_step(cls, result: StepResult, previous: Point) -> "SolverFlags":
        def is_constant(old: Array, new: Array) -> Array:
            return (jnp.abs(new) > 1e3 * jnp.abs(new - old)).astype(new.dtype)

        constant_count = tree_map_sum(is_constant, previous.grad, result.point.grad)
        return cls(jnp.asarray(result.step_failed), constant_count == 0)


class StepData(NamedTuple):
    """What the conditions read after a step."""

    current: Point
    previous_x: PyTree
    previous_value: Array | None
    max_displacement: PyTree  # Of each parameter from its start, so far.
    solver_flags: SolverFlags | None


def check_step(
    criteria: TerminationCriteria, initial: InitialIterate, data: StepData
) -> Conditions:
    """Check the conditions that are tested after every step."""
    value, l1_norm = data.current.value, tree_map_sum(jnp.abs, data.current.x)
    tolerances = check_tolerances(criteria, initial, data)
    conditions = {TerminationReason.NOT_FINITE: ~(jnp.isfinite(value) & jnp.isfinite(l1_norm))}
    if TerminationReason.TARGET in tolerances:  # It takes precedence over divergence.
        conditions[TerminationReason.TARGET] = tolerances[TerminationReason.TARGET]
    conditions[TerminationReason.DIVERGED] = has_diverged(initial, l1_norm, value)
    return conditions | tolerances


def check_tolerances(
    criteria: TerminationCriteria, initial: InitialIterate, data: StepData
) -> Conditions:
    """Check the user's tolerances, or else the default rule."""
    current, conditions = data.current, {}
    if data.solver_flags and not criteria.has_only_step_limit:
        conditions[TerminationReason.NO_ACCEPTABLE_STEP] = data.solver_flags.step_failed
    if criteria.target_value is not None:
        conditions[TerminationReason.TARGET] = current.value <= criteria.target_value
    if criteria.grad_tol is not None:
        is_small = compute_squared_norm(current.grad) <= criteria.grad_tol**2
        conditions[TerminationReason.GRAD_TOL] = is_small
    if criteria.value_tol is not None and data.previous_value is not None:
        # Warm-up, gradient accumulation and lookahead make updates of zero at any point. Such an
        # update is tested only where the gradient is zero too, up to rounding.
        has_moved = tree_map_sum(jnp.not_equal, current.x, data.previous_x) > 0
        is_tested = has_moved | (initial.grad_norm == 0)
        if data.max_displacement is not None:
            is_tested |= _is_gradient_negligible(initial, current, data.max_displacement)
        is_small = jnp.abs(current.value - data.previous_value) < criteria.value_tol
        conditions[TerminationReason.VALUE_TOL] = is_tested & is_small
    if criteria.use_default_rule:
        conditions[TerminationReason.CONVERGED] = _has_converged(initial, data)
    return conditions


def has_stagnated(criteria: TerminationCriteria, data: StepData, snapshot_x: PyTree) -> Array:
    """Return whether x has left its start, but has not changed since it was `snapshot_x`."""
    x, scale = data.current.x, data.max_displacement
    if not criteria.use_default_rule:  # Allow only rounding.
        scale = jax.tree.map(jnp.zeros_like, scale)
    elif data.solver_flags:  # A parameter may be growing from very near zero.
        scale = jax.tree.map(lambda s, x: jnp.minimum(s, jnp.abs(x)), scale, x)
    has_moved = tree_map_sum(jnp.abs, data.max_displacement) > 0
    is_unchanged = _is_step_negligible(x, snapshot_x, scale)
    return has_moved & is_unchanged & _is_step_negligible(x, data.previous_x, scale)


def has_diverged(
    initial: InitialIterate,
    l1_norm: Array,
    value: Array,
    growth_limit_if_f_rose: float = GROWTH_LIMIT,
    growth_limit_if_f_fell: float = GROWTH_LIMIT,
) -> Array:
    """Return whether ‖x‖₁ has grown by a large factor, and f has either risen or fallen too far.

    A convex function falls by at most ‖∇f(start)‖·‖x − start‖. Requiring a much larger fall
    exempts a run whose minimum is only distant.
    """
    reduction, growth = initial.value - value, l1_norm / initial.divergence_scale
    exceeds_convex_bound = reduction > growth_limit_if_f_fell * initial.grad_norm * l1_norm
    is_near_overflow = growth > (1e17 if l1_norm.dtype == np.float32 else 1e50)
    return (
        is_near_overflow
        | ((growth > growth_limit_if_f_fell) & exceeds_convex_bound)
        | ((growth > growth_limit_if_f_rose) & (reduction < 0))
    )


def _has_converged(initial: InitialIterate, data: StepData) -> Array:
    """The default rule: both the gradient and the last update are negligible."""
    x, scale = data.current.x, data.max_displacement
    is_stationary = _is_gradient_negligible(initial, data.current, scale)
    if data.solver_flags:
        # Line searches and trust regions gain digits cheaply, so a small x is measured against
        # itself. A gradient component that no longer changes shows a direction not yet explored.
        scale = jax.tree.map(lambda s, x: jnp.minimum(s, 100 * abs(x) + 1e-4 * s), scale, x)
        is_stationary &= data.solver_flags.is_gradient_changing
    return is_stationary & _is_step_negligible(x, data.previous_x, scale)


def _is_step_negligible(x: PyTree, earlier_x: PyTree, scale: PyTree) -> Array:
    """Return whether each parameter changed by at most rounding and a fraction of its `scale`."""

    def has_changed(x: Array, earlier_x: Array, scale: Array) -> Array:
        threshold = NEGLIGIBLE_FRACTION * scale + np.finfo(x.dtype).eps * jnp.abs(x)
        return jnp.greater(jnp.abs(x - earlier_x), threshold).astype(x.dtype)

    return tree_map_sum(has_changed, x, earlier_x, scale) == 0


def _is_gradient_negligible(
    initial: InitialIterate, current: Point, max_displacement: PyTree
) -> Array:
    """Return whether Σ|g|·displacement, the predicted reduction, is under ε^⅔ of the one so far."""
    bound = jax.tree.map(
        lambda s, x, x0: s + jnp.abs(x - x0), max_displacement, current.x, initial.x
    )
    predicted = tree_map_sum(lambda g, bound: jnp.abs(g) * bound, current.grad, bound)
    tolerance = float(np.finfo(current.value.dtype).eps ** (2 / 3))
    is_small = predicted < tolerance * jnp.abs(initial.value - current.value)
    has_moved = tree_map_sum(jnp.abs, bound) > 0  # Otherwise the reduction is only rounding.
    return (is_small & has_moved) | (tree_map_sum(jnp.abs, current.grad) == 0)
