"""How accurate are piecewise linear interpolation and Taylor polynomials?"""

import math

import jax
import jax.numpy as jnp
import numpy as np

import lab

from course import Experiment

experiment = Experiment(__doc__)


def make_taylor_polynomial(f, x0, order):
    """Return the Taylor polynomial of `f` at `x0`, by repeated automatic differentiation."""
    coefficients = []
    for n in range(order + 1):
        coefficients.append(float(f(x0)) / math.factorial(n))
        f = jax.grad(f)
    return lambda x: np.polynomial.polynomial.polyval(x - x0, coefficients)


x = np.linspace(-np.pi, np.pi, 801)
interpolants = {}
for segment_count in (4, 8, 16):
    knots = np.linspace(-np.pi, np.pi, segment_count + 1)
    interpolants[f"{segment_count} segments"] = np.interp(x, knots, np.sin(knots))
polynomials = {f"order {n}": make_taylor_polynomial(jnp.sin, 0.0, n)(x) for n in (1, 3, 5, 7)}
rows = [
    {"approximation of sin x": name, "max error": np.abs(y - np.sin(x)).max()}
    for name, y in (interpolants | polynomials).items()
]
sine_table = experiment.print_table(rows, index="approximation of sin x")

# Range reduction: eˣ = 2ᵏ·eʳ with |r| ≤ ½·ln 2, where order 9 has a relative error below 1e-11.
exponents = np.linspace(-20, 20, 400)
exp_polynomial = make_taylor_polynomial(jnp.exp, 0.0, 9)
k = np.round(exponents / np.log(2))
exponentials = {
    "order 9": exp_polynomial(exponents),
    "order 9, range reduction": 2**k * exp_polynomial(exponents - k * np.log(2)),
}
relative_errors = {
    name: np.abs(y / np.exp(exponents) - 1) + 1e-16 for name, y in exponentials.items()
}
experiment.print_table(
    {"approximation of eˣ": name, "max relative error": error.max()}
    for name, error in relative_errors.items()
)

# The Gini impurity is the entropy with ln p replaced by its linearization at p = 1.
p = np.linspace(0.001, 0.999, 999)
linearized_log = make_taylor_polynomial(jnp.log, 1.0, 1)
impurities = {
    "entropy / 2, in bits": -(p * np.log2(p) + (1 - p) * np.log2(1 - p)) / 2,
    "Gini": -(p * linearized_log(p) + (1 - p) * linearized_log(1 - p)),
    "misclassification rate": np.minimum(p, 1 - p),
}
experiment.print_table({"impurity": name, "at p = 0.1": y[99]} for name, y in impurities.items())

panels = {
    "Piecewise linear interpolation": lab.Lines(x, {"sin x": np.sin} | interpolants),
    "Taylor polynomials": lab.Lines(x, {"sin x": np.sin} | polynomials, limits=(-2, 2)),
    "Relative error in eˣ": lab.Lines(exponents, relative_errors, log="y"),
    "Impurity of two classes": lab.Lines(p, impurities, "class probability p"),
}
experiment.save_figure(lab.draw("Approximations", panels), "all")
