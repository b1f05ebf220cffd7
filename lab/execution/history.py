"""Collects the history buffers of successive segments into logs on the host."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jax.typing import ArrayLike

from lab.core import HistoryBuffers, HistoryShapes, InitialIterate, RunSpec, Segment
from lab.errors import validate_float, validate_integer
from lab.problem import HostArray

_INITIAL_BYTES = 2**26  # The first allocation for a log. Unused pages cost no memory.


@dataclass(frozen=True)
class Record:
    """What a run logs, and how often.

    Attributes:
        every: the steps between rows. A `Run` also has a row for its last step.
        x: whether to log the parameters, besides the value and the gradient norm.
        megabytes: the memory for one run's parameters. Each time that they exceed it, every
            second row of them is dropped. A sweep drops none, and refuses what cannot fit.

    Raises:
        InputError: if `every` is not a positive integer, or `megabytes` is negative.

    Example:
        >>> import jax.numpy as jnp, lab
        >>> record = lab.Record(every=10, x=False)
        >>> lab.minimize(jnp.cosh, lab.GD(0.01), 1.0, steps=25, record=record).trajectory.step
        array([ 0, 10, 20, 25])
    """

    every: int = 1
    x: bool = True
    megabytes: float = 64

    def __post_init__(self) -> None:
        object.__setattr__(self, "every", validate_integer("record's every", self.every, minimum=1))
        validate_float("record's megabytes", self.megabytes, minimum=0)


class Log(NamedTuple):
    """Rows [run, row, …] logged at `step`. Those from a run's last step on are unspecified."""

    step: HostArray
    rows: HostArray


class Logs(NamedTuple):
    scalars: Log | None = None  # The value and the gradient norm.
    x: Log | None = None
    full: Log | None = None  # The value on all training rows, and the held-out loss.


def get_history_shapes(spec: RunSpec, record: Record | None, byte_count: int) -> HistoryShapes:
    """Return the shapes of buffers that take about `byte_count` each, for one run."""

    def get_shape(row_size: int) -> tuple[int, int]:
        return max(1, byte_count // (8 * row_size)), row_size

    if record is None:
        return HistoryShapes()
    return HistoryShapes(
        scalars=get_shape(2),
        x=get_shape(spec.objective.layout.size) if record.x else None,
        full=get_shape(2) if spec.data_source.full_every else None,
    )


class HistoryRecorder:
    """Collects the logs of one chunk of runs."""

    def __init__(self, spec: RunSpec, record: Record, shapes: HistoryShapes) -> None:
        layout, step_limit = spec.objective.layout, spec.criteria.steps
        full_every = spec.data_source.full_every or 1
        row_count = step_limit // record.every + 1
        max_x_rows = max(1, record.megabytes * 1e6 // (layout.size * layout.dtype.itemsize))
        self._shapes, self._dtype = shapes, layout.dtype
        self._scalars = _GrowingLog(record.every, row_count)
        self._x = _GrowingLog(record.every, int(min(row_count, max_x_rows)))
        self._full = _GrowingLog(full_every, step_limit // full_every + 1)
        self._logs = self._scalars, self._x, self._full  # In the order of `HistoryBuffers`.

    def fit_segment(self, segment: Segment) -> Segment:
        """Return `segment` with the log intervals, and shortened so that no buffer overflows."""
        first_step, last_step = np.array([segment.first_step, segment.last_step]).tolist()
        for log, shape in zip(self._logs, self._shapes, strict=True):
            if shape is not None:
                row_count, _ = shape
                last_step = min(last_step, (first_step // log.interval + row_count) * log.interval)
        return Segment(first_step, last_step, self._scalars.interval, self._x.interval)

    def add_start(self, initial: InitialIterate, starts: HostArray) -> None:
        def stack(*columns: ArrayLike) -> HostArray:
            with np.errstate(over="ignore"):
                return np.column_stack(columns).astype(self._dtype)

        self._scalars.add_start(stack(initial.value, initial.grad_norm))
        self._x.add_start(starts)
        self._full.add_start(stack(initial.value, initial.held_out_value))

    def add_segment(self, buffers: HistoryBuffers, segment: Segment, last_step: int) -> None:
        """Append `buffers`, [run, row, …], of a segment that stopped at `last_step`."""
        for log, buffer in zip(self._logs, buffers, strict=True):
            if buffer is not None:
                log.append(np.asarray(buffer), int(np.asarray(segment.first_step)), last_step)

    def get_logs(self) -> Logs:
        pairs = zip(self._logs, self._shapes, strict=True)
        return Logs(*(None if shape is None else log.to_log() for log, shape in pairs))


class _GrowingLog:
    """The rows of one quantity. The interval doubles whenever they would exceed `max_rows`."""

    def __init__(self, interval: int, max_rows: int) -> None:
        self.interval, self._max_rows, self._row_count = interval, max_rows, 0
        self._rows = np.empty(0)  # [row, run, …]

    def add_start(self, row: HostArray) -> None:
        self._rows, self._row_count = row[None].copy(), 1

    def append(self, buffer: HostArray, first_step: int, last_step: int) -> None:
        """`buffer` has a row for each multiple of the current interval after `first_step`."""
        first_multiple = first_step // self.interval + 1
        rows = buffer[:, : last_step // self.interval + 1 - first_multiple].swapaxes(0, 1)
        while self._row_count + len(rows) > self._max_rows and self.interval < 2**30:
            retained = self._rows[: self._row_count : 2]
            self._rows[: len(retained)] = retained
            rows, first_multiple = rows[first_multiple % 2 :: 2], (first_multiple + 1) // 2
            self._row_count, self.interval = len(retained), 2 * self.interval
        self._reserve(self._row_count + len(rows))
        self._rows[self._row_count : self._row_count + len(rows)] = rows
        self._row_count += len(rows)

    def to_log(self) -> Log:
        """Return the rows, and one extra row in which the caller stores a run's last step."""
        self._reserve(self._row_count + 1)
        rows = self._rows[: self._row_count + 1]
        rows = rows if 4 * len(rows) > len(self._rows) else rows.copy()  # Free the unused part.
        return Log(np.arange(len(rows)) * self.interval, rows.swapaxes(0, 1))

    def _reserve(self, row_count: int) -> None:
        if row_count > len(self._rows):
            old = self._rows
            capacity = min(max(4 * row_count, _INITIAL_BYTES // old[0].nbytes), self._max_rows + 1)
            self._rows = np.empty((max(capacity, row_count), *old.shape[1:]), old.dtype)
            self._rows[: len(old)] = old
