"""The charts of `explain`: sharpness, effective step size and convergence rate."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from lab.plots import paths, style
from lab.plots.chart import Chart, LegendEntries, Panel
from lab.plots.curves import draw_series, fit_y_axis
from lab.plots.data import Array, Landscape, RunSeries
from lab.plots.polylines import configure_step_axis

_REFERENCE_STYLE: style.ArtistOptions = {"color": style.FOREGROUND, "linewidth": 1.3, "zorder": 3}
# For each measured column: the title, the y label, the reference column and its line style.
_COLUMN_PANELS = {
    "sharpness": ("Largest Hessian eigenvalue", "λ", "stability_limit", "--"),
    "effective_step": ("Effective step size", "‖Δx‖ / ‖∇f‖", "learning_rate", ":"),
}


def build_explanation_charts(
    title: str,
    series: RunSeries,
    landscape: Landscape | None,
    columns: Mapping[str, Array],
    theoretical_rate: float,
) -> dict[str, Chart]:
    (line_style,) = style.assign_line_styles([series.optimizer_name])

    def draw_column(name: str, axes: Axes) -> LegendEntries:
        heading, ylabel, reference, dashes = _COLUMN_PANELS[name]
        step = columns["step"]
        axes.set(title=heading, xlabel="step", ylabel=ylabel)
        axes.set_xlim(0, configure_step_axis(axes, "x", [step[-1]]))
        axes.grid()
        values = np.concatenate([columns[name], columns[reference]])
        is_nearly_constant = np.fmax.reduce(values) < 2 * np.fmin.reduce(values)
        fit_y_axis(axes, np.append(values, 0) if is_nearly_constant else values)
        axes.plot(step, columns[name], **line_style.get_line_options())
        if np.isnan(columns[reference]).all():
            return {}
        (handle,) = axes.plot(step, columns[reference], linestyle=dashes, **_REFERENCE_STYLE)
        return {reference.replace("_", " "): handle}

    def draw_convergence(axes: Axes) -> LegendEntries:
        handles = draw_series([series], "grad_norm", axes)
        if not 0 < theoretical_rate < 1:
            return handles
        middle, step = len(series.step) // 2, np.linspace(0, series.step[-1], 200)
        with np.errstate(over="ignore"):
            y = series.grad_norm[middle] * theoretical_rate ** (step - series.step[middle])
        (handle,) = axes.plot(step, y.clip(max=1e300), ls="-.", **_REFERENCE_STYLE)
        return handles | {"theoretical rate": handle}

    panels: dict[str, Panel] = {}
    if landscape is not None:
        draw_path = paths.draw_on_curve if len(landscape.axes) == 1 else paths.draw_on_contours
        panels["path"] = partial(draw_path, [series], landscape)
    panels["value"] = partial(draw_series, [series], "value")
    panels["sharpness"] = partial(draw_column, "sharpness")
    panels["step"] = partial(draw_column, "effective_step")
    panels["convergence"] = draw_convergence
    left_column = [panels.get("path", panels["value"]), panels["step"]]
    overview = Chart(title, [left_column, [panels["sharpness"], panels["convergence"]]])
    return {"overview": overview} | {kind: Chart(title, [[panels[kind]]]) for kind in panels}
