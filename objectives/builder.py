"""Constructs the objectives of the catalogue."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal

import jax
import numpy as np
from numpy.typing import ArrayLike

from lab import Objective, StationaryPoint
from lab.errors import validate_integer

type PointsByKind = Mapping[Literal["minimum", "maximum", "saddle", "flat"], Sequence[ArrayLike]]


def validate_dimension(dimension: int, minimum: int = 1, maximum: int = 10**8) -> int:
    return validate_integer("dimension", dimension, minimum, maximum)


def make_objective(
    name: str,
    function: Callable[[jax.Array], jax.Array],
    *,
    start: ArrayLike,
    window: Sequence[tuple[float, float]],
    stationary_points: PointsByKind,
) -> Objective:
    """Return an objective from `stationary_points` such as `{"minimum": [(1, 1)]}`.

    A `window` with one range applies to both axes. It is ignored above two dimensions.
    """
    dimension = np.size(start)
    return Objective(
        function,
        start,
        name=name,
        stationary_points=[
            StationaryPoint(np.asarray(x, float), kind)
            for kind, points in stationary_points.items()
            for x in points
        ],
        window=(2 * [*window])[:dimension] if dimension <= 2 else (),
        parameter_names=("x", "y") if dimension == 2 else (),
    )
