"""Runs a sweep in chunks, and concatenates the results of all chunks and processes.

Chunks bound the memory of a sweep, and are the unit of a checkpoint.
"""

import math
import time
from collections.abc import Callable, Sequence

import jax
import numpy as np

from lab.backends import BatchInputs
from lab.execution.executor import BatchExecutor
from lab.execution.history import Log, Logs
from lab.execution.outcome import Outcome
from lab.execution.progress import show_progress
from lab.execution.static_settings import StaticSettingsExecutor
from lab.problem import HostArray
from lab.storage import Checkpoint, Chunk

_MAX_CHUNK_ELEMENTS = 2**22  # Of inputs and results.
_CHECKPOINT_SECONDS = 5  # With a checkpoint, chunks grow until they take about this long.


def run_in_chunks(
    executor: BatchExecutor | StaticSettingsExecutor,
    get_inputs: Callable[[HostArray], BatchInputs],
    run_count: int,
    checkpoint: Checkpoint | None,
) -> Chunk:
    """Return the results of all runs, given a function from run indices to their inputs.

    Of n processes, each executes every n-th run, and each returns all results.
    """
    local_runs = range(jax.process_index(), run_count, jax.process_count()) or range(1)
    chunks = list(checkpoint.load_chunks()) if checkpoint else []
    completed = sum(len(chunk["value"]) for chunk in chunks)
    elements_per_run = 16 + sum(leaf.size for leaf in jax.tree.leaves(get_inputs(np.arange(1))))
    min_size = executor.min_batch_size
    max_size = min_size * math.ceil(_MAX_CHUNK_ELEMENTS / elements_per_run / min_size)
    size = min_size if checkpoint else max_size
    with show_progress("Sweeping", len(local_runs) - completed) as on_progress:
        while runs := local_runs[completed : completed + size]:
            start_time = time.monotonic()
            inputs = get_inputs(np.arange(runs.start, runs.stop, runs.step))
            outcome, logs = executor.run_batch(inputs, on_progress)
            chunks.append(outcome._asdict() | collect_trajectories(logs, outcome))
            if checkpoint:
                checkpoint.save_chunk(completed, chunks[-1])
            completed += len(runs)
            if time.monotonic() - start_time < _CHECKPOINT_SECONDS / 2:
                size = min(max_size, 2 * size)
    names = list(chunks[0])
    results = {name: _concatenate_padded([chunk.pop(name) for chunk in chunks]) for name in names}
    if jax.process_count() == 1:
        return results
    return {name: _all_gather_results(values, run_count) for name, values in results.items()}


def _concatenate_padded(arrays: Sequence[HostArray]) -> HostArray:
    """Concatenate along the first axis. Shorter logs are padded with NaN."""
    if len(arrays) == 1:
        return arrays[0]
    row_shape = max(array.shape[1:] for array in arrays)
    return np.concatenate([_pad_to_row_shape(array, row_shape) for array in arrays])


def _pad_to_row_shape(array: HostArray, row_shape: Sequence[int]) -> HostArray:
    padding = np.subtract(row_shape, array.shape[1:])
    if not padding.any():
        return array
    return np.pad(array, [(0, width) for width in (0, *padding)], constant_values=np.nan)


def _all_gather_results(local: HostArray, run_count: int) -> HostArray:
    """Interleave the rows of all processes."""
    from jax.experimental.multihost_utils import process_allgather

    length, *row_shape = process_allgather(np.array(local.shape)).max(axis=0).tolist()
    local = np.resize(_pad_to_row_shape(local, row_shape), (length, *row_shape))
    # As bytes, which JAX transfers unchanged even in 32-bit mode.
    gathered = np.asarray(process_allgather(local.view(np.uint8))).view(local.dtype)
    return gathered.swapaxes(0, 1).reshape(-1, *row_shape)[:run_count]


def collect_trajectories(chunk_logs: Sequence[Logs], outcome: Outcome) -> Chunk:
    """Return the logs on one step axis. The rows after a run's last step are NaN."""

    def merge_logs(logs: Sequence[Log], final_rows: HostArray) -> HostArray:
        step = max((log.step for log in logs), key=len)
        rows = _concatenate_padded([log.rows for log in logs])
        rows[step > outcome.steps[:, None]] = np.nan
        run_index, row_index = np.nonzero(step == outcome.steps[:, None])
        with np.errstate(over="ignore"):
            rows[run_index, row_index] = final_rows[run_index]
        return rows[:, : np.searchsorted(step, outcome.steps.max(), side="right")]

    variables: Chunk = {}
    if logs := [each.scalars for each in chunk_logs if each.scalars]:
        rows = merge_logs(logs, np.column_stack([outcome.value, outcome.grad_norm]))
        variables |= {"trajectory_value": rows[..., 0], "trajectory_grad_norm": rows[..., 1]}
    if logs := [each.full for each in chunk_logs if each.full]:
        rows = merge_logs(logs, np.column_stack([outcome.value, outcome.held_out_value]))
        variables["trajectory_full_value"] = rows[..., 0]
        variables["trajectory_held_out_value"] = rows[..., 1]
    if logs := [each.x for each in chunk_logs if each.x]:
        variables["trajectory_x"] = merge_logs(logs, outcome.x)
    return variables
