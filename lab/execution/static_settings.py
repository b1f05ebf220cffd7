"""Sweeps an optimizer whose settings cannot be traced, with one executable for each setting."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lab.backends import BatchInputs, BatchSpec
from lab.execution.executor import BatchExecutor, ProgressCallback
from lab.execution.history import Logs
from lab.execution.outcome import Outcome
from lab.execution.threads import map_in_threads
from lab.optimizers import Optimizer

# Up to this many runs of one setting use the executable for a single run, which compiles fastest.
_MAX_SEQUENTIAL_RUNS = 16


@dataclass(frozen=True)
class StaticSettingsExecutor:
    """Has the interface of `BatchExecutor`, and creates one for each distinct setting."""

    make_executor: Callable[[Optimizer, BatchSpec], BatchExecutor]
    optimizer: Optimizer
    batch: BatchSpec
    min_batch_size: int = 1

    def run_batch(
        self, inputs: BatchInputs, on_progress: ProgressCallback = lambda run_count: None
    ) -> tuple[Outcome, list[Logs]]:
        def run_group(group: BatchInputs) -> tuple[Outcome, list[Logs]]:
            settings = {name: float(values[0]) for name, values in group.swept.items()}
            run_count = len(group.starts) if len(group.starts) > _MAX_SEQUENTIAL_RUNS else 1
            batch = self.batch._replace(run_count=run_count, swept_names=())
            executor = self.make_executor(self.optimizer.with_swept_values(**settings), batch)
            return executor.run_batch(group._replace(swept={}), on_progress)

        changes = np.diff(list(inputs.swept.values())).any(axis=0)
        bounds = [0, *(1 + np.flatnonzero(changes)), len(inputs.starts)]
        groups = [inputs.select(slice(*pair)) for pair in itertools.pairwise(bounds)]
        outcomes, logs = zip(*map_in_threads(run_group, groups), strict=True)
        return Outcome.concatenate(outcomes), list(itertools.chain.from_iterable(logs))
