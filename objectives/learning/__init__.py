"""Statistical models as objectives that support minibatches, prediction and plotting."""

from objectives.learning.distributions import Likelihood as likelihood
from objectives.learning.linear import LinearRegression as linear_regression
from objectives.learning.logistic import LogisticRegression as logistic_regression
from objectives.learning.logistic import SoftmaxRegression as softmax_regression
from objectives.learning.network import MultilayerPerceptron as mlp
from objectives.learning.support_vectors import SupportVectorMachine as svm

__all__ = [
    "likelihood",
    "linear_regression",
    "logistic_regression",
    "mlp",
    "softmax_regression",
    "svm",
]
