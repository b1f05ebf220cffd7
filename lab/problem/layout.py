"""Parameters as the user writes them (a scalar, an array or a pytree), and as one flat vector."""

import math
import numbers
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike
from numpy.typing import NDArray

from lab.errors import InputError
from lab.limits import expand_lazy

type PyTree = Any  # A pytree's node types are open-ended, so no exact type exists.
type TreeDef = Any  # mypy cannot resolve `jax.tree_util.PyTreeDef`.
type HostArray = NDArray[Any]


def as_parameters(start: PyTree, dtype: DTypeLike | None = None, name: str = "start") -> PyTree:
    """Return `start` as a pytree of finite NumPy arrays of one float type.

    A list or tuple of numbers is one array. Without `dtype`, the type is float32 if the arrays in
    `start` are, and otherwise the widest that JAX allows. If any leaf is a tracer, all leaves are
    returned as JAX arrays.
    """
    items, structure = jax.tree.flatten_with_path(start, is_leaf=is_number_sequence)
    labels = [name + jax.tree_util.keystr(path) for path, _ in items]
    leaves = [leaf for _, leaf in items]
    arrays = list(map(_as_real_array, leaves, labels))
    if not sum(array.size for array in arrays):
        raise InputError(f"{name} holds no numbers.")
    dtype = _infer_dtype(leaves) if dtype is None else dtype
    if any(isinstance(array, jax.core.Tracer) for array in arrays):
        return jax.tree.unflatten(structure, [jnp.asarray(array, dtype) for array in arrays])
    with np.errstate(over="ignore"):
        arrays = [array.astype(dtype) for array in arrays]
    for label, array in zip(labels, arrays, strict=True):
        if not (is_finite := np.isfinite(array)).all():
            index = np.argwhere(~is_finite)[0].tolist()
            element, value = f"{label}{index or ''}", array[tuple(index)]
            raise InputError(f"{element} is {value}; every number must be finite.")
    return jax.tree.unflatten(structure, arrays)


def is_number_sequence(node: object) -> bool:
    """Return whether `node` is a plain list or tuple of scalars, nested or not."""

    def is_scalar(item: object) -> bool:
        is_traced_scalar = isinstance(item, jax.core.Tracer) and not item.shape
        return is_traced_scalar or isinstance(item, numbers.Number)

    if not (isinstance(node, list | tuple) and type(node) in (list, tuple) and node):
        return False
    return all(is_scalar(item) or is_number_sequence(item) for item in node)


def _as_real_array(leaf: PyTree, label: str) -> PyTree:
    leaf = expand_lazy(label, leaf)
    try:
        array = np.asarray(leaf)
    except jax.errors.TracerArrayConversionError:
        array = jnp.asarray(leaf)  # type: ignore[assignment]
    except ValueError:
        raise InputError(f"{label} has rows of different lengths.") from None
    except TypeError:  # A random key.
        array = np.array(None)
    if any(jnp.issubdtype(array.dtype, kind) for kind in (np.floating, np.integer)):
        return array
    description = "a function" if callable(leaf) else f"{leaf!r:.40}"
    hint = (
        " Pass a model's trainable arrays alone: equinox.partition(model, equinox.is_inexact_array)"
        " separates those, as does nnx.split(model, nnx.Param, ...)."
    )
    raise InputError(f"{label} must hold real numbers, not {description}.{hint * ('.' in label)}")


def is_initializer(start: PyTree) -> bool:
    """Return whether `start` is a function of a random key. A callable model is a pytree."""
    return callable(start) and jax.tree_util.all_leaves([start])


def _infer_dtype(leaves: list[PyTree]) -> DTypeLike:
    item_sizes = [
        leaf.dtype.itemsize
        for leaf in leaves
        if isinstance(leaf, np.ndarray | np.generic | jax.Array)
        and jnp.issubdtype(leaf.dtype, np.floating)
    ]
    return np.float32 if max(item_sizes, default=8) <= 4 else jax.dtypes.canonicalize_dtype(float)


def flatten_parameters(parameters: PyTree) -> PyTree:
    """Return the leaves of `parameters` as one vector, of their own array type."""
    return Layout.from_parameters(parameters).flatten(parameters)


@dataclass(frozen=True)
class Layout:
    """The pytree structure of the parameters, and the conversion to and from a flat last axis."""

    structure: TreeDef
    shapes: tuple[tuple[int, ...], ...]
    dtype: np.dtype

    @classmethod
    def from_parameters(cls, parameters: PyTree) -> Self:
        leaves, structure = jax.tree.flatten(parameters)
        return cls(structure, tuple(leaf.shape for leaf in leaves), leaves[0].dtype)

    @property
    def size(self) -> int:
        return sum(map(math.prod, self.shapes))

    def flatten(self, parameters: PyTree) -> PyTree:
        """Concatenate the leaves along one last axis. Leading batch axes are preserved."""
        vectors = [
            leaf.reshape((*leaf.shape[: leaf.ndim - len(shape)], math.prod(shape)))
            for leaf, shape in zip(jax.tree.leaves(parameters), self.shapes, strict=True)
        ]
        if len(vectors) == 1:
            return vectors[0]
        return vectors[0].__array_namespace__().concatenate(vectors, axis=-1)

    def unflatten(self, flat: HostArray | jax.Array) -> PyTree:
        """Invert `flatten`."""
        ends = accumulate(map(math.prod, self.shapes))
        leaves = [
            flat[..., end - math.prod(shape) : end].reshape((*flat.shape[:-1], *shape))
            for end, shape in zip(ends, self.shapes, strict=True)
        ]
        return jax.tree.unflatten(self.structure, leaves)

    def make_labels(self) -> list[str]:
        """Return a name for each element, from its key path: `x`, `x[0]`, `layer.w[1, 2]`."""
        paths, _ = jax.tree.flatten_with_path(self.structure.unflatten(range(len(self.shapes))))
        names = (jax.tree_util.keystr(path, simple=True, separator=".") or "x" for path, _ in paths)
        return [
            name + str(list(index) or "")
            for name, shape in zip(names, self.shapes, strict=True)
            for index in np.ndindex(shape)
        ]

    def __str__(self) -> str:
        if self.structure.num_nodes > 1:
            return f"a pytree of shapes {jax.tree.unflatten(self.structure, self.shapes)}"
        return f"an array of shape {self.shapes[0]}" if self.shapes[0] else "a single number"
