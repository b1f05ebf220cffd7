"""The logged history of a run."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from lab.execution import Log, Logs, Outcome
from lab.problem import HostArray, Layout, PyTree
from lab.storage import Group, Variable

_DIMS = {
    **dict.fromkeys(("step", "value", "grad_norm", "learning_rate"), ("step",)),
    **dict.fromkeys(("full_step", "full_value", "held_out_value"), ("full_step",)),
    "x_step": ("x_step",),
    "flat_x": ("x_step", "parameter"),
}


@dataclass(frozen=True, eq=False)
class Trajectory:
    """The logged history of a run. Row 0 is the start, and the last row is the result.

    Attributes:
        step: the step of each row of `value`, `grad_norm` and `learning_rate`.
        value: f. With minibatches, the rows between the first and the last are evaluated on the
            next update's batch.
        grad_norm: the gradient norm, on the same batches as `value`.
        learning_rate: the learning rate of the next update.
        full_step: the step of each row of `full_value` and `held_out_value`.
        full_value: f on the full dataset.
        held_out_value: the loss on the held-out data, or NaN if there are none.
        x_step: the step of each row of `x`, which a long run logs less often than `value`.
        flat_x: the flattened iterates, with shape [x_step, parameter].
        layout: the mapping between a flattened iterate and the pytree.

    Example:
        >>> run = lab.minimize(lambda x: x**2, lab.GD(0.25), 1.0, steps=2)
        >>> run.trajectory.x.tolist()
        [1.0, 0.5, 0.25]
    """

    step: HostArray
    value: HostArray
    grad_norm: HostArray
    learning_rate: HostArray
    full_step: HostArray
    full_value: HostArray
    held_out_value: HostArray
    x_step: HostArray
    flat_x: HostArray
    layout: Layout

    @classmethod
    def from_logs(
        cls,
        layout: Layout,
        start: HostArray,
        outcome: Outcome,
        logs: Logs,
        rates: Callable[[HostArray], HostArray],
    ) -> Self:
        """Build the trajectory of one run. The arrays of `logs` are modified in place.

        `rates` maps an array of steps to their learning rates.
        """

        def append_result(log: Log | None, first_row: object, last_row: object) -> Log:
            log = log or Log(np.zeros(1, int), np.array([first_row, first_row], start.dtype))
            end = np.searchsorted(log.step, outcome.steps)
            rows = log.rows if end < len(log.rows) else np.concatenate([log.rows, log.rows[-1:]])
            with np.errstate(over="ignore"):
                rows[end] = last_row
            return Log(np.append(log.step[:end], outcome.steps), rows[: end + 1])

        initial_scalars = (outcome.start_value, outcome.start_grad_norm)
        scalars = append_result(logs.scalars, initial_scalars, (outcome.value, outcome.grad_norm))
        step, (value, grad_norm) = scalars.step, scalars.rows.T
        full_step, full_value, held_out = step, value, np.broadcast_to(np.nan, step.shape)
        if logs.full:
            full = append_result(logs.full, None, (outcome.value, outcome.held_out_value))
            full_step, (full_value, held_out) = full.step, full.rows.T
        x, rate = append_result(logs.x, start, outcome.x), rates(step)
        return cls(
            step, value, grad_norm, rate, full_step, full_value, held_out, x.step, x.rows, layout
        )

    @property
    def x(self) -> PyTree:
        """The iterates, with the structure of the start and a leading step axis."""
        return self.layout.unflatten(self.flat_x)

    def to_group(self) -> Group:
        """Return the arrays as a group of a result file."""
        return {name: Variable(dims, getattr(self, name)) for name, dims in _DIMS.items()}

    @classmethod
    def from_group(cls, group: Group, layout: Layout) -> Self:
        """Construct a trajectory from a group of a result file."""
        return cls(**{name: group[name].values for name in _DIMS}, layout=layout)
