"""How does the step count depend on the learning rate?"""

import numpy as np

import lab
import objectives

from course import Experiment

experiment = Experiment(__doc__)
axes = {"learning_rate": np.arange(1, 12) / 10}
grid = lab.sweep(objectives.parabola(), lab.GD(), axes, value_tol=1e-8)
print(f"\n{grid}")
print("\nAt learning rate 1, x oscillates between two points of equal f. Above 1, it diverges.")
experiment.save_figure(grid.plot("steps"), "steps")
