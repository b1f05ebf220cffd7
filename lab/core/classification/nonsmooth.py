"""Detects kinks and jumps of f, at which the derivatives at one point are misleading."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from lab.core.classification.tolerances import FinalPoint
from lab.core.norms import compute_dot, compute_scaled_norm
from lab.problem import TracedObjective, compute_hvp, generate_probe_vector

_MAX_COORDINATE_PROBES = 16  # With more parameters, only a pseudorandom direction starts a search.
_SEARCH_STEPS = 3
_PROBE_INDEX = 2000


class _DescentSearch(NamedTuple):
    iteration: Array
    offset: Array
    has_descent: Array


def has_one_sided_descent(
    f: TracedObjective,
    final: FinalPoint,
    step: Array,
    weights: Array,
    solve_hessian: Callable[[Array], Array],
    is_active: Array,
) -> Array:
    """Search a small box around x + `step` for a point where f is lower, or slopes away.

    The Hessian at x describes only one side of a kink, as for x² + min(x, 0) or x·|x| near zero.
    Each search starts in one direction. It then follows the Newton step from the last probe, which
    leads to the direction in which f differs most from its quadratic model.

    `weights` are about √|Hᵢᵢ|, and `solve_hessian(v)` is about H⁻¹·v. If `is_active` is False, the
    result is False.
    """
    x, eps, center = final.x, final.eps, final.x + step
    # The box contains the uncertainty of the stationary point, and is too small for another basin.
    step_length = compute_scaled_norm(weights * step)
    uncertainty = jnp.minimum(step_length / weights, final.compute_upper_bound())
    radius = 8 * uncertainty + eps**0.75 * (jnp.abs(x) + final.max_displacement)
    radius = jnp.where(radius > 0, radius, eps**2)

    weighted_size = compute_scaled_norm(weights * x)
    magnitude = jnp.abs(final.value) + jnp.abs(final.initial_value) + weighted_size**2
    value_threshold = final.value - eps ** (2 / 3) * magnitude
    value_threshold -= 4 * jnp.sum(jnp.abs(weights * step)) ** 2  # Bounds the Newton step's effect.

    directions = generate_probe_vector(_PROBE_INDEX, x)[None]
    if 1 < x.size <= _MAX_COORDINATE_PROBES:
        directions = jnp.vstack([directions, np.eye(x.size, dtype=x.dtype)])
    directions = jnp.vstack([directions, -directions])

    def probe(search: _DescentSearch) -> _DescentSearch:
        first_offset = radius * directions[search.iteration // _SEARCH_STEPS]
        offset = jnp.where(search.iteration % _SEARCH_STEPS == 0, first_offset, search.offset)
        offset /= jnp.abs(offset / radius).max()
        value, gradient = jax.value_and_grad(f.evaluate_flat)(center + offset)
        length = compute_scaled_norm(weights * offset)
        slope_margin = length * (1e-4 * length + 16 * eps * weighted_size)
        has_descent = (compute_dot(gradient, offset) < -slope_margin) | (value < value_threshold)
        next_offset = offset - solve_hessian(gradient)
        is_usable = jnp.isfinite(next_offset).all() & next_offset.any()
        next_offset = jnp.where(is_usable, next_offset, offset)
        return _DescentSearch(search.iteration + 1, next_offset, has_descent)

    def should_probe(search: _DescentSearch) -> Array:
        probe_count = _SEARCH_STEPS * len(directions)
        return is_active & ~search.has_descent & (search.iteration < probe_count)

    initial = _DescentSearch(jnp.int32(0), jnp.zeros_like(x), jnp.array(False))
    return lax.while_loop(should_probe, probe, initial).has_descent


class NonsmoothFlags(NamedTuple):
    is_kink: Array
    is_domain_boundary: Array


def detect_kink_or_boundary(
    f: TracedObjective, final: FinalPoint, gradient: Array
) -> NonsmoothFlags:
    """Test whether a small step downhill crosses a kink, and whether it leaves the domain of f.

    At a kink the slope changes sign, although the curvature is too small to cause that. The
    curvature is not sampled at x itself, where the tip of a cone has any amount of it.
    """
    step = -jnp.sign(gradient) * final.compute_upper_bound()
    fractions = jnp.array([0.5, 1], step.dtype)
    gradients, products = lax.map(lambda t: compute_hvp(f, final.x + t * step, step), fractions)
    smooth_change = compute_dot(products, step).max()
    is_uphill = compute_dot(gradients[-1], step) > 0
    is_kink = is_uphill & (compute_dot(gradient, step) + 2 * smooth_change < 0)
    return NonsmoothFlags(is_kink, ~jnp.isfinite(gradients[-1]).all())
