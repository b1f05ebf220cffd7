"""Kernel functions, and explicit feature maps whose inner products reproduce them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from lab import InputError
from lab.errors import validate_float
from lab.problem import HostArray
from objectives.learning import inputs

MAX_ROW_COUNT = 5000  # The eigendecomposition of the kernel matrix takes cubic time.

type KernelFormula = Callable[["KernelFunction", HostArray, HostArray], HostArray]


@dataclass(frozen=True)
class KernelFunction:
    """A kernel k(u, v) with its hyperparameters."""

    formula: KernelFormula
    gamma: float
    degree: int
    coef0: float

    def __call__(self, U: ArrayLike, V: ArrayLike) -> HostArray:
        """Evaluate the kernel on every pair of rows.

        Args:
            U: a matrix, or a vector for one row.
            V: a matrix or a vector with as many columns as `U`.

        Returns:
            The matrix whose entry (i, j) is k(U[i], V[j]).

        Example:
            >>> import objectives
            >>> f = objectives.svm([[1, 0], [0, 1]], [0, 1], "polynomial", gamma=1, degree=2)
            >>> f.kernel([1, 2], [3, 4]).tolist()
            [[121.0]]
        """
        return self.formula(self, np.atleast_2d(U), np.atleast_2d(V))


def _compute_squared_distances(U: HostArray, V: HostArray) -> HostArray:
    U, V = U - V.mean(axis=0), V - V.mean(axis=0)  # Centring avoids catastrophic cancellation.
    return np.asarray((U**2).sum(axis=1)[:, None] - 2 * U @ V.T + (V**2).sum(axis=1)).clip(min=0)


KERNEL_FORMULAS: dict[str, KernelFormula] = {
    "linear": lambda k, U, V: U @ V.T,
    "polynomial": lambda k, U, V: (k.gamma * U @ V.T + k.coef0) ** k.degree,
    "rbf": lambda k, U, V: np.exp(-k.gamma * _compute_squared_distances(U, V)),
    "sigmoid": lambda k, U, V: np.tanh(k.gamma * U @ V.T + k.coef0),
}
KERNEL_FORMULAS["poly"] = KERNEL_FORMULAS["polynomial"]  # scikit-learn's name.


def resolve_gamma(gamma: float | str | None, rows: HostArray) -> float:
    """Return `gamma` as a number. "scale" (or None) and "auto" are defined as in scikit-learn."""
    if gamma is not None and not isinstance(gamma, str):
        return validate_float("gamma", gamma, minimum=0)
    column_count = rows.shape[1]
    presets = {"scale": 1 / (column_count * float(rows.var()) or 1), "auto": 1 / column_count}
    return float(inputs.get_choice("gamma", "scale" if gamma is None else gamma, presets))


def build_feature_map(kernel: KernelFunction, rows: HostArray) -> Callable[[HostArray], HostArray]:
    """Return φ(u) = Λ^−½·Uᵀ·k(rows, u), where UΛUᵀ is the kernel matrix of `rows`.

    Eigenvalues at rounding level are dropped, and so are the sigmoid kernel's negative ones.
    """
    if len(rows) > MAX_ROW_COUNT:
        raise InputError(
            f"A nonlinear kernel supports at most {MAX_ROW_COUNT:,} rows, and X has {len(rows):,}. "
            "Use a subsample, the linear kernel, or mlp."
        )
    with np.errstate(over="ignore", invalid="ignore"):
        kernel_matrix = kernel(rows, rows)
    if not np.isfinite(kernel_matrix).all():
        raise InputError(
            "The kernel overflows. Use standardize=True, or a smaller gamma or degree."
        )
    eigenvalues, eigenvectors = np.linalg.eigh(kernel_matrix)
    if kernel.formula is KERNEL_FORMULAS["polynomial"]:
        _check_semidefinite(kernel, rows, eigenvalues)
    is_retained = eigenvalues > 1e-13 * np.abs(eigenvalues).max()
    projection = eigenvectors[:, is_retained] / np.sqrt(eigenvalues[is_retained])
    return lambda X: kernel(X, rows) @ projection


def _check_semidefinite(kernel: KernelFunction, rows: HostArray, eigenvalues: HostArray) -> None:
    """Raise if a polynomial kernel's lowest eigenvalue is more negative than rounding explains."""
    # Entry (i, j) has an error of at most degree·(columns + 2)·ε·√(bᵢ·bⱼ), where b is
    # `diagonal_bound`. That perturbation has a norm of at most degree·(columns + 2)·ε·Σb.
    # The eigensolver adds about rows·ε·‖K‖, and ‖K‖ ≤ Σb.
    row_count, column_count = rows.shape
    with np.errstate(over="ignore"):
        diagonal_bound = (kernel.gamma * (rows**2).sum(axis=1) + abs(kernel.coef0)) ** kernel.degree
        relative_error = (kernel.degree * (column_count + 2) + row_count) * np.finfo(float).eps
        tolerance = (relative_error * diagonal_bound).sum()
    if eigenvalues[0] < -tolerance:
        raise InputError(
            f"The kernel matrix is indefinite: with coef0={kernel.coef0:g} and "
            f"degree={kernel.degree}, its eigenvalues range from {eigenvalues[0]:.3g} to "
            f"{eigenvalues[-1]:.3g}. Use coef0 >= 0."
        )
