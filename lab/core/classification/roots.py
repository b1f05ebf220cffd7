"""Classifies a root by its Jacobian, so that the units of the equations do not matter."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from lab.core.classification import tolerances
from lab.core.classification.tolerances import NOT_STATIONARY, FinalPoint, Stationarity
from lab.core.norms import compute_scaled_norm
from lab.core.status import Status, TerminationReason
from lab.problem import TracedObjective

_SQUARING_COUNT = 3


def classify_root(f: TracedObjective, final: FinalPoint) -> Stationarity:
    """Return `minimum` at a simple root, `flat` at any other root, and else `NOT_STATIONARY`.

    A root is simple if the Jacobian is nonsingular, and constant across the Newton step.
    """
    x, eps = final.x, final.eps
    residuals, jacobian = f.linearize_residuals(x)
    row_scale = _replace_zeros(jnp.abs(jacobian).max(axis=1))
    column_scale = _replace_zeros(jnp.abs(jacobian / row_scale[:, None]).max(axis=0))
    scaled = jacobian / row_scale[:, None] / column_scale
    is_finite = jnp.isfinite(scaled).all()
    u, singular_values, vt = jnp.linalg.svd(jnp.where(is_finite, scaled, 0))
    is_nonzero = singular_values > 8 * eps * singular_values[0]
    pseudoinverse = (vt.T * jnp.where(is_nonzero, 1 / singular_values, 0)) @ u.T
    inverse = pseudoinverse / column_scale[:, None] / row_scale

    step = -inverse @ residuals
    # A singular Jacobian may be unable to cancel the residuals, as at a minimum of their norm.
    remainder = (residuals + jacobian @ step) / row_scale
    is_consistent = jnp.abs(remainder).max() <= 1e-3 * jnp.abs(residuals / row_scale).max()
    weights = 1 / jnp.maximum(jnp.abs(x) + final.max_displacement, np.finfo(x.dtype).tiny)
    max_step = final.compute_max_step(step, weights, predicted_reduction=final.value)
    is_rounding = jnp.all(jnp.abs(residuals) <= 16 * eps * jnp.abs(jacobian) @ jnp.abs(x))
    max_step += jnp.where(is_rounding, final.last_digits, 0)
    # Near a root the next step is at most half as long. Across a jump or a kink it is not.
    next_step = inverse @ f.compute_residuals(x + step)
    noise = final.last_digits + max(1e-10, 16 * eps) * final.max_displacement
    next_length = jnp.max(weights * (jnp.abs(next_step) - noise))
    is_contracting = next_length <= jnp.abs(weights * step).max() / 2
    is_near = is_finite & is_consistent & is_contracting & jnp.all(jnp.abs(step) <= max_step)

    displaced = x + step + jnp.copysign(final.compute_rounding_radius(), step)
    change = inverse @ (f.linearize_residuals(displaced)[1] - jacobian)
    # ‖Aᵏ‖^(1/k) tends to the spectral radius, which does not depend on the units of x.
    power = change * column_scale[:, None] / column_scale / tolerances.MAX_CURVATURE_CHANGE
    for _ in range(_SQUARING_COUNT):
        power = power @ power
    is_simple = is_near & is_nonzero.all() & (jnp.abs(power).max() <= 1)

    # Newton's steps are also short near a pole, so the residuals must have vanished.
    has_vanished = final.value <= 1e-12 * final.initial_value
    has_vanished &= final.reason != TerminationReason.STEP_LIMIT
    is_root = ~residuals.any() | (is_near & has_vanished)
    code = jnp.where(is_root, Status.FLAT.code, NOT_STATIONARY)
    code = jnp.where(is_simple, Status.MINIMUM.code, code).astype(jnp.int32)
    return Stationarity(code, compute_scaled_norm(step), jnp.array(False))


def _replace_zeros(scale: Array) -> Array:
    return jnp.where(scale > 0, scale, 1)
