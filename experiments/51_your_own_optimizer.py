"""Is a custom optimizer correct, and does it outperform the baselines? Requires scikit-learn."""

import jax.numpy as jnp
import optax
from sklearn.datasets import load_digits

import lab
import objectives

from course import Experiment

experiment = Experiment(__doc__)


class SoftLion(lab.Rule):
    """Lion, with sign(c) replaced by c/(|c| + softness).

    g is the gradient, m is the momentum, and c interpolates between them.
    """

    b1: lab.Decay = 0.9
    b2: lab.Decay = 0.99
    softness: lab.NonNegative = 1e-3

    def memory(self, x):
        return jnp.zeros_like(x)

    def rule(self, g, m, x, t):
        c = self.b1 * m + (1 - self.b1) * g
        direction = jnp.where(c == 0, 0, c / (jnp.abs(c) + self.softness))
        return -self.learning_rate * direction, self.b2 * m + (1 - self.b2) * g


# With softness = 0, the updates must equal Lion's.
check = lab.crosscheck(SoftLion(softness=0), optax.lion(1e-3, weight_decay=0))
print(f"\n{check}")

pixels, y = load_digits(return_X_y=True)
X = pixels / 16
f = objectives.mlp(X[:1280], y[:1280], hidden=32, held_out=(X[1280:], y[1280:]))
study = lab.compare(
    f, [SoftLion, lab.Lion, optax.adam], batch_size=32, steps=400, dtype="float32", held_out=True
)
report_path = study.report(experiment.get_output_path("report.html"))
print(f"\n{study}\n\nWrote {report_path}")
experiment.save_figure(study.plot(), "comparison")
