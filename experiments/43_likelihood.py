"""Does maximum likelihood estimation recover the parameters of a distribution?"""

import numpy as np

import lab
import objectives

from course import Experiment

experiment = Experiment(__doc__)


def fit_distribution(name, sample, true_parameters, interval, trials=None):
    """Plot the fit of distribution `name` to `sample`, and return a row of the table."""
    f = objectives.likelihood(sample, name, trials=trials)
    estimate = lab.minimize(f).x

    values = np.linspace(sample.min(), sample.max(), 1000)
    cdfs = {
        "fitted": f.cdf(estimate, values),
        "empirical": np.mean(sample[:, None] <= values, axis=0),
    }
    panels = {
        "Density": f.panel(estimate),
        "Cumulative distribution function": lab.Lines(values, cdfs, "value"),
    }
    experiment.save_figure(lab.draw(f"The fit of {f.name}", panels), name)

    low, high = interval
    return {
        "distribution": name,
        "true parameters": true_parameters,
        "estimate": estimate.round(3),
        "interval": f"({low}, {high}]",
        "fitted probability": f.cdf(estimate, high) - f.cdf(estimate, low),
        "empirical probability": np.mean((low < sample) & (sample <= high)),
    }


rng, size = np.random.default_rng(0), 3000
rows = [
    fit_distribution("normal", rng.normal(170, 8, size), [170, 8], interval=(162, 178)),
    fit_distribution("binomial", rng.binomial(20, 0.3, size), [0.3], interval=(4, 8), trials=20),
    fit_distribution("poisson", rng.poisson(4, size), [4], interval=(2, 5)),
    fit_distribution("chi_squared", rng.chisquare(5, size), [5], interval=(2, 6)),
    fit_distribution("beta", rng.beta(2, 5, size), [2, 5], interval=(0.1, 0.4)),
]
table = experiment.print_table(rows)
