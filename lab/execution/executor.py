"""Distributes a batch of runs over threads and devices, and collects the results."""

import functools
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import jax
import numpy as np

from lab.backends import CORE_COUNT, BatchInputs, BatchSpec, XlaBackend
from lab.core import RunSpec, Segment, TerminationReason
from lab.execution.history import HistoryRecorder, Logs, Record, get_history_shapes
from lab.execution.outcome import Outcome
from lab.execution.threads import map_in_threads, raise_if_cancelled

_SEGMENT_SECONDS = 0.4  # Ctrl-C and progress are handled between segments.

type ProgressCallback = Callable[[float], object]  # It takes the completed work, in runs.


class BatchExecutor:
    """Runs one optimizer on one objective, for any number of starts and hyperparameters."""

    def __init__(
        self, spec: RunSpec, record: Record | None, devices: Sequence[jax.Device], batch: BatchSpec
    ) -> None:
        source, held_out = spec.data_source, spec.data_source.held_out
        # Full evaluations serve the log, and the tolerances of a run with minibatches.
        needs_full = record or (source.batches and spec.criteria.has_tolerance)
        source = replace(
            source,
            held_out=held_out if record else None,
            full_every=source.full_every if needs_full else None,
        )
        self._spec, self._record = replace(spec, data_source=source), record

        get_shapes = functools.partial(get_history_shapes, self._spec, record)

        run_count = batch.run_count
        if devices[0].platform != "cpu" and run_count > 1:  # One wide chunk on each device.
            batch = batch._replace(run_count=max(2, math.ceil(run_count / len(devices))))
        make_backend = functools.partial(XlaBackend, self._spec, held_out, batch)
        first = make_backend(devices[0], get_shapes)
        other_devices = devices[1 : math.ceil(run_count / first.plan.chunk_size)]
        self._plan = first.plan
        self._backends = [first, *(make_backend(device, get_shapes) for device in other_devices)]

    @property
    def min_batch_size(self) -> int:
        """The number of runs that occupies all cores or devices."""
        return self._plan.chunk_size * max(len(self._backends), self._plan.concurrent_chunks)

    def run_batch(
        self, inputs: BatchInputs, on_progress: ProgressCallback = lambda run_count: None
    ) -> tuple[Outcome, list[Logs]]:
        """Return the outcome of all runs, and the logs of each chunk of them in order."""
        size = self._plan.chunk_size

        def run_chunk(index: int) -> tuple[Outcome, Logs]:
            backend = self._backends[index % len(self._backends)]
            chunk = inputs.select(slice(index * size, (index + 1) * size))
            return self._run_chunk(backend, chunk, on_progress)

        indices = range(math.ceil(len(inputs.starts) / size))
        results = map_in_threads(run_chunk, indices, max(CORE_COUNT, len(self._backends)))
        return Outcome.concatenate([outcome for outcome, _ in results]), [log for _, log in results]

    def _run_chunk(
        self, backend: XlaBackend, inputs: BatchInputs, on_progress: ProgressCallback
    ) -> tuple[Outcome, Logs]:
        run_count, step_limit = len(inputs.starts), self._spec.criteria.steps
        recorder = self._record and HistoryRecorder(
            self._spec, self._record, backend.history_shapes
        )
        state, step, segment_steps, is_running = None, 0, self._plan.first_segment_steps, True
        while is_running:
            raise_if_cancelled()
            segment = Segment(step, min(step + segment_steps, step_limit))
            segment = recorder.fit_segment(segment) if recorder else segment
            start_time = time.monotonic()
            state, history = backend.advance(inputs, state, segment)
            previous_step, step = step, int(state.iteration.step)
            seconds = time.monotonic() - start_time
            is_running = TerminationReason.RUNNING in np.asarray(state.termination.result.reason)

            if recorder:
                if not previous_step:
                    recorder.add_start(backend.to_host(state.initial, run_count), inputs.starts)
                recorder.add_segment(backend.to_host(history, run_count), segment, step)
            completed_steps = (step if is_running else step_limit) - previous_step
            on_progress(run_count * completed_steps / max(1, step_limit))
            steps_per_second = (step - previous_step) / (seconds + 1e-4)
            segment_steps = min(8 * segment_steps, 1 + int(steps_per_second * _SEGMENT_SECONDS))

        assert state is not None
        outcome = Outcome.from_run_end(*backend.classify(inputs, state))
        return outcome, recorder.get_logs() if recorder else Logs()
