"""Sums and norms over pytrees and vectors."""

import functools
import operator
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from lab.problem import PyTree


def tree_map_sum(term: Callable[..., Array], *trees: PyTree) -> Array:
    """Return the sum of the elementwise function `term` over all leaves of `trees`."""
    sums = jax.tree.leaves(jax.tree.map(lambda *leaves: jnp.sum(term(*leaves)), *trees))
    return jnp.asarray(functools.reduce(operator.add, sums))


def compute_squared_norm(tree: PyTree) -> Array:
    """Return ‖tree‖₂² in the widest float type, because squares overflow float32 early."""
    return tree_map_sum(lambda leaf: jnp.square(leaf.astype(float)), tree)


@jax.custom_jvp
def compute_norm(tree: PyTree) -> Array:
    """Return ‖tree‖₂. Its derivative at zero is 0, so that a converged run spreads no NaN."""
    return jnp.sqrt(compute_squared_norm(tree))


@compute_norm.defjvp
def _compute_norm_jvp(primals: tuple[PyTree], tangents: tuple[PyTree]) -> tuple[Array, Array]:
    norm = compute_norm(*primals)
    divisor = jnp.where(norm > 0, norm, 1)
    return norm, tree_map_sum(lambda leaf, tangent: leaf / divisor * tangent, *primals, *tangents)


@jax.jit  # All call sites share one trace.
def compute_scaled_norm(vector: Array) -> Array:
    """Return ‖vector‖₂, also where its square would overflow or underflow."""
    largest = jnp.abs(vector).max()
    is_in_range = (largest > 0) & (largest < jnp.inf)
    return jnp.where(is_in_range, largest * jnp.sqrt(jnp.sum((vector / largest) ** 2)), largest)


def compute_dot(a: Array, b: Array) -> Array:
    """Return Σ a·b over the last axis. Unlike `a @ b`, XLA fuses it with its operands."""
    return jnp.sum(a * b, axis=-1)
