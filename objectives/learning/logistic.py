"""Logistic and softmax regression."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from lab import InputError
from lab.problem import HostArray, PyTree
from objectives.learning import inputs
from objectives.learning.design_matrix import DesignMatrix
from objectives.learning.linear_algebra import describe_collinearity
from objectives.learning.model import Array, Batch, HeldOutPair, RegressionModel, make_ridge_penalty
from objectives.learning.separation import is_separable

# The collinearity and separation tests take cubic time in the number of parameters.
_MAX_DIAGNOSED_PARAMETERS = 1100


class SoftmaxRegression(RegressionModel):
    """Multinomial logistic regression: the mean cross-entropy of softmax(0, Xθ), from θ = 0.

    θ has a row for each term, and a column for each class but the first, which is the reference
    class. The ridge penalty applies to the slopes of all classes minus their mean, so the fit does
    not depend on which class is the reference.

    Args:
        X: a vector, matrix or DataFrame with one row per observation.
        y: one column of class labels: integers, booleans or strings.
        intercept: whether to fit a constant term.
        degree: include every product of up to this many columns.
        ridge: the weight of the penalty on the slopes, in the original units of `X`.
        standardize: whether to optimize over the coefficients of centred and scaled columns.
            `coefficients` converts them back.
        held_out: a pair (X, y) on which runs report the loss.

    Raises:
        InputError: if `X` is not finite, a label is missing, or `y` is constant or continuous.

    Example:
        >>> import lab, objectives
        >>> f = objectives.softmax_regression([1, 2, 5, 6, 9, 10], list("aabbcc"), ridge=0.1)
        >>> f.predict(lab.minimize(f).x, [0, 5.5, 12]).tolist()
        ['a', 'b', 'c']
    """

    classes: HostArray
    _model_name = "a softmax regression"

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        intercept: bool = True,
        *,
        degree: int = 1,
        ridge: float = 0,
        standardize: bool = False,
        held_out: HeldOutPair | None = None,
    ) -> None:
        design = DesignMatrix(X, intercept, degree, standardize)
        self.classes = inputs.find_classes(inputs.get_series_name(y, "y"), y)
        start, names = self._init_parameters(design.parameter_names)
        penalty = make_ridge_penalty(ridge, self._compute_penalized_weights)
        self._has_penalty = penalty is not None
        super().__init__(
            design, y, held_out, penalty, start=start, name=self._model_name, parameter_names=names
        )

    def _init_parameters(self, term_names: list[str]) -> tuple[HostArray, list[str]]:
        """Return the start, and the name of each parameter."""
        class_names = inputs.format_class_names(self.classes[1:])
        names = [f"{term}: {class_name}" for term in term_names for class_name in class_names]
        return np.zeros((len(term_names), len(class_names))), names

    def _compute_penalized_weights(self, x: jax.Array) -> jax.Array:
        slopes = _prepend_reference_class(self.design.compute_slopes(x))
        return slopes - slopes.mean(axis=1, keepdims=True)

    def apply_model(self, x: jax.Array, features: Array) -> Array:
        return _prepend_reference_class(features @ x.reshape(len(x), -1))

    def diagnose(self, x: PyTree) -> str:
        if self._has_penalty or np.size(x) > _MAX_DIAGNOSED_PARAMETERS or not np.isfinite(x).all():
            return ""
        if self._collinearity_message:
            return self._collinearity_message
        theta = self.design.unstandardize_coefficients(np.array(x, float).reshape(len(x), -1))
        if not is_separable(self.design, self.training_set.y, theta):
            return ""
        return (
            "The classes are completely or partly separable: the loss keeps decreasing as the "
            "coefficients grow, so it has no minimum. Use a ridge penalty."
        )

    @functools.cached_property
    def _collinearity_message(self) -> str:
        design = self.design
        return describe_collinearity(design.compute_r_factor(), design.term_names, len(design.X))


class LogisticRegression(SoftmaxRegression):
    """Binary logistic regression: the mean log loss + ½·ridge·‖slopes‖², from θ = 0.

    θ holds the intercept, then the slopes. Xθ is the log odds of the second of `classes`.

    Args:
        X: a vector, matrix or DataFrame with one row per observation.
        y: one column with two distinct labels.
        intercept: whether to fit a constant term.
        degree: include every product of up to this many columns.
        ridge: the weight of the penalty on the slopes. For m rows, 1/(C·m) matches scikit-learn.
        standardize: whether to optimize over the coefficients of centred and scaled columns.
            `coefficients` converts them back.
        held_out: a pair (X, y) on which runs report the loss.

    Raises:
        InputError: if `X` is not finite, a label is missing, or `y` does not have two classes.

    Example:
        >>> import lab, objectives
        >>> f = objectives.logistic_regression([1, 2, 3, 4], ["no", "yes", "no", "yes"])
        >>> f.predict(lab.minimize(f).x, [0, 5]).tolist()
        ['no', 'yes']
    """

    _model_name = "a logistic regression"

    def _init_parameters(self, term_names: list[str]) -> tuple[HostArray, list[str]]:
        if len(self.classes) > 2:
            raise InputError(
                f"y has {len(self.classes)} classes. For more than two, use softmax_regression."
            )
        return np.zeros(len(term_names)), term_names

    def _compute_penalized_weights(self, x: jax.Array) -> jax.Array:
        return self.design.compute_slopes(x)

    def loss(self, x: jax.Array, batch: Batch) -> jax.Array:
        features, targets = batch
        logits = features @ x
        return jnp.mean(_softplus(jnp.where(targets == 1, -logits, logits)))


def _prepend_reference_class(values: Array) -> jax.Array:
    return jnp.concatenate([jnp.zeros_like(values[:, :1]), values], axis=1)


@jax.custom_jvp
def _softplus(z: jax.Array) -> jax.Array:
    """Return ln(1 + eᶻ). The custom rule computes its derivative without a logarithm."""
    return jax.nn.softplus(z)


_softplus.defjvps(lambda dz, _, z: dz * jax.nn.sigmoid(z))
