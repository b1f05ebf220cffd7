"""A function to minimize, with what is known about it."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, NamedTuple, Self, TypedDict, Unpack

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from lab.errors import InputError
from lab.problem.dataset import Dataset, copy_rows
from lab.problem.layout import Layout, PyTree, as_parameters, is_initializer


class StationaryPoint(NamedTuple):
    """A known stationary point of an objective.

    Attributes:
        x: the parameters, shaped like the start.
        kind: "minimum", "maximum", "saddle" or "flat".
    """

    x: PyTree
    kind: Literal["minimum", "maximum", "saddle", "flat"]


class ObjectiveMetadata(TypedDict, total=False):
    """The keyword arguments of `Objective` that describe the function."""

    name: str
    stationary_points: Sequence[StationaryPoint]
    minimum_values: Sequence[float]
    window: Sequence[tuple[float, float]]
    parameter_names: Sequence[str]


@dataclass(frozen=True, eq=False, repr=False)
class Objective:
    """A JAX function that returns one number, with optional metadata.

    Attributes:
        function: takes a scalar, an array or a pytree of them, and then any `args` of the run.
        start: the default start, or a function from a `jax.random` key to one. Any other start
            must have the same shape.
        name: the title of tables and plots.
        stationary_points: the known ones, which plots mark.
        minimum_values: published values of f at its minima, lowest first.
        window: a (low, high) pair for each parameter: the region to plot.
        parameter_names: a label for each parameter, in flat order.
        residuals: set by `from_residuals`.
        data: set by `from_data`.

    Raises:
        InputError: if `start` has a leaf that is not a finite real number.

    Example:
        >>> import jax.numpy as jnp, lab
        >>> f = lab.Objective(lambda x: (x[0] - 1) ** 2 + x[1] ** 2, [3, 2], name="bowl")
        >>> f.grad([3, 2]).tolist()
        [4.0, 4.0]
    """

    function: Callable[..., ArrayLike]
    start: PyTree = None
    _: KW_ONLY
    name: str = ""
    stationary_points: Sequence[StationaryPoint] = ()
    minimum_values: Sequence[float] = ()
    window: Sequence[tuple[float, float]] = ()
    parameter_names: Sequence[str] = ()
    residuals: Callable[..., PyTree] | None = None
    data: Dataset | None = None

    @classmethod
    def from_residuals(
        cls,
        residuals: Callable[..., PyTree],
        start: PyTree = None,
        **metadata: Unpack[ObjectiveMetadata],
    ) -> Self:
        """Create the objective ½‖r‖², which the least-squares solvers can use.

        Args:
            residuals: returns r, an array or a pytree of them, given the parameters and any `args`.
            start: the default start.
            **metadata: other attributes, such as `name`.

        Returns:
            The objective. By default `minimize` solves it with `LevenbergMarquardt`.

        Example:
            >>> import jax.numpy as jnp, lab
            >>> f = lab.Objective.from_residuals(lambda x: x - jnp.array([1.0, 2.0]), [0, 0])
            >>> float(f(f.start))
            2.5
        """

        @functools.wraps(residuals, assigned=["__name__"], updated=())
        def compute_half_squared_norm(x: PyTree, *args: PyTree) -> ArrayLike:
            return sum(jnp.sum(r**2) for r in jax.tree.leaves(residuals(x, *args))) / 2

        if not hasattr(residuals, "__name__"):
            metadata.setdefault("name", "f")
        return cls(compute_half_squared_norm, start, residuals=residuals, **metadata)

    @classmethod
    def from_data(
        cls,
        loss: Callable[..., ArrayLike],
        data: PyTree,
        start: PyTree = None,
        *,
        penalty: Callable[[PyTree], ArrayLike] | None = None,
        held_out: PyTree = None,
        **metadata: Unpack[ObjectiveMetadata],
    ) -> Self:
        """Create the objective loss(x, data) + penalty(x), which runs can take in minibatches.

        Args:
            loss: returns the mean loss, given the parameters, some rows with the structure of
                `data`, and any `args`.
            data: an array or a pytree of them, such as (X, y), with one row per observation.
            start: the default start.
            penalty: a function of the parameters.
            held_out: other rows, on which runs report the loss without the penalty.
            **metadata: other attributes, such as `name`.

        Returns:
            The objective, with a copy of the data.

        Raises:
            InputError: if the arrays differ in their row counts, or are not numeric.

        Example:
            >>> import jax.numpy as jnp, lab
            >>> f = lab.Objective.from_data(lambda m, y: jnp.mean((y - m) ** 2), [1.0, 3.0], 0.0)
            >>> float(f(2.0))
            1.0
        """
        if not (penalty is None or callable(penalty)):
            raise InputError("penalty must be a function, such as lambda w: 0.1 * jnp.sum(w**2).")
        training_rows = copy_rows("data", data)
        held_out = None if held_out is None else copy_rows("held_out", held_out, template=data)
        dataset = Dataset(loss, training_rows, held_out, penalty)
        metadata.setdefault("name", _get_function_name(loss))
        return cls(dataset, start, data=dataset, **metadata)

    def get_default_solver(self) -> PyTree:
        """Return the optimizer that a subclass prefers to the lab's default, or None."""

    def diagnose(self, x: PyTree) -> str:
        """Return the reason why a run that ended at `x` found no minimum, if a subclass has one."""
        return ""

    def __post_init__(self) -> None:
        if not self.name:
            object.__setattr__(self, "name", _get_function_name(self.function))
        if self.start is not None and not is_initializer(self.start):
            object.__setattr__(self, "start", as_parameters(self.start))

    def __repr__(self) -> str:
        return f"Objective({self.name!r})"

    def __call__(self, x: PyTree, *args: PyTree) -> PyTree:
        """Return f(x, *args)."""
        return self.function(self._validate_parameters(x), *args)

    def grad(self, x: PyTree, *args: PyTree) -> PyTree:
        """Return the gradient at `x`, with the structure of `x`."""
        return jax.grad(self.function)(self._validate_parameters(x), *args)

    def hessian(self, x: PyTree, *args: PyTree) -> PyTree:
        """Return the Hessian at `x`, as `jax.hessian` does."""
        return jax.hessian(self.function)(self._validate_parameters(x), *args)

    def hvp(self, x: PyTree, vector: PyTree, *args: PyTree) -> PyTree:
        """Return the Hessian at `x` times `vector`, without forming the matrix."""
        x = self._validate_parameters(x)
        vector = jax.tree.map(lambda v, leaf: v.astype(leaf.dtype), _as_float_arrays(vector), x)
        return jax.jvp(lambda x: jax.grad(self.function)(x, *args), (x,), (vector,))[1]

    def _validate_parameters(self, x: PyTree) -> PyTree:
        """A function of one scalar also accepts an array of them, for plotting its curve."""
        x = _as_float_arrays(x)
        if self.start is not None and not is_initializer(self.start):
            shapes = tuple(map(np.shape, jax.tree.leaves(x)))
            if (expected := Layout.from_parameters(self.start)).shapes not in (shapes, ((),)):
                raise InputError(f"{self.name} takes {expected}, not shapes {list(shapes)}.")
        return jax.tree.map(jnp.asarray, x)

    @property
    def minima(self) -> list[PyTree]:
        """The known local minima."""
        return [point.x for point in self.stationary_points if point.kind == "minimum"]


def _get_function_name(function: object) -> str:
    name: str = getattr(function, "__name__", "")
    return name if name.isidentifier() else "f"


def _as_float_arrays(x: PyTree) -> PyTree:
    """Convert lists and integers to float arrays. A pytree with JAX float arrays is unchanged."""
    if hasattr(x, "trajectory"):
        raise InputError("This takes parameters, and not a run. Pass run.x.")
    leaves = jax.tree.leaves(x)
    if any(isinstance(leaf, jax.Array) and leaf.dtype.kind == "f" for leaf in leaves):
        return x
    return as_parameters(x, name="x")
