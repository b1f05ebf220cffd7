"""Serializable descriptions of a result's objective and optimizers."""

import copy
import functools
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import jax
import numpy as np
from jax.typing import ArrayLike

from lab.errors import InputError, summarize_error
from lab.optimizers import Optimizer, Settings
from lab.problem import Layout, PyTree
from lab.results.lazy_imports import plots
from lab.storage import Contents, Variable

_SCHEDULE_SAMPLE_STEPS = (0, 1, 10, 100, 1000, 10_000)


class OptimizerInfo(NamedTuple):
    """An optimizer as plain data. The field names are part of the result file format."""

    label: str
    name: str
    hyperparameters: dict[str, Any]
    advice: str  # Appended to the message of a run that fails.
    has_rate: bool  # Whether the optimizer has a learning rate.

    @classmethod
    def from_optimizer(cls, optimizer: Optimizer, label: str | None = None) -> Self:
        values = {k: _encode_hyperparameter(k, v) for k, v in optimizer.hyperparameters.items()}
        name = optimizer.name
        return cls(label or name, name, values, optimizer.advice, optimizer.has_rate)


def _encode_hyperparameter(name: str, value: object) -> object:
    """Return a JSON-serializable form of `value`."""
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray | np.generic | jax.Array) and value.dtype.kind in "biuf":
        return value.tolist()
    if isinstance(value, Settings):
        return repr(value)
    if name == "learning_rate" and callable(value):
        return _describe_schedule(value)
    return getattr(value, "__qualname__", None) or f"a {type(value).__name__}"


@np.errstate(all="ignore")
def _describe_schedule(schedule: Callable[[ArrayLike], float]) -> str:
    """Describe a schedule by sampled values, because a result file cannot store a function."""
    try:
        rates = {step: float(schedule(np.int32(step))) for step in _SCHEDULE_SAMPLE_STEPS}
    except Exception as error:
        raise InputError(f"The learning rate schedule fails. {summarize_error(error)}") from error
    if not 0 <= rates[0] < np.inf:
        raise InputError(f"The learning rate schedule gives {rates[0]} at step 0.")
    return "a schedule: " + ", ".join(f"{rate:.6g} at step {step}" for step, rate in rates.items())


@dataclass(frozen=True, eq=False)
class Context:
    """The problem metadata that the runs of one result share."""

    setup: dict[str, Any]
    layout: Layout
    given_names: Sequence[str]  # The objective's parameter names, or empty.
    get_landscape: "Callable[[], plots.Landscape | None]"  # Samples f on the first plot or save.

    @functools.cached_property
    def parameter_names(self) -> list[str]:
        """The label of each element of the flattened parameter vector."""
        return list(self.given_names) or self.layout.make_labels()

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        """Pickle the sampled landscape instead of the closure over the objective."""
        get_landscape = functools.partial(copy.copy, self.get_landscape())
        return type(self), (self.setup, self.layout, self.given_names, get_landscape)

    def serialize(self) -> Contents:
        names = Variable(("parameter",), np.array(self.parameter_names))
        groups = {"parameters": {"parameter": names}}
        leaves = (jax.ShapeDtypeStruct(shape, self.layout.dtype) for shape in self.layout.shapes)
        metadata = {"structure": _encode_node(self.layout.structure.unflatten(leaves))}
        if landscape := self.get_landscape():
            axes = {f"axis_{i}": axis for i, axis in enumerate(landscape.axes)}
            groups["landscape"] = {dim: Variable((dim,), axis) for dim, axis in axes.items()}
            groups["landscape"]["value"] = Variable(tuple(axes), landscape.values)
            kinds, points = landscape.stationary_kinds, landscape.stationary_points.tolist()
            metadata["stationary_points"] = list(zip(kinds, points, strict=True))
        return Contents(metadata, groups)

    @classmethod
    def deserialize(cls, contents: Contents) -> Self:
        metadata = contents.metadata
        names = contents.groups["parameters"]["parameter"].values.tolist()

        def decode_landscape() -> "plots.Landscape | None":
            if not (group := contents.groups.get("landscape")):
                return None
            axes = [group[dim].values for dim in group["value"].dims]
            pairs = metadata["stationary_points"]
            points = np.reshape([point for _, point in pairs], (-1, len(axes) + 1))
            kinds = [kind for kind, _ in pairs]
            return plots.Landscape(names, axes, group["value"].values, points, kinds)

        template = _decode_node(metadata["structure"], metadata["setup"]["dtype"])
        return cls(metadata["setup"], Layout.from_parameters(template), names, decode_landscape)


def _encode_node(node: PyTree) -> object:
    """Return the pytree structure as JSON data. A custom node becomes a mapping of its fields."""
    if node is None:
        return None
    if isinstance(node, jax.ShapeDtypeStruct):
        return {"shape": node.shape}
    if type(node) in (list, tuple):
        return {type(node).__name__: list(map(_encode_node, node))}
    if type(node) is dict and all(isinstance(key, str | int) for key in node):
        return {"dict": [(key, _encode_node(child)) for key, child in node.items()]}
    children, _ = jax.tree.flatten_with_path(node, is_leaf=lambda child: child is not node)
    fields = [(jax.tree_util.keystr(path, simple=True), _encode_node(c)) for path, c in children]
    return {"fields": fields}


def _decode_node(node: object, dtype: str) -> PyTree:
    match node:
        case {"shape": shape}:
            return np.broadcast_to(np.zeros((), dtype), shape)
        case {"list": children}:
            return [_decode_node(child, dtype) for child in children]
        case {"tuple": children}:
            return tuple(_decode_node(child, dtype) for child in children)
        case {"dict": items}:
            return {key: _decode_node(child, dtype) for key, child in items}
        case {"fields": items}:  # JAX sorts the keys of a dict, but not of an OrderedDict.
            return OrderedDict((key, _decode_node(child, dtype)) for key, child in items)
    return None
