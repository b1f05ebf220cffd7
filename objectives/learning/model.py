"""Base classes of the models."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypedDict, Unpack, cast

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from lab import InputError, Objective, StationaryPoint
from lab.errors import validate_float
from lab.problem import Dataset, HostArray, PyTree
from objectives.learning import inputs
from objectives.learning.design_matrix import DesignMatrix
from objectives.learning.inputs import Observations

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from lab.plots.chart import Chart, Panel

type Array = jax.Array | HostArray
type Batch = tuple[jax.Array, jax.Array]  # Features and targets.
type HeldOutPair = tuple[ArrayLike, ArrayLike]  # X and y.
type Penalty = Callable[[PyTree], jax.Array]


class _PredictorMetadata(TypedDict, total=False):
    """The fields of `Objective` that a `Predictor` passes on unchanged."""

    start: PyTree
    name: str
    stationary_points: Sequence[StationaryPoint]
    window: Sequence[tuple[float, float]]
    parameter_names: Sequence[str]


class DataModel(Objective, ABC):
    """An objective that fits data. Its methods take the parameters first, such as `run.x`."""

    @abstractmethod
    def panel(self, x: PyTree) -> "Panel":
        """Return the plot of the fit as a panel for `lab.draw`.

        Args:
            x: the parameters.

        Example:
            >>> import lab, objectives
            >>> f = objectives.linear_regression([0, 1, 2], [1, 3, 4])
            >>> figure = lab.draw("Fits", {"Zero": f.panel(f.start), "Best": f.panel(f.minima[0])})
        """

    def build_chart(self, x: PyTree) -> "Chart":
        from lab.plots import Chart

        return Chart(self.name[0].upper() + self.name[1:], [[self.panel(x)]])

    def plot(self, x: PyTree) -> "Figure":
        """Plot the fit over its data.

        Args:
            x: the parameters.

        Returns:
            A pyplot figure.

        Example:
            >>> import objectives
            >>> f = objectives.linear_regression([0, 1, 2], [1, 3, 4])
            >>> figure = f.plot(f.minima[0])
        """
        from matplotlib import pyplot

        return self.build_chart(x).create_figure(pyplot.figure)


class Predictor(DataModel):
    """A model that predicts a numeric target or a class from the columns of X.

    A subclass sets `classes`, and whatever `compute_features` reads, before it calls `__init__`.

    Attributes:
        classes: the sorted class labels, or None for a numeric target.
    """

    classes: HostArray | None = None
    has_probabilities = True

    def __init__(
        self,
        design: DesignMatrix,
        y: ArrayLike,
        held_out: HeldOutPair | None,
        penalty: Penalty | None,
        residuals: Callable[[jax.Array], Array] | None = None,
        **metadata: Unpack[_PredictorMetadata],
    ) -> None:
        self.design, self.target_name = design, inputs.get_series_name(y, "y")
        self.training_features = self.compute_features(design.matrix)
        self.training_set = self._build_observations(design.X, y)
        self.held_out_set, held_out_rows = None, None
        if held_out is not None:
            if not isinstance(held_out, tuple | list) or len(held_out) != 2:
                raise InputError("held_out must be a pair, (X, y).")
            held_out_X, held_out_y = held_out
            X = design.validate_input(held_out_X).copy()
            self.held_out_set = self._build_observations(X, held_out_y)
            held_out_rows = self.compute_features(design.transform_input(X)), self.held_out_set.y
        rows = self.training_features, self.training_set.y
        dataset = Dataset(self.loss, rows, held_out_rows, penalty)
        function = Objective.from_residuals(residuals).function if residuals else dataset
        super().__init__(function, residuals=residuals, data=dataset, **metadata)

    def _build_observations(self, X: HostArray, y: ArrayLike) -> Observations:
        if self.classes is None:
            targets = inputs.validate_vector("y", y)
        else:
            targets = inputs.encode_labels(y, self.classes)
        inputs.check_row_counts(X, targets)
        return Observations(X, targets)

    def compute_features(self, matrix: HostArray) -> HostArray:
        """Map a design matrix to the input of `apply_model`. This is never traced."""
        return matrix

    @abstractmethod
    def apply_model(self, x: PyTree, features: Array) -> Array:
        """Return a prediction for each row, or for a classifier a score for each row and class."""

    def loss(self, x: PyTree, batch: Batch) -> jax.Array:
        """Return half the mean squared error, or for a classifier the mean cross-entropy."""
        features, targets = batch
        outputs = self.apply_model(x, features)
        if self.classes is None:
            return jnp.mean((outputs - targets) ** 2) / 2
        one_hot = jax.nn.one_hot(targets, len(self.classes), dtype=bool)
        return compute_cross_entropy(outputs, one_hot)

    def compute_outputs(self, x: PyTree, X: ArrayLike | None = None) -> HostArray:
        """Validate the arguments and call `apply_model`. `X` defaults to the training set."""
        if X is None:
            features = self.training_features
        else:
            features = self.compute_features(self.design.transform_input(X))
        return np.asarray(self.apply_model(self._validate_parameters(x), features))

    def predict(self, x: PyTree, X: ArrayLike | None = None) -> HostArray:
        """Predict the target of each row.

        Args:
            x: the parameters.
            X: input rows; by default the training set. A DataFrame's columns are matched by name.

        Returns:
            A vector of numbers, or of labels from `classes`.

        Raises:
            InputError: if `x` has the wrong shape, or `X` lacks the training set's columns.

        Example:
            >>> import objectives
            >>> f = objectives.linear_regression([0, 1, 2], [1, 3, 5])
            >>> f.predict([1, 2], [10, 20]).tolist()
            [21.0, 41.0]
        """
        outputs = self.compute_outputs(x, X)
        return outputs if self.classes is None else self.classes[outputs.argmax(axis=1)]

    def probabilities(self, x: PyTree, X: ArrayLike | None = None) -> HostArray:
        """Predict the class probabilities of each row.

        Args:
            x: the parameters.
            X: input rows; by default the training set.

        Returns:
            An array of shape (rows, classes), with its columns in the order of `classes`.

        Raises:
            InputError: if the model's loss is not the cross-entropy.

        Example:
            >>> import objectives
            >>> f = objectives.logistic_regression([0, 1, 2, 3], ["a", "b", "a", "b"])
            >>> f.probabilities([-1, 1], [1]).tolist()
            [[0.5, 0.5]]
        """
        if self.classes is None or not self.has_probabilities:
            raise InputError("probabilities() requires a model with a cross-entropy loss.")
        return np.asarray(jax.nn.softmax(self.compute_outputs(x, X)))

    def scores(self, x: PyTree) -> dict[str, float]:
        """Compute the accuracy of a classifier, or R² for a numeric target.

        Args:
            x: the parameters.

        Returns:
            The score under "training", and under "held_out" if the model has a held-out set.
            R² is NaN for a constant target.

        Example:
            >>> import objectives
            >>> f = objectives.logistic_regression([0, 1, 2, 3], ["a", "b", "a", "b"])
            >>> f.scores([-0.5, 1])
            {'training': 0.75}
        """
        scores = {"training": self._compute_score(x, None, self.training_set.y)}
        if self.held_out_set:
            scores["held_out"] = self._compute_score(x, self.held_out_set.X, self.held_out_set.y)
        return scores

    @np.errstate(all="ignore")
    def _compute_score(self, x: PyTree, X: HostArray | None, y: HostArray) -> float:
        outputs = self.compute_outputs(x, X)
        if self.classes is None:
            return float(1 - np.mean((outputs - y) ** 2) / (y.var() or np.nan))
        return float(np.mean(outputs.argmax(axis=1) == y))

    def panel(self, x: PyTree) -> "Panel":
        from objectives.learning.panels import PredictorPanelBuilder  # Imports matplotlib.

        builder = PredictorPanelBuilder(
            self.training_set,
            self.held_out_set,
            self.design.column_names,
            self.target_name,
            functools.partial(self.compute_outputs, x),
        )
        # mypy does not treat a named tuple with `__call__` as a `Callable`.
        if self.classes is None:
            return cast("Panel", builder.build_regression_panel())
        plot = builder.build_classification_panel(self.classes, self.has_probabilities)
        return cast("Panel", plot)


class RegressionModel(Predictor):
    """A predictor whose parameters are the coefficients of the design matrix's terms."""

    def coefficients(self, x: PyTree) -> dict[str, float | list[float]]:
        """Return the coefficients by term name, in the original units of X.

        Args:
            x: the parameters, which are in standardised units if `standardize` is true.

        Returns:
            A number for each term. For a softmax regression, a list for each term, with a number
            for each class but the first.

        Example:
            >>> import objectives
            >>> f = objectives.linear_regression([0, 4], [1, 9], standardize=True)
            >>> f.coefficients([5, 4])
            {'intercept': 1.0, 'slope': 2.0}
        """
        theta = self.design.unstandardize_coefficients(
            np.array(self._validate_parameters(x), float)
        )
        return dict(zip(self.design.term_names, theta.tolist(), strict=True))


def compute_cross_entropy(logits: Array, one_hot: jax.Array) -> jax.Array:
    """Return the mean softmax cross-entropy, with a small relative error even near 0."""
    relative_logits = logits - jnp.where(one_hot, logits, 0).sum(axis=1, keepdims=True)
    shift = jax.lax.stop_gradient(relative_logits.max(axis=1))
    other_class_sum = jnp.where(one_hot, 0, jnp.exp(relative_logits - shift[:, None])).sum(axis=1)
    return jnp.mean(shift + jnp.log1p(other_class_sum + jnp.expm1(-shift)))


def make_ridge_penalty(ridge: float, get_weights: Callable[[PyTree], PyTree]) -> Penalty | None:
    """Return the function x ↦ ½·ridge·‖get_weights(x)‖², or None if `ridge` is 0."""
    if not (ridge := validate_float("ridge", ridge, minimum=0)):
        return None

    def compute_penalty(x: PyTree) -> jax.Array:
        return jnp.asarray(ridge / 2 * sum(jnp.sum(w**2) for w in jax.tree.leaves(get_weights(x))))

    return compute_penalty
