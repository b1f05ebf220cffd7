"""One small result of each type, computed once for the storage and report tests."""

import functools

import numpy as np
import optax

import lab
import objectives


def create_result(kind):
    f = objectives.rosenbrock()
    match kind:
        case "run":
            start = {"层": np.ones((2, 3), np.float32), "b": [np.float32(1), {3: np.float32(2)}]}
            return lab.minimize(lambda p: (p["层"] ** 2).sum() + p["b"][0] ** 2, lab.GD(0.1), start)
        case "race":
            optimizers = {"<script>甲</script>": lab.GD(1.0), "a/b": optax.lion(0.01), "": lab.GD()}
            return lab.race(f, optimizers, seed=7)
        case "sweep":
            over = {"learning_rate": [1e-4, 1e-3, 1], "momentum": [0.5, 0.9]}
            return lab.sweep(f, lab.Momentum(), over, starts=[[0, 0], [1, 2]], record=100)
        case "crosscheck":
            return lab.crosscheck(lab.Adam(0.01), optax.adam(0.02))
    raise ValueError(f"Unknown kind {kind!r}.")


get_result = functools.cache(create_result)
