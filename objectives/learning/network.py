"""The multilayer perceptron."""

import itertools
import math
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from lab import InputError
from lab.errors import validate_integer
from lab.problem import HostArray, PyTree
from objectives.learning import inputs
from objectives.learning.design_matrix import DesignMatrix
from objectives.learning.model import Array, Batch, HeldOutPair, Predictor, make_ridge_penalty

MAX_WEIGHT_COUNT = 10**8
MAX_LAYER_COUNT = 1000
_INITIAL_PRELU_SLOPE = 0.25

# PReLU is a leaky ReLU whose negative slope is a trained parameter of each unit.
ACTIVATIONS: dict[str, Callable[..., jax.Array]] = {
    "sigmoid": jax.nn.sigmoid,
    "tanh": jnp.tanh,
    "relu": jax.nn.relu,
    "leaky_relu": jax.nn.leaky_relu,
    "prelu": jax.nn.leaky_relu,
}


class MultilayerPerceptron(Predictor):
    """A fully connected network: hidden layers h ← activation(h·w + b), then a linear layer.

    The parameters are a list with one dict {"w", "b"} per layer. The run's seed determines their
    initial values.

    Args:
        X: a vector, matrix or DataFrame with one row per observation.
        y: one column of numbers or class labels.
        hidden: the width of each hidden layer.
        activation: "sigmoid", "tanh", "relu", "leaky_relu" or "prelu".
        loss: "cross_entropy", or "squared" for half the squared error. With "squared", string
            labels are one-hot encoded. The default is "squared" if `y` has non-integer numbers,
            and "cross_entropy" if it has strings or few distinct integers.
        ridge: the weight of the penalty ½·ridge·Σ‖w‖².
        standardize: whether to centre and scale the columns of `X`.
        held_out: a pair (X, y) on which runs report the loss.

    Raises:
        InputError: if the data are invalid, the network is too large, or `loss` is omitted and `y`
            has too many distinct integers to be treated as classes.

    Example:
        >>> import lab, objectives
        >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
        >>> f = objectives.mlp(X, y, hidden=8, activation="tanh")
        >>> f.predict(lab.minimize(f, lab.Adam(0.1), steps=100).x).tolist()
        [0, 1, 1, 0]
    """

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        hidden: int | Sequence[int] = (32,),
        activation: str = "relu",
        *,
        loss: str | None = None,
        ridge: float = 0,
        standardize: bool = False,
        held_out: HeldOutPair | None = None,
    ) -> None:
        design = DesignMatrix(X, intercept=True, standardize=standardize)
        labels = inputs.validate_labels("y", y)
        self._activation = inputs.get_choice("activation", activation, ACTIVATIONS)
        self._is_prelu = activation.lower() == "prelu"
        self.has_probabilities = inputs.get_choice(
            "loss", loss or _infer_loss(labels), {"cross_entropy": True, "squared": False}
        )
        if self.has_probabilities or labels.dtype.kind not in "iuf":
            self.classes = inputs.find_classes(inputs.get_series_name(y, "y"), y)
        hidden_widths = [
            validate_integer("Each width in hidden", width, minimum=1)
            for width in np.ravel(hidden).tolist()
        ]
        output_width = 1 if self.classes is None else len(self.classes)
        widths = [len(design.column_names), *hidden_widths, output_width]
        self._weight_shapes = list(itertools.pairwise(widths))
        weight_count = sum(map(math.prod, self._weight_shapes))
        if weight_count > MAX_WEIGHT_COUNT or len(hidden_widths) > MAX_LAYER_COUNT:
            raise InputError(
                f"The network has {weight_count:,} weights and {len(hidden_widths):,} hidden "
                f"layers. The limits are {MAX_WEIGHT_COUNT:,} and {MAX_LAYER_COUNT:,}."
            )
        penalty = make_ridge_penalty(ridge, lambda layers: [layer["w"] for layer in layers])
        name = f"a {'-'.join(map(str, widths))} network"
        super().__init__(design, y, held_out, penalty, start=self._init_parameters, name=name)

    def _init_parameters(self, key: jax.Array) -> list[dict[str, HostArray]]:
        """Draw weights of variance 2/fan_in for ReLU variants (He et al., 2015), else 1/fan_in."""
        rng = np.random.default_rng(np.asarray(jax.random.key_data(key)))
        gain = 1 if self._activation in (jax.nn.sigmoid, jnp.tanh) else 2
        layers = [
            {"w": rng.normal(0, (gain / fan_in) ** 0.5, (fan_in, fan_out)), "b": np.zeros(fan_out)}
            for fan_in, fan_out in self._weight_shapes
        ]
        if self._is_prelu:
            for layer in layers[:-1]:
                layer["negative_slope"] = np.full_like(layer["b"], _INITIAL_PRELU_SLOPE)
        return layers

    def compute_features(self, matrix: HostArray) -> HostArray:
        """Drop the intercept column, since each layer has a bias."""
        return matrix[:, 1:]

    def apply_model(self, x: PyTree, features: Array) -> Array:
        h = features
        for layer in x[:-1]:
            activation_parameters = [layer["negative_slope"]] if self._is_prelu else []
            h = self._activation(h @ layer["w"] + layer["b"], *activation_parameters)
        outputs: Array = h @ x[-1]["w"] + x[-1]["b"]
        return outputs[:, 0] if self.classes is None else outputs

    def loss(self, x: PyTree, batch: Batch) -> jax.Array:
        if self.classes is None or self.has_probabilities:
            return super().loss(x, batch)
        features, targets = batch
        outputs = self.apply_model(x, features)
        residuals = outputs - jax.nn.one_hot(targets, len(self.classes), dtype=bool)
        return jnp.mean(jnp.sum(residuals**2, axis=1)) / 2


def _infer_loss(labels: HostArray) -> str:
    """Return the default loss. Raise if integer labels could be either classes or quantities."""
    if labels.dtype.kind == "f" and (labels % 1).any():
        return "squared"
    distinct_count = len(np.unique(labels))
    if labels.dtype.kind in "iuf" and distinct_count > max(2, min(20, len(labels) / 3)):
        raise InputError(
            f'y has {distinct_count:,} distinct integers. Pass loss="squared" for regression, or '
            'loss="cross_entropy" for classification.'
        )
    return "cross_entropy"
