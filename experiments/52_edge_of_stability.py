"""Gradient descent is stable for sharpness below 2/learning rate. What happens at that limit?"""

import numpy as np

import lab
import objectives

from course import Experiment

experiment = Experiment(__doc__)
x = np.linspace(-1, 1, 64)
f = objectives.mlp(x, np.sin(5 * x), hidden=(16, 16), activation="tanh")
explanations = {rate: lab.explain(f, lab.GD(rate), steps=3000) for rate in (0.2, 0.25, 0.3)}

# Sharpness is the largest eigenvalue of the Hessian.
table = experiment.print_table(
    {
        "learning rate": rate,
        "2/learning rate": 2 / rate,
        "initial sharpness": explanation.table["sharpness"].iloc[0],
        "median late sharpness": explanation.table["sharpness"].iloc[60:].median(),
    }
    for rate, explanation in explanations.items()
)
print("\nThe sharpness increases to the stability limit and stays there, while the loss decreases.")
print(explanations[0.2].summary)
experiment.save_figure(explanations[0.2].plot(), "explained")
