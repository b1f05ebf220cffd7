"""Logistic and softmax regression, compared with scikit-learn."""

import numpy as np
import pytest
from model_datasets import CANCER_X, CANCER_Y, IRIS_X, IRIS_Y, fit_reference_classifier
from sklearn import metrics

import lab
import objectives


def test_logistic_regression_matches_the_coursera_solution(coursera):
    run = lab.minimize(objectives.logistic_regression(*coursera("ex2data1.txt")))
    np.testing.assert_allclose(run.x, [-25.16133357, 0.20623171, 0.2014716], atol=1e-8)
    assert (run.status, run.value) == ("minimum", pytest.approx(0.2034977016, abs=1e-10))


@pytest.fixture(scope="module")
def expected_cancer_coefficients():
    reference = fit_reference_classifier(CANCER_X, CANCER_Y)
    return [*reference.intercept_, *reference.coef_[0]]


@pytest.mark.parametrize("standardize", [False, True])
def test_logistic_regression_matches_scikit_learn(standardize, expected_cancer_coefficients):
    y = CANCER_Y[:, None]
    model = objectives.logistic_regression(CANCER_X, y, ridge=1 / len(y), standardize=standardize)
    coefficients = model.coefficients(lab.minimize(model).x)
    np.testing.assert_allclose(list(coefficients.values()), expected_cancer_coefficients, rtol=1e-7)


def test_softmax_regression_matches_scikit_learn():
    held_out = held_out_X, held_out_y = IRIS_X[::7] + 0.3, IRIS_Y[::7]
    model = objectives.softmax_regression(IRIS_X, IRIS_Y, ridge=1 / 150, held_out=held_out)
    run, reference = lab.minimize(model), fit_reference_classifier(IRIS_X, IRIS_Y)
    expected = reference.predict_proba(held_out_X)
    np.testing.assert_allclose(model.probabilities(run.x, held_out_X), expected, atol=1e-10)
    assert list(model.predict(run.x)) == list(reference.predict(IRIS_X))
    assert run.status == "minimum"
    assert run.held_out_value == pytest.approx(metrics.log_loss(held_out_y, expected))
    assert model.scores(run.x)["held_out"] == reference.score(held_out_X, held_out_y)


def test_logistic_regression_rejects_three_classes():
    with pytest.raises(lab.InputError, match="use softmax_regression"):
        objectives.logistic_regression(IRIS_X, IRIS_Y)
