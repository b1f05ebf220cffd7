"""Which optimizers find the global minimum of the Rastrigin function?"""

import lab
import objectives

from course import Experiment

experiment = Experiment(__doc__)
f = objectives.rastrigin()
optimizers = [lab.LBFGS(), lab.BasinHopping(), lab.ParticleSwarm(), lab.Genetic()]
rows = []
for optimizer in optimizers:
    data = lab.sweep(f, optimizer, seeds=20, steps=200).data
    rows.append(
        {
            "optimizer": optimizer.name,
            "success rate": float((data["value"] < 0.01).mean()),
            "median evaluations": float(data["evaluations"].median()),
        }
    )
table = experiment.print_table(rows, index="optimizer")
experiment.save_figure(lab.race(f, optimizers, steps=60).plot("path"), "paths")
