"""Test functions, benchmark suites and models of data, each as a `lab.Objective`."""

from collections.abc import Callable

from lab import Objective
from objectives.formulas import formula
from objectives.landscapes import (
    ackley,
    beale,
    booth,
    himmelblau,
    monkey_saddle,
    rastrigin,
    rosenbrock,
    six_hump_camel,
    styblinski_tang,
)
from objectives.learning import (
    likelihood,
    linear_regression,
    logistic_regression,
    mlp,
    softmax_regression,
    svm,
)
from objectives.learning.network import ACTIVATIONS
from objectives.mgh import MGH
from objectives.quadratics import quadratic
from objectives.suites import SUITES, suite
from objectives.tables import read_table
from objectives.textbook import (
    bowl,
    half_square,
    parabola,
    root_parabola,
    saddle,
    square,
    tilted_bowl,
    x_sin_x2,
)

# The test functions by name. Each factory has defaults for all its arguments.
CATALOGUE: dict[str, Callable[..., Objective]] = {
    factory.__name__: factory
    for factory in (
        *(parabola, square, half_square, root_parabola, x_sin_x2, bowl, tilted_bowl, saddle),
        *(quadratic, rosenbrock, beale, himmelblau, booth, six_hump_camel, monkey_saddle),
        *(rastrigin, ackley, styblinski_tang),
    )
}

__all__ = [
    "ACTIVATIONS",
    "CATALOGUE",
    "MGH",
    "SUITES",
    "ackley",
    "beale",
    "booth",
    "bowl",
    "formula",
    "half_square",
    "himmelblau",
    "likelihood",
    "linear_regression",
    "logistic_regression",
    "mlp",
    "monkey_saddle",
    "parabola",
    "quadratic",
    "rastrigin",
    "read_table",
    "root_parabola",
    "rosenbrock",
    "saddle",
    "six_hump_camel",
    "softmax_regression",
    "square",
    "styblinski_tang",
    "suite",
    "svm",
    "tilted_bowl",
    "x_sin_x2",
]
