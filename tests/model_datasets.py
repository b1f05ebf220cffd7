"""Data sets that the tests of `objectives.learning` and `lab fit` share."""

from sklearn import datasets, linear_model, preprocessing

CANCER_X, CANCER_Y = datasets.load_breast_cancer(return_X_y=True)
# A standardised subset with 190 rows and 8 columns.
SMALL_X, SMALL_Y = preprocessing.scale(CANCER_X)[::3, :8], CANCER_Y[::3]
DIABETES_X, DIABETES_Y = datasets.load_diabetes(return_X_y=True, scaled=False)
_iris = datasets.load_iris()
IRIS_X, IRIS_Y = _iris.data, _iris.target_names[_iris.target]


def fit_reference_classifier(X, y):
    """Return scikit-learn's logistic regression with C=1, solved to full precision."""
    return linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-14).fit(X, y)
