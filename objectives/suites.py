"""Benchmark suites for `lab.compare`. Their datasets are synthetic, with a fixed seed."""

from collections.abc import Callable

import numpy as np

from lab import Objective, Task
from lab.problem import HostArray
from objectives import landscapes, learning
from objectives.learning.inputs import get_choice
from objectives.mgh import MGH
from objectives.quadratics import quadratic

type Suite = dict[str, Objective | Task]

_ROW_COUNT = 640
_TRAINING_ROW_COUNT = 512


def suite(name: str) -> Suite:
    """Build the problems of a benchmark suite.

    Args:
        name: "quick", "textbook", "mgh" or "learning".

    Returns:
        The problems by label, which `lab.compare` takes as its first argument.

    Raises:
        InputError: If `name` is not a key of `SUITES`.

    Example:
        >>> import objectives
        >>> objectives.suite("textbook")["Beale"]
        Objective('Beale')
    """
    return get_choice("suite", name, SUITES)()


def _build_quick_suite() -> Suite:
    textbook_problems = list(_build_textbook_suite().items())
    learning_problems = list(_build_learning_suite().items())
    return dict(textbook_problems[:3] + learning_problems[:2])


def _build_textbook_suite() -> Suite:
    return {
        "Rosenbrock": landscapes.rosenbrock(),
        "Beale": landscapes.beale(),
        "a 20-D ravine": quadratic(20, condition=1000, rotation=30),
        "Himmelblau": landscapes.himmelblau(),
        "Booth": landscapes.booth(),
        "the six-hump camel": landscapes.six_hump_camel(),
        "10-D Rosenbrock": landscapes.rosenbrock(10),
    }


def _build_mgh_suite() -> Suite:
    return {name: factory() for name, factory in MGH.items()}


def _build_learning_suite() -> Suite:
    rng = np.random.default_rng(0)
    # Ten correlated features of different scales, and a linear target.
    X = rng.standard_normal((_ROW_COUNT, 10)) @ (np.eye(10) + 0.3) * np.geomspace(0.2, 3, 10)
    signal, noise = X @ rng.standard_normal(10), rng.logistic(size=_ROW_COUNT)
    # One spiral for each of three classes, and a sinusoidal target on the same points.
    labels, radius = np.arange(_ROW_COUNT) % 3, rng.uniform(0.2, 1, _ROW_COUNT)
    angle = 2 * np.pi * labels / 3 + 4 * radius + rng.normal(0, 0.2, _ROW_COUNT)
    spirals = radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    sinusoid = np.sin(5 * spirals[:, 0]) + rng.normal(0, 0.1, _ROW_COUNT)

    logistic = _build_model(learning.logistic_regression, X, signal + 3 * noise > 0)
    classifier = _build_model(learning.mlp, spirals, labels, hidden=16)
    linear = _build_model(learning.linear_regression, X, signal + noise)
    regressor = _build_model(learning.mlp, spirals, sinusoid, hidden=(16, 16), activation="tanh")
    return {
        "a logistic regression": logistic,
        "a network on spirals": Task(classifier, batch_size=32),
        "a linear regression": Task(linear, batch_size=32),
        "a network on a wave": Task(regressor, batch_size=32),
    }


def _build_model(
    factory: Callable[..., Objective], X: HostArray, y: HostArray, **settings: object
) -> Objective:
    """Call `factory` with `X` and `y` split into training and held-out rows."""
    training, held_out = slice(_TRAINING_ROW_COUNT), slice(_TRAINING_ROW_COUNT, None)
    return factory(X[training], y[training], held_out=(X[held_out], y[held_out]), **settings)


SUITES: dict[str, Callable[[], Suite]] = {
    "quick": _build_quick_suite,
    "textbook": _build_textbook_suite,
    "mgh": _build_mgh_suite,
    "learning": _build_learning_suite,
}
