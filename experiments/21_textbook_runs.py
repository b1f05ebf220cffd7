"""Does gradient descent reproduce the step counts of the textbook examples?"""

import lab
import objectives

from course import Experiment

experiment = Experiment(__doc__)
# Each run stops when a step changes f by less than `value_tol`.
runs = {
    "parabola": lab.minimize(objectives.parabola(), lab.GD(0.2), value_tol=1e-8),
    "square": lab.minimize(objectives.square(), lab.GD(0.8), value_tol=1e-10),
    "bowl": lab.minimize(objectives.bowl(), lab.GD(0.1), value_tol=1e-10),
    "half_square": lab.minimize(objectives.half_square(), lab.GD(0.5), value_tol=1e-10),
    "tilted_bowl": lab.minimize(objectives.tilted_bowl(), lab.GD(0.5), value_tol=1e-10),
}
table = experiment.print_table(
    {"f": run.setup["objective"], "steps": run.steps, "x": run.x.flat[0], "status": run.status}
    for run in runs.values()
)
for name in ("square", "bowl"):
    experiment.save_figure(runs[name].plot("path"), name)
