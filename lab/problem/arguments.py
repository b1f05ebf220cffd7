"""The extra arguments of an objective, as in `f(x, *args)`."""

import jax
import numpy as np

from lab.errors import InputError
from lab.problem.layout import HostArray, PyTree, is_number_sequence

type Arguments = tuple[PyTree, ...]


def is_numeric_array(leaf: object) -> bool:
    """Return whether `leaf` is an array that can be an input of a trace."""
    if isinstance(leaf, np.ndarray):
        return leaf.dtype.kind in "biufc"
    return isinstance(leaf, jax.Array)


def convert_args(args: PyTree, dtype: np.dtype, name: str = "args") -> Arguments:
    """Return `args` as a tuple, with floats, lists of numbers and pandas series as arrays.

    As in scipy, anything other than a tuple is a single argument. NumPy arrays are copied, so that
    a later change to them does not alter the plots of a result.
    """

    def convert_leaf(path: tuple[object, ...], leaf: PyTree) -> PyTree:
        if isinstance(leaf, jax.Array):
            return leaf
        if isinstance(leaf, float | np.floating):
            return np.asarray(leaf, dtype)
        if np.ma.is_masked(leaf):
            raise InputError(
                f"{name}{jax.tree_util.keystr(path)} has masked values. "
                "Pass its .filled() or .compressed() array."
            )
        if is_list(leaf) and any(isinstance(item, jax.Array) for item in jax.tree.leaves(leaf)):
            return jax.numpy.asarray(leaf)
        if is_list(leaf) or (hasattr(leaf, "__array__") and not hasattr(leaf, "columns")):
            try:
                array = np.array(leaf)
            except ValueError:  # Nested lists of different lengths remain a pytree.
                return list(convert_args(tuple(leaf), dtype, name))
            return array if array.dtype.kind in "biufc" else leaf
        return leaf

    def is_list(node: PyTree) -> bool:
        return type(node) is list and is_number_sequence(node)

    arguments = args if type(args) is tuple else (args,)
    converted: Arguments = jax.tree.map_with_path(convert_leaf, arguments, is_leaf=is_list)
    return converted


def convert_batched_args(batched_args: PyTree, dtype: np.dtype) -> Arguments:
    """Return `batched_args` as a tuple of pytrees of NumPy arrays with one leading length."""
    arguments = convert_args(batched_args, dtype, "batched_args")
    shapes = [getattr(leaf, "shape", ()) for leaf in jax.tree.leaves(arguments)]
    are_arrays = all(map(is_numeric_array, jax.tree.leaves(arguments)))
    lengths = {shape[0] if shape else 0 for shape in shapes}
    if not are_arrays or len(lengths) != 1 or lengths == {0}:
        raise InputError(
            "batched_args must be numeric arrays with one leading axis of problems, of equal "
            f"length, but their shapes are {shapes}. Pass what all problems share as args=."
        )

    def to_host(leaf: jax.Array | HostArray) -> jax.Array | HostArray:
        return leaf if jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key) else np.asarray(leaf)

    converted: Arguments = jax.tree.map(to_host, arguments)
    return converted
