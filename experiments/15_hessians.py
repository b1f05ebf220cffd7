"""How do the Hessian's eigenvalues distinguish a minimum from a saddle point?"""

import numpy as np

import lab
import objectives

from course import Experiment

experiment = Experiment(__doc__)
rows = []
for name, f in {"bowl": objectives.bowl(), "saddle": objectives.saddle()}.items():
    run = lab.minimize(f, lab.Newton(), start=[1.5, 1])
    eigenvalues = np.linalg.eigvalsh(f.hessian(run.x)).tolist()
    rows.append(
        {"f": f.name, "stationary point": run.x, "eigenvalues": eigenvalues, "status": run.status}
    )
    experiment.save_figure(run.plot("surface"), name)
table = experiment.print_table(rows)
