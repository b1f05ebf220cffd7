"""Are adaptive optimizers invariant to the scale of the objective?"""

import numpy as np

import lab
import objectives

from course import Experiment

experiment = Experiment(__doc__)
optimizers = [lab.GD(0.01), lab.Adagrad(0.5), lab.AdaDelta(5), lab.RMSProp(0.02), lab.Adam(0.05)]
f = objectives.quadratic(condition=50)
scaled_f = lab.Objective(lambda x: 1000 * f(x), f.start, name="1000·f")
race = lab.race(f, optimizers, steps=300, grad_tol=0)
scaled_race = lab.race(scaled_f, optimizers, steps=300, grad_tol=0)

# An adaptive optimizer divides by the magnitude of past gradients, so the factor 1000 cancels.
rows = [
    {
        "optimizer": label,
        "first step norm on f": np.linalg.norm(run.trajectory.x[1] - f.start),
        "first step norm on 1000·f": np.linalg.norm(scaled_race[label].trajectory.x[1] - f.start),
        "status on 1000·f": scaled_race[label].status,
    }
    for label, run in race.items()
]
table = experiment.print_table(rows, index="optimizer")
experiment.save_figure(race.plot(), "race")
