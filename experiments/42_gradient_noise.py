"""How does the distribution of a minibatch gradient depend on the batch size?"""

import jax.numpy as jnp
import numpy as np

import lab
import objectives

from course import Experiment

experiment = Experiment(__doc__)
sample = np.random.default_rng(0).exponential(size=20_000)  # The exponential's skewness is 2.
f = lab.Objective.from_data(lambda x, batch: jnp.mean((x - batch) ** 2) / 2, sample, start=0)

# One step from x = 0 with learning rate 1 ends at the negative minibatch gradient.
batch_sizes = np.array([1, 4, 16, 64, 256])
negative_gradients = {
    size: lab.sweep(f, lab.GD(1), seeds=2000, batch_size=size, steps=1).data["x"].values.ravel()
    for size in batch_sizes
}
table = experiment.print_table(
    {
        "batch size": size,
        "standard deviation": values.std(),
        "σ/√(batch size)": sample.std() / np.sqrt(size),
        "skewness": np.mean(((values - values.mean()) / values.std()) ** 3),
    }
    for size, values in negative_gradients.items()
)

panels = {}
for size in (1, 4, 64):
    normal = objectives.likelihood(negative_gradients[size], "normal")
    histogram = normal.panel(lab.minimize(normal).x)
    panels[f"Batch size {size}"] = histogram._replace(label="normal fit")
panels["Standard deviation"] = lab.Lines(
    batch_sizes,
    {"σ/√(batch size)": table["σ/√(batch size)"]},
    "batch size",
    log="xy",
    dots={"measured": table["standard deviation"]},
)
figure = lab.draw("The negative minibatch gradient tends to a normal distribution", panels)
experiment.save_figure(figure, "noise")
