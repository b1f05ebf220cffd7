"""The plot panels of a comparison: profiles, loss curves and learning rate sensitivity."""

import itertools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter

from lab.plots.chart import LegendEntries
from lab.plots.data import Array
from lab.plots.style import MID_GRAY, LineStyle, escape_mathtext

type StylesByLabel = Mapping[str, LineStyle]  # One for each optimizer.

# Upper limits of the y axis, as multiples of the decrease from the start to the lowest value.
_MAX_EXCESS, _MAX_LINEAR_EXCESS = 30, 1.5


class ValueAxis(NamedTuple):
    """One problem's y axis: (f − f*) / (f₀ − f*) if the minimum f* is known, and otherwise f."""

    title: str
    label: str  # Of the untransformed values.
    start_value: float
    lowest: float  # f*, or else the lowest median of the tuned runs.
    resolution: float
    target: float
    is_minimum_known: bool

    def transform_values(self, values: Array) -> Array:
        """Return the y coordinates of `values`, clipped so that diverged runs are finite."""
        values, decrease = values.astype(float), (self.start_value - self.lowest) or 1
        if self.is_minimum_known:
            floor = self.resolution / decrease / 100 or 1e-16
            return np.asarray(np.clip((values - self.lowest) / decrease, floor, _MAX_EXCESS))
        max_excess = _MAX_EXCESS if self._is_logarithmic else _MAX_LINEAR_EXCESS
        return np.asarray(np.minimum(values, self.lowest + max_excess * decrease))

    @property
    def _is_logarithmic(self) -> bool:
        """Whether f decreases by a factor of over 10, and is nonnegative up to rounding."""
        return self.lowest >= -self.resolution / 100 and self.start_value > 10 * abs(self.lowest)

    def configure_axes(self, axes: Axes, xlabel: str, y: Array) -> LegendEntries:
        """Fit `axes` to the transformed values `y`, and return the target's legend entry."""
        axes.set(title=escape_mathtext(self.title[:50]), xlabel=xlabel)
        axes.grid()
        low, target, high = self.transform_values(np.array([-np.inf, self.target, np.inf]))
        if self.is_minimum_known:
            axes.set(ylabel="(f − f*) / (f₀ − f*)", yscale="log", ylim=(low / 2, 2 * high))
        else:
            axes.set_ylabel(self.label)
            self._fit_raw_axis(axes, np.append(y[np.isfinite(y)], target), high)
        return {"target": axes.axhline(target, color=MID_GRAY, linestyle=":", zorder=1)}

    def _fit_raw_axis(self, axes: Axes, y: Array, y_max: float) -> None:
        """Points clipped to `y_max` are not values of f, so the axis ends just below it."""
        threshold = self.resolution / 100
        if not self._is_logarithmic:
            axes.ticklabel_format(axis="y", useOffset=False)
        elif y.min() > threshold:
            axes.set_yscale("log")
        else:  # A linear segment around 0 shows exact zeros, and negative values.
            axes.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(threshold)))
        scale = axes.yaxis.get_transform()
        bottom, top = scale.transform(np.array([y.min(), y.max()]))
        margin = 0.05 * max(top - bottom, 1e-9 * abs(top)) or 1
        top += -margin / 2 if y.max() >= y_max else margin
        axes.set_ylim(*scale.inverted().transform(np.array([bottom - margin, top])))


def draw_profile(
    styles: StylesByLabel, title: str, xlabel: str, costs: Array, fractions: Array, axes: Axes
) -> LegendEntries:
    """`fractions` has the axes [optimizer, cost]."""
    costs = costs if len(costs) else np.ones(1)
    x = np.array([costs[0] / 1.15, *costs, 1.5 * costs[-1]])
    axes.set(title=title, xlabel=xlabel, ylabel="runs that reached the target")
    axes.set(xscale="log", xlim=x[[0, -1]], ylim=(-0.02, 1.03))
    x_ratio = x[-1] / x[0]
    ticks = (1, 1.5, 2, 3, 5, 7) if x_ratio < 6 else (1, 2, 5) if x_ratio < 100 else (1,)
    axes.xaxis.set_major_locator(LogLocator(subs=ticks))
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid()
    # Each line starts at 0, and keeps its last value up to the right limit.
    ys = np.pad(fractions, [(0, 0), (1, 0)])
    ys = ys.take(range(len(x)), axis=1, mode="clip")
    return _draw_lines(axes, styles, np.broadcast_to(x, ys.shape), ys, "steps-post")


def draw_loss_curves(
    styles: StylesByLabel, value_axis: ValueAxis, steps: Array, quartiles: Array, axes: Axes
) -> LegendEntries:
    """`steps` has the axes [optimizer, row], and `quartiles` has [optimizer, quartile, row]."""
    y = value_axis.transform_values(quartiles)
    target_entry = value_axis.configure_axes(axes, "step", y)
    for style, step, (low, _, high) in zip(styles.values(), steps, y, strict=True):
        axes.fill_between(step, low, high, color=style.color, alpha=0.13, linewidth=0)
    axes.set_xlim(0, max(1, steps.max()))
    return _draw_lines(axes, styles, steps, y[:, 1]) | target_entry


def draw_sensitivity(
    styles: StylesByLabel, value_axis: ValueAxis, rates: Array, values: Array, axes: Axes
) -> LegendEntries:
    """`rates` has the axes [optimizer, factor], with NaN where there is no learning rate."""
    y, middle = value_axis.transform_values(values), rates.shape[1] // 2
    target_entry = value_axis.configure_axes(axes, "learning rate (marker: tuned value)", y)
    entries = _draw_lines(axes, styles, rates, y)
    for index, style in enumerate(styles.values()):
        marker = style._replace(marker="o").get_marker_options()
        axes.plot(rates[index, middle], y[index, middle], **marker, zorder=4)
    has_rate = np.isfinite(rates[:, 0])
    if has_rate.any():
        axes.set_xscale("log")
    return dict(itertools.compress(entries.items(), has_rate)) | target_entry


def _draw_lines(
    axes: Axes, styles: StylesByLabel, xs: Array, ys: Array, drawstyle: str = "default"
) -> LegendEntries:
    for style, x, y in zip(styles.values(), xs, ys, strict=True):
        for layer in style.get_layer_options():
            axes.plot(x, y, drawstyle=drawstyle, **layer)
    return {label: Line2D([], [], **style.get_line_options()) for label, style in styles.items()}
