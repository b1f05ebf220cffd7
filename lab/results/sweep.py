"""The result of one optimizer over a grid of problems, hyperparameters, starts and seeds."""

import functools
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from lab.core import STATUSES, Status
from lab.errors import InputError
from lab.execution import Log, Logs, Outcome
from lab.problem import HostArray
from lab.report import format_number
from lab.results.context import Context, OptimizerInfo
from lab.results.grid import reduce_to_grid
from lab.results.lazy_imports import pd, plots, xr
from lab.results.messages import format_count, format_status_counts
from lab.results.ranking import Minima, find_distinct_minima, mask_diverged_values, rank_runs
from lab.results.result import SingleObjectiveResult
from lab.results.run import Run
from lab.results.trajectory import Trajectory
from lab.storage import Contents, Group

_MAX_ROWS = 12  # Of the printed table, and of the list of minima.
_INTERNAL_VARIABLES = ("ending", "distance", "start_value", "start_grad_norm")


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(SingleObjectiveResult):
    """The result of `sweep`: one run for each point of a grid.

    Along a `problem` axis each run has a different objective, so the values are not comparable.
    Such a sweep has no `minima` or `basins`, and its summary and plots mark no best run.

    Attributes:
        context: the setup and the parameter layout.
        optimizer_info: the optimizer's name and hyperparameters.
        variables: the axes and the results, as stored in a result file. Prefer `data`.

    Example:
        >>> grid = lab.sweep(lambda x: x**2, lab.GD(), {"learning_rate": [0.1, 0.5]}, start=1.0)
        >>> grid.data["status"].values.tolist()
        ['minimum', 'minimum']
        >>> grid.best().hyperparameters["learning_rate"]
        0.5
    """

    kind = "sweep"

    context: Context
    optimizer_info: OptimizerInfo
    variables: Group

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        """Omit the cached properties, because pickling the context adds to them."""
        return type(self), (self.context, self.optimizer_info, self.variables)

    @functools.cached_property
    def data(self) -> "xr.Dataset":
        """The results, along `problem`, the names in `over`, `start` and `seed`, where given."""
        has_held_out = self.setup.get("data", {}).get("held_out")
        variables = {
            name: tuple(variable)
            for name, variable in self.variables.items()
            if name not in _INTERNAL_VARIABLES and (has_held_out or "held_out" not in name)
        }
        dims, codes = self.variables["status"]
        variables["status"] = (dims, np.array(STATUSES).take(codes))
        variables["evaluations"] = (dims, self._outcomes.evaluations.reshape(codes.shape))
        return xr.Dataset(variables, coords={"parameter": self.context.parameter_names})

    @property
    def table(self) -> "pd.DataFrame":
        """A row for every run."""
        columns = ("status", "steps", "evaluations", "value", "held_out_value", "grad_norm")
        data = self.data[[name for name in columns if name in self.data]]
        return data.to_dataframe([*self.axes]).reset_index().assign(x=list(self._outcomes.x))

    @property
    def minima(self) -> "pd.DataFrame":
        """The `value`, `runs` and `x` of each distinct minimum that was reached, lowest first.

        Raises:
            InputError: if the sweep has a `problem` axis.
        """
        minima = self._minima
        columns = {"value": minima.value, "runs": minima.run_counts, "x": list(minima.x)}
        return pd.DataFrame(columns).rename_axis("basin")

    @property
    def basins(self) -> "xr.DataArray":
        """For each run, the row of `minima` that it reached, or −1.

        Raises:
            InputError: if the sweep has a `problem` axis.
        """
        status = self.data["status"]
        return status.copy(data=self._minima.basin.reshape(status.shape)).rename("basin")

    @property
    def axes(self) -> dict[str, HostArray]:
        """The coordinates along each axis of the grid."""
        return {dim: self.variables[dim].values for dim in self.variables["status"].dims}

    @property
    def _has_problem_axis(self) -> bool:
        return "problem" in self.axes

    @functools.cached_property
    def _outcomes(self) -> Outcome:
        """The runs, flattened along one axis. A `run_index` indexes this axis."""
        fields = (self.variables[name].values for name in Outcome._fields)
        return Outcome(*(field.reshape(-1, *field.shape[len(self.axes) :]) for field in fields))

    @functools.cached_property
    def _ranking(self) -> HostArray:
        if self._has_problem_axis:  # Runs on different problems cannot tie at a shared minimum.
            return np.argsort(mask_diverged_values(self._outcomes), kind="stable")
        return rank_runs(self._outcomes)

    @functools.cached_property
    def _starts(self) -> HostArray:
        starts = np.broadcast_to(self.variables["start_x"].values, self.variables["x"].values.shape)
        return starts.reshape(self._outcomes.x.shape)

    @functools.cached_property
    def _minima(self) -> Minima:
        if self._has_problem_axis:
            raise InputError(
                "minima and basins need runs on one objective, but this sweep has a `problem` axis "
                'from batched_args. Use data["x"] and data["value"].'
            )
        return find_distinct_minima(self._outcomes, self._starts)

    def best(self) -> Run:
        """Select the best run.

        Returns:
            The run with the lowest value. Among runs that reached the target or the same lowest
            minimum, it is the one with the fewest steps. It has diverged only if all runs have.
            With a `problem` axis it is the run with the lowest value over all problems, although
            their values are not comparable. Its `hyperparameters` include the swept values, and its
            trajectory has intermediate rows if the sweep recorded them.
        """
        return self._extract_run(self._ranking[0])

    def _unravel_index(self, run_index: int) -> dict[str, int]:
        indices = np.unravel_index(run_index, self.variables["status"].values.shape)
        return dict(zip(self.axes, map(int, indices), strict=True))

    def _get_coordinates(self, run_index: int) -> dict[str, float]:
        return {dim: self.axes[dim][i].item() for dim, i in self._unravel_index(run_index).items()}

    def _extract_run(self, run_index: int) -> Run:
        index, coordinates = self._unravel_index(run_index), self._get_coordinates(run_index)

        def get_values(name: str) -> HostArray:
            dims, values = self.variables[name]
            return np.array(values[tuple(index[dim] for dim in dims if dim in index)])

        def get_log(step_dim: str, *names: str) -> Log | None:
            if f"trajectory_{names[0]}" not in self.variables:
                return None
            columns = [get_values(f"trajectory_{name}") for name in names]
            return Log(get_values(step_dim), np.column_stack(columns))

        def get_rates(steps: HostArray) -> HostArray:
            if not (log := get_log("step", "learning_rate")):
                return np.full(len(steps), np.nan)
            return np.asarray(np.interp(steps, log.step, log.rows[:, 0]))

        full_log = get_log("full_step", "full_value", "held_out_value")
        logs = Logs(get_log("step", "value", "grad_norm"), get_log("step", "x"), full_log)
        info, layout = self.optimizer_info, self.context.layout
        arguments = ", ".join(f"{dim}={format_number(v)}" for dim, v in coordinates.items())
        hyperparameters = {k: coordinates.get(k, v) for k, v in info.hyperparameters.items()}
        info = info._replace(label=f"{info.name}({arguments})", hyperparameters=hyperparameters)
        outcome = Outcome(*(field[run_index] for field in self._outcomes))
        trajectory = Trajectory.from_logs(layout, get_values("start_x"), outcome, logs, get_rates)
        return Run(self.context, info, outcome, trajectory)

    @property
    def title(self) -> str:
        return f"{self.optimizer_info.name} on {self.setup['objective']}"

    @property
    def summary(self) -> str:
        values, is_comparable = self.variables["value"].values, not self._has_problem_axis
        sentences = [format_status_counts(self._outcomes.status)]
        if is_comparable and (minimum_count := len(self._minima.value)) > 1:
            sentences.append(f"The runs found {minimum_count:,} distinct minima.")
        if values.size > _MAX_ROWS:
            subset = "best" if is_comparable else "first"
            sentences.append(f"The table shows the {subset} {_MAX_ROWS} of {values.size:,} runs.")
        if is_comparable and (best := self.best()).status is not Status.DIVERGED:
            sentences.append(f"Best: {best.label}. {best.message}")
        if len(self.axes.get("seed", ())) > 1 and (values == values[..., :1]).all():
            sentences.append("The seeds changed nothing: these runs are deterministic.")
        return " ".join(sentences)

    def get_rows(self) -> list[dict[str, Any]]:
        is_ranked = len(self._ranking) > _MAX_ROWS and not self._has_problem_axis
        indices = (self._ranking if is_ranked else np.sort(self._ranking))[:_MAX_ROWS].tolist()
        rows = [self._get_coordinates(i) | self._extract_run(i).get_rows()[0] for i in indices]
        return [{key: cell for key, cell in row.items() if key != "optimizer"} for row in rows]

    def list_optimizers(self) -> list[OptimizerInfo]:
        return [self.optimizer_info]

    def get_json_fields(self) -> dict[str, Any]:
        results = {name: variable.to_numpy() for name, variable in self.data.data_vars.items()}
        fields: dict[str, Any] = {"axes": self.axes, "results": results}
        if not self._has_problem_axis:
            fields["minima"] = self.minima.to_dict("records")
            fields["best"] = self.best().get_json_fields()
        return fields

    def build_charts(self) -> "dict[str, plots.Chart]":
        best, name = self._get_coordinates(self._ranking[0]), self.optimizer_info.name
        _, contraction = self.variables.get("contraction", ((), None))
        grid = reduce_to_grid(name, self.axes, self._outcomes, best, contraction)
        charts = plots.build_sweep_charts(self.title, grid)
        if len(self.axes.get("start", ())) > 1 and (landscape := self.context.get_landscape()):
            charts["basins"] = self._build_basin_chart(best, landscape)
            if list(grid.axes) == ["start"]:
                charts["overview"] = charts["basins"]
        return charts

    def _build_basin_chart(
        self, best: dict[str, float], landscape: "plots.Landscape"
    ) -> "plots.Chart":
        """Chart all starts, with every other axis fixed at the best run's coordinate."""
        index = self._unravel_index(self._ranking[0]) | {"start": slice(None)}
        run_indices = np.arange(len(self._starts)).reshape(self.variables["status"].values.shape)
        selected = run_indices[tuple(index.values())]
        starts = np.column_stack([self._starts[selected], self._outcomes.start_value[selected]])
        minima = np.column_stack([self._minima.x, self._minima.value])
        plot = plots.BasinPlot(starts, self._minima.basin[selected], minima, landscape)
        fixed = ", ".join(f"{dim} = {format_number(best[dim])}" for dim in best if dim != "start")
        return plots.Chart(f"{self.title} ({fixed})" if fixed else self.title, [[plot.draw]])

    def get_notes(self) -> dict[str, str]:
        if self._has_problem_axis or len((minima := self._minima).value) < 2:
            return {}
        return {
            f"Minimum {i}": f"f = {format_number(minima.value[i])} at {format_number(x)}, "
            f"from {format_count(minima.run_counts[i], 'run')}."
            for i, x in enumerate(minima.x[:_MAX_ROWS])
        }

    def serialize(self) -> Contents:
        metadata, groups = self.context.serialize()
        metadata |= {"optimizers": [self.optimizer_info._asdict()], "statuses": STATUSES}
        return Contents(metadata, groups | {"sweep": self.variables})

    @classmethod
    def deserialize(cls, contents: Contents) -> Self:
        (fields,) = contents.metadata["optimizers"]
        return cls(Context.deserialize(contents), OptimizerInfo(**fields), contents.groups["sweep"])
