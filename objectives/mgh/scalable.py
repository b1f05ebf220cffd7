"""Problems 20 to 35, which have a variable dimension n. The linear ones have m = 2n residuals.

r(x) returns the residuals, as an array or a sequence of arrays. The other symbols are the paper's,
so the indices i and j start at 1.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from lab import InputError, Objective
from lab.problem import HostArray, PyTree
from objectives.builder import validate_dimension
from objectives.mgh.fixed import compute_powell_residuals, compute_rosenbrock_residuals
from objectives.mgh.registry import make_problem, register_problem


def _validate_n(dimension: int, minimum: int = 1, maximum: int = 10**7, block_size: int = 1) -> int:
    if (n := validate_dimension(dimension, minimum, maximum)) % block_size:
        raise InputError(f"dimension must be a multiple of {block_size}, not {n}.")
    return n


def _make_indices(n: int) -> HostArray:
    return np.arange(1.0, n + 1)


def _shift_array(x: Array, offset: int) -> Array:
    """Return y with y[i] = x[i + offset], or 0 where that index is out of range."""
    return jnp.pad(x, abs(offset))[abs(offset) + offset :][: len(x)]


@register_problem
def watson(dimension: int = 9) -> Objective:
    n = _validate_n(dimension, minimum=2, maximum=31)
    j = _make_indices(n)
    t = np.arange(1, 30)[:, None] / 29

    def r(x: Array) -> PyTree:
        ode_residuals = (j - 1) * t ** (j - 2) @ x - (t ** (j - 1) @ x) ** 2 - 1
        return ode_residuals, x[0], x[1] - x[0] ** 2 - 1

    published_values = {6: [2.28767e-3], 9: [1.39976e-6], 12: [4.72238e-10]}
    return make_problem("Watson", r, np.zeros(n), published_values.get(n, ()))


@register_problem
def extended_rosenbrock(dimension: int = 10) -> Objective:
    n = _validate_n(dimension, block_size=2)

    def r(x: Array) -> PyTree:
        return compute_rosenbrock_residuals(x[::2], x[1::2])

    return make_problem(
        "the extended Rosenbrock function", r, np.resize([-1.2, 1], n), minimizer=np.ones(n)
    )


@register_problem
def extended_powell(dimension: int = 12) -> Objective:
    n = _validate_n(dimension, block_size=4)

    def r(x: Array) -> PyTree:
        return compute_powell_residuals(*x.reshape(-1, 4).T)

    return make_problem(
        "the extended Powell function", r, np.resize([3, -1, 0, 1], n), minimizer=np.zeros(n)
    )


@register_problem
def penalty_1(dimension: int = 10) -> Objective:
    n = _validate_n(dimension)
    j = _make_indices(n)

    def r(x: Array) -> PyTree:
        return 1e-5**0.5 * (x - 1), jnp.sum(x**2) - 1 / 4

    return make_problem("Penalty I", r, j, {4: [2.24997e-5], 10: [7.08765e-5]}.get(n, ()))


@register_problem
def penalty_2(dimension: int = 10) -> Objective:
    n = _validate_n(dimension, minimum=2, maximum=1000)
    j = _make_indices(n)
    y = np.exp(j[1:] / 10) + np.exp(j[:-1] / 10)

    def r(x: Array) -> PyTree:
        e = jnp.exp(x / 10)
        penalties = 1e-5**0.5 * (e[1:] + e[:-1] - y), 1e-5**0.5 * (e[1:] - np.exp(-1 / 10))
        return x[0] - 0.2, penalties, jnp.sum((n - j + 1) * x**2) - 1

    return make_problem(
        "Penalty II", r, np.full(n, 0.5), {4: [9.37629e-6], 10: [2.93660e-4]}.get(n, ())
    )


@register_problem
def variably_dimensioned(dimension: int = 10) -> Objective:
    n = _validate_n(dimension)
    j = _make_indices(n)

    def r(x: Array) -> PyTree:
        weighted_sum = jnp.sum(j * (x - 1))
        return x - 1, weighted_sum, weighted_sum**2

    return make_problem("the variably dimensioned function", r, 1 - j / n, minimizer=np.ones(n))


@register_problem
def trigonometric(dimension: int = 10) -> Objective:
    n = _validate_n(dimension)
    i = _make_indices(n)

    def r(x: Array) -> PyTree:
        return n - jnp.sum(jnp.cos(x)) + i * (1 - jnp.cos(x)) - jnp.sin(x)

    return make_problem("the trigonometric function", r, np.full(n, 1 / n))


@register_problem
def brown_almost_linear(dimension: int = 10) -> Objective:
    n = _validate_n(dimension, minimum=2)

    def r(x: Array) -> PyTree:
        return x[:-1] + jnp.sum(x) - (n + 1), jnp.prod(x) - 1

    return make_problem(
        "Brown's almost linear function", r, np.full(n, 0.5), (0, 1), minimizer=np.ones(n)
    )


@register_problem
def discrete_boundary_value(dimension: int = 10) -> Objective:
    n = _validate_n(dimension)
    i = _make_indices(n)
    h, t = 1 / (n + 1), i / (n + 1)

    def r(x: Array) -> PyTree:
        return 2 * x - _shift_array(x, -1) - _shift_array(x, 1) + h**2 * (x + t + 1) ** 3 / 2

    return make_problem("the discrete boundary value problem", r, t * (t - 1))


@register_problem
def discrete_integral_equation(dimension: int = 10) -> Objective:
    n = _validate_n(dimension)
    i = _make_indices(n)
    h, t = 1 / (n + 1), i / (n + 1)

    def r(x: Array) -> PyTree:
        cubes = (x + t + 1) ** 3
        prefix_sums, suffix_sums = jnp.cumsum(t * cubes), lax.cumsum(cubes * (1 - t), reverse=True)
        return x + h * ((1 - t) * prefix_sums + t * _shift_array(suffix_sums, 1)) / 2

    return make_problem("the discrete integral equation", r, t * (t - 1))


@register_problem
def broyden_tridiagonal(dimension: int = 10) -> Objective:
    def r(x: Array) -> PyTree:
        return (3 - 2 * x) * x - _shift_array(x, -1) - 2 * _shift_array(x, 1) + 1

    return make_problem("Broyden's tridiagonal function", r, -np.ones(_validate_n(dimension)))


@register_problem
def broyden_banded(dimension: int = 10) -> Objective:
    def r(x: Array) -> PyTree:
        band = sum(_shift_array(x * (1 + x), offset) for offset in (-5, -4, -3, -2, -1, 1))
        return x * (2 + 5 * x**2) + 1 - band

    return make_problem("Broyden's banded function", r, -np.ones(_validate_n(dimension)))


@register_problem
def linear_full_rank(dimension: int = 10) -> Objective:
    n = _validate_n(dimension)

    def r(x: Array) -> PyTree:
        return jnp.pad(x, (0, n)) - jnp.sum(x) / n - 1

    return make_problem(
        "the linear function of full rank", r, np.ones(n), (n,), minimizer=-np.ones(n)
    )


@register_problem
def linear_rank_1(dimension: int = 10) -> Objective:
    n = _validate_n(dimension)
    j = _make_indices(n)
    m, i = 2 * n, _make_indices(2 * n)
    name = "the linear function of rank 1"
    minimum_value = m * (m - 1) / (2 * (2 * m + 1))
    return make_problem(name, lambda x: i * jnp.sum(j * x) - 1, np.ones(n), (minimum_value,))


@register_problem
def linear_rank_1_with_zeros(dimension: int = 10) -> Objective:
    n = _validate_n(dimension, minimum=3)
    j = _make_indices(n)
    m, i = 2 * n, np.append(np.arange(2 * n - 1.0), 0)
    name = "the linear function of rank 1 with zero rows and columns"
    minimum_value = (m**2 + 3 * m - 6) / (2 * (2 * m - 3))
    return make_problem(
        name, lambda x: i * jnp.sum((j * x)[1:-1]) - 1, np.ones(n), (minimum_value,)
    )


@register_problem
def chebyquad(dimension: int = 8) -> Objective:
    n = _validate_n(dimension, maximum=200)
    j = _make_indices(n)

    def r(x: Array) -> PyTree:
        polynomials = [jnp.ones_like(x), 2 * x - 1]
        while len(polynomials) <= n:
            polynomials.append(2 * (2 * x - 1) * polynomials[-1] - polynomials[-2])
        return [
            jnp.mean(polynomials[i]) + (0 if i % 2 else 1 / (i**2 - 1)) for i in range(1, n + 1)
        ]

    published_values = {8: [3.51687e-3], 10: [6.50395e-3]}.get(n, [0.0] if n <= 9 else [])
    return make_problem("Chebyquad", r, j / (n + 1), published_values)
