"""The standard test functions of the optimization literature.

The first line of each docstring is the formula of f, which `lab list` prints.
"""

import itertools

import jax
import jax.numpy as jnp
import numpy as np

from lab import Objective
from objectives.builder import PointsByKind, make_objective, validate_dimension


def rosenbrock(dimension: int = 2) -> Objective:
    """Σ 100(xᵢ₊₁ − xᵢ²)² + (1 − xᵢ)²: non-convex and ill-conditioned (Rosenbrock, 1960)

    Args:
        dimension: The number of parameters.

    Returns:
        An objective that starts at (−1.2, 1, −1.2, 1, …) and has its global minimum at (1, …, 1).

    Raises:
        InputError: If `dimension` is not an integer of at least 2.

    Example:
        >>> import objectives
        >>> float(objectives.rosenbrock(3)([1, 1, 1]))
        0.0
    """
    dimension = validate_dimension(dimension, minimum=2)
    return make_objective(
        _format_name("Rosenbrock", dimension),
        lambda x: jnp.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2),
        start=np.resize([-1.2, 1], dimension),
        window=[(-2, 2), (-1, 3)],
        stationary_points={"minimum": [np.ones(dimension)]},
    )


def beale() -> Objective:
    """(1.5 − x + xy)² + (2.25 − x + xy²)² + (2.625 − x + xy³)²: one minimum, two saddle points

    Returns:
        An objective that starts at (1, 1) and has its minimum at (3, 0.5).

    Example:
        >>> import objectives
        >>> float(objectives.beale()([3, 0.5]))
        0.0
    """

    def f(point: jax.Array) -> jax.Array:
        x, y = point[0], point[1]
        return (1.5 - x + x * y) ** 2 + (2.25 - x + x * y**2) ** 2 + (2.625 - x + x * y**3) ** 2

    return make_objective(
        "Beale",
        f,
        start=(1, 1),
        window=[(-1, 4), (-1.5, 2)],
        stationary_points={"minimum": [(3, 0.5)], "saddle": [(0, 1), (0.100537937, -2.644513585)]},
    )


def himmelblau() -> Objective:
    """(x² + y − 11)² + (x + y² − 7)²: four global minima (Himmelblau, 1972)

    Returns:
        An objective that starts at the origin, and lists its nine stationary points.

    Example:
        >>> import objectives
        >>> float(objectives.himmelblau()([3, 2]))
        0.0
    """

    def f(point: jax.Array) -> jax.Array:
        x, y = point[0], point[1]
        return (x**2 + y - 11) ** 2 + (x + y**2 - 7) ** 2

    points: PointsByKind = {
        "minimum": [
            (3, 2),
            (-2.805118087, 3.131312518),
            (-3.779310253, -3.283185991),
            (3.584428340, -1.848126527),
        ],
        "maximum": [(-0.270844591, -0.923038556)],
        "saddle": [
            (3.385154184, 0.073851880),
            (0.086677505, 2.884254701),
            (-3.073025751, -0.081353044),
            (-0.127961347, -1.953714980),
        ],
    }
    return make_objective("Himmelblau", f, start=(0, 0), window=[(-5, 5)], stationary_points=points)


def booth() -> Objective:
    """(x + 2y − 7)² + (2x + y − 5)²: a convex quadratic

    Returns:
        An objective that starts at (−8, −4) and has its minimum at (1, 3).

    Example:
        >>> import objectives
        >>> float(objectives.booth()([0, 0]))
        74.0
    """

    def f(point: jax.Array) -> jax.Array:
        x, y = point[0], point[1]
        return (x + 2 * y - 7) ** 2 + (2 * x + y - 5) ** 2

    return make_objective(
        "Booth", f, start=(-8, -4), window=[(-10, 10)], stationary_points={"minimum": [(1, 3)]}
    )


def six_hump_camel() -> Objective:
    """(4 − 2.1x² + x⁴/3)x² + xy + (4y² − 4)y²: six minima, two of them global

    Returns:
        An objective that starts at (−0.6, −0.2), and lists its 15 stationary points.

    Example:
        >>> import objectives
        >>> len(objectives.six_hump_camel().minima)
        6
    """

    def f(point: jax.Array) -> jax.Array:
        x, y = point[0], point[1]
        return (4 - 2.1 * x**2 + x**4 / 3) * x**2 + x * y + (4 * y**2 - 4) * y**2

    def add_reflections(points: list[tuple[float, float]]) -> list[tuple[float, float]]:
        """f(−x, −y) = f(x, y), so the stationary points come in pairs."""
        return [(sign * x, sign * y) for x, y in points for sign in (1, -1)]

    minima = [(0.089842013, -0.712656403), (1.703606715, -0.796083569), (1.607104753, 0.568651455)]
    saddles = [(1.109205337, -0.768268093), (1.296070267, 0.605084388), (1.638067984, 0.228674069)]
    return make_objective(
        "the six-hump camel",
        f,
        start=(-0.6, -0.2),
        window=[(-2, 2), (-1.2, 1.2)],
        stationary_points={
            "minimum": add_reflections(minima),
            "maximum": add_reflections([(1.230229877, 0.162334585)]),
            "saddle": [(0, 0), *add_reflections(saddles)],
        },
    )


def monkey_saddle() -> Objective:
    """x³ − 3xy²: a degenerate saddle point, where the Hessian is zero

    Returns:
        An objective that starts at (1, 0.01) and has its only stationary point at the origin.

    Example:
        >>> import objectives
        >>> float(objectives.monkey_saddle()([1, 1]))
        -2.0
    """

    def f(point: jax.Array) -> jax.Array:
        x, y = point[0], point[1]
        return x**3 - 3 * x * y**2

    return make_objective(
        "the monkey saddle",
        f,
        start=(1, 0.01),
        window=[(-1.5, 1.5)],
        stationary_points={"flat": [(0, 0)]},
    )


def rastrigin(dimension: int = 2) -> Objective:
    """Σ xᵢ² + 10 − 10·cos(2πxᵢ): a local minimum near each integer point of the window

    Args:
        dimension: The number of parameters.

    Returns:
        An objective that starts at (3.3, −2.2, …), and lists only its global minimum, the origin.

    Raises:
        InputError: If `dimension` is not a positive integer.

    Example:
        >>> import objectives
        >>> float(objectives.rastrigin()([0.5, 0]))
        20.25
    """
    dimension = validate_dimension(dimension)
    return make_objective(
        _format_name("Rastrigin", dimension),
        # 1 − cos 2θ = 2·sin² θ avoids cancellation near the minima.
        lambda x: jnp.sum(x**2 + 20 * jnp.sin(jnp.pi * x) ** 2),
        start=np.resize([3.3, -2.2], dimension),
        window=[(-5.12, 5.12)],
        stationary_points={"minimum": [np.zeros(dimension)]},
    )


def ackley(dimension: int = 2) -> Objective:
    """20 + e − 20·exp(−0.2·√mean(x²)) − exp(mean(cos 2πx)): multimodal, and nonsmooth at 0

    Args:
        dimension: The number of parameters.

    Returns:
        An objective that starts at (3.3, −2.2, …), and lists only its global minimum, the origin.

    Raises:
        InputError: If `dimension` is not a positive integer.

    Example:
        >>> import objectives
        >>> float(objectives.ackley()([0, 0]))
        0.0
    """
    dimension = validate_dimension(dimension)

    def f(x: jax.Array) -> jax.Array:
        mean_square = jnp.mean(x**2)
        # The inner `where` makes the gradient at x = 0 zero instead of NaN.
        rms = jnp.where(mean_square > 0, jnp.sqrt(jnp.where(mean_square > 0, mean_square, 1)), 0)
        oscillation = jnp.mean(jnp.sin(jnp.pi * x) ** 2)
        return -20 * jnp.expm1(-0.2 * rms) - jnp.e * jnp.expm1(-2 * oscillation)

    return make_objective(
        _format_name("Ackley", dimension),
        f,
        start=np.resize([3.3, -2.2], dimension),
        window=[(-5, 5)],
        stationary_points={"minimum": [np.zeros(dimension)]},
    )


def styblinski_tang(dimension: int = 2) -> Objective:
    """½ Σ xᵢ⁴ − 16xᵢ² + 5xᵢ: 2ⁿ minima, with negative values

    Args:
        dimension: The number of parameters, n.

    Returns:
        An objective that starts at (−0.5, 4.5, …). It lists all its stationary points for n ≤ 2,
        and otherwise only its global minimum.

    Raises:
        InputError: If `dimension` is not a positive integer.

    Example:
        >>> import objectives
        >>> len(objectives.styblinski_tang().minima)
        4
    """
    dimension = validate_dimension(dimension)
    # f is separable, so each coordinate of a stationary point is a root of 4x³ − 32x + 5.
    global_minimizer, maximizer, local_minimizer = np.sort(np.roots([4, 0, -32, 5]))
    points: PointsByKind = {"minimum": [np.full(dimension, global_minimizer)]}
    if dimension <= 2:
        roots = (global_minimizer, local_minimizer, maximizer)
        grid = list(itertools.product(roots, repeat=dimension))
        points = {
            "minimum": [x for x in grid if maximizer not in x],
            "saddle": [x for x in grid if 0 < x.count(maximizer) < dimension],
            "maximum": [np.full(dimension, maximizer)],
        }
    return make_objective(
        _format_name("Styblinski–Tang", dimension),
        lambda x: jnp.sum(x**4 - 16 * x**2 + 5 * x) / 2,
        start=np.resize([-0.5, 4.5], dimension),
        window=[(-5, 5)],
        stationary_points=points,
    )


def _format_name(name: str, dimension: int) -> str:
    return name if dimension == 2 else f"{name} in {dimension:,}-D"
