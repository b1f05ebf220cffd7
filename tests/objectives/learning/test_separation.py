"""Detection of separable classes."""

import numpy as np
import pytest
from model_datasets import IRIS_X, IRIS_Y, SMALL_X, SMALL_Y

import lab
import objectives

SEPARABLE_DATASETS = {
    "complete": ([1, 2, 3, 4], [0, 0, 1, 1]),
    "tie on the boundary": ([1, 2, 2, 3], [0, 0, 1, 1]),
    "one subgroup": (np.column_stack([SMALL_X[:, 1], SMALL_Y * (SMALL_X[:, 2] > 0)]), SMALL_Y),
    "one of three classes": (IRIS_X, IRIS_Y),
}


@pytest.mark.parametrize("name", SEPARABLE_DATASETS)
def test_message_reports_separable_classes(name):
    run = lab.minimize(objectives.softmax_regression(*SEPARABLE_DATASETS[name]))
    assert run.status != "minimum"
    assert "separable" in run.message


@pytest.mark.parametrize("x", [(0, 0), (-2500, 1000), (-3, 1), (1e9, 0)])
def test_overlapping_classes_are_not_reported_as_separable(x):
    model = objectives.logistic_regression([1, 2, 3, 4, 1e4], [0, 1, 0, 1, 1])
    assert model.diagnose(np.array(x)) == ""
