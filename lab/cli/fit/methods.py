"""Runs the five iterative methods, with learning rates derived from the data's curvature."""

import math
from typing import NamedTuple

import jax
import numpy as np

from lab.execution import Record, map_in_threads
from lab.optimizers import GD, LBFGS, InverseTimeDecay, Newton, Optimizer
from lab.problem import HostArray
from lab.studies import Run, minimize
from lab.studies.options import Options
from objectives.learning.model import RegressionModel

_MAX_BATCH_SIZE = 32
_ROW_BUDGET = 100_000  # Rows that a stochastic method processes, within 2 to 100 epochs.
_ENTRY_BUDGET = 1e9  # Matrix entries that a full-batch method reads, within 100 to 1,000 steps.


class MethodRun(NamedTuple):
    method: str
    run: Run
    passes: HostArray  # The cumulative passes over the data at each `trajectory.full_step`.


def run_methods(
    model: RegressionModel, ridge: float, seed: int, device: jax.Device
) -> list[MethodRun]:
    """Run each method. A learning rate is 1/L, where L bounds the curvature of a batch's cost."""
    matrix, row_count = model.design.matrix, len(model.design.matrix)
    # A bound on the second derivative of the loss with respect to the model's outputs.
    loss_bound = 1 if model.classes is None else 1 / 4 if len(model.classes) == 2 else 1 / 2
    ridge_bound = ridge * np.max(model.design.compute_slopes(np.ones(matrix.shape[1]))) ** 2
    full_bound = loss_bound * np.linalg.eigvalsh(matrix.T @ matrix / row_count)[-1] + ridge_bound
    row_bound = loss_bound * np.einsum("ij,ij->i", matrix, matrix).max() + ridge_bound
    epochs = int(np.clip(_ROW_BUDGET // row_count, 2, 100))
    entries_per_step = 1 if model.residuals else row_count * model.start.size
    steps = int(np.clip(_ENTRY_BUDGET // entries_per_step, 100, 1000))

    def configure_sgd(batch_size: int) -> tuple[Optimizer, Options]:
        """The learning rate decays by a factor of at least 10, to reduce gradient noise."""
        step_count = epochs * math.ceil(row_count / batch_size)
        batch_bound = full_bound + (row_bound - full_bound) / batch_size
        schedule = InverseTimeDecay(1 / batch_bound, min(step_count / 10, 1000))
        interval = max(1, step_count // 20)
        return GD(schedule), Options(batch_size=batch_size, epochs=epochs, full_every=interval)

    configurations = {
        "batch": (GD(1 / full_bound), Options(steps=steps)),
        "stochastic": configure_sgd(1),
        "minibatch": configure_sgd(min(_MAX_BATCH_SIZE, math.ceil(row_count / 4))),
        "Newton": (Newton(), Options(steps=30)),
        "L-BFGS": (LBFGS(), Options(steps=steps)),
    }

    def run_method(method: str) -> MethodRun:
        optimizer, options = configurations[method]
        record = Record(options.get("full_every") or 1, x=False)
        options |= Options(seed=seed, device=device, record=record)
        run = minimize(model, optimizer, **options)
        # Line-search evaluations are attributed equally to all steps.
        batches_per_step = max(1, (run.function_evaluations - 1) / max(1, run.steps))
        batch_count = math.ceil(row_count / (options.get("batch_size") or row_count))
        return MethodRun(method, run, run.trajectory.full_step * batches_per_step / batch_count)

    return map_in_threads(run_method, list(configurations))
