"""Convex quadratics, on which convergence rates are known in closed form."""

import jax
import jax.numpy as jnp
import numpy as np

from lab import Objective
from lab.errors import validate_float
from objectives.builder import make_objective, validate_dimension


def quadratic(dimension: int = 2, condition: float = 10, rotation: float = 0) -> Objective:
    """½xᵀAx, with eigenvalues from 1 to `condition`, rotated by `rotation` degrees

    A is never formed, so an evaluation costs O(`dimension`).

    Args:
        dimension: The number of parameters.
        condition: The condition number of A. The eigenvalues are spaced geometrically.
        rotation: The angle in degrees of the Givens rotations, which apply first to the
            coordinate pairs (0, 1), (2, 3), … and then to (1, 2), (3, 4), ….

    Returns:
        An objective that starts at (−2, 1, −2, 1, …) and has its minimum at the origin.

    Raises:
        InputError: If `dimension` is not a positive integer, `condition` is less than 1, or an
            argument is not finite.

    Example:
        >>> import objectives
        >>> float(objectives.quadratic(condition=100)([0, 1]))
        50.0
    """
    dimension = validate_dimension(dimension)
    eigenvalues = np.geomspace(1, validate_float("condition", condition, minimum=1), dimension)
    angle = np.radians(validate_float("rotation", rotation))
    cos, sin = float(np.cos(angle)), float(np.sin(angle))

    def rotate_pairs(x: jax.Array, offset: int) -> jax.Array:
        end = dimension - (dimension - offset) % 2
        u, v = x[offset:end].reshape(-1, 2).T
        pairs = jnp.stack([cos * u + sin * v, cos * v - sin * u], axis=1)
        return jnp.concatenate([x[:offset], pairs.ravel(), x[end:]])

    def f(x: jax.Array) -> jax.Array:
        for offset in range(min(2, dimension - 1) if angle else 0):
            x = rotate_pairs(x, offset)
        return jnp.sum(eigenvalues.astype(x.dtype) * x**2) / 2

    return make_objective(
        f"a quadratic with condition number {eigenvalues[-1]:g}",
        f,
        start=np.resize([-2, 1], dimension),
        window=[(-2.5, 2.5)],
        stationary_points={"minimum": [np.zeros(dimension)]},
    )
