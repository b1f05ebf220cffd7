"""The nonlinear conjugate gradient method (Nocedal and Wright, 2006, section 5.2)."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from lab.optimizers.line_search.base import DirectionInputs, LineSearchMethod
from lab.optimizers.line_search.searches import LineSearch, StrongWolfe


class NonlinearCGState(NamedTuple):
    g: Array
    p: Array
    linear_change: Array  # gᵀs for the last step s. Zero before the first step.


class ConjugateGradient(LineSearchMethod):
    """Nonlinear conjugate gradients (Polak and Ribière, 1969), for gradients g and, before it, g₋.

        p ← −g + β·p,  β = max(0, gᵀ(g − g₋) / g₋ᵀg₋)

    The first trial step has the same first-order change in f as the previous step.

    Attributes:
        learning_rate: the factor on the first trial step, or on the step if `line_search` is None.
        line_search: `StrongWolfe()`, `Backtracking()` or None.

    Example:
        >>> import lab, objectives
        >>> lab.minimize(objectives.rosenbrock(), lab.ConjugateGradient()).status
        'minimum'
    """

    line_search: LineSearch | None = StrongWolfe(c2=0.1)

    def init_direction_state(self, x: Array) -> NonlinearCGState:
        return NonlinearCGState(jnp.zeros_like(x), jnp.zeros_like(x), jnp.zeros((), x.dtype))

    def compute_direction(
        self, inputs: DirectionInputs, state: NonlinearCGState
    ) -> tuple[Array, NonlinearCGState]:
        g, change = inputs.g, state.linear_change
        beta = jnp.maximum(0, g @ (g - state.g) / (state.g @ state.g))
        p = -g + beta * state.p
        p = jnp.where(g @ p < 0, p, -g)  # Restart unless p is a descent direction.
        alpha = jnp.where(change < 0, change / (g @ p), self.compute_initial_scale(g))
        return alpha * p, NonlinearCGState(g, p, change)

    def update_state(self, state: NonlinearCGState, s: Array, y: Array) -> NonlinearCGState:
        return state._replace(linear_change=state.g @ s)
