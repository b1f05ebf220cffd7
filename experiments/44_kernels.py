"""What is a kernel, and how do C and gamma affect a support vector machine?"""

import numpy as np

import lab
import objectives

from course import Experiment

experiment = Experiment(__doc__)


def compute_features(u):
    """Return the feature map φ(u) for which φ(u)·φ(v) = (u·v + 1)²."""
    u = np.append(u, 1)
    return np.array(
        [u[i] * u[j] * (1 if i == j else 2**0.5) for i in range(len(u)) for j in range(i + 1)]
    )


u, v = np.array([1, 2, 3, 4.0]), np.array([5, 6, 7, 8.0])
kernel = objectives.svm([u, v], [0, 1], "polynomial", degree=2, gamma=1, coef0=1).kernel
kernel_value = kernel(u, v).item()
inner_product = compute_features(u) @ compute_features(v)
feature_count = len(compute_features(u))
print(
    f"\nk(u, v) = {kernel_value:g}. φ(u)·φ(v) = {inner_product:g}, with {feature_count} features."
)

rng = np.random.default_rng(0)
X = rng.normal(size=(600, 2))
y = X[:, 1] + rng.normal(0, 0.4, 600) > np.sin(2 * X[:, 0])
X_train, y_train, X_test, y_test = X[:100], y[:100], X[100:], y[100:]
rows, panels = [], {}
for gamma in (0.5, 20):
    for C in (0.3, 100):
        f = objectives.svm(X_train, y_train, "rbf", C=C, gamma=gamma, loss="hinge")
        x = lab.minimize(f).x
        rows.append(
            {
                "gamma": gamma,
                "C": C,
                "support vectors": len(f.support_vectors(x)),
                "margin": f.margin(x),
                "training accuracy": f.scores(x)["training"],
                "test accuracy": np.mean(f.predict(x, X_test) == y_test),
            }
        )
        panels[f"gamma = {gamma}, C = {C}"] = f.panel(x)
table = experiment.print_table(rows)
experiment.save_figure(lab.draw("A large C or gamma overfits", panels), "boundaries")
