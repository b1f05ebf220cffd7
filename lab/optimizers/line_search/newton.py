"""The Newton-CG and Gauss–Newton methods (Nocedal and Wright, 2006, sections 7.1 and 10.3)."""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from lab.optimizers.base import EvaluationCounts
from lab.optimizers.dense import linearize_residuals
from lab.optimizers.line_search.base import DirectionInputs, LineSearchMethod
from lab.optimizers.line_search.searches import Backtracking, LineSearch
from lab.optimizers.trust_region.model import TrustRegionModel
from lab.problem import linearize_gradient


class NewtonCGState(NamedTuple):
    max_gradient_norm: Array
    hvp_count: Array  # Of the last direction.


class _LinearCGState(NamedTuple):
    p: Array  # The approximate solution.
    r: Array  # The residual.
    d: Array  # The conjugate direction.
    hvp_count: Array
    is_convex: Array  # Whether dᵀHd was positive for every d.


class NewtonCG(LineSearchMethod):
    """Truncated Newton method, which solves Hp = −g approximately by conjugate gradients.

    It needs only Hessian-vector products. The solve ends after a step along a direction of
    non-positive curvature, or when, for the largest gradient g₀ so far,

        ‖Hp + g‖ ≤ min(½, √(‖g‖/‖g₀‖))·‖g‖

    Attributes:
        learning_rate: the first trial step length, or the step length if `line_search` is None.
        line_search: `StrongWolfe()`, `Backtracking()` or None.
        max_products: the maximum number of Hessian-vector products in one solve.

    Example:
        >>> import lab, objectives
        >>> lab.minimize(objectives.rosenbrock(), lab.NewtonCG()).status
        'minimum'
    """

    max_products: int = 200

    def init_direction_state(self, x: Array) -> NewtonCGState:
        return NewtonCGState(jnp.zeros((), x.dtype), jnp.int32(0))

    def count_evaluations(self, state: NewtonCGState) -> EvaluationCounts:
        return EvaluationCounts(hvp=state.hvp_count)

    def compute_direction(
        self, inputs: DirectionInputs, state: NewtonCGState
    ) -> tuple[Array, NewtonCGState]:
        g, norm = inputs.g, jnp.linalg.norm(inputs.g)
        max_norm = jnp.maximum(state.max_gradient_norm, norm)
        _, multiply_by_hessian = linearize_gradient(inputs.f, inputs.x)

        def iterate_cg(cg: _LinearCGState) -> _LinearCGState:
            Hd = inputs.scaling * multiply_by_hessian(inputs.scaling * cg.d)
            alpha = (cg.r @ cg.r) / (cg.d @ Hd)
            # If the curvature along d is negligible, take a step of length ‖p‖ along it.
            fallback = jnp.linalg.norm(cg.p) / jnp.linalg.norm(cg.d)
            is_singular = (fallback > 0) & ~(jnp.abs(alpha) * np.finfo(g.dtype).eps < fallback)
            is_convex = (alpha > 0) & (alpha < jnp.inf) & ~is_singular
            alpha = jnp.where(is_singular, fallback, alpha)
            p = jnp.where(jnp.isfinite(alpha), cg.p + jnp.abs(alpha) * cg.d, cg.p)
            r = cg.r - alpha * Hd
            d = r + (r @ r) / (cg.r @ cg.r) * cg.d
            return _LinearCGState(p, r, d, cg.hvp_count + 1, is_convex)

        def should_continue(cg: _LinearCGState) -> Array:
            is_inaccurate = cg.r @ cg.r > jnp.minimum(0.25, norm / max_norm)
            return is_inaccurate & cg.is_convex & (cg.hvp_count < self.max_products)

        r = -g / norm  # A right-hand side of unit norm prevents overflow.
        cg = _LinearCGState(jnp.zeros_like(g), r, r, jnp.int32(0), jnp.array(True))
        cg = lax.while_loop(should_continue, iterate_cg, cg)
        return jnp.where(jnp.any(cg.p != 0), norm * cg.p, r), NewtonCGState(max_norm, cg.hvp_count)


class GaussNewton(LineSearchMethod):
    """Gauss–Newton method for residuals r with Jacobian J.

        p = argmin ‖r + Jp‖

    If J is rank-deficient, p is the minimizer of least ‖Dp‖, where D holds the column norms of J.

    Attributes:
        learning_rate: the first trial step length, or the step length if `line_search` is None.
        line_search: `Backtracking()`, `StrongWolfe()` or None.

    Example:
        >>> import lab
        >>> f = lab.Objective.from_residuals(lambda x: (x - 1, x**2 - 1))
        >>> lab.minimize(f, lab.GaussNewton(), 3.0).status
        'minimum'
    """

    line_search: LineSearch | None = Backtracking()

    rescales_parameters: ClassVar[bool] = False

    def count_evaluations(self, state: None) -> EvaluationCounts:
        return EvaluationCounts(hessian=1)

    def compute_direction(self, inputs: DirectionInputs, state: None) -> tuple[Array, None]:
        r, jacobian = linearize_residuals(self, inputs.f, inputs.x)
        model = TrustRegionModel.from_least_squares(r, jacobian, jnp.linalg.norm(jacobian, axis=0))
        z = jnp.where(model.eigenvalues > 0, -model.gradient / model.eigenvalues, 0)
        return model.to_parameter_step(z), None
