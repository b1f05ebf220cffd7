"""Draws the lines of runs on two-dimensional axes with any scales."""

from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D

from lab.plots.chart import LegendEntries
from lab.plots.data import Array, RunList
from lab.plots.style import FOREGROUND, ArtistOptions, LineStyle, assign_line_styles
from lab.plots.viewport import clip_path, is_in_window, select_downsampled_indices

POLYLINE_GID = "polyline"  # Identifies the artists that an animation fades.
_MAX_MARKER_COUNT = 60  # A line with at most this many visible points has a marker on each.
_END_MARKER = {"zorder": 4, "clip_on": False}
_ARROW = Path([(1, 0), (-0.8, 0.75), (-0.35, 0), (-0.8, -0.75), (1, 0)], closed=True)
EXIT_ENTRY = {"leaves the plot": Line2D([], [], color=FOREGROUND, marker=_ARROW, ms=11, ls="")}


def assign_run_styles(runs: RunList) -> list[LineStyle]:
    return assign_line_styles([run.optimizer_name for run in runs])


def draw_polylines(axes: Axes, runs: RunList, paths: Iterable[Array]) -> LegendEntries:
    """Draw one path for each run."""
    entries: LegendEntries = {}
    for path, style in zip(paths, assign_run_styles(runs), strict=True):
        entries |= draw_polyline(axes, path, style)
    return entries


def draw_polyline(axes: Axes, points: Array, style: LineStyle) -> LegendEntries:
    """Draw a path clipped to the axes. It ends in its marker, or in an arrow where it exits."""
    transform = axes.transScale
    window = np.sort(transform.transform(np.transpose([axes.get_xlim(), axes.get_ylim()])).T)
    points = points[select_downsampled_indices(points)].astype(float)
    scaled = transform.transform(np.clip(points, -1e290, 1e290))
    clipped, is_inside = clip_path(scaled, window), is_in_window(scaled, window)

    def draw(scaled_points: Array, options: ArtistOptions) -> None:
        x, y = transform.inverted().transform(scaled_points.reshape(-1, 2)).T
        axes.plot(x, y, gid=POLYLINE_GID, **options)

    for options in style.get_layer_options():
        draw(clipped.points, options)
    if is_inside.sum() <= _MAX_MARKER_COUNT:
        size = 0.55 * style.marker_size
        draw(scaled[is_inside], {"color": style.color, "marker": "o", "markersize": size, "ls": ""})
    if is_inside[-1]:
        draw(scaled[-1], style.get_marker_options() | _END_MARKER)
    if clipped.exit_point is None or clipped.exit_direction is None:
        return {}
    signs = np.where([axes.xaxis_inverted(), axes.yaxis_inverted()], -1, 1)
    draw(clipped.exit_point, get_arrow_options(style, *(signs * clipped.exit_direction)))
    return {**EXIT_ENTRY}


def get_arrow_options(style: LineStyle, dx: float, dy: float) -> ArtistOptions:
    """Return the options of an arrowhead that points along (dx, dy) on the screen."""
    marker = MarkerStyle(_ARROW, transform=Affine2D().rotate(np.arctan2(dy, dx)))
    return style.get_marker_options() | _END_MARKER | {"marker": marker, "markersize": 15}


def configure_step_axis(axes: Axes, name: Literal["x", "y"], last_steps: Sequence[int]) -> float:
    """Format an axis of step counts, and return its upper limit.

    The scale is logarithmic if a linear one would compress the shortest run.
    """
    axis = getattr(axes, f"{name}axis")
    is_logarithmic = max(last_steps) > max(100, 15 * min(last_steps))
    if is_logarithmic:
        getattr(axes, f"set_{name}scale")("symlog", linthresh=1, linscale=0.4)
    else:
        axis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    axis.set_major_formatter("{x:,.0f}")
    return max(1, *last_steps) * (1.3 if is_logarithmic else 1.03)
