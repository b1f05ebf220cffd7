"""The input types of the plots."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray

type Array = NDArray[Any]
type RunList = Sequence[RunSeries]

INDEX_AXES = ("problem", "start", "seed")  # The axes of a sweep that are not hyperparameters.


class RunSeries(NamedTuple):
    """The logged series of one run. `lab.results.Trajectory` describes the arrays."""

    label: str
    optimizer_name: str  # Selects the color.
    has_diverged: bool
    is_stochastic: bool  # Whether `value` and `grad_norm` are evaluated on minibatches.
    step: Array
    value: Array
    grad_norm: Array
    x_step: Array  # A subset of `step`.
    x: Array  # [x_step, parameter]
    full_step: Array
    full_value: Array
    held_out_value: Array
    learning_rate: Array


class Landscape(NamedTuple):
    """A function of one or two parameters, sampled on a grid."""

    parameter_names: Sequence[str]
    axes: Sequence[Array]
    values: Array  # Indexed in the order of `axes`.
    stationary_points: Array  # [point, parameter], with f as an extra last column.
    stationary_kinds: Sequence[str]


class SweepGrid(NamedTuple):
    """A sweep along one or two axes. Each array has one element per cell."""

    optimizer_name: str
    axes: dict[str, Array]
    outcome: Array  # "converged", or the kind of failure.
    steps: Array  # Infinite unless the run converged.
    value: Array
    best: Sequence[float] | None  # The best run's coordinates, if the runs are comparable.
    contraction: Array | None  # The theoretical contraction factor. Above 1 is unstable.
    reduction_note: str  # How the other axes of the sweep were reduced, for the title.
