"""How solvers accept or reject a trial point: the reduction in f, and the selection itself."""

import jax
import jax.numpy as jnp
import numpy as np

from lab.problem import Point


def compute_actual_reduction(current: Point, trial: Point) -> jax.Array:
    """Return f(x) − f(y) for `current` x and `trial` y, or NaN if f or ∇f is not finite at either.

    Where the difference is within the rounding error of f, return the trapezoidal estimate
    ½(x − y)ᵀ(∇f(x) + ∇f(y)) instead, which a large constant in f does not affect.
    """
    trees = current.x, trial.x, current.grad, trial.grad
    terms = jax.tree.map(lambda x, y, g, h: jnp.sum((x - y) * (g + h)) / 2, *trees)
    estimate, difference = sum(jax.tree.leaves(terms)), current.value - trial.value
    rounding_error = np.finfo(difference.dtype).eps ** (2 / 3) * jnp.abs(current.value)
    use_estimate = (abs(difference) <= rounding_error) & (abs(estimate) <= 2 * rounding_error)
    is_finite = jnp.isfinite(difference + estimate)
    return jnp.where(is_finite, jnp.where(use_estimate, estimate, difference), jnp.nan)


def tree_where[Tree](condition: jax.Array, on_true: Tree, on_false: Tree) -> Tree:
    """Select between two pytrees of the same structure by a scalar `condition`."""
    selected: Tree = jax.tree.map(
        lambda a, b: a if a is b else jax.lax.select(condition, a, b), on_true, on_false
    )
    return selected
