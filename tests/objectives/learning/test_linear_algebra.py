"""The collinearity diagnosis of the regression models."""

import pandas as pd
import pytest
from model_datasets import SMALL_X, SMALL_Y

import lab
import objectives

COLLINEAR_X = pd.DataFrame(
    {"km": SMALL_X[:, 0], "age": SMALL_X[:, 1], "mm": 1e6 * (SMALL_X[:, 0] + 3)}
)


@pytest.mark.parametrize(
    "model_class", [objectives.linear_regression, objectives.logistic_regression]
)
def test_message_names_the_collinear_columns(model_class, tmp_path):
    run = lab.minimize(model_class(COLLINEAR_X, SMALL_Y))
    assert run.status != "minimum"
    assert "Columns 'km', 'mm' are collinear with the intercept" in run.message
    assert lab.load(run.save(tmp_path / "run.nc")).message == run.message


def test_ridge_penalty_gives_collinear_columns_a_minimum():
    model = objectives.linear_regression(COLLINEAR_X, SMALL_Y, ridge=0.1)
    assert lab.minimize(model).status == "minimum"
