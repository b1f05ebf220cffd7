"""Panels that show a fitted model over its data.

Calling a panel draws it on `axes`, and returns its legend entries by label.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from lab.plots import style
from lab.plots.chart import LegendEntries
from lab.plots.data import Array
from lab.plots.style import FOREGROUND, ArtistOptions

_MAX_POINT_COUNT = 3000  # Larger data sets are subsampled.
_CURVE_STYLE: ArtistOptions = {"color": "#D55E00", "linewidth": 2.4, "zorder": 3}
_BOUNDARY: ArtistOptions = {"linewidths": 1.5, "linestyles": "-"}  # The contour at level 0.
_MARGIN: ArtistOptions = {"linewidths": 1, "linestyles": "--"}  # The contour at level 1.
_MARKERS = "os^DvPXh<>p"


class PointSet(NamedTuple):
    """Observations as points in a plane."""

    coordinates: Array  # [point, axis]
    is_held_out: Array
    axis_labels: Sequence[str]


class RegressionPlot(NamedTuple):
    """A scatter plot with a fitted curve, or with the line on which predictions are exact."""

    points: PointSet
    curve: Array
    label: str

    def __call__(self, axes: Axes) -> LegendEntries:
        class_indices = np.zeros(len(self.points.coordinates), int)
        legend = _draw_points(axes, self.points, class_indices, ["data"])
        (legend[self.label],) = axes.plot(*self.curve.T, **_CURVE_STYLE)
        return legend


class DecisionBoundaryPlot(NamedTuple):
    """The predicted class at each point of a plane."""

    points: PointSet
    class_indices: Array  # Each point's index into `class_names`.
    class_names: Sequence[str]
    grid: Sequence[Array]
    scores: Array  # [first axis, second axis, class]
    support_indices: Array | None = None  # If given, the SVM's margins are drawn too.

    def __call__(self, axes: Axes) -> LegendEntries:
        contours = [_BOUNDARY] if self.support_indices is None else [_BOUNDARY, _MARGIN]
        for k in range(len(self.class_names)):
            margins = (self.scores[..., k] - np.delete(self.scores, k, axis=-1).max(axis=-1)).T
            if margins.max() > 0:
                axes.contourf(*self.grid, margins, [0, np.inf], colors=[_get_color(k)], alpha=0.14)
            for level, options in enumerate(contours):
                if margins.min() < level < margins.max():
                    axes.contour(*self.grid, margins, [level], colors=FOREGROUND, **options)
        legend = _draw_points(axes, self.points, self.class_indices, self.class_names)
        if self.support_indices is not None:
            legend["margin"] = Line2D([], [], color=FOREGROUND, linewidth=1, linestyle="--")
            x, y = self.points.coordinates[self.support_indices[:_MAX_POINT_COUNT]].T
            legend["support vector"] = axes.scatter(x, y, s=110, fc="none", ec=FOREGROUND, lw=0.7)
        axes.set(xlim=self.grid[0][[0, -1]], ylim=self.grid[1][[0, -1]])
        return legend


class ProbabilityPlot(NamedTuple):
    """The probability of each class as a function of one feature."""

    points: PointSet
    class_indices: Array
    class_names: Sequence[str]
    grid: Array
    probabilities: Array  # [grid, class]

    def __call__(self, axes: Axes) -> LegendEntries:
        for k, curve in enumerate(self.probabilities.T):
            axes.plot(self.grid, curve, color=_get_color(k), linewidth=2.2)
        return _draw_points(axes, self.points, self.class_indices, self.class_names)


class ConfusionMatrixPlot(NamedTuple):
    """Counts of predictions, shaded by their fraction of the true class."""

    counts: Array  # [true class, predicted class]
    class_names: Sequence[str]
    title: str

    def __call__(self, axes: Axes) -> LegendEntries:
        _set_labels(axes, ["predicted class", "true class"])
        colormap = ListedColormap(np.linspace((1, 1, 1), (0, 0.45, 0.7), 64))
        fractions = self.counts / self.counts.sum(axis=1, keepdims=True).clip(min=1)
        axes.imshow(fractions, cmap=colormap, vmin=0, vmax=1)
        axes.set_title(self.title)
        if len(self.class_names) <= 20:
            names = [style.escape_mathtext(name[:24]) for name in self.class_names]
            rotation, alignment = (30, "right") if sum(map(len, names)) > 36 else (0, "center")
            axes.set_xticks(range(len(names)), names, rotation=rotation, ha=alignment)
            axes.set_yticks(range(len(names)), names)
            font_size = min(13, 110 / len(names))
            for i, j in np.argwhere(self.counts).tolist():
                color = "white" if fractions[i, j] > 0.6 else FOREGROUND
                label = f"{self.counts[i, j]:,}"
                axes.text(j, i, label, ha="center", va="center", color=color, size=font_size)
        return {}


class DensityPlot(NamedTuple):
    """A fitted density or probability mass function over the histogram of its sample."""

    sample: Array
    sample_name: str
    curve: Array
    label: str
    is_discrete: bool

    def __call__(self, axes: Axes) -> LegendEntries:
        y_label = "probability" if self.is_discrete else "density"
        _set_labels(axes, [self.sample_name, y_label])
        bins: int | list[float] = int(np.clip(2 * len(self.sample) ** (1 / 3), 8, 60))
        if self.is_discrete:
            width = np.ceil((np.ptp(self.sample) + 1) / 60)
            bins = list(np.arange(self.sample.min() - 0.5, self.sample.max() + width + 0.5, width))
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        heights, _, _ = axes.hist(
            self.sample, bins, density=True, color="#A9CDE6", edgecolor="white", linewidth=0.6
        )
        (line,) = axes.plot(*self.curve.T, **_CURVE_STYLE)
        if len(self.curve) <= 60:
            line.set(marker="o", linewidth=1)
        max_height = np.max(heights)  # Limits the axis, since a density may be unbounded.
        axes.set_ylim(0, 1.06 * np.clip(np.nanmax(self.curve[:, 1]), max_height, 2 * max_height))
        return {"sample": axes.patches[0], self.label: line}


def draw_suboptimality(
    curves: Mapping[str, Array], optimizer_names: Sequence[str], axes: Axes
) -> LegendEntries:
    """Each curve has rows of (passes over the data, relative suboptimality).

    `optimizer_names` determine the colors.
    """
    _set_labels(axes, ["passes over the data", "(f − f*) / (f₀ − f*)"])
    legend: LegendEntries = {}
    for label, line_style in zip(curves, style.assign_line_styles(optimizer_names), strict=True):
        x, y = curves[label][:, 0], curves[label][:, 1].clip(1e-16, 1e3)
        options = line_style.get_options()
        (legend[label],) = axes.plot(x, y, markevery=[-1], clip_on=False, **options)
    axes.set_xscale("symlog", linthresh=1, linscale=0.6)
    axes.set(yscale="log", xlim=(0, None))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.grid()
    return legend


def _set_labels(axes: Axes, axis_labels: Sequence[str]) -> None:
    x_label, y_label = (style.escape_mathtext(label[:60]) for label in axis_labels)
    axes.set(xlabel=x_label, ylabel=y_label)


def _get_color(class_index: int) -> str:
    return style.PALETTE[class_index % len(style.PALETTE)]


def _draw_points(
    axes: Axes, points: PointSet, class_indices: Array, class_names: Sequence[str]
) -> LegendEntries:
    """Draw each class with its own marker, unfilled if held out. Return the legend entries."""
    _set_labels(axes, points.axis_labels)
    point_count = len(class_indices)
    is_sampled = np.random.default_rng(0).random(point_count) < _MAX_POINT_COUNT / point_count
    size, alpha = (30, 0.85) if point_count <= 400 else (12, 0.5)
    legend: LegendEntries = {}
    for k, name in enumerate(class_names):
        color, marker = _get_color(k), _MARKERS[k % len(_MARKERS)]
        for mask, fill in ((~points.is_held_out, color), (points.is_held_out, "white")):
            x, y = points.coordinates[mask & is_sampled & (class_indices == k)].T
            axes.scatter(x, y, s=size, marker=marker, fc=fill, ec=color, alpha=alpha, zorder=2.5)
        legend[name] = Line2D([], [], color=color, marker=marker, linestyle="")
    if points.is_held_out.any():
        legend["held out"] = Line2D([], [], color=FOREGROUND, marker="o", mfc="white", linestyle="")
    return legend
