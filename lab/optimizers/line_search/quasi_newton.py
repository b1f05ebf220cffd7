"""Quasi-Newton methods (Nocedal and Wright, 2006, sections 6.1 and 7.2)."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from lab.errors import validate_integer
from lab.optimizers.dense import validate_parameter_count
from lab.optimizers.line_search.base import DirectionInputs, LineSearchMethod


class BFGS(LineSearchMethod):
    """BFGS method, which updates an inverse Hessian H from each step s and gradient change y.

        p = −Hg,  H ← (I − ρsyᵀ)·H·(I − ρysᵀ) + ρssᵀ,  ρ = 1/yᵀs

    The first update starts from H = γI, with γ = yᵀs/yᵀy. An update with yᵀs ≤ 0 is skipped.

    Attributes:
        learning_rate: the first trial step length, or the step length if `line_search` is None.
        line_search: `StrongWolfe()`, `Backtracking()` or None.

    Example:
        >>> import lab, objectives
        >>> lab.minimize(objectives.rosenbrock(), lab.BFGS()).status
        'minimum'
    """

    def init_direction_state(self, x: Array) -> Array:
        validate_parameter_count(self, x.size)
        return jnp.zeros((x.size, x.size), x.dtype)  # H is zero until the first update.

    def compute_direction(self, inputs: DirectionInputs, H: Array) -> tuple[Array, Array]:
        g = inputs.g
        return -jnp.where(H[0, 0] == 0, self.compute_initial_scale(g) * g, H @ g), H

    def update_state(self, H: Array, s: Array, y: Array) -> Array:
        rho = 1 / (y @ s)
        is_valid = (rho > 0) & (rho < jnp.inf)
        gamma = jnp.where(is_valid & (H[0, 0] == 0), 1 / (rho * (y @ y)), 0)
        rho = jnp.where(is_valid, rho, 0)
        H += gamma * jnp.eye(s.size, dtype=s.dtype)
        # Each factor of the product is a rank-one update, which costs O(n²).
        H -= rho * jnp.outer(s, y @ H)
        return H - rho * jnp.outer(H @ y - s, s)


class LBFGSState(NamedTuple):
    """Ring buffers of the latest curvature pairs (s, y). A row with ρ = 0 is empty."""

    s: Array
    y: Array
    rho: Array
    gamma: Array  # yᵀs/yᵀy of the last valid pair, or zero if there is none.
    update_count: Array


class LBFGS(LineSearchMethod):
    """Limited-memory BFGS, which computes p = −Hg from the latest pairs (s, y) without forming H.

    The two-loop recursion, with ρᵢ = 1/yᵢᵀsᵢ and γ = yᵀs/yᵀy of the newest pair, is

        q ← g
        newest to oldest:  αᵢ = ρᵢsᵢᵀq,  q ← q − αᵢyᵢ
        r ← γq
        oldest to newest:  r ← r + (αᵢ − ρᵢyᵢᵀr)·sᵢ
        p = −r

    Attributes:
        learning_rate: the first trial step length, or the step length if `line_search` is None.
        line_search: `StrongWolfe()`, `Backtracking()` or None.
        memory_size: the number of pairs to store, from 1 to 1,000.

    Example:
        >>> import lab, objectives
        >>> lab.minimize(objectives.rosenbrock(), lab.LBFGS(memory_size=5)).status
        'minimum'
    """

    memory_size: int = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        validate_integer("memory_size", self.memory_size, minimum=1, maximum=1000)

    def init_direction_state(self, x: Array) -> LBFGSState:
        zeros = jnp.zeros((self.memory_size, x.size), x.dtype)
        return LBFGSState(zeros, zeros, zeros[:, 0], zeros[0, 0], jnp.int32(0))

    def compute_direction(
        self, inputs: DirectionInputs, state: LBFGSState
    ) -> tuple[Array, LBFGSState]:
        pair_count = jnp.minimum(state.update_count, self.memory_size)

        def get_pair(age: Array) -> list[Array]:
            index = lax.rem(state.update_count - 1 - age, jnp.int32(self.memory_size))
            return [_get_row(buffer, index) for buffer in (state.s, state.y, state.rho)]

        def update_q(age: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
            (s, y, rho), (q, alphas) = get_pair(age), carry
            alpha = rho * (s @ q)
            return q - alpha * y, _set_row(alphas, age, alpha)

        def update_r(iteration: Array, r: Array) -> Array:
            s, y, rho = get_pair(age := pair_count - 1 - iteration)
            alpha: Array = _get_row(alphas, age)
            return r + (alpha - rho * (y @ r)) * s

        q, alphas = lax.fori_loop(0, pair_count, update_q, (inputs.g, state.rho))
        gamma = jnp.where(state.gamma > 0, state.gamma, self.compute_initial_scale(inputs.g))
        return -lax.fori_loop(0, pair_count, update_r, gamma * q), state

    def update_state(self, state: LBFGSState, s: Array, y: Array) -> LBFGSState:
        rho, index = 1 / (y @ s), lax.rem(state.update_count, jnp.int32(self.memory_size))
        is_valid = (rho > 0) & (rho < jnp.inf)
        return LBFGSState(
            _set_row(state.s, index, s),
            _set_row(state.y, index, y),
            _set_row(state.rho, index, jnp.where(is_valid, rho, 0)),
            jnp.where(is_valid, 1 / (rho * (y @ y)), state.gamma),
            state.update_count + 1,
        )

    def reset_state(self, state: LBFGSState) -> LBFGSState:
        return state._replace(rho=jnp.zeros_like(state.rho), gamma=jnp.zeros_like(state.gamma))


# JAX leaves these two results untyped.
def _get_row(buffer: Array, index: Array) -> Any:
    return lax.dynamic_index_in_dim(buffer, index, keepdims=False, allow_negative_indices=False)


def _set_row(buffer: Array, index: Array, row: Array) -> Any:
    return lax.dynamic_update_index_in_dim(buffer, row, index, 0, allow_negative_indices=False)
