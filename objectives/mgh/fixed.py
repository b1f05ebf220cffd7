"""Problems 1 to 19, which have a fixed dimension.

r(x) returns the residuals, as an array or a sequence of arrays. The other symbols are the paper's.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.numpy import exp

from lab import Objective
from lab.problem import PyTree
from objectives.mgh import observations
from objectives.mgh.registry import make_problem, register_problem


def compute_rosenbrock_residuals(a: Array, b: Array) -> PyTree:
    return 10 * (b - a**2), 1 - a


def compute_powell_residuals(a: Array, b: Array, c: Array, d: Array) -> PyTree:
    return a + 10 * b, 5**0.5 * (c - d), (b - 2 * c) ** 2, 10**0.5 * (a - d) ** 2


@register_problem
def rosenbrock() -> Objective:
    return make_problem(
        "Rosenbrock", lambda x: compute_rosenbrock_residuals(*x), (-1.2, 1), minimizer=(1, 1)
    )


@register_problem
def freudenstein_roth() -> Objective:
    def r(x: Array) -> PyTree:
        a, b = x
        return -13 + a + ((5 - b) * b - 2) * b, -29 + a + ((b + 1) * b - 14) * b

    return make_problem("Freudenstein–Roth", r, (0.5, -2), (0, 48.9842), minimizer=(5, 4))


@register_problem
def powell_badly_scaled() -> Objective:
    def r(x: Array) -> PyTree:
        return 1e4 * x[0] * x[1] - 1, exp(-x[0]) + exp(-x[1]) - 1.0001

    return make_problem("Powell's badly scaled function", r, (0, 1))


@register_problem
def brown_badly_scaled() -> Objective:
    def r(x: Array) -> PyTree:
        return x[0] - 1e6, x[1] - 2e-6, x[0] * x[1] - 2

    return make_problem("Brown's badly scaled function", r, (1, 1), minimizer=(1e6, 2e-6))


@register_problem
def beale() -> Objective:
    def r(x: Array) -> PyTree:
        return [y - x[0] * (1 - x[1] ** i) for i, y in enumerate((1.5, 2.25, 2.625), 1)]

    return make_problem("Beale", r, (1, 1), minimizer=(3, 0.5))


@register_problem
def jennrich_sampson() -> Objective:
    i = np.arange(1.0, 11)

    def r(x: Array) -> PyTree:
        return 2 + 2 * i - exp(i * x[0]) - exp(i * x[1])

    return make_problem("Jennrich–Sampson", r, (0.3, 0.4), (124.362,))


@register_problem
def helical_valley() -> Objective:
    def r(x: Array) -> PyTree:
        theta = jnp.arctan(x[1] / x[0]) / (2 * np.pi) + jnp.where(x[0] < 0, 0.5, 0)
        return 10 * (x[2] - 10 * theta), 10 * (jnp.sqrt(x[0] ** 2 + x[1] ** 2) - 1), x[2]

    return make_problem("the helical valley", r, (-1, 0, 0), minimizer=(1, 0, 0))


@register_problem
def bard() -> Objective:
    u = np.arange(1.0, 16)
    v, w = 16 - u, np.minimum(u, 16 - u)

    def r(x: Array) -> PyTree:
        return observations.BARD - x[0] - u / (v * x[1] + w * x[2])

    return make_problem("Bard", r, (1, 1, 1), (8.21487e-3, 17.4286))


@register_problem
def gaussian() -> Objective:
    t = (8 - np.arange(1, 16)) / 2

    def r(x: Array) -> PyTree:
        return x[0] * exp(-x[1] * (t - x[2]) ** 2 / 2) - observations.GAUSSIAN

    return make_problem("the Gaussian fit", r, (0.4, 1, 0), (1.12793e-8,))


@register_problem
def meyer() -> Objective:
    t = 45 + 5 * np.arange(1.0, 17)

    def r(x: Array) -> PyTree:
        return x[0] * exp(x[1] / (t + x[2])) - observations.MEYER

    return make_problem("Meyer", r, (0.02, 4000, 250), (87.9458,))


@register_problem
def gulf() -> Objective:
    t = np.arange(1, 100) / 100
    y = 25 + (-50 * np.log(t)) ** (2 / 3)

    def r(x: Array) -> PyTree:
        return exp(-(jnp.abs(y - x[1]) ** x[2]) / x[0]) - t

    return make_problem("the Gulf research function", r, (5, 2.5, 0.15), minimizer=(50, 25, 1.5))


@register_problem
def box_3d() -> Objective:
    t = np.arange(1, 11) / 10

    def r(x: Array) -> PyTree:
        return exp(-t * x[0]) - exp(-t * x[1]) - x[2] * (np.exp(-t) - np.exp(-10 * t))

    return make_problem("Box's 3-D function", r, (0, 10, 20), minimizer=(1, 10, 1))


@register_problem
def powell_singular() -> Objective:
    name = "Powell's singular function"
    return make_problem(
        name, lambda x: compute_powell_residuals(*x), (3, -1, 0, 1), minimizer=np.zeros(4)
    )


@register_problem
def wood() -> Objective:
    def r(x: Array) -> PyTree:
        a, b, c, d = x
        rosenbrock_terms = 10 * (b - a**2), 1 - a, 90**0.5 * (d - c**2), 1 - c
        coupling_terms = 10**0.5 * (b + d - 2), (b - d) / 10**0.5
        return rosenbrock_terms, coupling_terms

    return make_problem("Wood", r, (-3, -1, -3, -1), minimizer=np.ones(4))


@register_problem
def kowalik_osborne() -> Objective:
    u, y = observations.KOWALIK_U, observations.KOWALIK_Y

    def r(x: Array) -> PyTree:
        return y - x[0] * (u**2 + u * x[1]) / (u**2 + u * x[2] + x[3])

    return make_problem("Kowalik–Osborne", r, (0.25, 0.39, 0.415, 0.39), (3.07505e-4, 1.02734e-3))


@register_problem
def brown_dennis() -> Objective:
    t = np.arange(1, 21) / 5

    def r(x: Array) -> PyTree:
        return (x[0] + t * x[1] - np.exp(t)) ** 2 + (x[2] + x[3] * np.sin(t) - np.cos(t)) ** 2

    return make_problem("Brown–Dennis", r, (25, 5, -5, -1), (85822.2,))


@register_problem
def osborne_1() -> Objective:
    t = 10 * np.arange(33.0)

    def r(x: Array) -> PyTree:
        return observations.OSBORNE_1 - x[0] - x[1] * exp(-t * x[3]) - x[2] * exp(-t * x[4])

    return make_problem("Osborne 1", r, (0.5, 1.5, -1, 0.01, 0.02), (5.46489e-5,))


@register_problem
def biggs_exp6() -> Objective:
    t = np.arange(1, 14) / 10
    y = np.exp(-t) - 5 * np.exp(-10 * t) + 3 * np.exp(-4 * t)

    def r(x: Array) -> PyTree:
        return x[2] * exp(-t * x[0]) - x[3] * exp(-t * x[1]) + x[5] * exp(-t * x[4]) - y

    return make_problem(
        "Biggs EXP6", r, (1, 2, 1, 1, 1, 1), (0, 5.65565e-3), minimizer=(1, 10, 1, 5, 4, 3)
    )


@register_problem
def osborne_2() -> Objective:
    t = np.arange(65) / 10

    def r(x: Array) -> PyTree:
        gaussians = sum(x[i] * exp(-((t - x[i + 7]) ** 2) * x[i + 4]) for i in (1, 2, 3))
        return observations.OSBORNE_2 - x[0] * exp(-t * x[4]) - gaussians

    start = (1.3, 0.65, 0.65, 0.7, 0.6, 3, 5, 7, 2, 4.5, 5.5)
    return make_problem("Osborne 2", r, start, (4.01377e-2,))
