"""Converts the paper's residuals to objectives, and registers their factories by name."""

from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from lab import Objective, StationaryPoint
from lab.problem import PyTree

MGH: dict[str, Callable[..., Objective]] = {}


def register_problem[Factory: Callable[..., Objective]](factory: Factory) -> Factory:
    MGH[factory.__name__] = factory
    return factory


def make_problem(
    name: str,
    residuals: Callable[[jax.Array], PyTree],
    start: ArrayLike,
    minimum_values: Sequence[float] = (0,),
    minimizer: ArrayLike | None = None,
) -> Objective:
    """Return the paper's f = Σr². `minimizer`, where known, attains `minimum_values[0]`.

    `Objective.from_residuals` computes ½Σr², so each residual is multiplied by √2.
    """
    minimizers = [] if minimizer is None else [np.asarray(minimizer, float)]
    return Objective.from_residuals(
        lambda x: 2**0.5 * jnp.hstack(jax.tree.leaves(residuals(x))),
        start,
        name=name,
        minimum_values=minimum_values,
        stationary_points=[StationaryPoint(x, "minimum") for x in minimizers],
    )
