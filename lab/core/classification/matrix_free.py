"""Tests that need only Hessian-vector products: a cheap screening, and a full classification.

In the latter, conjugate gradients find the Newton step. They also test the curvature: a solve with
a random right-hand side converges through positive curvatures only if the Hessian is positive
definite, because the residual along any other eigenvector cannot shrink.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from lab.core.classification import tolerances
from lab.core.classification.conjugate_gradient import CGResult, solve_conjugate_gradient
from lab.core.classification.nonsmooth import has_one_sided_descent
from lab.core.classification.tolerances import NOT_STATIONARY, FinalPoint, Stationarity
from lab.core.norms import compute_dot, compute_scaled_norm
from lab.core.status import Status
from lab.problem import TracedObjective, compute_hvp, generate_probe_vector

_PROBE_INDEX = 1000  # Equilibration uses smaller ones.


class _DirectionTest(NamedTuple):
    product: Array  # The Hessian times the direction.
    is_constant: Array  # Whether the curvature along it is the same after the Newton step.


def classify_matrix_free(
    f: TracedObjective, final: FinalPoint, gradient: Array, scaling: Array, hvp_limit: int = 2000
) -> Stationarity:
    """Classify `final.x`, with at most `hvp_limit` products in each solve.

    All vectors here are in the coordinates x / `scaling`.
    """
    x, eps, g = final.x, final.eps, scaling * gradient
    min_curvature = tolerances.get_min_curvature(x.dtype)

    def multiply(vector: Array, point: Array = x) -> Array:
        _, product = compute_hvp(f, point, scaling * vector)
        underflows = jnp.abs(product) < min_curvature * jnp.abs(scaling * vector)
        return jnp.where(underflows, 0, scaling * product)

    # The two solves are iterations of one loop, so that the product is compiled once for both.
    def solve(is_active: Array, inputs: tuple[Array, Array, Array]) -> tuple[Array, CGResult]:
        rhs, relative_residual, radius = inputs
        limit = is_active * hvp_limit
        result = solve_conjugate_gradient(multiply, rhs, relative_residual, limit, radius)
        return jnp.all(jnp.abs(result.solution) <= max_step_bound), result

    max_step_bound = final.compute_max_step(-x, 1 / scaling, jnp.zeros_like(x[0])) / scaling
    # A random vector has about 1/√n of its length along each eigenvector.
    right_hand_sides = jnp.stack([-g, generate_probe_vector(_PROBE_INDEX, x)])
    relative_residuals = jnp.array([eps**0.5, 1e-3 / x.size**0.5], x.dtype)
    radii = jnp.stack([compute_scaled_norm(max_step_bound), jnp.inf])
    _, results = lax.scan(solve, jnp.array(True), (right_hand_sides, relative_residuals, radii))
    step, probe = results.solution[0], CGResult(*(field[1] for field in results))

    displaced = x + scaling * step + jnp.copysign(final.compute_rounding_radius(), step)

    def test_direction(direction: Array) -> _DirectionTest:
        def add_product(index: Array, products: Array) -> Array:
            vector = jnp.where(index == 2, products[1] - products[0], direction)
            return products.at[index].set(multiply(vector, jnp.where(index == 1, displaced, x)))

        # With d the direction and Δ = H(displaced)·d − H·d, these are H·d, H·d + Δ and H·Δ.
        products = lax.fori_loop(0, 3, add_product, jnp.zeros((3, x.size), x.dtype))
        product, displaced_product, change_product = products
        change, curvature = displaced_product - product, compute_dot(direction, product)
        displaced_curvature = compute_dot(direction, displaced_product)
        is_constant = tolerances.is_curvature_constant(curvature, displaced_curvature)
        # The eigenvectors have not rotated if (ΔᵀΔ)² is small against (ΔᵀHΔ)·(dᵀHd).
        scale = abs(compute_dot(change, change_product) * curvature)
        is_constant &= compute_dot(change, change) ** 2 <= tolerances.MAX_CURVATURE_CHANGE * scale
        return _DirectionTest(product, is_constant)

    def test_curvature() -> Array:
        extreme = jnp.where(probe.has_negative_curvature, probe.negative_direction, probe.solution)
        ulps = jnp.copysign(8 * eps * (jnp.abs(x) + final.max_displacement) / scaling, g)
        tests = lax.map(test_direction, jnp.stack([step, extreme, ulps]))
        step_product, _, ulps_product = tests.product
        is_constant_along_step, is_constant_along_probe, _ = tests.is_constant

        grad_norm = compute_scaled_norm(g)
        is_solved = compute_scaled_norm(step_product + g) <= 1e-3 * grad_norm
        is_rounding = grad_norm <= compute_scaled_norm(ulps_product)
        is_definite = probe.is_converged & is_constant_along_probe & is_constant_along_step
        is_minimum = is_definite & ~probe.has_negative_curvature
        code = jnp.where(is_minimum, Status.MINIMUM.code, Status.FLAT.code)
        is_maximum = probe.is_converged & ~probe.has_positive_curvature
        indefinite_code = jnp.where(is_maximum, Status.MAXIMUM.code, Status.SADDLE.code)
        has_negative = probe.has_negative_curvature & is_constant_along_probe
        code = jnp.where(has_negative, indefinite_code, code)
        is_stationary = (is_solved & is_near) | is_rounding
        return jnp.where(is_stationary, code, NOT_STATIONARY).astype(jnp.int32)

    max_step = final.compute_max_step(scaling * step, 1 / scaling, compute_dot(g, step) / 2)
    is_near = jnp.all(jnp.abs(scaling * step) <= max_step)
    may_be_near = jnp.all(jnp.abs(scaling * step) <= max_step + final.last_digits)
    code = lax.cond(may_be_near, test_curvature, lambda: jnp.int32(NOT_STATIONARY))

    weights, is_minimum = jnp.sqrt(probe.max_curvature) / scaling, code == Status.MINIMUM.code
    has_descent = has_one_sided_descent(
        f, final, scaling * step, weights, lambda vector: vector / weights**2, is_minimum
    )
    return Stationarity(code, compute_scaled_norm(scaling * step), has_descent)


def may_be_stationary(f: TracedObjective, final: FinalPoint, gradient: Array) -> Array:
    """Return False only if no Newton step within the tolerance can cancel `gradient`.

    Measure each parameter in units of its tolerance. If g = −H·p with ‖p‖∞ ≤ 1, then
    |gᵀw| ≤ ‖H·w‖₁ for every w. This tries w = sign(g), and then the w in a plane through it that
    comes closest to violating the inequality. It costs two products.
    """
    unit = final.compute_upper_bound()
    scale = jnp.abs(gradient * unit).sum()
    g = gradient * unit / scale

    def multiply(vector: Array) -> Array:
        return jnp.asarray(compute_hvp(f, final.x, vector * unit)[1] * unit / scale)

    def test_plane() -> Array:
        v = g - hu * (compute_dot(g, hu) / compute_dot(hu, hu))
        hv = multiply(v)
        gu, gv, cross = compute_dot(g, u), compute_dot(g, v), compute_dot(hu, hv)
        a, b = compute_dot(hv, hv) * gu - cross * gv, compute_dot(hu, hu) * gv - cross * gu
        rounding = jnp.abs(hu).sum() * (jnp.abs(a) + jnp.abs(b * v).max()) + jnp.abs(b * hv).sum()
        bound = jnp.abs(a * hu + b * hv).sum() + 16 * final.eps**0.5 * rounding
        return ~jnp.less(2 * bound, jnp.abs(a * gu + b * gv))  # For w = a·u + b·v.

    u = jnp.sign(g)
    hu = multiply(u)
    passes = jnp.isfinite(scale) & ~(jnp.abs(hu).sum() < 0.5)  # The comparisons let NaN pass.
    return jnp.asarray(lax.cond(passes, test_plane, lambda: passes))
