"""Linear least-squares regression."""

import jax
import numpy as np
from numpy.typing import ArrayLike

from lab import StationaryPoint
from lab.errors import validate_float
from lab.problem import HostArray, PyTree
from objectives.learning import inputs
from objectives.learning.design_matrix import DesignMatrix
from objectives.learning.linear_algebra import compute_r_factor, describe_collinearity
from objectives.learning.model import Array, HeldOutPair, RegressionModel, make_ridge_penalty


class LinearRegression(RegressionModel):
    """Linear regression: f(θ) = ‖Xθ − y‖²/2m + ½·ridge·‖slopes‖² over m rows, from θ = 0.

    θ holds the intercept, then the slopes. The constructor factorizes [X y] = QR once. Since
    ‖Xθ − y‖ = ‖R·(θ, −1)‖, a full-batch step with d coefficients costs O(d²) for any m.
    `minima` holds the exact solution, unless the columns are collinear.

    Args:
        X: a vector, matrix or DataFrame with one row per observation.
        y: one column of numbers.
        intercept: whether to fit a constant term.
        degree: include every product of up to this many columns.
        ridge: the weight of the penalty on the slopes, in the original units of `X`.
        standardize: whether to optimize over the coefficients of centred and scaled columns.
            `coefficients` converts them back.
        held_out: a pair (X, y) on which runs report the loss.

    Raises:
        InputError: if the data are not finite numbers, `X` and `y` differ in length, or `degree`
            gives over 5,000 terms.

    Example:
        >>> import lab, objectives
        >>> f = objectives.linear_regression([0, 1, 2], [1, 3, 5])
        >>> lab.minimize(f).x.round(6).tolist()
        [1.0, 2.0]
    """

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        intercept: bool = True,
        *,
        degree: int = 1,
        ridge: float = 0,
        standardize: bool = False,
        held_out: HeldOutPair | None = None,
    ) -> None:
        design = DesignMatrix(X, intercept, degree, standardize)
        targets, term_count = inputs.validate_vector("y", y), len(design.term_names)
        inputs.check_row_counts(design.X, targets)
        ridge = validate_float("ridge", ridge, minimum=0)
        # f = ½‖Aθ − b‖², with θ in the original units.
        A, b = _reduce_least_squares(design, targets, ridge)
        row_count = term_count if ridge else len(targets)
        self._collinearity_message = describe_collinearity(A, design.term_names, row_count)
        self.exact_coefficients, minimizer = None, None
        if not self._collinearity_message:
            self.exact_coefficients = np.linalg.solve(A[:term_count], b[:term_count])
            minimizer = design.standardize_coefficients(self.exact_coefficients)
        A = design.standardize_r_factor(A) if standardize else A.copy()

        def compute_residuals(x: jax.Array) -> Array:
            predictions: Array = A.astype(x.dtype, copy=False) @ x
            return predictions - b.astype(x.dtype)

        super().__init__(
            design,
            y,
            held_out,
            make_ridge_penalty(ridge, design.compute_slopes),
            compute_residuals,
            start=np.zeros(term_count),
            name="a linear regression",
            stationary_points=[] if minimizer is None else [StationaryPoint(minimizer, "minimum")],
            window=[] if minimizer is None or term_count > 2 else _compute_window(A, minimizer),
            parameter_names=design.parameter_names,
        )

    def apply_model(self, x: jax.Array, features: Array) -> Array:
        return features @ x

    def diagnose(self, x: PyTree) -> str:
        return self._collinearity_message


def _reduce_least_squares(
    design: DesignMatrix, targets: HostArray, ridge: float
) -> tuple[HostArray, HostArray]:
    """Return an upper-triangular A and a vector b for which the objective is ½‖Aθ − b‖²."""
    r_factor = design.compute_r_factor(targets[:, None]) / np.sqrt(len(targets))
    if ridge:
        term_count = len(design.term_names)
        ridge_rows = np.sqrt(ridge) * np.eye(term_count, term_count + 1)[design.has_intercept :]
        r_factor = compute_r_factor([np.vstack([r_factor, ridge_rows])])
    return r_factor[:, :-1], r_factor[:, -1]


def _compute_window(A: HostArray, minimizer: HostArray) -> list[tuple[float, float]]:
    """Return plot limits that contain the start at 0 and `minimizer`, with padding."""
    # The half-width along each axis of the level set through 0.
    radii = np.linalg.norm(A @ minimizer) / np.linalg.norm(A, axis=0)
    padding = np.maximum(0.4 * np.abs(minimizer), 0.3 * radii) if radii.any() else 1
    lower, upper = np.minimum(0, minimizer) - padding, np.maximum(0, minimizer) + padding
    return list(zip(lower, upper, strict=True))
