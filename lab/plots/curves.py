"""Plots a logged quantity against the step."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from lab.plots.chart import LegendEntries
from lab.plots.data import Array, RunList, RunSeries
from lab.plots.polylines import assign_run_styles, configure_step_axis, draw_polyline
from lab.plots.style import FOREGROUND, ArtistOptions
from lab.plots.viewport import select_downsampled_indices

_TITLES_AND_LABELS = {
    "value": ("Value", "f"),
    "grad_norm": ("Gradient norm", "‖∇f‖"),
    "held_out_value": ("Held-out loss", "loss"),
    "learning_rate": ("Learning rate", "η"),
}
_MINIBATCH_TITLES = {"value": "Value on the full dataset", "grad_norm": "Minibatch gradient norm"}
_MINIBATCH_LINE: ArtistOptions = {"alpha": 0.25, "linewidth": 0.7, "zorder": 1}


class StepSeries(NamedTuple):
    step: Array
    values: Array


def draw_series(runs: RunList, quantity: str, axes: Axes) -> LegendEntries:
    """Draw one line for each run. `quantity` is a key of `_TITLES_AND_LABELS`."""
    title, label = _TITLES_AND_LABELS[quantity]
    if any(run.is_stochastic for run in runs):
        title = _MINIBATCH_TITLES.get(quantity, title)
    axes.set(title=title, xlabel="step", ylabel=label)
    axes.grid()
    axes.set_xlim(0, configure_step_axis(axes, "x", [run.step[-1] for run in runs]))

    series = [get_series(run, quantity) for run in runs]
    bounded = [each.values for each, run in zip(series, runs, strict=True) if not run.has_diverged]
    visible = np.concatenate([each.values for each in series])
    if bounded:  # Diverged runs do not extend the limits beyond the magnitude of the other runs.
        visible = visible[np.abs(visible) <= np.fmax.reduce(np.abs(np.concatenate(bounded)))]
    peaks = [each.values.max() for each in series if each.values.max() > 0]
    if quantity == "learning_rate" and peaks and max(peaks) <= 30 * min(peaks):
        visible = np.array([0, max(peaks)])  # A linear axis shows the shape of a schedule.
    zero_position = fit_y_axis(axes, visible, series[0].values[0] if bounded else None)
    entries: LegendEntries = {}
    for run, (step, values), style in zip(runs, series, assign_run_styles(runs), strict=True):
        if run.is_stochastic and quantity == "value":
            indices = select_downsampled_indices(run.value)
            axes.plot(run.step[indices], run.value[indices], color=style.color, **_MINIBATCH_LINE)
            entries["minibatch value"] = Line2D([], [], color=FOREGROUND, **_MINIBATCH_LINE)
        if not np.isnan(values).all():
            y = np.where(values == 0, zero_position, values)
            entries |= draw_polyline(axes, np.column_stack([step, y]), style)
    return entries


def get_series(run: RunSeries, quantity: str) -> StepSeries:
    """Return a logged quantity. With minibatches, "value" is f on the full dataset."""
    if quantity == "value" and run.is_stochastic:
        quantity = "full_value"
    step = run.full_step if quantity in ("full_value", "held_out_value") else run.step
    return StepSeries(step, getattr(run, quantity).astype(float))


def fit_y_axis(axes: Axes, values: Array, reference: float | None = None) -> float:
    """Set the scale and the limits of the y axis for `values`. Return the y at which to draw 0.

    A log axis ends at 1e6 times `reference`, or at the median if that is larger, so that a spike
    does not compress the other values.
    """
    values = values[np.isfinite(values)].clip(-1e200, 1e200)
    if not len(values):
        return 0
    low, high = values.min(), values.max()
    positive = values[values > 0]
    if low >= 0 and len(positive) and (low == 0 or high > 30 * low):
        if reference:
            high = min(high, max(1e6 * reference, np.quantile(positive, 0.5)))
        bottom, top = np.log10([max(positive.min(), 1e-40 * (reference or 0), 1e-200), high])
        if top - bottom > 2:
            margin = 0.04 * (top - bottom)
            axes.set_yscale("log")
            axes.set_ylim(10 ** (bottom - margin * (3 if low == 0 else 1)), 10 ** (top + margin))
            if low == 0:
                axes.set_ylabel(f"{axes.get_ylabel()}  (0 is drawn at the bottom)")
            return float(10 ** (bottom - 2.9 * margin))

    magnitude = abs(reference or values[0]) or np.median(np.abs(values))
    if magnitude and max(-low, high) > 300 * magnitude:
        threshold = 10 ** np.floor(np.log10(magnitude))
        decades = np.log10(max(-low, high)) - np.log10(threshold)
        axes.set_yscale("symlog", linthresh=threshold, linscale=max(1, decades / 8))
        axes.locator_params("y", numticks=8)
    transform = axes.yaxis.get_transform()
    bottom, top = transform.transform(np.array([low, high]))
    margin = 0.06 * max(top - bottom, 1e-9 * abs(top)) or 1
    axes.set_ylim(*transform.inverted().transform(np.array([bottom - margin, top + margin])))
    return 0
