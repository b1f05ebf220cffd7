"""The tolerances of the classification. None depends on the units of f or of x."""

import math
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from lab.core.norms import compute_scaled_norm
from lab.core.status import TerminationReason

MAX_RELATIVE_STEP = 1e-3  # No tolerance exceeds this fraction of a parameter's displacement.
MAX_CURVATURE_CHANGE = 0.1  # Curvature counts as constant if it changes by at most this fraction.
NOT_STATIONARY = -1  # In place of a status code.


class Stationarity(NamedTuple):
    """The result of the test of the optimality conditions at one point."""

    code: Array  # That of minimum, saddle, maximum or flat, or `NOT_STATIONARY`.
    newton_step_norm: Array  # The length of the Newton step.
    has_nonsmooth_descent: Array  # Whether f falls on one side, despite a positive Hessian.


class FinalPoint(NamedTuple):
    """A run's final point `x`, with the longest Newton step for which it counts as stationary.

    The vectors have one entry per parameter.
    """

    x: Array
    value: Array  # f(x).
    initial_value: Array
    net_displacement: Array  # |x − start|.
    max_displacement: Array  # The largest such distance during the run.
    reason: Array  # The `TerminationReason`.

    @property
    def eps(self) -> float:
        return float(np.finfo(self.x.dtype).eps)

    @property
    def last_digits(self) -> Array:
        """The further error that is allowed where rounding hides the gradient or the reduction."""
        return jnp.abs(self.x) * max(1e-9, 100 * self.eps)

    def compute_max_step(self, step: Array, weights: Array, predicted_reduction: Array) -> Array:
        """Return the tolerance of each parameter.

        Multiplying by `weights` makes the parameters comparable. `predicted_reduction` is the
        change in f across the Newton `step`.
        """
        eps, size = self.eps, jnp.abs(self.x)

        def compute_norm_per_parameter(vector: Array) -> Array:
            """Return the weighted norm of `vector`, in the units of each parameter."""
            return jnp.divide(compute_scaled_norm(weights * vector), weights)

        # A parameter may end where it began, so its maximum displacement is its scale. The net
        # displacement of all parameters caps that, or one large oscillation would loosen it.
        max_scale = compute_norm_per_parameter(self.net_displacement)
        scale = jnp.minimum(self.max_displacement, max_scale)
        # Cap the rounding term, so that one large Hessian diagonal entry does not raise the
        # tolerance of the other parameters.
        rounding = 8 * eps * compute_norm_per_parameter(size + scale)
        rounding = jnp.minimum(rounding, eps**0.5 * jnp.max(size + self.max_displacement))
        is_below_rounding = jnp.abs(predicted_reduction) <= 16 * eps * jnp.abs(self.value)
        rounding += jnp.where(is_below_rounding, self.last_digits, 4 * eps * size)
        return self._compute_accuracy(step, scale) + rounding

    def _compute_accuracy(self, step: Array, scale: Array) -> Array:
        """Return the allowed error beyond rounding, which depends on why the run terminated.

        Unless the user chose the accuracy, x must have five correct digits (three in float32). A
        minimum at zero has no relative error, so a small fraction of `scale` is allowed too. At the
        step limit, that applies only to a parameter that the Newton step takes to zero.
        """

        def is_reason(first: TerminationReason, second: TerminationReason) -> Array:
            return (self.reason == first) | (self.reason == second)

        relative_error, size = min(MAX_RELATIVE_STEP, 2 * self.eps ** (1 / 3)), jnp.abs(self.x)
        requested = MAX_RELATIVE_STEP * scale
        converged = jnp.minimum(requested, relative_error * size)
        converged += max(1e-6, 100 * self.eps) * scale
        is_zero = jnp.abs(self.x + step) <= 1e-3 * jnp.abs(step)
        allows_floor = is_zero | (self.reason != TerminationReason.STEP_LIMIT)
        floor = jnp.where(allows_floor, max(1e-9, 100 * self.eps), 0) * scale
        interrupted = relative_error * jnp.minimum(scale, size) + floor
        has_converged = is_reason(TerminationReason.CONVERGED, TerminationReason.NO_ACCEPTABLE_STEP)
        is_requested = is_reason(TerminationReason.GRAD_TOL, TerminationReason.VALUE_TOL)
        return jnp.where(is_requested, requested, jnp.where(has_converged, converged, interrupted))

    def compute_upper_bound(self) -> Array:
        """Return a bound on `compute_max_step` that needs no curvature."""
        return MAX_RELATIVE_STEP * self.max_displacement + jnp.abs(self.x) * math.sqrt(self.eps)

    def compute_rounding_radius(self) -> Array:
        """Return how far from a degenerate stationary point the gradient may round to zero."""
        size = jnp.abs(self.x)
        return math.sqrt(self.eps) * jnp.minimum(size, self.max_displacement) + 4 * self.eps * size


def is_curvature_constant(curvature: Array, displaced_curvature: Array) -> Array:
    return jnp.abs(displaced_curvature - curvature) <= MAX_CURVATURE_CHANGE * jnp.abs(curvature)


def get_min_curvature(dtype: np.dtype) -> float:
    """Below this curvature, the gradient at a nearby point underflows to zero."""
    return float(np.finfo(dtype).tiny / np.finfo(dtype).eps)
