"""Builds a model's design matrix, and converts coefficients to and from standardised units."""

import functools
import itertools
import math
from collections import Counter
from typing import Any

import jax
import numpy as np
from numpy.typing import ArrayLike

from lab import InputError
from lab.errors import make_unknown_name_error, validate_integer
from lab.problem import HostArray
from objectives.learning import inputs
from objectives.learning.linear_algebra import compute_r_factor

STANDARDIZED_SUFFIX = " (standardised)"
MAX_TERM_COUNT = 5000  # Applies if `degree` is above 1.

type Monomial = tuple[int, ...]  # The indices of the columns in a product, such as (0, 0, 1).


class DesignMatrix:
    """An optional column of ones, then every product of up to `degree` columns of `X`.

    `x` denotes coefficients of the standardised matrix, which the optimizer sees, and `theta`
    denotes coefficients in the original units. They are equal unless `standardize` is true.
    Both have one entry per term along their first axis.

    Attributes:
        X: the validated training input, before expansion and standardisation.
        column_names: a name for each column of `X`.
        term_names: a name for each column of `matrix`.
    """

    def __init__(
        self, X: ArrayLike, intercept: bool, degree: int = 1, standardize: bool = False
    ) -> None:
        values = inputs.validate_matrix("X", X)
        column_count = values.shape[1]
        degree = validate_integer("degree", degree, minimum=1, maximum=MAX_TERM_COUNT)
        self.has_intercept, self._is_standardized = bool(intercept), bool(standardize)
        self._frame_columns = inputs.get_column_names(X)
        default_names = ["x"] if column_count == 1 else [f"x{i + 1}" for i in range(column_count)]
        self.column_names = self._frame_columns or default_names
        self._monomials = _list_monomials(column_count, degree)
        self.term_names = self._build_term_names(degree)
        self._unscaled_matrix = self._expand_columns(values)
        self.X = self._unscaled_matrix[:, self.has_intercept :][:, :column_count]
        self._shift, self._scale = np.zeros(len(self.term_names)), np.ones(len(self.term_names))
        if standardize:
            self._fit_standardization()

    @functools.cached_property
    def matrix(self) -> HostArray:
        """The design matrix of the training set."""
        return self._standardize_terms(self._unscaled_matrix)

    @property
    def parameter_names(self) -> list[str]:
        suffix = STANDARDIZED_SUFFIX if self._is_standardized else ""
        return [name + suffix for name in self.term_names]

    def transform_input(self, X: ArrayLike) -> HostArray:
        """Return the design matrix of new rows, with the training set's shift and scale."""
        return self._standardize_terms(self._expand_columns(self.validate_input(X)))

    def validate_input(self, X: ArrayLike) -> HostArray:
        """Return new rows as a matrix with the columns of the training set.

        Named columns are matched by name. If there are several columns, a vector is one row.
        """
        if self._frame_columns:
            X = self._select_frame_columns(X)
        values = inputs.validate_matrix("X", np.atleast_1d(X) if np.isscalar(X) else X)
        expected_count = len(self.column_names)
        if np.ndim(X) == 1 and len(values) == expected_count > 1:
            values = values.T
        if values.shape[1] != expected_count:
            raise InputError(
                f"The model has {expected_count} columns, but X has {values.shape[1]}."
            )
        return values

    def compute_slopes[Array: (jax.Array, HostArray)](self, x: Array) -> Array:
        """Return `theta` without the intercept. JAX can trace this function."""
        theta: Array = (x.T / self._scale.astype(x.dtype)).T
        return theta[int(self.has_intercept) :]

    def unstandardize_coefficients(self, x: HostArray) -> HostArray:
        """Convert `x` to `theta`."""
        theta = (x.T / self._scale).T
        theta[0] -= self._shift @ theta
        return np.asarray(theta)

    def standardize_coefficients(self, theta: HostArray) -> HostArray:
        """Convert `theta` to `x`."""
        x = (theta.T * self._scale).T
        x[0] += self._shift @ theta
        return np.asarray(x)

    def compute_r_factor(
        self, *extra_columns: HostArray, rows: slice | HostArray = slice(None)
    ) -> HostArray:
        """Return the R factor of the unstandardised `rows`, with `extra_columns` appended."""
        return compute_r_factor([self._unscaled_matrix[rows], *extra_columns])

    def standardize_r_factor(self, r_factor: HostArray) -> HostArray:
        """Return the matrix M for which `M @ x` equals `r_factor @ theta`."""
        return np.asarray(r_factor @ self.unstandardize_coefficients(np.eye(len(self.term_names))))

    def _build_term_names(self, degree: int) -> list[str]:
        names = ["intercept"] * self.has_intercept + list(map(self._format_term, self._monomials))
        if not self._frame_columns and degree == 1:
            names = [name.replace("x", "slope ").strip() for name in names]
        if len(set(names)) < len(names):
            ((duplicate, _),) = Counter(names).most_common(1)
            raise InputError(f"Two coefficients would be named {duplicate!r}. Rename that column.")
        return names

    def _format_term(self, monomial: Monomial) -> str:
        factors = ((self.column_names[i], power) for i, power in Counter(monomial).items())
        return "*".join(name if power == 1 else f"{name}^{power}" for name, power in factors)

    def _select_frame_columns(self, X: Any) -> Any:
        """Reorder a pandas object, or any other data frame with a `columns` attribute."""
        if hasattr(X, "to_frame") and set(self._frame_columns) <= set(X.index):
            X = X.to_frame().T  # The Series is one row.
        if not hasattr(X, "columns") or not inputs.get_column_names(X):
            return X
        for name in self._frame_columns:
            if name not in X.columns:
                raise make_unknown_name_error("column", name, X.columns)
        return X[self._frame_columns]

    @np.errstate(over="ignore", invalid="ignore")
    def _expand_columns(self, X: HostArray) -> HostArray:
        products = [X[:, monomial].prod(axis=1) for monomial in self._monomials[X.shape[1] :]]
        if not all(np.isfinite(product).all() for product in products):
            raise InputError("The powers of X overflow. Use a lower degree, or rescale X.")
        return np.column_stack([np.ones((len(X), int(self.has_intercept))), X, *products])

    def _fit_standardization(self) -> None:
        """Set the shift and the scale. Only an intercept can absorb a shift, so it requires one."""
        if self.has_intercept:
            self._shift[1:] = self._unscaled_matrix[:, 1:].mean(axis=0)
        centered = self._unscaled_matrix - self._shift
        deviations = np.sqrt(np.einsum("ij,ij->j", centered, centered) / len(centered))
        # A column that is constant up to rounding is not scaled.
        self._scale = np.where(deviations > 1e-14 * np.abs(self._shift), deviations, 1)

    def _standardize_terms(self, matrix: HostArray) -> HostArray:
        return (matrix - self._shift) / self._scale if self._is_standardized else matrix


def _list_monomials(column_count: int, degree: int) -> list[Monomial]:
    if degree > 1 and math.comb(column_count + degree, degree) - 1 > MAX_TERM_COUNT:
        raise InputError(
            f"degree={degree} with {column_count:,} columns gives over {MAX_TERM_COUNT:,} terms. "
            "Use a lower degree."
        )
    return [
        monomial
        for order in range(1, degree + 1)
        for monomial in itertools.combinations_with_replacement(range(column_count), order)
    ]
