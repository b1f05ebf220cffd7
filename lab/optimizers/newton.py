"""Newton's method without safeguards, for a stationary point and for a root."""

from typing import ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from lab.optimizers import dense
from lab.optimizers.base import EvaluationCounts, Solver, StepResult
from lab.optimizers.hyperparameters import Rate, get_learning_rate
from lab.problem import Point, TracedObjective


class Newton(Solver):
    """Newton's method for a stationary point, with gradient g and Hessian H.

        x ← x − η·H⁻¹g

    The full step goes to the stationary point of the quadratic model, so the method converges to
    saddles and maxima as well as to minima.

    Attributes:
        learning_rate: η, a number or a schedule.

    Example:
        >>> import lab
        >>> float(lab.minimize(lambda x: (x - 3) ** 2, lab.Newton(), 0.0, steps=1).x)
        3.0
    """

    learning_rate: Rate = 1.0

    advice: ClassVar[str] = (
        "The Hessian may be singular, as it is when parameters are redundant or columns are "
        "collinear. Remove those, or try another start or a first-order optimizer."
    )

    @property
    def has_rate(self) -> bool:
        """False, because η = 1 needs no tuning."""
        return False

    def init(self, start: Point, seed: Array) -> Array:
        return jnp.zeros((), jnp.int32)

    def step(self, f: TracedObjective, current: Point, step_count: Array) -> StepResult:
        dense.validate_parameter_count(self, f.layout.size)
        x, g = f.layout.flatten(current.x), f.layout.flatten(current.grad)
        p = -jnp.linalg.solve(f.compute_hessian(x), g)
        p = jnp.where(jnp.all(g == 0), 0, p)  # Avoid NaN at a stationary point with singular H.
        x = (x + get_learning_rate(self.learning_rate, step_count) * p).astype(x.dtype)
        counts = EvaluationCounts.from_point_count(1, hessian=1)
        return StepResult(f.evaluate_point(f.layout.unflatten(x)), step_count + 1, counts)


class NewtonRaphson(Solver):
    """Newton's method for a root of n residuals r in n parameters, with Jacobian J.

        x ← x − J⁻¹r

    The step fails where J is singular or not finite.

    Example:
        >>> import lab
        >>> f = lab.Objective.from_residuals(lambda x: x**2 - 2)
        >>> float(lab.minimize(f, lab.NewtonRaphson(), 1.0, steps=1).x)
        1.5
    """

    reports_step_failure: ClassVar[bool] = True
    advice: ClassVar[str] = "Start nearer to a root, or use LevenbergMarquardt."

    def init(self, start: Point, seed: Array) -> tuple[()]:
        return ()

    def step(self, f: TracedObjective, current: Point, state: tuple[()]) -> StepResult:
        x = f.layout.flatten(current.x)
        r, jacobian = dense.linearize_residuals(self, f, x)
        dense.validate_square_jacobian(jacobian)
        p = -jnp.linalg.solve(jacobian, r)
        is_undefined = ~(jnp.isfinite(p).all() & jnp.isfinite(jacobian).all())
        trial = f.evaluate_point(f.layout.unflatten(jnp.where(is_undefined, x, x + p)))
        is_negligible = jnp.all(jnp.abs(p) <= np.finfo(x.dtype).eps * jnp.abs(x))
        counts = EvaluationCounts(function=1, hessian=1)
        return StepResult(trial, state, counts, is_undefined | is_negligible)
