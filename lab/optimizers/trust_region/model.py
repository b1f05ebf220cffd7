"""The quadratic model in its eigenbasis, and the trust-region subproblem."""

from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from lab.optimizers.dense import replace_zero_scales

_MAX_ITERATION_COUNT = 50


class SubproblemSolution(NamedTuple):
    z: Array
    damped_eigenvalues: Array  # λ + μ


class TrustRegionModel(NamedTuple):
    """The model m(z) = Σ gᵢzᵢ + ½ Σ λᵢzᵢ² of f(x + p) − f(x), for the step p = D⁻¹Vz."""

    gradient: Array  # g = VᵀD⁻¹∇f
    eigenvalues: Array  # λ, of the scaled Hessian D⁻¹HD⁻¹.
    eigenvectors: Array  # V
    scaling: Array  # The diagonal of D, with zero for a parameter that has had no effect on f.

    @classmethod
    def from_least_squares(cls, r: Array, jacobian: Array, scaling: Array) -> Self:
        """Model ½‖r + Jp‖² by the SVD of J, since JᵀJ would square the condition number."""
        if len(r) > 10 * len(scaling):  # The R factor of [J r] gives the same model in n + 1 rows.
            r_factor = jnp.linalg.qr(jnp.column_stack([jacobian, r]), mode="r")
            jacobian, r = r_factor[:, :-1], r_factor[:, -1]
        u, s, vt = jnp.linalg.svd(jacobian / replace_zero_scales(scaling), full_matrices=False)
        s = jnp.where(s > 8 * np.finfo(s.dtype).eps * s[0], s, 0)
        return cls(s * (r @ u), s**2, vt.T, scaling)

    def to_parameter_step(self, z: Array) -> Array:
        return self.eigenvectors @ z / replace_zero_scales(self.scaling)

    def to_model_gradient(self, gradient: Array) -> Array:
        return (gradient / replace_zero_scales(self.scaling)) @ self.eigenvectors

    def compute_predicted_reduction(self, z: Array) -> Array:
        return -jnp.sum(z * (self.gradient + self.eigenvalues * z / 2))

    def solve_subproblem(self, radius: Array) -> SubproblemSolution:
        """Minimize m(z) subject to ‖z‖ ≤ `radius` (Moré and Sorensen, 1983).

        The solution is z = −g/(λ + μ), for the least μ ≥ 0 with λ + μ ≥ 0 and ‖z‖ ≤ `radius`.
        Newton's method on 1/‖z(μ)‖ = 1/`radius` converges to that μ from below.
        """
        g, min_index = self.gradient, jnp.argmin(self.eigenvalues)
        min_eigenvalue = self.eigenvalues[min_index]
        shifted = self.eigenvalues - jnp.minimum(min_eigenvalue, 0)  # `mu` excludes this shift.

        def compute_step(mu: Array) -> Array:
            return jnp.where(g == 0, 0, -g / (shifted + mu))

        def should_continue(carry: tuple[Array, int]) -> Array:
            mu, count = carry
            is_outside: Array = jnp.linalg.norm(compute_step(mu)) > 1.01 * radius
            return is_outside & (count < _MAX_ITERATION_COUNT)

        def update_mu(carry: tuple[Array, int]) -> tuple[Array, int]:
            mu, count = carry
            z = compute_step(mu) / radius
            norm, slope = jnp.linalg.norm(z), jnp.sum(jnp.where(z == 0, 0, z**2 / (shifted + mu)))
            return mu + (norm - 1) * norm**2 / slope, count + 1

        lower_bound = jnp.max(jnp.abs(g) / radius - shifted, initial=0)
        mu, _ = lax.while_loop(should_continue, update_mu, (lower_bound, 0))
        z = compute_step(mu)

        # The hard case: g is orthogonal to the eigenvector of the most negative eigenvalue.
        # Extend z along that eigenvector to the boundary.
        is_indefinite = min_eigenvalue < -8 * np.finfo(z.dtype).eps * abs(self.eigenvalues).max()
        slack = jnp.maximum(radius**2 - jnp.sum(z**2), 0) * is_indefinite
        extended = jnp.copysign(jnp.sqrt(z[min_index] ** 2 + slack), z[min_index])
        z = jnp.where(jnp.arange(len(z)) == min_index, extended, z)
        return SubproblemSolution(z, shifted + mu)
