"""Do full-batch, stochastic and minibatch gradient descent, and basin hopping, agree on a fit?"""

import numpy as np

import lab
import objectives

from course import Experiment

experiment = Experiment(
    __doc__, data="a table whose last column is the target (default: synthetic)"
)
if experiment.options.data:
    X, y = objectives.read_table(experiment.options.data)
else:
    rng = np.random.default_rng(0)
    X = rng.uniform(5, 20, 100)
    y = 1.2 * X - 4 + rng.normal(0, 2, 100)
f = objectives.linear_regression(X, y, standardize=True)
# The curvature of one standardized row's loss is, on average, the number of coefficients.
learning_rate = 0.5 / f.start.size


def run_sgd(batch_size, steps):
    schedule = lab.CosineDecay(learning_rate / 5, steps)
    return lab.minimize(f, lab.GD(schedule), batch_size=batch_size, steps=steps)


runs = {
    "exact": lab.minimize(f),
    "full batch": lab.minimize(f, lab.GD(learning_rate), steps=5000),
    "stochastic": run_sgd(batch_size=1, steps=20_000),
    "minibatch": run_sgd(batch_size=10, steps=5000),
    "basin hopping": lab.minimize(f, lab.BasinHopping(step_size=0.1), steps=500),
}
rows = [{"method": name, **f.coefficients(run.x), "f": run.value} for name, run in runs.items()]
table = experiment.print_table(rows, index="method")
experiment.save_figure(f.plot(runs["full batch"].x), "fit")
experiment.save_figure(runs["minibatch"].plot(), "minibatch")
