"""Draws the objective as a curve, as contours or as a surface."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator
from mpl_toolkits.mplot3d import Axes3D

from lab.plots.data import Array, Landscape
from lab.plots.style import MID_GRAY, ArtistOptions, escape_mathtext

_COLORMAP = LinearSegmentedColormap.from_list("landscape", colormaps["Greys"]([0.0, 0.33]))
_SURFACE = {"rcount": 50, "ccount": 50, "edgecolor": "#9A9A9A", "linewidth": 0.15, "alpha": 0.9}


def draw_curve(axes: Axes, landscape: Landscape, values: Array) -> None:
    """Draw a function of one parameter, with y limits that also contain `values`."""
    (x,), finite = landscape.axes, landscape.values[np.isfinite(landscape.values)]
    axes.set(xlabel=escape_mathtext(landscape.parameter_names[0]), ylabel="f", xlim=x[[0, -1]])
    axes.plot(x, landscape.values, color=MID_GRAY, linewidth=1.5, zorder=1)
    if len(finite):
        low, high = np.quantile(finite, [0.03, 0.97])  # Keep a pole from determining the limits.
        clipped = finite.clip(2 * low - high, 2 * high - low)
        visible = np.append(clipped, values[np.isfinite(values)])
        margin = 0.08 * np.ptp(visible) or 1
        axes.set_ylim(visible.min() - margin, visible.max() + margin)


def draw_contours(
    axes: Axes, landscape: Landscape, color: str = "#A8A8A8", alpha: float = 1, fill: bool = False
) -> None:
    """Draw the contours of a function of two parameters. `fill` adds shading and a colorbar."""
    x, y = landscape.axes
    _set_parameter_axes(axes, landscape)
    axes.spines[:].set_visible(True)
    if len(levels := _select_contour_levels(landscape.values)) <= 2:
        return
    values = np.ma.masked_invalid(landscape.values.T)
    options: ArtistOptions = {"colors": color, "alpha": alpha, "linewidths": 0.5, "linestyles": "-"}
    axes.contour(x, y, values, levels[1:-1], **options)
    if fill:
        norm, ticks = BoundaryNorm(levels, _COLORMAP.N), levels[1:-1:2]
        filled = axes.contourf(x, y, values, levels, cmap=_COLORMAP, norm=norm)
        colorbar = axes.figure.colorbar(filled, pad=0.02, aspect=30)
        colorbar.set_ticks(ticks.tolist(), labels=list(map(_format_tick, ticks)))
        colorbar.ax.set_title("f", loc="center", fontsize=12)


class HeightScale:
    """Maps values to heights in [0, 1], logarithmically if the range far exceeds the median."""

    def __init__(self, values: Array) -> None:
        finite = values[np.isfinite(values)].astype(float)
        low, decile, median, high = np.quantile(finite if len(finite) else 0, [0, 0.1, 0.5, 1])
        self._low, self._range = low, (high - low) or 1
        # The scale is nearly linear up to `threshold` above the minimum. 0 means fully linear.
        self.threshold = threshold = decile - low if self._range > 9 * (median - low) else 0
        if threshold:
            offsets = threshold * np.expm1(np.linspace(0, 1, 4) * np.log1p(self._range / threshold))
            self.ticks = np.array([_round_to_precision(low + d, d or threshold) for d in offsets])
        else:
            ticks = np.asarray(MaxNLocator(4).tick_values(low, low + self._range))
            self.ticks = ticks[np.abs(self.normalize(ticks) - 0.5) <= 0.52]

    @np.errstate(all="ignore")
    def normalize(self, values: Array) -> Array:
        offsets = np.where(np.isfinite(values), values, np.nan) - self._low
        if not self.threshold:
            return np.asarray(offsets / self._range)
        log_range = np.log1p(self._range / self.threshold)
        return np.asarray(np.log1p(offsets.clip(min=0) / self.threshold) / log_range)


def draw_surface(axes: Axes3D, landscape: Landscape, scale: HeightScale) -> None:
    _set_parameter_axes(axes, landscape)
    axes.set(zlim=(-0.02, 1.02), zticks=scale.normalize(scale.ticks), zlabel="f")
    axes.set_zticklabels(map(_format_tick, scale.ticks))
    axes.tick_params(labelsize=10, pad=0)
    axes.tick_params("z", pad=3)
    axes.set_box_aspect((1.25, 1.25, 0.7), zoom=1.1)
    for axis in (axes.xaxis, axes.yaxis, axes.zaxis):
        axis.set_pane_color("white")
    for axis, (low, high) in ((axes.xaxis, axes.get_xlim()), (axes.yaxis, axes.get_ylim())):
        ticks = np.asarray(MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(low, high))
        axis.set_ticks(ticks[np.abs((ticks - low) / (high - low) - 0.5) < 0.47])  # Not at corners.
    x, y = np.meshgrid(*landscape.axes, indexing="ij")
    axes.plot_surface(x, y, scale.normalize(landscape.values), cmap=_COLORMAP, zorder=1, **_SURFACE)


def _set_parameter_axes(axes: Axes, landscape: Landscape) -> None:
    (x, y), (x_label, y_label) = landscape.axes, map(escape_mathtext, landscape.parameter_names)
    axes.set(xlabel=x_label, ylabel=y_label, xlim=x[[0, -1]], ylim=y[[0, -1]])


def _select_contour_levels(values: Array) -> Array:
    """Return rounded quantiles, denser near the minimum. Quantiles suit any range and sign."""
    finite = values[np.isfinite(values)].astype(float)
    if not len(finite):
        return finite
    levels = np.unique(np.quantile(finite, np.linspace(0, 1, 15) ** 1.7))
    inner = map(_round_to_precision, levels[1:-1], np.diff(levels))
    return np.unique(np.clip([levels[0], *inner, levels[-1]], levels[0], levels[-1]))


def _format_tick(value: float) -> str:
    return f"{value:.6g}".replace("-", "−")


def _round_to_precision(value: float, precision: float) -> float:
    return round(float(value), -int(np.floor(np.log10(precision)))) + 0.0  # + 0.0 removes −0.0.
