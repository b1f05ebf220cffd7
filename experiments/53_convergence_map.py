"""For which pairs of per-layer learning rates does a two-parameter network converge?"""

import jax
import jax.numpy as jnp
import numpy as np
import optax

import lab

from course import Experiment

experiment = Experiment(__doc__, side="grid points per axis (default: 1000, or 4000 on a GPU)")
is_gpu = (experiment.options.device or jax.default_backend()) != "cpu"
resolution = int(experiment.options.side or (4000 if is_gpu else 1000))


def compute_loss(weights):
    """Return the squared error of one tanh unit with an output weight, on two data points."""
    inputs, targets = jnp.array([0.5, 2.0]), jnp.array([0.6, 1.0])
    predictions = weights["outer"] * jnp.tanh(weights["inner"] * inputs)
    return jnp.sum((predictions - targets) ** 2) / 2


def layerwise_sgd(inner_rate, outer_rate):
    """An optax factory. Its name labels the results, and its arguments are the sweep's axes."""
    transformations = {"inner": optax.sgd(inner_rate), "outer": optax.sgd(outer_rate)}
    return optax.partition(transformations, {name: name for name in transformations})


axes = {
    "inner_rate": np.geomspace(0.1, 1000, resolution),
    "outer_rate": np.geomspace(0.03, 3, resolution),
}
f = lab.Objective(compute_loss, {"inner": 0.5, "outer": 0.5}, name="a tanh unit")
grid = lab.sweep(f, layerwise_sgd, axes, steps=500, target_value=1e-6)
print(f"\n{grid}")
experiment.save_figure(grid.plot("steps"), "map")
