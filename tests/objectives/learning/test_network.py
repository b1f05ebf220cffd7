"""The multilayer perceptron."""

import jax
import numpy as np
import pytest
from model_datasets import DIABETES_X, DIABETES_Y, IRIS_X, IRIS_Y
from sklearn.neural_network import MLPClassifier

import lab
import objectives


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("activation", "reference_activation"),
    [("sigmoid", "logistic"), ("tanh", "tanh"), ("relu", "relu")],
)
def test_gradient_descent_matches_scikit_learn(activation, reference_activation):
    model = objectives.mlp(IRIS_X, IRIS_Y, (6, 5), activation, ridge=0.01)
    layers = model.start(jax.random.key(0))
    sgd_options = {"solver": "sgd", "momentum": 0, "learning_rate_init": 0.05, "batch_size": 150}
    reference = MLPClassifier((6, 5), reference_activation, alpha=1.5, **sgd_options)
    reference.partial_fit(IRIS_X, IRIS_Y, classes=model.classes)  # Allocates its state.
    reference.coefs_ = [layer["w"].copy() for layer in layers]
    reference.intercepts_ = [layer["b"].copy() for layer in layers]
    for _ in range(20):
        reference.partial_fit(IRIS_X, IRIS_Y)
    run = lab.minimize(model, lab.GD(0.05), steps=20)
    expected = reference.predict_proba(IRIS_X)
    np.testing.assert_allclose(model.probabilities(run.x), expected, rtol=1e-8)


@pytest.mark.parametrize(("activation", "loss"), [("leaky_relu", "squared"), ("PReLU", None)])
def test_sweep_trains_from_a_different_start_for_each_seed(activation, loss):
    held_out = IRIS_X[1::2], IRIS_Y[1::2]
    model = objectives.mlp(
        IRIS_X[::2], IRIS_Y[::2], 8, activation, loss=loss, standardize=True, held_out=held_out
    )
    sweep = lab.sweep(model, lab.Adam(0.01), seeds=2, batch_size=16, epochs=60)
    assert not np.allclose(*sweep.data["start_x"])
    layers = sweep.best().x
    assert model.scores(layers)["held_out"] > 0.9
    has_trained_slopes = np.any(layers[0].get("negative_slope", 0.25) != 0.25)
    assert has_trained_slopes == (activation == "PReLU")


def test_network_approximates_a_sine():
    x = np.linspace(-3, 3, 50)
    model = objectives.mlp(x, np.sin(x)[:, None].astype(object), 8, "tanh")
    run = lab.minimize(model, lab.LBFGS(), steps=300)
    np.testing.assert_allclose(model.predict(run.x, [0.5, 1]), np.sin([0.5, 1]), atol=0.01)


def test_many_distinct_integers_require_an_explicit_loss():
    with pytest.raises(lab.InputError, match="distinct integers"):
        objectives.mlp(DIABETES_X, DIABETES_Y)
