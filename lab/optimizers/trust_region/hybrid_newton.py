"""Newton's method for a root, with a trust region as the fallback."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy.linalg import lu_factor, lu_solve

from lab.optimizers.base import EvaluationCounts, StepResult
from lab.optimizers.dense import linearize_residuals, replace_zero_scales, validate_square_jacobian
from lab.optimizers.trust_region.base import TrustRegionMethod, TrustRegionState, update_scaling
from lab.optimizers.trust_region.model import TrustRegionModel
from lab.problem import Point, TracedObjective


class HybridNewton(TrustRegionMethod):
    """Safeguarded Newton method for a root of n residuals r in n parameters, with Jacobian J.

        p = −J⁺r                                       if ‖r(x + p)‖ < ‖r(x)‖
        p = argmin ‖r + Jp‖  subject to  ‖Dp‖ ≤ Δ      otherwise

    J⁺ is the inverse of J, or the pseudoinverse if J is singular. D holds the column norms of J.
    The step fails at a root, and at any other stationary point of ‖r‖.

    Example:
        >>> import jax.numpy as jnp
        >>> import lab
        >>> f = lab.Objective.from_residuals(lambda x: jnp.arctan(x - 1))
        >>> round(float(lab.minimize(f, HybridNewton(), 5.0).x), 6)
        1.0
    """

    def step(self, f: TracedObjective, current: Point, state: TrustRegionState) -> StepResult:
        x, eps = f.layout.flatten(current.x), np.finfo(f.layout.dtype).eps
        r, jacobian = linearize_residuals(self, f, x)
        validate_square_jacobian(jacobian)
        p = _compute_newton_step(r, jacobian)
        trial = f.evaluate_point(f.layout.unflatten(x + p))
        # Rounding error in an equation of large scale can mask the reduction in the others.
        rounding_error = jnp.sum((eps * jnp.abs(jacobian) @ jnp.abs(x)) ** 2)
        is_lower = trial.value < jnp.maximum(current.value, rounding_error)

        def accept_newton_step() -> StepResult:
            counts = EvaluationCounts.from_point_count(jnp.int32(0), hessian=1)
            return StepResult(trial, jax.tree.map(jnp.zeros_like, state), counts, jnp.array(False))

        def find_trust_region_step() -> StepResult:
            scaling = update_scaling(state.scaling, jnp.linalg.norm(jacobian, axis=0))
            model = TrustRegionModel.from_least_squares(r, jacobian, scaling)
            return self.find_acceptable_step(f, current, state, model)

        is_accepted = is_lower & jnp.any(jnp.abs(p) > eps * jnp.abs(x))
        result: StepResult = lax.cond(is_accepted, accept_newton_step, find_trust_region_step)
        return result._replace(counts=result.counts.add(EvaluationCounts.from_point_count(1)))


def _compute_newton_step(r: Array, jacobian: Array) -> Array:
    """Return −J⁺r. The test for singularity does not depend on the units of the equations."""
    row_scales = replace_zero_scales(jnp.abs(jacobian).max(axis=1))
    scaled = jacobian / row_scales[:, None]
    lu, pivots = lu_factor(scaled)
    tolerance = 8 * np.finfo(lu.dtype).eps * jnp.abs(scaled).max(axis=0)
    solution: Array = lax.cond(
        jnp.all(jnp.abs(jnp.diag(lu)) > tolerance),
        lambda: lu_solve((lu, pivots), r / row_scales),
        lambda: jnp.linalg.pinv(jacobian) @ r,
    )
    return -solution
