"""Conjugate gradients that also report the signs of the curvatures that they encounter."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from lab.core.norms import compute_dot


class CGResult(NamedTuple):
    solution: Array
    is_converged: Array
    has_positive_curvature: Array
    has_negative_curvature: Array
    negative_direction: Array  # The first search direction with negative curvature.
    max_curvature: Array  # The largest |dᵀAd| / dᵀd over the search directions d.


class _CGState(NamedTuple):
    result: CGResult
    residual: Array
    direction: Array
    iteration: Array
    should_stop: Array


def solve_conjugate_gradient(
    multiply: Callable[[Array], Array],
    rhs: Array,
    tolerance: ArrayLike,
    max_iterations: ArrayLike,
    radius: ArrayLike = np.inf,
) -> CGResult:
    """Solve A·p = rhs to a relative residual of `tolerance`, where `multiply(v)` is A·v.

    It stops early at zero curvature, and once ‖p‖ exceeds `radius`. If `radius` is infinite, it
    also stops once it has encountered curvatures of both signs.
    """
    scale = jnp.abs(rhs).max()
    unit_rhs = jnp.where(scale == 0, 0, rhs / scale)
    target = jnp.square(tolerance) * compute_dot(unit_rhs, unit_rhs)

    def iterate(state: _CGState) -> _CGState:
        old, r, d = state.result, state.residual, state.direction
        product = multiply(d)
        curvature = compute_dot(d, product) / compute_dot(d, d)
        max_curvature = jnp.fmax(old.max_curvature, jnp.abs(curvature))
        is_nonzero = jnp.abs(curvature) > 8 * np.finfo(rhs.dtype).eps * max_curvature
        alpha = compute_dot(r, r) / compute_dot(d, product)
        new_r = r - alpha * product
        is_first_negative = (curvature < 0) & ~old.has_negative_curvature
        new = CGResult(
            solution=jnp.where(is_nonzero, old.solution + scale * alpha * d, old.solution),
            is_converged=is_nonzero & (compute_dot(new_r, new_r) <= target),
            has_positive_curvature=old.has_positive_curvature | (is_nonzero & (curvature > 0)),
            has_negative_curvature=old.has_negative_curvature | (is_nonzero & (curvature < 0)),
            negative_direction=jnp.where(is_first_negative, d, old.negative_direction),
            max_curvature=max_curvature,
        )
        is_indefinite = new.has_positive_curvature & new.has_negative_curvature
        is_outside = jnp.linalg.norm(new.solution) > radius
        should_stop = new.is_converged | ~is_nonzero | is_outside
        should_stop |= is_indefinite & jnp.isinf(radius)
        new_d = new_r + compute_dot(new_r, new_r) / compute_dot(r, r) * d
        return _CGState(new, new_r, new_d, state.iteration + 1, should_stop)

    def should_iterate(state: _CGState) -> Array:
        return ~state.should_stop & (state.iteration < max_iterations)

    zero, false = jnp.zeros_like(rhs), jnp.array(False)
    result = CGResult(zero, scale == 0, false, false, zero, jnp.zeros_like(scale))
    initial = _CGState(result, unit_rhs, unit_rhs, jnp.int32(0), scale == 0)
    return lax.while_loop(should_iterate, iterate, initial).result
