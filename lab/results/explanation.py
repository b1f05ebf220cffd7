"""The result of `explain`: a run, and measurements along its trajectory."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from lab.problem import HostArray
from lab.report import Table
from lab.results.context import OptimizerInfo
from lab.results.lazy_imports import plots
from lab.results.result import Result
from lab.results.run import Run
from lab.storage import Contents, Group

_COLUMNS = ("step", "sharpness", "stability_limit", "effective_step", "learning_rate")


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Result):
    """A run, with the sharpness, stability limit and effective step size at up to 120 steps.

    `table` has a row for each of those steps. The plot kinds are "path", "value", "sharpness",
    "step" and "convergence".

    Attributes:
        run: The run, as `minimize` returns it.
        rates: The factor by which a step multiplies the gradient norm late in the run. "measured"
            is fitted to the run, and "theory" is predicted from the final Hessian eigenvalues.
            Each is NaN where it does not apply.
        variables: The columns of `table`, and the samples of f on the principal plane.
            `result[name]` returns one as a NumPy array.

    Example:
        >>> import lab, objectives
        >>> result = lab.explain(objectives.quadratic(5, condition=100), lab.GD(0.01))
        >>> print(result["sharpness"][0].round(), result["stability_limit"][0].round())
        100.0 200.0
    """

    kind = "explanation"

    run: Run
    rates: dict[str, float]
    variables: Group

    def __getitem__(self, name: str) -> HostArray:
        return self.variables[name].values

    @property
    def setup(self) -> dict[str, Any]:  # type: ignore[override]
        return self.run.setup

    @property
    def title(self) -> str:
        return f"{self.run.title}, explained"

    @property
    def summary(self) -> str:
        measured, theory = self.rates["measured"], self.rates["theory"]
        text = f"{self.run.message} {self._describe_stability()}"
        if np.isfinite(measured):
            text += f" Late in the run, each step multiplied the gradient norm by {measured:.6g}"
            text += f", and theory predicts {theory:.6g}." if np.isfinite(theory) else "."
        return text

    @np.errstate(all="ignore")
    def _describe_stability(self) -> str:
        sharpness, limit = self["sharpness"], self["stability_limit"]
        text = f"The largest Hessian eigenvalue went from {sharpness[0]:.4g} to {sharpness[-1]:.4g}"
        if np.isnan(limit).all():
            return f"{text}. This optimizer is nonlinear, so it has no fixed stability limit."
        ratio = sharpness / limit
        is_above, is_near = ratio > 1, np.abs(ratio - 1) < 0.1
        if np.mean(is_near) > 0.25 and ratio[0] < 0.9:
            last_limit = limit[is_near][-1]
            return f"{text}, and stayed near the limit of {last_limit:.4g}: the edge of stability."
        if is_above.any():
            step, value = self["step"][is_above][0], limit[is_above][0]
            return f"{text}. At step {step:,} it was above the stability limit of {value:.4g}."
        max_ratio = np.fmax.reduce(ratio)
        return f"{text}, and was at most {max_ratio:.0%} of the stability limit where measured."

    def get_rows(self) -> list[dict[str, Any]]:
        columns = (self[name].tolist() for name in _COLUMNS)
        return [dict(zip(_COLUMNS, row, strict=True)) for row in zip(*columns, strict=True)]

    def _build_table(self, is_export: bool = False) -> Table:
        return Table(self.get_rows()[:: 1 + len(self["step"]) // 11])

    def list_optimizers(self) -> list[OptimizerInfo]:
        return self.run.list_optimizers()

    def get_json_fields(self) -> dict[str, Any]:
        return {"run": self.run.get_json_fields(), "rates": self.rates, "table": self.get_rows()}

    def build_charts(self) -> "dict[str, plots.Chart]":
        series, landscape = self.run.to_series(), self.run.context.get_landscape()
        if "plane_path" in self.variables:
            fractions, axes = enumerate(self["plane_share"], start=1), list(self["plane_axes"])
            names = [f"principal direction {i} ({part:.1%} of ‖Δx‖²)" for i, part in fractions]
            landscape = plots.Landscape(names, axes, self["plane_value"], np.zeros((0, 3)), [])
            series = series._replace(x=self["plane_path"])
        columns, rate = {name: self[name] for name in _COLUMNS}, self.rates["theory"]
        return plots.build_explanation_charts(self.title, series, landscape, columns, rate)

    def serialize(self) -> Contents:
        metadata, groups = self.run.serialize()
        return Contents(metadata | {"rates": self.rates}, groups | {"explanation": self.variables})

    @classmethod
    def deserialize(cls, contents: Contents) -> Self:
        rates, variables = contents.metadata["rates"], contents.groups["explanation"]
        return cls(Run.deserialize(contents), rates, variables)
