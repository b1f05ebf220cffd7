"""Draws the paths of runs on the objective's curve, contours or surface."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from mpl_toolkits.mplot3d import Axes3D
from mpl_toolkits.mplot3d.proj3d import proj_transform

from lab.plots import polylines
from lab.plots.chart import LegendEntries
from lab.plots.data import Array, Landscape, RunList, RunSeries
from lab.plots.landscape import HeightScale, draw_contours, draw_curve, draw_surface
from lab.plots.style import FOREGROUND, ArtistOptions, escape_mathtext
from lab.plots.viewport import clip_path, select_downsampled_indices

_OUTLINE: ArtistOptions = {"mfc": "none", "mec": FOREGROUND, "mew": 1.2, "ls": ""}
_START_MARKER: ArtistOptions = _OUTLINE | {"marker": "o", "markersize": 8, "mfc": "white"}
_STATIONARY_MARKERS: dict[str, ArtistOptions] = {
    "minimum": _OUTLINE | {"marker": "*", "markersize": 19},
    "maximum": _OUTLINE | {"marker": "^", "markersize": 13},
    "saddle": _OUTLINE | {"marker": "x", "markersize": 12},
    "flat": _OUTLINE | {"marker": "s", "markersize": 12},
}


def draw_on_curve(runs: RunList, landscape: Landscape, axes: Axes) -> LegendEntries:
    axes.set_title("Path on the curve")
    draw_curve(axes, landscape, runs[0].value[:1])
    paths = [stack_iterates_and_values(run, landscape) for run in runs]
    entries = polylines.draw_polylines(axes, runs, paths)
    return _draw_markers(axes, landscape, paths[0][0]) | entries


def draw_iterates_by_step(runs: RunList, landscape: Landscape, axes: Axes) -> LegendEntries:
    """Plot a single parameter against the step, which separates paths that overlap on the curve."""
    (low, high), label = landscape.axes[0][[0, -1]], escape_mathtext(landscape.parameter_names[0])
    axes.set(title="Iterate at each step", xlabel=label, ylabel="step")
    visible_steps = (run.x_step[(low <= run.x[:, 0]) & (run.x[:, 0] <= high)] for run in runs)
    last_steps = [steps.max(initial=0) + 1 for steps in visible_steps]
    step_limit = polylines.configure_step_axis(axes, "y", last_steps)
    axes.set(xlim=(low, high), ylim=(step_limit, 0))
    axes.vlines(landscape.stationary_points[:, 0], step_limit, 0, color="#CCCCCC", lw=1, zorder=1)
    return polylines.draw_polylines(axes, runs, (np.c_[run.x, run.x_step] for run in runs))


def draw_on_contours(runs: RunList, landscape: Landscape, axes: Axes) -> LegendEntries:
    axes.set_title("Path on the contours")
    draw_contours(axes, landscape, fill=True)
    entries = polylines.draw_polylines(axes, runs, (run.x for run in runs))
    return _draw_markers(axes, landscape, runs[0].x[0]) | entries


def draw_on_surface(runs: RunList, landscape: Landscape, planar_axes: Axes) -> LegendEntries:
    """Replace `planar_axes` by 3D axes, because the projection of existing axes cannot change."""
    figure, subplot = planar_axes.figure, planar_axes.get_subplotspec()
    planar_axes.remove()
    axes: Axes3D = figure.add_subplot(subplot, projection="3d", computed_zorder=False)
    scale = HeightScale(landscape.values)
    axes.set_title("Path on the surface" + (" (logarithmic height)" if scale.threshold else ""))
    draw_surface(axes, landscape, scale)

    def normalize_heights(points: Array) -> Array:
        return np.column_stack([points[:, :2], scale.normalize(points[:, 2]).clip(0, 1)])

    window = np.array([axes.get_xlim(), axes.get_ylim(), axes.get_zlim()])
    paths = [normalize_heights(stack_iterates_and_values(run, landscape)) for run in runs]
    indices = (select_downsampled_indices(run.x) for run in runs)
    clipped_paths = [clip_path(path[i], window) for path, i in zip(paths, indices, strict=True)]
    # A path that exits low at the far side would be drawn over the surface that should hide it.
    exits = [path.exit_point for path in clipped_paths if path.exit_point is not None]
    is_hidden = any(y > landscape.axes[1][-2] and height < 0.5 for _, y, height in exits)
    axes.view_init(elev=38, azim=62 if is_hidden else -62)
    styles = polylines.assign_run_styles(runs)
    for (visible, point, direction), style in zip(clipped_paths, styles, strict=True):
        for options in style.get_layer_options():
            axes.plot(*visible.T, **options)
        if point is None or direction is None:
            axes.plot(*visible[-1:].T, **style.get_marker_options(), zorder=4)
        else:
            next_point = point + 1e-3 * np.ptp(window, axis=1) * direction / np.abs(direction).max()
            x, y, _ = proj_transform(*np.transpose([point, next_point]), axes.get_proj())
            arrow = polylines.get_arrow_options(style, x[1] - x[0], y[1] - y[0])
            axes.plot(*point[:, None], **arrow, in_layout=False)
    points = normalize_heights(landscape.stationary_points)
    entries = _draw_markers(axes, landscape._replace(stationary_points=points), paths[0][0])
    return entries | (polylines.EXIT_ENTRY if exits else {})


def stack_iterates_and_values(run: RunSeries, landscape: Landscape) -> Array:
    """Return the iterates, with f as an extra last column."""
    values = run.value[np.searchsorted(run.step, run.x_step)]
    if run.is_stochastic:  # Replace each minibatch value by f at the nearest grid point.
        pairs = zip(run.x.T, landscape.axes, strict=True)
        indices = [np.interp(x, axis, range(len(axis)), left=-1, right=-1) for x, axis in pairs]
        nearest = np.rint(indices).astype(int)
        values = np.where((nearest >= 0).all(axis=0), landscape.values[tuple(nearest)], values)
    return np.column_stack([run.x, values])


def _draw_markers(axes: Axes, landscape: Landscape, start: Array) -> LegendEntries:
    """Mark the start and the known stationary points, in as many dimensions as `start` has."""
    axes.autoscale(False)
    axes.plot(*start[:, None], **_START_MARKER, zorder=5)
    entries: LegendEntries = {"start": Line2D([], [], **_START_MARKER)}
    for kind, options in _STATIONARY_MARKERS.items():
        if indices := [i for i, other in enumerate(landscape.stationary_kinds) if other == kind]:
            axes.plot(*landscape.stationary_points[indices, : len(start)].T, **options, zorder=3.5)
            entries[kind] = Line2D([], [], **options)
    return entries
