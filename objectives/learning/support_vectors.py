"""The soft-margin support vector machine, in its primal form."""

from typing import TYPE_CHECKING, cast

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from lab import InputError, NewtonCG, TrustRegion
from lab.errors import validate_float, validate_integer
from lab.optimizers import Solver
from lab.problem import HostArray, PyTree
from objectives.learning import inputs
from objectives.learning.design_matrix import DesignMatrix
from objectives.learning.interior_point import InteriorPoint
from objectives.learning.kernels import (
    KERNEL_FORMULAS,
    KernelFunction,
    build_feature_map,
    resolve_gamma,
)
from objectives.learning.model import Array, Batch, HeldOutPair, Predictor, make_ridge_penalty

if TYPE_CHECKING:
    from lab.plots.chart import Panel

_LOSS_EXPONENTS = {"squared_hinge": 2, "hinge": 1}
# With the hinge loss, some support vectors have a margin of exactly 1, up to the solver's error.
_MARGIN_TOLERANCE = 1e-6
_MAX_DENSE_HESSIAN_SIZE = 1000


class SupportVectorMachine(Predictor):
    """A binary classifier: f = (½‖w‖² + C·Σ max(0, 1 − y·(w·φ(x) + b))ᵖ) / Cm, from zero.

    The m labels y are encoded as ±1, and the parameters are b, then w. The feature map φ is the
    identity for the linear kernel, and is otherwise built from the kernel matrix's eigenvectors.

    Args:
        X: a vector, matrix or DataFrame with one row per observation.
        y: one column with two distinct labels.
        kernel: "linear", "polynomial", "rbf" or "sigmoid".
        C: the weight of the loss relative to ½‖w‖². It must be positive.
        loss: "squared_hinge" (p = 2) or "hinge" (p = 1).
        gamma: the kernel's coefficient: a number, "scale" for 1/(columns · variance of X), or
            "auto" for 1/columns.
        degree: the exponent of the polynomial kernel.
        coef0: the constant term of the polynomial and sigmoid kernels.
        standardize: whether to centre and scale the columns of `X`.
        held_out: a pair (X, y) on which runs report the loss.

    Attributes:
        kernel: `kernel(U, V)` returns the matrix of k(u, v) over the rows of U and V.

    Raises:
        InputError: if `y` does not have two classes, a nonlinear kernel gets over 5,000 rows, the
            kernel matrix overflows, or a polynomial kernel's matrix is indefinite.

    Example:
        >>> import lab, objectives
        >>> f = objectives.svm([-2, -1, 0, 1, 2], list("babab"), "rbf", C=100, gamma=1)
        >>> f.scores(lab.minimize(f).x)
        {'training': 1.0}
    """

    classes: HostArray
    has_probabilities = False

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        kernel: str = "linear",
        *,
        C: float = 1,
        loss: str = "squared_hinge",
        gamma: float | str | None = "scale",
        degree: int = 3,
        coef0: float = 0,
        standardize: bool = False,
        held_out: HeldOutPair | None = None,
    ) -> None:
        design = DesignMatrix(X, intercept=True, standardize=standardize)
        rows = design.matrix[:, 1:]
        self.classes = inputs.find_classes(inputs.get_series_name(y, "y"), y)
        if len(self.classes) > 2:
            raise InputError(
                f"y has {len(self.classes)} classes, and svm supports two. Use softmax_regression."
            )
        if not validate_float("C", C, minimum=0):
            raise InputError("C must be positive, not 0.")
        self._exponent, self._C = inputs.get_choice("loss", loss, _LOSS_EXPONENTS), C
        self.kernel = KernelFunction(
            inputs.get_choice("kernel", kernel, KERNEL_FORMULAS),
            resolve_gamma(gamma, rows),
            validate_integer("degree", degree, minimum=1, maximum=100),
            validate_float("coef0", coef0),
        )
        is_linear = self.kernel.formula is KERNEL_FORMULAS["linear"]
        self._feature_map = None if is_linear else build_feature_map(self.kernel, rows)
        super().__init__(
            design,
            y,
            held_out,
            make_ridge_penalty(1 / (C * len(rows)), lambda x: x[1:]),
            start=np.zeros(self.compute_features(design.matrix[:1]).shape[1]),
            name="a support vector machine",
            parameter_names=design.parameter_names if is_linear else (),
        )

    @property
    def _is_smooth(self) -> bool:
        return self._exponent == 2

    @property
    def _signed_labels(self) -> HostArray:
        return np.asarray(2 * self.training_set.y - 1)

    def get_default_solver(self) -> Solver:
        if self._is_smooth:
            return TrustRegion() if self.start.size <= _MAX_DENSE_HESSIAN_SIZE else NewtonCG()
        return InteriorPoint(self._signed_labels[:, None] * self.training_features, self._C)

    def compute_features(self, matrix: HostArray) -> HostArray:
        if self._feature_map is None:
            return matrix
        return np.hstack([matrix[:, :1], self._feature_map(matrix[:, 1:])])

    def apply_model(self, x: jax.Array, features: Array) -> Array:
        """Return two class scores whose difference is the decision function."""
        return (features @ x)[:, None] * np.array([-0.5, 0.5])

    def loss(self, x: jax.Array, batch: Batch) -> jax.Array:
        features, targets = batch
        decision_values = features @ x
        margins = jnp.where(targets == 1, decision_values, -decision_values)
        return jnp.mean(jax.nn.relu(1 - margins) ** self._exponent)

    def decision_function(self, x: PyTree, X: ArrayLike | None = None) -> HostArray:
        """Evaluate w·φ(row) + b for each row.

        Args:
            x: the parameters.
            X: input rows; by default the training set.

        Returns:
            A vector that is positive for the second of `classes`, and ±1 on the margins.

        Example:
            >>> import objectives
            >>> objectives.svm([0, 4], ["a", "b"]).decision_function([-1, 0.5]).tolist()
            [-1.0, 1.0]
        """
        return 2 * self.compute_outputs(x, X)[:, 1]

    def support_vectors(self, x: PyTree) -> HostArray:
        """Find the training rows that violate the margin or, with the hinge loss, lie on it.

        Args:
            x: the parameters.

        Returns:
            The row indices, in ascending order.

        Example:
            >>> import objectives
            >>> f = objectives.svm([-3, 0, 4, 9], list("aabb"), loss="hinge")
            >>> f.support_vectors([-1, 0.5]).tolist()
            [1, 2]
        """
        margins = self._signed_labels * self.decision_function(x)
        return np.flatnonzero(margins < 1 + (0 if self._is_smooth else _MARGIN_TOLERANCE))

    def margin(self, x: PyTree) -> float:
        """Compute the geometric margin.

        Args:
            x: the parameters.

        Returns:
            1/‖w‖, the distance in feature space from the decision boundary to either margin.

        Example:
            >>> import objectives
            >>> objectives.svm([0, 4], ["a", "b"]).margin([-1, 0.5])
            2.0
        """
        return float(1 / jnp.linalg.norm(self._validate_parameters(x)[1:]))

    def diagnose(self, x: PyTree) -> str:
        if self._is_smooth:
            return ""
        return (
            "The hinge loss is not differentiable at its minimum, so the status is never "
            "`minimum`. The default solver, InteriorPoint, converges to it, and others may not."
        )

    def panel(self, x: PyTree) -> "Panel":
        from lab.plots.fits import DecisionBoundaryPlot

        panel = super().panel(x)
        if isinstance(panel, DecisionBoundaryPlot):
            return cast("Panel", panel._replace(support_indices=self.support_vectors(x)))
        return panel
