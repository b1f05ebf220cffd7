"""Hessian-vector products, and a diagonal scaling that is estimated from them."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from lab.problem.traced_objective import TracedObjective, linearize_gradient

_PROBE_COUNT = 6  # Products in one estimate of the Hessian's row norms.
_MAX_ITERATIONS = 12


@jax.jit  # All call sites share one trace.
def compute_hvp(f: TracedObjective, x: Array, vector: Array) -> tuple[Array, Array]:
    """Return the gradient at flat `x`, and the product of the Hessian there with `vector`."""
    gradient, multiply = linearize_gradient(f, x)
    return gradient, multiply(vector)


class Equilibration(NamedTuple):
    scaling: Array
    hvp_count: Array
    is_changed: Array  # Whether `scaling` differs from the initial one.
    is_active: Array  # Whether another iteration is due.


def equilibrate_hessian(
    f: TracedObjective, x: Array, scaling: Array, is_active: ArrayLike = True
) -> Equilibration:
    """Find a diagonal D for which the rows of D·H·D have similar norms (Bradley and Murray, 2011).

    `scaling` is the initial D. It changes only if `is_active`, and if the norm of some row is more
    than 300 times off the geometric mean.
    """

    def update(state: Equilibration) -> Equilibration:
        d, (_, multiply) = state.scaling, linearize_gradient(f, x)

        def add_probe(index: Array, row_norms: Array) -> Array:
            probe = generate_probe_vector(state.hvp_count + index, x)
            return row_norms + jnp.abs(d * multiply(d * probe))

        probe_count = state.is_active * _PROBE_COUNT
        log_norms = jnp.log(lax.fori_loop(0, probe_count, add_probe, jnp.zeros_like(x)))
        is_finite = jnp.isfinite(log_norms)
        deviation = jnp.where(is_finite, log_norms - jnp.mean(log_norms, where=is_finite), 0)
        is_uneven = jnp.abs(deviation).max() > jnp.where(state.is_changed, np.log(10), np.log(300))
        hvp_count = state.hvp_count + _PROBE_COUNT
        return Equilibration(
            scaling=jnp.where(is_uneven & (jnp.abs(deviation) > 1), d * jnp.exp(-deviation / 2), d),
            hvp_count=hvp_count,
            is_changed=state.is_changed | is_uneven,
            is_active=is_uneven & (hvp_count < _MAX_ITERATIONS * _PROBE_COUNT),
        )

    initial = Equilibration(scaling, jnp.int32(0), jnp.array(False), jnp.asarray(is_active))
    return lax.while_loop(lambda state: state.is_active, update, initial)


def generate_probe_vector(index: ArrayLike, like: Array) -> Array:
    """Return the `index`-th pseudorandom vector with entries in ±[½, 1], shaped as `like`.

    An integer hash compiles much faster than `jax.random`.
    """
    offset = (1 + jnp.asarray(index, jnp.uint32)) * 40_499_999
    bits = jnp.arange(like.size, dtype=jnp.uint32) + offset
    for _ in range(3):
        bits = (bits ^ (bits >> 15)) * np.uint32(2_654_435_761)
    uniform = (bits >> 8).astype(like.dtype) / 2**24
    return jnp.where(uniform < 0.5, uniform - 1, uniform)
