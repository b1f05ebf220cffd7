"""Wrote the files in `format_1`, when run there with commit 70e45cd on the path.

Those files are what that release saved, so never write them again with a later version.
"""

import jax.numpy as jnp
import numpy as np
import optax

import lab
import objectives

parabola = objectives.parabola()
line = lab.Objective.from_data(
    lambda p, rows: jnp.mean((p["w"][0] * rows + p["w"][1] * rows**2 + p["b"] - 1) ** 2),
    np.linspace(-1, 1, 8),
    {"w": np.ones(2), "b": 0.0},
    held_out=np.array([0.25, 0.5]),
)
rates = {"learning_rate": [0.1, 0.5, 1.5]}
results = {
    "run": lab.minimize(line, lab.GD(lab.StepDecay(0.1, 4)), batch_size=4, steps=8),
    "race": lab.race(
        objectives.booth(),
        {"Newton": lab.Newton(), "clip": optax.chain(optax.clip(np.inf), optax.sgd(0.05))},
        steps=5,
    ),
    "sweep": lab.sweep(parabola, lab.GD(), rates, starts=[0, 1], steps=40, record=10),
    "crosscheck": lab.crosscheck(lab.Adam(0.01), optax.adam(0.02), steps=10),
    "comparison": lab.compare(parabola, [lab.GD, lab.SignGD], trials=8, seeds=7, steps=10),
    "explanation": lab.explain(objectives.quadratic(3), lab.GD(0.05), steps=20),
}
for kind, result in results.items():
    result.save(f"{kind}.nc")
    print(result)
