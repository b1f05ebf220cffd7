"""A loss, and the rows of data over which it is averaged."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike, DTypeLike

from lab.errors import InputError
from lab.problem.arguments import Arguments
from lab.problem.layout import PyTree
from lab.problem.traced_objective import TracedObjective
from lab.problem.tracing import trace_objective


@dataclass(frozen=True, eq=False)
class Dataset:
    """`rows` and `held_out` are pytrees of arrays, with one row per observation."""

    loss: Callable[..., ArrayLike]
    rows: PyTree
    held_out: PyTree = None
    penalty: Callable[[PyTree], ArrayLike] | None = None
    _device_arrays: dict[Hashable, PyTree] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(jax.tree.leaves(self.rows)[0])

    def __call__(self, x: PyTree, *args: PyTree) -> ArrayLike:
        rows = self.get_device_rows(jnp.result_type(*jax.tree.leaves(x)))
        return self.compute_penalized_loss(x, rows, *args)

    def compute_penalized_loss(self, x: PyTree, batch: PyTree, *args: PyTree) -> ArrayLike:
        loss = self.loss(x, batch, *args)
        return jnp.add(loss, self.penalty(x)) if self.penalty else loss

    def trace_loss(self, x: PyTree, args: Arguments, held_out: bool = False) -> TracedObjective:
        """Trace the penalized loss on all training rows, or the loss alone on the held-out rows."""
        rows = self.get_device_rows(jax.tree.leaves(x)[0].dtype, held_out)
        loss = self.loss if held_out else self.compute_penalized_loss
        return trace_objective(loss, x, args=args, batch=rows)

    def get_device_rows(self, dtype: DTypeLike, held_out: bool = False) -> PyTree:
        """Return the training or the held-out rows as JAX arrays, with floats in `dtype`."""

        def transfer(leaf: np.ndarray | jax.Array) -> jax.Array:
            is_float = jnp.issubdtype(leaf.dtype, jnp.floating)
            return jnp.asarray(jax.device_put(leaf.astype(dtype, copy=False) if is_float else leaf))

        rows = self.held_out if held_out else self.rows
        if any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(rows)):
            return jax.tree.map(transfer, rows)  # A tracer is valid only in the current trace.
        if (key := (np.dtype(dtype), held_out, jax.enable_x64.value)) not in self._device_arrays:
            with jax.core.eval_context():
                self._device_arrays[key] = jax.tree.map(transfer, rows)
        return self._device_arrays[key]


def copy_rows(name: str, rows: PyTree, template: PyTree = None) -> PyTree:
    """Validate and copy `rows`. The columns of a DataFrame take their order in `template`."""

    def copy_leaf(path: tuple[object, ...], leaf: PyTree, expected: PyTree = None) -> PyTree:
        label = name + jax.tree_util.keystr(path)
        if hasattr(leaf, "columns") and set(leaf.columns) == set(getattr(expected, "columns", ())):
            leaf = leaf[expected.columns]
        if np.ma.is_masked(leaf):
            raise InputError(f"{label} has masked values. Fill them in, or leave those rows out.")
        try:
            array = leaf if isinstance(leaf, jax.Array) else np.array(leaf)
        except ValueError:
            raise InputError(
                f"{label} has rows of different lengths. Give several arrays as a tuple: (X, y)."
            ) from None
        if array.dtype.kind in "OSUMm" or not array.ndim or not len(array):
            raise InputError(f"{label} must be rows of numbers, not {leaf!r:.40}.")
        if expected is not None and array.shape[1:] != np.shape(expected)[1:]:
            raise InputError(
                f"The rows of {label} have shape {array.shape[1:]}, and those of the data "
                f"{np.shape(expected)[1:]}."
            )
        return array

    def is_array_like_list(node: PyTree) -> bool:
        """A list is one array, unless its items are arrays, as in [X, y]."""
        return type(node) is list and not any(getattr(item, "shape", ()) for item in node[:1])

    trees = [rows] if template is None else [rows, template]
    if len({jax.tree.structure(tree, is_array_like_list) for tree in trees}) > 1:
        raise InputError(f"{name} must have the same pytree structure as the data.")
    copied = jax.tree.map_with_path(copy_leaf, *trees, is_leaf=is_array_like_list)
    if len(counts := {len(leaf) for leaf in jax.tree.leaves(copied)}) != 1:
        raise InputError(f"The arrays in {name} must have equal row counts, not {sorted(counts)}.")
    return copied
