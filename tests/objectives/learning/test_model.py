"""Behaviour that all models share."""

import tracemalloc

import jax
import numpy as np
import pytest

import lab
import objectives

X = np.random.default_rng(0).normal(size=(200_000, 2))
LABELS = X[:, 0] > 0
OPTIONS = {"ridge": 0.1, "standardize": True}
MODEL_FACTORIES = {
    "linear": lambda: objectives.linear_regression(X, X[:, 0], degree=2, **OPTIONS),
    "logistic": lambda: objectives.logistic_regression(X, LABELS, **OPTIONS),
    "softmax": lambda: objectives.softmax_regression(X, (X > 0).sum(axis=1), **OPTIONS),
    "mlp": lambda: objectives.mlp(X, LABELS, **OPTIONS),
    "svm": lambda: objectives.svm(X, LABELS, standardize=True),
    "likelihood": lambda: objectives.likelihood(X[:, 0], "normal"),
}


@pytest.mark.parametrize("name", MODEL_FACTORIES)
def test_tracing_does_not_process_the_data(name, monkeypatch):
    model = MODEL_FACTORIES[name]()
    start = model.start(jax.random.key(0)) if callable(model.start) else model.start
    batch = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype), model.data.rows)
    other_terms = [term for term in (model.data.penalty, model.residuals) if term]

    def trace_model():
        """Trace a new function object, which bypasses JAX's trace cache."""
        return jax.make_jaxpr(
            lambda x, batch: [model.data.loss(x, batch), *(term(x) for term in other_terms)]
        )(start, batch)

    monkeypatch.setattr(np, "linalg", None)  # Any NumPy factorization now raises.
    trace_model()  # Fills JAX's caches for the primitives.
    tracemalloc.start()
    try:
        jaxpr = trace_model()
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < X[:, 0].nbytes / 2
    assert all(np.size(constant) < 100 for constant in jaxpr.consts)


def test_run_in_place_of_parameters_is_rejected():
    model = objectives.linear_regression([1, 2, 3], [1, 3, 4])
    run = lab.minimize(model)
    with pytest.raises(lab.InputError, match=r"Pass run\.x"):
        model.predict(run)


def test_model_class_in_place_of_an_instance_is_rejected():
    with pytest.raises(lab.InputError, match="Call it"):
        lab.minimize(objectives.svm)
