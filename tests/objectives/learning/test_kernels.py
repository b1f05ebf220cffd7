"""The kernels and feature maps of `objectives.svm`."""

import numpy as np
import pytest
from sklearn.svm import SVC

import lab
import objectives

X = np.random.default_rng(0).normal([0, 1, 2], [1, 2, 3], (40, 3))
Y = X[:, 0] * X[:, 1] > 0


@pytest.mark.parametrize("gamma", ["scale", "auto"])
def test_named_gamma_matches_scikit_learn(gamma):
    model = objectives.svm(X, Y, "rbf", loss="hinge", gamma=gamma)
    reference = SVC(gamma=gamma, tol=1e-10).fit(X, Y)
    assert model.kernel.gamma == pytest.approx(reference._gamma, rel=1e-14)
    actual = model.decision_function(lab.minimize(model).x, X + 0.2)
    np.testing.assert_allclose(actual, reference.decision_function(X + 0.2), atol=1e-4)


def test_gamma_scale_is_one_for_constant_data():
    assert objectives.svm(np.ones((40, 3)), Y, "rbf", gamma="scale").kernel.gamma == 1


def test_unknown_gamma_suggests_a_name():
    with pytest.raises(lab.InputError, match="Did you mean 'scale'"):
        objectives.svm(X, Y, "rbf", gamma="scaled")


def test_unknown_kernel_suggests_a_name():
    with pytest.raises(lab.InputError, match="Did you mean 'rbf'"):
        objectives.svm([1, 2], [0, 1], "rfb")


def test_too_many_rows_for_a_nonlinear_kernel_are_rejected():
    with pytest.raises(lab.InputError, match="at most 5,000 rows"):
        objectives.svm(np.arange(5001), np.arange(5001) % 2, "rbf")


def test_inner_product_of_features_equals_the_kernel():
    rows = np.array([[1, 2, 3, 4], [5, 6, 7, 8.0]])
    model = objectives.svm(rows, [0, 1], "polynomial", degree=2, gamma=1, coef0=1)
    u, v = model.training_features[:, 1:]
    assert model.kernel(*rows).item() == 5041 == pytest.approx(u @ v)


@pytest.mark.parametrize(("degree", "coef0"), [(1, -1), (2, -1), (3, -1), (3, -1e-6)])
def test_indefinite_polynomial_kernel_is_rejected(degree, coef0):
    with pytest.raises(lab.InputError, match=r"kernel matrix is indefinite.*coef0 >= 0"):
        objectives.svm(X, Y, "polynomial", degree=degree, coef0=coef0)


@pytest.mark.parametrize("degree", [1, 3, 20])
@pytest.mark.parametrize("coef0", [0, 1])
@pytest.mark.parametrize("rows", [X, X + 1e4, X * [1e-6, 1, 1e6], X[[0, 1] * 20]])
def test_rounding_does_not_reject_a_semidefinite_kernel(rows, coef0, degree):
    assert objectives.svm(rows, Y, "polynomial", degree=degree, coef0=coef0).start.size > 1


def test_negative_coef0_is_accepted_if_the_matrix_is_definite():
    model = objectives.svm(3 * np.eye(2), [0, 1], "polynomial", gamma=1, coef0=-1)
    features = model.training_features[:, 1:]
    np.testing.assert_allclose(features @ features.T, [[512, -1], [-1, 512]])


def test_indefinite_sigmoid_kernel_is_accepted():
    model = objectives.svm(X, Y, "sigmoid", coef0=-1)
    assert np.linalg.eigvalsh(model.kernel(X, X))[0] < -1
