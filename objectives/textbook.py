"""Elementary functions that introduce gradient descent and Newton's method.

The first line of each docstring is the formula of f, which `lab list` prints.
"""

import jax.numpy as jnp

from lab import Objective
from objectives.builder import make_objective


def parabola() -> Objective:
    """(x − 2.5)² + 3

    Returns:
        An objective that starts at 0 and has its minimum at 2.5.

    Example:
        >>> import objectives
        >>> float(objectives.parabola()(2.5))
        3.0
    """
    return make_objective(
        "(x − 2.5)² + 3",
        lambda x: (x - 2.5) ** 2 + 3,
        start=0,
        window=[(-1, 6)],
        stationary_points={"minimum": [2.5]},
    )


def square() -> Objective:
    """x²

    Returns:
        An objective that starts at 2 and has its minimum at 0.

    Example:
        >>> import objectives
        >>> float(objectives.square().grad(2))
        4.0
    """
    return make_objective(
        "x²", lambda x: x**2, start=2, window=[(-2.5, 2.5)], stationary_points={"minimum": [0]}
    )


def half_square() -> Objective:
    """½(x − 0.25)²

    Returns:
        An objective that starts at 4 and has its minimum at 0.25.

    Example:
        >>> import objectives
        >>> float(objectives.half_square().grad(4))
        3.75
    """
    return make_objective(
        "½(x − 0.25)²",
        lambda x: (x - 0.25) ** 2 / 2,
        start=4,
        window=[(-4, 4.5)],
        stationary_points={"minimum": [0.25]},
    )


def root_parabola() -> Objective:
    """x² + 2x − 3, which has roots at −3 and 1

    Returns:
        An objective that starts at −4.8 and has its minimum at −1.

    Example:
        >>> import objectives
        >>> float(objectives.root_parabola()(-3))
        0.0
    """
    return make_objective(
        "x² + 2x − 3",
        lambda x: x**2 + 2 * x - 3,
        start=-4.8,
        window=[(-5.5, 3.5)],
        stationary_points={"minimum": [-1]},
    )


def x_sin_x2() -> Objective:
    """x·sin(x²): minima, maxima and an inflection point

    Returns:
        An objective that starts at 1.4, and lists the nine stationary points nearest to 0.

    Example:
        >>> import objectives
        >>> len(objectives.x_sin_x2().minima)
        4
    """
    # The smallest positive solutions of tan(x²) = −2x². f is odd, so −x is stationary too.
    x1, x2, x3, x4 = 1.355211129, 2.194502750, 2.813725767, 3.322774416
    return make_objective(
        "x·sin(x²)",
        lambda x: x * jnp.sin(x**2),
        start=1.4,
        window=[(-0.5, 3.5)],
        stationary_points={
            "minimum": [-x1, x2, -x3, x4],
            "maximum": [x1, -x2, x3, -x4],
            "flat": [0],
        },
    )


def bowl() -> Objective:
    """x² + y²

    Returns:
        An objective that starts at (2, 2) and has its minimum at the origin.

    Example:
        >>> import objectives
        >>> float(objectives.bowl()([3, 4]))
        25.0
    """
    return make_objective(
        "x² + y²",
        lambda point: jnp.sum(point**2),
        start=(2, 2),
        window=[(-2.5, 2.5)],
        stationary_points={"minimum": [(0, 0)]},
    )


def tilted_bowl() -> Objective:
    """0.6(x + y)² − xy

    Returns:
        An objective that starts at (4, 4) and has its minimum at the origin.

    Example:
        >>> import objectives
        >>> float(objectives.tilted_bowl()([1, -1]))
        1.0
    """
    return make_objective(
        "0.6(x + y)² − xy",
        lambda point: 0.6 * (point[0] + point[1]) ** 2 - point[0] * point[1],
        start=(4, 4),
        window=[(-5, 5)],
        stationary_points={"minimum": [(0, 0)]},
    )


def saddle() -> Objective:
    """x² − y², which is unbounded below

    Returns:
        An objective that starts at (1, 0.001) and has a saddle point at the origin.

    Example:
        >>> import objectives
        >>> float(objectives.saddle()([1, 2]))
        -3.0
    """
    return make_objective(
        "x² − y²",
        lambda point: point[0] ** 2 - point[1] ** 2,
        start=(1, 1e-3),
        window=[(-1.2, 1.2)],
        stationary_points={"saddle": [(0, 0)]},
    )
