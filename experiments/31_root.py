"""How does Newton's method converge to a root of x² + 2x − 3?"""

import numpy as np

import lab
import objectives

from course import Experiment

experiment = Experiment(__doc__)
f, root = objectives.root_parabola(), -3
run = lab.find_root(f, start=-4.8)
iterates = run.trajectory.x
table = experiment.print_table(
    {"step": run.trajectory.x_step, "x": iterates, "error": np.abs(iterates - root)}
)
print("\nConvergence is quadratic: each error is proportional to the square of the previous one.")
print(run.message)

x = np.linspace(-5, -2.5, 200)
tangents = {f"tangent at {xk:.4g}": f(xk) + f.grad(xk) * (x - xk) for xk in iterates[:3]}
panel = lab.Lines(x, {f.name: f, **tangents, "y = 0": 0}, limits=(-3, 12))
figure = lab.draw("The next iterate is the root of the tangent", {"": panel})
experiment.save_figure(figure, "tangents")
