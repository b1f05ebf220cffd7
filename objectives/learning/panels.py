"""Selects the plot type for a predictor, and evaluates the model on that plot's grid.

Importing this module imports matplotlib.
"""

from collections.abc import Callable, Sequence

import jax
import numpy as np

from lab.plots import fits
from lab.problem import HostArray
from objectives.learning.inputs import Observations, format_class_names

_CURVE_POINT_COUNT = 400
_GRID_SIZE = 240  # Points along each axis of a decision boundary plot.
_GRID_CHUNK_COUNT = 20  # Evaluating the grid in chunks limits the size of a kernel matrix.
_MAX_PLOTTED_CLASSES = 20  # A model with more classes gets a confusion matrix.


class PredictorPanelBuilder:
    """Builds the panel of a fitted model, given as a function `compute_outputs` of input rows."""

    def __init__(
        self,
        training_set: Observations,
        held_out_set: Observations | None,
        column_names: Sequence[str],
        target_name: str,
        compute_outputs: Callable[[HostArray], HostArray],
    ) -> None:
        self._splits = [training_set, held_out_set] if held_out_set else [training_set]
        self._X = np.concatenate([split.X for split in self._splits])
        self._y = np.concatenate([split.y for split in self._splits])
        self._is_held_out = np.arange(len(self._y)) >= len(training_set.y)
        self._column_names, self._target_name = column_names, target_name
        self._compute_outputs = compute_outputs

    def build_regression_panel(self) -> fits.RegressionPlot:
        """Plot the fitted curve for one column, or observed against predicted values for more."""
        X, y, target_name = self._X, self._y, self._target_name
        if len(self._column_names) == 1:
            points = self._build_point_set([X, y], [*self._column_names, target_name])
            grid = np.linspace(X.min(), X.max(), _CURVE_POINT_COUNT)
            curve = np.column_stack([grid, self._compute_outputs(grid)])
            return fits.RegressionPlot(points, curve, "fit")
        axis_labels = [f"predicted {target_name}", f"observed {target_name}"]
        points = self._build_point_set([self._compute_outputs(X), y], axis_labels)
        low, high = points.coordinates.min(), points.coordinates.max()
        diagonal = np.array([[low, low], [high, high]])
        return fits.RegressionPlot(points, diagonal, "observed = predicted")

    def build_classification_panel(
        self, classes: HostArray, has_probabilities: bool
    ) -> fits.DecisionBoundaryPlot | fits.ProbabilityPlot | fits.ConfusionMatrixPlot:
        """Plot probabilities for 1 column, a decision boundary for 2, or a confusion matrix."""
        class_names = legend_labels = format_class_names(classes)
        if classes.dtype.kind != "U":
            legend_labels = [f"{self._target_name} = {name}" for name in class_names]
        if len(classes) <= _MAX_PLOTTED_CLASSES:
            if len(self._column_names) == 2:
                return self._build_decision_boundary_panel(legend_labels)
            if len(self._column_names) == 1 and has_probabilities:
                return self._build_probability_panel(legend_labels)
        return self._build_confusion_panel(class_names)

    def _build_decision_boundary_panel(self, class_names: list[str]) -> fits.DecisionBoundaryPlot:
        grid = [_build_grid_axis(column, _GRID_SIZE) for column in self._X.T]
        grid_points = np.stack(np.meshgrid(*grid, indexing="ij"), axis=-1).reshape(-1, 2)
        chunks = map(self._compute_outputs, np.split(grid_points, _GRID_CHUNK_COUNT))
        scores = np.concatenate(list(chunks)).reshape(_GRID_SIZE, _GRID_SIZE, -1)
        points = self._build_point_set([self._X], self._column_names)
        return fits.DecisionBoundaryPlot(points, self._y, class_names, grid, scores)

    def _build_probability_panel(self, class_names: list[str]) -> fits.ProbabilityPlot:
        # Two classes are drawn at 0 and 1. More classes get one row each below the curves.
        heights = self._y if len(class_names) == 2 else -0.04 * (1 + self._y)
        points = self._build_point_set([self._X, heights], [*self._column_names, "probability"])
        grid = _build_grid_axis(self._X[:, 0], _CURVE_POINT_COUNT)
        probabilities = np.asarray(jax.nn.softmax(self._compute_outputs(grid)))
        return fits.ProbabilityPlot(points, self._y, class_names, grid, probabilities)

    def _build_confusion_panel(self, class_names: list[str]) -> fits.ConfusionMatrixPlot:
        split, split_name = self._splits[-1], "Held-out" if self._is_held_out.any() else "Training"
        counts = np.zeros((len(class_names), len(class_names)), int)
        np.add.at(counts, (split.y, self._compute_outputs(split.X).argmax(axis=1)), 1)
        title = f"{split_name} accuracy: {np.trace(counts) / len(split.y):.1%}"
        return fits.ConfusionMatrixPlot(counts, class_names, title)

    def _build_point_set(
        self, columns: Sequence[HostArray], axis_labels: Sequence[str]
    ) -> fits.PointSet:
        return fits.PointSet(np.column_stack(columns), self._is_held_out, axis_labels)


def _build_grid_axis(column: HostArray, point_count: int) -> HostArray:
    padding = 0.07 * np.ptp(column) or 1
    return np.linspace(column.min() - padding, column.max() + padding, point_count)
