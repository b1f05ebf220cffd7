"""How accurately do finite differences approximate the derivative of x·sin(x²) at 1.4?"""

import numpy as np

import lab
import objectives

from course import Experiment

experiment = Experiment(__doc__)
f, x0 = objectives.x_sin_x2(), 1.4
derivative = float(f.grad(x0))
secant_slope = float(f(x0 + 0.1) - f(x0)) / 0.1
print(f"\nThe derivative is {derivative}. The forward difference with h = 0.1 is {secant_slope}.")

# The truncation error is O(h) forward and O(h²) central, and the rounding error is O(1/h).
h = np.logspace(-15, -1, 57)
errors = {
    "forward": np.abs((f(x0 + h) - f(x0)) / h - derivative),
    "central": np.abs((f(x0 + h) - f(x0 - h)) / (2 * h) - derivative),
}
rows = [
    {"scheme": scheme, "optimal h": h[error.argmin()], "absolute error": float(error.min())}
    for scheme, error in errors.items()
]
table = experiment.print_table(rows, index="scheme")

x = np.linspace(0.8, 2, 200)
curves = {
    "x·sin(x²)": f,
    "tangent": f(x0) + derivative * (x - x0),
    "secant": f(x0) + secant_slope * (x - x0),
}
panels = {
    "Tangent and secant": lab.Lines(x, curves),
    "Absolute error": lab.Lines(h, errors, "step size h", log="xy"),
}
experiment.save_figure(lab.draw("Finite differences", panels), "error")
