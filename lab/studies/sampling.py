"""Samples what a result plots besides its logs: f on a grid, and the learning rate."""

from collections.abc import Sequence

import jax
import numpy as np

from lab.optimizers import Optimizer
from lab.problem import HostArray, as_parameters, evaluate_points, flatten_parameters
from lab.results import Context, Run
from lab.results.lazy_imports import plots
from lab.studies.problem import Problem

_SAMPLE_COUNTS = {1: 801, 2: 201}  # Per axis, by the number of parameters.


def sample_landscape(
    problem: Problem, context: Context, runs: Sequence[Run], starts: HostArray | None = None
) -> "plots.Landscape | None":
    """Sample f around `runs`, or around `starts` if given. Return None above two parameters."""
    f, objective, size = problem.f, problem.objective, problem.f.layout.size
    if size not in _SAMPLE_COUNTS:
        return None
    window = plots.viewport.fit_window_to_runs([run.to_series() for run in runs], objective.window)
    if starts is not None:
        window = plots.viewport.fit_window_to_points(starts.reshape(-1, size), window)
    axes = [np.linspace(low, high, _SAMPLE_COUNTS[size]) for low, high in window]
    grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)

    known = objective.stationary_points
    flattened = [flatten_parameters(as_parameters(p.x, name="stationary point")) for p in known]
    known_x = np.reshape(flattened, (-1, size))
    visible = np.flatnonzero(plots.viewport.is_in_window(known_x, window))

    points = np.vstack([known_x, grid.reshape(-1, size)]).astype(f.layout.dtype)
    known_values, values = np.split(np.asarray(evaluate_points(f, points), float), [len(known)])
    stationary_points = np.column_stack([known_x, known_values])[visible]
    values, kinds = values.reshape(grid.shape[:-1]), [known[i].kind for i in visible.tolist()]
    return plots.Landscape(context.parameter_names, axes, values, stationary_points, kinds)


def compute_learning_rates(optimizer: Optimizer, steps: HostArray) -> HostArray:
    """Return the rate of the update that follows each of `steps`, or NaN if there is none."""
    rate = optimizer.hyperparameters.get("learning_rate")
    if not callable(rate):
        return np.broadcast_to(np.float64(np.nan if rate is None else rate), steps.shape)
    # Padding to a power of two lets most runs share the compiled operations.
    padded = np.resize(steps.astype(np.int32), max(2**14, 1 << len(steps).bit_length()))
    return np.asarray(jax.vmap(rate)(padded), float)[: len(steps)]
