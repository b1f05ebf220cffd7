"""The trust-region iteration (Nocedal and Wright, 2006, Algorithm 4.1)."""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from lab.optimizers.acceptance import compute_actual_reduction, tree_where
from lab.optimizers.base import EvaluationCounts, Solver, StepResult
from lab.optimizers.dense import replace_zero_scales
from lab.optimizers.trust_region.model import SubproblemSolution, TrustRegionModel
from lab.problem import Point, TracedObjective, flatten_parameters

_MAX_TRIAL_COUNT = 60  # Per step. Each rejected trial divides the radius by at least 4.


class TrustRegionState(NamedTuple):
    radius: Array  # Zero before the first step.
    scaling: Array
    slow_step_count: Array  # Consecutive steps that reduced f by less than 20%.


class _TrialState(NamedTuple):
    trial: Point
    radius: Array
    is_accepted: Array
    has_moved: Array
    trial_count: int
    point_count: Array


class TrustRegionMethod(Solver):
    """Base class of the methods that minimize a model m(p) subject to ‖Dp‖ ≤ Δ.

        ρ = (f(x) − f(x + p)) / (m(0) − m(p))

        Δ ← ¼‖Dp‖           if ρ ≤ ¼
        Δ ← max(Δ, 2‖Dp‖)   if ρ > ¾
        x ← x + p           if ρ > `min_reduction_ratio`

    A subclass's `step` builds the model and calls `find_acceptable_step`.
    """

    reports_step_failure: ClassVar[bool] = True
    advice: ClassVar[str] = "Try another start."
    min_reduction_ratio: ClassVar[float] = 1e-4

    def init(self, start: Point, seed: Array) -> TrustRegionState:
        x = flatten_parameters(start.x)
        return TrustRegionState(jnp.zeros_like(start.value), jnp.zeros_like(x), jnp.int32(0))

    def evaluate_trial(
        self, f: TracedObjective, current: Point, model: TrustRegionModel, step: SubproblemSolution
    ) -> tuple[Point, Array | int]:
        """Return the trial point for `step`, and the number of points evaluated to find it."""
        x = f.layout.flatten(current.x) + model.to_parameter_step(step.z)
        return f.evaluate_point(f.layout.unflatten(x)), 1

    def find_acceptable_step(
        self, f: TracedObjective, current: Point, state: TrustRegionState, model: TrustRegionModel
    ) -> StepResult:
        """Shrink the radius until a trial is accepted or equals x. `model` counts as a Hessian."""
        x = f.layout.flatten(current.x)

        def try_step(previous: _TrialState) -> _TrialState:
            radius, step = previous.radius, model.solve_subproblem(previous.radius)
            trial, point_count = self.evaluate_trial(f, current, model, step)
            norm, predicted = jnp.linalg.norm(step.z), model.compute_predicted_reduction(step.z)
            rho = compute_actual_reduction(current, trial) / predicted
            radius = jnp.where(rho > 0.75, jnp.maximum(radius, 2 * norm), radius)
            has_moved = jnp.any(f.layout.flatten(trial.x) != x) & jnp.isfinite(norm)
            return _TrialState(
                trial=trial,
                radius=jnp.where(rho > 0.25, radius, norm / 4),
                is_accepted=has_moved & (rho > self.min_reduction_ratio),
                has_moved=has_moved,
                trial_count=previous.trial_count + 1,
                point_count=previous.point_count + point_count,
            )

        def should_continue(last: _TrialState) -> Array:
            return ~last.is_accepted & last.has_moved & (last.trial_count < _MAX_TRIAL_COUNT)

        radius = jnp.where(state.radius > 0, state.radius, _compute_initial_radius(model, x))
        initial = _TrialState(current, radius, jnp.array(False), jnp.array(True), 0, jnp.int32(0))
        last = lax.while_loop(should_continue, try_step, initial)
        point = tree_where(last.is_accepted, last.trial, current)
        slow_step_count = jnp.where(point.value > 0.8 * current.value, state.slow_step_count + 1, 0)
        state = TrustRegionState(last.radius, model.scaling, slow_step_count)
        counts = EvaluationCounts.from_point_count(last.point_count, hessian=1)
        return StepResult(point, state, counts, ~last.is_accepted)


def update_scaling(previous: Array, current: Array) -> Array:
    """Return `max(0.7 * previous, current)`.

    The limit keeps the trust region bounded along a parameter whose curvature tends to zero.
    """
    return jnp.maximum(0.7 * previous, current)


def _compute_initial_radius(model: TrustRegionModel, x: Array) -> Array:
    """Return ‖Dx‖, or the norm of the model's gradient if ‖Dx‖ is negligible relative to it."""
    x_norm = jnp.linalg.norm(x * replace_zero_scales(model.scaling))
    g_norm = jnp.linalg.norm(model.gradient)
    fallback = jnp.where(g_norm > 0, g_norm, 1)
    return jnp.where(x_norm > np.finfo(x.dtype).eps ** 0.5 * g_norm, x_norm, fallback)
