"""Newton's method takes fewer steps than gradient descent. Does it need fewer evaluations?"""

import jax.numpy as jnp

import lab
import objectives

from course import Experiment

experiment = Experiment(__doc__)


def make_convex_objective(dimension):
    quadratic = objectives.quadratic(dimension, condition=20)
    return lab.Objective(lambda x: quadratic(x) + jnp.sum(jnp.cosh(x)), quadratic.start)


rows = []
for dimension in (2, 8, 32, 128, 512):
    race = lab.race(make_convex_objective(dimension), [lab.Newton(), lab.GD(0.08)], grad_tol=1e-8)
    steps = {f"{label} steps": run.steps for label, run in race.items()}
    evaluations = {f"{label} evaluations": run.evaluations for label, run in race.items()}
    rows.append({"dimension": dimension} | steps | evaluations)
table = experiment.print_table(rows, index="dimension")
print("\nA Hessian counts as one evaluation for each dimension.")

panels = {
    measure.capitalize(): lab.Lines(
        table.index, {label: table[f"{label} {measure}"] for label in race}, "dimension", log="xy"
    )
    for measure in ("steps", "evaluations")
}
experiment.save_figure(lab.draw("Newton's method and gradient descent", panels), "cost")
