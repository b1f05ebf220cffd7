"""Column matching and polynomial expansion."""

import numpy as np
import pandas as pd
import pytest
from model_datasets import CANCER_X, CANCER_Y, DIABETES_X, DIABETES_Y, SMALL_X, SMALL_Y

import lab
import objectives


def test_dataframe_columns_are_matched_by_name():
    frame = pd.DataFrame(DIABETES_X[:, :2], columns=["age", "sex"])
    held_out = frame[["sex", "age"]], DIABETES_Y
    model = objectives.linear_regression(frame, DIABETES_Y, held_out=held_out)
    run = lab.minimize(model)
    assert list(model.coefficients(run.x)) == ["intercept", "age", "sex"]
    assert run.held_out_value == pytest.approx(run.value)
    expected = pytest.approx(model.predict(run.x)[:1])
    assert model.predict(run.x, frame.iloc[0][::-1]) == expected
    assert model.predict(run.x, DIABETES_X[0, :2]) == expected


def test_too_many_polynomial_terms_are_rejected():
    with pytest.raises(lab.InputError, match="over 5,000 terms"):
        objectives.linear_regression(CANCER_X, CANCER_Y, degree=9)


def test_wrong_column_count_is_rejected():
    with pytest.raises(lab.InputError, match="has 8 columns, but X has 2"):
        objectives.svm(SMALL_X, SMALL_Y).predict(np.ones(9), np.eye(2))


def test_duplicate_coefficient_name_is_rejected():
    with pytest.raises(lab.InputError, match="named 'intercept'"):
        objectives.linear_regression(pd.DataFrame({"intercept": [1]}), [1])
