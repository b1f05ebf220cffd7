"""Why do gradients vanish in a deep network with sigmoid activations?"""

import jax
import numpy as np

import lab
import objectives

from course import Experiment

experiment = Experiment(__doc__)
z = np.linspace(-4, 4, 401)
activations = objectives.ACTIVATIONS | {"prelu": lambda z: objectives.ACTIVATIONS["prelu"](z, 0.25)}
derivatives = {name: jax.vmap(jax.grad(function))(z) for name, function in activations.items()}

X = np.random.default_rng(0).normal(size=(200, 32))
gradient_norms = {}
for name in activations:
    f = objectives.mlp(X, X[:, 0] > 0, [32] * 15, name)
    gradients = jax.jit(f.grad)(f.start(jax.random.key(0)))
    gradient_norms[name] = [np.linalg.norm(layer["w"]) for layer in gradients]

# Backpropagation multiplies by the activation's derivative in each layer. The sigmoid's is ≤ ¼.
rows = [
    {
        "activation": name,
        "max derivative": float(derivatives[name].max()),
        "gradient norm, first / last layer": norms[0] / norms[-1],
    }
    for name, norms in gradient_norms.items()
]
table = experiment.print_table(rows, index="activation")
panels = {
    "Activations": lab.Lines(z, activations, "z", limits=(-1.2, 2.5)),
    "Derivatives": lab.Lines(z, derivatives, "z"),
    "Gradient norm by layer": lab.Lines(np.arange(1, 17), gradient_norms, "layer", log="y"),
}
experiment.save_figure(lab.draw("Activations and vanishing gradients", panels), "activations")
