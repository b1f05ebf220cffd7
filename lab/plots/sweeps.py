"""The charts of a sweep: step counts and final values, as a line or as a heatmap."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, LogNorm, Normalize
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import LogFormatter, MaxNLocator

from lab.plots import style
from lab.plots.chart import Chart, LegendEntries
from lab.plots.curves import fit_y_axis
from lab.plots.data import INDEX_AXES, Array, SweepGrid
from lab.plots.style import FOREGROUND, ArtistOptions

# The colors are pale, to be distinct from those of the heatmap.
_FAILURE_STYLES: dict[str, ArtistOptions] = {
    "step limit": {"color": "#DDDDDD", "marker": "s"},
    "diverged": {"color": "#F2B8AE", "marker": "X"},
    "stalled": {"color": "#9C9C9C", "marker": "D"},
    "not a minimum": {"color": "#CBBFE3", "marker": "^"},
}
_MARKER: ArtistOptions = {"mec": FOREGROUND, "ls": "", "clip_on": False}
_BEST_MARKER: ArtistOptions = _MARKER | {"marker": "*", "ms": 19, "mfc": "white", "zorder": 5}
_TITLES = {"steps": "Steps to converge", "value": "Final value"}
_LABELS = {"steps": "steps", "value": "f"}


def build_sweep_charts(title: str, grid: SweepGrid) -> dict[str, Chart]:
    draw = _draw_line if len(grid.axes) == 1 else _draw_heatmap
    steps, value = (partial(draw, grid, quantity) for quantity in ("steps", "value"))
    overview = [[steps], [value]] if (grid.outcome == "converged").any() else [[value]]
    layouts = {"overview": overview, "steps": [[steps]], "value": [[value]]}
    title += f" ({grid.reduction_note})" if grid.reduction_note else ""
    return {kind: Chart(title, columns) for kind, columns in layouts.items()}


def _get_valid_mask(grid: SweepGrid, quantity: str) -> Array:
    """Return which cells show `quantity`. The other cells show their kind of failure."""
    if quantity == "steps":
        return np.asarray(grid.outcome == "converged")
    return np.asarray((grid.outcome != "diverged") & np.isfinite(grid.value))


def _draw_line(grid: SweepGrid, quantity: str, axes: Axes) -> LegendEntries:
    ((name, x),) = grid.axes.items()
    is_valid, values = _get_valid_mask(grid, quantity), getattr(grid, quantity).astype(float)
    axes.set(xlabel=_format_axis_label(name), ylabel=_LABELS[quantity], xscale=_select_scale(x))
    axes.set_title(_TITLES[quantity], pad=22)
    axes.grid()
    if x.dtype.kind == "i":
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    zero_position = fit_y_axis(axes, values[is_valid])
    y = np.where(is_valid, np.where(values == 0, zero_position, values), np.nan)
    color = style.get_optimizer_color(grid.optimizer_name)
    linestyle = "" if name in INDEX_AXES else "-"
    axes.plot(x, y, color=color, marker="o", ms=6 if len(x) <= 60 else 3, ls=linestyle, lw=2)

    entries: LegendEntries = {}
    if grid.best and np.isfinite(best_y := y[np.argmin(np.abs(x - grid.best[0]))]):
        (entries["best"],) = axes.plot(grid.best[0], best_y, **_BEST_MARKER)
    # Mark the invalid cells in a row above the axes.
    options: ArtistOptions = _MARKER | {"ms": 8, "mew": 0.6 if len(x) <= 100 else 0}
    options["transform"] = axes.get_xaxis_transform()
    for outcome, failure_style in _FAILURE_STYLES.items():
        if (has_failed := ~is_valid & (grid.outcome == outcome)).any():
            row_y = np.full(has_failed.sum(), 1.035)
            (entries[outcome],) = axes.plot(x[has_failed], row_y, **options, **failure_style)
    return entries


def _draw_heatmap(grid: SweepGrid, quantity: str, axes: Axes) -> LegendEntries:
    (x, y), (x_label, y_label) = grid.axes.values(), map(_format_axis_label, grid.axes)
    axes.set(title=_TITLES[quantity], xlabel=x_label, ylabel=y_label)
    axes.set(xscale=_select_scale(x), yscale=_select_scale(y))
    is_valid, values = _get_valid_mask(grid, quantity), getattr(grid, quantity).astype(float)
    draw_cells = partial(axes.pcolormesh, *map(_compute_cell_edges, (x, y)), rasterized=True)

    if is_valid.any():
        norm = _select_norm(values[is_valid])
        cells = np.ma.array(values.clip(norm.vmin, norm.vmax), mask=~is_valid)
        mesh = draw_cells(cells.T, norm=norm, cmap="viridis_r")
        colorbar_axes = axes.figure.colorbar(mesh, pad=0.02, aspect=30).ax
        colorbar_axes.set_title(_LABELS[quantity], loc="center", fontsize=12)
        if quantity == "steps" and isinstance(norm, LogNorm):
            colorbar_axes.yaxis.set_major_formatter("{x:.0f}")
            colorbar_axes.yaxis.set_minor_formatter(LogFormatter(minor_thresholds=(2, 0.5)))
    entries: LegendEntries = {}
    if grid.best:
        (entries["best"],) = axes.plot(*grid.best, **_BEST_MARKER)
    for outcome, failure_style in _FAILURE_STYLES.items():
        if (has_failed := ~is_valid & (grid.outcome == outcome)).any():
            color = failure_style["color"]
            draw_cells(np.ma.array(has_failed, mask=~has_failed).T, cmap=ListedColormap([color]))
            entries[outcome] = Patch(color=color)
    if (factors := grid.contraction) is not None and factors.min() < 1 < factors.max():
        axes.contour(x, y, factors.T, [1], colors=FOREGROUND, linewidths=2, linestyles="--")
        entries["theoretical stability limit"] = Line2D([], [], color=FOREGROUND, lw=2, ls="--")
    return entries


def _select_norm(values: Array) -> Normalize:
    low, high = values.min(), values.max()
    positive = values[values > 0]
    if low >= 0 and len(positive) and high > 10 * positive.min():
        return LogNorm(max(positive.min(), 1e-40 * high), high)
    return Normalize(low, high)


def _format_axis_label(name: str) -> str:
    return style.escape_mathtext(name.replace("_", " "))


def _select_scale(values: Array) -> str:
    """Return "log" if the sorted `values` are spaced more evenly on that scale, else "linear"."""
    if len(values) < 3 or values[0] <= 0:
        return "linear"
    linear_cv, log_cv = (np.diff(v).std() / np.diff(v).mean() for v in (values, np.log(values)))
    return "log" if log_cv < linear_cv and values[-1] > 5 * values[0] else "linear"


def _compute_cell_edges(centers: Array) -> Array:
    """Return the midpoints between `centers` on their scale, and an outer edge at each end."""
    is_logarithmic = _select_scale(centers) == "log"
    scaled = np.log(centers) if is_logarithmic else centers.astype(float)
    padded = np.pad(scaled, 1, "reflect", reflect_type="odd")
    edges: Array = (padded[:-1] + padded[1:]) / 2
    return np.exp(edges) if is_logarithmic else edges.clip(min=0 if centers[0] >= 0 else -np.inf)
