"""The plot that each predictor selects."""

import pandas as pd
import pytest
from model_datasets import IRIS_X, IRIS_Y, SMALL_X, SMALL_Y

import objectives


@pytest.mark.parametrize(
    ("model_class", "arguments", "expected_label"),
    [
        (objectives.linear_regression, (pd.Series(SMALL_X[:, 0], name="$a$"), SMALL_Y), r"\$a\$"),
        (objectives.linear_regression, (SMALL_X, SMALL_Y), "predicted y"),
        (objectives.logistic_regression, (SMALL_X[:, 0], SMALL_Y), "x"),
        (objectives.svm, (SMALL_X[:, :2], SMALL_Y, "rbf"), "x1"),
        (objectives.softmax_regression, (IRIS_X, IRIS_Y), "predicted class"),
    ],
)
def test_plot_renders_with_the_expected_x_label(model_class, arguments, expected_label):
    model = model_class(*arguments)
    figure = model.plot(model.start + 0.5)
    figure.canvas.draw()
    assert figure.axes[0].get_xlabel() == expected_label


def test_confusion_matrix_counts_the_held_out_rows():
    held_out = [[1, 0, 0], [-1, 0, 0], [-2, 0, 0]], ["b", "b", "a"]
    model = objectives.logistic_regression(IRIS_X[:2, :3], ["a", "b"], held_out=held_out)
    panel = model.panel([0, 1, 0, 0])
    assert panel.counts.tolist() == [[1, 0], [1, 1]]
    assert panel.title == "Held-out accuracy: 66.7%"
