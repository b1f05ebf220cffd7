"""What are the basins of attraction of gradient descent and of Newton's method?"""

import numpy as np

import lab
import objectives

from course import Experiment

experiment = Experiment(__doc__)
coordinates = np.linspace(-5, 5, 150)
starts = np.stack(np.meshgrid(coordinates, coordinates), axis=-1).reshape(-1, 2)
rows = []
for optimizer in (lab.GD(0.005), lab.Newton()):
    grid = lab.sweep(objectives.himmelblau(), optimizer, starts=starts)
    status_fractions = {
        status: float((grid.data["status"] == status).mean())
        for status in ("minimum", "saddle", "maximum")
    }
    rows.append(
        {"optimizer": optimizer.name, "distinct minima": len(grid.minima)} | status_fractions
    )
    experiment.save_figure(grid.plot("basins"), optimizer.name)
print("\nThe fraction of runs by status. Newton's method also converges to saddles and maxima.")
table = experiment.print_table(rows, index="optimizer")
