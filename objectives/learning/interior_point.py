"""A solver for the hinge loss, which is not differentiable at its minimum."""

from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from lab.optimizers import EvaluationCounts, Solver
from lab.optimizers.base import StepResult
from lab.problem import Point, TracedObjective

_FRACTION_TO_BOUNDARY = 0.99


class HingeInteriorPointState(NamedTuple):
    """The variables that must stay positive. Each has one entry per training row."""

    alpha: jax.Array  # The multiplier of s ≥ 0.
    nu: jax.Array  # The multiplier of ξ ≥ 0, which equals 1 − α.
    s: jax.Array
    xi: jax.Array


class InteriorPoint(Solver):
    """A primal-dual interior-point method for the soft-margin support vector machine.

    It minimises ½‖w‖²/C + Σξ over x = (b, w), subject to A·x + ξ − 1 = s and ξ, s ≥ 0. Each
    iteration takes a Newton step on α·s = ν·ξ = μ, where μ is a fifth of the current mean of these
    products. The fraction-to-boundary rule limits the step length (Nocedal and Wright, 2006,
    section 16.6).

    Attributes:
        A: the feature matrix, with each row multiplied by its label ±1.
        C: the weight of the hinge loss.
    """

    A: Any
    C: float

    reports_step_failure: ClassVar[bool] = True
    advice: ClassVar[str] = "Try standardize=True, or a smaller C."

    @property
    def hyperparameters(self) -> dict[str, Any]:
        """Empty, because `A` and `C` belong to the problem."""
        return {}

    def init(self, start: Point, seed: jax.Array) -> HingeInteriorPointState:
        half, violation = jnp.full_like(self.A[:, 0], 0.5), 1 - self.A @ start.x
        return HingeInteriorPointState(
            alpha=half, nu=half, s=1 + jnp.maximum(-violation, 0), xi=1 + jnp.maximum(violation, 0)
        )

    def step(
        self, f: TracedObjective, current: Point, state: HingeInteriorPointState
    ) -> StepResult:
        A, x = self.A, current.x
        alpha, nu, s, xi = state.alpha, state.nu, state.s, state.xi
        ridge = jnp.ones_like(x).at[0].set(0) / self.C
        duality_gap = jnp.mean(alpha * s + nu * xi)
        mu = duality_gap / 10
        # Eliminating the steps of α, ν, s and ξ leaves weighted normal equations for the step of x.
        weights = 1 / (xi / nu + s / alpha)
        residual = 1 - A @ x - mu / nu + mu / alpha
        dx = jnp.linalg.solve(
            jnp.diag(ridge) + A.T * weights @ A, (alpha + weights * residual) @ A - ridge * x
        )
        d_alpha = weights * (residual - A @ dx)
        direction = HingeInteriorPointState(
            alpha=d_alpha,
            nu=-d_alpha,
            s=(mu - s * d_alpha) / alpha - s,
            xi=(mu + xi * d_alpha) / nu - xi,
        )
        max_relative_decrease = jnp.max(-jnp.stack(direction) / jnp.stack(state))
        step_length = 1 / jnp.maximum(1, max_relative_decrease / _FRACTION_TO_BOUNDARY)
        has_converged = duality_gap < np.finfo(x.dtype).eps ** 0.8 * current.value
        should_stop = ~jnp.isfinite(step_length) | has_converged
        return StepResult(
            f.evaluate_point(jnp.where(should_stop, x, x + step_length * dx)),
            jax.tree.map(lambda value, change: value + step_length * change, state, direction),
            EvaluationCounts.from_point_count(1, hessian=1),
            should_stop,
        )
