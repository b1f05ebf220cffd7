"""The result of one optimizer from one start, and the base class that it shares with a race."""

import os
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np

from lab.core import STATUSES, Status
from lab.errors import InputError
from lab.execution import Outcome
from lab.problem import HostArray, PyTree
from lab.report import Section
from lab.results.context import Context, OptimizerInfo
from lab.results.lazy_imports import plots
from lab.results.messages import format_count, format_root_message, format_run_message
from lab.results.result import SingleObjectiveResult
from lab.results.trajectory import Trajectory
from lab.storage import Contents, Variable, write_atomically


class AnimatedResult(SingleObjectiveResult):
    """A result that consists of runs from one start, whose trajectories it plots and animates."""

    @abstractmethod
    def _list_runs(self) -> list["Run"]: ...

    def list_optimizers(self) -> list[OptimizerInfo]:
        return [run.optimizer_info for run in self._list_runs()]

    def _build_plot(self) -> "plots.TrajectoryPlot":
        series = [run.to_series() for run in self._list_runs()]
        return plots.TrajectoryPlot(self.title, series, self.context.get_landscape())

    def build_charts(self) -> "dict[str, plots.Chart]":
        return self._build_plot().build_charts()

    def animate(self, path: str | os.PathLike[str]) -> Path:
        """Write a GIF in which all trajectories advance together.

        Args:
            path: the output path, with the suffix `.gif`.

        Returns:
            The output path.

        Raises:
            InputError: if the suffix is not `.gif`, or the file cannot be written.

        Example:
            >>> path = lab.minimize(lambda x: x**2, lab.GD(0.1), 1.0, steps=5).animate("run.gif")
        """
        if Path(path).suffix.lower() != ".gif":
            raise InputError(f"The path of an animation must end in .gif, but it is {path}.")
        gif = self._build_plot().build_animation().render_gif()
        return write_atomically(path, lambda file: file.write_bytes(gif))

    def build_sections(self) -> list[Section]:
        (section,) = super().build_sections()
        return [section._replace(animation=self._build_plot().build_animation())]

    def serialize(self) -> Contents:
        metadata, groups = self.context.serialize()
        runs = self._list_runs()
        metadata["optimizers"] = [run.optimizer_info._asdict() for run in runs]
        metadata["caveats"] = [run.caveat for run in runs]
        metadata["statuses"] = STATUSES
        for i, run in enumerate(runs):
            groups[f"run_{i}"] = {
                name: Variable(("parameter",) if name == "x" else (), np.asarray(field))
                for name, field in run.outcome._asdict().items()
            }
            groups[f"trajectory_{i}"] = run.trajectory.to_group()
        return Contents(metadata, groups)


class _OutcomeField[T]:
    """A read-only attribute of `Run`: the field of `outcome` with the same name, converted."""

    def __init__(self, convert: Callable[[HostArray], T]) -> None:
        self._convert = convert

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, run: "Run | None", owner: type) -> T:
        return cast(T, self) if run is None else self._convert(getattr(run.outcome, self._name))


@dataclass(frozen=True, eq=False, repr=False)
class Run(AnimatedResult):
    """The result of `minimize` or `find_root`, and each entry of a `Race`.

    Attributes:
        value: f at `x`.
        grad_norm: the Euclidean norm of the gradient at `x`.
        held_out_value: the loss at `x` on the held-out data, without the penalty; NaN if there are
            none.
        steps: the number of updates that led to `x`.
        evaluations: the total cost: 1 per evaluation of f or Hessian-vector product, and n per
            Hessian.
        function_evaluations: the number of points at which the optimizer needed f, including the
            start.
        gradient_evaluations: the number of points at which the optimizer needed the gradient.
        hessian_evaluations: the number of dense Hessians, or Jacobians of residuals.
        hessian_products: the number of Hessian-vector products.
        context: the setup and the parameter layout.
        optimizer_info: the optimizer's label and hyperparameters.
        outcome: the final state as NumPy data, which the properties convert.
        trajectory: the logged history.
        caveat: the objective's own explanation of why the run reached no minimum, or "".

    Example:
        >>> run = lab.minimize(lambda x: (x - 3) ** 2, lab.GD(0.5), 0.0)
        >>> run.status, float(run.x), run.value
        ('minimum', 3.0, 0.0)
    """

    kind = "run"

    context: Context
    optimizer_info: OptimizerInfo
    outcome: Outcome
    trajectory: Trajectory
    caveat: str = ""

    value = _OutcomeField(float)
    grad_norm = _OutcomeField(float)
    held_out_value = _OutcomeField(float)
    steps = _OutcomeField(int)
    evaluations = _OutcomeField(int)
    function_evaluations = _OutcomeField(int)
    gradient_evaluations = _OutcomeField(int)
    hessian_evaluations = _OutcomeField(int)
    hessian_products = _OutcomeField(int)

    @property
    def x(self) -> PyTree:
        """The final iterate, with the structure of the start."""
        return self.context.layout.unflatten(self.outcome.x)

    @property
    def status(self) -> Status:
        """The classification of `x`."""
        return STATUSES[self.status_code]

    @property
    def status_code(self) -> int:
        """The index of `status` in `list(lab.Status)`."""
        return int(self.outcome.status)

    @property
    def message(self) -> str:
        """A description of the outcome, with a remedy if the run failed."""
        if self.setup.get("goal") == "root":
            return format_root_message(self.outcome, self.optimizer_info)
        step_count = format_count(self.steps, "step")
        if self.status is Status.STALLED and self.trajectory.learning_rate[-1] == 0:
            return (
                f"Stalled after {step_count} at a non-stationary point, with a learning rate of 0. "
                "If it follows a schedule, lengthen the schedule."
            )
        if self.caveat and self.status in (Status.FLAT, Status.STALLED):
            return f"Stopped after {step_count}. {self.caveat}"
        message = format_run_message(self.outcome, self.optimizer_info, self._is_stochastic)
        return f"{message} {self.caveat}".rstrip()

    @property
    def _is_stochastic(self) -> bool:
        return bool(self.setup.get("data", {}).get("batch_size"))

    @property
    def label(self) -> str:
        """The optimizer's label in tables and legends."""
        return self.optimizer_info.label

    @property
    def hyperparameters(self) -> dict[str, Any]:
        """The optimizer's hyperparameters, as plain data."""
        return self.optimizer_info.hyperparameters

    @property
    def title(self) -> str:
        return f"{self.label} on {self.setup['objective']}"

    summary = message

    def get_rows(self) -> list[dict[str, Any]]:
        held_out = ["held_out_value"] if self.setup.get("data", {}).get("held_out") else []
        columns = ["steps", "evaluations", "value", *held_out, "grad_norm"]
        row = {"optimizer": self.label, "status": str(self.status)}
        return [{**row, **{name: getattr(self, name) for name in columns}, "x": self.outcome.x}]

    def _list_runs(self) -> list["Run"]:
        return [self]

    def get_json_fields(self) -> dict[str, Any]:
        counts = [f"{kind}_evaluations" for kind in ("function", "gradient", "hessian")]
        names = [*counts, "hessian_products", "message", "hyperparameters"]
        return self.get_rows()[0] | {name: getattr(self, name) for name in names}

    def to_series(self) -> "plots.RunSeries":
        """Return the trajectory as plain data for `lab.plots`."""
        arrays = {name: variable.values for name, variable in self.trajectory.to_group().items()}
        arrays["x"] = arrays.pop("flat_x")
        name, has_diverged = self.optimizer_info.name, self.status is Status.DIVERGED
        return plots.RunSeries(self.label, name, has_diverged, self._is_stochastic, **arrays)

    def _build_plot(self) -> "plots.TrajectoryPlot":
        has_only_endpoints = len(self.trajectory.x_step) == 2 < self.steps
        suffix = " (start and end only: the path was not logged)" if has_only_endpoints else ""
        return super()._build_plot()._replace(title=self.title + suffix)

    @classmethod
    def deserialize(cls, contents: Contents) -> "Run":
        return deserialize_runs(contents)[0]


def deserialize_runs(contents: Contents) -> list[Run]:
    context, groups, runs = Context.deserialize(contents), contents.groups, []
    for i, optimizer in enumerate(contents.metadata["optimizers"]):
        outcome = Outcome(**{name: groups[f"run_{i}"][name].values[()] for name in Outcome._fields})
        trajectory = Trajectory.from_group(groups[f"trajectory_{i}"], context.layout)
        caveat = contents.metadata["caveats"][i]
        runs.append(Run(context, OptimizerInfo(**optimizer), outcome, trajectory, caveat))
    return runs
