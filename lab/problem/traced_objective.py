"""An objective as solvers see it: a jaxpr and its data, with methods for the derivatives."""

import functools
import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend import core
from jax.typing import ArrayLike

from lab.problem.jax_context import use_standard_semantics
from lab.problem.jaxprs import get_max_array_size, get_shape
from lab.problem.layout import HostArray, Layout, PyTree

_MAX_BLOCK_SIZE = 2**24  # Elements in one intermediate array of a Jacobian or a Hessian.


class Point(NamedTuple):
    """Parameters, with the value and the gradient of the objective there."""

    x: PyTree
    value: Array
    grad: PyTree


@dataclass(frozen=True)
class ObjectiveProgram:
    """The static part of a traced objective. Equal programs share their compiled executables."""

    fingerprint: Hashable
    layout: Layout
    returns_residuals: bool  # Whether the jaxpr returns flat residuals instead of the value.
    is_reverse_mode_only: bool  # Whether it has a `custom_vjp` or a host callback.
    enable_x64: bool  # JAX's setting when it was traced.
    jaxpr: core.Jaxpr = field(compare=False)  # Of the constants, args, batch and parameters.

    @functools.cached_property
    def _hash(self) -> int:
        return hash(self.fingerprint)

    def __hash__(self) -> int:
        return self._hash


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class TracedObjective:
    """A pure function of the parameters. As a pytree, its leaves are the arrays that it reads."""

    constants: Sequence[ArrayLike]  # The arrays that the user's function closes over.
    args: Sequence[ArrayLike]  # The dynamic leaves of its extra arguments.
    batch: Sequence[ArrayLike]  # The leaves of its rows of data.
    program: ObjectiveProgram = field(metadata={"static": True})

    @property
    def layout(self) -> Layout:
        return self.program.layout

    @property
    def has_residuals(self) -> bool:
        return self.program.returns_residuals

    @property
    def jacobian_bytes(self) -> int:
        residual_count = get_shape(self.program.jaxpr.outvars[0])[0]
        return residual_count * self.layout.size * self.layout.dtype.itemsize

    def bind_batch(self, batch: Sequence[ArrayLike]) -> "TracedObjective":
        """Return the same loss on other rows."""
        return replace(self, batch=batch)

    def __call__(self, x: PyTree) -> Array:
        output = self._evaluate_jaxpr(x)
        return jnp.sum(output**2) / 2 if self.has_residuals else output.reshape(())

    def evaluate_point(self, x: PyTree) -> Point:
        """Return `x` with the value and the gradient there."""
        leaves, structure = jax.tree.flatten(x)
        value, grad = _compute_value_and_grad(self, leaves)
        return Point(x, value, jax.tree.unflatten(structure, grad))

    # The methods below take the parameters as one flat vector.

    def evaluate_flat(self, x: Array) -> Array:
        return self(self.layout.unflatten(x))

    def compute_residuals(self, x: Array) -> Array:
        return self._evaluate_jaxpr(self.layout.unflatten(x))

    def linearize_residuals(self, x: Array) -> tuple[Array, Array]:
        """Return the residuals and their Jacobian."""
        multiply = functools.partial(self.compute_jvp, self.compute_residuals, x)
        return self.compute_residuals(x), self.map_unit_vectors(multiply).T

    def compute_hessian(self, x: Array) -> Array:
        if self.program.is_reverse_mode_only:
            return self.map_unit_vectors(linearize_gradient(self, x)[1])
        gradient = jax.grad(self.evaluate_flat)
        return self.map_unit_vectors(functools.partial(self.compute_jvp, gradient, x)).T

    def compute_jvp(self, function: Callable[[PyTree], Array], x: PyTree, tangent: PyTree) -> Array:
        """Return the directional derivative of a `function` that evaluates this objective.

        `jax.jvp` cannot pass through a `custom_vjp`, so there the pullback is transposed instead.
        """
        if not self.program.is_reverse_mode_only:
            return jnp.asarray(jax.jvp(function, (x,), (tangent,))[1])
        output, pullback = jax.vjp(function, x)
        return jnp.asarray(jax.vjp(pullback, jnp.zeros_like(output))[1]((tangent,))[0])

    def map_unit_vectors[T](self, function: Callable[[Array], T]) -> T:
        """Stack `function` of each unit vector, computed in blocks that bound the memory."""
        size, dtype = self.layout.size, self.layout.dtype
        block_size = max(1, _MAX_BLOCK_SIZE // get_max_array_size(self.program.jaxpr))
        if self.program.is_reverse_mode_only:  # A host callback may not support `vmap`.
            return lax.map(function, jnp.eye(size, dtype=dtype))  # type: ignore[no-any-return]
        if block_size >= size:
            return jax.vmap(function)(jnp.eye(size, dtype=dtype))
        padded_size = block_size * math.ceil(size / block_size)  # A remainder would compile twice.
        rows = lax.map(function, jnp.eye(padded_size, size, dtype=dtype), batch_size=block_size)
        stacked: T = jax.tree.map(lambda rows: rows[:size], rows)
        return stacked

    def _evaluate_jaxpr(self, x: PyTree) -> Array:
        parameters = (jnp.asarray(leaf, self.layout.dtype) for leaf in jax.tree.leaves(x))
        inputs = (*self.constants, *self.args, *self.batch, *parameters)
        (output,) = jax.core.eval_jaxpr(self.program.jaxpr, [], *inputs)
        return jnp.asarray(output, self.layout.dtype)


@functools.partial(jax.jit, inline=True)  # All call sites share one trace.
def _compute_value_and_grad(f: TracedObjective, leaves: list[Array]) -> tuple[Array, list[Array]]:
    value, grad = jax.value_and_grad(f)(leaves)
    return value, grad


def linearize_gradient(f: TracedObjective, x: Array) -> tuple[Array, Callable[[Array], Array]]:
    """Return the gradient at flat `x`, and a function that multiplies by the Hessian there.

    Products use reverse mode twice, or central differences if JAX has no second derivative of `f`.
    """
    compute_gradient = jax.grad(f.evaluate_flat)

    def multiply_by_differences(vector: Array) -> Array:
        h = np.finfo(x.dtype).eps ** (1 / 3) * (1 + jnp.abs(x).max()) / jnp.abs(vector).max()
        h = jnp.where(jnp.isfinite(h), h, 1)
        difference = compute_gradient(x + h * vector) - compute_gradient(x - h * vector)
        return jnp.asarray(difference / (2 * h))

    try:
        gradient, pullback = jax.vjp(compute_gradient, x)
        if f.program.is_reverse_mode_only:  # A missing transpose rule shows only on first use.
            jax.eval_shape(pullback, x)
    except (TypeError, ValueError, NotImplementedError):
        return compute_gradient(x), multiply_by_differences
    return gradient, lambda vector: pullback(vector)[0]


def evaluate_points(f: TracedObjective, points: HostArray | Array) -> HostArray:
    """Return the value at each row of `points`. Plots call this after the study has returned."""
    with use_standard_semantics(), jax.enable_x64(f.program.enable_x64):
        return np.asarray(_map_points(f, points))


@jax.jit
def _map_points(f: TracedObjective, points: Array) -> Array:
    block_size = min(len(points), max(1, 2**20 // get_max_array_size(f.program.jaxpr)))
    batch_size = None if f.program.is_reverse_mode_only else block_size
    return jnp.asarray(lax.map(f.evaluate_flat, points, batch_size=batch_size))
