"""Validation of class labels."""

import numpy as np
import pytest
from model_datasets import SMALL_X

import lab
import objectives


def test_single_class_is_rejected():
    with pytest.raises(lab.InputError, match="Two classes are needed"):
        objectives.logistic_regression([1, 2], ["a", "a"])


def test_continuous_labels_are_rejected():
    with pytest.raises(lab.InputError, match="are not classes"):
        objectives.softmax_regression(SMALL_X, SMALL_X[:, 0])


@pytest.mark.parametrize(("y", "index"), [(["a", None, "b"], 1), (["a", "b", np.nan], 2)])
def test_missing_label_is_rejected(y, index):
    with pytest.raises(lab.InputError, match=rf"y\[{index}\] is missing"):
        objectives.svm([1, 2, 3], y)


def test_held_out_label_outside_the_training_classes_is_rejected():
    with pytest.raises(lab.InputError, match="y has 'c', which"):
        objectives.svm([1, 2], ["a", "b"], held_out=([1], ["c"]))
