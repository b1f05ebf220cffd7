"""The Levenberg–Marquardt method, with geodesic acceleration."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy.linalg import cho_solve

from lab.optimizers.base import EvaluationCounts, StepResult
from lab.optimizers.dense import linearize_residuals, replace_zero_scales
from lab.optimizers.trust_region.base import TrustRegionMethod, TrustRegionState, update_scaling
from lab.optimizers.trust_region.model import SubproblemSolution, TrustRegionModel
from lab.problem import Point, TracedObjective

_SLOW_STEP_THRESHOLD = 5
_MAX_SVD_ONLY_SIZE = 16  # With more parameters, the SVD dominates the cost of a step.


class LevenbergMarquardt(TrustRegionMethod):
    """Levenberg–Marquardt method for residuals r with Jacobian J, in the form of Moré (1978).

        v = argmin ‖r + Jv‖  subject to  ‖Dv‖ ≤ Δ,  that is,  (JᵀJ + μD²)·v = −Jᵀr

    D holds the column norms of J, so the iterates do not depend on the units of the parameters.
    After five consecutive slow steps, which indicate large residuals, Dᵢᵢ is at least √Hᵢᵢ for the
    exact Hessian H.

    Geodesic acceleration (Transtrum and Sethna, 2012) makes the step follow a curved valley. With
    rᵥᵥ the second directional derivative of r along v,

        x ← x + v + ½a,  (JᵀJ + μD²)·a = −Jᵀrᵥᵥ

    Example:
        >>> import lab
        >>> f = lab.Objective.from_residuals(lambda p: (10 * (p[1] - p[0] ** 2), 1 - p[0]))
        >>> lab.minimize(f, lab.LevenbergMarquardt(), [-1.2, 1]).x.round(6)
        array([1., 1.])
    """

    def step(self, f: TracedObjective, current: Point, state: TrustRegionState) -> StepResult:
        x = f.layout.flatten(current.x)
        r, jacobian = linearize_residuals(self, f, x)
        column_norms = jnp.linalg.norm(jacobian, axis=0)

        def compute_hessian_scaling() -> Array:
            diagonal = jnp.nan_to_num(jnp.diag(f.compute_hessian(x)), posinf=0)
            return jnp.fmax(column_norms, jnp.sqrt(diagonal))

        is_slow = state.slow_step_count >= _SLOW_STEP_THRESHOLD
        scaling = lax.cond(is_slow, compute_hessian_scaling, lambda: column_norms)
        scaling = update_scaling(state.scaling, scaling)
        radius = jnp.where(state.radius > 0, state.radius, jnp.linalg.norm(scaling * x))
        model = _build_model(r, jacobian, scaling, radius)
        result = self.find_acceptable_step(f, current, state, model)
        extra_counts = EvaluationCounts(hessian=is_slow, hvp=result.counts.function)
        return result._replace(counts=result.counts.add(extra_counts))

    def evaluate_trial(
        self, f: TracedObjective, current: Point, model: TrustRegionModel, step: SubproblemSolution
    ) -> tuple[Point, Array | int]:
        """Evaluate z + ½a in the model's basis, or NaN, which rejects the step, if ‖a‖ > ¾‖z‖."""
        x, z, v = f.layout.flatten(current.x), step.z, model.to_parameter_step(step.z)
        r_vv = f.compute_jvp(lambda x: f.compute_jvp(f.compute_residuals, x, v), x, v)
        _, multiply_by_transpose = jax.vjp(f.compute_residuals, x)
        a = -model.to_model_gradient(*multiply_by_transpose(r_vv)) / step.damped_eigenvalues
        # Along an eigenvector with a negligible eigenvalue, Jᵀrᵥᵥ is only rounding error.
        threshold = np.finfo(z.dtype).eps * model.eigenvalues.max()
        is_reliable = (model.eigenvalues > 0) & (step.damped_eigenvalues > threshold)
        a = jnp.where(is_reliable & jnp.isfinite(a), a, 0)
        z = jnp.where(jnp.linalg.norm(a) <= 0.75 * jnp.linalg.norm(z), z + a / 2, jnp.nan)
        return super().evaluate_trial(f, current, model, step._replace(z=z))


def _build_model(r: Array, jacobian: Array, scaling: Array, radius: Array) -> TrustRegionModel:
    """Build the model, without an SVD if a Cholesky factorization suffices.

    It suffices if JᵀJ is well-conditioned and the Gauss–Newton step is within `radius`. The model
    is then restricted to the direction of that step.
    """
    if not _MAX_SVD_ONLY_SIZE < len(scaling) <= len(r):
        return TrustRegionModel.from_least_squares(r, jacobian, scaling)
    J = jacobian / replace_zero_scales(scaling)
    gram = J.T @ J
    factor = jnp.linalg.cholesky(gram, symmetrize_input=False)
    p = -cho_solve((factor, True), r @ J)
    norm, e1 = jnp.linalg.norm(p), jnp.arange(len(p)) == 0
    Jv = J @ p / norm  # For the unit vector v along p.
    is_accurate = jnp.all(jnp.diag(factor) ** 2 > np.finfo(p.dtype).eps ** 0.25 * jnp.diag(gram))
    model: TrustRegionModel = lax.cond(
        is_accurate & (norm > 0) & (norm <= radius),
        lambda: TrustRegionModel(e1 * (r @ Jv), e1 * (Jv @ Jv), jnp.outer(p / norm, e1), scaling),
        lambda: TrustRegionModel.from_least_squares(r, jacobian, scaling),
    )
    return model
