"""The support vector machine, compared with libsvm through scikit-learn."""

import inspect

import numpy as np
import pytest
from model_datasets import SMALL_X, SMALL_Y
from sklearn.metrics import pairwise_kernels
from sklearn.svm import SVC

import lab
import objectives


@pytest.mark.parametrize(
    ("kernel", "settings"),
    [("linear", {}), ("poly", {"degree": 2, "coef0": 1}), ("rbf", {"C": 10, "gamma": 0.3})],
)
def test_hinge_loss_matches_libsvm(kernel, settings):
    model = objectives.svm(SMALL_X, SMALL_Y, kernel, loss="hinge", **settings)
    run = lab.minimize(model)
    reference = SVC(kernel=kernel, tol=1e-10, **settings).fit(SMALL_X, SMALL_Y)
    test_X = SMALL_X[:40] + 0.2
    # The tolerance allows for libsvm's float32 kernel cache.
    np.testing.assert_allclose(
        model.decision_function(run.x, test_X), reference.decision_function(test_X), 0, 1e-3
    )
    assert list(model.support_vectors(run.x)) == sorted(reference.support_)
    alpha, vectors = reference.dual_coef_[0], reference.support_vectors_
    expected_margin = (alpha @ model.kernel(vectors, vectors) @ alpha) ** -0.5
    assert model.margin(run.x) == pytest.approx(expected_margin, rel=1e-4)
    assert "hinge loss is not differentiable" in run.message


@pytest.mark.parametrize("kernel", ["linear", "rbf", "sigmoid"])
def test_squared_hinge_equals_hard_margin_with_shifted_kernel_diagonal(kernel):
    model = objectives.svm(SMALL_X, SMALL_Y, kernel, gamma=0.05)
    run = lab.minimize(model)
    eigenvalues, eigenvectors = np.linalg.eigh(
        pairwise_kernels(SMALL_X, None, kernel, filter_params=True, gamma=0.05, coef0=0)
    )
    gram = eigenvectors * eigenvalues.clip(min=0) @ eigenvectors.T
    reference = SVC(kernel="precomputed", C=1e9, tol=1e-10)
    reference.fit(gram + np.eye(len(gram)) / 2, SMALL_Y)
    expected = reference.decision_function(gram)
    np.testing.assert_allclose(model.decision_function(run.x), expected, atol=1e-4)
    assert list(model.support_vectors(run.x)) == sorted(reference.support_)
    assert run.status == "minimum"


@pytest.mark.parametrize("name", ["C", "gamma", "degree", "coef0"])
def test_default_matches_scikit_learn(name):
    assert inspect.signature(objectives.svm).parameters[name].default == SVC().get_params()[name]
