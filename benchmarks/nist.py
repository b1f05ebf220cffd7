"""The nonlinear regression problems of NIST's Statistical Reference Datasets.

In each model, b is the parameter vector and x is the predictor, as in NIST's files.
"""

import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.numpy import arctan, cos, exp, pi, sin
from numpy.typing import ArrayLike

import lab
from lab.problem import PyTree

DATA_DIRECTORY = Path(__file__).parents[2] / "shared" / "data" / "nist_nonlinear"
_HEADER_LINE_COUNT = 60


def _make_rational_model(degree: int) -> Callable[[jax.Array, np.ndarray], jax.Array]:
    def predict_rational(b: jax.Array, x: np.ndarray) -> jax.Array:
        numerator, denominator = b[: degree + 1], jnp.append(1, b[degree + 1 :])
        return jnp.polyval(numerator[::-1], x) / jnp.polyval(denominator[::-1], x)

    return predict_rational


def _predict_gauss(b: jax.Array, x: np.ndarray) -> jax.Array:
    gaussians = (b[i] * exp(-((x - b[i + 1]) ** 2) / b[i + 2] ** 2) for i in (2, 5))
    return b[0] * exp(-b[1] * x) + sum(gaussians)


def _predict_enso(b: jax.Array, x: np.ndarray) -> jax.Array:
    """Sum three sinusoids, each with a period t and the amplitudes c and s."""
    sinusoids = ((12, b[1], b[2]), b[3:6], b[6:9])
    return b[0] + sum(c * cos(2 * pi * x / t) + s * sin(2 * pi * x / t) for t, c, s in sinusoids)


_SHARED_MODELS = {  # A key lists the datasets that have the same model.
    "Bennett5": lambda b, x: b[0] * (b[1] + x) ** (-1 / b[2]),
    "BoxBOD Misra1a": lambda b, x: b[0] * (1 - exp(-b[1] * x)),
    "Chwirut1 Chwirut2": lambda b, x: exp(-b[0] * x) / (b[1] + b[2] * x),
    "DanWood": lambda b, x: b[0] * x ** b[1],
    "ENSO": _predict_enso,
    "Eckerle4": lambda b, x: b[0] / b[1] * exp(-0.5 * ((x - b[2]) / b[1]) ** 2),
    "Gauss1 Gauss2 Gauss3": _predict_gauss,
    "Hahn1 Thurber": _make_rational_model(3),
    "Kirby2": _make_rational_model(2),
    "Lanczos1 Lanczos2 Lanczos3": lambda b, x: sum(b[i] * exp(-b[i + 1] * x) for i in (0, 2, 4)),
    "MGH09": lambda b, x: b[0] * (x**2 + x * b[1]) / (x**2 + x * b[2] + b[3]),
    "MGH10": lambda b, x: b[0] * exp(b[1] / (x + b[2])),
    "MGH17": lambda b, x: b[0] + b[1] * exp(-x * b[3]) + b[2] * exp(-x * b[4]),
    "Misra1b": lambda b, x: b[0] * (1 - (1 + b[1] * x / 2) ** -2),
    "Misra1c": lambda b, x: b[0] * (1 - (1 + 2 * b[1] * x) ** -0.5),
    "Misra1d": lambda b, x: b[0] * b[1] * x / (1 + b[1] * x),
    "Nelson": lambda b, x1, x2: b[0] - b[1] * x1 * exp(-b[2] * x2),
    "Rat42": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)),
    "Rat43": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)) ** (1 / b[3]),
    "Roszman1": lambda b, x: b[0] - b[1] * x - arctan(b[2] / (x - b[3])) / pi,
}
MODELS = {name: model for names, model in _SHARED_MODELS.items() for name in names.split()}


class NistProblem(NamedTuple):
    objective: lab.Objective
    starts: np.ndarray
    certified_values: np.ndarray

    def count_correct_digits(self, x: ArrayLike) -> np.ndarray:
        """Return the log relative error of the least accurate parameter, for each row of `x`."""
        relative_error = np.abs(np.asarray(x) / self.certified_values - 1)
        return -np.log10(relative_error.max(axis=-1) + 1e-16)

    @np.errstate(all="ignore")
    def has_minimum_near(self, x: np.ndarray) -> bool:
        """Return whether Newton's method from `x` converges to a strict minimum within 1% of `x`.

        This is a reference for the lab's status, so it uses none of the lab's solvers.
        """
        functions = compile_derivatives(self.objective)
        iterate = x
        for _ in range(20):
            hessian = functions.hessian(iterate)
            scale = np.sqrt(np.diag(hessian))
            scaled_hessian = hessian / scale / scale[:, None]
            if not np.isfinite(scaled_hessian).all():
                return False
            _, gradient = functions.value_and_grad(iterate)
            step = np.linalg.lstsq(scaled_hessian, gradient / scale, rcond=1e-15)[0] / scale
            iterate = iterate - step
        has_converged = np.all(np.abs(step) <= 1e-6 * np.abs(iterate))
        is_near = np.all(np.abs(iterate - x) <= 1e-2 * np.abs(iterate))
        return bool(has_converged and is_near and np.linalg.eigvalsh(scaled_hessian)[0] > 1e-14)


class NumpyDerivatives(NamedTuple):
    residuals: Callable[[np.ndarray], np.ndarray]
    jacobian: Callable[[np.ndarray], np.ndarray]
    value_and_grad: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
    hessian: Callable[[np.ndarray], np.ndarray]


@functools.cache
def compile_derivatives(f: lab.Objective) -> NumpyDerivatives:
    """Return jitted functions of the least-squares objective `f` that return NumPy arrays."""

    def wrap_for_numpy(function: Callable[[PyTree], PyTree]) -> Callable[[PyTree], PyTree]:
        compiled = jax.jit(function)
        return lambda x: jax.tree.map(np.array, compiled(x))

    return NumpyDerivatives(
        residuals=wrap_for_numpy(f.residuals),
        jacobian=wrap_for_numpy(jax.jacfwd(f.residuals)),
        value_and_grad=wrap_for_numpy(jax.value_and_grad(f.function)),
        hessian=wrap_for_numpy(jax.hessian(f.function)),
    )


def load_problem(name: str) -> NistProblem:
    path = DATA_DIRECTORY / f"{name}.dat"
    parameter_rows = re.findall(r"^\s*b\d+ =(.*)", path.read_text(), re.M)
    start_1, start_2, certified_values, _standard_errors = np.loadtxt(parameter_rows, unpack=True)
    y, *predictors = np.loadtxt(path, skiprows=_HEADER_LINE_COUNT, unpack=True)
    y = np.log(y) if name == "Nelson" else y  # Nelson's model predicts log y.
    objective = lab.Objective.from_residuals(lambda b: MODELS[name](b, *predictors) - y, name=name)
    return NistProblem(objective, np.array([start_1, start_2]), certified_values)
