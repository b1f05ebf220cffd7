"""Newton's method in a trust region, with corrector steps that follow a curved valley.

A straight step z leaves a curved valley by O(‖z‖²). The large transverse curvature then raises f,
which limits the radius. The remaining transverse gradient also adds spurious curvature along the
valley to the next Hessian, which shortens the next Newton step.

As in pseudo-arclength continuation, z is therefore only a predictor, and the corrector minimizes f
in the hyperplane through z that is orthogonal to z. With g the gradient at the best point so far,
and λ + μ the damped eigenvalues of the model, each iteration tries the correction

    c = −γ·M⁻¹(g − νz),  M = diag(λ + μ) + (‖g‖/‖z‖)·I

The multiplier ν makes zᵀc = 0. The second term of M bounds ‖c‖ by γ‖z‖, and confines c to the
directions of large curvature. The step length γ is 1 at first, and then the secant estimate of the
best length for the previous correction. Each iteration costs one gradient.
"""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from lab.optimizers.acceptance import compute_actual_reduction, tree_where
from lab.optimizers.base import StepResult
from lab.optimizers.dense import replace_zero_scales, validate_parameter_count
from lab.optimizers.trust_region.base import TrustRegionMethod, TrustRegionState, update_scaling
from lab.optimizers.trust_region.model import SubproblemSolution, TrustRegionModel
from lab.problem import Point, TracedObjective

_MAX_CORRECTION_COUNT = 4
_MAX_NEGATIVE_CURVATURE = 0.01  # Relative to the largest eigenvalue.
_CORRECTOR_TOLERANCE = 0.01  # Relative to the predicted reduction.


class _CorrectorState(NamedTuple):
    best: Point
    offset: Array  # Of `best` from the predictor. All vectors are in the model's basis.
    g: Array  # The gradient at `best`.
    c: Array  # The next correction.
    gamma: Array
    point_count: Array
    is_active: Array


class TrustRegion(TrustRegionMethod):
    """Trust-region Newton method, for gradient g and exact Hessian H.

        p = argmin gᵀp + ½pᵀHp  subject to  ‖Dp‖ ≤ Δ

    The subproblem is solved for indefinite H too, so the method leaves saddles and maxima. The
    region is a sphere, except that it extends farther along each parameter whose √|Hᵢᵢ| is below 1%
    of the largest. Up to four corrector steps orthogonal to p then reduce f further, which allows
    long steps in a curved valley.

    Example:
        >>> import lab, objectives
        >>> lab.minimize(objectives.rosenbrock(), lab.TrustRegion()).x.round(6)
        array([1., 1.])
    """

    # The corrector obtains a small reduction even from a step far outside the model's validity.
    min_reduction_ratio: ClassVar[float] = 0.1

    def step(self, f: TracedObjective, current: Point, state: TrustRegionState) -> StepResult:
        validate_parameter_count(self, f.layout.size)
        hessian = f.compute_hessian(f.layout.flatten(current.x))
        hessian = jnp.where(jnp.isfinite(hessian), hessian, 0)  # For example |y|^1.5 at y = 0.
        scaling = update_scaling(state.scaling, _compute_scaling(hessian))
        d = replace_zero_scales(scaling)
        eigenvalues, eigenvectors = jnp.linalg.eigh(hessian / d / d[:, None])
        gradient = (f.layout.flatten(current.grad) / d) @ eigenvectors
        model = TrustRegionModel(gradient, eigenvalues, eigenvectors, scaling)
        return self.find_acceptable_step(f, current, state, model)

    def evaluate_trial(
        self, f: TracedObjective, current: Point, model: TrustRegionModel, step: SubproblemSolution
    ) -> tuple[Point, Array]:
        """Return the lowest of the predictor and its corrections, and the point count.

        The iteration ends when |gᵀ(offset + c)| is negligible, since that term measures the
        spurious curvature. Near a minimum this holds at the predictor, so the step is Newton's. A
        strongly indefinite model describes no valley, so its step is not corrected either.
        """
        x, z = f.layout.flatten(current.x), step.z
        is_valley = model.eigenvalues.min() >= -_MAX_NEGATIVE_CURVATURE * model.eigenvalues.max()
        tolerance = _CORRECTOR_TOLERANCE * model.compute_predicted_reduction(z)

        # The first iteration evaluates the predictor, so that f is traced only once.
        def try_correction(state: _CorrectorState) -> _CorrectorState:
            is_predictor, offset = state.point_count == 0, state.offset + state.c
            trial = f.evaluate_point(f.layout.unflatten(x + model.to_parameter_step(z + offset)))
            g = model.to_model_gradient(f.layout.flatten(trial.grad))
            secant_ratio = (state.c @ state.g) / (state.c @ (state.g - g))
            gamma = jnp.where(is_predictor, 1, state.gamma * secant_ratio)
            is_best = is_predictor | (compute_actual_reduction(state.best, trial) > 0)
            previous_best = state.best, state.offset, state.g
            best, offset, g = tree_where(is_best, (trial, offset, g), previous_best)

            M = step.damped_eigenvalues + jnp.linalg.norm(g) / jnp.linalg.norm(z)
            nu = (z @ (g / M)) / (z @ (z / M))
            c = -gamma * (g - nu * z) / M
            is_active = (gamma > 0) & (jnp.abs(g @ (offset + c)) > tolerance)
            is_active &= jnp.isfinite(best.value)
            is_active &= is_valley & (state.point_count < _MAX_CORRECTION_COUNT)
            return _CorrectorState(best, offset, g, c, gamma, state.point_count + 1, is_active)

        zeros, gamma = jnp.zeros_like(z), jnp.ones((), z.dtype)
        state = _CorrectorState(current, zeros, zeros, zeros, gamma, jnp.int32(0), jnp.array(True))
        state = lax.while_loop(lambda state: state.is_active, try_correction, state)
        return state.best, state.point_count


def _compute_scaling(hessian: Array) -> Array:
    """Return min(100·dᵢ, max d), for dᵢ = √|Hᵢᵢ|, or for dᵢ = maxⱼ |Hᵢⱼ|/dⱼ where Hᵢᵢ = 0."""
    d = jnp.sqrt(jnp.abs(jnp.diag(hessian)))
    d = jnp.where(d > 0, d, jnp.max(jnp.abs(hessian) / jnp.where(d > 0, d, jnp.inf), axis=1))
    return jnp.minimum(100 * d, d.max())
