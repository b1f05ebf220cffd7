"""Computes the iterate x of a transformation whose parameters are not that iterate.

For lookahead x is the slow parameters, for a schedule-free method the average, and for SAM the
last synchronized point. Each is recognized by the type of its state, at any depth of wrapping.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax.flatten_util import ravel_pytree

from lab.problem import PyTree


class ScheduleFreeState(NamedTuple):
    """A `RuleState`, with the `b1` and `z` that `optax.contrib.schedule_free_eval_params` reads."""

    count: jax.Array  # type: ignore[assignment]
    memory: tuple[PyTree, ...]
    b1: jax.Array

    @property
    def z(self) -> PyTree:
        return self.memory[0]


_SCHEDULE_FREE_STATES = (optax.contrib.ScheduleFreeState, ScheduleFreeState)


def find_states(state: PyTree, *types: type) -> list[PyTree]:
    """Return the outermost nodes of `state` that are instances of `types`."""
    nodes = jax.tree.leaves(state, is_leaf=lambda node: isinstance(node, types))
    return [node for node in nodes if isinstance(node, types)]


def trace_init(transformation: optax.GradientTransformation, params: PyTree) -> PyTree:
    """Return the shapes and dtypes of the initial state.

    The lambda bypasses JAX's trace cache, which would miss a change to a global that `init` reads.
    """
    return jax.eval_shape(lambda params: transformation.init(params), params)


def init_params(transformation: optax.GradientTransformation, x: PyTree) -> PyTree:
    """Return `x` in the form that `transformation` takes: a fast and a slow copy for lookahead."""
    lookahead_params = optax.LookaheadParams.init_synced(x)
    try:
        state = trace_init(transformation, lookahead_params)
    except Exception:  # For example, a mask has the structure of x. `init(x)` reports other errors.
        return x
    return lookahead_params if find_states(state, optax.LookaheadState) else x


def compute_iterate(state: PyTree, params: PyTree) -> PyTree:
    """Return the iterate that a run reports. For most transformations it is `params` itself."""
    if isinstance(params, optax.LookaheadParams):
        return params.slow
    for node in find_states(state, optax.contrib.SAMState, *_SCHEDULE_FREE_STATES):
        if isinstance(node, _SCHEDULE_FREE_STATES):
            params = _map_leaves(lambda y, z, b1=node.b1: (y - (1 - b1) * z) / b1, params, node.z)
            continue
        if node.cache is not None:  # In opaque mode, `params` is always the synchronized point.
            steps = node.steps_since_sync
            params = _map_leaves(lambda x, y, t=steps: jnp.where(t, y, x), params, node.cache)
        params = compute_iterate(node.opt_state, params)
    return params


def _map_leaves(function: Callable[..., jax.Array], params: PyTree, stored: PyTree) -> PyTree:
    """Map `function` over the leaves of `params` and of a copy that a state has stored."""
    if isinstance(stored, jax.Array) and stored.ndim == 1 != getattr(params, "ndim", None):
        _, unravel = ravel_pytree(params)  # `optax.flatten` stores one vector.
        stored = unravel(stored.astype(optax.tree.dtype(params, "highest")))

    def map_leaf(leaf: jax.Array, stored_leaf: jax.Array | optax.MaskedNode) -> jax.Array:
        is_masked = isinstance(stored_leaf, optax.MaskedNode)
        return leaf if is_masked else function(leaf, stored_leaf).astype(leaf.dtype)

    return jax.tree.map(map_leaf, params, stored)
